"""The figures of the study `classes`."""

import json

import pandas as pd

from docs.figures._reference import REFERENCE, read

_trials = read("classes/trials")
_CELL = ["dataset", "design"]


def _count_less_rival(metric: str, keys: list[str]) -> pd.Series:
    return _trials.pivot_table(metric, keys, "method").eval("count - proportion_matching")


cell_lead = _count_less_rival("accuracy", _CELL)
n_cells, n_cells_led = len(cell_lead), (cell_lead > 0).sum()
_trial_lead = _count_less_rival("accuracy", [*_CELL, "seed"])
n_trials, n_trials_led = len(_trial_lead), (_trial_lead > 0).sum()
lead_in_points = 100 * _trial_lead.mean()
n_cells_separated = n_cells - (REFERENCE / "classes/table.tex").read_text().count(r"\underline")
log_loss_gap = _count_less_rival("log_loss", _CELL)
n_lower_log_loss = (log_loss_gap < 0).sum()

_penalty = _trials["settings"].map(lambda settings: json.loads(settings)["penalty"])
_smallest_in_grid = _trials["method"].map({"count": 1e-3, "proportion_matching": 1e-7})
n_smallest_penalty = (_penalty == _smallest_in_grid).groupby(_trials["method"]).sum()

_seconds = _trials.pivot_table("cpu_seconds", _CELL, "method")
time_ratio = _seconds["count"].sum() / _seconds["proportion_matching"].sum()
largest_time_ratio = _seconds.eval("count / proportion_matching").max()
