"""What the studies share: Goodman's regression with intervals, and how estimates are judged."""

import numpy as np
import pandas as pd
from scipy.special import ndtri

from bagwise.ecological import rivals

LEVEL = 0.9
ROUNDING = 1e-9  # a true rate may lie on a certain bound, and so on an interval's end
FEWEST_PEOPLE = 20  # of a group in one unit or area, for its rate there to be judged


def goodman(groups: np.ndarray, outcomes: np.ndarray) -> pd.DataFrame:
    """A row for each group and outcome. `low` and `high` are the coefficient's, cut to [0, 1]."""
    coefficients, errors = rivals.goodman_coefficients(groups, outcomes)
    reach = ndtri((1 + LEVEL) / 2) * errors
    found = {
        "rate": rivals.goodman(groups, outcomes),
        "low": coefficients - reach,
        "high": coefficients + reach,
    }
    return pd.DataFrame({name: values.ravel().clip(0, 1) for name, values in found.items()})


def error_index(estimated: np.ndarray, true: np.ndarray) -> float:
    """The percentage of people whom a table of counts puts in the wrong cell."""
    return 50 * np.abs(estimated.ravel() - true.ravel()).sum() / true.sum()


def interval_measures(rates: pd.DataFrame) -> dict[str, float]:
    """Of `low` and `high` against `truth`; NaN for a method that gives no intervals.

    `coverage` and `width` are fractions. `interval_score` is in percentage points: the width, plus
    20 times any distance by which the 90% interval misses. A missing interval covers nothing.
    """
    if "low" not in rates:
        return {"coverage": np.nan, "width": np.nan, "interval_score": np.nan}
    low, high, truth = (rates[name] for name in ("low", "high", "truth"))
    miss = (low - truth).clip(lower=0) + (truth - high).clip(lower=0)
    return {
        "coverage": (miss <= ROUNDING).mean(),
        "width": (high - low).mean(skipna=False),
        "interval_score": 100 * (high - low + 2 / (1 - LEVEL) * miss).mean(skipna=False),
    }
