"""Print a table of rates, write it to a file, and draw it in an HTML report."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from textwrap import fill
from typing import Any

import numpy as np
import pandas as pd
from rich.cells import cell_len

from bagwise._support.files import written_whole
from bagwise.cli.messages import say
from bagwise.ecological.summary import DIFFERENCES, RATES
from bagwise.io.writer import write_table

WIDTH, LONGEST_NAME = 100, 40
MOST_PRINTED, MOST_DRAWN = 200, 2_500  # rows of the table, on the terminal and in the report
FIGURES = list(RATES)
FEW = 5  # up to this many groups or outcomes keep their order in a chart; more are sorted by size
SCALES = (0.001, 0.01, 0.1)  # upper ends of the axis for rare outcomes
NO_CONTEXT = (
    "With --context 0, the intervals assume that there is no contextual effect. On real tables, "
    "such intervals are much too narrow."
)


@dataclass(frozen=True)
class RateTable:
    """The result of `estimate_table` or `estimate_rates`, with the text that accompanies it."""

    table: pd.DataFrame
    people: pd.Series  # the size of each row's group
    level: float
    source: str  # a sentence on which files were read, and how
    single: str | None = None  # the name of outcome 1, where the outcomes are 0 and 1
    is_ordered: bool = True  # whether the order of the groups is meaningful, as for ages
    input_summary: Sequence[str] = ()  # the sums of the input, for the user to check
    cautions: Sequence[str] = ()  # statements on groups that the totals identify poorly
    among: Sequence[str] | None = None  # the outcomes whose people are the rates' denominator
    versus: str | None = None  # the reference group of the differences
    undrawn: Sequence[str] = ()  # groups that the chart leaves out
    counts_denominator: bool = True  # whether `people` is the denominator of the rates

    @property
    def names(self) -> list[str]:
        """The columns that identify a group."""
        return list(self.table.columns[: self.table.columns.get_loc("outcome")])

    @cached_property
    def shown(self) -> pd.DataFrame:
        """The rows to display, indexed by the size of their group."""
        table = self.table.set_axis(self.people.to_numpy())
        return table[table["outcome"] == 1].assign(outcome=self.single) if self.single else table

    @cached_property
    def has_intervals(self) -> bool:
        return bool(self.table["low"].notna().any())

    def write_outputs(
        self,
        out: Path,
        report: Path | None,
        warned: Sequence[str],
        *more: Path | None,
        diagnostics: Mapping[str, Any] | None = None,
    ) -> None:
        """Write and print the results.

        `more` are the files that the command has already written.
        """
        html = report and self.page(warned, diagnostics)
        write_frame(out, self.table)
        if report and html:
            with written_whole(report) as draft:
                draft.write_text(html, "utf-8")
        paths = [path for path in (out, *more, report) if path]
        written = " and ".join(filter(None, [", ".join(map(str, paths[:-1])), str(paths[-1])]))
        notes = "\n".join(fill(note, WIDTH) for note in (*self.notes, *self.cautions))
        parts = [fill(self.source, WIDTH), "\n".join(self.input_summary), self.text(), notes]
        say("\n\n".join([*filter(None, parts), f"Wrote {written}."]), *paths)

    @property
    def notes(self) -> list[str]:
        """Sentences that explain the denominator and the differences, where options change them."""
        notes = []
        if self.among:
            outcomes = " or ".join(map(repr, self.among))
            notes.append(f"The rates are among the people whose outcome is {outcomes}.")
        if not self.counts_denominator:
            notes.append("The number of people in a group includes all outcomes.")
        if self.versus is not None:
            notes.append(
                f"Each difference is the group's rate minus that of {self.versus!r}, in "
                "percentage points."
            )
        return notes

    def text(self) -> str:
        header, *body = self._cells(self.shown.head(MOST_PRINTED))
        rows = [[_printable(cell) for cell in cells] for cells in (header, *body)]
        widths = [
            max(cell_len(name), min(max(map(cell_len, cells)), LONGEST_NAME))
            for name, *cells in zip(*rows, strict=True)
        ]
        lines = []
        for cells in rows:
            gaps = [" " * (width - cell_len(c)) for c, width in zip(cells, widths, strict=True)]
            padded = (
                cell + gap if at <= len(self.names) else gap + cell
                for at, (cell, gap) in enumerate(zip(cells, gaps, strict=True))
            )
            lines.append("  ".join(padded).rstrip())
        if n_unprinted := len(self.shown) - len(body):
            lines.append(f"The output file has {n_unprinted:,} more rows.")
        return "\n".join(lines)

    def page(self, warned: Sequence[str], diagnostics: Mapping[str, Any] | None = None) -> str:
        from bagwise.cli.pages import render

        outcomes = self.shown["outcome"].unique()
        sizes = pd.Series(self.shown.index[:: len(outcomes)])
        is_large = sizes.rank(method="first", ascending=False) <= MOST_DRAWN // len(outcomes)
        table = self.shown[is_large.to_numpy().repeat(len(outcomes))]
        header, *body = self._cells(table)
        if self.undrawn:
            table = table[~table[self.names[0]].isin(self.undrawn)]
        if not self.is_ordered and len(sizes) > FEW:
            table = table.sort_index(ascending=False, kind="stable")
        panels = [self._panel(table, outcome) for outcome in outcomes]
        if len(panels) > FEW:
            panels.sort(key=lambda panel: -panel["overall"])
        return render(
            "table.html" if diagnostics else "rates.html",
            {"percent": percent, "span": span, "points": points},
            diagnostics=diagnostics,
            input_summary=self.input_summary,
            notes=self.notes,
            cautions=self.cautions,
            title=f"What share of each group had {'the' if self.single else 'each'} outcome?",
            source=self.source,
            warnings=warned,
            level=f"{100 * self.level:g}%",
            has_intervals=self.has_intervals,
            panels=panels,
            has_overall=self.counts_denominator,
            n_left_off=(~is_large).sum(),
            header=header,
            body=body,
            n_names=len(self.names) + 1,
        )

    def _panel(self, table: pd.DataFrame, outcome: Any) -> dict[str, Any]:
        rows, everyone = (own[own["outcome"] == outcome] for own in (table, self.shown))
        highest = rows[["rate", "high"]].max(axis=None)
        names = [[*map(_name, own)] or ["everyone"] for own in rows[self.names].to_numpy()]
        return {
            "outcome": outcome,
            "overall": np.average(everyone["rate"].fillna(0), weights=everyone.index),
            "top": next((top for top in SCALES if 0 < highest < top / 2), 1),
            "lines": rows[FIGURES].assign(names=names, size=rows.index).to_dict("records"),
        }

    def _cells(self, table: pd.DataFrame) -> list[list[str]]:
        """Format the header and each row for display."""
        names, amount = [*self.names, "outcome"], table.columns[len(self.names) + 1]
        rate, low, high, least, most = (table[name].tolist() for name in FIGURES)
        intervals = [f"{100 * self.level:g}% interval", *map(span, low, high)]
        columns = [
            *([name, *map(_name, table[name])] for name in names),
            [amount, *map("{:,.0f}".format, table[amount])],
            ["rate", *map(percent, rate, low, high)],
        ]
        if self.has_intervals:
            columns.append(intervals)
        columns.append(["deterministic bounds", *map(span, least, most)])
        if self.versus is not None:
            difference, *ends = (table[name].tolist() for name in DIFFERENCES)
            columns.append(["difference", *map(points, difference)])
            if self.has_intervals:
                columns.append(["its interval", *map(points, *ends)])
        return [list(cells) for cells in zip(*columns, strict=True)]


def write_frame(path: Path, table: pd.DataFrame) -> None:
    columns = [
        values.to_numpy() if values.dtype.kind == "f" else [_name(v, "") for v in values]
        for _, values in table.items()
    ]
    write_table(path, list(table), [columns])


def percent(rate: float, *ends: float) -> str:
    """Format a rate as a percentage with one decimal.

    If the rate and the `ends` of its interval are all near 0 or 100%, add decimals until two
    significant digits show.
    """
    if math.isnan(rate):
        return ""
    # Max ignores a NaN after the first value.
    reach = max(min(one, 1 - one) for one in (rate, *ends))
    if reach < 1e-7 or any(abs(end - rate) > 0.01 for end in ends):
        return f"{rate:z.1%}"
    return f"{rate:z.{max(1, math.ceil(-math.log10(reach)) - 1)}%}"


def span(low: float, high: float) -> str:
    return "" if math.isnan(low) else f"{percent(low, high)} to {percent(high, low)}"


def points(*differences: float) -> str:
    """Format a difference of rates, or the ends of its interval, in percentage points."""
    if math.isnan(differences[0]):
        return ""
    reach = max(map(abs, differences))
    digits = max(1, math.ceil(-math.log10(reach)) - 1) if reach > 1e-7 else 1
    return " to ".join(f"{100 * one:+z.{digits}f}" for one in differences)


def _name(value: Any, missing: str = "(missing)") -> str:
    return missing if pd.isna(value) else str(value)


def _printable(text: str) -> str:
    return text if text.isprintable() else repr(text)
