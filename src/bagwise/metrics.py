"""Criteria that judge scores by the bags' shares alone. Lower is better."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from bagwise.bags import Bags, require_ids
from bagwise.losses import LOGISTIC, LOSSES, ZERO_ONE, Loss
from bagwise.pairing import sort_and_fold
from bagwise.risk import CorrectedRisk
from bagwise.settings import one_of


def corrected_risk(
    y: ArrayLike, scores: ArrayLike, *, bags: ArrayLike, loss: str = "logistic"
) -> float:
    """Estimate the balanced risk of `scores`, with the bags paired among themselves by share.

    `y` is the share of each row's bag. `loss` is one of `LMMCM`'s, or "zero_one" for the balanced
    error. The result is NaN if all shares are equal.
    """
    one_of(*LOSSES).check("loss", loss)
    grouped = Bags.from_rows(y, bags)
    return corrected_risk_of(grouped, _as_scores(scores, grouped), LOSSES[loss])


def share_error(y: ArrayLike, scores: ArrayLike, *, bags: ArrayLike) -> float:
    """The mean of |share of rows with a positive score − true share|, weighted by bag size.

    `y` is the share of each row's bag.
    """
    grouped = Bags.from_rows(y, bags)
    return share_error_of(grouped, _as_scores(scores, grouped))


def corrected_risk_of(bags: Bags, scores: np.ndarray, loss: Loss = LOGISTIC) -> float:
    """One yardstick for all models, however they were paired, merged or weighed in training."""
    if not bags.informative:
        return np.nan
    return CorrectedRisk.of(bags, sort_and_fold(bags), loss)(scores)[0]


def balanced_error_of(bags: Bags, scores: np.ndarray) -> float:
    """It ignores the scale of the scores, which differs from one training loss to another."""
    return corrected_risk_of(bags, scores, ZERO_ONE)


def share_error_of(bags: Bags, scores: np.ndarray) -> float:
    if np.isnan(scores).any():  # from a candidate that has no fit
        return np.nan
    return float(np.average(np.abs(bags.means(scores > 0) - bags.shares), weights=bags.sizes))


Criterion = Callable[[Bags, np.ndarray], float]
CRITERIA: dict[str, Criterion] = {
    "corrected_risk": corrected_risk_of,
    "balanced_error": balanced_error_of,
    "share_error": share_error_of,
}


def as_score(
    criterion: Criterion, y: ArrayLike, scores: ArrayLike, bags: ArrayLike | None
) -> float:
    """A criterion as scikit-learn wants it: higher is better, and never NaN."""
    grouped = Bags.from_rows(y, require_ids(bags))
    loss = criterion(grouped, _as_scores(scores, grouped))
    return 0.0 if np.isnan(loss) else -loss


def _as_scores(scores: ArrayLike, bags: Bags) -> np.ndarray:
    values = np.asarray(scores, dtype=np.float64)
    if values.shape != bags.index.shape:
        raise ValueError(f"scores has shape {values.shape}, but y has length {len(bags.index)}.")
    if not np.isfinite(values).all():
        raise ValueError("scores contains NaN or infinity.")
    return values
