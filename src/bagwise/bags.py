"""Which rows are in which bag, and what is known of each bag's outcome."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csc_array

SHARE_TOLERANCE = 1e-9


@dataclass(frozen=True)
class Partition:
    """Rows in bags, which are numbered from 0 in order of first appearance."""

    index: np.ndarray  # each row's bag
    sizes: np.ndarray  # each bag's number of rows

    def __len__(self) -> int:
        return len(self.sizes)

    def sums(self, rows: np.ndarray) -> np.ndarray:
        """Each bag's sum of the rows of a matrix, in the matrix's own precision."""
        n_rows = len(self.index)
        entries = (np.ones(n_rows, rows.dtype), self.index, np.arange(n_rows + 1))
        return csc_array(entries, shape=(len(self), n_rows)) @ rows

    def means(self, values: np.ndarray) -> np.ndarray:
        """Each bag's mean of one value a row."""
        return np.bincount(self.index, weights=values, minlength=len(self)) / self.sizes

    def subset(self, rows: np.ndarray) -> Self:
        """These rows, which are whole bags, as if no others had been given."""
        index, kept = number_bags(self.index[rows], len(rows))
        by_bag = {name: value[kept] for name, value in vars(self).items() if value is not None}
        return replace(self, **{**by_bag, "index": index})


@dataclass(frozen=True)
class BagLabels(Partition):
    """Multiple-instance labels: a bag is positive if any of its rows is. A label is no share."""

    positive: np.ndarray  # for each bag

    @property
    def y(self) -> np.ndarray:
        return self.positive[self.index].astype(float)

    @property
    def informative(self) -> bool:
        return bool(self.positive.any() and not self.positive.all())


@dataclass(frozen=True)
class Observations(Partition):
    """All that is known of the outcome. One value goes through fit, split, score and quality."""

    shares: np.ndarray  # each bag's share of positives: its label proportion
    totals: np.ndarray | None = None  # the size of each whole group, if its rows are a sample

    @classmethod
    def from_rows(
        cls, y: ArrayLike, bags: ArrayLike | None, totals: ArrayLike | None = None
    ) -> Self:
        """Check and group one share and one bag id a row. Without ids, each row is a bag."""
        shares = _as_shares(y)
        if bags is None:
            index = np.arange(len(shares))
            names: Any = range(len(shares))
        else:
            index, names = number_bags(bags, len(shares))
        kind = "row" if bags is None else "bag"

        outside = ~((shares >= -SHARE_TOLERANCE) & (shares <= 1 + SHARE_TOLERANCE))
        if outside.any():
            row = outside.argmax()
            where = f"{kind} {names[index[row]]!r}"
            if np.isnan(shares[row]):
                raise ValueError(f"y contains NaN for {where}. Leave out rows with no share.")
            raise ValueError(
                f"y must hold shares between 0 and 1, but {where} has {shares[row]:g}. "
                "Divide percentages by 100, and counts by the bag's size."
            )
        _, first_rows, sizes = np.unique(index, return_index=True, return_counts=True)
        bag_shares = shares[first_rows]
        varies = np.abs(shares - bag_shares[index]) > SHARE_TOLERANCE
        if varies.any():
            row = varies.argmax()
            raise ValueError(
                f"y varies within bag {names[index[row]]!r}: it has both "
                f"{bag_shares[index[row]]:.10g} and {shares[row]:.10g}. "
                "Give every row its bag's share of positives, not its own label."
            )
        observed = cls(index, sizes, bag_shares.clip(0, 1))
        return observed if totals is None else replace(observed, totals=_totals(totals, observed))

    @property
    def y(self) -> np.ndarray:
        return self.shares[self.index]

    @property
    def informative(self) -> bool:
        """Whether any two shares differ."""
        return bool(np.ptp(self.shares) > SHARE_TOLERANCE)

    def require_informative(self) -> None:
        if len(self) < 2:
            raise ValueError("Nothing can be learnt from one bag or 1 sample: give at least two.")
        if not self.informative:
            raise ValueError(
                f"All shares are equal ({self.shares[0]:g}), so, as with only one class, nothing "
                "can be learnt. At least two bags must have different shares."
            )


Bags = Observations  # its name in release 0.1, which users' methods import


def require_ids(bags: ArrayLike | None) -> ArrayLike:
    """Refuse to split or score without the bags, which scikit-learn drops unless told not to."""
    if bags is None:
        raise ValueError(
            "The bags are needed here. Pass bags=...; inside GridSearchCV or cross_val_score, "
            "also call sklearn.set_config(enable_metadata_routing=True)."
        )
    return bags


def number_bags(bags: ArrayLike, n_rows: int) -> tuple[np.ndarray, list[Any]]:
    """Each row's bag as a number, in order of first appearance, and the id behind each number."""
    if isinstance(bags, list | tuple) and all(isinstance(name, tuple) for name in bags):
        ids = np.fromiter(bags, dtype=object, count=len(bags))  # ids of several parts
    else:
        ids = np.asarray(bags, dtype=object)
    if ids.ndim == 2 and ids.shape[1] == 1:
        ids = ids[:, 0]
    if ids.ndim != 1:
        raise ValueError(f"bags must hold one id a row, but has shape {ids.shape}.")
    if len(ids) != n_rows:
        raise ValueError(
            f"bags has length {len(ids)}, but there are {n_rows} rows. Give one id a row."
        )
    numbers: dict[Any, int] = {}
    try:
        index = np.array([numbers.setdefault(name, len(numbers)) for name in ids], dtype=np.intp)
    except TypeError as error:
        raise ValueError(f"bags must hold ids such as numbers or text: {error}.") from None
    for name, number in numbers.items():
        if _is_missing(name):
            row = (index == number).argmax()
            raise ValueError(f"bags has a missing id ({name}) in row {row}. Every row needs a bag.")
    return index, list(numbers)


def _is_missing(name: Any) -> bool:
    try:
        return name is None or bool(name != name)
    except TypeError:  # pandas.NA has no truth value
        return True


def _as_shares(y: ArrayLike) -> np.ndarray:
    try:
        shares = np.asarray(y, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"y must hold shares, which are numbers: {error}.") from None
    if shares.ndim != 1 or not len(shares):
        raise ValueError(f"y must hold one share a row, but has shape {shares.shape}.")
    return shares


def _totals(totals: ArrayLike, bags: Partition) -> np.ndarray:
    """Check one total a row, and return one a bag."""
    values = np.asarray(totals, dtype=np.float64)
    if values.shape != bags.index.shape:
        raise ValueError(f"totals has shape {values.shape}, but there are {len(bags.index)} rows.")
    by_bag = bags.means(values)
    for wrong, cause in [
        (~np.isfinite(values), "is NaN or infinite"),
        (~np.isclose(values, by_bag[bags.index]), "varies within its bag"),
        (values.round() < bags.sizes[bags.index], "is less than the number of rows in its bag"),
    ]:
        if wrong.any():
            raise ValueError(f"The total of row {wrong.argmax()} {cause}.")
    return by_bag
