"""Read the rows below a header, skipping blank lines among them and notes after them."""

import re
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bagwise.io.errors import InputError, counted, flag, note, quoted, warn
from bagwise.io.formats.header import Header, Record, filled
from bagwise.io.names import column_key, tidy
from bagwise.io.table import Chunk, Table, Wanted, require_within_limits, rows_in_a_chunk
from bagwise.io.values import words
from bagwise.io.values.cells import as_mask, matching

TAIL = 1_000  # notes and totals are looked for among this many last records

Lengths = dict[int, list[int]]  # by number of cells: the first such line, and how many there are

_RULE = re.compile(r"-|:?[-=+]{3,}:?")


def table_of(
    title: str,
    header: Header,
    wanted: Wanted,
    records: Callable[[], Iterator[Record | Chunk]],
    separator: str | None = None,
    typed: set[int] | None = None,
) -> Table:
    require_within_limits(title, len(header.cells))
    table = Table(
        title,
        wanted.names_for(title, [" ".join(tidy(name).split()) for name in header.cells]),
        lambda: _chunks(table, header, records(), wanted.keeps_totals),
        separator,
        set() if typed is None else typed,
        is_headless=header.is_values,
        has_own_names=bool(wanted.own_names),
    )
    if wanted.own_names and header.above:
        note(
            f"{table.place(header.below[0][0])} is the first row. Skipped above it: "
            f"{counted(len(header.above), 'line')}, down to {_shown(header.above[-1][1])}."
        )
    elif header.above and header.matches:
        warn(
            f"{table.place(header.line)} is taken for the column names. Skipped above it: "
            f"{counted(len(header.above), 'line')}, from {_shown(header.above[0][1])}."
        )
    if header.units and header.matches:
        line, cells = header.units
        warn(f"{table.place(line)} is skipped as a line of units or notes: {_shown(cells)}.")
    return table


def is_all_rows(header: Header, chunk: Chunk) -> bool:
    """Whether the chunk certainly has no line to skip, so its records need no separate checks."""
    first = next(place for place, name in enumerate(header.cells) if name.strip())
    name, letters = (
        pc.replace_substring_regex(pc.ascii_lower(texts), "[^a-z0-9]+", "")
        for texts in (pa.scalar(header.cells[first]), chunk.columns[first])
    )
    if chunk.lines[0] <= (header.units or [header.line])[0] or pc.index(letters, name).as_py() >= 0:
        return False
    blank = np.flatnonzero(as_mask(pc.equal(letters, "")))
    for column in chunk.columns:
        if len(blank):
            blank = blank[~matching(column.take(blank), r"[\pL\pN]")]
    return not len(blank)


def _chunks(
    table: Table, header: Header, records: Iterator[Record | Chunk], keeps_totals: bool
) -> Iterator[Chunk]:
    width = len(table.names)
    size = rows_in_a_chunk(width)
    waiting: list[Record] = []
    lengths: Lengths = {}
    for record in _body(table, header, records):
        if isinstance(record, Chunk):
            if waiting:
                yield _chunk(table, header, waiting, lengths)
                waiting.clear()
            lengths.setdefault(width, [record.lines[0], 0])[1] += len(record)
            yield record
            continue
        waiting.append(record)
        if len(waiting) == size + min(TAIL, 10 * size):
            yield _chunk(table, header, waiting[:size], lengths)
            del waiting[:size]
    _drop_footer(table, waiting, keeps_totals)
    if waiting:
        yield _chunk(table, header, waiting, lengths)
    _warn_of_uneven_lines(table, lengths)


def _warn_of_uneven_lines(table: Table, lengths: Lengths) -> None:
    """Warn of lines with too few or too many cells.

    A trailing separator on every line is harmless. On only some lines, it may mean that values have
    shifted into the next column.
    """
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
    table: Table, header: Header, records: Iterator[Record | Chunk]
) -> Iterator[Record | Chunk]:
    """Yield the records below the header, except empty ones, rules and repeats of the header."""
    first = next(place for place, name in enumerate(header.cells) if name.strip())
    keys = [column_key(name) for name in header.cells]
    last_line, repeats = header.units[0] if header.units else header.line, []
    empty: list[int] = []
    inside = 0  # how many of the empty records have a row after them
    for record in records:
        if isinstance(record, Chunk):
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
            texts = filled(cells)
            # A row of missing values, unless it is just below the header.
            is_gaps = set(texts) == {"-"}
            is_row = is_lone_gap or (is_gaps and line > last_line + 1)
            if not is_row and all(map(_RULE.fullmatch, texts)):
                if table.separator and len(cells) > 1 and (is_gaps or not texts):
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


def _drop_footer(table: Table, records: list[Record], keeps_totals: bool) -> None:
    """Remove the totals and notes that end a table, from the first line that clearly is one."""
    width, start, kind = sum(map(bool, table.names)), len(records), ""
    for at in range(len(records) - 1, max(0, len(records) - 1 - TAIL), -1) if width > 1 else ():
        line, cells = records[at]
        texts = filled(cells)
        earlier = (cell.strip() for _, others in records[:at] for cell in others)
        is_marked, is_apart = words.NOTE.match(texts[0]), line > records[at - 1][0] + 1
        is_prose = len(cells) < width and (is_marked or texts[0].count(" ") > 1)
        is_total = words.TOTAL_ALONE.fullmatch(texts[0]) and texts[0] not in earlier
        if is_total and not (keeps_totals and texts[1:]):
            start, kind = at, "a line of totals"
        elif len(texts) > 1 and not is_prose:
            break
        elif len(cells) == 1 or is_marked or (is_apart and " " in texts[0]):
            start, kind = at, "a note"
    if kind:
        (line, cells), *rest = records[start:]
        more = f", with the {counted(len(rest), 'line')} below it" if rest else ""
        warn(f"{table.place(line)} is left out as {kind}{more}: {_shown(cells)}.")
        del records[start:]


def _chunk(table: Table, header: Header, records: Sequence[Record], lengths: Lengths) -> Chunk:
    """Transpose the records into columns, and add their lengths to `lengths`."""
    width = len(table.names)
    rows = []
    for line, cells in records:
        lengths.setdefault(len(cells), [line, 0])[1] += 1
        if len(cells) != width:
            if extra := filled(cells[width:]):
                raise InputError(
                    f"{table.place(line)} has {len(cells)} cells, but there are {width} column "
                    f"names; {quoted(extra[0])} is left over. {_hint_for_extra(table, header)}"
                )
            cells = cells[:width] + [""] * (width - len(cells))
        rows.append(cells)
    columns = [pa.chunked_array([pa.array(c, pa.string())]) for c in zip(*rows, strict=True)]
    return Chunk(columns, np.array([line for line, _ in records]))


def _hint_for_extra(table: Table, header: Header) -> str:
    extras = [len(cells) - len(table.names) for _, cells in header.below]
    starts = [cells[0] for _, cells in header.below]
    if set(extras) == {1} and len(set(starts)) == len(starts):
        names = flag("columns", ",".join(["", *table.names]))
        return f"If each line starts with a row name, as R writes them, add {names}."
    if np.median(extras) > 0:
        return (
            "The header is shorter than most lines, as when it names only the first of several "
            f"blocks of columns. Name the columns by position, as in {flag('columns', 'A,B,,C')}."
        )
    return f"Name every column, and put quotes around a value that holds {table.separator!r}."


def _shown(cells: Sequence[str]) -> str:
    return quoted(" ".join(filled(cells)))
