"""CSV, TSV and other delimited text."""

import csv
import io
import re
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, islice, pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from bagwise.io.errors import InputError, counted, flag, warn
from bagwise.io.formats.encodings import BLOCK, blocks_of, encoding_of
from bagwise.io.formats.header import HEAD, Header, Record, find_header
from bagwise.io.formats.layout import is_all_rows, table_of
from bagwise.io.names import column_key
from bagwise.io.table import Chunk, Table, Wanted

SEPARATORS = (",", ";", "\t", "|")
LONGEST_CELL = 1_000_000
QUOTE_HINT = "Close the quote. To write a quote inside a value, double it."
_PACKED = re.compile(r"(\w+(?:,\w+)*)\\(?i:time)\w*\t")  # Eurostat's freq,unit,geo\TIME_PERIOD


def open_delimited(path: Path, wanted: Wanted, encoding: str | None) -> Table:
    """Open a text file. The separator is chosen by the names that it finds, then by even rows."""
    csv.field_size_limit(max(LONGEST_CELL, csv.field_size_limit()))
    encoding = encoding or encoding_of(path)
    start = chain.from_iterable(map(_lines, islice(blocks_of(path, encoding), 4)))
    head = list(islice(start, 5 * HEAD))
    headers: dict[str, Header] = {}
    packed = _PACKED.match(head[0]) if head and not wanted.own_names else None
    for separator in "\t" if packed else (*SEPARATORS, " "):
        header = find_header(_first_records(head, separator), wanted.expected, wanted.own_names)
        # Spaces also occur inside values, so they are the separator only if no other finds the
        # names.
        rivals = [other.matches + (len(other.cells) > 1) for other in headers.values()]
        if header and (separator != " " or header.matches > max(rivals, default=0)):
            headers[separator] = header
    if not headers:
        raise InputError(f"{path} is empty.")
    separator = max(headers, key=lambda separator: _rank(headers[separator]))
    header = headers[separator]
    _require_one_separator(path, header, separator)
    records = partial(_records, path, encoding, header, separator, _is_padded(head, separator))
    table = table_of(str(path), header, wanted, records, separator)
    is_named = column_key(table.names[0]) in map(column_key, wanted.expected)
    return _unpacked(table, packed[1].split(",")) if packed and not is_named else table


def _require_one_separator(path: Path, header: Header, separator: str) -> None:
    if header.matches > 1 and {len(cells) for _, cells in header.below} == {1}:
        raise InputError(
            f"{path}: the column names have the separator {separator!r}, but the lines from "
            f"{header.below[0][0]} on do not. To use the separator of those lines, add "
            f"{flag('columns', ','.join(header.cells))}."
        )


def _unpacked(table: Table, names: list[str]) -> Table:
    """Split the first column at its commas."""

    def read() -> Iterator[Chunk]:
        for chunk in table.read():
            padded = pc.binary_join_element_wise(chunk.columns[0], "," * len(names), "")
            parts = pc.split_pattern(padded, ",")
            keys = [pc.list_element(parts, at) for at in range(len(names))]
            yield Chunk([*keys, *chunk.columns[1:]], chunk.lines)

    return replace(table, names=[*names, *table.names[1:]], read=read)


def _rank(header: Header) -> tuple[int, bool, float, int]:
    return header.matches, len(header.cells) > 1, header.regularity, len(header.cells)


def _is_padded(head: Sequence[str], separator: str) -> bool:
    """Whether spaces follow the separator as part of the layout, not of the values."""
    spaced = sum(f"{separator} " in line for line in head)
    quote = re.compile(rf'(^|{re.escape(separator)}) +"')
    return separator == " " or spaced > 0.9 * len(head) or any(map(quote.search, head))


def _first_records(head: Sequence[str], separator: str) -> Iterator[Record]:
    reader = csv.reader(head, delimiter=separator, skipinitialspace=_is_padded(head, separator))
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error:
        yield line, ["?"]  # the full read will report the cause


def _lines(block: str) -> Iterator[str]:
    return io.StringIO(block, newline="")


def _records(
    path: Path, encoding: str, header: Header, separator: str, padded: bool
) -> Iterator[Record | Chunk]:
    """Yield one record at a time, or a whole block at once if it holds only plain rows."""
    blocks = pairwise(chain(blocks_of(path, encoding), [""]))
    waiting: deque[str] = deque()
    taken: list[str] = []  # the lines of the current record

    def lines() -> Iterator[str]:
        while True:
            if not waiting:
                waiting.extend(_lines(next(blocks, [""])[0]))
            taken.append(waiting.popleft() if waiting else "")  # a quote is still open at the end
            if not taken[-1]:
                return
            yield taken[-1]

    line, stray_quotes = 1, []
    reader = csv.reader(lines(), delimiter=separator, skipinitialspace=padded)
    try:
        for block, following in blocks:
            is_inner = len(following) >= BLOCK  # the end of the file may have notes
            chunk = _plain(block, line, header, separator) if is_inner and not padded else None
            if chunk and is_all_rows(header, chunk):
                yield chunk
                line += len(chunk)
            else:
                waiting.extend(_lines(block))
            while waiting:
                cells = next(reader)
                if len(taken) > 1 and _may_have_stray_quote(taken, header, separator, padded):
                    stray_quotes.append((line, len(taken) - 1))
                yield line, cells
                line += len(taken)
                taken.clear()
    except csv.Error:
        raise InputError(
            f"{path}, line {line} has a quote that is not closed, such as a ditto mark, or a cell "
            f"of over {LONGEST_CELL:,} characters. {QUOTE_HINT}"
        ) from None
    if stray_quotes:
        warn(
            f"{path}, line {stray_quotes[0][0]} has a quote that makes one cell of what look like "
            f"rows ({counted(sum(n for _, n in stray_quotes), 'line')} in all). If they are rows: "
            + QUOTE_HINT
        )


def _may_have_stray_quote(
    lines: Sequence[str], header: Header, separator: str, padded: bool
) -> bool:
    """Whether a record of several lines may be due to stray quotes.

    If it certainly is, raise csv.Error.
    """
    texts = lines if separator == " " else [re.sub('" +', '"', text) for text in lines]
    next(csv.reader(texts, delimiter=separator, skipinitialspace=padded, strict=True))
    split = [[cell.strip() for cell in text.split(separator)] for text in lines]
    like_rows = [len(cells) == len(header.cells) > 1 for cells in split]
    if not like_rows[0] or sum(like_rows) <= len(lines) / 2:
        return False
    if '"' in split[0] and '"' in split[-1]:  # ditto marks
        raise csv.Error
    return True


def _plain(block: str, line: int, header: Header, separator: str) -> Chunk | None:
    """Parse the block with Arrow, or return None unless each line is one full-width record."""
    if len(block) > LONGEST_CELL:
        return None
    names, content = [str(place) for place in range(len(header.cells))], block.encode()
    try:
        columns = arrow_csv.read_csv(
            pa.BufferReader(content),
            arrow_csv.ReadOptions(use_threads=False, block_size=len(content), column_names=names),
            arrow_csv.ParseOptions(delimiter=separator),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        ).columns
    except pa.ArrowInvalid:
        return None
    n_lines = len(content.splitlines())
    if len(columns[0]) != n_lines or columns[-1][-1].as_py().endswith(("\r", "\n")):
        return None
    return Chunk(columns, np.arange(line, line + n_lines))
