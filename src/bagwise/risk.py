"""The corrected risk of Scott and Zhang (2020): a balanced risk estimated from shares alone."""

from dataclasses import dataclass

import numpy as np

from bagwise.bags import Bags
from bagwise.pairing import Pairs


@dataclass(frozen=True)
class CorrectedRisk:
    """Σᵢ positiveᵢ ℓ(tᵢ, +1) + negativeᵢ ℓ(tᵢ, −1) over the rows, for the logistic loss ℓ.

    In a pair with shares γ⁺ > γ⁻ and Δ = γ⁺ − γ⁻, a row with score t costs

        in the higher bag:  ((1 − γ⁻) ℓ(t, +1) − γ⁻ ℓ(t, −1)) / Δ
        in the lower bag:   (γ⁺ ℓ(t, −1) − (1 − γ⁺) ℓ(t, +1)) / Δ

    A pair's risk is the mean of its two bags' mean costs. Some weights are negative, so the risk
    is not convex and can be below zero.
    """

    positive: np.ndarray
    negative: np.ndarray

    @classmethod
    def of(cls, bags: Bags, pairs: Pairs) -> "CorrectedRisk":
        high, low = bags.shares[pairs.higher], bags.shares[pairs.lower]
        scale = pairs.weights / (2 * (high - low))
        positive, negative = np.zeros((2, len(bags)))
        positive[pairs.higher], negative[pairs.higher] = scale * (1 - low), -scale * low
        positive[pairs.lower], negative[pairs.lower] = -scale * (1 - high), scale * high
        return cls((positive / bags.sizes)[bags.index], (negative / bags.sizes)[bags.index])

    def __call__(self, scores: np.ndarray) -> tuple[float, np.ndarray]:
        """The risk and its gradient in the scores."""
        # ℓ(t, +1) = ℓ(t, −1) − t, and ℓ(t, −1) = max(t, 0) + log(1 + e^−|t|) cannot overflow.
        # The cap on |t| is below rounding, and keeps slow subnormal numbers out.
        tail = np.exp(-np.minimum(np.abs(scores), 40.0))
        loss = np.maximum(scores, 0.0) + np.log1p(tail)
        slope = np.where(scores > 0, 1.0, tail) / (1.0 + tail)
        total = self.positive + self.negative
        return float(total @ loss - self.positive @ scores), total * slope - self.positive
