"""The objectives of three baselines. Each returns a mean loss and its gradient in the scores."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, xlogy

from bagwise.bags import Observations
from bagwise.objectives.counts import contrasts

TINY = 1e-12


@dataclass(frozen=True)
class ProportionLoss:
    """The cross-entropy of each bag's share and its rows' mean probability, weighted by size.

    With more than two classes, the scores have the shape (contrasts, rows).
    """

    bags: Observations

    def __call__(self, scores: np.ndarray) -> tuple[float, np.ndarray]:
        if scores.ndim > 1:
            return self._of_many_classes(scores)
        p, shares, index = expit(scores), self.bags.shares, self.bags.index
        means = TINY + (1 - 2 * TINY) * self.bags.means(p)
        losses = -xlogy(shares, means) - xlogy(1 - shares, 1 - means)
        gradients = (means - shares) / (means * (1 - means))
        return float(losses @ self.bags.sizes) / len(p), gradients[index] * p * (1 - p) / len(p)

    def _of_many_classes(self, scores: np.ndarray) -> tuple[float, np.ndarray]:
        bags, to_logits = self.bags, contrasts(self.bags.n_outcomes)
        logits = to_logits.T @ scores
        logits -= logits.max(axis=0)
        p = np.exp(logits, out=logits)
        p /= p.sum(axis=0)
        means = TINY + np.array([bags.means(of_class) for of_class in p])
        loss = -xlogy(bags.shares.T, means).sum(axis=0) @ bags.sizes
        weighted = (bags.shares.T / means).take(bags.index, axis=1)
        weighted *= p
        gradients = p * weighted.sum(axis=0) - weighted
        return float(loss) / len(bags.index), (to_logits / len(bags.index)) @ gradients

    def hessian(self, features: np.ndarray) -> np.ndarray:
        """The Hessian in the coefficients at the intercept-only model, divided by p(1 − p)."""
        sums = self.bags.sums(features) / np.sqrt(self.bags.sizes, dtype=features.dtype)[:, None]
        return (sums.T @ sums).astype(float) / len(features)


@dataclass(frozen=True)
class TargetLoss:
    """t ℓ(f, +1) + (1 − t) ℓ(f, −1) for the logistic loss. A target t may lie outside 0 to 1."""

    targets: np.ndarray

    def __call__(self, scores: np.ndarray) -> tuple[float, np.ndarray]:
        small = np.exp(-np.abs(scores).clip(max=50))  # far quicker than logaddexp and expit
        losses = scores.clip(min=0) + np.log1p(small) - self.targets * scores
        p = np.where(scores > 0, 1, small) / (1 + small)
        return float(losses.mean()), (p - self.targets) / len(scores)

    def hessian(self, features: np.ndarray) -> np.ndarray:
        return (features.T @ features).astype(float) / len(features)


def easy_targets(bags: Observations, overall: float) -> np.ndarray:
    """EasyLLP's labels size × (share − overall) + overall, which are unbiased in random bags."""
    return (bags.sizes * (bags.shares - overall) + overall)[bags.index]


def mean_map_targets(bags: Observations) -> np.ndarray:
    """Surrogate labels t for which the mean of (2t − 1) φ(x) is p μ₊ − (1 − p) μ₋, for any φ.

    The logistic loss depends on the labels only through that vector. p is the overall share. The
    class means μ₊ and μ₋ are estimated by regressing the bags' mean features on their shares. So
    the vector is linear in those means, and can be written as a weighted mean over the rows.
    """
    overall = bags.y.mean()
    to_class_means = np.linalg.pinv(np.column_stack([bags.shares, 1 - bags.shares]))
    by_bag = [overall, overall - 1] @ to_class_means  # the weight of each bag's mean features
    return (1 + len(bags.index) * by_bag / bags.sizes)[bags.index] / 2
