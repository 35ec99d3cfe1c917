"""One side of a table of units, its groups or its outcomes: from published figures to counts."""

import re
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bagwise.io.errors import InputError, listed, quoted, warn
from bagwise.io.published import CURE, Amounts

SCALES = {"fractions": 1, "percent": 100}
FEWEST_SIZES = 5  # of units in which a column is the sum of the others, for that to be no chance
_NAME_OF_A_SHARE = re.compile(r"%|pct|per ?cent|(?<![a-z])(perc|share|prop)(?![a-z])", re.I)


@dataclass(frozen=True)
class Margin:
    """Arrays have a row a unit and a column a name. A hidden cell lies from `low` to `high`."""

    role: str  # "group" or "outcome"
    names: list[str]
    low: np.ndarray
    high: np.ndarray  # infinite where nothing limits it
    form: str = "counts"  # or a key of SCALES

    @classmethod
    def of_amounts(cls, role: str, columns: list[Amounts], form: str = "counts") -> "Margin":
        for amounts in columns:
            if (negative := amounts.low < 0).any():
                raise InputError(f"{amounts.first(negative)}, which is below 0. {CURE}")
        unit = np.column_stack(
            [np.where(a.percent, 100 / SCALES.get(form, 100), 1) for a in columns]
        )
        low = np.column_stack([np.nan_to_num(a.low, nan=0) for a in columns])
        high = np.column_stack([np.where(np.isnan(a.high), np.inf, a.high) for a in columns])
        return cls(role, [a.cells.name for a in columns], low / unit, high / unit, form)

    def of(self, units: np.ndarray) -> "Margin":
        return replace(self, low=self.low[units], high=self.high[units])

    @property
    def sums(self) -> np.ndarray:
        return self.low.sum(axis=1)

    @property
    def hidden(self) -> np.ndarray:
        return self.high > self.low

    @cached_property
    def is_whole(self) -> bool:
        return not (self.low % 1).any()

    @property
    def summing_column(self) -> str | None:
        """The name of a column that is the sum of two or more others, and of all, in every unit."""
        sums, are_used = self.sums[:, None], self.low.any(axis=0)
        is_sum = np.isclose(2 * self.low, sums).all(axis=0)
        is_telling = are_used.sum() > 2 and len(np.unique(sums)) >= FEWEST_SIZES
        return self.names[is_sum.argmax()] if is_telling and is_sum.any() else None

    @cached_property
    def rounding(self) -> float:
        """By how much a unit's sum may be off, if each figure is rounded to its last digit."""
        if self.is_whole and self.form == "counts":
            return 0.0
        steps = 0.1 ** np.arange(2 * (self.form == "fractions"), 6)
        fits = (np.allclose(self.low / step, (self.low / step).round(), 0, 1e-6) for step in steps)
        step = next((step for step, fit in zip(steps, fits, strict=True) if fit), steps[-1])
        return len(self.names) * step / 2 * (1 + 1e-6)

    def in_people(self, people: np.ndarray) -> tuple["Margin", np.ndarray]:
        """As counts; and by how many people each unit's sum may be off."""
        if self.form == "counts":
            is_total_rounded = not self.is_whole and not (people % 1).any()
            return self, self.rounding + 0.5 * is_total_rounded + 1e-9 * people
        each = people / SCALES[self.form]
        high = self.high.clip(0, SCALES[self.form]) * each[:, None]
        high[np.isinf(self.high) & (self.low == 0)] = np.inf  # but >95% ends at 100%
        return Margin(self.role, self.names, self.low * each[:, None], high), self.rounding * each

    def with_rest(self) -> "Margin":
        """With a column for whoever is in no other."""
        taken = [name.casefold() for name in self.names]
        name = "other"
        while name in taken:
            name = f"all {name}"
        if name != "other":
            warn(f"One {self.role} is called 'other' already, so the rest is called {name!r}.")
        low = np.pad(self.low, ((0, 0), (0, 1)))
        high = np.pad(self.high, ((0, 0), (0, 1)), constant_values=np.inf)
        return Margin(self.role, [*self.names, name], low, high)

    def filled(self, people: np.ndarray, part: float) -> np.ndarray:
        """Counts that add up to `people`, with hidden cells this `part` of the way up their ranges.

        Cells with no limit share what is then left. Without one, the ranges take all of it.
        """
        gap, is_open = (people - self.sums).clip(0)[:, None], np.isinf(self.high)
        room = np.where(is_open, 0, np.minimum(self.high - self.low, gap))
        n_open = is_open.sum(axis=1, keepdims=True)
        needed = gap / room.sum(axis=1, keepdims=True).clip(1e-12)
        added = room * np.minimum(needed, np.where(n_open, part, 1))
        left = (gap - added.sum(axis=1, keepdims=True)).clip(0)
        counts = self.low + added + is_open * left / n_open.clip(1)
        return counts * (people / counts.sum(axis=1).clip(1e-12))[:, None]  # undoes any rounding

    def limits(self, people: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The least and the most that each cell can be, given the others of its unit."""
        high = np.minimum(self.high, self.low + (people - self.sums).clip(0)[:, None])
        low = np.maximum(self.low, high - (high.sum(axis=1) - people)[:, None])
        counts = self.filled(people, 0.5)
        return np.minimum(low, counts), np.maximum(high, counts)


def form_of(margin: Margin, signed: np.ndarray, sizes: np.ndarray, title: str) -> str:
    """Whether the figures are counts, fractions or percentages.

    `signed` tells which columns have % signs, and `sizes` are the totals or the other side's sums.
    """
    option, tops, sums = f"--{margin.role}s-in", margin.low.max(axis=0), margin.sums
    subject = f"{title}: the {margin.role}s {listed(margin.names, 3)}"
    named = np.array([bool(_NAME_OF_A_SHARE.search(name)) for name in margin.names])
    known = sums[(sums > 0) & ~margin.hidden.any(axis=1)]

    def add_up_as(form: str) -> bool:
        misses = np.abs(known - SCALES[form])
        return len(known) > 0 and np.mean(misses <= replace(margin, form=form).rounding) > 0.9

    def refuse_a_mix(shares: np.ndarray) -> None:
        if shares.any() and (others := ~shares & (tops > 0)).any():
            one, other = (quoted(margin.names[part.argmax()]) for part in (shares, others))
            raise InputError(
                f"{title}: column {one} seems to hold shares, and {other} does not. Name "
                f"{margin.role}s of one kind; or if they are, say which: {option} counts, "
                "fractions or percent."
            )

    if signed.any():
        refuse_a_mix(signed | (named & (tops > 1) & (tops <= 100)))
        return "percent"
    if tops.max() <= 1 and not margin.is_whole:
        if re.search("%|pct|per ?cent", "".join(margin.names), re.I) and not add_up_as("fractions"):
            warn(f"{subject} are nowhere above 1, so 0.5 is read as half. Or use {option} percent.")
        return "fractions"
    if margin.is_whole and (sums == sizes).all() and not named.all():
        if add_up_as("percent"):
            warn(f"{title}: every unit has 100 people. If these are percentages, add --total.")
        return "counts"
    if add_up_as("percent") or (named.all() and tops.max() <= 100):
        return "percent"
    is_fractional = (margin.low % 1).any(axis=0)
    refuse_a_mix((named & (tops <= 100)) | (is_fractional & (tops <= 1) & ~is_fractional.all()))
    if tops.max() <= 100 and not np.allclose(sums, sizes, 0, margin.rounding):
        if not margin.is_whole:
            raise InputError(
                f"{subject} have decimals and go up to {tops.max():g}, so they may be percentages "
                f"or counts. Say which: {option} percent or {option} counts."
            )
        if 20 < sums.max() <= 100 < np.median(sizes) / 2:
            warn(
                f"{subject} are read as counts, though none is above 100. Or use {option} percent."
            )
    return "counts"
