import numpy as np
import pandas as pd
import pytest
from groups import OUTCOMES, make_groups
from numpy.testing import assert_allclose
from scipy.optimize import linprog

from bagwise import LMMCM, BagSearchCV, CountLikelihood, estimate_rates, load, save

ENDS = ["least", "low", "rate", "high", "most"]


def fitted(groups, learner="linear", **known):
    settings = {"penalty": 0.3, "rank": 30, "n_trees": 10, "scaling": "standard"}
    return CountLikelihood(learner=learner, **settings).fit(*groups.data, **known)


def true_rates(groups, by):
    outcomes = pd.DataFrame(np.eye(groups.chances.shape[1])[groups.labels])
    return outcomes.groupby([groups.X[name] for name in by]).mean().to_numpy().ravel()


def assert_consistent(rates, groups, by):
    """Ordered, summing to 1 in each kind and to the totals over all, with the truth in bounds."""
    assert (rates[ENDS].diff(axis=1).iloc[:, 1:] >= 0).all(axis=None)
    assert_allclose(rates.groupby(by)["rate"].sum(), 1)
    counts = (rates["rate"] * rates["people"]).groupby(rates["outcome"], sort=False).sum()
    assert_allclose(counts, np.bincount(groups.labels, minlength=len(counts)), atol=1e-4)
    truth = true_rates(groups, by)
    assert ((rates["least"] - 1e-9 <= truth) & (truth <= rates["most"] + 1e-9)).all()


@pytest.fixture(scope="module")
def case():
    groups = make_groups(30, 20, effect=0.3)
    return fitted(groups), groups


@pytest.mark.parametrize("learner", ["linear", "kernel"])
@pytest.mark.parametrize("outcomes", [2, 3])
def test_rates_add_up_and_are_near_the_truth(learner, outcomes):
    groups = make_groups(60, 20, outcomes)
    model, by = fitted(groups, learner), ["owner", "age"]
    rates = estimate_rates(model, *groups.data, by=by)
    assert list(rates) == [*by, "outcome", "people", "rate", "low", "high", "least", "most"]
    assert rates["outcome"][:outcomes].tolist() == (OUTCOMES if outcomes == 3 else [0, 1])
    assert_consistent(rates, groups, by)
    assert np.average(np.abs(rates["rate"] - true_rates(groups, by)), 0, rates["people"]) < 0.06


@pytest.mark.parametrize(
    "shape",
    [
        {"n_bags": 30, "size": 60, "intercept": -7},
        {"n_bags": 200, "size": 1},
        {"n_bags": 100, "size": 2, "outcomes": 3},
        {"n_bags": 2},
        {"n_bags": 20, "outcomes": 3, "intercept": -50},
    ],
    ids=["rare", "bags_of_one", "tiny_bags", "two_bags", "nobody_chose"],
)
def test_the_extremes_stay_consistent(shape):
    groups = make_groups(**shape)
    assert_consistent(estimate_rates(fitted(groups), *groups.data, by="owner"), groups, ["owner"])


@pytest.mark.parametrize("kind", ["three_outcomes", "labels", "bounds", "labels_and_bounds"])
def test_the_limits_are_those_of_a_linear_program(kind):
    groups = make_groups(8, 6, 3 if kind == "three_outcomes" else 2)
    n_outcomes, weights = groups.chances.shape[1], np.full(48, 2)
    low = high = np.eye(8)[groups.bags].T @ np.eye(n_outcomes)[groups.labels]
    known, fixed = {"sample_weight": weights}, np.zeros((48, n_outcomes))
    if "labels" in kind:
        known["labels"], fixed[::5] = groups.some_labels(5), np.eye(2)[groups.labels[::5]]
    if "bounds" in kind:
        known["y_upper"] = (groups.y + 1 / 3).clip(0, 1)
        low, high = low - [2, 0], high + np.array([0, 2])
    rates = estimate_rates(fitted(groups, **known), *groups.data, by="owner", **known)

    # A variable is the part of a row that has an outcome.
    by_bag = np.kron(np.eye(8)[groups.bags].T, np.eye(n_outcomes))
    program = {
        "A_ub": np.vstack([by_bag, -by_bag]),
        "b_ub": np.append(high, -low),
        "A_eq": np.kron(np.eye(48), np.ones(n_outcomes)),
        "b_eq": np.ones(48),
        "bounds": [(least, 1) for least in fixed.ravel()],
    }
    for place, row in rates.iterrows():
        members = groups.X["owner"] == row["owner"]
        rate = np.kron(members / members.sum(), np.eye(n_outcomes)[place % n_outcomes])
        expected = [sign * linprog(sign * rate, **program).fun for sign in (1, -1)]
        assert_allclose([row["least"], row["most"]], expected, atol=1e-8)
        assert row["least"] <= row["low"] <= row["high"] <= row["most"]


def test_what_is_known_for_certain_has_no_doubt(case):
    model, groups = case
    everyone = estimate_rates(model, *groups.data)
    assert_allclose(everyone[ENDS].iloc[1], groups.labels.mean())
    labelled = estimate_rates(model, *groups.data, by="owner", labels=groups.labels)
    assert_allclose(labelled[ENDS].T, [true_rates(groups, ["owner"])] * 5)


def test_a_higher_level_widens_the_interval_and_labels_narrow_it(case):
    (model, groups), labels = case, case[1].some_labels(2)
    plain, wide, labelled = (
        estimate_rates(own, *groups.data, by="owner", **more).eval("high - low")
        for own, more in [
            (model, {}),
            (model, {"level": 0.99}),
            (fitted(groups, labels=labels), {"labels": labels}),
        ]
    )
    assert_allclose(wide / plain, 2.576 / 1.645, rtol=0.15)
    assert (labelled < 0.7 * plain).all()


def test_weights_give_the_rates_of_repeated_rows(case):
    model, groups = case
    twice = np.arange(len(groups.X)).repeat(2)
    repeated = estimate_rates(
        model, groups.X.iloc[twice], groups.y[twice], groups.bags[twice], by="age"
    )
    weighted = estimate_rates(
        model, *groups.data, by="age", sample_weight=np.full(len(groups.X), 2)
    )
    pd.testing.assert_frame_equal(weighted, repeated, atol=1e-6)


def test_kinds_need_not_be_features_and_may_be_missing_or_empty(case):
    model, groups = case
    town = pd.Series(np.array(["Ayr", None, "Ely"])[groups.bags % 3], name="town")
    rates = estimate_rates(model, *groups.data, by=town, sample_weight=town != "Ely")
    rates = rates[rates["outcome"] == 1]
    assert rates["town"].fillna("?").tolist() == ["Ayr", "Ely", "?"]
    assert rates["people"].tolist() == [200, 0, 200]
    ayr, _, unknown = (groups.labels[groups.bags % 3 == k].mean() for k in (0, 2, 1))
    assert_allclose(rates[ENDS].T, [[ayr, np.nan, unknown]] * 5, atol=1e-6)


def test_a_search_gives_its_winners_rates(case):
    model, groups = case
    search = BagSearchCV(model, {"penalty": [0.3]}, cv=2).fit(*groups.data)
    found, expected = (estimate_rates(own, *groups.data, by="owner") for own in (search, model))
    pd.testing.assert_frame_equal(found, expected)


@pytest.mark.parametrize(("learner", "outcomes"), [("linear", 3), ("kernel", 2)])
def test_a_saved_model_gives_the_same_intervals(learner, outcomes, tmp_path):
    groups = make_groups(20, 20, outcomes, effect=0.5)
    groups.X["street"] = [f"no. {row % 150}" for row in range(400)]  # so many are kept sparse
    model = fitted(groups, learner)
    save(model, tmp_path / "model")
    found, expected = (
        estimate_rates(own, *groups.data, by="owner") for own in (load(tmp_path / "model"), model)
    )
    assert (expected["low"] < expected["high"]).all()
    pd.testing.assert_frame_equal(found, expected, check_exact=True)


def test_trees_give_rates_and_say_that_they_have_no_intervals(case):
    groups = case[1]
    with pytest.warns(UserWarning, match="no intervals"):
        rates = estimate_rates(fitted(groups, "boost"), *groups.data, by="owner")
    assert rates[["low", "high"]].isna().all(axis=None)
    assert_consistent(rates.assign(low=rates["rate"], high=rates["rate"]), groups, ["owner"])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"by": "town"}, "by names 'town'"),
        ({"by": pd.Series([1, 2])}, "by has length 2"),
        ({"level": 90}, "level must be between 0 and 1"),
        ({"bags": None}, "bags are needed"),
        ({"model": LMMCM()}, "not a LMMCM"),
        ({"model": CountLikelihood()}, "not fitted"),
    ],
)
def test_a_mistake_is_named(case, changes, message):
    model, groups = case
    with pytest.raises(ValueError, match=message):
        estimate_rates(
            **{"model": model, "X": groups.X, "y": groups.y, "bags": groups.bags, **changes}
        )


def test_intervals_cover_where_the_model_is_true():
    tables, by = [], ["owner", "age"]
    for groups in (make_groups(25, 20, effect=0.5, seed=seed) for seed in range(30)):
        rates = estimate_rates(fitted(groups), *groups.data, by=by)
        tables.append(rates.assign(truth=true_rates(groups, by)))
    found = pd.concat(tables).query("outcome == 1 and people >= 20")
    assert found.eval("low <= truth <= high").mean() >= 0.87
    assert found.eval("high - low").mean() < found.eval("most - least").mean() / 2
