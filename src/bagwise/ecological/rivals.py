"""The classical estimators of a table of groups by outcomes, for comparison with `TableModel`.

Each takes counts as arrays of units × groups and units × outcomes, and returns rates as groups ×
outcomes. The rates are NaN for a group that the method cannot estimate.
"""

import numpy as np

HOMOGENEOUS = 0.9  # a unit is homogeneous if one group has at least this share of its people
MIN_RATE = 1e-9  # the floor of Goodman's coefficients, so that a group's never sum to 0


def goodman(groups: np.ndarray, outcomes: np.ndarray) -> np.ndarray:
    """Goodman's regression, with each group's rates clipped to [0, 1] and rescaled to sum to 1."""
    coefficients, _ = goodman_coefficients(groups, outcomes)
    return _shares(coefficients.clip(MIN_RATE, 1))


def goodman_coefficients(groups: np.ndarray, outcomes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The unclipped coefficients of Goodman's regression, and their standard errors.

    The units' outcome shares are regressed on their group shares by least squares, weighted by the
    units' sizes.
    """
    people, present = groups.sum(axis=1), groups.any(axis=0)
    root_sizes = np.sqrt(people[people > 0, None])
    x, y = groups[people > 0] / root_sizes, outcomes[people > 0] / root_sizes
    inverse = np.linalg.pinv(x)
    coefficients = inverse @ y
    degrees_of_freedom = max(1, len(x) - present.sum())
    variances = np.square(y - x @ coefficients).sum(axis=0) / degrees_of_freedom
    errors = np.sqrt(np.outer(np.square(inverse).sum(axis=1), variances))
    coefficients[~present] = errors[~present] = np.nan
    return coefficients, errors


def neighbourhood(groups: np.ndarray, outcomes: np.ndarray) -> np.ndarray:
    """The neighbourhood model: in each unit, every group has the unit's rates."""
    occupied = outcomes.any(axis=1)
    return _shares(groups[occupied].T @ _shares(outcomes[occupied]))


def homogeneous(groups: np.ndarray, outcomes: np.ndarray) -> np.ndarray:
    """Each group gets the pooled rates of the units in which it has at least 90% of the people."""
    dominates = _shares(groups) >= HOMOGENEOUS
    return _shares(dominates.T.astype(float) @ outcomes)


def _shares(counts: np.ndarray) -> np.ndarray:
    """Each row divided by its sum, or NaN if the sum is 0."""
    sums = counts.sum(axis=1, keepdims=True)
    return counts / np.where(sums > 0, sums, np.nan)
