"""Convert a table's columns to a data frame, with inferred types or those a model expects."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bagwise._support.by_key import grouped
from bagwise._support.progress import tracked
from bagwise.features.columns import MAX_CATEGORIES, Column
from bagwise.io.errors import InputError, counted, flag, listed, quoted, warn
from bagwise.io.names import match, value_key
from bagwise.io.table import Chunk
from bagwise.io.values import amounts, codes
from bagwise.io.values.amounts import FEW_VALUES
from bagwise.io.values.cells import Cells, matching
from bagwise.io.values.dates import Dates
from bagwise.io.values.numerals import Numerals
from bagwise.io.values.reader import NEARLY_ALL, Reader
from bagwise.io.values.words import MISSING

# Spelling variants are merged only in columns with at most this many distinct texts.
MOST_TO_COMPARE = 10_000
SHORTEST_WORD = 2
PREDICT_HINT = (
    "The model was trained with values of that type in this column. Correct the cell, or name its "
    "text with --missing."
)
MOST_DAYS = 100_000  # a larger number cannot be a duration in days


def training_frame(
    reader: Reader,
    chunk: Chunk,
    columns: Sequence[int],
    *,
    categories: Sequence[str] = (),
    numbers: Sequence[str] = (),
) -> pd.DataFrame:
    """Read the columns, and infer each one's type unless `categories` or `numbers` names it."""
    table, values = reader.table, {}
    as_categories = {table.named_by("category", name) for name in categories}
    as_numbers = {table.named_by("number", name) for name in numbers}
    if both := as_categories & as_numbers:
        options = f"{flag('category')} and {flag('number')}"
        raise InputError(f"{options} both name {quoted(table.names[min(both)])}.")
    for column in tracked("Reading columns", columns):
        if table.names[column] in values:
            table.find(table.names[column])  # refuses the second column of a name
        cells = reader.cells(chunk, column)
        if column in as_categories:
            values[cells.name] = _categories(cells, is_named=True)
        elif column in as_numbers:
            values[cells.name] = _numbers(reader, cells, Numerals.of(cells))
        else:
            values[cells.name] = _with_inferred_type(reader, cells)
    return pd.DataFrame(values, index=range(len(chunk)), copy=False)


def _fit_hint() -> str:
    return (
        f"Correct the cell, name it with {flag('missing')} if it means no value, or name the "
        f"column with {flag('category')} or {flag('ignore')}."
    )


def _with_inferred_type(reader: Reader, cells: Cells) -> Any:
    numerals = Numerals.of(cells)
    to_number = f"If they are amounts, use {flag('number', cells.name)}."
    if (digits := numerals.valid & matching(cells.texts, r"^\d+(\.0)?$")).any():
        if codes.are_dates(cells, digits, to_number):
            return reader.dates(cells, Dates.of(cells), _fit_hint())[cells.codes]
        if (digits == numerals.valid).all() and codes.are_codes(cells, to_number):
            return _categories(cells)
    if _is_of_type(cells, amounts.evident(cells, numerals), "a number"):
        return _numbers(reader, cells, numerals)
    dates = Dates.of(cells)
    if _is_of_type(cells, dates.valid & ~digits, "a date"):
        return reader.dates(cells, dates, _fit_hint())[cells.codes]
    found = _categories(cells)
    with_unit = matching(cells.texts, r"^\W?\d[\d.,]* ?[^\d.,-]{1,12}$")
    if MAX_CATEGORIES < with_unit.sum() < cells.count(with_unit):
        warn(f"{cells.first(with_unit)}, so it is read as {len(found.categories):,} categories.")
    return found


def _numbers(reader: Reader, cells: Cells, numerals: Numerals) -> np.ndarray:
    cells, values = amounts.read(reader, cells, numerals, _fit_hint())
    if (far := codes.outlying_codes(cells, values)).any():
        texts = (f"{cells.name}={text}" for text in cells.texts.filter(far).to_pylist())
        warn(
            f"{cells.first(far)}, far from its other values ({counted(cells.count(far), 'row')} "
            f"in all). If that is a code for no value, use {flag('missing', *texts)}."
        )
    return values[cells.codes]


def missing_categories(cells: Cells, *, is_named: bool) -> np.ndarray:
    """Return a mask of the texts that mean a missing value.

    Beside empty cells, or codes such as EU, the text NA may be a category. It is read as one only
    if --category names the column (`is_named`).
    """
    missing, is_na = cells.among(MISSING), matching(cells.texts, "^NA$")
    are_codes = matching(cells.texts, "^[A-Z]{2}$")[~missing]
    if not (is_na.any() and are_codes.size and (cells.among(("",)).any() or are_codes.all())):
        return missing
    if is_named:
        return missing & ~is_na
    warn(
        f"{cells.first(is_na)}, which is read as no value. If it is a category, add "
        f"{flag('category', cells.name)}. If not, {flag('missing', f'{cells.name}=NA')} turns "
        "this warning off."
    )
    return missing


def _categories(cells: Cells, *, is_named: bool = False) -> pd.Categorical:
    present = ~missing_categories(cells, is_named=is_named)
    texts = np.array(cells.texts.to_pylist(), dtype=object)
    if present.sum() <= MOST_TO_COMPARE:
        _merge_spellings(cells, texts, np.flatnonzero(present))
    texts[~present] = None
    places, names = pd.factorize(texts)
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


def _is_of_type(cells: Cells, valid: np.ndarray, kind: str) -> bool:
    """Whether the column is of this type, so that its other texts are errors and not categories."""
    odd = ~valid & ~cells.no_value
    n_valid, n_odd = cells.count(valid), cells.count(odd)
    if not n_odd:
        return n_valid > 0 or bool(cells.among(MISSING).all())
    if n_valid >= NEARLY_ALL * (n_valid + n_odd) and (valid.sum() > FEW_VALUES or n_odd == 1):
        return True
    if n_valid >= n_odd or valid.sum() > max(FEW_VALUES, odd.sum()):
        warn(
            f"{cells.first(odd)}, which is not {kind}, so the column is read as categories. If it "
            f"means no value, name it with {flag('missing')}."
        )
    return False


class ModelInput:
    """Reads a model's columns chunk by chunk, and collects warnings for the end of the file."""

    def __init__(
        self,
        reader: Reader,
        columns: Sequence[Column],
        ranges: Mapping[str, Sequence[float]],
        hint: str = PREDICT_HINT,
    ) -> None:
        """`hint` is the advice in the error for a cell that does not have its column's type."""
        self.reader, self.columns, self.ranges, self.hint = reader, columns, ranges, hint
        self.places = [
            reader.table.require(c.name, "which the model uses", "Add it, or fit without it.")
            for c in columns
        ]
        if len(set(self.places)) < len(columns):
            shared = Counter(self.places).most_common(1)[0][0]
            names = [c.name for c, at in zip(columns, self.places, strict=True) if at == shared]
            raise InputError(
                f"{reader.table.title} has one column for {listed(names)}. Add a separate column "
                "for each."
            )
        self._rows = 0
        self._missing: Counter[str] = Counter()
        # Rows with a new category or an out-of-range number.
        self._unexpected: Counter[str] = Counter()
        self._examples: dict[str, str] = {}
        self._spellings: dict[str, dict[str, list[str]]] = {}

    def frame(self, chunk: Chunk) -> pd.DataFrame:
        values = {}
        for column, place in zip(self.columns, self.places, strict=True):
            values[column.name] = self._read(column, self.reader.cells(chunk, place))
            self._missing[column.name] += int(pd.isna(values[column.name]).sum())
        self._rows += len(chunk)
        return pd.DataFrame(values, copy=False)

    def warn_of_unexpected_values(self) -> None:
        for column in self.columns:
            missing, unexpected = self._missing[column.name], self._unexpected[column.name]
            if missing and (not column.flags_missing or missing == self._rows > FEW_VALUES):
                warn(
                    f"{self.reader.table.title}: column {quoted(column.name)} has no value in "
                    f"{counted(missing, 'row')}, unlike in training. A typical value is imputed."
                )
            if unexpected and column.kind == "category":
                warn(
                    f"{self._examples[column.name]}, a category that was not in the training data "
                    f"({counted(unexpected, 'row')} in all). It is treated as none of the known "
                    "categories."
                )
            elif unexpected > (self._rows - missing) / 2:
                low, high = self.ranges[column.name]
                warn(
                    f"{self._examples[column.name]}. Most of its values lie outside the range of "
                    f"the training data, about {low:g} to {high:g}. Check the unit."
                )

    def _read(self, column: Column, cells: Cells) -> Any:
        if column.kind == "date":
            return self.reader.dates(cells, Dates.of(cells), self.hint)[cells.codes]
        if column.kind == "category":
            return self._categories(column, cells)
        low, high = self.ranges.get(column.name, (-np.inf, np.inf))
        cells, values = amounts.read(self.reader, cells, Numerals.of(cells), self.hint, low)
        # A model of the first release may have been trained on durations in the file's own time
        # unit.
        if MOST_DAYS < high < np.inf:
            values = values * self.reader.table.ticks.get(cells.column, 1)
        self._note(column, cells, (values < low) | (values > high))
        return values[cells.codes]

    def _categories(self, column: Column, cells: Cells) -> np.ndarray:
        """Each text is matched on its own, so that a row's result does not depend on the others."""
        texts, known = np.array(cells.texts.to_pylist(), dtype=object), column.categories
        new = ~pd.Index(texts, dtype=object).isin(known)
        missing = new & cells.among(MISSING)
        for at in np.flatnonzero(new & ~missing):
            if (spelling := self._known_spelling(column, texts[at])) is not None:
                texts[at], new[at] = spelling, False
        texts[missing] = None
        # Otherwise it may be a rare category that the model pooled.
        if column.sparse or len(known) < MAX_CATEGORIES:
            self._note(column, cells, new & ~missing)
        return texts[cells.codes]

    def _known_spelling(self, column: Column, text: str) -> str | None:
        if column.name not in self._spellings:
            self._spellings[column.name] = grouped(column.categories, value_key)
        alike = self._spellings[column.name].get(value_key(text), [])
        # A sparse column has too many categories to search for each text.
        if column.sparse or not alike:
            return alike[0] if len(alike) == 1 else None
        place = match([text], column.categories)[0]
        return column.categories[place] if place >= 0 else None

    def _note(self, column: Column, cells: Cells, unexpected: np.ndarray) -> None:
        if unexpected.any():
            self._unexpected[column.name] += cells.count(unexpected)
            self._examples.setdefault(column.name, cells.first(unexpected))
