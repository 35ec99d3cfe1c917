"""The margins of each unit's table, checked, where a suppressed count is a range."""

import warnings
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from bagwise.bags import midpoints, tightened

MOST_CELLS = 2500  # groups × outcomes; the time grows with the cube of this
ROUNDING = 1e-6  # of a unit's people, by which its sums may differ
MUCH_HIDDEN = 0.05  # of all people: the range of a column's sum, beyond which there is a warning


@dataclass(frozen=True)
class Margin:
    """The groups or the outcomes. Arrays have a row a unit, and a count lies in [low, high]."""

    names: pd.Index
    low: np.ndarray
    high: np.ndarray  # infinite where nothing limits it
    people: np.ndarray

    def limits(self) -> tuple[np.ndarray, np.ndarray]:
        """The least and the most that each count can be, given the others of its unit."""
        low, high = tightened(self.low, self.high, self.people)
        nearest = self.people.clip(low.sum(axis=1), high.sum(axis=1))
        unrounding = (self.people / nearest.clip(1e-300))[:, None]
        return low * unrounding, high * unrounding

    def midpoints(self) -> np.ndarray:
        return midpoints(*self.limits(), self.people)

    def imputed(self, part: float, turns: np.ndarray) -> np.ndarray:
        """Counts that add up to the people, for a `part` from 0 to 1.

        The narrowest range is filled first, to that part of what is still possible, and the widest
        takes what is left. Of equal ranges the lowest goes first, and ties go in the order of
        `turns`. All units break their ties alike, or else their ranges would average out.
        """
        low, high = self.limits()
        order = np.lexsort([np.broadcast_to(turns, low.shape), self.low, self.high - self.low])
        rooms = np.take_along_axis(high - low, order, axis=1)
        left, later = (self.people - low.sum(axis=1)).clip(0), rooms.sum(axis=1)
        counts, units = low.copy(), np.arange(len(low))
        for columns, room in zip(order.T, rooms.T, strict=True):
            later = later - room
            least, most = (left - later).clip(0, room), np.minimum(left, room)
            added = least + part * (most - least)
            counts[units, columns] += added
            left = (left - added).clip(0)
        return counts

    @property
    def has_ranges(self) -> bool:
        low, high = self.limits()
        return bool((high - low > 2 * ROUNDING * self.people[:, None]).any())

    def reordered(self, units: np.ndarray, columns: np.ndarray) -> Self:
        cells = np.ix_(units, columns)
        low, high = self.low[cells], self.high[cells]
        return type(self)(self.names[columns], low, high, self.people[units])


@dataclass(frozen=True)
class Margins:
    units: pd.Index
    groups: Margin
    outcomes: Margin

    @classmethod
    def checked(
        cls, groups: Any, outcomes: Any, groups_upper: Any, outcomes_upper: Any, totals: Any
    ) -> Self:
        """From the arguments of `TableModel.fit`."""
        units = as_frame("groups", groups).index
        by_name = isinstance(groups, pd.DataFrame | pd.Series)
        sides = {
            "groups": _ranges("groups", groups, groups_upper, units, by_name),
            "outcomes": _ranges("outcomes", outcomes, outcomes_upper, units, by_name),
        }
        if (size := sides["groups"][0].shape[1] * sides["outcomes"][0].shape[1]) > MOST_CELLS:
            raise ValueError(
                f"The table would have {size:,} cells; the limit is {MOST_CELLS:,}. Pool the "
                "smallest groups or outcomes."
            )
        people, source = _people(sides, totals, units, by_name)
        for name, (low, high) in sides.items():
            _require_sums(name, low.sum(axis=1), high.sum(axis=1), people, source)
        if not people.any():
            raise ValueError("Every unit is empty.")
        left, right = (
            Margin(low.columns, *(own.to_numpy(copy=True) for own in (low, high, people)))
            for low, high in sides.values()
        )
        return cls(units, left, right)

    def warn_if_misleading(self) -> None:
        """Some margins can be fitted, but give rates that would mislead."""
        people = self.groups.people
        sizes = people[people > 0]
        is_of_one_size = any(np.allclose(sizes, whole, rtol=ROUNDING) for whole in (1, 100))
        if is_of_one_size and not self.are_whole:
            warnings.warn(
                f"Every unit adds up to {sizes[0]:.0f}, so these look like shares. They are read "
                "as counts of people. Multiply each unit's shares by its size.",
                stacklevel=3,
            )
        for side in (self.groups, self.outcomes):
            low, high = (ends.sum(axis=0) / people.sum() for ends in side.limits())
            at = (high - low).argmax()
            if high[at] - low[at] > MUCH_HIDDEN:
                warnings.warn(
                    f"Suppressed counts leave {side.names.tolist()[at]!r} anywhere from "
                    f"{low[at]:.0%} to {high[at]:.0%} of all people. They are imputed from their "
                    "ranges alone, so the rates lean to the middle of those. Rely on the "
                    "intervals and the bounds.",
                    stacklevel=3,
                )

    @property
    def are_whole(self) -> bool:
        return not any((side.low % 1).any() for side in (self.groups, self.outcomes))


def as_frame(name: str, given: Any) -> pd.DataFrame:
    try:
        frame = pd.DataFrame(given.to_pandas() if hasattr(given, "to_pandas") else given)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be a table, with a row a unit: {error}") from None
    if frame.columns.has_duplicates:
        repeated = frame.columns[frame.columns.duplicated()][0]
        raise ValueError(f"{name} has two columns named {repeated!r}.")
    return frame


def aligned(name: str, given: Any, units: pd.Index, by_name: bool) -> pd.DataFrame:
    """A row for each unit: matched by index if both sides are pandas objects, or else in order."""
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
    """Name the first of the `wrong` cells."""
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
        raise ValueError(f"{name} must be a table of counts, with a row a unit: {error}") from None


def _counts(name: str, given: Any, units: pd.Index, by_name: bool) -> pd.DataFrame:
    frame = _numbers(name, given, units, by_name)
    values = frame.to_numpy()
    refuse_cells(name, frame, ~np.isfinite(values) | (values < 0), "which is no count.")
    return frame


def _ranges(
    name: str, lower: Any, upper: Any, units: pd.Index, by_name: bool
) -> tuple[pd.DataFrame, pd.DataFrame]:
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


def _people(
    sides: dict[str, tuple[pd.DataFrame, pd.DataFrame]], totals: Any, units: pd.Index, by_name: bool
) -> tuple[pd.Series, np.ndarray]:
    """Each unit's size, and which argument it is from."""
    if totals is not None:
        given = _counts("totals", totals, units, by_name)
        if given.shape[1] != 1:
            raise ValueError(f"totals must have one number a unit, not {given.shape[1]}.")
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
    if (differs := np.abs(nearest - size) > ROUNDING * size).any():
        at = int(differs.argmax())
        raise ValueError(
            f"Unit {people.index.tolist()[at]!r} has {size[at]:.10g} people in its {source[at]}, "
            f"but {nearest[at]:.10g} in its {name}. Add a column for those who are left over."
        )
