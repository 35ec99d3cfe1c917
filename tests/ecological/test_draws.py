"""The samplers and the raking, against closed forms, enumeration and importance sampling."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import brentq
from scipy.special import factorial, softmax
from scipy.stats import nchypergeom_fisher

from bagwise.ecological.raking import FINE, ROUGH, draw_raked_tables, rake
from bagwise.ecological.sampler import sample_rates
from bagwise.ecological.small_units import draw_integer_tables

DRAWS = 20_000


def one_unit(odds, groups, outcomes, n_draws):
    margins = (np.array([side], dtype=float) for side in (groups, outcomes))
    return np.tile(np.array(odds, dtype=float), (1, n_draws, 1, 1)), *margins


@pytest.mark.parametrize("ratio", [1e-4, 1, 7, 1e4])
def test_raking_keeps_the_odds_ratio(ratio):
    tables, *margins = one_unit([[ratio, 1], [1, 1]], [30, 70], [45, 55], 1)
    rake(tables, *margins, 1e-12)
    a = brentq(lambda a: a * (25 + a) - ratio * (30 - a) * (45 - a), 0, 30, xtol=1e-14)
    assert_allclose(tables[0, 0], [[a, 30 - a], [45 - a, 25 + a]], rtol=1e-8)


@pytest.mark.parametrize("tolerance", [ROUGH, FINE])
def test_raking_meets_the_margins_however_far_it_starts(tolerance):
    random = np.random.default_rng(0)
    cells = random.poisson(np.exp(random.normal(-1, 4, (200, 3, 4)))).astype(float)
    groups, outcomes = cells.sum(axis=2), cells.sum(axis=1)
    assert not groups.all()
    tables = np.exp(random.normal(0, 15, (200, 5, 3, 4)))
    rake(tables, groups, outcomes, tolerance)
    assert tables.min() >= 0
    for draw in tables.swapaxes(0, 1):
        assert_allclose(draw.sum(axis=2), groups, rtol=1e-8, atol=1e-9)
        assert_allclose(draw.sum(axis=1), outcomes, rtol=1e-8, atol=1e-9)


@pytest.mark.parametrize(
    ("members", "yes", "people", "ratio"),
    [(300, 450, 1000, 1), (90, 300, 600, 35), (40, 30, 999, 4), (500, 640, 1000, 35)],
)
def test_a_raked_draw_is_nearly_noncentral_hypergeometric(members, yes, people, ratio):
    sides = [members, people - members], [yes, people - yes]
    tables, *margins = one_unit([[ratio, 1], [1, 1]], *sides, DRAWS)
    draw_raked_tables(tables, *margins, np.random.default_rng(0))
    exact = nchypergeom_fisher(people, members, yes, ratio)
    assert tables[..., 0, 0].mean() == pytest.approx(exact.mean(), abs=0.2)
    assert tables[..., 0, 0].std() == pytest.approx(exact.std(), rel=0.07)


@pytest.mark.parametrize(
    ("members", "yes", "people", "ratio"),
    [(1, 1, 2, 36), (2, 3, 5, 0.1), (40, 1, 100, 3), (50, 50, 100, 36), (50, 50, 100, 1e4)],
)
def test_a_small_unit_is_noncentral_hypergeometric(members, yes, people, ratio):
    sides = [members, people - members], [yes, people - yes]
    unit = one_unit([[ratio, 1], [1, 1]], *sides, DRAWS)
    counts = draw_integer_tables(*unit, np.random.default_rng(0))[0, :, 0, 0]
    found = np.bincount(counts.astype(int), minlength=members + 1) / DRAWS
    exact = nchypergeom_fisher(people, members, yes, ratio).pmf(np.arange(members + 1))
    assert_allclose(found, exact, atol=0.012)


@pytest.mark.parametrize(("odds", "diagonal"), [(1e150, 50), (1e-150, 0)])
def test_overwhelming_odds_settle_a_small_unit(odds, diagonal):
    unit = one_unit([[odds, 1], [1, odds]], [50, 50], [50, 50], 10)
    assert_array_equal(draw_integer_tables(*unit, np.random.default_rng(0))[0, :, 0, 0], diagonal)


def test_a_small_units_tables_come_as_often_as_enumeration_says():
    groups, outcomes = np.array([3, 0, 2, 4]), np.array([4, 3, 2])
    odds = np.array([[6, 1, 1], [1, 1, 1], [1, 4, 2], [1, 0.5, 3]])
    rows = [[row for row in product(range(n + 1), repeat=3) if sum(row) == n] for n in groups]
    tables = np.array([own for own in product(*rows) if (np.sum(own, axis=0) == outcomes).all()])
    chances = (odds**tables / factorial(tables)).prod(axis=(1, 2))
    draws = draw_integer_tables(*one_unit(odds, groups, outcomes, DRAWS), np.random.default_rng(0))[
        0
    ]
    found = np.array([(draws == table).all(axis=(1, 2)).sum() for table in tables])
    assert found.sum() == DRAWS
    assert_allclose(found / DRAWS, chances / chances.sum(), atol=0.012)


@pytest.mark.parametrize(
    "centre",
    [[[0.8, 0.2], [0.35, 0.65]], [[0.5, 0.3, 0.2], [0.25, 0.35, 0.4], [0.3, 0.45, 0.25]]],
    ids=["2 by 2", "3 by 3"],
)
def test_the_chain_agrees_with_weighted_draws_from_the_prior(centre):
    """The likelihood is a mixture of two normal densities, which pin the overall rates best."""
    centre, random = np.array(centre), np.random.default_rng(0)
    side, (median, log_deviation, largest) = len(centre), (0.4, 0.8, 1.0)
    sizes = np.arange(1.0, side + 1) / np.arange(side + 1).sum()
    overall = np.kron(np.outer(sizes, sizes), np.eye(side))
    precisions = np.array([200 * overall + own * np.eye(side**2) for own in (80, 10)])
    linears = precisions @ centre.ravel()
    constants = np.log([0.8, 0.2]) - linears @ centre.ravel() / 2

    scales = median * np.exp(log_deviation * random.standard_normal(600_000))
    scales = scales[scales < largest, None, None]
    columns = random.uniform(-2.5, 2.5, (len(scales), 1, side)) * (np.arange(side) > 0)
    prior = softmax(columns + scales * random.standard_normal((len(scales), side, side)), axis=2)
    prior = prior.reshape(len(prior), -1)
    squares = np.array([((prior @ precision) * prior).sum(axis=1) for precision in precisions])
    weights = softmax(constants[:, None] + linears @ prior.T - squares / 2)
    mean = weights.sum(axis=0) @ prior
    deviation = np.sqrt(weights.sum(axis=0) @ (prior - mean) ** 2)

    likelihood, scale_prior = (precisions, linears, constants), (median, log_deviation, largest)
    draws, components = sample_rates(
        centre, *likelihood, sizes, np.eye(side), scale_prior, 2 * DRAWS, random
    )
    assert_allclose(draws.mean(axis=0), mean, atol=0.006)
    assert_allclose(draws.std(axis=0), deviation, rtol=0.05)
    assert components.mean() == pytest.approx(weights[1].sum(), abs=0.025)
