"""Published figures with a row for each unit, or for each part of one."""

from dataclasses import dataclass, replace

import numpy as np

from bagwise.io.errors import InputError, warn
from bagwise.io.totals.lines import Factor, Lines


@dataclass(frozen=True)
class Margin:
    """The groups, the outcomes or the sizes. A suppressed cell lies between `low` and `high`."""

    role: str  # the role of its `Side`, or "total"
    names: list[str]
    low: np.ndarray  # NaN where there is no value; shares are out of 1, however they were written
    high: np.ndarray
    form: str = "counts"  # as written: "counts", "fractions" or "percent"
    rounding: float = 0.0  # the largest rounding error of a figure

    @property
    def is_shares(self) -> bool:
        return self.form != "counts"

    @property
    def sums(self) -> np.ndarray:
        return np.nansum(self.low, axis=1)

    @property
    def hidden(self) -> np.ndarray:
        return self.low != self.high

    def of(self, rows: np.ndarray) -> "Margin":
        return replace(self, low=self.low[rows], high=self.high[rows])

    def columns(self, kept: np.ndarray) -> "Margin":
        names = [self.names[at] for at in np.flatnonzero(kept)]
        return replace(self, names=names, low=self.low[:, kept], high=self.high[:, kept])

    def times(self, factors: np.ndarray) -> "Margin":
        """Multiply each row by its factor. A factor of 0 makes even an unknown figure 0."""
        column = factors[:, None]
        low, high = (np.where(column == 0, 0, ends) * column for ends in (self.low, self.high))
        return replace(self, low=low, high=high)

    def with_open_ranges(self) -> "Margin":
        """Replace each missing value by the range from 0 to infinity."""
        high = np.where(np.isnan(self.high), np.inf, self.high)
        return replace(self, low=np.nan_to_num(self.low), high=high)


@dataclass(frozen=True)
class Figures:
    lines: Lines
    first: np.ndarray  # each row's first line
    margins: dict[str, Margin]  # by role
    blank: np.ndarray  # whether the row has an empty cell

    @property
    def units(self) -> np.ndarray:
        return self.lines.units[self.first]

    @property
    def sides(self) -> list[Margin]:
        return [margin for margin in self.margins.values() if margin.role != "total"]

    @property
    def people(self) -> np.ndarray:
        """Each row's total; without one, its larger sum of counts; or else NaN."""
        if "total" in self.margins:
            return self.margins["total"].low[:, 0]
        sums = [side.sums for side in self.sides if not side.is_shares]
        return np.max(sums, axis=0) if sums else np.full(len(self.first), np.nan)

    @property
    def people_in_rows(self) -> np.ndarray:
        """The size of each row's bag in the file of people, or NaN without that file."""
        people = self.lines.people
        return np.full(len(self.first), np.nan) if people is None else people[self.units]

    def codes(self, factor: Factor) -> np.ndarray:
        """Return each row's level of the factor."""
        return factor.codes[self.first]

    def of(self, rows: np.ndarray) -> "Figures":
        margins = {role: margin.of(rows) for role, margin in self.margins.items()}
        return Figures(self.lines, self.first[rows], margins, self.blank[rows])

    def with_margin(self, margin: Margin) -> "Figures":
        return replace(self, margins={**self.margins, margin.role: margin})

    def about(self, chosen: np.ndarray) -> str:
        return self.lines.about(self.first[chosen])

    def without(self, chosen: np.ndarray, why: str, hint: str = "") -> "Figures":
        """Leave these units out, with a warning and a line in the input summary."""
        if not chosen.any():
            return self
        if chosen.all():
            raise InputError(f"{self.about(chosen)}, and no unit is left: {why} {hint}".strip())
        warn(f"Left out {self.about(chosen)}: {why} {hint}".strip())
        n_lines = int(np.isin(self.lines.units, self.units[chosen]).sum())
        self.lines.leave_out(n_lines, why, np.nansum(self.people[chosen]))
        return self.of(~chosen)
