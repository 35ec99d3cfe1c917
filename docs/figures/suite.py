"""The figures of the study `suite`."""

import pandas as pd

from docs.figures._reference import read

_trials = read("suite/trials")


def _best_rival_less_count(keys: list[str]) -> pd.Series:
    means = _trials.pivot_table("auc", keys, "method")
    return means.drop(columns=["count", "supervised"]).max(axis=1) - means["count"]


auc = _trials.groupby("method")["auc"].mean()
other_auc = auc.drop(["count", "proportion_matching", "supervised"]).agg(["min", "max"])
dataset_gap = _best_rival_less_count(["dataset"])
design_gap = _best_rival_less_count(["design"])
cell_gap = _best_rival_less_count(["dataset", "design"])
n_cells = len(cell_gap)
n_cells_lost = (cell_gap > 0).sum()
