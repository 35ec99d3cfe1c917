"""The study's tables and figures."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.calibration import calibration_curve

from studies.summaries.figures import colours, panels, save
from studies.summaries.records import markdown_table, read_trials, spread, summarise, write_csv
from studies.trials.metrics import judged

MEASURES = {"auc": "Test AUC", "log_loss": "Test log loss"}


def write_results(
    *,
    records: Sequence[Path],
    labels: Mapping[str, str],
    trials_csv: Path,
    table_csv: Path,
    table_md: Path,
    scores_png: Path,
    calibration_png: Path,
) -> None:
    trials = judged(records)
    margins = (np.where(t.labels, t.scores, -t.scores) for t in trials.itertuples())
    trials["log_loss"] = [np.logaddexp(0, -own).mean() for own in margins]
    listed = trials[["grouping", "method", "seed", *MEASURES, "cpu_seconds"]]
    write_csv(listed.round({"cpu_seconds": 3}), trials_csv)
    summary = pd.concat(
        summarise(trials, ["grouping", "bags"], measure).assign(measure=measure)
        for measure in MEASURES
    )
    write_csv(summary, table_csv)
    parts = [
        f"**{title}**\n\n{_table(summary[summary['measure'] == measure], labels)}"
        for measure, title in MEASURES.items()
    ]
    table_md.write_text("\n".join(parts), encoding="utf-8")
    _draw_scores(summary, labels, scores_png)
    _draw_calibration(trials, labels, calibration_png)


def write_quality(
    *,
    estimates: Sequence[Path],
    runs: Path,
    quality_csv: Path,
    simulation_csv: Path,
    quality_md: Path,
) -> None:
    real, simulated = read_trials(estimates), read_trials([runs])
    write_csv(real, quality_csv)
    write_csv(simulated, simulation_csv)
    on_real = [
        [
            row.grouping,
            "< 0.001" if row.p_value < 0.001 else f"{row.p_value:.2f}",
            "none" if pd.isna(row.auc) else f"{row.auc:.3f} ({row.low:.3f} to {row.high:.3f})",
            *(f"{x:.3f}" for x in (row.true_auc, row.share_error, row.constant_share_error)),
        ]
        for row in real.itertuples()
    ]
    designs = [*simulated.groupby("design", sort=False), ("all", simulated)]
    header = ["Grouping", "p", "Estimated AUC", "True AUC", "Share error", "Of a constant"]
    tables = [
        markdown_table(header, on_real),
        markdown_table(
            ["Simulated", "Data sets", "Rejected at 5%", "90% interval covers", "Mean error"],
            [[design, len(runs), *_rates(runs)] for design, runs in designs],
        ),
    ]
    quality_md.write_text("\n".join(tables), encoding="utf-8")


def _rates(runs: pd.DataFrame) -> list[str]:
    """Coverage and error are over the runs that gave an estimate."""
    given = runs.dropna(subset="auc")
    covered = given["true_auc"].between(given["low"], given["high"])
    error = (given["auc"] - given["true_auc"]).mean()
    return [
        f"{runs['rejected'].mean():.1%}",
        f"{covered.mean():.1%} of {len(given)}",
        f"{error:+.4f}",
    ]


def _table(summary: pd.DataFrame, labels: Mapping[str, str]) -> str:
    rows = [
        [name, f"{bags:,}", *(spread(m, s, digits=3) for m, s in own[["mean", "std"]].to_numpy())]
        for (name, bags), own in summary.groupby(["grouping", "bags"], sort=False)
    ]
    means = summary.groupby("method", sort=False)["mean"].mean()
    rows.append(["mean", "", *(f"{mean:.3f}" for mean in means)])
    return markdown_table(["Grouping", "Bags", *labels.values()], rows)


def _draw_scores(summary: pd.DataFrame, labels: Mapping[str, str], path: Path) -> None:
    figure, axes = panels(2, "", "")
    figure.set_figwidth(10)
    for axis, (measure, title) in zip(axes, MEASURES.items(), strict=True):
        for place, (method, colour) in enumerate(colours(labels).items()):
            own = summary[(summary["measure"] == measure) & (summary["method"] == method)]
            y = np.arange(len(own)) + 0.13 * (place - (len(labels) - 1) / 2)
            error = own["std"].fillna(0)
            axis.errorbar(own["mean"], y, xerr=error, fmt="o", color=colour, label=labels[method])
        axis.set_yticks(range(len(own)), own["grouping"])
        axis.set_xlabel(title)
    axes[0].invert_yaxis()
    axes[1].set_xscale("log")  # LMMCM's scores are no log-odds, and can be far off
    axes[1].xaxis.set_major_formatter("{x:g}")
    save(figure, path, "Natural and random groupings: mean ± deviation over seeds")


def _draw_calibration(trials: pd.DataFrame, labels: Mapping[str, str], path: Path) -> None:
    groupings = trials[trials["seed"] == trials["seed"].iloc[0]].groupby("grouping", sort=False)
    figure, axes = panels(groupings.ngroups, "Predicted", "Observed share", columns=3)
    for axis, (name, own) in zip(axes, groupings, strict=True):
        axis.plot([0, 1], [0, 1], color="0.7", linestyle=":", linewidth=1)
        for trial, colour in zip(own.itertuples(), colours(labels).values(), strict=True):
            p = expit(trial.scores)
            observed, predicted = calibration_curve(trial.labels, p, n_bins=10, strategy="quantile")
            axis.plot(predicted, observed, ".-", color=colour, label=labels[trial.method])
        axis.set(title=name, xlim=(0, 1), ylim=(0, 1))
    save(figure, path, "Calibration of σ(score) on the test rows, by tenths, for the first seed")
