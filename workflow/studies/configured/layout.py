"""A configured study's tables of a metric and of time, laid out as its block `table` asks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from studies.summaries.differences import LEVEL, student_margin
from studies.summaries.records import summarise
from studies.summaries.tables import TIED, as_latex, as_markdown, cell_texts
from studies.trials.metrics import TITLES

CELL = ["dataset", "design"]
HEADINGS = {"dataset": "Data set", "design": "Design", "method": "Method"}


@dataclass(frozen=True)
class Layout:
    names: Mapping[str, Mapping[str, str]]  # the label of each dataset, design and method
    ceilings: Sequence[str]
    columns: str = "method"
    percent: bool = False
    digits: int | None = None
    booktabs: bool = True
    marks: bool = True

    def write_metric(self, trials: pd.DataFrame, metric: str, md: Path, tex: Path) -> None:
        as_percent = self.percent and metric != "log_loss"
        if as_percent:
            trials = trials.assign(**{metric: 100 * trials[metric]})
        default_digits = 1 if as_percent else 4
        digits = default_digits if self.digits is None else self.digits
        rows = self._rows(self._cells(trials, metric, digits))
        if self.columns == "method":
            overall = trials.groupby(["method", "seed"], sort=False, as_index=False)[metric].mean()
            cells = self._cells(overall.assign(dataset="", design=""), metric, digits, spread=False)
            rows.append([f"Mean {TITLES[metric]}", "", *cells["text"]])
        unit = " in percent" if as_percent else ""
        note = f"Test {TITLES[metric]}{unit}, {_over_seeds(trials)}. The best is in bold."
        if self.marks and trials["seed"].nunique() > 1:
            note += f" {{}}: a paired t-test cannot tell it from the best at the {LEVEL} level."
        self._write(rows, note, md, tex)

    def write_time(self, trials: pd.DataFrame, md: Path, tex: Path) -> None:
        cells = summarise(trials, CELL, "cpu_seconds")
        rows = self._rows(cells.assign(text=cells["mean"].map(_seconds)))
        note = "Seconds of processor time to tune, fit and score on one core: the mean over seeds."
        self._write(rows, note, md, tex, align="r")

    def _cells(
        self, trials: pd.DataFrame, metric: str, digits: int, *, spread: bool = True
    ) -> pd.DataFrame:
        cells, best = summarise(trials, CELL, metric), "min" if metric == "log_loss" else "max"
        if not spread:
            cells["std"] = np.nan
        cells["text"] = cell_texts(cells, CELL, self.ceilings, best, digits)
        if self.marks:
            tied = ties(trials[~trials["method"].isin(self.ceilings)], metric)
            is_tied = [key in tied for key in cells[[*CELL, "method"]].itertuples(index=False)]
            cells["text"] = cells["text"].mask(is_tied, TIED + cells["text"])
        return cells

    def _rows(self, cells: pd.DataFrame) -> list[list[str]]:
        outer, inner = (key for key in HEADINGS if key != self.columns)
        across = [self.names[self.columns][name] for name in cells[self.columns].unique()]
        rows = [[HEADINGS[outer], HEADINGS[inner], *across]]
        for outer_name, block in cells.groupby(outer, sort=False):
            title = self.names[outer][str(outer_name)]
            for inner_name, own in block.groupby(inner, sort=False):
                rows.append([title, self.names[inner][str(inner_name)], *own["text"]])
                title = ""
        return rows

    def _write(
        self, rows: list[list[str]], note: str, md: Path, tex: Path, align: str = "c"
    ) -> None:
        """In LaTeX the note is a comment, from which to write the caption."""
        md.write_text(f"{as_markdown(rows)}\n{note.format('†')}\n", encoding="utf-8")
        needs = " It needs \\usepackage{booktabs}." if self.booktabs else ""
        table = as_latex(rows, booktabs=self.booktabs, align=align)
        tex.write_text(f"% {note.format('Underlined')}{needs}\n{table}", encoding="utf-8")


def ties(trials: pd.DataFrame, metric: str) -> set[tuple[object, ...]]:
    """In each cell, the methods behind the best that a two-sided paired t-test does not part from
    it. One seed allows no test.
    """
    found: set[tuple[object, ...]] = set()
    for cell, own in trials.dropna(subset=metric).groupby(CELL):
        values = own.pivot(index="seed", columns="method", values=metric)
        values = -values if metric == "log_loss" else values
        gaps = values.rsub(values[values.mean().idxmax()], axis="index")
        margins = student_margin(gaps)
        is_tied = (values.mean() < values.mean().max()) & (gaps.mean() <= margins)
        found |= {(*cell, method) for method in values.columns[is_tied]}
    return found


def _over_seeds(trials: pd.DataFrame) -> str:
    n_seeds = trials["seed"].nunique()
    if n_seeds == 1:
        return "from one seed, which allows no test of a difference"
    return f"as the mean and standard deviation over {n_seeds} seeds"


def _seconds(value: float) -> str:
    """Two significant figures at the least."""
    decimals = int(np.clip(1 - np.floor(np.log10(max(value, 1e-3))), 0, 3))
    return f"{value:,.{decimals}f}"
