"""`TableModel` as its users call it."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal

from bagwise import TableModel, estimate_table

GROUPS, OUTCOMES = ["white", "black", "latino"], ["dem", "rep", "home"]
RATES = [[0.2, 0.5, 0.3], [0.55, 0.05, 0.4], [0.3, 0.1, 0.6]]
ENDS = ["least", "low", "rate", "high", "most"]


def make_cells(people, rates=RATES, seed=0):
    """The true counts, of shape (units, groups, outcomes)."""
    random = np.random.default_rng(seed)
    shares = random.dirichlet(np.ones(len(rates)), len(people))
    return random.multinomial(random.multinomial(people, shares), rates)


def margins(cells):
    return cells.sum(axis=2), cells.sum(axis=1)


def frames(cells):
    groups, outcomes = margins(cells)
    return pd.DataFrame(groups, columns=GROUPS), pd.DataFrame(outcomes, columns=OUTCOMES)


def unit_draws(model):
    """Units × draws × groups × outcomes, in the order of the units that were given."""
    units, tables = map(np.concatenate, zip(*model._for_chunks(lambda *own: own), strict=True))
    return model._in_given_order(tables[units.argsort()])


CELLS = make_cells([500] * 40)


@pytest.fixture(scope="module")
def model():
    return TableModel().fit(*frames(CELLS))


@pytest.mark.parametrize(
    "cells",
    [
        pytest.param(make_cells([1, 2, 7, 100, 101, 500, 10**7] * 6), id="all_sizes"),
        pytest.param(make_cells([500] * 20) / 7, id="fractions"),
        pytest.param(make_cells([900] * 20, [[1e-3, 1 - 1e-3], [0, 1]]), id="rare_outcome"),
        pytest.param(make_cells([30, 500] * 5) * [[1], [0], [1]], id="empty_group"),
    ],
)
def test_each_draw_meets_every_units_margins(cells):
    model = TableModel().fit(*margins(cells))
    tables = unit_draws(model)
    assert tables.min() >= 0
    assert_allclose(tables.sum(axis=0), model.draws_)
    for axis in (-1, -2):
        found = tables.sum(axis=axis)
        assert_allclose(found, np.broadcast_to(cells.sum(axis=axis)[:, None], found.shape), 1e-8)


@pytest.mark.parametrize("context", [0, 1, 3])
def test_two_groups_intervals_never_contradict_the_total(context):
    """With one group at the top of its interval, the total leaves the other at its bottom."""
    groups, outcomes = margins(make_cells([400] * 30, [[0.9, 0.1], [0.3, 0.7]]))
    first, second = estimate_table(groups, outcomes, context=context).iloc[::2].itertuples()
    pairs = [[first.low, second.high], [first.rate, second.rate], [first.high, second.low]]
    assert first.low < first.high
    assert_allclose(pairs @ groups.sum(axis=0), outcomes[:, 0].sum())


def test_one_unit_says_little_and_favours_no_group():
    table = estimate_table([[600, 400]], [[700, 300]]).iloc[::2]
    assert_allclose(table[["least", "most"]], [[300 / 600, 1], [100 / 400, 1]])
    assert_allclose(table["rate"], 0.7, atol=0.04)
    assert table.eval("(high - low) / (most - least)").between(0.5, 0.95).all()


def test_a_rare_outcome_is_estimated_on_its_own_scale():
    cells = make_cells([100_000] * 60, [[1e-4, 1 - 1e-4], [5e-4, 1 - 5e-4]])
    table = estimate_table(*margins(cells)).iloc[::2]
    truth = cells[..., 0].sum(axis=0) / cells.sum(axis=(0, 2))
    assert_allclose(table["rate"], truth, atol=5e-5)
    assert ((table["low"] < truth) & (truth < table["high"])).all()
    assert table["high"].iloc[0] < table["low"].iloc[1]


def test_a_single_case_may_be_in_either_group():
    table = estimate_table([[500, 500], [900, 100]], [[1, 999], [0, 1000]]).iloc[::2]
    assert table["count"].between(0.3, 0.7).all()
    assert (table["low"] < 0.1 * table["most"]).all()
    assert (table["high"] > 0.9 * table["most"]).all()


def test_an_empty_group_has_no_rates_and_leaves_the_others_alone(model):
    groups, outcomes = frames(CELLS)
    table = estimate_table(groups.assign(nobody=0), outcomes, versus="white")
    assert_array_equal(table["count"][9:], 0)
    assert table.loc[9:, "rate":].isna().all(axis=None)
    assert_allclose(table[ENDS][:9], model.rates()[ENDS], atol=0.015)


def test_an_empty_unit_changes_no_estimate():
    groups, outcomes = frames(CELLS)
    covariates = pd.DataFrame({"income": np.arange(40.0), "region": [*"ab"] * 20})
    expected = TableModel().fit(groups, outcomes, covariates)
    covariates.loc[7.5] = [np.nan, "lake"]
    groups.loc[7.5] = outcomes.loc[7.5] = 0
    found = TableModel().fit(groups.sort_index(), outcomes, covariates)
    assert_array_equal(found.draws_, expected.draws_)
    units = found.rates(by_unit=True, versus="white").set_index("unit")
    assert_array_equal(units.loc[7.5, "count"], 0)
    assert units.loc[7.5, "rate":].isna().all(axis=None)
    assert_array_equal(units.drop(7.5)[ENDS], expected.rates(by_unit=True)[ENDS])


def test_the_seed_decides_the_draws_and_hardly_the_rates(model):
    assert_array_equal(TableModel().fit(*frames(CELLS)).draws_, model.draws_)
    other = TableModel(random_state=1).fit(*frames(CELLS))
    assert not np.allclose(other.draws_, model.draws_)
    assert_allclose(other.rates()[ENDS], model.rates()[ENDS], atol=0.015)


def test_the_order_of_units_groups_and_outcomes_does_not_matter(model):
    groups, outcomes = frames(CELLS)
    shuffled = groups.sample(frac=1, random_state=0)[GROUPS[::-1]]
    found = TableModel().fit(shuffled, outcomes[["rep", "home", "dem"]])
    assert_allclose(found.draws_[:, ::-1][..., [2, 0, 1]], model.draws_)


def test_groups_of_one_size_may_change_places():
    """Sorting cannot tell them apart, so only here does the order reach the draws."""
    cells = make_cells([400] * 15, [[0.8, 0.2], [0.4, 0.6]])
    groups = np.vstack([cells.sum(axis=2), cells.sum(axis=2)[:, ::-1]])
    yes = np.random.default_rng(0).binomial(groups, [0.8, 0.4]).sum(axis=1)
    one, other = (estimate_table(own, np.c_[yes, 400 - yes]) for own in (groups, groups[:, ::-1]))
    assert_allclose(one[ENDS], other[ENDS].iloc[[2, 3, 0, 1]], atol=0.005)


@pytest.mark.parametrize("among", [None, ["rep", "dem"]])
def test_rates_and_differences_are_those_of_the_draws(model, among):
    table = model.rates(0.8, among=among, versus="black")
    counts = model.draws_[..., : 2 if among else 3]
    shares = counts / counts.sum(axis=2, keepdims=True)
    assert table["outcome"].tolist() == OUTCOMES[: counts.shape[2]] * 3
    assert_allclose(table["count"], counts.mean(axis=0).ravel())
    for names, draws in {
        ("rate", "low", "high"): shares,
        ("difference", "difference_low", "difference_high"): shares - shares[:, [1]],
    }.items():
        expected = np.array([draws.mean(axis=0), *np.quantile(draws, [0.1, 0.9], axis=0)])
        assert_allclose(table[list(names)].T, expected.reshape(3, -1), atol=1e-12)


def test_the_shorthand_passes_every_argument_on():
    groups, outcomes = frames(CELLS[:6])
    region, upper = [*"aabbcc"], outcomes + 5
    expected = TableModel(2.0).fit(groups, outcomes, region, outcomes_upper=upper)
    asked = {"by_unit": True, "among": ["dem", "rep"], "versus": "white"}
    found = estimate_table(
        groups, outcomes, 0.5, context=2.0, covariates=region, outcomes_upper=upper, **asked
    )
    assert_frame_equal(found, expected.rates(0.5, **asked))


def all_tables(groups, outcomes):
    """Of two groups."""
    firsts = np.array(list(product(*(range(count + 1) for count in outcomes))))
    firsts = firsts[firsts.sum(axis=1) == groups[0]]
    return np.stack([firsts, outcomes - firsts], axis=1)


def test_the_bounds_among_some_outcomes_are_those_of_all_possible_tables():
    groups, outcomes = np.array([[9, 2], [3, 8]]), np.array([[6, 4, 1], [2, 7, 2]])
    one, other = map(all_tables, groups, outcomes)
    counts = (one[:, None] + other).reshape(-1, 2, 3)[..., :2]
    shares = (counts / counts.sum(axis=2, keepdims=True)).reshape(-1, 4)
    table = estimate_table(groups, outcomes, among=[0, 1])
    assert_allclose(table[["least", "most"]].T, [shares.min(axis=0), shares.max(axis=0)])


def test_rates_among_nobody_are_empty():
    model = TableModel().fit([[150, 50], [30, 170]], [[200, 0, 0], [80, 70, 50]])
    table = model.rates(by_unit=True, among=[1, 2]).set_index("unit")
    assert table.loc[0, ENDS].isna().all(axis=None)
    assert table.loc[1, ENDS].notna().all(axis=None)


def test_a_larger_context_widens_every_interval(model):
    none, much = (estimate_table(*frames(CELLS), context=context) for context in (0, 3))
    widths = [table.eval("high - low") for table in (none, model.rates(), much)]
    assert (np.diff(widths, axis=0) > 0).all()


@pytest.mark.parametrize("form", [lambda south: np.where(south, "south", "north"), np.float64])
def test_a_covariate_removes_the_bias_that_it_causes(form):
    """The first group lives mostly in the south, where both groups' rates are 30 points higher."""
    random, south = np.random.default_rng(0), np.arange(200) % 2
    first = random.binomial(500, random.uniform(0, 0.6, 200) + 0.4 * south)
    groups = np.c_[first, 500 - first]
    yes = random.binomial(groups, [0.2, 0.4] + 0.3 * south[:, None])
    outcomes, truth = np.c_[yes.sum(axis=1), 500 - yes.sum(axis=1)], yes.sum(0) / groups.sum(0)
    plain, adjusted = (
        estimate_table(groups, outcomes, covariates=own).iloc[::2] for own in (None, form(south))
    )
    assert abs(plain["rate"] - truth).min() > 0.05
    assert_allclose(adjusted["rate"], truth, atol=0.015)


def test_a_suppressed_count_that_the_others_settle_is_exact(model):
    groups, outcomes = frames(CELLS)
    upper = pd.DataFrame(np.nan, outcomes.index, OUTCOMES)
    outcomes.loc[3, "rep"], upper.loc[3, "rep"] = 0, np.inf
    assert_frame_equal(
        estimate_table(groups, outcomes, outcomes_upper=upper), model.rates(), atol=0.015
    )


def test_suppressed_counts_stay_in_their_ranges_and_the_bounds_hold():
    cells = make_cells([200] * 30, [[0.02, 0.98], [0.1, 0.9]])
    groups, outcomes = margins(cells)
    hidden = outcomes[:, :1] <= 10
    low, high = np.where(hidden, [0, 190], outcomes), np.where(hidden, [10, 200], outcomes)
    model = TableModel().fit(groups, low, outcomes_upper=high)
    drawn = unit_draws(model).sum(axis=2)
    assert_allclose([drawn.min(axis=1), drawn.max(axis=1)], [low, high], atol=1e-6)
    table, truth = model.rates().iloc[::2], cells[..., 0].sum(axis=0) / groups.sum(axis=0)
    assert_allclose(table["most"], np.minimum(groups, high[:, :1]).sum(axis=0) / groups.sum(axis=0))
    assert ((table["least"] <= truth) & (truth <= table["most"])).all()
    overall = model.draws_[..., 0].sum(axis=1)
    assert_allclose(np.quantile(overall, [0.05, 0.95]), [low[:, 0].sum(), high[:, 0].sum()])


@pytest.mark.filterwarnings("ignore:Suppressed counts leave")
@pytest.mark.parametrize("rates", [[0.1, 0.9], [0.9, 0.1], [0.05, 0.05, 0.9], [0.9, 0.05, 0.05]])
def test_the_uncertainty_of_withheld_units_does_not_average_out(rates):
    cells = make_cells([100] * 400, [rates, rates])
    groups, outcomes = margins(cells)
    withheld = np.arange(400)[:, None] < 100
    low, high = np.where(withheld, 0, outcomes), np.where(withheld, np.inf, outcomes)
    found = estimate_table(groups, low, outcomes_upper=high)
    truth = (cells.sum(axis=0) / groups.sum(axis=0)[:, None]).ravel()
    assert ((found["low"] <= truth) & (truth <= found["high"])).all()


def test_counts_suppressed_on_both_sides_need_the_totals():
    hidden = {"groups_upper": [[9, 99], [50, 50]], "outcomes_upper": [[9, 99], [70, 30]]}
    sides = [[0, 0], [50, 50]], [[0, 0], [70, 30]]
    with pytest.raises(ValueError, match=r"Unit 0 has suppressed counts .* Give `totals`"):
        estimate_table(*sides, **hidden)
    assert estimate_table(*sides, **hidden, totals=[80, 100])["count"].sum() == pytest.approx(180)


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"among": ["dem", "green"]}, "among names 'green', but the outcomes are 'dem', 'rep',"),
        ({"among": "white"}, "among names 'white', but the outcomes"),
        ({"among": []}, "among names no outcome"),
        ({"versus": "dem"}, "versus names 'dem', but the groups are 'white', 'black', 'latino'"),
        ({"versus": np.array(GROUPS)}, "versus names array"),
        ({"level": 90}, "such as 0.9"),
    ],
)
def test_a_wrong_question_is_named(model, asked, message):
    with pytest.raises(ValueError, match=message):
        model.rates(**asked)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"covariates": {"income": [1, np.nan]}}, "nan in unit 1, column 'income', but every"),
        ({"covariates": {"income": [np.inf, 2]}}, "inf in unit 0, column 'income'"),
        ({"covariates": {"region": ["north", None]}}, "unit 1, column 'region', but every"),
        ({"covariates": ["north"]}, "groups has 2 units, but covariates has 1"),
        ({"outcomes_upper": [[0, 2], [3, 4]]}, "0 in unit 0, column 0, which is less than"),
        ({"context": -1}, "context must be"),
    ],
)
def test_a_wrong_input_is_named(given, message):
    with pytest.raises(ValueError, match=message):
        estimate_table([[2, 1], [4, 3]], [[1, 2], [3, 4]], **given)


def test_rates_need_a_fit():
    with pytest.raises(ValueError, match="not fitted"):
        TableModel().rates()


def test_a_refused_fit_leaves_the_earlier_one_whole():
    groups, outcomes = frames(CELLS)
    fitted = TableModel().fit(groups, outcomes)
    before = fitted.rates()
    with pytest.raises(ValueError, match="Fill the gap"):
        fitted.fit(groups[GROUPS[::-1]], outcomes, [np.nan] * len(groups))
    assert_frame_equal(fitted.rates(), before)


def test_editing_the_frames_after_the_fit_changes_no_rate():
    groups, outcomes = (frame.astype(float) for frame in frames(CELLS))
    fitted = TableModel().fit(groups, outcomes)
    before = fitted.rates()
    groups.iloc[0, 0] = outcomes.iloc[0, 0] = 1e5
    assert_frame_equal(fitted.rates(), before)


@pytest.mark.parametrize("whole", [1, 100])
def test_shares_in_place_of_counts_are_questioned(whole):
    with pytest.warns(UserWarning, match=f"adds up to {whole}, so these look like shares"):
        estimate_table(*(frame / 500 * whole for frame in frames(CELLS)))


@pytest.mark.filterwarnings("error")
def test_only_much_suppression_is_warned_of():
    groups, outcomes = frames(make_cells([100] * 40))

    def withheld(n_units):
        is_hidden = np.broadcast_to(np.arange(40)[:, None] < n_units, outcomes.shape)
        upper = outcomes.mask(is_hidden, 100)
        return estimate_table(groups, outcomes.mask(is_hidden, 0), outcomes_upper=upper)

    withheld(1)
    with pytest.warns(UserWarning, match="anywhere from .* biased toward the middle"):
        withheld(10)


def test_rates_among_one_outcome_are_questioned(model):
    with pytest.warns(UserWarning, match="one outcome 'dem', its rate is 100%"):
        model.rates(among="dem")
