"""A table of text in any file format, which is read in chunks of rows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches

import numpy as np
import pyarrow as pa

from bagwise._support.memory import require_memory
from bagwise.features.columns import MAX_COLUMNS
from bagwise.io.errors import InputError, counted, flag, listed, quoted
from bagwise.io.names import column_key

CELLS_IN_A_CHUNK = 500_000
ROWS_IN_A_CHUNK = 20_000
MAX_CELLS = 1_000_000_000  # of a table that is read whole
BYTES_A_VALUE = 8
TOO_LARGE = "Use a random sample of the bags, or fewer columns."


@dataclass(frozen=True)
class Chunk:
    """A chunk of consecutive rows, as unparsed text."""

    columns: list[pa.ChunkedArray]
    lines: np.ndarray  # where each row is in the file, from 1

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, rows: slice) -> "Chunk":
        return Chunk([column[rows] for column in self.columns], self.lines[rows])

    @classmethod
    def joined(cls, chunks: Sequence["Chunk"]) -> "Chunk":
        columns = zip(*(chunk.columns for chunk in chunks), strict=True)
        return cls(
            [pa.chunked_array([c for part in parts for c in part.chunks]) for parts in columns],
            np.concatenate([chunk.lines for chunk in chunks]),
        )

    def where(self, kept: np.ndarray) -> "Chunk":
        if kept.all():
            return self
        return Chunk([column.filter(kept) for column in self.columns], self.lines[kept])


@dataclass(frozen=True)
class Wanted:
    """What the caller expects of a file's header and last lines."""

    expected: Sequence[str]  # names that show where the header is
    own_names: Sequence[str] = ()  # the names from --columns, by position
    # Whether to keep a last line called Total, for the check of subtotals.
    keeps_totals: bool = False

    def names_for(self, title: str, found: list[str]) -> list[str]:
        if any(self.own_names[len(found) :]):
            raise InputError(
                f"{flag('columns')} has {counted(len(self.own_names), 'name')}, but {title} has "
                f"{counted(len(found), 'column')}."
            )
        return [*self.own_names, *[""] * len(found)][: len(found)] if self.own_names else found


@dataclass(frozen=True)
class Table:
    title: str  # the file, as messages name it
    names: list[str]  # empty for a column with no name
    read: Callable[[], Iterator[Chunk]]  # each call reads from the start of the file
    separator: str | None = None  # None unless it is a text file
    typed: set[int] = field(default_factory=set)  # the columns that the file stores as numbers
    # For each column of durations, the number of its time units in a day.
    ticks: dict[int, float] = field(default_factory=dict)
    is_headless: bool = False  # whether the names look like a row of values
    has_own_names: bool = False  # whether the names come from --columns

    def place(self, line: int) -> str:
        return f"{self.title}, {'line' if self.separator else 'row'} {line}"

    def chunks(self) -> Iterator[Chunk]:
        """The rows, in chunks that all have the same size except the last."""
        size, found = rows_in_a_chunk(len(self.names)), False
        held: list[Chunk] = []
        for chunk in filter(len, self.read()):
            found = True
            held.append(chunk)
            while sum(map(len, held)) >= size:
                rows = Chunk.joined(held)
                yield rows[:size]
                held = [rows[size:]] if len(rows) > size else []
        if held:
            yield Chunk.joined(held)
        if not found:
            raise InputError(f"{self.title} has column names, but no rows below them.")

    def whole(self) -> Chunk:
        chunks, n_rows = [], 0
        for chunk in self.chunks():
            chunks.append(chunk)
            n_rows += len(chunk)
            require_within_limits(self.title, len(self.names), n_rows)
        return Chunk.joined(chunks)

    def find(self, name: str) -> int | None:
        """The column with this name, or failing that with another spelling of it."""
        places = [place for place, own in enumerate(self.names) if own == name]
        if not places:
            key = column_key(name)
            places = [place for place, own in enumerate(self.names) if column_key(own) == key]
        if len(places) > 1:
            raise InputError(
                f"{self.title} has two columns named {quoted(name)}: numbers {places[0] + 1} and "
                f"{places[1] + 1}. Rename one, or name the columns by position, as in "
                f"{flag('columns', 'A,B,,C')}."
            )
        return places[0] if places else None

    def named_by(self, option: str, name: str, hint: str = "") -> int:
        return self.require(name, f"which {flag(option)} names", hint)

    def require(self, name: str, purpose: str, hint: str = "") -> int:
        if (place := self.find(name)) is not None:
            return place
        names = [own for own in self.names if own]
        close = get_close_matches(name, names, n=1)
        if self.is_headless and not (close and close[0].isalpha()):
            raise InputError(
                f"{self.title} seems to have no header: it starts with the values "
                f"{listed(names, 5)}. It needs a column {quoted(name)}, {purpose}. Name the "
                f"columns by position, as in {flag('columns', 'A,B,,C')}."
            )
        guess = f" Did you mean {quoted(close[0])}?" if close else ""
        raise InputError(
            f"{self.title} has no column {quoted(name)}, {purpose}. Its columns are "
            f"{listed(names, 30)}.{guess} {hint}".strip()
        )


def rows_in_a_chunk(n_columns: int) -> int:
    return min(ROWS_IN_A_CHUNK, CELLS_IN_A_CHUNK // max(n_columns, 1))


def require_within_limits(title: str, n_columns: int, n_rows: int = 0) -> None:
    """Check the limits on size and memory. `n_rows` is the number of rows held at once."""
    if n_columns > MAX_COLUMNS:
        raise InputError(
            f"{title} has {n_columns:,} columns; the limit is {MAX_COLUMNS:,}. Remove some."
        )
    if n_columns * n_rows > MAX_CELLS:
        raise InputError(f"{title} has over {MAX_CELLS:,} cells. {TOO_LARGE}")
    require_memory(BYTES_A_VALUE * n_columns * n_rows, f"Reading {title}", TOO_LARGE)
