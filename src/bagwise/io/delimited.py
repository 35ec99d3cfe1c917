"""CSV and its kin."""

import csv
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from bagwise.io.encodings import encoding_of, lines_of
from bagwise.io.errors import InputError
from bagwise.io.layout import HEAD, Header, Record, find_header, table_of
from bagwise.io.table import Table

SEPARATORS = (",", ";", "\t", "|")
LONGEST_CELL = 1_000_000


def open_delimited(path: Path, expected: Sequence[str], encoding: str | None) -> Table:
    """The separator is the one that shows most of the expected names, and the most even rows."""
    csv.field_size_limit(max(LONGEST_CELL, csv.field_size_limit()))
    encoding = encoding or encoding_of(path)
    head = list(islice(lines_of(path, encoding), 5 * HEAD))
    headers: dict[str, Header] = {}
    for separator in (*SEPARATORS, " "):
        header = find_header(_first_records(head, separator), expected)
        # Spaces part words too, so they separate only where nothing else shows the names.
        rivals = [other.matches + (len(other.cells) > 1) for other in headers.values()]
        if header and (separator != " " or header.matches > max(rivals, default=0)):
            headers[separator] = header
    if not headers:
        raise InputError(f"{path} is empty.")
    separator = max(headers, key=lambda separator: _rank(headers[separator]))
    header = headers[separator]
    padded = _is_padded(head, separator)
    return table_of(
        str(path), header, lambda: _records(path, encoding, separator, padded), separator
    )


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
        yield line, ["?"]  # reading it properly will tell the cause


def _records(path: Path, encoding: str, separator: str, padded: bool) -> Iterator[Record]:
    taken: list[str] = []  # the lines of the record at hand

    def lines() -> Iterator[str]:
        for text in lines_of(path, encoding):
            taken.append(text)
            yield text
        taken.append("")  # asked for by a record only if its quote is still open

    line = 1
    try:
        for cells in csv.reader(lines(), delimiter=separator, skipinitialspace=padded):
            if len(taken) > 1:  # a line break in a cell, or a stray quote that swallows rows
                texts = taken if separator == " " else [re.sub('" +', '"', t) for t in taken]
                next(csv.reader(texts, delimiter=separator, skipinitialspace=padded, strict=True))
            yield line, cells
            line += len(taken)
            taken.clear()
    except csv.Error:
        raise InputError(
            f"{path}, line {line} has a quote that is not closed, or a cell of over "
            f'{LONGEST_CELL:,} characters. Close the quote; write one inside a value as "".'
        ) from None
