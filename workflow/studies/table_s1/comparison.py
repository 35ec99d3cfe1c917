"""Our Table S1 beside the published one, cell by cell."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from studies.summaries.figures import colours, panels, save
from studies.summaries.records import markdown_table, spread, write_csv
from studies.table_s1.tables import CELL, block_title

PUBLISHED_SEEDS = 5
Z_LIMIT = 3


def write_comparison(
    *,
    table: Path,
    published: Path,
    labels: Mapping[str, str],
    comparison_csv: Path,
    comparison_md: Path,
    plot: Path,
) -> None:
    cells = compare(pd.read_csv(table), pd.read_csv(published))
    write_csv(cells, comparison_csv)
    comparison_md.write_text(as_markdown(cells, labels), encoding="utf-8")
    _draw(cells, labels, plot)


def compare(ours: pd.DataFrame, published: pd.DataFrame) -> pd.DataFrame:
    """Add the published cell, where there is one, and z = difference / its standard error."""
    published = published.rename(columns={"mean": "published_mean", "std": "published_std"})
    cells = ours.merge(published, how="left", on=[*CELL, "method"])
    cells["difference"] = cells["mean"] - cells["published_mean"]
    theirs = cells["published_std"].fillna(cells["std"])  # one deviation is misprinted
    error = np.sqrt(cells["std"] ** 2 / cells["seeds"] + theirs**2 / PUBLISHED_SEEDS)
    return cells.assign(z=cells["difference"] / error)


def as_markdown(cells: pd.DataFrame, labels: Mapping[str, str]) -> str:
    title = "# Table S1 beside that of Scott and Zhang (2020)\n\n"
    cells = cells.dropna(subset="published_mean")
    if cells.empty:
        return title + "No cell of this run is in the published table.\n"
    by_method = [
        [
            labels[str(method)],
            f"{own['mean'].mean():.4f}",
            f"{own['published_mean'].mean():.4f}",
            f"{own['difference'].mean():+.4f}",
            _agreement(own),
        ]
        for method, own in cells.groupby("method", sort=False)
    ]
    by_cell = [
        [
            block_title(cell["dataset"], cell["range"]),
            cell["bag_size"],
            labels[cell["method"]],
            spread(cell["mean"], cell["std"]),
            spread(cell["published_mean"], cell["published_std"]),
            _z_text(cell["z"]),
        ]
        for cell in cells.to_dict("records")
    ]
    return "\n".join(
        [
            f"{title}{_agreement(cells)} cells are within {Z_LIMIT} standard errors. z is the "
            "difference in mean AUC over\n√(s₁²/n₁ + s₂²/n₂), for n seeds with deviation s. "
            "Where the published deviation is a misprint, ours\nstands in for it.\n",
            markdown_table(
                ["Method", "Ours", "Published", "Difference", "Cells within"], by_method
            ),
            markdown_table(
                ["Data set, shares", "Size", "Method", "Ours", "Published", "z"], by_cell
            ),
        ]
    )


def _agreement(cells: pd.DataFrame) -> str:
    return f"{(cells['z'].abs() <= Z_LIMIT).sum()} of {cells['z'].count()}"


def _z_text(z: float) -> str:
    if np.isnan(z):
        return ""
    return f"**{z:+.1f}**" if abs(z) > Z_LIMIT else f"{z:+.1f}"


def _draw(cells: pd.DataFrame, labels: Mapping[str, str], path: Path) -> None:
    blocks = cells.groupby(["dataset", "range"], sort=False)
    figure, axes = panels(blocks.ngroups, "Bag size", "Test AUC")
    for axis, (names, block) in zip(axes, blocks, strict=True):
        for place, (method, colour) in enumerate(colours(labels).items()):
            own = block[block["method"] == method]
            x = np.arange(len(own)) + 0.26 * (place - (len(labels) - 1) / 2)
            style = {"color": colour, "marker": "o", "markersize": 4.5, "linestyle": "none"}
            name = labels[method]
            axis.errorbar(x - 0.05, own["mean"], own["std"].fillna(0), label=name, **style)
            if own["published_mean"].notna().any():
                axis.errorbar(
                    x + 0.05,
                    own["published_mean"],
                    own["published_std"].fillna(0),
                    label=f"{name}, published",
                    markerfacecolor="white",
                    elinewidth=0.6,
                    **style,
                )
        sizes = block["bag_size"].unique()
        axis.set_xticks(range(len(sizes)), sizes)
        axis.set_title(block_title(*names))
        axis.grid(axis="x", visible=False)
    save(figure, path, "Our Table S1 beside the published one: mean ± deviation over seeds")
