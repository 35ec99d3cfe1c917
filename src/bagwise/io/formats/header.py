"""Find the header among a file's first lines, or else the line on which its rows begin."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from bagwise.features.columns import MAX_COLUMNS
from bagwise.io.names import column_key
from bagwise.io.values import words

HEAD = 200  # the header is looked for among this many records
HEAD_CELLS = 100_000  # or among fewer, once they have this many values

Record = tuple[int, list[str]]  # a line number, and the cells that start on it

_NUMBER = re.compile(r"\W*+\d[\d\W]*+([eE][-+]?\d+)?")


@dataclass(frozen=True)
class Header:
    line: int  # 0 if the file has none
    cells: list[str]
    above: list[Record]
    below: list[Record]  # the first rows
    matches: int  # how many of the expected names it has
    units: Record | None = None  # a line of units or descriptions below the header
    is_values: bool = False  # whether the header looks like a row of values

    @property
    def regularity(self) -> float:
        """The share of the first rows that have as many cells as the header."""
        n_alike = sum(len(cells) == len(self.cells) for _, cells in self.below)
        return (1 + n_alike) / (1 + len(self.below))


def find_header(
    records: Iterable[Record], expected: Sequence[str], own_names: Sequence[str] = ()
) -> Header | None:
    """Choose the record with most expected names.

    Ties go to the first with most non-numeric cells.
    """
    head: list[Record] = []
    n_cells = 0
    for record in records:
        if texts := filled(record[1]):
            head.append(record)
            n_cells += len(texts)
        if len(head) == HEAD or n_cells > HEAD_CELLS:
            break
    if not head:
        return None
    if own_names:
        return _above_the_rows(head, own_names)
    keys = {column_key(name) for name in expected}
    ranks = [
        (len(keys.intersection(map(column_key, texts))), len(_words(texts)))
        for texts in (filled(cells)[: MAX_COLUMNS + 1] for _, cells in head)
    ]
    at = ranks.index(max(ranks))
    (line, cells), matches, below = head[at], ranks[at][0], head[at + 1 :]
    is_values = not matches and _is_values(cells, below)
    return Header(line, cells, head[:at], below, matches, _units(below[:10]), is_values)


def _above_the_rows(head: list[Record], names: Sequence[str]) -> Header:
    """Treat everything above the first record with numbers in the numeric columns as the header."""
    columns = zip_longest(*(cells for _, cells in head), fillvalue="")
    numeric = [at for at, own in enumerate(map(filled, columns)) if len(_words(own)) < len(own) / 2]

    def is_row(at: int) -> bool:
        cells = head[at][1]
        figures = filled([cells[place] for place in numeric if place < len(cells)])
        if len(figures) < len(numeric) / 2 or _names(figures):
            return False
        below = head[at + 1 :]
        is_hidden = bool(_words(figures)) and any(len(cells) <= len(own) for _, own in below)
        return is_hidden or _is_values(figures or cells, below)

    start = next(filter(is_row, range(len(head))), 0)
    width = max(len(cells) for _, cells in head[start:])
    line, cells = head[start - 1] if start else (0, list(names))
    cells = [*cells, *[""] * width][:width]
    return Header(line, cells, head[:start], head[start:], min(width, len(names)))


def _is_values(cells: Sequence[str], below: Sequence[Record]) -> bool:
    """Whether a record has a number other than a year, or a text that recurs in its column."""
    if any(_NUMBER.fullmatch(text) and not words.YEAR.fullmatch(text) for text in filled(cells)):
        return True
    others = (other for _, other in below if other != cells)
    return any(a == b != "" for other in others for a, b in zip(cells, other, strict=False))


def _units(records: Sequence[Record]) -> Record | None:
    """Return the first record if it has units or descriptions in the otherwise numeric columns."""
    if len(records) < 4:
        return None
    columns = zip_longest(*(cells for _, cells in records), fillvalue="")
    over_numbers: list[str] = []
    over_text: list[str] = []
    for top, *below in columns:
        is_numeric = filled(below) and not _words(filled(below))
        (over_numbers if is_numeric else over_text).extend(filled([top]))
    names = _names(over_numbers)
    if not names or _words(over_numbers) != over_numbers:
        return None
    return records[0] if len(names) > 1 or names[0][0] in "([" or not over_text else None


def filled(cells: Sequence[str]) -> list[str]:
    return [text for cell in cells if (text := cell.strip().strip("\x00\x1a\ufeff"))]


def _words(texts: Sequence[str]) -> list[str]:
    return [text for text in texts if not _NUMBER.fullmatch(text)]


def _names(texts: Sequence[str]) -> list[str]:
    """Return the texts that are neither numbers nor marks for a suppressed or missing number."""
    present = [word for word in _words(texts) if word.lower() not in words.NO_VALUE]
    return [word for word in present if not words.MARK.fullmatch(word)]
