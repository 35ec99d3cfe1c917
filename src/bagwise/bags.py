"""Which rows are in which bag, and what is known of each bag's outcome."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csc_array

SHARE_TOLERANCE = 1e-9
SUM_TOLERANCE = 1e-3  # shares that are rounded to four places still sum to 1
ROUNDED_SHARE = 1e-4  # by which labels may outnumber a count
BY_ROW = ("index", "weights", "labels")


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
        known = {name: value for name, value in vars(self).items() if value is not None}
        cut = {name: value[rows if name in BY_ROW else kept] for name, value in known.items()}
        return replace(self, **{**cut, "index": index})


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

    shares: np.ndarray  # each bag's label proportion; of shape (bags, K) for over two outcomes
    totals: np.ndarray | None = None  # the size of each whole group, if its rows are a sample
    upper: np.ndarray | None = None  # the share is known only to lie between `shares` and this
    weights: np.ndarray | None = None  # how many people each row stands for
    labels: np.ndarray | None = None  # each row's own outcome, from 0, or −1 if it is unknown

    @classmethod
    def from_rows(
        cls,
        y: ArrayLike,
        bags: ArrayLike | None,
        totals: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        labels: ArrayLike | None = None,
        y_upper: ArrayLike | None = None,
        classes: Sequence[Any] | None = None,
    ) -> Self:
        """Check and group arguments with one entry a row. Without ids, each row is a bag.

        `classes` are the outcomes as `labels` names them, if not 0, 1 and so on.
        """
        shares = _as_shares("y", y)
        index, names = (
            number_bags(bags, len(shares)) if bags is not None else (np.arange(len(shares)), None)
        )
        rows = _Rows(index, names)
        shares = rows.shares("y", shares)
        if shares.ndim == 2:
            sums = shares.sum(axis=1)
            rows.refuse(
                np.abs(sums - 1)[index] > SUM_TOLERANCE,
                "The shares of {bag} sum to {0:.6g}, not 1. Add a column for the rest.",
                sums[index],
            )
            shares = shares[:, 1] / sums if shares.shape[1] == 2 else shares / sums[:, None]
        observed = cls(index, np.bincount(index), shares)
        if sample_weight is not None:
            weights = rows.numbers("sample_weight", sample_weight)
            rows.refuse(weights < 0, "sample_weight is negative in {bag}: {0:g}.", weights)
            if not weights.any():
                raise ValueError("Every sample_weight is zero, so there is nobody to learn from.")
            observed = replace(observed, weights=weights)
        if totals is not None:
            values, people = rows.numbers("totals", totals), observed.people
            by_bag = observed.means(values)
            rows.refuse(~np.isclose(values, by_bag[index]), "totals varies within {bag}.")
            too_few = "The total of {bag} is less than the number of rows in it, or of people."
            rows.refuse(values + 0.5 < people[index], too_few)
            observed = replace(observed, totals=np.maximum(by_bag, people))
        if y_upper is not None:
            upper = _as_shares("y_upper", y_upper)
            if upper.shape != index.shape or np.size(y) > len(index):
                raise ValueError("y_upper needs two outcomes: y and it must hold one share a row.")
            upper = rows.shares("y_upper", np.where(np.isnan(upper), observed.y, upper))
            rows.refuse((upper < shares - SHARE_TOLERANCE)[index], "y_upper is below y for {bag}.")
            observed = replace(observed, upper=np.maximum(upper, shares))
        if labels is not None:
            classes = list(range(observed.n_outcomes) if classes is None else classes)
            observed = replace(observed, labels=rows.labels(labels, classes))
            known, most = observed.known_counts, observed.count_limits[1]
            for k, name in enumerate(classes):
                message = "{bag} has {0:g} people labelled {2!r}, but a count of only {1:g}."
                over = known[:, k] > most[:, k] + ROUNDED_SHARE * observed.group_sizes
                rows.refuse(
                    over[index],
                    "The " + message,
                    known[index, k],
                    most[index, k],
                    [name] * len(index),
                )
        return observed

    @property
    def y(self) -> np.ndarray:
        return self.shares[self.index]

    @property
    def n_outcomes(self) -> int:
        return 2 if self.shares.ndim == 1 else self.shares.shape[1]

    @property
    def row_weights(self) -> np.ndarray:
        return np.ones(len(self.index)) if self.weights is None else self.weights

    @property
    def people(self) -> np.ndarray:
        """How many each bag's rows stand for."""
        return np.bincount(self.index, self.weights).astype(float)

    @property
    def group_sizes(self) -> np.ndarray:
        """How many each bag's share is of."""
        return self.people if self.totals is None else self.totals * (self.people > 0)

    @property
    def count_limits(self) -> tuple[np.ndarray, np.ndarray]:
        """The least and the greatest count of each outcome in each group."""
        low = high = self.shares
        if low.ndim == 1:
            upper = low if self.upper is None else self.upper
            low, high = np.column_stack([1 - upper, low]), np.column_stack([1 - low, upper])
        return low * self.group_sizes[:, None], high * self.group_sizes[:, None]

    @property
    def known(self) -> np.ndarray:
        """For each row and outcome, the people who are known to have it."""
        labels = np.full(len(self.index), -1) if self.labels is None else self.labels
        return (labels[:, None] == np.arange(self.n_outcomes)) * self.row_weights[:, None]

    @property
    def known_counts(self) -> np.ndarray:
        return self.sums(self.known)

    @property
    def informative(self) -> bool:
        """Whether any two shares differ, or any two labels."""
        peopled = self.people > 0
        ends = [self.shares] if self.upper is None else [self.shares, self.upper]
        differ = peopled.any() and any(
            np.ptp(end[peopled], axis=0).max() > SHARE_TOLERANCE for end in ends
        )
        return bool(differ or (self.labels is not None and self.known.any(axis=0).sum() > 1))

    def require_informative(self) -> None:
        if len(self) < 2:
            raise ValueError("Nothing can be learnt from one bag or 1 sample: give at least two.")
        if not self.informative:
            shown = ", ".join(f"{share:g}" for share in np.atleast_1d(self.shares[0]))
            raise ValueError(
                f"All shares are equal ({shown}), so, as with only one class, nothing "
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


def _as_shares(name: str, y: ArrayLike) -> np.ndarray:
    try:
        shares = np.asarray(y, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold shares, which are numbers: {error}.") from None
    shares = shares[:, 0] if shares.shape[1:] == (1,) else shares
    if shares.ndim not in (1, 2) or not shares.size:
        raise ValueError(f"{name} must hold one share a row, but has shape {shares.shape}.")
    return shares


@dataclass(frozen=True)
class _Rows:
    """Checks of arguments with one entry a row, whose errors name the bag."""

    index: np.ndarray
    names: list[Any] | None  # None if each row is its own bag

    def refuse(self, wrong: np.ndarray, message: str, *columns: Any) -> None:
        if wrong.any():
            row = int(wrong.argmax())
            bag = f"row {row}" if self.names is None else f"bag {self.names[self.index[row]]!r}"
            raise ValueError(message.format(*(column[row] for column in columns), bag=bag))

    def shares(self, name: str, values: np.ndarray) -> np.ndarray:
        """Each bag's share, or shares."""
        by_bag = values[np.unique(self.index, return_index=True)[1]]
        table = values.reshape(len(values), -1)
        for own, first in zip(table.T, by_bag[self.index].reshape(table.shape).T, strict=True):
            self.refuse(
                np.isnan(own), name + " contains NaN for {bag}. Leave out rows with no share."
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

    def numbers(self, name: str, given: ArrayLike) -> np.ndarray:
        values = self._column(name, np.array(given, dtype=np.float64))
        self.refuse(~np.isfinite(values), name + " is NaN or infinite in {bag}.")
        return values

    def labels(self, given: ArrayLike, classes: list[Any]) -> np.ndarray:
        values = self._column("labels", np.asarray(given, dtype=object))
        places = {name: place for place, name in enumerate(classes)}
        codes = np.array([-1 if _is_missing(value) else places.get(value, -2) for value in values])
        message = "labels has {0!r} in {bag}. Give one of {1}, or NaN or None where it is unknown."
        self.refuse(codes == -2, message, values, [classes] * len(values))
        return codes

    def _column(self, name: str, values: np.ndarray) -> np.ndarray:
        if values.shape != self.index.shape:
            raise ValueError(
                f"{name} has shape {values.shape}, but there are {len(self.index)} rows."
            )
        return values
