"""Criteria for model selection that need only the bags' shares. Lower values are better."""

import warnings
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import UndefinedMetricWarning

from bagwise._support.settings import one_of
from bagwise.bags import Observations, Partition
from bagwise.objectives.losses import LOGISTIC, LOSSES, ZERO_ONE, Loss
from bagwise.objectives.risk import CorrectedRisk
from bagwise.pairing import sorted_pairs


def corrected_risk(
    y: ArrayLike, scores: ArrayLike, *, bags: ArrayLike, loss: str = "logistic"
) -> float:
    """Estimate the balanced risk of `scores` from the bags' shares, as Scott and Zhang (2020) do.

    The balanced risk is the average of the mean loss on positive rows and the mean loss on negative
    rows. The bag with the k-th highest share is paired with the bag with the k-th lowest, and each
    pair gives an estimate that is unbiased if each class has the same distribution in every bag.

    `y` is the share of each row's bag. `loss` is any loss that `LMMCM` accepts, or "zero_one" for
    the balanced error rate. The result is NaN if all shares are equal.
    """
    one_of(*LOSSES).check("loss", loss)
    grouped = Observations.from_rows(y, bags)
    return corrected_risk_of(grouped, as_scores(scores, grouped), LOSSES[loss])


def share_error(y: ArrayLike, scores: ArrayLike, *, bags: ArrayLike) -> float:
    """The mean absolute error of the bags' predicted shares, weighted by bag size.

    A bag's predicted share is the fraction of its rows that have a positive score. `y` is the true
    share of each row's bag.

    With more than two classes, `y` and `scores` have one column for each class. Each row is
    assigned to the class with the highest score, and a bag's error is half the sum of the absolute
    errors over the classes (the total variation distance).
    """
    grouped = Observations.from_rows(y, bags)
    return share_error_of(grouped, as_scores(scores, grouped, grouped.n_outcomes))


def corrected_risk_of(bags: Observations, scores: np.ndarray, loss: Loss = LOGISTIC) -> float:
    """Always uses sorted pairs and optimal weights, so that any two models can be compared."""
    if not bags.informative:
        return np.nan
    return CorrectedRisk.of(bags, sorted_pairs(bags), loss)(scores)[0]


def balanced_error_of(bags: Observations, scores: np.ndarray) -> float:
    """The corrected 0-1 risk. It ignores the scores' scale, which depends on the training loss."""
    return corrected_risk_of(bags, scores, ZERO_ONE)


def share_error_of(bags: Observations, scores: np.ndarray) -> float:
    if np.isnan(scores).any():  # the candidate could not be fitted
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
    """Convert a criterion to a scikit-learn score, for which higher is better. NaN becomes 0."""
    if not np.isnan(loss):
        return -loss
    warnings.warn(
        "The criterion is undefined on these bags, because they all have the same share or label. "
        "Every model gets the score 0 on them. That does not change which model a search selects, "
        "but it is not a measure of error.",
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
