"""The tables and figures of `real_groups` and `elections`."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from studies.ecological.means import INTERVALS, mean_tables
from studies.summaries.figures import colours, panels, save
from studies.summaries.records import read_trials, write_csv

# Each measure's heading and format.
OF_GROUPS = {
    "auc": ("AUC", ".3f"),
    "log_loss": ("Log loss", ".3f"),
    "rate_error": ("Error of a rate", ".4f"),
    **INTERVALS,
}
OF_ELECTIONS = {
    "error_index": ("Error index", ".2f"),
    **INTERVALS,
    "cpu_seconds": ("Seconds", ".3f"),
}
PEERS = {
    "fastei_default": "fastei",
    "fastei_mvn_pdf": "fastei, mvn_pdf",
    "nslphom_dual": "lphom, nslphom_dual",
}
DEVELOPED_ON = r"NZ_2002|NZ_2008|SCO_2007_\d[13579]"  # the districts that shaped `estimate_table`


def write_real_groups(
    *,
    records: Sequence[Path],
    labels: Mapping[str, str],
    trials_csv: Path,
    table_md: Path,
    estimates_png: Path,
) -> None:
    trials = read_trials(records)
    write_csv(trials[["grouping", "method", "seed", *OF_GROUPS]], trials_csv)
    parts = {"All groupings": trials, **dict(list(trials.groupby("grouping", sort=False)))}
    table_md.write_text(mean_tables(parts, labels, OF_GROUPS), encoding="utf-8")
    first = trials[trials["seed"] == trials["seed"].iloc[0]]
    title = "Each subgroup's rate, for the first seed"
    _draw_estimates(first, "grouping", labels, estimates_png, title, size=14)


def write_elections(
    *,
    record: Path,
    published: Path,
    labels: Mapping[str, str],
    trials_csv: Path,
    table_md: Path,
    estimates_png: Path,
    errors_png: Path,
) -> None:
    ours, peers = read_trials([record]), pd.read_csv(published)
    write_csv(ours[["election", "method", *OF_ELECTIONS]].round({"cpu_seconds": 4}), trials_csv)
    trials = pd.concat([ours, peers[peers["election"].isin(ours["election"])]], ignore_index=True)
    names = trials["election"]
    trials["year"] = names.str.rpartition("_")[0]
    # Means are comparable only over the same districts, and one peer was run on a fifth of them.
    partial = trials["method"] == "nslphom_dual"
    full, developed = trials[~partial], names[~partial].str.match(DEVELOPED_ON)
    parts = {
        "All": full,
        "Those that the estimator was developed on": full[developed],
        "The rest": full[~developed],
        "Those that lphom was run on": trials[names.isin(names[partial])],
        **dict(list(full.groupby("year"))),
    }
    counted = {f"{name}: {own['election'].nunique()} districts": own for name, own in parts.items()}
    table_md.write_text(mean_tables(counted, {**labels, **PEERS}, OF_ELECTIONS), encoding="utf-8")
    title = "The share of a party's voters who chose a candidate"
    _draw_estimates(trials[: len(ours)], "year", labels, estimates_png, title, size=2)
    _draw_errors(trials, *next(iter(labels.items())), errors_png)


def _draw_estimates(
    trials: pd.DataFrame, by: str, labels: Mapping[str, str], path: Path, title: str, size: int
) -> None:
    figure, axes = panels(len(labels), "True rate", "Estimate", columns=3)
    for axis, (method, label) in zip(axes, labels.items(), strict=True):
        axis.plot([0, 1], [0, 1], color="0.4", linestyle=":", linewidth=1)
        for name, colour in colours(trials[by].unique()).items():
            own = trials[(trials["method"] == method) & (trials[by] == name)]
            rates = pd.concat(map(pd.DataFrame, own["rates"]))
            axis.scatter(rates["truth"], rates["rate"], size, colour, linewidths=0)
            axis.plot([], "o", color=colour, label=name)
        axis.set(title=label, xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    save(figure, path, title)


def _draw_errors(trials: pd.DataFrame, method: str, label: str, path: Path) -> None:
    errors = trials.pivot(index=["year", "election"], columns="method", values="error_index")
    errors = errors.reindex(columns=[method, *PEERS])
    figure, axes = panels(len(PEERS), "", label)
    for axis, (peer, peer_label) in zip(axes, PEERS.items(), strict=True):
        for year, colour in colours(trials["year"].unique()).items():
            axis.plot(
                errors.loc[year, peer], errors.loc[year, method], ".", color=colour, label=year
            )
        axis.plot(*[[0, errors.max(axis=None)]] * 2, color="0.4", linestyle=":", linewidth=1)
        axis.set_xlabel(peer_label)
    save(figure, path, "Each district's error index: below the line, the peer is worse")
