"""ROC plots: each method's mean curve over the seeds, in a panel for each design of bags."""

import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import roc_curve

from studies.summaries.figures import colours, panels, save
from studies.summaries.labels import as_plain
from studies.summaries.records import against_rest

RATES = np.linspace(0, 1, 201)  # of false positives


def draw_curves(
    trials: pd.DataFrame, titles: Sequence[str], labels: Mapping[str, str], name: str, path: Path
) -> None:
    """`titles` has each trial's panel."""
    by_panel = trials.groupby(np.array(titles), sort=False)
    figure, axes = panels(by_panel.ngroups, "False positive rate", "True positive rate")
    for axis, (title, cell) in zip(axes, by_panel, strict=True):
        axis.plot([0, 1], [0, 1], color="0.7", linestyle=":", linewidth=1)
        for method, colour in colours(labels).items():
            own = cell[cell["method"] == method].itertuples()
            curves = np.array([_curve(t.labels, t.scores) for t in own])
            axis.plot(
                RATES, mean := curves.mean(axis=0), color=colour, label=as_plain(labels[method])
            )
            if len(curves) > 1:
                std = curves.std(axis=0, ddof=1)
                axis.fill_between(RATES, mean - std, mean + std, color=colour, alpha=0.13, lw=0)
        axis.set(title=textwrap.fill(as_plain(str(title)), 28), xlim=(0, 1), ylim=(0, 1))
    kind = "ROC" if trials["scores"].iloc[0].ndim == 1 else "mean one-against-rest ROC"
    save(figure, path, f"{as_plain(name)}: {kind} on the test rows, mean ± deviation over seeds")


def _curve(labels: Any, scores: Any) -> np.ndarray:
    pairs = against_rest(labels, scores)
    return np.mean([np.interp(RATES, *roc_curve(*pair)[:2]) for pair in pairs], axis=0)
