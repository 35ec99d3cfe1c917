"""The table and the figure of `survey`."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from studies.ecological.means import INTERVALS, mean_tables
from studies.summaries.figures import colours, panels, save
from studies.summaries.records import read_trials, write_csv

MEASURES = {"rate_error": ("Error of a rate", ".4f"), **INTERVALS}
AREAS = {"with_total": "Areas with a total", "without_total": "Areas with no total"}
CELLS = {"all": "all cells", "sampled": "cells with a respondent"}


def write_results(
    *,
    records: Sequence[Path],
    labels: Mapping[str, str],
    trials_csv: Path,
    table_md: Path,
    errors_png: Path,
) -> None:
    trials = read_trials(records)
    write_csv(trials.round({"cpu_seconds": 2}), trials_csv)
    parts = {
        f"{title}: {kind}": trials[(trials["areas"] == areas) & (trials["cells"] == cells)]
        for areas, title in AREAS.items()
        for cells, kind in CELLS.items()
    }
    for title in AREAS.values():
        own = parts[f"{title}: {CELLS['all']}"]
        for response, part in own.groupby("response", sort=False):
            parts[f"{title}: people with the outcome respond {response:g} times as often"] = part
        for population, part in own.groupby("population", sort=False):
            parts[f"{title}: {population}"] = part
    table_md.write_text(mean_tables(parts, labels, MEASURES), encoding="utf-8")
    _draw_errors(trials[trials["cells"] == "sampled"], labels, errors_png)


def _draw_errors(trials: pd.DataFrame, labels: Mapping[str, str], path: Path) -> None:
    populations = pd.Index(trials["population"].unique())
    offsets = np.linspace(-0.25, 0.25, len(labels))
    figure, axes = panels(len(AREAS), "Mean error, in percentage points", "")
    for axis, (areas, title) in zip(axes, AREAS.items(), strict=True):
        for offset, (method, colour) in zip(offsets, colours(labels).items(), strict=True):
            own = trials[(trials["areas"] == areas) & (trials["method"] == method)]
            places = populations.get_indexer(own["population"]) + offset
            axis.plot(100 * own["rate_error"], places, ".", color=colour, label=labels[method])
        axis.set_yticks(range(len(populations)), populations)
        axis.set(
            title=title,
            xlim=(0, 105 * trials["rate_error"].max()),
            ylim=(len(populations) - 0.5, -0.5),
        )
    save(figure, path, "Each sample's error, over the cells of area × group with a respondent")
