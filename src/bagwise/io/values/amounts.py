"""A column of amounts, some of which may be top codes such as 250,000+, or durations."""

import re

import numpy as np
import pandas as pd

from bagwise.io.errors import InputError
from bagwise.io.values.cells import Cells, matching
from bagwise.io.values.numerals import Numerals
from bagwise.io.values.reader import Reader

FEW_VALUES = 20  # a column with at most this many distinct values may be categorical
_LIMIT = (
    r"(?i)^(?:[<>]=?|[≤≥]|under |over |(?:less|more) than ) *(\W?\d[\d., ]*%?)$"
    r"|^(\W?\d[\d., ]*%?)(?:\+|(?: years)? (?:or|and) (?:more|over|older|above|less|under|below))$"
)
_A_LIMIT = "a limit. Such limits are read as their numbers."
_CLOCK = r"\d{1,5}:[0-5]\d:[0-5]\d(\.\d+)?"
_DURATION = rf"^-?\d{{1,5}} days?(,? \+?{_CLOCK})?$|^{_CLOCK}$"


def evident(cells: Cells, numerals: Numerals) -> np.ndarray:
    """Return which texts are evidence of a numeric column.

    In a column with few distinct values, "3+" and "2 br" are categories.
    """
    if (numerals.valid | cells.no_value).all() and not numerals.flagged.any():
        return numerals.valid
    flagged = numerals.flagged & matching(numerals.bare, "[.,]")
    measured = numerals.valid | matching(cells.texts, _DURATION)
    if measured.sum() > FEW_VALUES:
        return measured | matching(cells.texts, _LIMIT)
    return numerals.valid if flagged.any() else numerals.valid & ~numerals.flagged


def read(
    reader: Reader, cells: Cells, numerals: Numerals, hint: str, lowest: float | None = None
) -> tuple[Cells, np.ndarray]:
    """Return the cells as plain numbers, and each text's value.

    `lowest` is the column's minimum in the training data.
    """
    odd = ~numerals.valid & ~cells.no_value
    if odd.any() or (numerals.undecided.any() and matching(cells.texts, "-$").any()):
        cells = _in_days(reader, _without_limits(reader, cells))
        numerals = Numerals.of(cells)
    values = reader.numbers(cells, numerals, hint)
    unmarked = ~numerals.percent & (np.abs(values) > 0)
    if numerals.percent.any() and unmarked.any():
        raise InputError(
            f"{cells.first(unmarked)}, but other rows have a % sign. Write them all in one way."
        )
    bottom = _bottom_code(cells, values, lowest)
    reader.note(cells, bottom, _A_LIMIT)
    return cells, np.where(bottom, -values, values) / np.where(numerals.percent, 100, 1)


def _without_limits(reader: Reader, cells: Cells) -> Cells:
    limits = matching(cells.texts, _LIMIT)
    reader.note(cells, limits, _A_LIMIT)
    # The US Census uses a thousands separator only in top codes: 237837 appears with 250,000+.
    commas, ends = matching(cells.texts, ","), limits | matching(cells.texts, "-$")
    is_round = ends & matching(cells.texts, r"[1-9]\d*(,\d00)+\D*$")
    comma = "" if (commas == is_round).all() and reader.given.decimal != "," else ","
    texts = (re.sub(_LIMIT, r"\1\2", text) for text in cells.texts.filter(ends).to_pylist())
    return cells.rewritten(ends, (text.strip().replace(",", comma) for text in texts))


def _in_days(reader: Reader, cells: Cells) -> Cells:
    durations = matching(cells.texts, _DURATION)
    reader.note(cells, durations, "a duration. Durations are read as days.")
    days = pd.to_timedelta(cells.texts.filter(durations).to_pylist()) / pd.Timedelta(days=1)
    return cells.rewritten(durations, (f"{day:.16e}" for day in days))


def _bottom_code(cells: Cells, values: np.ndarray, lowest: float | None) -> np.ndarray:
    """Find a bottom code.

    The US Census writes "2,500-" for 2,500 or less, but accountants use the same form for a loss.
    """
    found = values < 0
    if found.any():
        found &= matching(cells.texts, "-$")
    if lowest is not None:
        return found & (-values == lowest)
    if found.sum() != 1 or len(values) <= FEW_VALUES:
        return np.zeros_like(found)
    limit = -values[found][0]
    is_likely = cells.count(found) > 1 or limit % 10 == 0
    return found & is_likely & (not (values[~found] < limit).any())
