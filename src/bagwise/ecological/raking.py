"""Iterative proportional fitting of many small tables to their margins."""

from typing import Any

import numpy as np

from bagwise.solvers.compiled import reordered

MOST_SWEEPS = 200
ROUGH, FINE = 0.02, 1e-3  # tolerances
LEAST_SHARE = 1e-12  # of its expectation, that a drawn count keeps so that it can be raked
TINY = 1e-150  # keeps an empty row or column from dividing by zero


def with_chance(
    expected: np.ndarray, random: np.random.Generator, dispersion: Any = 1.0
) -> np.ndarray:
    """Gamma variables with the mean and variance of Poisson counts, times a `dispersion`.

    Once raked, they stand for multinomial counts given both margins, which may be fractional.
    """
    return dispersion * random.standard_gamma(expected / dispersion) + LEAST_SHARE * expected


@reordered
def rake(tables: np.ndarray, groups: np.ndarray, outcomes: np.ndarray, tolerance: float) -> None:
    """Scale the rows and columns of units × draws × groups × outcomes, in place.

    Sweeps end once each column is within the relative `tolerance`. What is then left is spread
    over the table, so the margins are always met exactly.
    """
    n_units, n_draws, n_groups, n_outcomes = tables.shape
    factors, sums, rows = np.empty(n_outcomes), np.empty(n_outcomes), np.empty(n_groups)
    for unit in range(n_units):
        for draw in range(n_draws):
            table = tables[unit, draw]
            _scale(table, groups[unit], outcomes[unit], tolerance, rows, factors, sums)
            _complete(table, groups[unit], outcomes[unit], rows, sums)


@reordered
def rake_with_chance(
    tables: np.ndarray, groups: np.ndarray, outcomes: np.ndarray, random: np.random.Generator
) -> None:
    """Turn odds into counts that meet the margins, in place, as `with_chance` and `rake` do.

    The expected counts are only scaled. Completing them would move up to `ROUGH` of each row
    towards independence, and the second raking would keep that.
    """
    n_units, n_draws, n_groups, n_outcomes = tables.shape
    factors, sums, rows = np.empty(n_outcomes), np.empty(n_outcomes), np.empty(n_groups)
    for unit in range(n_units):
        for draw in range(n_draws):
            table = tables[unit, draw]
            _scale(table, groups[unit], outcomes[unit], ROUGH, rows, factors, sums)
            for g in range(n_groups):
                for k in range(n_outcomes):
                    table[g, k] = random.standard_gamma(table[g, k]) + LEAST_SHARE * table[g, k]
            _scale(table, groups[unit], outcomes[unit], FINE, rows, factors, sums)
            _complete(table, groups[unit], outcomes[unit], rows, sums)


@reordered
def _scale(
    table: np.ndarray,
    groups: np.ndarray,
    outcomes: np.ndarray,
    tolerance: float,
    rows: np.ndarray,
    factors: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Leave no row and no column above its margin."""
    n_groups, n_outcomes = table.shape
    for k in range(n_outcomes):
        factors[k] = outcomes[k] > 0
    for sweep in range(MOST_SWEEPS):
        for g in range(n_groups):
            total = TINY
            for k in range(n_outcomes):
                total += table[g, k] * factors[k]
            rows[g] = groups[g] / total
        is_near = True
        for k in range(n_outcomes):
            total = TINY
            for g in range(n_groups):
                total += rows[g] * table[g, k]
            sums[k] = total
            is_near &= abs(total * factors[k] - outcomes[k]) <= tolerance * outcomes[k]
        if is_near or sweep == MOST_SWEEPS - 1:
            break
        for k in range(n_outcomes):
            factors[k] = outcomes[k] / sums[k]
    for k in range(n_outcomes):
        factors[k] = min(factors[k], outcomes[k] / sums[k])
    for g in range(n_groups):
        for k in range(n_outcomes):
            table[g, k] *= rows[g] * factors[k]


@reordered
def _complete(
    table: np.ndarray, groups: np.ndarray, outcomes: np.ndarray, rows: np.ndarray, sums: np.ndarray
) -> None:
    """Add the product of the rows' and the columns' shortfalls (Altschuler and others, 2017)."""
    n_groups, n_outcomes = table.shape
    for k in range(n_outcomes):
        sums[k] = outcomes[k]
    for g in range(n_groups):
        rows[g] = groups[g]
        for k in range(n_outcomes):
            rows[g] -= table[g, k]
            sums[k] -= table[g, k]
    shortfall = TINY
    for k in range(n_outcomes):
        sums[k] = max(sums[k], 0.0)
        shortfall += sums[k]
    for g in range(n_groups):
        for k in range(n_outcomes):
            table[g, k] += max(rows[g], 0.0) * sums[k] / shortfall
