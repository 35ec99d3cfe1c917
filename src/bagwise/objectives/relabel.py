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
    score, so a bag's positives are its top rows. Each lowers the miss by 1 until the count is
    reached, and raises it by 1 after that. So a row is positive if its gain is above C_p times that
    change, and no more of the order is needed than the row at which the count is passed.
    """
    counts = bags.sizes * bags.shares
    changes = _changes_of_miss(scores, bags.index, bags.sizes, counts)
    return [
        _take_gainful(scores, changes, bags.index, counts, float(cost), float(share_cost))
        for share_cost in share_costs
    ]


@compiled
def _changes_of_miss(
    scores: np.ndarray, index: np.ndarray, sizes: np.ndarray, counts: np.ndarray
) -> np.ndarray:
    """What each row adds to |positives − count| when its bag's rows are taken from the top."""
    starts, rows = np.cumsum(sizes), np.empty(len(scores), dtype=np.uint32)
    for row in range(len(scores)):
        starts[index[row]] -= 1
        rows[starts[index[row]]] = row
    changes = np.empty(len(scores))
    for bag, count in enumerate(counts):
        members = rows[starts[bag] : starts[bag] + sizes[bag]]
        _select(members, scores, int(count))
        for place, row in enumerate(members):
            changes[row] = min(max(2 * (place - count) + 1, -1.0), 1.0)
    return changes


@compiled
def _select(rows: np.ndarray, scores: np.ndarray, place: int) -> None:
    """Reorder the rows so that `place` has its row by falling score, with the higher ones before.

    This is quickselect. Of equal scores, the earlier row counts as higher.
    """
    low, high = 0, len(rows) - 1
    while low <= place <= high:
        middle = (low + high) // 2
        pivot, rows[middle], split = rows[middle], rows[high], low
        level = scores[pivot]
        for at in range(low, high):  # it always swaps, as a branch would be mispredicted
            row = rows[at]
            rows[at], rows[split] = rows[split], row
            split += (scores[row] > level) | ((scores[row] == level) & (row < pivot))
        rows[high], rows[split] = rows[split], pivot
        low, high = (split + 1, high) if split < place else (low, split - 1)


@compiled
def _take_gainful(
    scores: np.ndarray,
    changes: np.ndarray,
    index: np.ndarray,
    counts: np.ndarray,
    cost: float,
    share_cost: float,
) -> tuple[np.ndarray, float]:
    labels, taken = np.empty(len(scores), dtype=np.float32), np.zeros(len(counts), dtype=np.int64)
    for row in range(len(scores)):
        gain = cost * (max(0.0, 1.0 + scores[row]) - max(0.0, 1.0 - scores[row]))
        positive = gain > share_cost * changes[row]
        labels[row] = 2 * positive - 1
        taken[index[row]] += positive
    miss = 0.0
    for bag, count in enumerate(counts):
        miss += abs(taken[bag] - count)
    return labels, share_cost * miss
