"""The classic estimates, against another solver and tables worked out by hand."""

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

from bagwise.ecological.rivals import goodman, goodman_coefficients, homogeneous, neighbourhood

GROUPS = np.array([[90, 10], [200, 0], [40, 60]])
OUTCOMES = np.array([[30, 70], [40, 160], [80, 20]])


def test_goodmans_coefficients_are_weighted_least_squares():
    random = np.random.default_rng(0)
    groups = random.integers(10, 500, (300, 2))
    yes, people = random.binomial(groups, [0.3, 0.6]).sum(axis=1), groups.sum(axis=1)
    coefficients, errors = goodman_coefficients(groups, np.column_stack([yes, people - yes]))
    theirs = sm.WLS(yes / people, groups / people[:, None], people).fit()
    assert_allclose([coefficients[:, 0], errors[:, 0]], [theirs.params, theirs.bse])


def test_goodmans_impossible_rates_are_cut():
    """The line through these two units gives the first group 120%, and the second 20%."""
    rates = goodman(np.array([[10, 90], [50, 50]]), np.array([[30, 70], [70, 30]]))
    assert_allclose(rates, [[1, 0], [0.2, 0.8]], atol=1e-8)


def test_the_neighbourhood_model_gives_each_group_its_units_rates():
    expected = [(27 + 40 + 32) / 330, (3 + 48) / 70]
    assert_allclose(neighbourhood(GROUPS, OUTCOMES)[:, 0], expected)


def test_only_a_group_with_nine_tenths_of_a_unit_has_homogeneous_rates():
    assert_allclose(homogeneous(GROUPS, OUTCOMES), [[70 / 300, 230 / 300], [np.nan, np.nan]])


@pytest.mark.parametrize("method", [goodman, neighbourhood, homogeneous])
def test_an_empty_unit_changes_nothing_and_an_empty_group_has_no_rates(method):
    rates = method(np.pad(GROUPS, (0, 1)), np.pad(OUTCOMES, ((0, 1), (0, 0))))
    assert_allclose(rates[:2], method(GROUPS, OUTCOMES))
    assert np.isnan(rates[2]).all()
