"""A configured study's tables, differences and ROC plots."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from studies.datasets.catalogue import title_of
from studies.summaries.differences import differences
from studies.summaries.records import summarise, write_csv
from studies.summaries.roc import draw_curves
from studies.summaries.tables import as_latex, as_markdown, cell_texts, write_trials
from studies.trials.metrics import TITLES, judged

CELL = ["dataset", "design"]
USUAL = ["auc", "accuracy", "balanced_accuracy", "f1", "log_loss"]


def write_tables(
    *,
    trials: Sequence[Path],
    labels: Mapping[str, str],
    ceilings: Sequence[str],
    metric: str,
    more_metrics: Sequence[str] | None,
    trials_csv: Path,
    table_csv: Path,
    table_md: Path,
    table_tex: Path,
) -> None:
    more = [name for name in dict.fromkeys([metric, *(more_metrics or [])]) if name not in USUAL]
    found = judged(trials, [*USUAL, *more])
    write_trials(
        found, [*CELL, "method", "seed", *USUAL, "settings", "cpu_seconds", *more], trials_csv
    )
    write_csv(summary := summarise(found, CELL, metric), table_csv)
    best = "min" if metric == "log_loss" else "max"
    summary["text"] = cell_texts(summary, CELL, ceilings, best)
    rows = [["Data set", "Design", *labels.values()]]
    for dataset, block in summary.groupby("dataset", sort=False):
        for place, (design, cells) in enumerate(block.groupby("design", sort=False)):
            rows.append(["" if place else title_of(dataset), str(design), *cells["text"]])
    means = (
        summary.groupby("method", sort=False, as_index=False)["mean"].mean().assign(std=None, all=0)
    )
    rows.append([f"Mean {TITLES[metric]}", "", *cell_texts(means, ["all"], ceilings, best)])
    table_md.write_text(as_markdown(rows), encoding="utf-8")
    table_tex.write_text(as_latex(rows), encoding="utf-8")


def write_differences(
    *, trials_csv: Path, pairs: Sequence[Sequence[str]], metric: str, differences_csv: Path
) -> None:
    by_dataset = read_listing(trials_csv).groupby("dataset", sort=False)
    found = {name: differences(own, pairs, ["design"], metric) for name, own in by_dataset}
    write_csv(pd.concat(found, names=["dataset"]).reset_index(level=0), differences_csv)


def write_roc(*, trials: Sequence[Path], labels: Mapping[str, str], plot: Path) -> None:
    found = judged(trials, [])
    draw_curves(found, found["design"], labels, title_of(found["dataset"].iloc[0]), plot)


def read_listing(trials_csv: Path) -> pd.DataFrame:
    """A user's names stay text, be they `NA` or `007`."""
    names = dict.fromkeys([*CELL, "method"], str)
    return pd.read_csv(trials_csv, dtype=names, keep_default_na=False, na_values=[""])
