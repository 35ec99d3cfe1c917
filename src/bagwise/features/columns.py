"""A data frame's columns as numbers: categories, dates and missing values included."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_datetime64_any_dtype, is_numeric_dtype
from scipy.sparse import csr_array

from bagwise._support.memory import require_memory

MAX_COLUMNS = 5_000
MAX_CATEGORIES = 100  # of a dense column; with more, it is sparse or the rarer ones are pooled
ROWS_TO_SPOT_AN_ID = 20
NEARLY_ALL = 0.95  # of an identifier's values are distinct: a file may list a few rows twice
DURATIONS = {"timedelta", "timedelta64"}
NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty", *DURATIONS}
DATES = {"date", "datetime", "datetime64", "period"}


class NewCategoryWarning(UserWarning):
    pass


@dataclass(frozen=True)
class Column:
    name: str
    kind: str  # "number", "date" or "category"
    fill: float = 0.0  # the median, which stands in for a missing number or date
    categories: tuple[str, ...] = ()
    flags_missing: bool = False
    sparse: bool = False  # whether its one-hot features are kept as sparse codes

    @property
    def features(self) -> list[str]:
        names = [f"{self.name} = {category}" for category in self.categories]
        names = names if self.kind == "category" else [self.name]
        return names + [f"{self.name} is missing"] * self.flags_missing

    def places(self, values: pd.Series, *, warn: bool) -> np.ndarray:
        """For a categorical column, the position of each row's one-hot feature, or −1."""
        codes, texts = _texts(values)
        places = self._index.get_indexer(texts)
        # If rare categories were pooled, an unknown one may have been in the training data.
        if warn and (places < 0).any() and (self.sparse or len(self.categories) < MAX_CATEGORIES):
            message = f"Column {self.name!r} has {texts[places < 0][0]!r}, a category that the "
            warnings.warn(
                message + "model has not met. It counts as none of the known ones.",
                NewCategoryWarning,
                2,
            )
        return np.append(places, len(self.categories) if self.flags_missing else -1)[codes]

    def write(self, values: pd.Series, out: np.ndarray, *, warn: bool) -> None:
        """Fill this column's features into `out`, which holds zeros."""
        if self.kind == "category":
            known = np.flatnonzero((places := self.places(values, warn=warn)) >= 0)
            out[known, places[known]] = 1
            return
        numbers = _numbers(self.name, self.kind, values)
        out[:, 0] = np.where(np.isnan(numbers), self.fill, numbers)
        if self.flags_missing:
            out[:, -1] = np.isnan(numbers)

    @property
    def width(self) -> int:
        return (len(self.categories) if self.kind == "category" else 1) + self.flags_missing

    @cached_property
    def _index(self) -> pd.Index:
        return pd.Index(self.categories, dtype=object)


@dataclass(frozen=True)
class Encoder:
    """The columns that a model uses, and the reason for each one that it does not."""

    columns: tuple[Column, ...]
    left_out: dict[str, str]
    names: tuple[str, ...] = ()  # of all the columns, in their order

    @classmethod
    def fit(
        cls,
        frame: pd.DataFrame,
        weights: np.ndarray | None = None,
        *,
        warn: bool = True,
        sparse: bool = False,
    ) -> "Encoder":
        """With `sparse`, a column with many categories keeps all of them, as sparse codes."""
        if frame.shape[1] > MAX_COLUMNS:
            raise ValueError(f"X has {frame.shape[1]:,} columns; the limit is {MAX_COLUMNS:,}.")
        columns, left_out = [], {}
        for name, values in _by_name(frame).items():
            try:
                found = _describe(name, values, weights, sparse)
            except TypeError as error:
                raise TypeError(
                    f"Column {name!r} cannot be used: each argument must be a string or a number "
                    f"({error})."
                ) from None
            if isinstance(found, Column):
                columns.append(found)
                if (
                    warn
                    and not sparse
                    and found.kind == "category"
                    and values.nunique() > MAX_CATEGORIES
                ):
                    warnings.warn(
                        f"Column {name!r} is read as categories, and only the {MAX_CATEGORIES} "
                        f"commonest of its {values.nunique():,} are told apart. If it holds "
                        "numbers, convert it first.",
                        stacklevel=2,
                    )
                continue
            left_out[name] = found
            if warn and found != CONSTANT:
                warnings.warn(f"Column {name!r} is left out: {found}.", stacklevel=2)
        if not columns:
            reasons = "".join(f" {name!r}: {reason}." for name, reason in left_out.items())
            raise ValueError(f"There is no column to learn from.{reasons}")
        return cls(tuple(columns), left_out, tuple(map(str, frame.columns)))

    @property
    def features(self) -> list[str]:
        """The names of the dense features, and then those of the codes."""
        columns = sorted(self.columns, key=lambda column: column.sparse)
        return [feature for column in columns for feature in column.features]

    @property
    def width(self) -> int:
        """The number of dense features."""
        return sum(column.width for column in self.columns if not column.sparse)

    def transform(self, frame: pd.DataFrame, *, warn: bool = False) -> np.ndarray:
        """Columns are matched by name. A category that is new gets zeros, as a rare one does."""
        given = _by_name(frame)
        if absent := [column.name for column in self.columns if column.name not in given]:
            raise ValueError(
                f"X lacks columns that the model uses: {', '.join(map(repr, absent))}."
            )
        rows, start = self.zeros(len(frame), np.float64), 0
        for column in [column for column in self.columns if not column.sparse]:
            column.write(given[column.name], rows[:, start : start + column.width], warn=warn)
            start += column.width
        return rows

    def codes(self, frame: pd.DataFrame, *, warn: bool = False) -> csr_array:
        given, columns = _by_name(frame), [column for column in self.columns if column.sparse]
        places = np.array([c.places(given[c.name], warn=warn) for c in columns], dtype=np.intp)
        starts = np.cumsum([0, *(column.width for column in columns)])
        column, row = np.nonzero(places.reshape(len(columns), len(frame)) >= 0)
        entries = row, starts[column] + places.reshape(len(columns), len(frame))[column, row]
        return csr_array((np.ones(len(row)), entries), (len(frame), starts[-1]))

    def zeros(self, n_rows: int, dtype: type) -> np.ndarray:
        width = self.width
        what = f"A table of {n_rows:,} rows and {width:,} features"
        require_memory(np.dtype(dtype).itemsize * n_rows * width, what, "Leave out columns.")
        return np.zeros((n_rows, width), dtype)


CONSTANT = "it has the same value in every row"


def _describe(
    name: str, values: pd.Series, weights: np.ndarray | None, sparse: bool
) -> Column | str:
    """Return the encoding of a column, or the reason for leaving it out."""
    kind, has_missing = _kind(values), bool(values.isna().any())
    if values.nunique() + has_missing <= 1:
        return CONSTANT
    if kind == "category":
        codes, texts = _texts(values)
        counts = pd.Series(np.bincount(codes[codes >= 0])).groupby(texts).sum()
        if len(counts) >= max(NEARLY_ALL * counts.sum(), min(ROWS_TO_SPOT_AN_ID, len(values))):
            return "its text never repeats, so it only identifies rows"
        if sparse and len(counts) > MAX_CATEGORIES:
            return Column(name, kind, 0.0, tuple(counts.index), has_missing, sparse=True)
        common = sorted(counts.sort_values(ascending=False, kind="stable").index[:MAX_CATEGORIES])
        return Column(name, kind, categories=tuple(common), flags_missing=has_missing)
    numbers = _numbers(name, kind, values)
    if kind == "number" and _is_running(numbers[~np.isnan(numbers)]):
        return "it is a running number, so it only identifies rows"
    return Column(name, kind, fill=_median(numbers, weights), flags_missing=has_missing)


def _median(numbers: np.ndarray, weights: np.ndarray | None) -> float:
    known = ~np.isnan(numbers)
    if weights is None or not weights[known].any():
        return float(np.median(numbers[known]))
    middle = np.quantile(
        numbers[known], [0.5 - 1e-12, 0.5 + 1e-12], weights=weights[known], method="inverted_cdf"
    )
    return float(middle.mean())


def _is_running(numbers: np.ndarray) -> bool:
    """Whether these look like row numbers: distinct integers that fill much of their range."""
    return bool(
        len(numbers) >= ROWS_TO_SPOT_AN_ID
        and np.ptp(numbers) < 3 * len(numbers)
        and (numbers == numbers.round()).all()
        and len(pd.unique(numbers)) >= NEARLY_ALL * len(numbers)
    )


def _kind(values: pd.Series) -> str:
    inferred = infer_dtype(values, skipna=True)
    if is_datetime64_any_dtype(values) or inferred in DATES:
        return "date"
    return "number" if is_numeric_dtype(values) or inferred in NUMBERS else "category"


def _numbers(name: str, kind: str, values: pd.Series) -> np.ndarray:
    """Floats, NaN where missing. A date is its days since 1970, and a duration its days."""
    try:
        if isinstance(values.dtype, pd.PeriodDtype):
            values = values.dt.to_timestamp()
        elif infer_dtype(values, skipna=True) in DURATIONS:
            values = pd.to_timedelta(values) / pd.Timedelta(days=1)
        if kind == "date":
            if _kind(values) == "number" and values.notna().any():
                raise ValueError("it holds numbers")
            moments = pd.to_datetime(values, utc=True, format="ISO8601")
            values = (moments - pd.Timestamp(0, unit="s", tz="UTC")) / pd.Timedelta(days=1)
        elif _kind(values) == "date" and values.notna().any():
            raise ValueError("it holds dates")
        numbers = values.to_numpy(dtype=np.float64, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise ValueError(f"Column {name!r} must hold {kind}s, as in training: {error}") from None
    if np.isinf(numbers).any():
        raise ValueError(f"Column {name!r} contains infinity in row {np.isinf(numbers).argmax()}.")
    return numbers


def _texts(values: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Each row's code, −1 where missing, and each code's text. 1 and 1.0 have the same text."""
    codes, distinct = pd.factorize(values)
    return codes, np.array([_text(value) for value in distinct], dtype=object)


def _text(value: Any) -> str:
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _by_name(frame: pd.DataFrame) -> dict[str, pd.Series]:
    names = pd.Index([str(name) for name in frame.columns])
    if names.has_duplicates:
        raise ValueError(f"X has two columns named {names[names.duplicated()][0]!r}.")
    return {name: frame.iloc[:, place] for place, name in enumerate(names)}
