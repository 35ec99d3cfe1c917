"""The look that all figures share."""

import math
from collections.abc import Iterable
from itertools import cycle
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

# Okabe and Ito's palette for colour-blind readers, with grey and a dark red in place of its yellow.
PALETTE = (
    *("#E69F00", "#009E73", "#0072B2", "#D55E00", "#56B4E9"),
    *("#CC79A7", "#999999", "#000000", "#882255"),
)


def colours(names: Iterable[str]) -> dict[str, str]:
    return dict(zip(names, cycle(PALETTE), strict=False))


def panels(
    count: int, x_label: str, y_label: str, *, columns: int = 4, share_y: bool = True
) -> tuple[Figure, list[Any]]:
    columns = min(count, columns)
    rows = math.ceil(count / columns)
    figure = Figure(figsize=(max(3.1 * columns, 7), 3.1 * rows + 0.9), layout="constrained")
    axes = list(figure.subplots(rows, columns, sharey=share_y, squeeze=False).flat)
    for place, axis in enumerate(axes[:count]):
        axis.spines[["top", "right"]].set_visible(False)
        axis.grid(color="0.92")
        axis.set(xlabel=x_label, ylabel="" if place % columns else y_label, axisbelow=True)
    for axis in axes[count:]:
        axis.remove()
    return figure, axes[:count]


def save(figure: Figure, path: Path, title: str) -> None:
    """Add the title and one legend for all panels, and write the file."""
    entries = {
        label: handle
        for axis in figure.axes
        for handle, label in zip(*axis.get_legend_handles_labels(), strict=True)
    }
    if entries:
        rows = math.ceil(len(entries) / int(figure.get_figwidth() / 2.2))
        columns = math.ceil(len(entries) / rows)
        figure.legend(
            entries.values(), entries, loc="outside lower center", ncols=columns, frameon=False
        )
    figure.suptitle(title, wrap=True)
    figure.savefig(path, dpi=110, metadata={"Software": None})
