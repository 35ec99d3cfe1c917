"""The corrected risk of Scott and Zhang (2020): a balanced risk estimated from shares alone."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bagwise.bags import Observations
from bagwise.objectives.losses import LOGISTIC, Loss
from bagwise.pairing import Pairs


def corrected_loss(loss: Loss, scores: np.ndarray, high: float, low: float) -> np.ndarray:
    """Each score's loss in the higher bag and in the lower bag, with κ⁺ = 1 − high and κ⁻ = low."""
    return np.array(_unmixing(high, low)) @ [loss(scores, 1), loss(scores, -1)] / (high - low)


@dataclass(frozen=True)
class CorrectedRisk:
    """Σᵢ positiveᵢ ℓ(tᵢ, +1) + negativeᵢ ℓ(tᵢ, −1) over the rows.

    In a pair with shares γ⁺ > γ⁻ and Δ = γ⁺ − γ⁻, a row with the score t has the loss

        in the higher bag:  ((1 − γ⁻) ℓ(t, +1) − γ⁻ ℓ(t, −1)) / Δ
        in the lower bag:   (γ⁺ ℓ(t, −1) − (1 − γ⁺) ℓ(t, +1)) / Δ

    A pair's risk is the mean of its two bags' mean losses. Some weights are negative, so the risk
    need not be convex and can be below zero.
    """

    positive: np.ndarray
    negative: np.ndarray
    total: np.ndarray  # their sum: negative in a higher bag if γ⁻ > ½, and in a lower if γ⁺ < ½
    loss: Loss

    @classmethod
    def of(cls, bags: Observations, pairs: Pairs, loss: Loss = LOGISTIC) -> "CorrectedRisk":
        high, low = pairs.shares[pairs.higher], pairs.shares[pairs.lower]
        scale = pairs.weights / (2 * (high - low))
        by_bag = np.zeros((2, len(pairs.sizes)))
        for side, factors in zip((pairs.higher, pairs.lower), _unmixing(high, low), strict=True):
            by_bag[:, side] = scale * factors
        positive, negative = (by_bag / pairs.sizes).take(pairs.merged_into[bags.index], axis=1)
        return cls(positive, negative, positive + negative, loss)

    def __call__(self, scores: np.ndarray) -> tuple[float, np.ndarray]:
        """The risk and its gradient in the scores."""
        if self.loss is LOGISTIC:
            return self._logistic(scores)
        if_positive, positive_derivative = self.loss.of_margin(scores)
        if_negative, negative_derivative = self.loss.of_margin(-scores)
        value = self.positive @ if_positive + self.negative @ if_negative
        gradient = self.positive * positive_derivative - self.negative * negative_derivative
        return float(value), gradient

    def _logistic(self, scores: np.ndarray) -> tuple[float, np.ndarray]:
        """The same, with one exponential in place of four."""
        # ℓ(t, +1) = ℓ(t, −1) − t, and ℓ(t, −1) = max(t, 0) + log(1 + e^−|t|) cannot overflow.
        # Capping |t| changes the result by less than rounding, and avoids slow subnormal numbers.
        tail = np.exp(-np.minimum(np.abs(scores), 40.0))
        loss = np.maximum(scores, 0.0) + np.log1p(tail)
        derivative = np.where(scores > 0, 1.0, tail) / (1.0 + tail)
        value = self.total @ loss - self.positive @ scores
        return float(value), self.total * derivative - self.positive


def _unmixing(high: Any, low: Any) -> tuple[tuple[Any, Any], tuple[Any, Any]]:
    """Δ times the weights on ℓ(t, +1) and ℓ(t, −1), in the higher bag and in the lower."""
    return (1 - low, -low), (high - 1, high)
