"""All that `CountLikelihood` takes beyond one share a bag: outcomes, weights, labels and bounds."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from groups import LOGITS, OUTCOMES, make_groups
from numpy.testing import assert_allclose
from scipy.sparse import csr_array, hstack, random_array
from scipy.special import logit
from scipy.stats import binom
from sklearn.metrics import roc_auc_score

from bagwise import BagKFold, BagSearchCV, CountLikelihood, estimate_quality

TWO, THREE = make_groups(), make_groups(outcomes=3)
SETTINGS = {"linear": {"penalty": 0.1}, "kernel": {"penalty": 0.3}, "boost": {"n_trees": 60}}
LEARNERS = pytest.mark.parametrize("learner", SETTINGS)
BOTH = pytest.mark.parametrize("groups", [TWO, THREE], ids=["two", "three"])


def model(learner="linear", **settings):
    return CountLikelihood(
        **{"learner": learner, "rank": 40, "scaling": "standard", **SETTINGS[learner], **settings}
    )


def unpenalised():
    return model(penalty=1e-7, bag_effects=False)


def collapsed(groups):
    """One row for the people of a bag who are alike, and their number."""
    alike = groups.X.groupby([groups.bags, "age", "owner"])
    first = alike.cumcount().to_numpy() == 0
    return [part[first] for part in groups.data], alike["age"].transform("size").to_numpy()[first]


@LEARNERS
def test_three_outcomes_are_learnt(learner):
    groups = make_groups(150, 12, outcomes=3)
    fitted = model(learner).fit(*groups.data)
    found = fitted.predict_proba(groups.X)
    assert fitted.classes_.tolist() == OUTCOMES
    assert_allclose(found.sum(axis=1), 1)
    assert (fitted.predict(groups.X) == fitted.classes_[found.argmax(axis=1)]).all()
    constant = np.abs(groups.chances - groups.chances.mean(axis=0)).mean()
    assert np.abs(found - groups.chances).mean() < constant / 4


def test_the_order_of_the_outcomes_does_not_matter():
    other = THREE.y[OUTCOMES[::-1]]
    first, second = (model().fit(THREE.X, y, THREE.bags) for y in (THREE.y, other))
    assert_allclose(first.predict_proba(THREE.X), second.predict_proba(THREE.X)[:, ::-1], atol=2e-3)
    assert first.score(THREE.X, other, bags=THREE.bags) == first.score(
        *THREE.data[:2], bags=THREE.bags
    )


@LEARNERS
def test_two_columns_are_the_binary_form(learner):
    frame = pd.DataFrame({"stay": 1 - TWO.y, "leave": TWO.y})
    named, plain = (model(learner).fit(TWO.X, y, TWO.bags) for y in (frame, TWO.y))
    assert named.classes_.tolist() == ["stay", "leave"]
    assert_allclose(named.predict_proba(TWO.X), plain.predict_proba(TWO.X), atol=1e-6)


@BOTH
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"penalty": "auto", "scaling": "rank"},
        {"learner": "kernel", "rank": 1000},
        {"learner": "boost"},
    ],
    ids=str,
)
def test_a_weight_is_the_row_repeated(groups, settings):
    data, weights = collapsed(groups)
    short, long = (
        model(**settings).fit(*data, sample_weight=weights),
        model(**settings).fit(*groups.data),
    )
    gap = np.abs(short.predict_proba(groups.X) - long.predict_proba(groups.X)).mean()
    assert gap < (0.02 if short.learner == "boost" else 2e-3)  # LightGBM's leaves count rows
    assert_allclose(
        long.score(*data[:2], weights, bags=data[2]),
        long.score(groups.X, groups.y, bags=groups.bags),
    )


def test_a_weight_of_zero_is_no_row():
    kept = (TWO.bags > 2) & (np.arange(len(TWO.y)) % 7 > 0)
    X = TWO.X.mask(pd.Series(~kept), 50.0, axis=0)
    weighted = model().fit(X, TWO.y, TWO.bags, sample_weight=kept * 1.0)
    without = model().fit(*(part[kept] for part in TWO.data))
    assert_allclose(weighted.predict_proba(TWO.X), without.predict_proba(TWO.X), atol=1e-3)


@BOTH
def test_with_every_label_it_is_statsmodels_logit(groups):
    """`coefficients_` has each outcome's logit less the mean of all, or else the log-odds."""
    found = unpenalised().fit(*groups.data, labels=groups.some_labels(1)).coefficients_
    theirs = sm.MNLogit(groups.labels, sm.add_constant(groups.X.to_numpy())).fit(disp=0)
    centring = np.eye(3)[:, 1:] - 1 / 3 if groups is THREE else np.eye(1)
    slopes = np.kron(centring, np.eye(3)[1:])
    assert found["feature"].tolist() == ["age", "owner"] * len(centring)
    assert_allclose(found["coefficient"], slopes @ theirs.params.T.ravel(), atol=5e-3)
    errors = np.sqrt(np.diag(slopes @ theirs.cov_params() @ slopes.T))
    assert_allclose(found["standard_error"], errors, rtol=0.02)


def test_bags_of_alike_people_are_a_binomial_regression_in_the_columns_own_units():
    random = np.random.default_rng(0)
    X, people = random.normal([40, 0], [15, 0.01], (60, 2)), random.integers(50, 5000, 60)
    counts = random.binomial(people, 1 / (1 + np.exp(2 - X @ [0.04, 50])))
    fitted = unpenalised().fit(X, counts / people, np.arange(60), sample_weight=people)
    both = np.column_stack([counts, people - counts])
    theirs = sm.GLM(both, sm.add_constant(X), sm.families.Binomial()).fit()
    assert_allclose(fitted.coefficients_["coefficient"], theirs.params[1:], rtol=2e-3)
    assert_allclose(fitted.coefficients_["standard_error"], theirs.bse[1:], rtol=0.02)


@LEARNERS
def test_labels_show_what_totals_cannot(learner):
    """Half of each bag are owners, so its total says nothing of them."""
    random, owner = np.random.default_rng(0), np.arange(1200) % 2
    bags, labels = np.arange(1200) // 20, random.random(1200) < 0.2 + 0.6 * owner
    y, known = pd.Series(labels).groupby(bags).transform("mean"), np.where(bags % 3, np.nan, labels)
    fitted = model(learner).fit(owner[:, None], y, bags, labels=known)
    assert_allclose(fitted.predict_proba([[0], [1]])[:, 1], [0.2, 0.8], atol=0.06)


@BOTH
def test_given_the_shares_labels_are_kept_and_the_rest_adds_up(groups):
    labels = groups.some_labels(4)
    fitted = model().fit(*groups.data, labels=labels)
    found, seen = fitted.predict_proba_given_share(*groups.data, labels=labels), pd.notna(labels)
    truth = np.eye(found.shape[1])[groups.labels]
    assert (found[seen] == truth[seen]).all()
    assert_allclose(pd.DataFrame(found - truth).groupby(groups.bags).sum(), 0, atol=1e-5)


@LEARNERS
def test_suppressed_counts_are_better_used_as_bounds_than_dropped_or_taken_as_zero(learner):
    groups = make_groups(300, 10, intercept=-1)
    hidden = groups.y < 0.45
    y, upper = np.where(hidden, 0, groups.y), np.where(hidden, 0.4, groups.y)
    fits = [
        model(learner).fit(groups.X, y, groups.bags, y_upper=upper),
        model(learner).fit(groups.X, y, groups.bags),
        model(learner).fit(*(part[~hidden] for part in groups.data)),
    ]
    bounded, *others = (np.abs(fit.predict_proba(groups.X) - groups.chances).mean() for fit in fits)
    assert bounded < min(0.07 if learner == "boost" else 0.04, min(others) / 2)


def test_the_score_of_bounds_is_the_binomial_sum():
    fitted = model(bag_effects=False).fit(*TWO.data)
    row = TWO.X[:1]
    found = fitted.score(row, [0.1], [20], bags=["a"], y_upper=[0.45])
    assert_allclose(
        np.exp(found), binom.pmf(range(2, 10), 20, fitted.predict_proba(row)[0, 1]).sum()
    )


def test_bounds_that_meet_are_the_share():
    bounded, plain = model().fit(*TWO.data, y_upper=TWO.y), model().fit(*TWO.data)
    assert_allclose(bounded.predict_proba(TWO.X), plain.predict_proba(TWO.X), atol=1e-6)


@pytest.mark.parametrize(("outcomes", "effect"), [(2, 0), (2, 0.5), (2, 1), (3, 0.5)])
def test_the_deviation_of_the_bag_effects_is_recovered(outcomes, effect):
    data, weights = collapsed(make_groups(200, 100, outcomes, effect))
    fitted = model().fit(*data, sample_weight=weights)
    assert fitted.bag_effect_ == pytest.approx(effect, rel=0.15, abs=0 if effect else 0.15)
    truth = LOGITS[:, 1] if outcomes == 2 else (LOGITS.T - LOGITS.mean(axis=1)).ravel()
    found = fitted.coefficients_
    assert (np.abs(found["coefficient"] - truth) < 3.5 * found["standard_error"]).all()


@LEARNERS
def test_with_bag_effects_a_huge_bag_does_not_outvote_the_rest(learner):
    groups = make_groups(60, 25, effect=0.7)
    odd = groups.bags == groups.X["age"].groupby(groups.bags).mean().argmax()
    y, weights = np.where(odd, 0.3, groups.y), np.where(odd, 1000, 1)
    fits = [
        model(learner, bag_effects=effects).fit(groups.X, y, groups.bags, sample_weight=weights)
        for effects in ("auto", False)
    ]
    truth = logit(groups.chances[:, 1])
    allowed, ignored = (np.corrcoef(fit.decision_function(groups.X), truth)[0, 1] for fit in fits)
    assert ignored < 0.7 < allowed


@pytest.mark.parametrize("seed", range(4))
def test_a_rare_outcome_among_many_codes_is_not_taken_for_bag_effects(seed):
    random, bags = np.random.default_rng(seed), np.arange(30_000) // 10
    codes = random.zipf(1.2, len(bags)) % 2000
    labels = random.random(len(bags)) < 0.006 * np.exp(random.normal(size=2000))[codes]
    X, y = pd.DataFrame({"code": pd.Categorical(codes)}), (np.bincount(bags, labels) / 10)[bags]
    assert CountLikelihood(learner="linear", penalty=3.0).fit(X, y, bags).bag_effect_ < 0.6


def test_bag_effects_can_be_fixed_or_left_out():
    assert [model(bag_effects=v).fit(*TWO.data).bag_effect_ for v in (False, 0.5)] == [0, 0.5]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (
            {"labels": [1, 1, None, None]},
            "bag 'north' has 2 people labelled 1, but a count of only 1",
        ),
        ({"labels": [None, None, 0, None]}, "bag 'south' has 1 people labelled 0"),
        ({"labels": [1, None, None, None], "sample_weight": [3, 1, 1, 1]}, "'north' has 3 people"),
        ({"labels": [None, None, "yes", None]}, "labels has 'yes' in bag 'south'"),
        ({"sample_weight": [1, 1, -1, 1]}, "negative in bag 'south'"),
        ({"sample_weight": [1, np.nan, 1, 1]}, "NaN or infinite in bag 'north'"),
        ({"y": [[0.5, 0.5, 0]] * 2 + [[0.5, 0.2, 0.2]] * 2}, "bag 'south' sum to 0.9"),
        ({"y_upper": [0.4, 0.4, 1, 1]}, "below y for bag 'north'"),
        ({"y_upper": [0.5, 0.6, 1, 1]}, "y_upper varies within bag 'north'"),
        ({"y": np.eye(3)[[0, 0, 1, 1]], "y_upper": [1] * 4}, "y_upper has the shape"),
    ],
)
def test_impossible_input_names_the_bag(changes, message):
    given = {"y": [0.5, 0.5, 1, 1], "bags": ["north", "north", "south", "south"], **changes}
    with pytest.raises(ValueError, match=message):
        model().fit([[0], [1], [2], [3]], **given)


@pytest.mark.parametrize(("intercept", "size"), [(-7.3, 5), (-7.3, 100), (5, 5), (5, 100)])
def test_with_totals_a_rare_outcome_keeps_its_rate(intercept, size):
    """About 0.3% or 97% of 200 groups of 2,000, of whom `size` are seen."""
    groups = make_groups(200, 2000, intercept=intercept)
    seen = groups.X.groupby(groups.bags).cumcount().to_numpy() < size
    sample, others = [part[seen] for part in groups.data], groups.X[:50_000]
    with_totals, without = (
        model().fit(*sample, totals=totals).predict_proba(others)
        for totals in (np.full(200 * size, 2000), None)
    )
    assert_allclose(with_totals.mean(axis=0), groups.chances.mean(axis=0), rtol=0.15)
    auc, plain = (roc_auc_score(groups.labels[:50_000], p[:, 1]) for p in (with_totals, without))
    assert auc > plain - 0.002


@LEARNERS
@BOTH
def test_a_sparse_matrix_gives_the_dense_ones_fit(learner, groups):
    dense = groups.X.to_numpy()
    expected, found = (
        model(learner).fit(X, groups.y, groups.bags).predict_proba(X)
        for X in (dense, csr_array(dense))
    )
    assert_allclose(found, expected, atol=1e-6)


@BOTH
def test_whatever_fit_takes_the_search_and_the_quality_take(groups):
    known = {"sample_weight": np.full(len(groups.X), 2), "labels": groups.some_labels(5)}
    known["totals"] = np.where(groups.bags % 3, 50, 500)
    if groups is TWO:
        known["y_upper"] = (groups.y + 0.04 * (groups.bags % 2)).clip(0, 1)
    search = BagSearchCV(model(), {"penalty": [1e5, 0.1]}, cv=2).fit(*groups.data, **known)
    direct = model().fit(*groups.data, **known)
    assert search.best_params_ == {"penalty": 0.1}
    for method in ("predict_proba_given_share", "score"):
        found, expected = (
            getattr(own, method)(groups.X, groups.y, bags=groups.bags, **known)
            for own in (search, direct)
        )
        assert_allclose(found, expected)
    for fitted in (search, direct, model(penalty="auto").fit(*groups.data, **known)):
        quality = estimate_quality(fitted, groups.X, groups.y, bags=groups.bags, **known)
        assert quality.share_error < quality.constant_share_error / 2
        assert quality.label_auc > 0.7
        assert (quality.bag_sizes == 50).all()


@LEARNERS
@pytest.mark.parametrize(
    "shape",
    [{"n_bags": 60, "size": 80, "intercept": -7}, {"n_bags": 400, "size": 2}, {"n_bags": 3}],
    ids=["rare", "tiny_bags", "few_bags"],
)
def test_at_the_extremes_the_overall_rate_is_kept(learner, shape):
    groups = make_groups(**shape)
    found = model(learner).fit(*groups.data).predict_proba(groups.X)[:, 1]
    assert logit(found.mean()) == pytest.approx(logit(groups.labels.mean()), abs=0.1)


@LEARNERS
def test_an_outcome_that_nobody_has_gets_next_to_nothing(learner):
    y = pd.DataFrame({"no": 1 - TWO.y, "void": 0.0, "yes": TWO.y})
    found = model(learner).fit(TWO.X, y, TWO.bags).predict_proba(TWO.X)
    assert found[:, 1].mean() < 1 / len(y)
    assert np.abs(found[:, [0, 2]] - TWO.chances).mean() < 0.08


def test_a_search_scores_a_wide_sparse_matrix_as_a_plain_fit_does():
    """Its dense columns come last, so the model's order of features is not the matrix's."""
    noise = random_array((len(TWO.y), 250), density=0.01, random_state=0)
    X = csr_array(hstack([noise, csr_array(TWO.X.to_numpy())]))
    search = BagSearchCV(model(), {"penalty": [0.1]}, cv=2).fit(X, TWO.y, TWO.bags)
    train, test = next(BagKFold(2).split(X, bags=TWO.bags))
    plain = model().fit(X[train], TWO.y[train], TWO.bags[train])
    expected = plain.score(X[test], TWO.y[test], bags=TWO.bags[test])
    assert search.cv_results_["split0_test_score"][0] == pytest.approx(expected)
