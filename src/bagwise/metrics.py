"""Criteria that judge scores by the bags' shares alone. Lower is better."""

import warnings
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import UndefinedMetricWarning

from bagwise._support.settings import one_of
from bagwise.bags import Observations, Partition
from bagwise.objectives.losses import LOGISTIC, LOSSES, ZERO_ONE, Loss
from bagwise.objectives.risk import CorrectedRisk
from bagwise.pairing import sort_and_fold


def corrected_risk(
    y: ArrayLike, scores: ArrayLike, *, bags: ArrayLike, loss: str = "logistic"
) -> float:
    """Estimate the balanced risk of `scores`, with the bags paired among themselves by share.

    `y` is the share of each row's bag. `loss` is one of `LMMCM`'s, or "zero_one" for the balanced
    error. The result is NaN if all shares are equal.
    """
    one_of(*LOSSES).check("loss", loss)
    grouped = Observations.from_rows(y, bags)
    return corrected_risk_of(grouped, as_scores(scores, grouped), LOSSES[loss])


def share_error(y: ArrayLike, scores: ArrayLike, *, bags: ArrayLike) -> float:
    """The mean of |share of rows with a positive score − true share|, weighted by bag size.

    `y` is the share of each row's bag. With over two classes, it and the scores have a column for
    each. A row is then given the class with its highest score, and a bag's error is half the sum of
    its classes' errors.
    """
    grouped = Observations.from_rows(y, bags)
    return share_error_of(grouped, as_scores(scores, grouped, grouped.n_outcomes))


def corrected_risk_of(bags: Observations, scores: np.ndarray, loss: Loss = LOGISTIC) -> float:
    """One yardstick for all models, however they were paired, merged or weighed in training."""
    if not bags.informative:
        return np.nan
    return CorrectedRisk.of(bags, sort_and_fold(bags), loss)(scores)[0]


def balanced_error_of(bags: Observations, scores: np.ndarray) -> float:
    """It ignores the scale of the scores, which differs from one training loss to another."""
    return corrected_risk_of(bags, scores, ZERO_ONE)


def share_error_of(bags: Observations, scores: np.ndarray) -> float:
    if np.isnan(scores).any():  # from a candidate that has no fit
        return np.nan
    if scores.ndim == 1:
        errors = np.abs(bags.means(scores > 0) - bags.shares)
    else:
        counts = bags.sums(np.eye(bags.n_outcomes)[scores.argmax(axis=1)])
        errors = np.abs(counts / bags.sizes[:, None] - bags.shares).sum(axis=1) / 2
    return float(np.average(errors, weights=bags.sizes))


Criterion = Callable[[Observations, np.ndarray], float]
CRITERIA: dict[str, Criterion] = {
    "corrected_risk": corrected_risk_of,
    "balanced_error": balanced_error_of,
    "share_error": share_error_of,
}
FOR_MANY_CLASSES = ("share_error",)


def as_score(loss: float) -> float:
    """A criterion as scikit-learn wants it: higher is better, and never NaN."""
    if not np.isnan(loss):
        return -loss
    warnings.warn(
        "The criterion is undefined on these bags, as they all have the same share or label. They "
        "score 0 for every model, which sways no search but is no measure of error.",
        UndefinedMetricWarning,
        stacklevel=3,
    )
    return 0.0


def as_scores(scores: ArrayLike, bags: Partition, n_outcomes: int = 2) -> np.ndarray:
    values = np.asarray(scores, dtype=np.float64)
    if values.shape != bags.index.shape + (n_outcomes,) * (n_outcomes > 2):
        raise ValueError(f"scores has shape {values.shape}, but y has length {len(bags.index)}.")
    if not np.isfinite(values).all():
        raise ValueError("scores contains NaN or infinity.")
    return values
