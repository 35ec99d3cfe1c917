"""What totals allow for certain (Duncan and Davis, 1953)."""

from typing import NamedTuple

import numpy as np

Range = tuple[np.ndarray, np.ndarray]  # the least and the most


class CountBounds(NamedTuple):
    """For each group and outcome: its people with the outcome, and with the others in question.

    Bounds of several units, or of known and unknown people, add up field by field.
    """

    least: np.ndarray
    most: np.ndarray
    others_least: np.ndarray
    others_most: np.ndarray

    def rates(self) -> Range:
        """A group's row can have the least of one outcome and the most of the others at once."""
        least = _share(self.least, self.others_most, otherwise=1.0)
        most = _share(self.most, self.others_least, otherwise=0.0)
        return least, most


def count_bounds(
    members: Range, counts: Range, people: np.ndarray, among: np.ndarray
) -> CountBounds:
    """For the outcomes at the places `among`, which lie along the last axis of `counts`.

    `members` is the size of a group in a unit of `people`. Both broadcast against the counts.
    """
    low, high = (ends[..., among] for ends in counts)
    others_low, others_high = (ends.sum(axis=-1, keepdims=True) - ends for ends in (low, high))
    outside_low, outside_high = (
        np.delete(ends, among, axis=-1).sum(axis=-1, keepdims=True) for ends in counts
    )
    others_low = np.maximum(others_low, people - high - outside_high)
    others_high = np.minimum(others_high, people - low - outside_low).clip(0)
    own = _overlap(members, (low, high), people)
    return CountBounds(*own, *_overlap(members, (others_low, others_high), people))


def _overlap(members: Range, counts: Range, people: np.ndarray) -> Range:
    """How few and how many of a unit's people can be in both of two sets."""
    most = np.minimum(members[1], counts[1])
    return (members[0] + counts[0] - people).clip(0, most), most


def _share(part: np.ndarray, rest: np.ndarray, otherwise: float) -> np.ndarray:
    whole = part + rest
    return np.divide(part, whole, out=np.full(whole.shape, otherwise), where=whole > 0)
