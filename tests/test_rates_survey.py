"""`survey_weight`, bags with no total, and what else `estimate_rates` can be asked."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
import sklearn
import statsmodels.api as sm
from groups import make_groups
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.model_selection import GroupKFold, cross_validate

from bagwise import BagSearchCV, CountLikelihood, estimate_quality, estimate_rates

FEATURES, WITHHELD = ["old", "owner"], 8


def linear(**settings):
    return CountLikelihood(
        **{"learner": "linear", "penalty": 0.3, "scaling": "standard"} | settings
    )


@dataclass
class Poll:
    """A census of 40 areas, the first few with no total, and a sample that favours the old."""

    census: pd.DataFrame
    respondents: pd.DataFrame

    @classmethod
    def drawn(cls, seed=0, size=600, response=1.0, withheld=WITHHELD):
        random = np.random.default_rng(seed)
        census = pd.MultiIndex.from_product([range(40), (0, 1), (0, 1)], names=["area", *FEATURES])
        census = census.to_frame(index=False).assign(people=random.integers(200, 2000, 160))
        logits = census["owner"] - 0.8 * census["old"] + random.normal(0, 0.3, 40)[census["area"]]
        census["yes"] = random.binomial(
            census["people"], expit(logits + random.normal(0, 0.2, 160))
        )
        sums = census.groupby("area").transform("sum")
        census["y"] = (sums["yes"] / sums["people"]).where(census["area"] >= withheld)
        kinds = pd.concat(
            [
                census.assign(answer=1, chance=census["yes"] * response),
                census.assign(answer=0, chance=census["people"] - census["yes"]),
            ]
        )
        chances = kinds["chance"] * (1 + 2 * kinds["old"])
        asked = kinds.iloc[random.choice(len(kinds), size, p=chances / chances.sum())]
        return cls(census, asked.assign(design=1 / (1 + 2 * asked["old"]), people=np.nan))

    @property
    def rows(self):
        return pd.concat([self.census, self.respondents], ignore_index=True)

    @property
    def given(self):
        names = {"X": FEATURES, "y": "y", "bags": "area", "sample_weight": "people"}
        names |= {"labels": "answer", "survey_weight": "design"}
        return {argument: self.rows[column] for argument, column in names.items()}

    def rates(self, by, model=None, **asked):
        model = model or linear().fit(**self.given)
        found = estimate_rates(model, **self.given, by=self.rows[by], **asked).query("outcome == 1")
        sums = self.census.groupby(by)[["yes", "people"]].sum()
        return found.assign(truth=(sums["yes"] / sums["people"]).to_numpy()).set_index(by)

    def changed(self, **columns):
        return Poll(self.census, self.respondents.assign(**columns))


POLL = Poll.drawn()


@pytest.mark.parametrize("scale", [1e-200, 7.0, 1e200])
def test_the_scale_of_the_weights_does_not_matter(scale):
    scaled = POLL.changed(design=POLL.respondents["design"] * scale)
    pd.testing.assert_frame_equal(scaled.rates(["owner"]), POLL.rates(["owner"]), atol=1e-5)


def test_a_survey_alone_is_a_weighted_logit_with_kishs_effective_size():
    poll = Poll.drawn(withheld=40)
    found = linear(penalty=1e-6, bag_effects=False).fit(**poll.given).coefficients_
    rows, weights = poll.respondents, poll.respondents["design"]
    effective_size = weights.sum() ** 2 / (weights**2).sum()
    assert effective_size < 0.8 * len(rows)
    theirs = sm.GLM(
        rows["answer"].to_numpy(),
        sm.add_constant(rows[FEATURES].to_numpy()),
        sm.families.Binomial(),
        var_weights=(weights * effective_size / weights.sum()).to_numpy(),
    ).fit()
    assert_allclose(found["coefficient"], theirs.params[1:], atol=5e-3)
    assert_allclose(found["standard_error"], theirs.bse[1:], rtol=0.02)


def test_respondents_are_no_part_of_the_population():
    found = POLL.changed(answer=1).rates(["area"])
    assert_allclose(found["people"], POLL.census.groupby("area")["people"].sum())
    for column in ("least", "low", "rate", "high", "most"):
        assert_allclose(found[column][WITHHELD:], found["truth"][WITHHELD:], atol=1e-6)


def test_the_totals_show_who_responds_less():
    poll = Poll.drawn(size=5000, response=0.6)
    model = linear().fit(**poll.given)
    assert_allclose(model.response_rates_, [1, 0.6], atol=0.06)
    found = poll.rates(["area"], model)[:WITHHELD]
    assert (
        abs(found.eval("rate - truth").mean()) < 0.03
    )  # the respondents' own mean is 0.12 too low


def test_the_weights_are_routed_and_split_with_the_rows():
    given = POLL.given
    X, y = given.pop("X"), given.pop("y")
    folds = list(GroupKFold(2).split(X, groups=given["bags"]))

    def of(rows):
        return {name: values.iloc[rows] for name, values in POLL.given.items()}

    expected = [linear().fit(**of(train)).score(**of(test)) for train, test in folds]
    with sklearn.config_context(enable_metadata_routing=True):
        found = cross_validate(linear(), X, y, cv=folds, params=given, error_score="raise")
    assert_allclose(found["test_score"], expected)


def test_a_search_and_the_quality_take_a_survey():
    search = BagSearchCV(linear(), {"penalty": [1e5, 0.3]}, cv=2).fit(**POLL.given)
    assert search.best_params_ == {"penalty": 0.3}
    pd.testing.assert_frame_equal(POLL.rates(["old"], search), POLL.rates(["old"]))
    answers = POLL.respondents
    best = sklearn.metrics.roc_auc_score(
        answers["answer"], answers.eval("owner - 0.8 * old"), sample_weight=answers["design"]
    )
    for model in (search, linear(penalty="auto").fit(**POLL.given)):
        quality = estimate_quality(model, **POLL.given)
        assert np.isnan(quality.true_shares).sum() == WITHHELD
        assert quality.label_auc == pytest.approx(best, abs=0.03)


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("design", -1.0, "survey_weight is negative in row 160"),
        ("design", np.inf, "survey_weight .*infinite"),
        ("design", 0.0, "Every survey_weight is zero"),
        ("answer", np.nan, "Row 160, .* no answer"),
    ],
)
def test_a_fault_of_the_survey_is_named(column, value, message):
    with pytest.raises(ValueError, match=message):
        linear().fit(**POLL.changed(**{column: value}).given)


def test_design_weights_for_the_respondents_alone_are_named():
    given = POLL.given | {"survey_weight": POLL.rows["design"].dropna()}
    with pytest.raises(ValueError, match="survey_weight has shape"):
        linear().fit(**given)


def test_areas_with_no_total_have_no_bounds_and_wider_intervals_that_cover():
    found = pd.concat(Poll.drawn(seed).rates(["area", "owner"]) for seed in range(8))
    without, reported = found.query(f"area < {WITHHELD}"), found.query(f"area >= {WITHHELD}")
    assert (without[["least", "most"]] == [0, 1]).all(axis=None)
    assert without.eval("high - low").min() > reported.eval("high - low").median()
    for part in (without, reported):
        assert 0.83 < part.eval("low <= truth <= high").mean() < 0.99


def test_an_areas_own_respondents_move_its_rate_and_narrow_its_interval():
    model, others = linear().fit(**POLL.given), POLL.respondents.query("area > 0")
    own = POLL.census.query("area == 0").sample(200, replace=True, random_state=0)
    own = own.assign(design=0.5, people=np.nan, answer=(np.arange(200) < 150).astype(int))
    before, after = (
        Poll(POLL.census, pd.concat(parts)).rates(["area"], model).iloc[0]
        for parts in ([others], [others, own])
    )
    assert (before["rate"] + 0.75) / 2 < after["rate"] < 0.75
    assert after["high"] - after["low"] < (before["high"] - before["low"]) / 2


@pytest.mark.parametrize("n_outcomes", [2, 3])
def test_a_bag_of_which_nothing_is_known_leaves_the_fit_and_gets_its_prediction(n_outcomes):
    groups = make_groups(outcomes=n_outcomes)
    kept, y = groups.bags >= 5, groups.y.copy()
    y[~kept] = np.nan
    model = linear(penalty=1e-3).fit(groups.X, y, groups.bags)
    expected = linear(penalty=1e-3).fit(*(part[kept] for part in groups.data))
    expected = pd.DataFrame(expected.predict_proba(groups.X))
    assert_allclose(model.predict_proba(groups.X), expected, atol=5e-3)
    found = estimate_rates(model, groups.X, y, groups.bags, by=groups.bags, context=0)
    means = expected.groupby(groups.bags).mean()[:5]
    assert_allclose(found["rate"][: means.size], means.to_numpy().ravel(), atol=0.02)


def test_nothing_can_be_learnt_with_no_total_and_no_label():
    groups = make_groups(5, 5)
    with pytest.raises(ValueError, match="NaN for every bag"):
        linear().fit(groups.X, groups.y * np.nan, groups.bags)


@pytest.fixture(scope="module")
def three():
    groups = make_groups(60, 40, outcomes=3, effect=0.5)
    return linear().fit(*groups.data), groups


def test_context_widens_the_intervals_unless_labels_settle_it(three):
    model, groups = three
    labels = groups.some_labels(2)
    plain, labelled = (
        [
            estimate_rates(own, *groups.data, by="owner", context=context, **known)
            .eval("high - low")
            .mean()
            for context in (0, 1, 4)
        ]
        for own, known in [
            (model, {}),
            (linear().fit(*groups.data, labels=labels), {"labels": labels}),
        ]
    )
    assert 1.1 * plain[0] < plain[1] < plain[2] / 1.3
    assert labelled[2] < 1.15 * labelled[0]
    with pytest.raises(ValueError, match="context must be"):
        estimate_rates(model, *groups.data, context=-1)


def test_among_gives_the_ratio_of_the_counts(three):
    model, groups = three
    chosen = groups.labels != 1
    overall = estimate_rates(model, *groups.data, among=["green", "red"]).set_index("outcome")
    assert overall.index.tolist() == ["red", "green"]
    assert_allclose(overall.loc["red", "rate":], np.mean(groups.labels[chosen] == 0), atol=1e-6)
    known = {"by": "owner", "labels": groups.some_labels(1)}
    found = estimate_rates(model, *groups.data, among=["red", "green"], **known)
    truth = pd.crosstab(groups.X["owner"][chosen], groups.labels[chosen], normalize="index")
    assert_allclose(found.loc[:, "rate":].T, [truth.to_numpy().ravel()] * 5, atol=1e-6)
    with pytest.raises(ValueError, match="among names 'pink'"):
        estimate_rates(model, *groups.data, among="pink")


def test_the_difference_of_two_groups_follows_from_the_total(three):
    """If n₀r₀ + n₁r₁ is the known count, then r₁ − r₀ = (r₁ − r) × n / n₀ in every draw."""
    model, groups = three
    found = estimate_rates(model, *groups.data, by="owner", versus=0)
    differences = ["difference", "difference_low", "difference_high"]
    assert (found.query("owner == 0")[differences] == 0).all(axis=None)
    owners, overall = found.query("owner == 1"), np.bincount(groups.labels) / len(groups.X)
    expected = (
        owners[["rate", "low", "high"]].sub(overall, axis=0) / (groups.X["owner"] == 0).mean()
    )
    assert_allclose(owners[differences], expected, atol=1e-3)


def test_versus_names_a_subgroup_of_several_columns(three):
    model, groups = three
    found = estimate_rates(model, *groups.data, by=["owner", "age"], versus=(1, 0))
    reference = found.query("owner == 1 and age == 0").set_index("outcome")["rate"]
    assert_allclose(found["difference"], found["rate"] - found["outcome"].map(reference))
    with pytest.raises(ValueError, match="versus names 1, "):
        estimate_rates(model, *groups.data, by=["owner", "age"], versus=1)


def test_by_may_mix_names_and_series_as_in_pandas():
    given, rows = POLL.given, POLL.rows
    model = linear().fit(**given)

    def rates(by):
        return estimate_rates(model, **given, by=by)

    expected = rates(rows[["area", "old"]])
    for by in ([rows["area"], "old"], [rows["area"], rows["old"], "old"]):
        pd.testing.assert_frame_equal(rates(by), expected)
    pd.testing.assert_frame_equal(rates(given["X"].columns), rates(FEATURES))
    with pytest.raises(ValueError, match="two columns named 'old'"):
        rates([rows["area"].rename("old"), "old"])
    with pytest.raises(ValueError, match="another order"):
        rates([rows["area"][::-1], "old"])


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"area": 99, "y": np.nan}, "Row 160, of bag 99, is a respondent in no bag.*600 of 600"),
        ({"owner": np.nan}, "No respondent has a value of 'owner'"),
    ],
)
def test_a_survey_that_does_not_match_the_population_is_warned_of(columns, message):
    with pytest.warns(UserWarning, match=message):
        POLL.changed(**columns).rates(["old"])


@pytest.mark.filterwarnings("error")
def test_a_sound_survey_gets_no_warning():
    POLL.rates(["old"])
