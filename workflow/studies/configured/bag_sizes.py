"""A plot of the metric by bag size, for the designs that differ in nothing else."""

import textwrap
from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path

from studies.configured.results import Names, read_listing
from studies.summaries.figures import colours, panels, save
from studies.summaries.labels import as_plain
from studies.trials.metrics import TITLES


def write_plot(
    *,
    trials_csv: Path,
    series: Mapping[str, Mapping[str, int]],
    names: Names,
    ceilings: Sequence[str],
    metric: str,
    plot: Path,
) -> None:
    """`series` has each kind of design, with the bag size of each design of that kind."""
    trials, title = read_listing(trials_csv), TITLES[metric]
    shown = list(product(series, trials["dataset"].unique()))
    figure, axes = panels(len(shown), "Bag size", f"Test {title}", share_y=False)
    for axis, (kind, dataset) in zip(axes, shown, strict=True):
        own = trials[trials["dataset"] == dataset]
        own = own.assign(size=own["design"].map(series[kind])).dropna(subset=["size", metric])
        for method, colour in colours(names["method"]).items():
            values = own[own["method"] == method].groupby("size")[metric].agg(["mean", "std"])
            axis.errorbar(
                values.index,
                values["mean"],
                values["std"].fillna(0),
                fmt="o--" if method in ceilings else "o-",
                color=colour,
                markersize=4,
                capsize=3,
                label=as_plain(names["method"][method]),
            )
        sizes = sorted(set(series[kind].values()))
        heading = f"{as_plain(names['dataset'][dataset])}, {kind}"
        axis.set(title=textwrap.fill(heading, 28), xscale="log")
        axis.set_xticks(sizes, map(str, sizes))
        axis.minorticks_off()
    save(figure, plot, f"Test {title} by bag size, mean ± deviation over seeds")
