"""Each part's table, and its figure. A bar is two standard errors either way."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from studies.summaries.figures import PALETTE, colours, panels, save
from studies.summaries.records import write_csv
from studies.theory.claims import read_record

ORANGE, GREEN, BLUE = PALETTE[:3]
NAMES = {"zero_one": "0-1", "huber": "modified Huber", "huberised_hinge": "Huberised hinge"}
SCHEME_COLOURS = {"BP": ORANGE, "BM": BLUE}


def write_drawing(*, record: Path, part: str, table_csv: Path, plot: Path) -> None:
    table, _ = read_record(record)
    draw, title = DRAWINGS[part]
    write_csv(table, table_csv)
    save(draw(table), plot, title)


def proportion(table: pd.DataFrame) -> Figure:
    figure, (left, right) = panels(2, "threshold", "risk", share_y=False)
    for axis, name, colour in ((left, "proportion_risk", ORANGE), (right, "corrected_risk", BLUE)):
        axis.plot(table["threshold"], table[name], color=colour, lw=3, label=name.replace("_", " "))
        axis.axvline(0.5, color="0.5", ls=":")
    right.plot(table["threshold"], table["balanced_error"], "k--", lw=1, label="balanced error")
    left.set_title("one bag of share ½")
    right.set_title("a pair of bags")
    return figure


def correction(table: pd.DataFrame) -> Figure:
    figure, axes = panels(6, "threshold", "balanced risk", columns=3, share_y=False)
    for axis, (name, own) in zip(axes, _by(table, "loss"), strict=True):
        axis.plot(own["threshold"], own["clean"], "k", lw=1, label="clean")
        _bars(axis, own, "threshold", "corrected", color=BLUE, ls="", label="corrected")
        _bars(axis, own, "threshold", "uncorrected", color=ORANGE, label="uncorrected")
        axis.set_title(NAMES.get(name, name))
    return figure


def classes(table: pd.DataFrame) -> Figure:
    figure, (auc, *axes) = panels(3, "", "test AUC", share_y=False)
    _bars(auc, table, "class", "auc", color="k", ls="")
    for axis, constant, measure, title in zip(
        axes,
        ("A", "B"),
        ("largest_score", "rademacher_average"),
        ("largest score", "Rademacher average"),
        strict=True,
    ):
        axis.plot(table["class"], table[constant], "v", color=ORANGE, label="constant")
        axis.plot(table["class"], table[measure], "o", color=BLUE, label="measured")
        axis.set(ylim=0, title=f"{constant} and {title}")
    for axis in (auc, *axes):
        axis.set_xlim(-0.5, 1.5)
    return figure


def bounds(table: pd.DataFrame) -> Figure:
    figure, axes = panels(4, "bags", "deviation")
    for axis, (case, own) in zip(axes, _by(table, "case"), strict=True):
        _, number, independent = case.split("_")
        axis.loglog(own["bags"], own["bound"], color=ORANGE, label="bound")
        if own["printed_bound"].notna().all():
            axis.plot(own["bags"], own["printed_bound"], "--", color=GREEN, label="as printed")
        axis.plot(own["bags"], own["deviation"], "o-", color=BLUE, label="95th percentile")
        axis.set_title(f"Theorem {number}, independent {independent}", fontsize=11)
        _ticks(axis, own["bags"])
    return figure


def losses(table: pd.DataFrame) -> Figure:
    figure, axes = panels(4, "κ", "least second derivative", share_y=False)
    for axis, (name, own) in zip(axes, _by(table, "loss"), strict=True):
        axis.plot(own["kappa"], own["least_curvature"], color=BLUE)
        axis.axvline(0.5, color="0.5", ls=":")
        axis.set_title(NAMES.get(name, name))
    return figure


def dependence(table: pd.DataFrame) -> Figure:
    figure, (law, mean, spread) = panels(3, "correlation of labels", "", share_y=False)
    law.plot(table["correlation"], table["distance"], "o-", color=BLUE)
    law.set(ylabel="a row's distance from the mixture", ylim=0)
    mean.plot(table["correlation"], table["clean"], "k", lw=1, label="clean risk")
    _bars(mean, table, "correlation", "corrected", color=BLUE, ls="")
    mean.set_ylabel("mean corrected risk")
    spread.plot(table["correlation"], table["spread"], "o-", color=BLUE)
    spread.set(ylabel="its deviation for one pair", ylim=0)
    return figure


def pairing(table: pd.DataFrame) -> Figure:
    figure, axes = panels(2, "pairing", "", share_y=False)
    palette = colours(["uniform", "optimal"])
    for axis, measure, name in zip(axes, ("auc", "bound"), ("test AUC", "bound"), strict=True):
        for shift, (weights, own) in zip((-0.08, 0.08), _by(table, "weights"), strict=True):
            own = own.assign(place=np.arange(len(own)) + shift)
            style = {"color": palette[weights], "ls": "", "label": f"{weights} weights"}
            _bars(axis, own, "place", measure, **style)
        axis.set_xticks(range(len(own)), own["pairing"])
        axis.set(ylabel=name, xlim=(-0.5, len(own) - 0.5))
    return figure


def merging(table: pd.DataFrame) -> Figure:
    figure, axes = panels(2, "block size K", "", share_y=False)
    for axis, measure, name in zip(axes, ("auc", "gap"), ("test AUC", "mean gap"), strict=True):
        for scheme, own in _by(table, "merging"):
            if scheme == "none":
                axis.axhline(own[measure].iloc[0], color="k", lw=1, label="sorted, no merging")
            else:
                _bars(axis, own, "block_size", measure, color=SCHEME_COLOURS[scheme], label=scheme)
        axis.set(xscale="log", ylabel=name)
        _ticks(axis, table["block_size"])
    return figure


def consistency(table: pd.DataFrame) -> Figure:
    figure, axes = panels(2, "pairs N", "", share_y=False)
    names = {"excess_error": "excess balanced error", "excess_risk": "excess logistic risk"}
    for axis, (measure, name) in zip(axes, names.items(), strict=True):
        for scheme, own in _by(table, "merging"):
            _bars(axis, own, "pairs", measure, color=SCHEME_COLOURS[scheme], label=scheme)
        axis.set(xscale="log", yscale="log", ylabel=name)
        _ticks(axis, table["pairs"])
    return figure


def _by(table: pd.DataFrame, column: str) -> list[tuple[str, pd.DataFrame]]:
    return [(str(name), own) for name, own in table.groupby(column, sort=False)]


def _bars(axis: Any, table: pd.DataFrame, x: str, y: str, **style: Any) -> None:
    axis.errorbar(table[x], table[y], 2 * table[f"{y}_error"], marker="o", ms=4, **style)


def _ticks(axis: Any, values: pd.Series) -> None:
    axis.set_xticks(values.unique(), [f"{value:,}" for value in values.unique()])
    axis.set_xticks([], minor=True)


DRAWINGS: dict[str, tuple[Callable[[pd.DataFrame], Figure], str]] = {
    "proportion": (proportion, "Two ways to pick a threshold; the best is ½"),
    "correction": (correction, "The risk on contaminated bags, with and without the correction"),
    "classes": (classes, "The two function classes"),
    "bounds": (bounds, "The bounds, and the largest deviation over the kernel's unit ball"),
    "losses": (losses, "The corrected loss is convex where the line is not below 0"),
    "dependence": (dependence, "Labels that are correlated within a bag"),
    "pairing": (pairing, "Pairs and weights for bags of unequal size"),
    "merging": (merging, "Merging small bags"),
    "consistency": (consistency, "Consistency, with labels correlated within a bag"),
}
