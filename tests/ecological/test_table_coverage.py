"""Simulations with no contextual effect. `make benchmark ONLY=tables` has more trials.

A few trials cannot measure a coverage of 87%, so these fail only where the misses are more than
that coverage would give in 1 run of 100.
"""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from scipy.stats import binom

from bagwise import estimate_table

SEGREGATED, MIXED = (0.5, 3.5), (2.4, 17.6)  # the Beta distribution of the minority's share


def polarised(n_units, beta, seed, sizes=(300, 900), shared=0.0):
    """The true counts, where a minority votes 95% and the rest 35%.

    Of the variance of a cell's effect, the part `shared` is common to its unit.
    """
    random = np.random.default_rng(seed)
    people = random.integers(*sizes, n_units, endpoint=True)
    minority = random.binomial(people, random.beta(*beta, n_units))
    groups = np.c_[minority, people - minority]
    covariance = 0.28**2 * np.array([[1, shared], [shared, 1]])
    logits = random.multivariate_normal(logit([0.95, 0.35]), covariance, n_units)
    yes = random.binomial(groups, expit(logits))
    return np.dstack([yes, groups - yes])


def minority_rates(trials, context):
    """The majority's rate follows from the minority's, so it would be no further trial."""
    rows = [
        estimate_table(cells.sum(axis=2), cells.sum(axis=1), context=context)
        .head(1)
        .assign(truth=cells[:, 0, 0].sum() / cells[:, 0].sum())
        for cells in trials
    ]
    return pd.concat(rows).eval("error = rate - truth")


def assert_covers(found, target):
    assert found.eval("low <= truth <= high").sum() >= binom.ppf(0.01, len(found), target)


@pytest.mark.parametrize("beta", [SEGREGATED, MIXED])
def test_without_context_the_polarised_rates_converge_and_are_covered(beta):
    few, many = (
        minority_rates((polarised(n_units, beta, seed) for seed in range(8)), context=0)
        for n_units in (150, 2000)
    )
    assert_covers(pd.concat([few, many]), 0.87)
    assert many["error"].abs().mean() < 0.02  # Goodman's standard error is up to 0.016
    assert many.eval("high - low").mean() < few.eval("high - low").mean() / 2


@pytest.mark.parametrize("beta", [SEGREGATED, MIXED])
@pytest.mark.parametrize("n_units", [150, 2000])
def test_the_default_covers_the_polarised_rates(n_units, beta):
    assert_covers(minority_rates((polarised(n_units, beta, seed) for seed in range(6)), 1), 0.8)


def test_households_are_not_drawn_towards_independence():
    found = minority_rates((polarised(3000, (2, 2), seed, (2, 5)) for seed in range(6)), 0)
    assert abs(found["error"].mean()) < 0.005
    assert_covers(found, 0.87)


def test_few_units_are_covered():
    assert_covers(minority_rates((polarised(8, (2, 2), seed) for seed in range(12)), 0), 0.87)


def test_each_units_own_rates_are_covered_where_the_model_is_true():
    cells = polarised(300, (2, 2), seed=0, shared=0.5)
    table = estimate_table(cells.sum(axis=2), cells.sum(axis=1), by_unit=True, context=0)
    table["truth"] = (cells / cells.sum(axis=2, keepdims=True)).ravel()
    assert 0.85 < table.eval("low <= truth <= high").mean() < 0.96
