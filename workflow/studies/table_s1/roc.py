"""ROC plots: a figure for each data set and range, a panel a bag size."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_curve

from studies.summaries.figures import colours, panels, save
from studies.table_s1.tables import block_title
from studies.trials.metrics import judged

RATES = np.linspace(0, 1, 201)  # of false positives


def write_plot(*, trials: Sequence[Path], labels: Mapping[str, str], plot: Path) -> None:
    found = judged(trials)
    by_size = found.groupby("bag_size", sort=False)
    figure, axes = panels(by_size.ngroups, "False positive rate", "True positive rate")
    for axis, (size, cell) in zip(axes, by_size, strict=True):
        axis.plot([0, 1], [0, 1], color="0.7", linestyle=":", linewidth=1)
        for method, colour in colours(labels).items():
            own = cell[cell["method"] == method].itertuples()
            curves = np.array([np.interp(RATES, *roc_curve(t.labels, t.scores)[:2]) for t in own])
            axis.plot(RATES, mean := curves.mean(axis=0), color=colour, label=labels[method])
            if len(curves) > 1:
                std = curves.std(axis=0, ddof=1)
                axis.fill_between(RATES, mean - std, mean + std, color=colour, alpha=0.13, lw=0)
        title = f"{cell['bags'].iloc[0]:,} bags of {size}"
        axis.set(title=title, xlim=(0, 1), ylim=(0, 1), aspect="equal")
    block = block_title(found["dataset"].iloc[0], found["range"].iloc[0])
    save(figure, plot, f"{block}: ROC on the test rows, mean ± deviation over seeds")
