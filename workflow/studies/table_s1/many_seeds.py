"""Table S1 with many seeds: how sure each cell is, and which of the paper's conclusions hold."""

from collections.abc import Mapping
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import t as student
from statsmodels.stats.multitest import multipletests

from studies.summaries.differences import LEVEL, student_margin
from studies.summaries.figures import colours, panels, save
from studies.summaries.records import markdown_table, write_csv
from studies.table_s1.comparison import PUBLISHED_SEEDS
from studies.table_s1.tables import CELL, block_title

RESAMPLES = 20_000


def write_summary(
    *,
    trials_csv: Path,
    published: Path,
    labels: Mapping[str, str],
    cells_csv: Path,
    cells_md: Path,
    conclusions_csv: Path,
    conclusions_md: Path,
    plot: Path,
) -> None:
    trials, theirs = pd.read_csv(trials_csv), pd.read_csv(published)
    cells = cell_intervals(trials, theirs)
    write_csv(cells, cells_csv)
    cells_md.write_text(_cells_text(cells, labels), encoding="utf-8")
    _draw(cells, labels, plot)

    winners = published_winners(trials, theirs)
    write_csv(winners, conclusions_csv)
    text = _conclusions_text(overall_leads(trials), winners, labels)
    conclusions_md.write_text(text, encoding="utf-8")


def t_test(values: pd.Series) -> dict[str, float]:
    """The mean, Student's 95% interval, and the two-sided p-value of a mean of 0."""
    mean, error, freedom = values.mean(), values.sem(), len(values) - 1
    margin = student_margin(values)
    p = 2 * student.sf(abs(mean) / error, freedom) if error > 0 else np.nan
    return {"mean": mean, "low": mean - margin, "high": mean + margin, "p": p}


def cell_intervals(trials: pd.DataFrame, published: pd.DataFrame) -> pd.DataFrame:
    """Each cell's mean AUC, and the published mean's percentile among means of five of our seeds.

    Those five are drawn with replacement, since the paper's seeds are independent of ours.
    """
    keys, rows = [*CELL, "method"], []
    theirs = published.set_index(keys)["mean"]
    for key, auc in trials.groupby(keys, sort=False)["auc"]:
        draws = np.random.default_rng(0).choice(auc, (RESAMPLES, PUBLISHED_SEEDS)).mean(axis=1)
        test, their_mean = t_test(auc), theirs.get(key, np.nan)
        row = dict(zip(keys, key, strict=True)) | {
            name: test[name] for name in ("mean", "low", "high")
        }
        row["five_seed_low"], row["five_seed_high"] = np.quantile(draws, [LEVEL / 2, 1 - LEVEL / 2])
        row["published"] = their_mean
        row["percentile"] = np.nan if np.isnan(their_mean) else 100 * np.mean(draws < their_mean)
        rows.append(row)
    return pd.DataFrame(rows)


def overall_leads(trials: pd.DataFrame) -> pd.DataFrame:
    """Each pair's difference in mean AUC over the cells. A seed gives one paired observation."""
    by_seed = trials.pivot_table("auc", "seed", "method")
    best_first = by_seed.mean().sort_values(ascending=False).index
    return pd.DataFrame(
        {"method": method, "other": other, **t_test(by_seed[method] - by_seed[other])}
        for method, other in combinations(best_first, 2)
    )


def published_winners(trials: pd.DataFrame, published: pd.DataFrame) -> pd.DataFrame:
    """In each cell, the lead of the method that the paper prints in bold over each other one.

    The p-values have Holm's correction, over all of these comparisons.
    """
    winners = published.set_index("method").groupby(CELL)["mean"].idxmax()
    rows = []
    for cell, own in trials.groupby(CELL, sort=False):
        auc, winner = own.pivot(index="seed", columns="method", values="auc"), winners.get(cell)
        if winner in auc:
            for other in auc.columns.drop(winner):
                rows.append([*cell, winner, other, *t_test(auc[winner] - auc[other]).values()])
    tests = pd.DataFrame(rows, columns=[*CELL, "winner", "other", "lead", "low", "high", "p"])
    holm = multipletests(tests["p"].fillna(1), method="holm")[1] if rows else []
    tests = tests.assign(holm_p=holm, verdict="undecided")
    decided = tests["holm_p"] < LEVEL
    tests.loc[decided & (tests["lead"] > 0), "verdict"] = "confirmed"
    tests.loc[decided & (tests["lead"] < 0), "verdict"] = "reversed"
    return tests


def _cells_text(cells: pd.DataFrame, labels: Mapping[str, str]) -> str:
    inside = cells["published"].between(cells["five_seed_low"], cells["five_seed_high"])
    header = ["Data set, shares", "Size", "Method", "Mean AUC (95% interval)"]
    header += ["95% of five-seed means", "Published", "Its percentile"]
    rows = [
        [
            block_title(cell["dataset"], cell["range"]),
            cell["bag_size"],
            labels[cell["method"]],
            "{mean:.3f} ({low:.3f} to {high:.3f})".format_map(cell),
            "{five_seed_low:.3f} to {five_seed_high:.3f}".format_map(cell),
            "" if np.isnan(cell["published"]) else f"{cell['published']:.3f}",
            "" if np.isnan(cell["published"]) else f"{cell['percentile']:.1f}",
        ]
        for cell in cells.to_dict("records")
    ]
    return (
        f"# Each cell of Table S1\n\n{inside.sum()} of {cells['published'].count()} published "
        "means lie within the central 95% of our means of five seeds.\n\n"
        + markdown_table(header, rows)
    )


def _conclusions_text(leads: pd.DataFrame, winners: pd.DataFrame, labels: Mapping[str, str]) -> str:
    overall = [
        [labels[row["method"]], labels[row["other"]], _lead(row, "mean"), f"{row['p']:.1g}"]
        for row in leads.to_dict("records")
    ]
    by_cell = [
        [
            block_title(row["dataset"], row["range"]),
            row["bag_size"],
            labels[row["winner"]],
            labels[row["other"]],
            _lead(row, "lead"),
            f"{row['holm_p']:.1g}",
            row["verdict"],
        ]
        for row in winners.to_dict("records")
    ]
    lead = "Lead in AUC (95% interval)"
    cell_header = ["Data set, shares", "Size", "In bold", "Over", lead, "Holm's p", "Verdict"]
    counts = ", ".join(f"{n} {verdict}" for verdict, n in winners["verdict"].value_counts().items())
    return "\n".join(
        [
            "# The paper's conclusions, by paired t-tests\n\n## Over all cells\n",
            markdown_table(["Method", "Over", lead, "p"], overall),
            "## The method that the paper prints in bold, in each cell\n",
            f"Verdicts at the level {LEVEL:.0%}: {counts or 'none'}.\n",
            markdown_table(cell_header, by_cell),
        ]
    )


def _lead(row: Mapping[Any, Any], name: str) -> str:
    return f"{row[name]:+.3f} ({row['low']:+.3f} to {row['high']:+.3f})"


def _draw(cells: pd.DataFrame, labels: Mapping[str, str], path: Path) -> None:
    blocks = cells.groupby(["dataset", "range"], sort=False)
    figure, axes = panels(blocks.ngroups, "Bag size", "Test AUC")
    for axis, (names, block) in zip(axes, blocks, strict=True):
        for place, (method, colour) in enumerate(colours(labels).items()):
            own = block[block["method"] == method]
            x = np.arange(len(own)) + 0.26 * (place - (len(labels) - 1) / 2)
            axis.vlines(x, own["five_seed_low"], own["five_seed_high"], colour, linewidth=0.8)
            axis.vlines(x, own["low"], own["high"], colour, linewidth=4, label=labels[method])
            axis.plot(x, own["published"], "kx", markersize=5, label="Published mean")
        sizes = block["bag_size"].unique()
        axis.set_xticks(range(len(sizes)), sizes)
        axis.set_title(block_title(*names))
        axis.grid(axis="x", visible=False)
    save(figure, path, "Thick: the 95% interval of our mean. Thin: 95% of our means of five seeds")
