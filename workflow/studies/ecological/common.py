"""What the two studies share: Goodman's regression, and how an interval is judged."""

import numpy as np
import pandas as pd
from scipy.special import ndtri

LEVEL = 0.9
ROUNDING = 1e-9  # a true rate may lie on a certain bound, and so on an interval's end


def goodman(groups: np.ndarray, outcomes: np.ndarray) -> pd.DataFrame:
    """Least squares of the units' shares of outcomes on their make-up, weighted by their people.

    A row for each group and outcome, with `rate`, `low` and `high` cut to [0, 1]. A group's rates
    are then scaled to sum to 1.
    """
    root = np.sqrt(groups.sum(axis=1, keepdims=True))
    x, y = groups / root, outcomes / root
    inverse = np.linalg.pinv(x)
    rates = inverse @ y
    noise = np.square(y - x @ rates).sum(axis=0) / max(1, len(x) - x.shape[1])
    reach = ndtri((1 + LEVEL) / 2) * np.sqrt(np.outer(np.square(inverse).sum(axis=1), noise))
    cut = rates.clip(ROUNDING, 1)
    found = {
        "rate": cut / cut.sum(axis=1, keepdims=True),
        "low": rates - reach,
        "high": rates + reach,
    }
    return pd.DataFrame({name: values.ravel().clip(0, 1) for name, values in found.items()})


def interval_measures(rates: pd.DataFrame) -> dict[str, float]:
    """Of `low` and `high` against `truth`; NaN for a method that gives no intervals."""
    if "low" not in rates:
        return {"coverage": np.nan, "width": np.nan}
    covered = rates["truth"].between(rates["low"] - ROUNDING, rates["high"] + ROUNDING)
    return {"coverage": covered.mean(), "width": (rates["high"] - rates["low"]).mean()}
