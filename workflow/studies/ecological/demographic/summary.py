"""The table and the figure of `demographic`."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple
from pathlib import Path

import pandas as pd

from studies.ecological.demographic.prior import priors_from
from studies.ecological.means import INTERVALS, mean_tables
from studies.summaries.figures import colours, panels, save
from studies.summaries.records import markdown_table, read_trials, write_csv

MEASURES = {
    "error_index": ("Error index", ".2f"),
    **INTERVALS,
    "cpu_seconds": ("Seconds", ".3f"),
    "unit_coverage": ("A unit's interval covers", ".1%"),
}
PEERS = {"eiPack": "eiPack", "seine": "seine, with no covariates"}
COMPARED = ("bagwise", "goodman", "neighbourhood")
PLOTTED = ("bagwise", "goodman")


def write_results(
    *,
    records: Sequence[Path],
    prior_csv: Path,
    published: Path,
    labels: Mapping[str, str],
    trials_csv: Path,
    table_md: Path,
    estimates_png: Path,
) -> None:
    ours, peers = read_trials(records), pd.read_csv(published)
    columns = ["source", "table", "method", *MEASURES]
    write_csv(ours[columns].round({"cpu_seconds": 4}), trials_csv)
    trials = pd.concat([ours, peers[peers["table"].isin(ours["table"])]], ignore_index=True)
    compared = trials[trials["method"].isin([*COMPARED, *PEERS])]
    ablation = ours[~ours["method"].isin([*COMPARED[1:], "regions"])]
    with_regions = ours["table"].isin(ours.loc[ours["method"] == "regions", "table"])
    paired = ours[with_regions & ours["method"].isin(["bagwise", "regions"])]
    parts = {
        "Means over tables within a source, and then over sources": _by_source(compared),
        "Ablation: the same means, with one part of the model changed": _by_source(ablation),
    }
    for table, own in paired.groupby("table", sort=False):
        parts[f"Covariates in {table}"] = own
    for source, own in compared.groupby("source", sort=False):
        parts[f"{source}: {own['table'].nunique()} tables"] = own
    means = mean_tables(parts, {**labels, **PEERS}, MEASURES)
    table_md.write_text(f"{means}\n{_prior_table(pd.read_csv(prior_csv))}", encoding="utf-8")
    plotted = {method: label for method, label in labels.items() if method in PLOTTED}
    _draw_estimates(ours, plotted or labels, estimates_png)


def _by_source(trials: pd.DataFrame) -> pd.DataFrame:
    return trials.groupby(["source", "method"], sort=False)[list(MEASURES)].mean().reset_index()


def _prior_table(measured: pd.DataFrame) -> str:
    parts = {"all sources": measured}
    for source in measured["source"].unique():
        parts[f"all but {source}"] = measured[measured["source"] != source]
    rows = []
    for name, own in parts.items():
        priors = priors_from(own)
        log_normals = (*astuple(priors.context_ratio), *astuple(priors.association))
        values = (*log_normals, priors.cell_ratio, priors.unit_deviation)
        rows.append([name, *(f"{value:.2f}" for value in values)])
    header = ["Measured on", "κ, median", "sd of log κ", "s, median", "sd of log s", "ρ", "τ"]
    return f"**The measured prior**\n\n{markdown_table(header, rows)}"


def _draw_estimates(trials: pd.DataFrame, labels: Mapping[str, str], path: Path) -> None:
    """A panel for each source. The first method is drawn on top."""
    sources = trials.groupby("source", sort=False)
    figure, axes = panels(len(sources), "True rate", "Estimate", columns=3)
    for axis, (source, own) in zip(axes, sources, strict=True):
        axis.plot([0, 1], [0, 1], color="0.4", linestyle=":", linewidth=1)
        for place, (method, colour) in enumerate(colours(labels).items()):
            rates = pd.concat(map(pd.DataFrame, own.loc[own["method"] == method, "rates"]))
            x, style = rates["truth"], {"color": colour, "zorder": 9 - place}
            axis.plot(x, rates["rate"], "o", markersize=2.5, label=labels[method], **style)
            if "low" in rates:
                axis.vlines(x, rates["low"], rates["high"], linewidth=0.7, alpha=0.6, **style)
        axis.set(title=source, xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    save(figure, path, "Each group's rate of each outcome, with its 90% interval")
