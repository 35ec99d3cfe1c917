"""The classic estimates of a table of groups by outcomes, to set beside the model's.

Each takes counts as arrays of units × groups and units × outcomes, and gives rates as groups ×
outcomes. A group that the method can say nothing about has NaN.
"""

import numpy as np

HOMOGENEOUS = 0.9  # of a unit's people, who must be of one group
LEAST_RATE = 1e-9  # where Goodman's coefficients are cut, so that a group's never sum to 0


def goodman(groups: np.ndarray, outcomes: np.ndarray) -> np.ndarray:
    """Goodman's regression, with each group's rates cut to [0, 1] and scaled to sum to 1."""
    coefficients, _ = goodman_coefficients(groups, outcomes)
    return _shares(coefficients.clip(LEAST_RATE, 1))


def goodman_coefficients(groups: np.ndarray, outcomes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The uncut coefficients and their standard errors.

    They are from least squares of the units' shares of outcomes on their shares of groups,
    weighted by their people.
    """
    people, present = groups.sum(axis=1), groups.any(axis=0)
    root = np.sqrt(people[people > 0, None])
    x, y = groups[people > 0] / root, outcomes[people > 0] / root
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
    """Each row over its sum, or NaN if that is 0."""
    sums = counts.sum(axis=1, keepdims=True)
    return counts / np.where(sums > 0, sums, np.nan)
