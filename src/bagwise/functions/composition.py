"""The axes along which bags differ in composition by more than chance."""

from typing import NamedTuple

import numpy as np

LEAST_VARIANCE = 1e-12


class Axes(NamedTuple):
    """Principal axes of the bags' mean features, with the most reliable last."""

    directions: np.ndarray  # features × axes, orthonormal
    reliabilities: np.ndarray  # the share of each one's variance that is not chance
    scales: np.ndarray  # a bag's score on an axis, times this, is its whitened composition z


def composition_axes(means: np.ndarray, people: np.ndarray, most: int | None = None) -> Axes:
    """`means` are the bags' means of centred features whose covariance over people is the identity.

    If bags were random samples of one population, their composition would carry no context. So
    each axis has a variance in z in proportion to its reliability, and the total is at most 1.
    """
    variances, directions = np.linalg.eigh(means.T * (people / people.sum()) @ means)
    lasting = variances - 1 / people.mean()
    kept = np.flatnonzero(lasting > LEAST_VARIANCE)[-(most or len(lasting)) :]
    reliabilities = lasting[kept] / variances[kept]
    shares = reliabilities / max(1, reliabilities.sum())
    return Axes(directions[:, kept], reliabilities, np.sqrt(shares / variances[kept]))
