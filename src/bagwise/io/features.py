"""A table's columns as a data frame: of the types that they show, or that a model expects."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bagwise._support.by_key import grouped
from bagwise._support.progress import tracked
from bagwise.features.columns import MAX_CATEGORIES, Column
from bagwise.io.cells import MISSING, Cells
from bagwise.io.dates import Dates
from bagwise.io.errors import InputError, counted, listed, quoted, warn
from bagwise.io.names import match, value_key
from bagwise.io.numerals import Numerals
from bagwise.io.reader import NEARLY_ALL, Reader
from bagwise.io.table import Piece

FEW_VALUES = 20
MOST_TO_COMPARE = 10_000  # distinct texts, for spellings of one word
SHORTEST_WORD = 2
FIT_CURE = "Correct or empty the cell, delete the line, or leave the column out with --ignore."
PREDICT_CURE = "The model needs one there, as in training. Correct or empty the cell."


def training_frame(
    reader: Reader,
    piece: Piece,
    columns: Sequence[int],
    *,
    categories: Sequence[str] = (),
    numbers: Sequence[str] = (),
) -> pd.DataFrame:
    """Each column is of the type that it shows, unless `categories` or `numbers` names it."""
    table, values = reader.table, {}
    as_categories = {table.require(name, "which --category names") for name in categories}
    as_numbers = {table.require(name, "which --number names") for name in numbers}
    if both := as_categories & as_numbers:
        raise InputError(f"--category and --number both name {quoted(table.names[min(both)])}.")
    for column in tracked("Reading columns", columns):
        if table.names[column] in values:
            table.find(table.names[column])  # refuses the second column of a name
        cells = reader.cells(piece, column)
        if column in as_categories:
            values[cells.name] = _categories(cells)
        elif column in as_numbers:
            values[cells.name] = _numbers(reader, cells, Numerals.of(cells), FIT_CURE)
        else:
            values[cells.name] = _as_shown(reader, cells)
    return pd.DataFrame(values, index=range(len(piece)), copy=False)


def _as_shown(reader: Reader, cells: Cells) -> Any:
    numerals = Numerals.of(cells)
    if _is_meant(cells, numerals.valid, "a number"):
        return _numbers(reader, cells, numerals, FIT_CURE)
    dates = Dates.of(cells)
    if _is_meant(cells, dates.valid, "a date"):
        return reader.dates(cells, dates, FIT_CURE)[cells.codes]
    return _categories(cells)


def _categories(cells: Cells) -> pd.Categorical:
    present = ~cells.among(MISSING)
    texts = np.array(cells.texts.to_pylist(), dtype=object)
    if present.sum() <= MOST_TO_COMPARE:
        _merge_spellings(cells, texts, np.flatnonzero(present))
    texts[~present] = None
    places, names = pd.factorize(texts)
    if MAX_CATEGORIES < len(names) < cells.count(present):
        warn(
            f"{cells.title} is read as {len(names):,} categories, such as "
            f"{listed(names[:2].tolist())}. All but the {MAX_CATEGORIES} commonest count as one."
        )
    return pd.Categorical.from_codes(places[cells.codes], pd.Index(names, dtype=object))


def _merge_spellings(cells: Cells, texts: np.ndarray, places: np.ndarray) -> None:
    """Give each word its commonest spelling. Codes such as a and A, or 1.1 and 1.10, stay apart."""
    counts = np.bincount(cells.codes)
    examples: dict[str, list[str]] = {}
    for key, alike in grouped(places, lambda place: value_key(texts[place])).items():
        if len(alike) > 1:
            is_word = sum(map(str.isalpha, key)) >= SHORTEST_WORD
            examples.setdefault("one category" if is_word else "different ones", list(texts[alike]))
            if is_word:
                texts[alike] = texts[max(alike, key=lambda place: counts[place])]
    for outcome, spellings in examples.items():
        warn(f"{cells.title} has categories such as {listed(spellings)}, read as {outcome}.")


def _is_meant(cells: Cells, valid: np.ndarray, kind: str) -> bool:
    """Whether the texts that are not of this kind are slips, not categories such as "4+"."""
    odd = ~valid & ~cells.no_value
    n_valid, n_odd = cells.count(valid), cells.count(odd)
    if not n_odd:
        return n_valid > 0 or bool(cells.among(MISSING).all())
    if n_valid >= NEARLY_ALL * (n_valid + n_odd) and (valid.sum() > FEW_VALUES or n_odd == 1):
        return True
    if n_valid >= n_odd or valid.sum() > max(FEW_VALUES, odd.sum()):
        warn(f"{cells.first(odd)}, which is not {kind}, so the column is read as categories.")
    return False


def _numbers(reader: Reader, cells: Cells, numerals: Numerals, cure: str) -> np.ndarray:
    values = reader.numbers(cells, numerals, cure)
    unmarked = ~numerals.percent & (np.abs(values) > 0)
    if numerals.percent.any() and unmarked.any():
        raise InputError(
            f"{cells.first(unmarked)}, but other rows have a % sign. Write them all in one way."
        )
    return np.where(numerals.percent, values / 100, values)[cells.codes]


class ModelInput:
    """The columns that a model uses, piece by piece, and what is strange about them in the end."""

    def __init__(
        self, reader: Reader, columns: Sequence[Column], ranges: Mapping[str, Sequence[float]]
    ) -> None:
        self.reader, self.columns, self.ranges = reader, columns, ranges
        self.places = [
            reader.table.require(c.name, "which the model uses", "Add it, or fit without it.")
            for c in columns
        ]
        if len(set(self.places)) < len(columns):
            shared = Counter(self.places).most_common(1)[0][0]
            names = [c.name for c, at in zip(columns, self.places, strict=True) if at == shared]
            raise InputError(f"{reader.table.title} has one column for {listed(names)}. Add each.")
        self._rows = 0
        self._missing: Counter[str] = Counter()
        self._strange: Counter[str] = Counter()  # rows with a new category, or a far-off number
        self._examples: dict[str, str] = {}

    def frame(self, piece: Piece) -> pd.DataFrame:
        values = {}
        for column, place in zip(self.columns, self.places, strict=True):
            values[column.name] = self._read(column, self.reader.cells(piece, place))
            self._missing[column.name] += int(pd.isna(values[column.name]).sum())
        self._rows += len(piece)
        return pd.DataFrame(values, copy=False)

    def warn_of_surprises(self) -> None:
        for column in self.columns:
            missing, strange = self._missing[column.name], self._strange[column.name]
            if missing and (not column.flags_missing or missing == self._rows > FEW_VALUES):
                warn(
                    f"{self.reader.table.title}: column {quoted(column.name)} has no value in "
                    f"{counted(missing, 'row')}, unlike in training. A typical value stands in."
                )
            if strange and column.kind == "category":
                warn(
                    f"{self._examples[column.name]}, a category that the model has not met "
                    f"({counted(strange, 'row')} in all). It counts as none of the known ones."
                )
            elif strange > (self._rows - missing) / 2:
                low, high = self.ranges[column.name]
                warn(
                    f"{self._examples[column.name]}. Most of its values lie outside those of "
                    f"training, {low:g} to {high:g}. Check the unit."
                )

    def _read(self, column: Column, cells: Cells) -> Any:
        if column.kind == "date":
            return self.reader.dates(cells, Dates.of(cells), PREDICT_CURE)[cells.codes]
        if column.kind == "category":
            return self._categories(column, cells)
        values = _numbers(self.reader, cells, Numerals.of(cells), PREDICT_CURE)
        low, high = self.ranges.get(column.name, (-np.inf, np.inf))
        outside = np.zeros(len(cells.texts), dtype=bool)
        outside[cells.codes[(values < low) | (values > high)]] = True
        self._note(column, cells, outside)
        return values

    def _categories(self, column: Column, cells: Cells) -> np.ndarray:
        """Each text is matched on its own, so that a row's result does not depend on the others."""
        texts, known = np.array(cells.texts.to_pylist(), dtype=object), column.categories
        keys = {value_key(category) for category in known}
        new = ~pd.Index(texts, dtype=object).isin(known)
        missing = new & cells.among(MISSING)
        for at in np.flatnonzero(new & ~missing):
            if value_key(texts[at]) in keys and (place := match([texts[at]], known)[0]) >= 0:
                texts[at], new[at] = known[place], False
        texts[missing] = None
        if len(known) < MAX_CATEGORIES:  # or else it may be one of the rare ones
            self._note(column, cells, new & ~missing)
        return texts[cells.codes]

    def _note(self, column: Column, cells: Cells, strange: np.ndarray) -> None:
        if strange.any():
            self._strange[column.name] += cells.count(strange)
            self._examples.setdefault(column.name, cells.first(strange))
