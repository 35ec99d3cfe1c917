"""R × C ecological inference: a table of groups by outcomes, from its margins in many units."""

from typing import Any

import numpy as np
import pandas as pd

from bagwise.functions.transfers import fit_transfers
from bagwise.objectives.limits import LEVEL, certain_limits, rate_columns

MOST_CELLS = 2500  # groups × outcomes; the time grows with the cube of this
ROUNDING = 1e-6  # of a unit's people, by which its two sums may differ


def estimate_table(
    groups: Any, outcomes: Any, level: float = 0.9, *, by_unit: bool = False
) -> pd.DataFrame:
    """How many of each group had each outcome, when each unit shows only the two sets of totals.

    Parameters
    ----------
    groups, outcomes : DataFrames or arrays of counts, with a row for each unit
        Such as each precinct's voters by race, and its votes by candidate. A unit's two sums must
        be equal: add a column for whoever is left over. Frames have the same index.
    level : float, default=0.9
        Of the intervals.
    by_unit : bool, default=False
        Give each unit's own table, with its index in a first column, `unit`.

    Returns
    -------
    DataFrame
        A row for each `group` and `outcome`. `count` adds up to both sets of totals, and `rate` is
        its share of the group, or NaN for an empty one. `low` and `high` are the rate's interval.
        `least` and `most` are what the totals alone allow, and hold for certain.
    """
    LEVEL.check("level", level)
    left, right = _checked(groups, outcomes)
    members, counts = left.to_numpy(), right.to_numpy()
    people = members.sum(axis=1)
    units, rows, columns = people > 0, members.any(axis=0), counts.any(axis=0)
    counts = counts * (people / counts.sum(axis=1).clip(1e-300))[:, None]
    found = fit_transfers(members[units][:, rows], counts[units][:, columns])
    cells = np.zeros((*members.shape, counts.shape[1]))
    doubt = np.zeros(cells.shape[1:])
    cells[np.ix_(units, rows, columns)], doubt[np.ix_(rows, columns)] = found.cells, found.doubt

    members = members[:, :, None]
    least, most = certain_limits(members, people[:, None, None], counts[:, None], counts[:, None])
    # Each cell also strays from its group's rate, as far as the rest of its unit can make up for
    # it.
    alone = cells * (1 - cells / members.clip(1e-300)).clip(0) * (1 + found.correlation * members)
    variances = alone * (1 - alone / alone.sum(axis=1, keepdims=True).clip(1e-300))
    levels = [left.index, left.columns, right.columns]
    if not by_unit:
        members, cells, least, most, variances = (
            part.sum(axis=0) for part in (members, cells, least, most, variances)
        )
    names = pd.MultiIndex.from_product([range(len(own)) for own in levels[not by_unit :]]).codes
    keys = zip(
        ("unit", "group", "outcome")[not by_unit :], levels[not by_unit :], names, strict=True
    )
    return pd.DataFrame(
        {
            **{name: own.to_flat_index()[codes] for name, own, codes in keys},
            "count": cells.ravel(),
            **rate_columns(members, cells, variances + doubt * members**2, (least, most), level),
        }
    )


def _checked(groups: Any, outcomes: Any) -> tuple[pd.DataFrame, pd.DataFrame]:
    left, right = _counts("groups", groups), _counts("outcomes", outcomes)
    if len(left) != len(right):
        raise ValueError(f"groups has {len(left)} units, but outcomes has {len(right)}.")
    if (
        isinstance(groups, pd.DataFrame)
        and isinstance(outcomes, pd.DataFrame)
        and not left.index.equals(right.index)
    ):
        if left.index.has_duplicates or not left.index.isin(right.index).all():
            raise ValueError(
                "groups and outcomes have different indexes. Give both the same units."
            )
        right = right.loc[left.index]
    if (size := left.shape[1] * right.shape[1]) > MOST_CELLS:
        raise ValueError(
            f"The table would have {size:,} cells; the limit is {MOST_CELLS:,}. Pool the "
            "smallest groups or outcomes."
        )
    people, counted = left.to_numpy().sum(axis=1), right.to_numpy().sum(axis=1)
    if (differs := np.abs(people - counted) > ROUNDING * people).any():
        at = int(differs.argmax())
        raise ValueError(
            f"Unit {left.index.tolist()[at]!r} has {people[at]:.10g} people in its groups, but "
            f"{counted[at]:.10g} in its outcomes. Add a column for those who are left over."
        )
    if not people.any():
        raise ValueError("Every unit is empty.")
    return left, right


def _counts(name: str, given: Any) -> pd.DataFrame:
    try:
        frame = pd.DataFrame(given.to_pandas() if hasattr(given, "to_pandas") else given).astype(
            float
        )
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be a table of counts, with a row a unit: {error}") from None
    if frame.columns.has_duplicates:
        raise ValueError(
            f"{name} has two columns named {frame.columns[frame.columns.duplicated()][0]!r}."
        )
    values = frame.to_numpy()
    for row, column in np.argwhere(~np.isfinite(values) | (values < 0))[:1]:
        place = f"unit {frame.index.tolist()[row]!r}, column {frame.columns.tolist()[column]!r}"
        raise ValueError(f"{name} has {values[row, column]:g} in {place}, which is no count.")
    return frame
