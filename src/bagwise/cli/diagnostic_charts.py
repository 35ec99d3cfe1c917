"""The charts of the report of `bagwise table`. Names from the user's files stay in the HTML."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from bagwise.cli.charts import BLUE, GREY, ORANGE, data_uri, panel
from bagwise.ecological.summary import DIFFERENCES, RATES

SMALL = (3.2, 2.6)  # inches
MOST_UNITS = 600  # at most this many units are drawn
MARGIN = 1.06  # the x position of a group's estimate, just to the right of a share of 1


def units(
    group: pd.Series, outcome: pd.Series, people: pd.Series, estimate: pd.Series, top: float
) -> str:
    """Plot each unit's share of an outcome against its share of a group, with the estimate."""
    shown = _some(group.where(outcome.notna()))
    figure, axis = _percent_panel("The group's share of the unit", "The outcome's share")
    areas = people[shown] / people[shown].mean() * min(25, 3000 / max(1, len(shown)))
    dots = {"color": BLUE, "alpha": 0.5, "linewidths": 0, "clip_on": False}
    axis.scatter(group[shown], outcome[shown], s=areas.clip(2, 200), **dots)
    mark = {"color": ORANGE, "clip_on": False}
    axis.plot([MARGIN, MARGIN], [estimate["low"], estimate["high"]], linewidth=1.5, **mark)
    axis.plot(MARGIN, estimate["rate"], "o", markersize=5, **mark)
    beside = {"rotation": 90, "va": "center", "transform": axis.transAxes}
    axis.text(MARGIN + 0.04, 0.5, "The group's estimated rate", color=ORANGE, size=9, **beside)
    axis.set(xlim=(0, 1), ylim=(0, top), xticks=np.linspace(0, 1, 5))
    _in_percent(axis.xaxis)
    return data_uri(figure)


def top_of(*shares: pd.Series) -> float:
    """Return the upper end of an axis that starts at 0 and leaves room above all the shares."""
    highest = pd.concat(shares).max()
    return min(1, 1.2 * highest) if highest > 0 else 1


def tomography(first: pd.Series, outcome: pd.Series, estimates: pd.DataFrame) -> str:
    """Draw King's tomography plot: for each unit, the line of rates that its margins allow."""
    shown = _some(first.where((first > 0) & (first < 1)))
    x, y = first[shown].to_numpy()[:, None], outcome[shown].to_numpy()[:, None]
    ends = np.hstack([(y - (1 - x)) / x, y / x]).clip(0, 1)
    lines = np.dstack([ends, (y - x * ends) / (1 - x)])
    figure, axis = _percent_panel("The first group's rate", "The second group's rate", (4.2, 4.2))
    opacity = float(np.clip(30 / max(1, len(lines)), 0.1, 0.7))
    axis.add_collection(LineCollection(list(lines), color=BLUE, linewidth=0.7, alpha=opacity))
    corner, sides = estimates["low"], estimates["high"] - estimates["low"]
    axis.add_patch(Rectangle(tuple(corner), *sides, fill=False, color=ORANGE, zorder=3))
    axis.plot(*estimates["rate"], "o", color=ORANGE, clip_on=False)
    top = top_of(2 * outcome, 2 * estimates["high"])
    axis.set(xlim=(0, top), ylim=(0, top), aspect="equal")
    axis.locator_params(nbins=5, steps=[1, 2, 5, 10])
    _in_percent(axis.xaxis)
    return data_uri(figure)


def sensitivity(
    by_context: pd.DataFrame, group: str, chosen: float, *, differences: bool = False
) -> str:
    """Plot a rate or a difference, with its interval, against the value of --context.

    The axis covers every group in the index, so that the groups' charts can be compared.
    """
    y_label = "Difference (percentage points)" if differences else "Rate"
    figure, axis = _percent_panel("Value of --context", y_label)
    names, own = DIFFERENCES if differences else RATES[:3], by_context.loc[[group]]
    estimate, low, high = (own[name] for name in names)
    axis.fill_between(own["context"], low, high, color=BLUE, alpha=0.2, linewidth=0)
    axis.plot(own["context"], estimate, color=BLUE, marker="o", markersize=3)
    axis.axvline(chosen, color=ORANGE, linewidth=1)
    for end in names[1:]:
        axis.update_datalim(by_context[["context", end]].to_numpy())
    if differences:
        axis.axhline(0, color=GREY, linestyle="--", linewidth=1)
        axis.yaxis.set_major_formatter(lambda share, _: f"{round(100 * share, 9):zg}")
    axis.autoscale_view()
    return data_uri(figure)


def _some(values: pd.Series) -> np.ndarray:
    """Choose the units to draw: a random sample of those that have a value."""
    return np.random.default_rng(0).permutation(values.dropna().index)[:MOST_UNITS]


def _percent_panel(
    x_label: str, y_label: str, size: tuple[float, float] = SMALL
) -> tuple[Figure, Any]:
    figure, axis = panel(x_label, y_label, size)
    _in_percent(axis.yaxis)
    return figure, axis


def _in_percent(side: Any) -> None:
    side.set_major_formatter(lambda share, _: f"{100 * share:zg}%")
