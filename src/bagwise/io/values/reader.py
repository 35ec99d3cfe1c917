"""Parse a table's text into numbers and dates, without guessing silently. 1,234 and 01/02/2024 are
ambiguous.

The first of these sources that resolves the ambiguity is used: the rest of the column, the user's
option, the other columns, the training file, and, with a warning, a few conventions that rarely
have exceptions. If none does, that is an error.
"""

from dataclasses import dataclass, field

import numpy as np

from bagwise.io.errors import InputError, flag, listed, warn
from bagwise.io.names import column_key
from bagwise.io.table import Chunk, Table
from bagwise.io.values.cells import Cells
from bagwise.io.values.dates import Dates
from bagwise.io.values.numerals import Numerals

NEARLY_ALL = 0.9  # the share of a column's values that must parse for it to be numbers or dates


@dataclass(frozen=True)
class Conventions:
    decimal: str | None = None  # "." or ","
    date_order: str | None = None  # "dmy" or "mdy"
    separator: str | None = None  # the separator of the file with these conventions
    encoding: str | None = None  # set only by --encoding, and never inferred
    missing: tuple[str, ...] = ()  # codes for "no value": TEXT, or COLUMN=TEXT for one column


@dataclass(frozen=True)
class _Evidence:
    votes: list[list[str]]  # for each column, the conventions that its values show
    guesses: list[str]  # the guesses from columns whose values show no convention


@dataclass
class Reader:
    """Reads the columns of one table, using the same convention for a column in every chunk."""

    table: Table
    given: Conventions = field(default_factory=Conventions)
    usual: Conventions = field(default_factory=Conventions)
    _settled: dict[tuple[str, int], str] = field(default_factory=dict)
    _noted: set[tuple[int, str]] = field(default_factory=set)
    _evidence: dict[str, _Evidence] = field(default_factory=dict)

    def cells(self, chunk: Chunk, column: int) -> Cells:
        """A column of values, with the user's codes for "missing" emptied."""
        cells = Cells.of(self.table, chunk, column)
        codes = list(self._missing)
        for name, _, code in (text.partition("=") for text in self._missing):
            if code and column_key(name) == column_key(cells.name):
                codes.append(code)
        return cells.without(codes) if codes else cells

    def numbers(self, cells: Cells, numerals: Numerals, hint: str) -> np.ndarray:
        """A number for each distinct text, NaN where missing. A percentage is as written."""
        if (odd := ~numerals.valid & ~cells.no_value).any():
            raise InputError(f"{cells.first(odd)}, which is not a number. {hint}")
        if len(numerals.currencies) > 1:
            warn(f"{cells.title} mixes {listed(numerals.currencies)}. No amount is converted.")
        self.note(cells, numerals.flagged, "a number with a flag. Such flags are dropped.")
        values = numerals.values(self._choose(cells, numerals))
        if np.isinf(values).any():
            raise InputError(f"{cells.first(np.isinf(values))}, which is infinite. {hint}")
        return values

    def dates(self, cells: Cells, dates: Dates, hint: str) -> np.ndarray:
        """Return a timestamp for each distinct text, with NaT where missing."""
        moments = dates.values(self._choose(cells, dates))
        if (odd := np.isnat(moments) & ~cells.no_value).any():
            raise InputError(f"{cells.first(odd)}, which is not a date such as 2024-01-31. {hint}")
        if dates.short_year.any():
            warn(f"{cells.title} has years of two digits. They are read as 1930 to 2029.")
        return moments

    def note(self, cells: Cells, chosen: np.ndarray, remark: str) -> None:
        """Warn of the first of the chosen texts, once for a column, however many chunks it has."""
        if chosen.any() and (cells.column, remark) not in self._noted:
            self._noted.add((cells.column, remark))
            warn(f"{cells.first(chosen)}, {remark}")

    def conventions(self) -> Conventions:
        """Return the conventions on which all the columns read so far agree."""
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
        # If undecided, either choice gives the same values.
        choice = self._settled.get(key, next(iter(parsed.readings)))
        for other, texts in votes.items():
            if other != choice:
                raise InputError(
                    f"{cells.first(texts)}, with {parsed.readings[other]}, but other rows have "
                    f"{parsed.readings[choice]}. Write them all in one way."
                )
        return choice

    def _decide(self, cells: Cells, parsed: Numerals | Dates) -> str:
        """Choose the convention for a chunk of a column in which every value is ambiguous."""
        if isinstance(parsed, Numerals) and cells.column in self.table.typed:
            return "."
        if parsed.convention not in self._evidence:
            self._evidence[parsed.convention] = self._gather_evidence(type(parsed))
        evidence = self._evidence[parsed.convention]
        if choice := next(
            iter(evidence.votes[cells.column]), getattr(self.given, parsed.convention)
        ):
            return choice
        choice = _only([vote for column in evidence.votes for vote in column])
        if not choice and self.usual.separator == self.table.separator:
            choice = getattr(self.usual, parsed.convention)
        # The warning is omitted only for a decimal mark that other values in the file confirm.
        is_evident = choice and choice in parsed.bare.filter(parsed.undecided)[0].as_py()
        if choice == "." and self.table.separator == ";":  # such files mostly have decimal commas
            is_evident = False
        choice = choice or parsed.guess(self.table.separator) or _only(evidence.guesses)
        example = cells.first(parsed.undecided)
        options = " or ".join(flag(parsed.convention, one) for one in parsed.readings)
        if not choice:
            raise InputError(f"{example}, {parsed.ambiguity}. Say which: {options}")
        if not is_evident:
            reading = parsed.readings[choice]
            warn(f"{example}, read as in a file with {reading}. To choose, use {options}")
        return choice

    def _gather_evidence(self, parser: type[Numerals | Dates]) -> _Evidence:
        """Scan the whole file for evidence of one of its conventions."""
        evidence = _Evidence([[] for _ in self.table.names], [])
        for chunk in self.table.chunks():
            for column, found in enumerate(evidence.votes):
                if found or (parser is Numerals and column in self.table.typed):
                    continue
                cells = self.cells(chunk, column)
                parsed = parser.of(cells)
                if cells.count(parsed.valid | cells.no_value) < NEARLY_ALL * len(chunk):
                    continue
                found += [choice for choice, texts in parsed.votes.items() if texts.any()]
                if parsed.undecided.any() and (guess := parsed.guess(self.table.separator)):
                    evidence.guesses.append(guess)
        return evidence


def _only(choices: list[str]) -> str | None:
    return choices[0] if len(set(choices)) == 1 else None
