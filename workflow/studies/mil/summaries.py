"""The study's tables, and the figure of the witness-rate sweep."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from studies.datasets.catalogue import title_of
from studies.summaries.figures import colours, panels, save
from studies.summaries.records import markdown_table, read_trials, spread, write_csv

TRIAL_COLUMNS = ["dataset", "method", "seed", "accuracy", "auc", "cpu_seconds"]
MEASURES = {"bag_error": "Bag error", "row_error": "Row error", "witness_rate": "Witness rate"}


def write_tables(
    *,
    records: Sequence[Path],
    labels: Mapping[str, str],
    datasets: Sequence[str],
    trials_csv: Path,
    table_csv: Path,
    table_md: Path,
) -> None:
    trials = read_trials(records).reindex(columns=TRIAL_COLUMNS)
    write_csv(trials.round({"cpu_seconds": 3}), trials_csv)
    summary = trials.groupby(["dataset", "method"], sort=False, as_index=False).agg(
        accuracy=("accuracy", "mean"),
        accuracy_std=("accuracy", "std"),
        auc=("auc", "mean"),
        auc_std=("auc", "std"),
        seeds=("seed", "size"),
    )
    write_csv(summary, table_csv)
    parts = ["# Multiple-instance learning, by nested cross-validation over bags\n"]
    for measure, title in {"accuracy": "Bag accuracy", "auc": "Bag AUC"}.items():
        parts += [f"## {title}\n", _by_dataset(summary, measure, labels)]
    parts += [
        f"{title_of(name)} is left out, as no source had it. To add it, put "
        f"{name}.mat into the folder `data_dir` and run again.\n"
        for name in datasets
        if name not in set(trials["dataset"])
    ]
    table_md.write_text("\n".join(parts), encoding="utf-8")


def write_witness(
    *,
    records: Sequence[Path],
    labels: Mapping[str, str],
    trials_csv: Path,
    table_md: Path,
    plot: Path,
) -> None:
    trials = read_trials(records)
    write_csv(trials, trials_csv)
    trials["miss"] = (trials["witness_rate"] - trials["rate"]).abs()
    means = trials.groupby(["method", "rate"], sort=False, as_index=False).mean()
    columns = {**MEASURES, "miss": "Its absolute error", "best_row_error": "Least row error"}
    parts = [
        f"# The synthetic study: means of {trials['seed'].nunique()} runs\n",
        "The least row error is a ceiling: its threshold is chosen on the test rows' labels.\n",
    ]
    for method, own in means.groupby("method", sort=False):
        rows = [
            [f"{row['rate']:.3g}", *(f"{row[column]:.3f}" for column in columns)]
            for row in own.to_dict("records")
        ]
        table = markdown_table(["True rate", *columns.values()], rows)
        parts += [f"## {labels[str(method)]}\n", table]
    table_md.write_text("\n".join(parts), encoding="utf-8")
    _draw(trials, labels, plot)


def _by_dataset(summary: pd.DataFrame, measure: str, labels: Mapping[str, str]) -> str:
    rows = []
    for dataset, own in summary.groupby("dataset", sort=False):
        texts = [
            f"**{spread(mean, std, 3)}**" if mean == own[measure].max() else spread(mean, std, 3)
            for mean, std in zip(own[measure], own[f"{measure}_std"], strict=True)
        ]
        rows.append([title_of(dataset), own["seeds"].iloc[0], *texts])
    names = [labels[method] for method in summary["method"].unique()]
    return markdown_table(["Data set", "Repeats", *names], rows)


def _draw(trials: pd.DataFrame, labels: Mapping[str, str], path: Path) -> None:
    figure, axes = panels(len(MEASURES), "True witness rate", "", share_y=False)
    palette = colours(trials["method"].unique())
    for axis, (measure, title) in zip(axes, MEASURES.items(), strict=True):
        for place, (method, colour) in enumerate(palette.items()):
            runs, name = trials[trials["method"] == method].groupby("rate"), labels[method]
            mean, error = runs[measure].mean(), runs[measure].sem().fillna(0)
            axis.errorbar(mean.index, mean, error, color=colour, marker="o", ms=3.5, label=name)
            if not place:
                best = runs[f"best_{measure}"].mean()
                axis.plot(best, color="0.2", ls="--", lw=1, label=f"{name}, best threshold")
        axis.set(title=title, ylim=(0, None))
    axes[-1].plot([0, 1], [0, 1], color="0.6", linestyle=":", label="True rate")
    axes[-1].set(title="Estimated witness rate", ylim=(0, 1.03))
    save(figure, path, "Synthetic bags: mean ± standard error over runs")
