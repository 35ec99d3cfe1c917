"""Mean ranks, and which differ: Friedman's test, then Wilcoxon's with Holm's correction."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scikit_posthocs import critical_difference_diagram
from scipy.stats import friedmanchisquare, wilcoxon
from statsmodels.stats.multitest import multipletests

from studies.configured.results import read_listing
from studies.summaries.figures import colours, save
from studies.summaries.labels import as_plain
from studies.summaries.records import markdown_table, write_csv
from studies.trials.metrics import TITLES

LEVEL = 0.05


def write_ranks(
    *,
    trials_csv: Path,
    labels: Mapping[str, str],
    ceilings: Sequence[str],
    metric: str,
    ranks_csv: Path,
    ranks_md: Path,
    plot: Path,
) -> None:
    """Over the data sets, or over the designs if there is only one. A ceiling is not ranked."""
    trials, labels = read_listing(trials_csv), {k: as_plain(v) for k, v in labels.items()}
    over, noun = (
        ("dataset", "data set") if trials["dataset"].nunique() > 1 else ("design", "design")
    )
    means = trials.pivot_table(metric, over, "method", sort=False)
    means = means.drop(columns=list(ceilings), errors="ignore").dropna(axis="columns")
    ranks = (
        means.rank(axis="columns", ascending=metric == "log_loss").mean().sort_values(kind="stable")
    )
    write_csv(ranks.rename_axis("method").reset_index(name="mean_rank"), ranks_csv)
    overall, by_pair = significance(means)
    title = f"Mean rank in {TITLES[metric]} over {len(means)} {noun}{'s' * (len(means) != 1)}"
    title += "." if np.isnan(overall) else f". Friedman's test: p = {overall:.2g}."
    rows = [
        [labels[name], f"{rank:.2f}", f"{by_pair.loc[name, ranks.index[0]]:.2g}" if place else ""]
        for place, (name, rank) in enumerate(ranks.items())
    ]
    table = markdown_table(["Method", "Mean rank", "Holm's p against the first"], rows)
    ranks_md.write_text(f"{title}\n\n{table}", encoding="utf-8")

    figure = Figure(figsize=(8, 1.8 + 0.2 * len(ranks)), layout="constrained")
    if len(ranks):
        same = by_pair.clip(lower=LEVEL * 2) if overall > LEVEL else by_pair
        named = same.rename(index=labels, columns=labels)
        look: dict[str, Any] = {
            "label_fmt_left": "{label} ({rank:.2f}) ",
            "label_fmt_right": " ({rank:.2f}) {label}",
        }
        look |= {"color_palette": {labels[name]: c for name, c in colours(labels).items()}}
        critical_difference_diagram(
            ranks.rename(labels), named, ax=figure.subplots(), alpha=LEVEL, **look
        )
        for line in figure.axes[0].lines:
            line.set_label("_")  # each is named where it ends
    save(figure, plot, f"{title}\nA bar joins methods that do not differ at {LEVEL:.0%}")


def significance(means: pd.DataFrame) -> tuple[float, pd.DataFrame]:
    """Friedman's p-value, which needs three columns, and Holm's for each pair of them."""
    by_pair = pd.DataFrame(1.0, means.columns, means.columns)
    pairs = list(combinations(means, 2))
    if len(means) < 2 or not pairs:
        return np.nan, by_pair
    gaps = [means[first] - means[second] for first, second in pairs]
    raw = [wilcoxon(gap).pvalue if gap.any() else 1.0 for gap in gaps]
    for (first, second), p in zip(pairs, multipletests(raw, method="holm")[1], strict=True):
        by_pair.loc[first, second] = by_pair.loc[second, first] = p
    testable = len(pairs) > 1 and any(gap.any() for gap in gaps)
    return friedmanchisquare(*means.to_numpy().T).pvalue if testable else np.nan, by_pair
