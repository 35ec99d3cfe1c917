"""The axes along which the composition of the bags varies by more than sampling error."""

from typing import NamedTuple

import numpy as np

LEAST_VARIANCE = 1e-12


class Axes(NamedTuple):
    """The principal axes of the bags' mean features, in increasing order of reliability."""

    directions: np.ndarray  # features × axes, orthonormal
    reliabilities: np.ndarray  # the fraction of each axis's variance that is not sampling error
    scales: np.ndarray  # a bag's score on an axis, times this, is its whitened composition z


def composition_axes(means: np.ndarray, people: np.ndarray, most: int | None = None) -> Axes:
    """Find the axes from the bags' `means` of features that are centred and whitened over people.

    Bags that are random samples of one population differ only by sampling error, which can have no
    contextual effect. So the variance of each axis in z is proportional to its reliability, and the
    variances sum to at most 1.
    """
    variances, directions = np.linalg.eigh(means.T * (people / people.sum()) @ means)
    sampling_variance = 1 / people.mean()  # that of a bag's mean is 1/n, averaged over people
    true_variances = variances - sampling_variance
    kept = np.flatnonzero(true_variances > LEAST_VARIANCE)
    if most:
        kept = kept[-most:]
    reliabilities = true_variances[kept] / variances[kept]
    shares = reliabilities / max(1, reliabilities.sum())
    return Axes(directions[:, kept], reliabilities, np.sqrt(shares / variances[kept]))
