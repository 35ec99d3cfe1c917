"""Raking (iterative proportional fitting) of many small tables to their margins."""

from typing import Any

import numpy as np

from bagwise.solvers.compiled import reordered

MAX_SWEEPS = 200
ROUGH, FINE = 0.02, 1e-3  # relative tolerances: before sampling noise is added, and after
MIN_FRACTION = 1e-12  # of its expectation, added to a drawn count so that raking can rescale it
TINY = 1e-150  # prevents division by zero in an empty row or column


def with_sampling_noise(
    expected: np.ndarray, random: np.random.Generator, dispersion: Any = 1.0
) -> np.ndarray:
    """Gamma variables with the mean and variance of Poisson counts, times a `dispersion`.

    Once raked, they approximate multinomial counts conditional on both margins. Unlike Poisson
    counts, they can be used with fractional margins.
    """
    return dispersion * random.standard_gamma(expected / dispersion) + MIN_FRACTION * expected


@reordered
def rake(tables: np.ndarray, groups: np.ndarray, outcomes: np.ndarray, tolerance: float) -> None:
    """Scale the rows and columns of units × draws × groups × outcomes, in place.

    Raking stops once each column sum is within the relative `tolerance` of its margin. The
    remaining deficit is then distributed over the table, so both margins are met exactly.
    """
    n_units, n_draws, n_groups, n_outcomes = tables.shape
    factors, sums, rows = np.empty(n_outcomes), np.empty(n_outcomes), np.empty(n_groups)
    for unit in range(n_units):
        for draw in range(n_draws):
            table = tables[unit, draw]
            _scale(table, groups[unit], outcomes[unit], tolerance, rows, factors, sums)
            _distribute_deficit(table, groups[unit], outcomes[unit], rows, sums)


@reordered
def draw_raked_tables(
    tables: np.ndarray, groups: np.ndarray, outcomes: np.ndarray, random: np.random.Generator
) -> None:
    """Replace odds by random counts that have the given margins, in place.

    The odds are raked to expected counts, which get gamma noise as in `with_sampling_noise`, and
    are raked again. The first raking does not distribute its deficit. That would move a fraction
    of up to `ROUGH` of each row toward independence, and the second raking would not undo it.
    """
    n_units, n_draws, n_groups, n_outcomes = tables.shape
    factors, sums, rows = np.empty(n_outcomes), np.empty(n_outcomes), np.empty(n_groups)
    for unit in range(n_units):
        for draw in range(n_draws):
            table = tables[unit, draw]
            _scale(table, groups[unit], outcomes[unit], ROUGH, rows, factors, sums)
            for g in range(n_groups):
                for k in range(n_outcomes):
                    table[g, k] = random.standard_gamma(table[g, k]) + MIN_FRACTION * table[g, k]
            _scale(table, groups[unit], outcomes[unit], FINE, rows, factors, sums)
            _distribute_deficit(table, groups[unit], outcomes[unit], rows, sums)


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
    """Rake one table, and end with no row sum and no column sum above its margin.

    `rows`, `factors` and `sums` are work arrays: the row factors, the column factors, and the
    column sums before the column factors are applied.
    """
    n_groups, n_outcomes = table.shape
    for k in range(n_outcomes):
        factors[k] = outcomes[k] > 0
    for sweep in range(MAX_SWEEPS):
        for g in range(n_groups):
            total = TINY
            for k in range(n_outcomes):
                total += table[g, k] * factors[k]
            rows[g] = groups[g] / total
        has_converged = True
        for k in range(n_outcomes):
            total = TINY
            for g in range(n_groups):
                total += rows[g] * table[g, k]
            sums[k] = total
            has_converged &= abs(total * factors[k] - outcomes[k]) <= tolerance * outcomes[k]
        if has_converged or sweep == MAX_SWEEPS - 1:
            break
        for k in range(n_outcomes):
            factors[k] = outcomes[k] / sums[k]
    for k in range(n_outcomes):
        factors[k] = min(factors[k], outcomes[k] / sums[k])
    for g in range(n_groups):
        for k in range(n_outcomes):
            table[g, k] *= rows[g] * factors[k]


@reordered
def _distribute_deficit(
    table: np.ndarray, groups: np.ndarray, outcomes: np.ndarray, rows: np.ndarray, sums: np.ndarray
) -> None:
    """Add the outer product of the row and column deficits, divided by the total deficit.

    This is the rounding step of Altschuler and others (2017). `rows` and `sums` are work arrays.
    """
    n_groups, n_outcomes = table.shape
    for k in range(n_outcomes):
        sums[k] = outcomes[k]
    for g in range(n_groups):
        rows[g] = groups[g]
        for k in range(n_outcomes):
            rows[g] -= table[g, k]
            sums[k] -= table[g, k]
    total_deficit = TINY
    for k in range(n_outcomes):
        sums[k] = max(sums[k], 0.0)
        total_deficit += sums[k]
    for g in range(n_groups):
        for k in range(n_outcomes):
            table[g, k] += max(rows[g], 0.0) * sums[k] / total_deficit
