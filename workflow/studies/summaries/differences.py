"""Differences between methods that met the same bags."""

from collections.abc import Sequence

import pandas as pd
from scipy.stats import t as student

COLUMNS = ["method", "other", "difference", "low", "high", "cells_ahead", "cells"]


def differences(
    trials: pd.DataFrame, pairs: Sequence[Sequence[str]], cell: list[str], metric: str = "auc"
) -> pd.DataFrame:
    """Each pair's mean difference over the trials, with Student's 95% interval."""
    values, rows = trials.pivot(index=[*cell, "seed"], columns="method", values=metric), []
    for method, other in pairs:
        gaps = values[method] - values[other]
        mean, margin = gaps.mean(), student.ppf(0.975, len(gaps) - 1) * gaps.sem()
        ahead = gaps.groupby(cell).mean() * (-1 if metric == "log_loss" else 1) > 0
        rows.append([method, other, mean, mean - margin, mean + margin, ahead.sum(), len(ahead)])
    return pd.DataFrame(rows, columns=COLUMNS)
