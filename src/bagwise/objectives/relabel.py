"""The label step of alter-∝SVM: the best labels for given scores."""

from collections.abc import Iterable

import numpy as np

from bagwise.bags import Observations
from bagwise.solvers.compiled import compiled


def best_labels(
    scores: np.ndarray, bags: Observations, cost: float, share_costs: Iterable[float]
) -> list[tuple[np.ndarray, float]]:
    """For each C_p, minimise C Σ hinge(yᵢ, fᵢ) + C_p Σ_bags |positives − size × share| over y.

    Returns the labels (±1) and the second term. The gain from making a row positive rises with its
    score, so a bag's positives are its top k rows, and only k is to be found.
    """
    order, counts = np.argsort(-scores), bags.sizes * bags.shares
    return [
        _take_top(scores, order, bags.index, counts, float(cost), float(share_cost))
        for share_cost in share_costs
    ]


@compiled
def _take_top(
    scores: np.ndarray,
    order: np.ndarray,
    index: np.ndarray,
    counts: np.ndarray,
    cost: float,
    share_cost: float,
) -> tuple[np.ndarray, float]:
    taken, best_taken = np.zeros(len(counts)), np.zeros(len(counts))
    gains, best = np.zeros(len(counts)), -share_cost * counts
    ranks = np.empty(len(scores))
    for row in order:
        bag = index[row]
        taken[bag] += 1
        ranks[row] = taken[bag]
        gains[bag] += cost * (max(0.0, 1.0 + scores[row]) - max(0.0, 1.0 - scores[row]))
        value = gains[bag] - share_cost * abs(taken[bag] - counts[bag])
        if value > best[bag]:
            best[bag], best_taken[bag] = value, taken[bag]
    labels = np.where(ranks <= best_taken[index], np.float32(1), np.float32(-1))
    return labels, share_cost * np.abs(best_taken - counts).sum()
