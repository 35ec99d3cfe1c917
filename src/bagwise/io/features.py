"""A table's columns as a data frame: of the types that they show, or that a model expects."""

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
from bagwise.io.table import Piece
from bagwise.io.values import amounts, codes
from bagwise.io.values.amounts import FEW_VALUES
from bagwise.io.values.cells import Cells, matching
from bagwise.io.values.dates import Dates
from bagwise.io.values.numerals import Numerals
from bagwise.io.values.reader import NEARLY_ALL, Reader
from bagwise.io.values.words import MISSING

MOST_TO_COMPARE = 10_000  # distinct texts, for spellings of one word
SHORTEST_WORD = 2
PREDICT_CURE = "The model needs one there, as in training. Correct it, or name it with --missing."
MOST_DAYS = 100_000  # of any duration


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
    as_categories = {table.named_by("category", name) for name in categories}
    as_numbers = {table.named_by("number", name) for name in numbers}
    if both := as_categories & as_numbers:
        options = f"{flag('category')} and {flag('number')}"
        raise InputError(f"{options} both name {quoted(table.names[min(both)])}.")
    for column in tracked("Reading columns", columns):
        if table.names[column] in values:
            table.find(table.names[column])  # refuses the second column of a name
        cells = reader.cells(piece, column)
        if column in as_categories:
            values[cells.name] = _categories(cells, is_named=True)
        elif column in as_numbers:
            values[cells.name] = _numbers(reader, cells, Numerals.of(cells))
        else:
            values[cells.name] = _as_shown(reader, cells)
    return pd.DataFrame(values, index=range(len(piece)), copy=False)


def _fit_cure() -> str:
    return (
        f"Correct the cell, name it with {flag('missing')} if it means no value, or give the "
        f"column to {flag('category')} or {flag('ignore')}."
    )


def _as_shown(reader: Reader, cells: Cells) -> Any:
    numerals = Numerals.of(cells)
    to_number = f"If they are amounts, use {flag('number', cells.name)}."
    if (digits := numerals.valid & matching(cells.texts, r"^\d+(\.0)?$")).any():
        if codes.are_dates(cells, digits, to_number):
            return reader.dates(cells, Dates.of(cells), _fit_cure())[cells.codes]
        if (digits == numerals.valid).all() and codes.are_codes(cells, to_number):
            return _categories(cells)
    if _is_meant(cells, amounts.evident(cells, numerals), "a number"):
        return _numbers(reader, cells, numerals)
    dates = Dates.of(cells)
    if _is_meant(cells, dates.valid & ~digits, "a date"):
        return reader.dates(cells, dates, _fit_cure())[cells.codes]
    found = _categories(cells)
    with_unit = matching(cells.texts, r"^\W?\d[\d.,]* ?[^\d.,-]{1,12}$")
    if MAX_CATEGORIES < with_unit.sum() < cells.count(with_unit):
        warn(f"{cells.first(with_unit)}, so it is read as {len(found.categories):,} categories.")
    return found


def _numbers(reader: Reader, cells: Cells, numerals: Numerals) -> np.ndarray:
    cells, values = amounts.read(reader, cells, numerals, _fit_cure())
    if (far := codes.far_off(cells, values)).any():
        texts = (f"{cells.name}={text}" for text in cells.texts.filter(far).to_pylist())
        warn(
            f"{cells.first(far)}, far from its other values ({counted(cells.count(far), 'row')} "
            f"in all). If that is a code for no value, use {flag('missing', *texts)}."
        )
    return values[cells.codes]


def missing_categories(cells: Cells, *, is_named: bool) -> np.ndarray:
    """Beside empty cells, or codes such as EU, NA may be a category. It is, if the user says so."""
    missing, is_na = cells.among(MISSING), matching(cells.texts, "^NA$")
    are_codes = matching(cells.texts, "^[A-Z]{2}$")[~missing]
    if not (is_na.any() and are_codes.size and (cells.among(("",)).any() or are_codes.all())):
        return missing
    if is_named:
        return missing & ~is_na
    warn(
        f"{cells.first(is_na)}, which is read as no value. If it is a category, add "
        f"{flag('category', cells.name)}; if not, {flag('missing', f'{cells.name}=NA')} says so."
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


def _is_meant(cells: Cells, valid: np.ndarray, kind: str) -> bool:
    """Whether the texts that are not of this kind are slips, not categories such as "4+"."""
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
    """The columns that a model uses, piece by piece, and what is strange about them in the end."""

    def __init__(
        self,
        reader: Reader,
        columns: Sequence[Column],
        ranges: Mapping[str, Sequence[float]],
        cure: str = PREDICT_CURE,
    ) -> None:
        """`cure` is for a cell that is not of its column's type."""
        self.reader, self.columns, self.ranges, self.cure = reader, columns, ranges, cure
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
        self._spellings: dict[str, dict[str, list[str]]] = {}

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
                    f"training, about {low:g} to {high:g}. Check the unit."
                )

    def _read(self, column: Column, cells: Cells) -> Any:
        if column.kind == "date":
            return self.reader.dates(cells, Dates.of(cells), self.cure)[cells.codes]
        if column.kind == "category":
            return self._categories(column, cells)
        low, high = self.ranges.get(column.name, (-np.inf, np.inf))
        cells, values = amounts.read(self.reader, cells, Numerals.of(cells), self.cure, low)
        if MOST_DAYS < high < np.inf:  # a model of the first release may have learnt from ticks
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
        if column.sparse or len(known) < MAX_CATEGORIES:  # or else it may be one of the rare ones
            self._note(column, cells, new & ~missing)
        return texts[cells.codes]

    def _known_spelling(self, column: Column, text: str) -> str | None:
        if column.name not in self._spellings:
            self._spellings[column.name] = grouped(column.categories, value_key)
        alike = self._spellings[column.name].get(value_key(text), [])
        if column.sparse or not alike:  # too many to go through for each text
            return alike[0] if len(alike) == 1 else None
        place = match([text], column.categories)[0]
        return column.categories[place] if place >= 0 else None

    def _note(self, column: Column, cells: Cells, strange: np.ndarray) -> None:
        if strange.any():
            self._strange[column.name] += cells.count(strange)
            self._examples.setdefault(column.name, cells.first(strange))
