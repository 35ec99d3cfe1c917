"""The label step of alter-∝SVM: the best labels for given scores."""

from collections.abc import Iterable

import numpy as np

from bagwise.bags import Observations
from bagwise.solvers.compiled import compiled


def best_labels(
    scores: np.ndarray, bags: Observations, cost: float, share_costs: Iterable[float]
) -> list[tuple[np.ndarray, float]]:
    """For each C_p, minimise C Σ hinge(yᵢ, fᵢ) + C_p Σ_bags |positives − size × share| over y.

    Return the labels (±1) and the second term. Making a row positive lowers its hinge loss by an
    amount that increases with its score, so a bag's positives are its highest-scoring rows. Each of
    them lowers the count error |positives − size × share| by 1 until the count is reached, and
    raises it by 1 after that. So a row is positive if its hinge loss falls by more than C_p times
    that change. This needs only a partition of the bag's rows at the count, and not a full sort.
    """
    counts = bags.sizes * bags.shares
    changes = _count_error_changes(scores, bags.index, bags.sizes, counts)
    return [
        _choose_labels(scores, changes, bags.index, counts, float(cost), float(share_cost))
        for share_cost in share_costs
    ]


@compiled
def _count_error_changes(
    scores: np.ndarray, index: np.ndarray, sizes: np.ndarray, counts: np.ndarray
) -> np.ndarray:
    """Each row's change to |positives − count|, if rows become positive in order of score."""
    starts, rows = np.cumsum(sizes), np.empty(len(scores), dtype=np.uint32)
    for row in range(len(scores)):
        starts[index[row]] -= 1
        rows[starts[index[row]]] = row
    changes = np.empty(len(scores))
    for bag, count in enumerate(counts):
        members = rows[starts[bag] : starts[bag] + sizes[bag]]
        _quickselect(members, scores, int(count))
        for place, row in enumerate(members):
            changes[row] = min(max(2 * (place - count) + 1, -1.0), 1.0)
    return changes


@compiled
def _quickselect(rows: np.ndarray, scores: np.ndarray, place: int) -> None:
    """Partition the rows by decreasing score, around the one that belongs at the index `place`.

    Of two rows with equal scores, the earlier counts as higher.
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
def _choose_labels(
    scores: np.ndarray,
    changes: np.ndarray,
    index: np.ndarray,
    counts: np.ndarray,
    cost: float,
    share_cost: float,
) -> tuple[np.ndarray, float]:
    labels, n_positive = (
        np.empty(len(scores), dtype=np.float32),
        np.zeros(len(counts), dtype=np.int64),
    )
    for row in range(len(scores)):
        gain = cost * (max(0.0, 1.0 + scores[row]) - max(0.0, 1.0 - scores[row]))
        positive = gain > share_cost * changes[row]
        labels[row] = 2 * positive - 1
        n_positive[index[row]] += positive
    count_error = 0.0
    for bag, count in enumerate(counts):
        count_error += abs(n_positive[bag] - count)
    return labels, share_cost * count_error
