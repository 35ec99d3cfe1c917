"""Differences between methods that met the same bags."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
from scipy.stats import t as student

LEVEL = 0.05
COLUMNS = ["method", "other", "difference", "low", "high", "cells_ahead", "cells"]


def student_margin(values: pd.Series | pd.DataFrame) -> Any:
    """Half the width of Student's 95% interval for the mean, or for each column's."""
    return student.ppf(1 - LEVEL / 2, len(values) - 1) * values.sem()


def differences(
    trials: pd.DataFrame, pairs: Sequence[Sequence[str]], cell: list[str], metric: str = "auc"
) -> pd.DataFrame:
    """Each pair's mean difference over the trials, with Student's 95% interval."""
    values, rows = trials.pivot(index=[*cell, "seed"], columns="method", values=metric), []
    for method, other in pairs:
        gaps = values[method] - values[other]
        mean, margin = gaps.mean(), student_margin(gaps)
        ahead = gaps.groupby(cell).mean() * (-1 if metric == "log_loss" else 1) > 0
        rows.append([method, other, mean, mean - margin, mean + margin, ahead.sum(), len(ahead)])
    return pd.DataFrame(rows, columns=COLUMNS)
