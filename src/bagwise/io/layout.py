"""Finding the table among a file's lines: titles above it, gaps in it and notes below it."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, zip_longest

import numpy as np
import pyarrow as pa

from bagwise.io.cells import NO_VALUE
from bagwise.io.errors import InputError, counted, quoted, warn
from bagwise.io.names import column_key, tidy
from bagwise.io.table import Piece, Table, rows_in_a_piece

HEAD = 200  # records among which the column names are looked for
TAIL = 30  # records among which notes and totals are looked for

Record = tuple[int, list[str]]  # a line number, and the cells that start on it

_TOTAL = re.compile(r"((grand )?totals?|sum|summe|gesamt|insgesamt|totaal|totale):?", re.I)
_NOTE = re.compile(r"(sources?|notes?|generated|exported|printed)\b|[*#©`]|\(?\d+ rows", re.I)
_NUMBER = re.compile(r"\W*+\d[\d\W]*+([eE][-+]?\d+)?")
_RULE = re.compile(r"-|:?[-=+]{3,}:?")


@dataclass(frozen=True)
class Header:
    line: int
    cells: list[str]
    above: list[Record]
    units: Record | None  # a line below it that explains the names
    matches: int  # how many of the expected names it has
    regularity: float  # the share of the next records that are as wide


def find_header(records: Iterable[Record], expected: Sequence[str]) -> Header | None:
    """The record with most of the expected names; of equals, the first with most words."""
    head = list(islice((record for record in records if _filled(record[1])), HEAD))
    if not head:
        return None
    keys = {column_key(name) for name in expected}
    ranks = [
        (len(keys.intersection(map(column_key, filled))), len(_words(filled)))
        for filled in (_filled(cells) for _, cells in head)
    ]
    at = ranks.index(max(ranks))
    line, cells = head[at]
    alike = [len(other) == len(cells) for _, other in head[at:]]
    units = _units(head[at + 1 : at + 11])
    return Header(line, cells, head[:at], units, ranks[at][0], sum(alike) / len(alike))


def _units(records: Sequence[Record]) -> Record | None:
    """The first record, if it has units or descriptions wherever the others have numbers."""
    if len(records) < 4:
        return None
    columns = zip_longest(*(cells for _, cells in records), fillvalue="")
    over_numbers: list[str] = []
    over_text: list[str] = []
    for top, *below in columns:
        is_numeric = _filled(below) and not _words(_filled(below))
        (over_numbers if is_numeric else over_text).extend(_filled([top]))
    words = [word for word in _words(over_numbers) if word.lower() not in NO_VALUE]
    if not words or _words(over_numbers) != over_numbers:
        return None
    return records[0] if len(words) > 1 or words[0][0] in "([" or not over_text else None


def table_of(
    title: str,
    header: Header,
    records: Callable[[], Iterator[Record]],
    separator: str | None = None,
    typed: set[int] | None = None,
) -> Table:
    names = [" ".join(tidy(name).split()) for name in header.cells]
    typed = set() if typed is None else typed
    table = Table(title, names, lambda: _pieces(table, header, records()), separator, typed)
    if header.above and header.matches:
        warn(
            f"{table.place(header.line)} is taken for the column names. Skipped above it: "
            f"{counted(len(header.above), 'line')}, from {_shown(header.above[0][1])}."
        )
    if header.units and header.matches:
        line, cells = header.units
        warn(f"{table.place(line)} is skipped as a line of units or notes: {_shown(cells)}.")
    return table


def _pieces(table: Table, header: Header, records: Iterator[Record]) -> Iterator[Piece]:
    size = rows_in_a_piece(len(table.names))
    waiting: list[Record] = []
    short: list[int] = []
    for record in _body(table, header, records):
        waiting.append(record)
        if len(waiting) == size + 2 * TAIL:
            yield _piece(table, waiting[:size], short)
            del waiting[:size]
    _drop_footer(table, waiting)
    if waiting:
        yield _piece(table, waiting, short)
    if short:
        warn(
            f"{table.place(short[0])} has fewer cells than there are columns "
            f"({counted(short[1], 'line')} in all). The last columns count as missing there. "
            "Check that the file is not cut off."
        )


def _body(table: Table, header: Header, records: Iterator[Record]) -> Iterator[Record]:
    """The records below the header, but for empty ones, ruled lines and the header again."""
    first = next(place for place, name in enumerate(header.cells) if name.strip())
    keys = [column_key(name) for name in header.cells]
    last_line, repeats = header.units[0] if header.units else header.line, []
    empty: list[int] = []
    inside = 0  # how many of the empty records have a row after them
    for record in records:
        line, cells = record
        if line <= last_line:
            continue
        lead = (
            cells[first].strip(" \t\xa0\ufeff\x00\x1a-=+:").casefold() if first < len(cells) else ""
        )
        if not lead:
            is_lone_gap = len(keys) == 1 and table.separator and cells in ([""], ["-"])
            filled = _filled(cells)
            is_gaps = set(filled) == {"-"}  # a row, unless it stands where the units would
            is_row = is_lone_gap or (is_gaps and line > last_line + 1)
            if not is_row and all(map(_RULE.fullmatch, filled)):
                if table.separator and len(cells) > 1 and (is_gaps or not filled):
                    empty.append(line)
                continue
        elif lead[0] == keys[first][:1] and all(
            column_key(cell) == key for cell, key in zip(cells, keys, strict=False)
        ):
            repeats.append(line)
            continue
        inside = len(empty)
        yield record
    if inside:  # each could be a row whose values are all missing
        lines = counted(inside, "line")
        warn(f"{table.place(empty[0])} has no values, and is skipped ({lines} in all).")
    if repeats:
        warn(
            f"{table.place(repeats[0])} repeats the column names, and is skipped "
            f"({counted(len(repeats), 'line')} in all)."
        )


def _drop_footer(table: Table, records: list[Record]) -> None:
    """Remove the notes and the line of totals that end a table."""
    width = sum(map(bool, table.names))
    for _ in range(min(TAIL, len(records) - 1) if width > 1 else 0):
        line, cells = records[-1]
        filled = _filled(cells)
        earlier = (cell.strip() for _, others in records[:-1] for cell in others)
        is_total = _TOTAL.fullmatch(filled[0]) and filled[0] not in earlier
        is_wordy = " " in filled[0] and line > records[-2][0] + 1
        is_note = len(filled) == 1 and (len(cells) == 1 or is_wordy or _NOTE.match(filled[0]))
        if not (is_total or is_note):
            return
        kind = "a line of totals" if is_total else "a note"
        warn(f"{table.place(line)} is left out as {kind}: {_shown(cells)}.")
        records.pop()


def _piece(table: Table, records: Sequence[Record], short: list[int]) -> Piece:
    """The records as columns. `short` gathers the first short line, and the number of them."""
    width = len(table.names)
    named = max(place for place, name in enumerate(table.names, 1) if name or place == 1)
    rows = []
    for line, cells in records:
        if len(cells) != width:
            if extra := _filled(cells[width:]):
                raise InputError(
                    f"{table.place(line)} has {len(cells)} cells, but there are {width} column "
                    f"names; {quoted(extra[0])} is left over. Name every column, and put quotes "
                    f"around a value that holds {table.separator!r}."
                )
            if len(cells) < named:
                short[:] = [short[0], short[1] + 1] if short else [line, 1]
            cells = cells[:width] + [""] * (width - len(cells))
        rows.append(cells)
    columns = [pa.chunked_array([pa.array(c, pa.string())]) for c in zip(*rows, strict=True)]
    return Piece(columns, np.array([line for line, _ in records]))


def _filled(cells: Sequence[str]) -> list[str]:
    return [text for cell in cells if (text := cell.strip().strip("\x00\x1a\ufeff"))]


def _words(texts: Sequence[str]) -> list[str]:
    return [text for text in texts if not _NUMBER.fullmatch(text)]


def _shown(cells: Sequence[str]) -> str:
    return quoted(" ".join(_filled(cells)))
