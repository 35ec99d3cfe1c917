"""Writing a table that a spreadsheet can open safely."""

import csv
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from bagwise._support.files import written_whole

_FORMULA = re.compile(r"\s*[-=+@]|[\t\r]")
_HARMLESS = re.compile(r"\s*[-+]([\d.,]+([eE][-+]?\d+)?%?|-*)\s*")

Columns = Sequence[list[str] | np.ndarray]  # texts, or numbers with NaN for none


def write_table(path: Path, names: Sequence[str], chunks: Iterable[Columns]) -> None:
    """Write CSV in UTF-8, or TSV if the name ends in .tsv. The file is replaced atomically."""
    separator = "\t" if path.suffix.lower() == ".tsv" else ","
    with written_whole(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter=separator)
        writer.writerow(map(inert, names))
        for columns in chunks:
            writer.writerows(zip(*map(_cells, columns), strict=True))


def inert(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{text}" if _FORMULA.match(text) and not _HARMLESS.fullmatch(text) else text


def _cells(column: list[str] | np.ndarray) -> list[str]:
    if isinstance(column, np.ndarray):
        return [repr(value) if value == value else "" for value in column.tolist()]
    return [inert(text) for text in column]
