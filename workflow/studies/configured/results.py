"""A configured study's tables, differences and ROC plots."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from studies.configured.layout import CELL, Layout
from studies.summaries.differences import differences
from studies.summaries.records import summarise, write_csv
from studies.summaries.roc import draw_curves
from studies.summaries.tables import write_trials
from studies.trials.metrics import judged

Names = Mapping[str, Mapping[str, str]]  # the label of each dataset, design and method

USUAL = ["auc", "accuracy", "balanced_accuracy", "f1", "log_loss"]


def write_tables(
    *,
    trials: Sequence[Path],
    names: Names,
    ceilings: Sequence[str],
    table: Mapping[str, Any],
    metric: str,
    more_metrics: Sequence[str] | None,
    trials_csv: Path,
    table_csv: Path,
    table_md: Path,
    table_tex: Path,
    time_md: Path,
    time_tex: Path,
) -> None:
    more = [name for name in dict.fromkeys([metric, *(more_metrics or [])]) if name not in USUAL]
    found = judged(trials, [*USUAL, *more])
    write_trials(
        found, [*CELL, "method", "seed", *USUAL, "settings", "cpu_seconds", *more], trials_csv
    )
    write_csv(summarise(found, CELL, metric), table_csv)
    layout = Layout(names, ceilings, **table)
    layout.write_metric(found, metric, table_md, table_tex)
    layout.write_time(found, time_md, time_tex)


def write_differences(
    *, trials_csv: Path, pairs: Sequence[Sequence[str]], metric: str, differences_csv: Path
) -> None:
    by_dataset = read_listing(trials_csv).groupby("dataset", sort=False)
    found = {name: differences(own, pairs, ["design"], metric) for name, own in by_dataset}
    write_csv(pd.concat(found, names=["dataset"]).reset_index(level=0), differences_csv)


def write_roc(*, trials: Sequence[Path], names: Names, plot: Path) -> None:
    found = judged(trials, [])
    titles = [names["design"][design] for design in found["design"]]
    draw_curves(found, titles, names["method"], names["dataset"][found["dataset"].iloc[0]], plot)


def read_listing(trials_csv: Path) -> pd.DataFrame:
    """A user's names stay text, be they `NA` or `007`."""
    names = dict.fromkeys([*CELL, "method"], str)
    return pd.read_csv(trials_csv, dtype=names, keep_default_na=False, na_values=[""])
