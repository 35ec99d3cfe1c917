import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import linprog

from bagwise import estimate_table

ENDS = ["least", "low", "rate", "high", "most"]
RATES = np.array([[0.8, 0.15, 0.05], [0.1, 0.7, 0.2], [0.3, 0.2, 0.5], [0.05, 0.05, 0.9]])


def make_cells(n_units=80, people=300, rates=RATES, seed=0):
    """The true counts, of shape (units, groups, outcomes)."""
    random = np.random.default_rng(seed)
    groups = random.multinomial(people, random.dirichlet(np.full(len(rates), 2), n_units))
    return random.multinomial(groups, rates)


def margins(cells):
    return cells.sum(axis=2), cells.sum(axis=1)


def true_rates(cells):
    return (cells.sum(axis=0) / cells.sum(axis=(0, 2))[:, None]).ravel()


def assert_consistent(cells):
    """Each unit's table has its margins, and they sum to the whole. The truth is in bounds."""
    whole, units = (estimate_table(*margins(cells), by_unit=each) for each in (False, True))
    counts = units["count"].to_numpy().reshape(cells.shape)
    for found, expected in zip(margins(counts), margins(cells), strict=True):
        assert_allclose(found, expected, rtol=1e-6, atol=1e-4)
    assert_allclose(whole["count"], counts.sum(axis=0).ravel())
    for table, truth in [(whole, cells.sum(axis=0)), (units, cells)]:
        people = truth.sum(axis=-1).repeat(truth.shape[-1])
        assert table[ENDS][people == 0].isna().all(axis=None)
        ends = (table[ENDS].to_numpy() * people[:, None])[people > 0]
        truth = truth.ravel()[people > 0]
        assert (np.diff(ends) >= 0).all()
        assert_allclose(ends[:, 2], table["count"][people > 0], rtol=1e-6, atol=1e-4)
        assert ((ends[:, 0] - 1e-6 <= truth) & (truth <= ends[:, -1] + 1e-6)).all()


def test_the_rates_are_recovered_and_add_up():
    cells = make_cells(300)
    assert_consistent(cells)
    assert_allclose(estimate_table(*margins(cells))["rate"], true_rates(cells), atol=0.03)


def without(cells, *place):
    cells[place] = 0
    return cells


@pytest.mark.parametrize(
    "cells",
    [
        pytest.param(without(make_cells(), slice(None), 1), id="empty_group"),
        pytest.param(without(make_cells(), ..., 0), id="nobody_chose"),
        pytest.param(without(make_cells(), 3), id="empty_unit"),
        pytest.param(np.vstack([make_cells(), make_cells(1, 1)]), id="a_unit_of_one"),
        pytest.param(make_cells(200, 1), id="all_units_of_one"),
        pytest.param(make_cells(200, 3), id="tiny_units"),
        pytest.param(make_cells(1), id="one_unit"),
        pytest.param(make_cells(2), id="two_units"),
        pytest.param(make_cells(1).repeat(9, axis=0), id="equal_units"),
        pytest.param(make_cells(40, 10**7), id="huge_units"),
        pytest.param(make_cells(rates=[[1.0]] * 3), id="one_outcome"),
        pytest.param(make_cells(rates=RATES[:1]), id="one_group"),
        pytest.param(make_cells(rates=np.eye(3)), id="nobody_strays"),
        pytest.param(make_cells(40, 10**5, np.eye(3)), id="nobody_of_millions_strays"),
        pytest.param(make_cells(rates=[[0.999, 0.001], [1, 0]]), id="rare_outcome"),
    ],
)
def test_the_extremes_stay_consistent(cells):
    assert_consistent(cells)


def test_the_limits_are_those_of_a_linear_program():
    groups, outcomes = margins(cells := make_cells(5, 20, RATES[[0, 0, 3]]))
    sums = np.vstack([np.kron(np.eye(15), np.ones(3)), np.kron(np.eye(5), np.tile(np.eye(3), 3))])
    program = {"A_eq": sums, "b_eq": np.append(groups, outcomes)}
    table = estimate_table(groups, outcomes)
    assert table["least"].max() > 0.1
    for row in table.itertuples():
        rate = np.zeros(cells.shape)
        rate[:, row.group, row.outcome] = 1 / groups[:, row.group].sum()
        expected = [sign * linprog(sign * rate.ravel(), **program).fun for sign in (1, -1)]
        assert_allclose([row.least, row.most], expected, atol=1e-9)


def test_names_are_kept_and_no_order_matters():
    left, right = margins(make_cells(30))
    index = [f"{number:03}" for number in range(30)]
    groups = pd.DataFrame(left, index, ["d", "c", "b", "a"])
    outcomes = pd.DataFrame(right, index, ["yes", "no", "void"])
    table = estimate_table(groups, outcomes, by_unit=True)
    assert list(table) == [
        "unit",
        "group",
        "outcome",
        "count",
        "rate",
        "low",
        "high",
        "least",
        "most",
    ]
    assert table.iloc[16, :3].tolist() == ["001", "c", "no"]
    other = estimate_table(groups.iloc[:, ::-1], outcomes.iloc[::-1, ::-1], by_unit=True)
    keys = ["unit", "group", "outcome"]
    pd.testing.assert_frame_equal(
        *(t.set_index(keys).sort_index() for t in (table, other)), atol=1e-5
    )


@pytest.mark.parametrize(
    ("outcomes", "message"),
    [
        (pd.DataFrame([[1, 2], [3, 3]], ["a", "b"]), "Unit 'b' has 7 people in its groups, but 6"),
        (pd.DataFrame([[4, -1], [3, 4]], ["a", "b"]), "-1 in unit 'a', column 1"),
        (pd.DataFrame([[1, 2], [7, None]], ["a", "b"]), "nan in unit 'b'"),
        (pd.DataFrame([[1, 2], [3, 4]], ["a", "c"]), "different indexes"),
        ([[1, 2]], "groups has 2 units, but outcomes has 1"),
        ([["one", 2], [3, 4]], "outcomes must be a table of counts"),
    ],
)
def test_a_mistake_is_named(outcomes, message):
    with pytest.raises(ValueError, match=message):
        estimate_table(pd.DataFrame([[2, 1], [4, 3]], ["a", "b"]), outcomes)


def test_intervals_cover_where_the_model_is_true():
    tables = []
    for cells in (make_cells(seed=seed) for seed in range(20)):
        tables.append(estimate_table(*margins(cells)).assign(truth=true_rates(cells)))
    found = pd.concat(tables)
    assert found.eval("low <= truth <= high").mean() >= 0.87
    assert found.eval("high - low").mean() < found.eval("most - least").mean() / 3
