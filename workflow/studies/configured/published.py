"""A configured study beside published figures for the same designs."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from studies.configured.results import read_listing
from studies.summaries.labels import as_plain
from studies.summaries.records import markdown_table, spread, write_csv
from studies.trials.metrics import METRICS


def write_comparison(
    *,
    trials_csv: Path,
    published: Path,
    labels: Mapping[str, str],
    comparison_csv: Path,
    comparison_md: Path,
) -> None:
    """`published` has the design in its first column, then `method` and any of our metrics."""
    theirs, trials = pd.read_csv(published), read_listing(trials_csv)
    theirs = theirs.rename(columns={theirs.columns[0]: "design"})
    theirs = theirs[theirs["design"].isin(trials["design"])]
    shared = [name for name in METRICS if name in theirs]
    shown = [name for name in METRICS if name in trials and name.startswith(tuple(shared))]
    by_design = theirs.groupby("design")[shared]
    best = by_design.agg({name: "min" if name == "log_loss" else "max" for name in shared})
    cells = pd.concat(
        [
            trials.groupby(["design", "method"], sort=False, as_index=False)[shown].mean(),
            theirs.assign(method="published " + theirs["method"])
            .groupby(["design", "method"], as_index=False)[shared]
            .mean(),
            best.reset_index().assign(method="best published"),
        ]
    )
    write_csv(cells, comparison_csv)
    cells["method"] = cells["method"].replace({k: as_plain(v) for k, v in labels.items()})
    parts = [
        "A published method's figure is its mean over its tunings. `best published` picks the\n"
        "best method and tuning for each design and metric, in hindsight.\n",
        _table("Mean over the designs", cells.groupby("method", sort=False)[shown].mean()),
    ]
    for name in shown:
        wide = cells.pivot_table(name, "design", "method", sort=False)
        parts.append(_table(name, wide))
    comparison_md.write_text("\n".join(parts), encoding="utf-8")


def _table(title: str, frame: pd.DataFrame) -> str:
    rows = [
        [name, *(spread(value, float("nan"), 3) for value in row)]
        for name, *row in frame.itertuples()
    ]
    return markdown_table([title, *frame], rows)
