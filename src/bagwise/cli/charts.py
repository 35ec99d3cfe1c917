"""The charts of the HTML reports, as SVG images in data URIs."""

import base64
import io
from collections.abc import Mapping
from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

from bagwise._support.by_key import grouped

if TYPE_CHECKING:  # `table` also uses this module, and should not have to import scikit-learn
    from bagwise.quality import Quality

BLUE, ORANGE, GREY = "#0072B2", "#D55E00", "#999999"
COLOURS = (BLUE, ORANGE, "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", GREY)
MOST_BAGS, MOST_TICKS = 1_000, 6


def shares(quality: "Quality") -> str | None:
    """Plot held-out against true shares. With over two outcomes, a bag has a dot for each."""
    true, predicted = (
        part.reshape(len(part), -1) for part in (quality.true_shares, quality.predicted_shares)
    )
    known = np.flatnonzero(~np.isnan(predicted[:, 0]))
    if not len(known):
        return None
    shown = np.random.default_rng(0).permutation(known)[:MOST_BAGS]
    true, predicted = true[shown], predicted[shown]
    areas = quality.bag_sizes[shown] / quality.bag_sizes.mean() * min(40, 6_000 / true.size)
    figure, axis = _diagonal("True share", "Held-out predicted share", [true, predicted])
    for x, y, colour in zip(true.T, predicted.T, cycle(COLOURS)):
        axis.scatter(x, y, s=areas.clip(2, 400), color=colour, alpha=0.55, linewidths=0)
    return data_uri(figure)


def calibration(quality: "Quality") -> str | None:
    if quality.label_calibration is None:
        return None
    predicted, seen, people = quality.label_calibration.T
    figure, axis = _diagonal("Held-out probability", "Observed rate", [predicted, seen])
    errors = 2 * np.sqrt(predicted * (1 - predicted) / people)
    axis.errorbar(
        predicted, seen, np.minimum(errors, [seen, 1 - seen]), fmt="o", color=BLUE, linewidth=1
    )
    return data_uri(figure)


def roc(rates: tuple[np.ndarray, np.ndarray] | None) -> str | None:
    if rates is None:
        return None
    figure, axis = panel("False positive rate", "True positive rate")
    axis.plot([0, 1], [0, 1], color=GREY, linestyle="--", linewidth=1)
    axis.plot(*rates, color=BLUE)
    return data_uri(figure)


def tuning(results: Mapping[str, Any], best: Mapping[str, Any], measure: str) -> str:
    """Plot the held-out score against the first hyperparameter, maximised over the others."""
    name = next(iter(best))
    trials = zip(results["params"], results["mean_test_score"], strict=True)
    scores = {
        value: max(score for _, score in alike)
        for value, alike in sorted(grouped(trials, lambda trial: trial[0][name]).items())
    }
    figure, axis = panel(name, measure)
    axis.plot(list(scores), list(scores.values()), color=BLUE, marker="o", markersize=4)
    axis.axvline(best[name], color=ORANGE, linewidth=1)
    axis.set_xscale("log")
    axis.minorticks_off()
    ticks = list(scores)[:: -(-len(scores) // MOST_TICKS)]
    axis.set_xticks(ticks, [f"{tick:.3g}" for tick in ticks])
    return data_uri(figure)


def _diagonal(x_label: str, y_label: str, values: list[np.ndarray]) -> tuple[Figure, Any]:
    figure, axis = panel(x_label, y_label)
    ends = [np.min(values), np.max(values)]
    axis.plot(ends, ends, color=GREY, linestyle="--", linewidth=1)
    axis.locator_params(nbins=MOST_TICKS, steps=[1, 2, 5, 10])
    for side in (axis.xaxis, axis.yaxis):
        side.set_major_formatter(lambda share, _: f"{100 * share:zg}%")
    return figure, axis


def panel(x_label: str, y_label: str, size: tuple[float, float] = (4.8, 3.8)) -> tuple[Figure, Any]:
    figure = Figure(figsize=size, layout="constrained")
    axis = figure.subplots()
    axis.spines[["top", "right"]].set_visible(False)
    axis.grid(color="0.92")
    axis.set(xlabel=x_label, ylabel=y_label, axisbelow=True)
    return figure, axis


def data_uri(figure: Figure) -> str:
    with rc_context({"svg.hashsalt": "bagwise"}):
        figure.savefig(svg := io.BytesIO(), format="svg", metadata={"Date": None, "Creator": None})
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
