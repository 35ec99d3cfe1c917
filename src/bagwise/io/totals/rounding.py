"""Decide whether a side differs from its total by rounding, or by people in no named column."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bagwise.bags import SHARE_TOLERANCE
from bagwise.io.errors import warn
from bagwise.io.totals.figures import Margin
from bagwise.io.values.reader import NEARLY_ALL

# The number of decimal places that are tried, starting from whole people or whole percent.
DIGITS = 6


def rounding_of(values: np.ndarray, form: str) -> float:
    """Return half the unit of the last digit that is written. Whole counts are exact."""
    known = values[np.isfinite(values)]
    if form == "counts" and not (known % 1).any():
        return 0.0
    steps = (1 if form == "counts" else 0.01) / 10.0 ** np.arange(DIGITS)
    fitting = (step for step in steps if np.allclose(known / step, (known / step).round(), 0, 1e-6))
    return next(fitting, steps[-1]) / 2 * (1 + 1e-6)


def slack_of(margin: Margin, sizes: np.ndarray) -> np.ndarray:
    """Return the rounding tolerance of each unit's sum, in people."""
    slack = len(margin.names) * margin.rounding
    if margin.is_shares:
        return slack * sizes
    is_total_rounded = margin.rounding > 0 and not np.nansum(sizes % 1)
    return slack + SHARE_TOLERANCE * sizes + (0.5 if is_total_rounded else 0)


def falls_short(people: Margin, sizes: np.ndarray) -> np.ndarray:
    return sizes - people.high.sum(axis=1) > slack_of(people, sizes)


def exceeds(people: Margin, sizes: np.ndarray) -> np.ndarray:
    return people.sums - sizes > slack_of(people, sizes)


def fills(side: Margin, sums: np.ndarray, sizes: np.ndarray, rows: np.ndarray) -> bool:
    """Whether a side's sums account for everyone, in nearly all of these rows."""
    wholes = np.ones(len(sums)) if side.is_shares else sizes
    return nearly_all((np.abs(sums - wholes) <= slack_of(side, wholes))[rows & (sums > 0)])


def nearly_all(flags: np.ndarray) -> bool:
    return bool(flags.size and flags.mean() >= NEARLY_ALL)


def with_rest(people: Margin, sizes: np.ndarray, names: Sequence[str]) -> Margin:
    """Add a column for the people in no other column, under the first of `names` that is free."""
    taken = [name.casefold() for name in people.names]
    name = next(name for name in names if name not in taken)
    if name != names[0]:
        warn(f"One {people.role} is called {names[0]!r} already, so the rest is called {name!r}.")
    least, most = ((sizes - ends.sum(axis=1)).clip(0) for ends in (people.high, people.low))
    low, high = np.column_stack([people.low, least]), np.column_stack([people.high, most])
    return replace(people, names=[*people.names, name], low=low, high=high)


def unrounded(people: Margin, sizes: np.ndarray) -> Margin:
    """Scale the figures to the unit's size wherever their ranges cannot add up to it."""
    low, high = people.low.copy(), people.high.copy()
    least, most = low.sum(axis=1), high.sum(axis=1)
    over, under = least > sizes, (most < sizes) & (most > 0)
    low[over] = high[over] = low[over] * (sizes[over] / least[over])[:, None]
    low[under] = high[under] = high[under] * (sizes[under] / most[under])[:, None]
    return replace(people, low=low, high=high)
