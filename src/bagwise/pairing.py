"""Pairs of bags, each of which is one mutual contamination model."""

from dataclasses import dataclass

import numpy as np

from bagwise.bags import SHARE_TOLERANCE, Bags


@dataclass(frozen=True)
class Pairs:
    higher: np.ndarray  # the bag with the larger share, γ⁺
    lower: np.ndarray  # the bag with the smaller share, γ⁻
    weights: np.ndarray  # ∝ HM(n⁺, n⁻) (γ⁺ − γ⁻)², summing to 1


def sort_and_fold(bags: Bags) -> Pairs:
    """Pair the highest share with the lowest, and so on inwards. Pairs of equal shares go."""
    order = np.argsort(bags.shares, kind="stable")
    half = len(bags) // 2
    lower, higher = order[:half], order[::-1][:half]
    gaps = bags.shares[higher] - bags.shares[lower]
    usable = gaps > SHARE_TOLERANCE
    higher, lower, gaps = higher[usable], lower[usable], gaps[usable]
    weights = gaps**2 / (1 / bags.sizes[higher] + 1 / bags.sizes[lower])
    return Pairs(higher, lower, weights / weights.sum())
