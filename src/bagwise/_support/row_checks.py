"""Checks of arguments with one entry a row, whose errors name the bag."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

SHARE_TOLERANCE = 1e-9


def is_missing(name: Any) -> bool:
    try:
        return name is None or bool(name != name)
    except TypeError:  # pandas.NA has no truth value
        return True


def as_shares(name: str, y: ArrayLike) -> np.ndarray:
    try:
        shares = np.asarray(y, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold shares, which are numbers: {error}.") from None
    shares = shares[:, 0] if shares.shape[1:] == (1,) else shares
    if shares.ndim not in (1, 2) or not shares.size:
        raise ValueError(f"{name} must hold one share a row, but has shape {shares.shape}.")
    return shares


@dataclass(frozen=True)
class RowChecks:
    index: np.ndarray
    names: list[Any] | None  # None if each row is its own bag

    def refuse(self, wrong: np.ndarray, message: str, *columns: Any) -> None:
        if wrong.any():
            row = int(wrong.argmax())
            bag = f"row {row}" if self.names is None else f"bag {self.names[self.index[row]]!r}"
            values = (column[row] for column in columns)
            raise ValueError(message.format(*values, bag=bag, row=row))

    def shares(self, name: str, values: np.ndarray, *, may_lack: bool = False) -> np.ndarray:
        """Each bag's share, or shares. If it `may_lack` them, they can be NaN in all its rows."""
        by_bag = values[np.unique(self.index, return_index=True)[1]]
        table = values.reshape(len(values), -1)
        has_any = np.bincount(self.index, ~np.isnan(table).all(axis=1)) > 0
        missing = may_lack & ~has_any[self.index]
        for own, first in zip(table.T, by_bag[self.index].reshape(table.shape).T, strict=True):
            self.refuse(
                np.isnan(own) & ~missing,
                name + " contains NaN for {bag}. Leave out rows with no share.",
            )
            self.refuse(
                np.abs(own - 0.5) > 0.5 + SHARE_TOLERANCE,
                name + " must hold shares between 0 and 1, but {bag} has {0:g}. "
                "Divide percentages by 100, and counts by the bag's size.",
                own,
            )
            self.refuse(
                np.abs(own - first) > SHARE_TOLERANCE,
                name + " varies within {bag}: it has both {0:.10g} and {1:.10g}. "
                "Give every row its bag's share of positives, not its own label.",
                first,
                own,
            )
        return by_bag.clip(0, 1)

    def numbers(self, name: str, given: ArrayLike, may_lack: Any = False) -> np.ndarray:
        """Finite ones, or NaN in the rows that `may_lack` one."""
        values = self._column(name, np.array(given, dtype=np.float64))
        wrong = ~np.isfinite(values) & ~(np.isnan(values) & may_lack)
        self.refuse(wrong, name + " is NaN or infinite in {bag}.")
        return values

    def labels(self, given: ArrayLike, classes: list[Any]) -> np.ndarray:
        values = self._column("labels", np.asarray(given, dtype=object))
        places = {name: place for place, name in enumerate(classes)}
        codes = np.array([-1 if is_missing(value) else places.get(value, -2) for value in values])
        message = "labels has {0!r} in {bag}. Give one of {1}, or NaN or None where it is unknown."
        self.refuse(codes == -2, message, values, [classes] * len(values))
        return codes

    def _column(self, name: str, values: np.ndarray) -> np.ndarray:
        if values.shape != self.index.shape:
            raise ValueError(
                f"{name} has shape {values.shape}, but there are {len(self.index)} rows."
            )
        return values
