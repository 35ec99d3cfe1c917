"""From a table's text to numbers and dates, with no silent guess.

1,234 and 01/02/2024 each have two readings. The first of these that can tell decides: the rest of
the column, the user's option, the other columns, a file of the same kind read before, and, with a
warning, the few conventions that hardly have exceptions. If none can, that is an error.
"""

from dataclasses import dataclass, field

import numpy as np

from bagwise.io.errors import InputError, flag, listed, warn
from bagwise.io.names import column_key
from bagwise.io.table import Piece, Table
from bagwise.io.values.cells import Cells
from bagwise.io.values.dates import Dates
from bagwise.io.values.numerals import Numerals

NEARLY_ALL = 0.9  # of a column's values, for it to be one of numbers or of dates


@dataclass(frozen=True)
class Conventions:
    decimal: str | None = None  # "." or ","
    date_order: str | None = None  # "dmy" or "mdy"
    separator: str | None = None  # of the file that had them
    encoding: str | None = None  # only ever given
    missing: tuple[str, ...] = ()  # codes for "no value": TEXT, or COLUMN=TEXT for one column


@dataclass(frozen=True)
class _Signs:
    votes: list[list[str]]  # for each column, the conventions that its values show
    guesses: list[str]  # those that columns which show none suggest


@dataclass
class Reader:
    """Reads the columns of one table, each in one way throughout its pieces."""

    table: Table
    given: Conventions = field(default_factory=Conventions)
    usual: Conventions = field(default_factory=Conventions)
    _settled: dict[tuple[str, int], str] = field(default_factory=dict)
    _noted: set[tuple[int, str]] = field(default_factory=set)
    _signs: dict[str, _Signs] = field(default_factory=dict)

    def cells(self, piece: Piece, column: int) -> Cells:
        """A column of values, with the user's codes for "missing" emptied."""
        cells = Cells.of(self.table, piece, column)
        codes = list(self._missing)
        for name, _, code in (text.partition("=") for text in self._missing):
            if code and column_key(name) == column_key(cells.name):
                codes.append(code)
        return cells.without(codes) if codes else cells

    def numbers(self, cells: Cells, numerals: Numerals, cure: str) -> np.ndarray:
        """A number for each distinct text, NaN where missing. A percentage is as written."""
        if (odd := ~numerals.valid & ~cells.no_value).any():
            raise InputError(f"{cells.first(odd)}, which is not a number. {cure}")
        if len(numerals.currencies) > 1:
            warn(f"{cells.title} mixes {listed(numerals.currencies)}. No amount is converted.")
        self.note(cells, numerals.flagged, "a number with a flag. Such flags are dropped.")
        values = numerals.values(self._choose(cells, numerals))
        if np.isinf(values).any():
            raise InputError(f"{cells.first(np.isinf(values))}, which is infinite. {cure}")
        return values

    def dates(self, cells: Cells, dates: Dates, cure: str) -> np.ndarray:
        """A moment for each distinct text, NaT where missing."""
        moments = dates.values(self._choose(cells, dates))
        if (odd := np.isnat(moments) & ~cells.no_value).any():
            raise InputError(f"{cells.first(odd)}, which is not a date such as 2024-01-31. {cure}")
        if dates.short_year.any():
            warn(f"{cells.title} has years of two digits. They are read as 1930 to 2029.")
        return moments

    def note(self, cells: Cells, chosen: np.ndarray, remark: str) -> None:
        """Warn of the first of the chosen texts, once for a column, however many pieces it has."""
        if chosen.any() and (cells.column, remark) not in self._noted:
            self._noted.add((cells.column, remark))
            warn(f"{cells.first(chosen)}, {remark}")

    def conventions(self) -> Conventions:
        """Those that all the columns read so far agree on."""
        agreed = {
            name: _only([choice for (of, _), choice in self._settled.items() if of == name])
            for name in ("decimal", "date_order")
        }
        return Conventions(**agreed, separator=self.table.separator, missing=self._missing)

    @property
    def _missing(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*self.usual.missing, *self.given.missing)))

    def _choose(self, cells: Cells, parsed: Numerals | Dates) -> str:
        key = (parsed.convention, cells.column)
        votes = {choice: texts for choice, texts in parsed.votes.items() if texts.any()}
        if key not in self._settled and votes:
            self._settled[key] = max(votes, key=lambda choice: cells.count(votes[choice]))
        elif key not in self._settled and parsed.undecided.any():
            self._settled[key] = self._decide(cells, parsed)
        choice = self._settled.get(key, next(iter(parsed.readings)))  # or it makes no difference
        for other, texts in votes.items():
            if other != choice:
                raise InputError(
                    f"{cells.first(texts)}, with {parsed.readings[other]}, but other rows have "
                    f"{parsed.readings[choice]}. Write them all in one way."
                )
        return choice

    def _decide(self, cells: Cells, parsed: Numerals | Dates) -> str:
        """Choose for a piece of a column in which every value has two readings."""
        if isinstance(parsed, Numerals) and cells.column in self.table.typed:
            return "."
        if parsed.convention not in self._signs:
            self._signs[parsed.convention] = self._look_for_signs(type(parsed))
        signs = self._signs[parsed.convention]
        if choice := next(iter(signs.votes[cells.column]), getattr(self.given, parsed.convention)):
            return choice
        choice = _only([vote for column in signs.votes for vote in column])
        if not choice and self.usual.separator == self.table.separator:
            choice = getattr(self.usual, parsed.convention)
        # Only a decimal mark that the file has shown to be one goes without saying.
        is_evident = choice and choice in parsed.bare.filter(parsed.undecided)[0].as_py()
        if choice == "." and self.table.separator == ";":  # such files mostly have decimal commas
            is_evident = False
        choice = choice or parsed.guess(self.table.separator) or _only(signs.guesses)
        example = cells.first(parsed.undecided)
        options = " or ".join(flag(parsed.convention, one) for one in parsed.readings)
        if not choice:
            raise InputError(f"{example}, {parsed.ambiguity}. Say which: {options}")
        if not is_evident:
            reading = parsed.readings[choice]
            warn(f"{example}, read as in a file with {reading}. Wrong? Use {options}")
        return choice

    def _look_for_signs(self, parser: type[Numerals | Dates]) -> _Signs:
        """Go through the whole file for signs of one of its conventions."""
        signs = _Signs([[] for _ in self.table.names], [])
        for piece in self.table.pieces():
            for column, found in enumerate(signs.votes):
                if found or (parser is Numerals and column in self.table.typed):
                    continue
                cells = self.cells(piece, column)
                parsed = parser.of(cells)
                if cells.count(parsed.valid | cells.no_value) < NEARLY_ALL * len(piece):
                    continue
                found += [choice for choice, texts in parsed.votes.items() if texts.any()]
                if parsed.undecided.any() and (guess := parsed.guess(self.table.separator)):
                    signs.guesses.append(guess)
        return signs


def _only(choices: list[str]) -> str | None:
    return choices[0] if len(set(choices)) == 1 else None
