"""Finding the table among a file's lines: titles above it, gaps in it and notes below it."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bagwise.features.columns import MAX_COLUMNS
from bagwise.io.cells import NO_VALUE, as_mask, matching
from bagwise.io.errors import InputError, counted, quoted, warn
from bagwise.io.names import column_key, tidy
from bagwise.io.numerals import FLAG
from bagwise.io.table import Piece, Table, require_few_columns, rows_in_a_piece

HEAD = 200  # records among which the column names are looked for
HEAD_CELLS = 100_000  # or fewer records, if they have so many values
TAIL = 1_000  # records among which notes and totals are looked for

Record = tuple[int, list[str]]  # a line number, and the cells that start on it
Lengths = dict[int, list[int]]  # by number of cells: the first such line, and how many there are

_TOTAL = re.compile(r"((grand )?totals?|sum|summe|gesamt|insgesamt|totaal|totale):?", re.I)
_NOTE = re.compile(r"(sources?|notes?|generated|exported|printed)\b|[*#©`]|\(?\d+ rows", re.I)
_NUMBER = re.compile(r"\W*+\d[\d\W]*+([eE][-+]?\d+)?")
_YEAR = re.compile(r"(19|20)\d\d")
_MARKED = re.compile(  # what publishers write for a hidden or doubtful number
    r"(?i:suppr\w*\.?|unreliable|masked|redacted|withheld|not \w+|\(x\)|(n ?<|[lg][te]) ?\d+"
    rf"|[cdsx])|\([DSZ]\)|\[[cuxz]\]|[DP]S|[*†‡~]+|(:|[\d.,]+)({FLAG})"
)
_RULE = re.compile(r"-|:?[-=+]{3,}:?")


@dataclass(frozen=True)
class Header:
    line: int
    cells: list[str]
    above: list[Record]
    units: Record | None  # a line below it that explains the names
    matches: int  # how many of the expected names it has
    regularity: float  # the share of the next records that are as wide
    is_values: bool  # whether it looks like one more row


def find_header(records: Iterable[Record], expected: Sequence[str]) -> Header | None:
    """The record with most of the expected names; of equals, the first with most words."""
    head: list[Record] = []
    n_cells = 0
    for record in records:
        if filled := _filled(record[1]):
            head.append(record)
            n_cells += len(filled)
        if len(head) == HEAD or n_cells > HEAD_CELLS:
            break
    if not head:
        return None
    keys = {column_key(name) for name in expected}
    ranks = [
        (len(keys.intersection(map(column_key, filled))), len(_words(filled)))
        for filled in (_filled(cells)[: MAX_COLUMNS + 1] for _, cells in head)
    ]
    at = ranks.index(max(ranks))
    line, cells = head[at]
    alike = [len(other) == len(cells) for _, other in head[at:]]
    units = _units(head[at + 1 : at + 11])
    is_values = not ranks[at][0] and _is_values(cells, head[at + 1 :])
    return Header(line, cells, head[:at], units, ranks[at][0], sum(alike) / len(alike), is_values)


def _is_values(cells: Sequence[str], below: Sequence[Record]) -> bool:
    """Whether it has a number other than a year, or a text that comes again in its column."""
    if any(_NUMBER.fullmatch(text) and not _YEAR.fullmatch(text) for text in _filled(cells)):
        return True
    others = (other for _, other in below if other != cells)
    return any(a == b != "" for other in others for a, b in zip(cells, other, strict=False))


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
    words = [word for word in words if not _MARKED.fullmatch(word)]
    if not words or _words(over_numbers) != over_numbers:
        return None
    return records[0] if len(words) > 1 or words[0][0] in "([" or not over_text else None


def table_of(
    title: str,
    header: Header,
    records: Callable[[], Iterator[Record | Piece]],
    separator: str | None = None,
    typed: set[int] | None = None,
) -> Table:
    require_few_columns(title, len(header.cells))
    names = [" ".join(tidy(name).split()) for name in header.cells]
    typed = set() if typed is None else typed
    table = Table(
        title,
        names,
        lambda: _pieces(table, header, records()),
        separator,
        typed,
        is_headless=header.is_values,
    )
    if header.above and header.matches:
        warn(
            f"{table.place(header.line)} is taken for the column names. Skipped above it: "
            f"{counted(len(header.above), 'line')}, from {_shown(header.above[0][1])}."
        )
    if header.units and header.matches:
        line, cells = header.units
        warn(f"{table.place(line)} is skipped as a line of units or notes: {_shown(cells)}.")
    return table


def is_all_rows(header: Header, piece: Piece) -> bool:
    """Whether it surely has no line to skip, so that its records need no look one by one."""
    first = next(place for place, name in enumerate(header.cells) if name.strip())
    name, letters = (
        pc.replace_substring_regex(pc.ascii_lower(texts), "[^a-z0-9]+", "")
        for texts in (pa.scalar(header.cells[first]), piece.columns[first])
    )
    if piece.lines[0] <= (header.units or [header.line])[0] or pc.index(letters, name).as_py() >= 0:
        return False
    blank = np.flatnonzero(as_mask(pc.equal(letters, "")))
    for column in piece.columns:
        if len(blank):
            blank = blank[~matching(column.take(blank), r"[\pL\pN]")]
    return not len(blank)


def _pieces(table: Table, header: Header, records: Iterator[Record | Piece]) -> Iterator[Piece]:
    width = len(table.names)
    size = rows_in_a_piece(width)
    waiting: list[Record] = []
    lengths: Lengths = {}
    for record in _body(table, header, records):
        if isinstance(record, Piece):
            if waiting:
                yield _piece(table, waiting, lengths)
                waiting.clear()
            lengths.setdefault(width, [record.lines[0], 0])[1] += len(record)
            yield record
            continue
        waiting.append(record)
        if len(waiting) == size + min(TAIL, 10 * size):
            yield _piece(table, waiting[:size], lengths)
            del waiting[:size]
    _drop_footer(table, waiting)
    if waiting:
        yield _piece(table, waiting, lengths)
    _warn_of_uneven_lines(table, lengths)


def _warn_of_uneven_lines(table: Table, lengths: Lengths) -> None:
    """A separator after every row is harmless. After only some, it may be a value pushed along."""
    named = max(place for place, name in enumerate(table.names, 1) if name or place == 1)
    usual = min((length for length in lengths if length >= len(table.names)), default=named)
    if short := [lines for length, lines in lengths.items() if length < named]:
        warn(
            f"{table.place(min(short)[0])} has fewer cells than there are columns "
            f"({counted(sum(n for _, n in short), 'line')} in all). The last columns count as "
            "missing there. Check that the file is not cut off."
        )
    if long := [
        lines for length, lines in lengths.items() if length > max(usual, len(table.names))
    ]:
        warn(
            f"{table.place(min(long)[0])} has more cells than other lines "
            f"({counted(sum(n for _, n in long), 'line')} in all), so its values may be in the "
            f"wrong columns. Put quotes around a value that holds {table.separator!r}."
        )


def _body(
    table: Table, header: Header, records: Iterator[Record | Piece]
) -> Iterator[Record | Piece]:
    """The records below the header, but for empty ones, ruled lines and the header again."""
    first = next(place for place, name in enumerate(header.cells) if name.strip())
    keys = [column_key(name) for name in header.cells]
    last_line, repeats = header.units[0] if header.units else header.line, []
    empty: list[int] = []
    inside = 0  # how many of the empty records have a row after them
    for record in records:
        if isinstance(record, Piece):
            inside = len(empty)
            yield record
            continue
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
    """Remove the totals and notes that end a table, from the first line that surely is one."""
    width, start, kind = sum(map(bool, table.names)), len(records), ""
    for at in range(len(records) - 1, max(0, len(records) - 1 - TAIL), -1) if width > 1 else ():
        line, cells = records[at]
        filled = _filled(cells)
        earlier = (cell.strip() for _, others in records[:at] for cell in others)
        is_marked, is_apart = _NOTE.match(filled[0]), line > records[at - 1][0] + 1
        is_prose = len(cells) < width and (is_marked or filled[0].count(" ") > 1)
        if _TOTAL.fullmatch(filled[0]) and filled[0] not in earlier:
            start, kind = at, "a line of totals"
        elif len(filled) > 1 and not is_prose:
            break
        elif len(cells) == 1 or is_marked or (is_apart and " " in filled[0]):
            start, kind = at, "a note"
    if kind:
        (line, cells), *rest = records[start:]
        more = f", with the {counted(len(rest), 'line')} below it" if rest else ""
        warn(f"{table.place(line)} is left out as {kind}{more}: {_shown(cells)}.")
        del records[start:]


def _piece(table: Table, records: Sequence[Record], lengths: Lengths) -> Piece:
    """The records as columns. Their lengths are added to `lengths`."""
    width = len(table.names)
    rows = []
    for line, cells in records:
        lengths.setdefault(len(cells), [line, 0])[1] += 1
        if len(cells) != width:
            if extra := _filled(cells[width:]):
                raise InputError(
                    f"{table.place(line)} has {len(cells)} cells, but there are {width} column "
                    f"names; {quoted(extra[0])} is left over. Name every column, and put quotes "
                    f"around a value that holds {table.separator!r}."
                )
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
