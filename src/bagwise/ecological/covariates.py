"""The units' covariates as a matrix of numbers."""

from typing import Any

import numpy as np
import pandas as pd

from bagwise.ecological.margins import Margins, aligned, refuse_cells

MOST_COEFFICIENTS = 4000  # columns × groups × (outcomes − 1); the time grows with the cube of this


def covariate_matrix(given: Any, margins: Margins, by_name: bool, per_column: int) -> np.ndarray:
    """A standardised column for each number, and an indicator for each level of a category.

    A covariate that is the same in every unit gets no column. `per_column` is how many
    coefficients each column brings. Empty units count for nothing, and get zeros.
    """
    units, peopled = margins.units, margins.groups.people > 0
    if given is None:
        return np.empty((len(units), 0))
    frame = aligned("covariates", given, units, by_name)[peopled].infer_objects()
    gaps = (frame.isna() | frame.isin([np.inf, -np.inf])).to_numpy()
    refuse_cells("covariates", frame, gaps, "but every unit needs a value. Fill the gap.")
    varying = [values for _, values in frame.items() if values.nunique() > 1]
    widths = [1 if _is_number(values) else values.astype(str).nunique() for values in varying]
    if sum(widths) * per_column > MOST_COEFFICIENTS:
        widest = varying[int(np.argmax(widths))]
        raise ValueError(
            f"The covariates would need {sum(widths) * per_column:,} coefficients; the limit is "
            f"{MOST_COEFFICIENTS:,}. {widest.name!r} has {widest.nunique():,} values. Pool them, "
            "or use fewer covariates."
        )
    matrix = np.zeros((len(units), sum(widths)))
    matrix[peopled] = np.column_stack([np.empty((len(frame), 0)), *map(_columns, varying)])
    return matrix


def _is_number(values: pd.Series) -> bool:
    return values.dtype.kind in "iuf"


def _columns(values: pd.Series) -> np.ndarray:
    if _is_number(values):
        numbers = values.to_numpy(dtype=float)
        return (numbers - numbers.mean()) / numbers.std()
    return pd.get_dummies(values.astype(str)).to_numpy(dtype=float)
