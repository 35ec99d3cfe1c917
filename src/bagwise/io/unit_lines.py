"""Which lines of a file of units are units, and which columns name them."""

from collections.abc import Sequence

import numpy as np

from bagwise.io.cells import Cells
from bagwise.io.errors import InputError, listed, quoted
from bagwise.io.keys import combined, n_combined
from bagwise.io.lines import TOTAL
from bagwise.io.numerals import Numerals
from bagwise.io.roles import flag
from bagwise.io.subtotals import named_totals
from bagwise.io.table import Piece, Table

SUMMARIES = ("average", "mean", "median", "percent", "percentage", "%")
FEWEST_REPEATED = 3  # units whose lines all have the same groups, for that to be no chance


def key_columns(table: Table, piece: Piece, used: Sequence[int]) -> list[Cells]:
    """The fewest columns that tell the lines apart: of those before the figures, or of text."""
    keys: list[Cells] = []
    codes = np.zeros(len(piece), dtype=int)
    for place in sorted(set(range(len(table.names))) - set(used)):
        cells = Cells.of(table, piece, place)
        if place > min(used) and cells.count(Numerals.of(cells).valid) > len(piece) / 2:
            continue
        finer = combined(codes, cells.codes)
        if finer.max() > codes.max():
            keys, codes = [*keys, cells], finer
    return keys


def summary_lines(keys: list[Cells], n_lines: int) -> np.ndarray:
    """Which lines call themselves totals, averages or percentages of the others."""
    found = named_totals(keys, n_lines)
    for cells in keys:
        if (own := cells.among(SUMMARIES)[cells.codes]).mean() <= 0.5:
            found |= own
    return found


def refuse_long_form(table: Table, piece: Piece, keys: list[Cells], sizes: Sequence[int]) -> None:
    """With a line for each candidate or way of voting, a unit's people would count on each.

    `sizes` are the columns of the groups and of the total.
    """
    figures = combined(*(Cells.of(table, piece, place).codes for place in sizes))
    for cells in keys[::-1] if keys[1:] else ():
        units = combined(*(other.codes for other in keys if other is not cells))
        has_several = np.bincount(units) > 1
        n_repeated = len(np.unique(figures[has_several[units]]))
        are_alike = n_combined(units, figures) == len(has_several)
        if are_alike and n_repeated >= FEWEST_REPEATED and has_several.mean() > 0.5:
            texts = cells.texts.to_pylist()
            choice = f"{cells.name}={next(filter(TOTAL.fullmatch, texts), texts[0])}"
            raise InputError(
                f"{table.title} has several lines for a unit. They differ in {quoted(cells.name)} "
                f"({listed(texts, 3)}) and repeat its groups, so its people would count on each. "
                f"Choose one, as with {flag('where', choice)}; or give each unit one line, with a "
                "column for each outcome."
            )
