"""The margins of each unit's table, and their validation. A suppressed count is a range."""

import warnings
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from bagwise.bags import midpoints, tightened

MAX_CELLS = 2500  # groups × outcomes; the time grows with its cube
SUM_TOLERANCE = 1e-6  # the relative amount by which a unit's two sums may differ
# There is a warning if suppression leaves a column's share of all people more uncertain than this.
WIDE_RANGE = 0.05


@dataclass(frozen=True)
class Margin:
    """The group counts or the outcome counts, as units × columns. Each lies in [low, high]."""

    names: pd.Index
    low: np.ndarray
    high: np.ndarray  # infinite where no upper limit was given
    people: np.ndarray  # each unit's size

    def limits(self) -> tuple[np.ndarray, np.ndarray]:
        """The range of each count, tightened by the requirement that a unit's sum is its size."""
        low, high = tightened(self.low, self.high, self.people)
        nearest_sums = self.people.clip(low.sum(axis=1), high.sum(axis=1))
        rounding_correction = (self.people / nearest_sums.clip(1e-300))[:, None]
        return low * rounding_correction, high * rounding_correction

    def midpoints(self) -> np.ndarray:
        return midpoints(*self.limits(), self.people)

    def imputed(self, fraction: float, tie_order: np.ndarray) -> np.ndarray:
        """One imputation of the counts, in which each unit's add up to its size.

        A unit's counts are imputed one at a time, from the narrowest range to the widest. Each is
        set this `fraction` of the way up the range that is still feasible, and the last takes the
        remainder. Among ranges of equal width the lowest comes first, and then `tie_order` decides.
        Every unit breaks ties in the same way. Otherwise the imputation errors would cancel over
        the units, and the imputations would understate the uncertainty of the totals.
        """
        low, high = self.limits()
        order = np.lexsort([np.broadcast_to(tie_order, low.shape), self.low, self.high - self.low])
        widths = np.take_along_axis(high - low, order, axis=1)
        unassigned, later_widths = (self.people - low.sum(axis=1)).clip(0), widths.sum(axis=1)
        counts, units = low.copy(), np.arange(len(low))
        for columns, width in zip(order.T, widths.T, strict=True):
            later_widths = later_widths - width
            least, most = (unassigned - later_widths).clip(0, width), np.minimum(unassigned, width)
            added = least + fraction * (most - least)
            counts[units, columns] += added
            unassigned = (unassigned - added).clip(0)
        return counts

    @property
    def has_ranges(self) -> bool:
        low, high = self.limits()
        return bool((high - low > 2 * SUM_TOLERANCE * self.people[:, None]).any())

    def reordered(self, units: np.ndarray, columns: np.ndarray) -> Self:
        cells = np.ix_(units, columns)
        low, high = self.low[cells], self.high[cells]
        return type(self)(self.names[columns], low, high, self.people[units])


@dataclass(frozen=True)
class Margins:
    """Both margins of every unit."""

    units: pd.Index
    groups: Margin
    outcomes: Margin

    @classmethod
    def checked(
        cls, groups: Any, outcomes: Any, groups_upper: Any, outcomes_upper: Any, totals: Any
    ) -> Self:
        """Validate and align the arguments of `TableModel.fit`."""
        units = as_frame("groups", groups).index
        by_name = isinstance(groups, pd.DataFrame | pd.Series)
        sides = {
            "groups": _ranges("groups", groups, groups_upper, units, by_name),
            "outcomes": _ranges("outcomes", outcomes, outcomes_upper, units, by_name),
        }
        if (size := sides["groups"][0].shape[1] * sides["outcomes"][0].shape[1]) > MAX_CELLS:
            raise ValueError(
                f"The table would have {size:,} cells; the limit is {MAX_CELLS:,}. Pool the "
                "smallest groups or outcomes."
            )
        people, source = _unit_sizes(sides, totals, units, by_name)
        for name, (low, high) in sides.items():
            _require_sums(name, low.sum(axis=1), high.sum(axis=1), people, source)
        if not people.any():
            raise ValueError("Every unit is empty.")
        group_margin, outcome_margin = (
            Margin(low.columns, *(part.to_numpy(copy=True) for part in (low, high, people)))
            for low, high in sides.values()
        )
        return cls(units, group_margin, outcome_margin)

    def warn_if_misleading(self) -> None:
        """Warn if the counts look like shares, or if much of a column is suppressed."""
        people = self.groups.people
        sizes = people[people > 0]
        sums_look_like_shares = any(
            np.allclose(sizes, total, rtol=SUM_TOLERANCE) for total in (1, 100)
        )
        if sums_look_like_shares and not self.are_integers:
            warnings.warn(
                f"Every unit adds up to {sizes[0]:.0f}, so these look like shares. They are read "
                "as counts of people. Multiply each unit's shares by its size.",
                stacklevel=3,
            )
        for side in (self.groups, self.outcomes):
            low, high = (limit.sum(axis=0) / people.sum() for limit in side.limits())
            at = (high - low).argmax()
            if high[at] - low[at] > WIDE_RANGE:
                warnings.warn(
                    f"Suppressed counts leave {side.names.tolist()[at]!r} anywhere from "
                    f"{low[at]:.0%} to {high[at]:.0%} of all people. They are imputed from their "
                    "ranges alone, so the estimates are biased toward the middle of those ranges. "
                    "Rely on the intervals and the bounds.",
                    stacklevel=3,
                )

    @property
    def are_integers(self) -> bool:
        return not any((side.low % 1).any() for side in (self.groups, self.outcomes))


def as_frame(name: str, given: Any) -> pd.DataFrame:
    try:
        frame = pd.DataFrame(given.to_pandas() if hasattr(given, "to_pandas") else given)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be a table, with a row for each unit: {error}") from None
    if frame.columns.has_duplicates:
        repeated = frame.columns[frame.columns.duplicated()][0]
        raise ValueError(f"{name} has two columns named {repeated!r}.")
    return frame


def aligned(name: str, given: Any, units: pd.Index, by_name: bool) -> pd.DataFrame:
    """`given` as a frame whose index is `units`.

    Its rows are matched by index if it is a pandas object and `by_name` says that `groups` was one
    too. Otherwise they are matched by position.
    """
    frame = as_frame(name, given)
    if len(frame) != len(units):
        raise ValueError(f"groups has {len(units)} units, but {name} has {len(frame)}.")
    has_index = by_name and isinstance(given, pd.DataFrame | pd.Series)
    if not has_index or frame.index.equals(units):
        return frame.set_axis(units)
    if units.has_duplicates or not units.isin(frame.index).all():
        raise ValueError(f"groups and {name} have different indexes. Give both the same units.")
    return frame.loc[units]


def refuse_cells(name: str, frame: pd.DataFrame, wrong: np.ndarray, reason: str) -> None:
    """Raise an error that names the first of the `wrong` cells, if there is one."""
    if wrong.any():
        row, column = np.argwhere(wrong)[0]
        place = f"unit {frame.index.tolist()[row]!r}, column {frame.columns.tolist()[column]!r}"
        value = frame.iat[row, column]
        shown = f"{value:g}" if isinstance(value, float) else value
        raise ValueError(f"{name} has {shown} in {place}, {reason}")


def _numbers(name: str, given: Any, units: pd.Index, by_name: bool) -> pd.DataFrame:
    frame = aligned(name, given, units, by_name)
    try:
        return frame.astype(float)
    except (TypeError, ValueError) as error:
        message = f"{name} must be a table of counts, with one row for each unit: {error}"
        raise ValueError(message) from None


def _counts(name: str, given: Any, units: pd.Index, by_name: bool) -> pd.DataFrame:
    frame = _numbers(name, given, units, by_name)
    values = frame.to_numpy()
    refuse_cells(name, frame, ~np.isfinite(values) | (values < 0), "which is not a count.")
    return frame


def _ranges(
    name: str, lower: Any, upper: Any, units: pd.Index, by_name: bool
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The lower and upper limits of each count. They are equal where `upper` is missing."""
    low = _counts(name, lower, units, by_name)
    if upper is None:
        return low, low
    high = _numbers(f"{name}_upper", upper, units, by_name)
    if isinstance(upper, pd.DataFrame) and isinstance(lower, pd.DataFrame):
        if set(high) != set(low):
            raise ValueError(f"{name}_upper has the columns {list(high)}, but {name} {list(low)}.")
        high = high[low.columns]
    elif high.shape != low.shape:
        raise ValueError(f"{name}_upper has the shape {high.shape}, but {name} {low.shape}.")
    high = low.mask(high.notna().to_numpy(), high.to_numpy())
    refuse_cells(f"{name}_upper", high, (high < low).to_numpy(), f"which is less than in {name}.")
    return low, high


def _unit_sizes(
    sides: dict[str, tuple[pd.DataFrame, pd.DataFrame]], totals: Any, units: pd.Index, by_name: bool
) -> tuple[pd.Series, np.ndarray]:
    """Each unit's size, and the name of the argument that it was taken from."""
    if totals is not None:
        given = _counts("totals", totals, units, by_name)
        if given.shape[1] != 1:
            raise ValueError(f"totals must have one number for each unit, not {given.shape[1]}.")
        return given.iloc[:, 0], np.full(len(units), "totals")
    sums = {name: low.sum(axis=1) for name, (low, _) in sides.items()}
    is_exact = {name: (low == high).all(axis=1).to_numpy() for name, (low, high) in sides.items()}
    if (unknown := ~is_exact["groups"] & ~is_exact["outcomes"]).any():
        raise ValueError(
            f"Unit {units.tolist()[unknown.argmax()]!r} has suppressed counts among both its "
            "groups and its outcomes, so its size is unknown. Give `totals`."
        )
    people = sums["groups"].where(is_exact["groups"], sums["outcomes"].to_numpy())
    return people, np.where(is_exact["groups"], "groups", "outcomes")


def _require_sums(
    name: str, low: pd.Series, high: pd.Series, people: pd.Series, source: np.ndarray
) -> None:
    size = people.to_numpy()
    nearest = size.clip(low.to_numpy(), high.to_numpy())
    if (differs := np.abs(nearest - size) > SUM_TOLERANCE * size).any():
        at = int(differs.argmax())
        raise ValueError(
            f"Unit {people.index.tolist()[at]!r} has {size[at]:.10g} people in its {source[at]}, "
            f"but {nearest[at]:.10g} in its {name}. Add a column for those who are left over."
        )
