"""A study's trials as a table in the paper's layout."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from studies.datasets.catalogue import title_of
from studies.summaries.records import summarise, write_csv
from studies.summaries.tables import as_latex, as_markdown, cell_texts, write_trials
from studies.trials.metrics import judged

CELL = ["dataset", "range", "bag_size"]
RANGE_TEXT = {"low": "[0, ½]", "high": "[½, 1]"}


def write_tables(
    *,
    trials: Sequence[Path],
    labels: Mapping[str, str],
    ceilings: Sequence[str],
    trials_csv: Path,
    table_csv: Path,
    table_md: Path,
    table_tex: Path,
) -> None:
    """`ceilings` are the methods that see labels. They are never marked as the best."""
    found = judged(trials)
    write_trials(found, [*CELL, "method", "seed", "auc", "settings", "cpu_seconds"], trials_csv)
    write_csv(summary := summarise(found, CELL), table_csv)
    rows = layout(summary, labels, ceilings)
    table_md.write_text(as_markdown(rows), encoding="utf-8")
    table_tex.write_text(as_latex(rows), encoding="utf-8")


def block_title(dataset: object, range_name: object) -> str:
    return f"{title_of(dataset)}, {RANGE_TEXT[str(range_name)]}"


def layout(
    summary: pd.DataFrame, labels: Mapping[str, str], ceilings: Sequence[str]
) -> list[list[str]]:
    """A block for each data set and range, a row a method, a column a bag size."""
    summary = summary.assign(text=cell_texts(summary, CELL, ceilings))
    rows = [["Data set, shares", "Method", *map(str, summary["bag_size"].unique())]]
    for names, block in summary.groupby(["dataset", "range"], sort=False):
        title = block_title(*names)
        for method, cells in block.groupby("method", sort=False):
            rows.append([title, labels[str(method)], *cells["text"]])
            title = ""
    return rows
