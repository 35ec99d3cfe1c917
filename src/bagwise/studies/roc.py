"""ROC plots: a figure for each data set and range, a panel a bag size."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from bagwise.studies.figures import colours, panels, save
from bagwise.studies.records import read_trials
from bagwise.studies.tables import block_title


def write_plot(
    inputs: Sequence[Path], outputs: Sequence[Path], *, labels: Mapping[str, str]
) -> None:
    trials = read_trials(inputs)
    by_size = trials.groupby("bag_size", sort=False)
    figure, axes = panels(by_size.ngroups, "False positive rate", "True positive rate")
    for axis, (size, cell) in zip(axes, by_size, strict=True):
        axis.plot([0, 1], [0, 1], color="0.7", linestyle=":", linewidth=1)
        for method, colour in colours(labels).items():
            curves = np.array(cell.loc[cell["method"] == method, "roc"].tolist())
            rates, mean = np.linspace(0, 1, curves.shape[1]), curves.mean(axis=0)
            axis.plot(rates, mean, color=colour, label=labels[method])
            if len(curves) > 1:
                std = curves.std(axis=0, ddof=1)
                axis.fill_between(rates, mean - std, mean + std, color=colour, alpha=0.13, lw=0)
        title = f"{cell['n_bags'].iloc[0]:,} bags of {size}"
        axis.set(title=title, xlim=(0, 1), ylim=(0, 1), aspect="equal")
    block = block_title(trials["dataset"].iloc[0], trials["range"].iloc[0])
    save(figure, outputs[0], f"{block}: ROC on the test rows, mean ± deviation over seeds")
