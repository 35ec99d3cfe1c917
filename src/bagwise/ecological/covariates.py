"""The design matrix of the units' covariates."""

from typing import Any

import numpy as np
import pandas as pd

from bagwise.ecological.margins import Margins, aligned, refuse_cells

MAX_COEFFICIENTS = 4000  # columns × groups × (outcomes − 1); the time grows with its cube


def covariate_matrix(given: Any, margins: Margins, by_name: bool, per_column: int) -> np.ndarray:
    """A standardised column for each numeric covariate, and an indicator for each factor level.

    A constant covariate gets no column. Units with no people are ignored, and their rows are 0.
    `per_column` is the number of coefficients that each column adds to the regression.
    """
    units, has_people = margins.units, margins.groups.people > 0
    if given is None:
        return np.empty((len(units), 0))
    frame = aligned("covariates", given, units, by_name)[has_people].infer_objects()
    is_missing = (frame.isna() | frame.isin([np.inf, -np.inf])).to_numpy()
    refuse_cells("covariates", frame, is_missing, "but every unit needs a value. Fill the gap.")
    varying = [values for _, values in frame.items() if values.nunique() > 1]
    n_columns = [1 if _is_number(values) else values.astype(str).nunique() for values in varying]
    if sum(n_columns) * per_column > MAX_COEFFICIENTS:
        largest = varying[int(np.argmax(n_columns))]
        raise ValueError(
            f"The covariates would need {sum(n_columns) * per_column:,} coefficients; the limit is "
            f"{MAX_COEFFICIENTS:,}. {largest.name!r} has {largest.nunique():,} values. Pool them, "
            "or use fewer covariates."
        )
    matrix = np.zeros((len(units), sum(n_columns)))
    matrix[has_people] = np.column_stack([np.empty((len(frame), 0)), *map(_columns, varying)])
    return matrix


def _is_number(values: pd.Series) -> bool:
    return values.dtype.kind in "iuf"


def _columns(values: pd.Series) -> np.ndarray:
    if _is_number(values):
        numbers = values.to_numpy(dtype=float)
        return (numbers - numbers.mean()) / numbers.std()
    return pd.get_dummies(values.astype(str)).to_numpy(dtype=float)
