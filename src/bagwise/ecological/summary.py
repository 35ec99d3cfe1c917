"""Posterior summaries: from draws of counts to rates, differences and credible intervals."""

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
MAX_NAMES = 30  # the number of names that an error message lists


@dataclass(frozen=True)
class Estimands:
    """Which rates and differences are to be estimated, and at which credible level."""

    level: float
    among: np.ndarray  # the indices of the outcomes that make up the denominator
    versus: int | None  # the index of the reference group

    @classmethod
    def checked(
        cls, level: float, among: Any, versus: Any, groups: Sequence[Any], outcomes: Sequence[Any]
    ) -> Self:
        LEVEL.check("level", level)
        reference = None if versus is None else _index_of("versus", versus, "groups", groups)
        if among is None:
            return cls(level, np.arange(len(outcomes)), reference)
        is_one_name = not pd.api.types.is_list_like(among) or (
            isinstance(among, tuple) and among in list(outcomes)
        )
        names = [among] if is_one_name else among
        indices = [_index_of("among", name, "outcomes", outcomes) for name in names]
        if not indices:
            raise ValueError("among names no outcome. Leave it out for rates among everyone.")
        if len(set(indices)) == 1:
            warnings.warn(
                f"Among the people with the one outcome {list(outcomes)[indices[0]]!r}, its rate "
                "is 100% in every group. Name all the outcomes that make up the denominator.",
                stacklevel=3,
            )
        return cls(level, np.unique(indices), reference)

    def columns(
        self, draws: np.ndarray, means: np.ndarray, bounds: CountBounds, *, integers: bool = False
    ) -> dict[str, np.ndarray]:
        """The result's columns by name, each as ... × groups × outcomes.

        `draws` are counts, as ... × draws × groups × outcomes, and `means` are their posterior
        means. If the true counts are known to be `integers`, the draws are rounded for the
        intervals, unless the denominator is only some of the outcomes.
        """
        counts = np.moveaxis(draws[..., self.among], -3, -1)
        denominators = counts.sum(axis=-2, keepdims=True)
        denominators[denominators <= 0] = np.nan
        rate_draws = counts / denominators
        if len(self.among) == draws.shape[-1]:
            sizes = means.sum(axis=-1, keepdims=True)
            rate = means / np.where(sizes > 0, sizes, np.nan)
            if integers:
                rate_draws = counts.round() / denominators
        else:
            rate = _mean(rate_draws)

        least, most = bounds.rates()
        rate = rate.clip(least, most)
        low, high = self._interval(rate_draws, rate)
        values = np.array([rate, low.clip(least, most), high.clip(least, most), least, most])
        columns = dict(zip(RATES, np.where(np.isnan(rate), np.nan, values), strict=True))
        if self.versus is not None:
            difference = rate - rate[..., [self.versus], :]
            difference_draws = rate_draws - rate_draws[..., [self.versus], :, :]
            interval = self._interval(difference_draws, difference)
            columns.update(zip(DIFFERENCES, (difference, *interval), strict=True))
        return columns

    def _interval(self, draws: np.ndarray, mean: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The equal-tailed interval, widened to include the mean if the draws are very skewed."""
        ordered = np.sort(draws)  # NaN comes last; `nanquantile` would loop over cells in Python
        last = (~np.isnan(draws)).sum(axis=-1, keepdims=True).clip(1) - 1
        ranks = last * np.array([1 - self.level, 1 + self.level]) / 2
        below, above = (
            np.take_along_axis(ordered, rounded(ranks).astype(int), axis=-1)
            for rounded in (np.floor, np.ceil)
        )
        quantiles = below + (above - below) * (ranks % 1)
        return np.fmin(quantiles[..., 0], mean), np.fmax(quantiles[..., 1], mean)


def _mean(rate_draws: np.ndarray) -> np.ndarray:
    """The mean over the draws whose denominator is positive, or NaN if there is no such draw."""
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        return np.nanmean(rate_draws, axis=-1)


def _index_of(argument: str, name: Hashable, kind: str, names: Sequence[Any]) -> int:
    known = list(names)
    if not isinstance(name, Hashable) or name not in known:
        shown = ", ".join(map(repr, known[:MAX_NAMES]))
        more = ", and more" if len(known) > MAX_NAMES else ""
        raise ValueError(f"{argument} names {name!r}, but the {kind} are {shown}{more}.")
    return known.index(name)
