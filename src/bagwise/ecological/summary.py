"""From draws of counts to rates, differences and their intervals."""

import warnings
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from bagwise._support.settings import POSITIVE, Allowed
from bagwise.ecological.bounds import CountBounds

LEVEL = Allowed("between 0 and 1, such as 0.9", lambda value: POSITIVE.accepts(value) and value < 1)
RATES = ("rate", "low", "high", "least", "most")
DIFFERENCES = ("difference", "difference_low", "difference_high")
MOST_NAMED = 30  # in an error


@dataclass(frozen=True)
class Question:
    """Which rates are asked for."""

    level: float
    among: np.ndarray  # the places of the outcomes whose people are the denominator
    versus: int | None  # the place of the group that the others are compared with

    @classmethod
    def checked(
        cls, level: float, among: Any, versus: Any, groups: Sequence[Any], outcomes: Sequence[Any]
    ) -> Self:
        LEVEL.check("level", level)
        reference = None if versus is None else _place("versus", versus, "groups", groups)
        if among is None:
            return cls(level, np.arange(len(outcomes)), reference)
        is_one = not pd.api.types.is_list_like(among) or (
            isinstance(among, tuple) and among in list(outcomes)
        )
        places = [_place("among", n, "outcomes", outcomes) for n in ([among] if is_one else among)]
        if not places:
            raise ValueError("among names no outcome. Leave it out for rates among everyone.")
        if len(set(places)) == 1:
            warnings.warn(
                f"Among the people with the one outcome {list(outcomes)[places[0]]!r}, its rate is "
                "100% in every group. Name all the outcomes that make up the denominator.",
                stacklevel=3,
            )
        return cls(level, np.unique(places), reference)

    def columns(
        self, draws: np.ndarray, means: np.ndarray, bounds: CountBounds, *, whole: bool = False
    ) -> dict[str, np.ndarray]:
        """`draws` are counts, as ... × draws × groups × outcomes. The posterior `means`
        of the counts lack the draws' axis, as the results do.

        If the counts are `whole` numbers, so are the ends of the intervals.
        """
        counts = np.moveaxis(draws[..., self.among], -3, -1)
        totals = counts.sum(axis=-2, keepdims=True)
        totals[totals <= 0] = np.nan
        shares = counts / totals
        least, most = bounds.rates()
        is_everyone = len(self.among) == draws.shape[-1]
        sizes = means.sum(axis=-1, keepdims=True)
        rate = means / np.where(sizes > 0, sizes, np.nan) if is_everyone else _mean(shares)
        rate = rate.clip(least, most)
        if whole and is_everyone:
            shares = counts.round() / totals
        low, high = self._interval(shares, rate)
        found = np.array([rate, low.clip(least, most), high.clip(least, most), least, most])
        columns = dict(zip(RATES, np.where(np.isnan(rate), np.nan, found), strict=True))
        if self.versus is not None:
            difference = rate - rate[..., [self.versus], :]
            ends = self._interval(shares - shares[..., [self.versus], :, :], difference)
            columns.update(zip(DIFFERENCES, (difference, *ends), strict=True))
        return columns

    def _interval(self, draws: np.ndarray, mean: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Equal tails. It is stretched to the mean, which very skewed draws can leave outside."""
        ordered = np.sort(draws)  # NaN last; `nanquantile` would loop over the cells in Python
        last = (~np.isnan(draws)).sum(axis=-1, keepdims=True).clip(1) - 1
        places = last * np.array([1 - self.level, 1 + self.level]) / 2
        below, above = (
            np.take_along_axis(ordered, rounded(places).astype(int), axis=-1)
            for rounded in (np.floor, np.ceil)
        )
        ends = below + (above - below) * (places % 1)
        return np.fmin(ends[..., 0], mean), np.fmax(ends[..., 1], mean)


def _mean(shares: np.ndarray) -> np.ndarray:
    """Over the draws in which the group has anyone; NaN if there is none."""
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        return np.nanmean(shares, axis=-1)


def _place(argument: str, name: Hashable, kind: str, names: Sequence[Any]) -> int:
    known = list(names)
    if not isinstance(name, Hashable) or name not in known:
        shown = ", ".join(map(repr, known[:MOST_NAMED]))
        more = ", and more" if len(known) > MOST_NAMED else ""
        raise ValueError(f"{argument} names {name!r}, but the {kind} are {shown}{more}.")
    return known.index(name)
