"""The method of bounds (Duncan and Davis, 1953): what the margins imply without any model."""

from typing import NamedTuple

import numpy as np

Range = tuple[np.ndarray, np.ndarray]  # lower and upper bounds


class CountBounds(NamedTuple):
    """Bounds on each group's count of each outcome, and on its count of the other outcomes.

    The others are the remaining outcomes in the rate's denominator. Bounds for disjoint sets of
    people, such as different units, can be added field by field.
    """

    least: np.ndarray
    most: np.ndarray
    others_least: np.ndarray
    others_most: np.ndarray

    def rates(self) -> Range:
        """Bounds on the rates. A rate is lowest when its count is lowest and the others' highest.

        A group can attain both of those at once.
        """
        least = _share(self.least, self.others_most, otherwise=1.0)
        most = _share(self.most, self.others_least, otherwise=0.0)
        return least, most


def count_bounds(
    members: Range, counts: Range, people: np.ndarray, among: np.ndarray
) -> CountBounds:
    """Bounds for the outcomes whose indices, along the last axis of `counts`, are `among`.

    `members` is the size of a group and `people` that of its unit. Both broadcast against `counts`,
    the unit's outcome counts. Sizes and counts are ranges, because they may be suppressed.
    """
    low, high = (limit[..., among] for limit in counts)
    others_low, others_high = (limit.sum(axis=-1, keepdims=True) - limit for limit in (low, high))
    outside_low, outside_high = (
        np.delete(limit, among, axis=-1).sum(axis=-1, keepdims=True) for limit in counts
    )
    others_low = np.maximum(others_low, people - high - outside_high)
    others_high = np.minimum(others_high, people - low - outside_low).clip(0)
    own = _overlap(members, (low, high), people)
    return CountBounds(*own, *_overlap(members, (others_low, others_high), people))


def _overlap(members: Range, counts: Range, people: np.ndarray) -> Range:
    """The Fréchet bounds on the size of the intersection of two sets of a unit's people."""
    most = np.minimum(members[1], counts[1])
    return (members[0] + counts[0] - people).clip(0, most), most


def _share(part: np.ndarray, rest: np.ndarray, otherwise: float) -> np.ndarray:
    whole = part + rest
    return np.divide(part, whole, out=np.full(whole.shape, otherwise), where=whole > 0)
