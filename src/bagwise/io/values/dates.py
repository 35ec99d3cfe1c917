"""Parse dates in their common written forms."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bagwise.io.values.cells import Cells, matching

_TIME = r"((?:[ T]|, )\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[ap]m)?(?: ?(?:Z|UTC|[-+]\d\d:?\d*))?)?$"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAY = r"\d\d?(?:st|nd|rd|th|\.)?"
_YEAR_FIRST = rf"(?i)^([12]\d{{3}}|9999)[-/.](\d\d?)[-/.](\d\d?){_TIME}"
_YEAR_AND_MONTH = r"^(19|20)\d\d-(0[1-9]|1[012])$"
_YEAR_LAST = rf"(?i)^(\d\d?)[-/.] ?(\d\d?)[-/.] ?(\d{{4}}){_TIME}"
_NAMED = rf"(?i)^(?:[a-z]+,? )?(?:{_DAY}[- /]?{_MONTH}|{_MONTH}(?: {_DAY})?),?[- /]?\d{{4}}{_TIME}"
_DIGITS_ALONE = {  # a spreadsheet drops the first zero of 07181939
    r"^(\d\d?)(\d\d)((?:19|20)\d\d)(?:\.0)?$": r"\1/\2/\3",
    r"^((?:19|20)\d\d)(0[1-9]|1[012])([0-3]\d)(?:\.0)?$": r"\1-\2-\3",
}
_BEFORE_SHORT_YEAR = rf"(?i)^(\d\d?/\d\d?/|\d\d[-.]\d\d[-.]|\d\d?[- ]{_MONTH}[- ])"


@dataclass(frozen=True)
class Dates:
    """A column's distinct texts parsed as dates, before the order of day and month is known."""

    convention: ClassVar = "date_order"
    readings: ClassVar = {"dmy": "the day first", "mdy": "the month first"}
    ambiguity: ClassVar = "in which the day or the month may come first"

    bare: pa.Array  # with years of four digits
    valid: np.ndarray
    votes: dict[str, np.ndarray]  # by order, the texts that allow only that one
    undecided: np.ndarray  # those like 01/02/2024
    short_year: np.ndarray

    @classmethod
    def of(cls, cells: Cells) -> "Dates":
        bare = cells.texts
        for pattern, replacement in _DIGITS_ALONE.items():
            bare = pc.replace_substring_regex(bare, pattern, replacement)
        short_year = matching(bare, rf"{_BEFORE_SHORT_YEAR}\d\d{_TIME}")
        if short_year.any():  # 1930 to 2029, as spreadsheets take them
            for century, year in (("20", r"[0-2]\d"), ("19", r"[3-9]\d")):
                pattern = f"{_BEFORE_SHORT_YEAR}({year}){_TIME}"
                bare = pc.replace_substring_regex(bare, pattern, rf"\1{century}\2\3")
        year_last = matching(bare, _YEAR_LAST)
        first, second = np.zeros((2, len(bare)), dtype=int)
        for group, part in ((r"\1", first), (r"\2", second)):
            digits = pc.replace_substring_regex(bare.filter(year_last), _YEAR_LAST, group)
            part[year_last] = digits.cast(pa.int64()).to_numpy()
        valid = year_last & (np.minimum(first, second) <= 12) & (np.maximum(first, second) <= 31)
        votes = {"dmy": valid & (first > 12), "mdy": valid & (second > 12)}
        undecided = valid & (np.maximum(first, second) <= 12) & (first != second)
        for pattern in (_YEAR_FIRST, _YEAR_AND_MONTH, _NAMED):
            valid |= matching(bare, pattern)
        return cls(bare, valid, votes, undecided, short_year)

    def values(self, order: str) -> np.ndarray:
        """Return the timestamps in UTC, with NaT for invalid dates."""
        iso = r"\3-\2-\1\4" if order == "dmy" else r"\3-\1-\2\4"
        texts = pc.replace_substring_regex(self.bare, _YEAR_LAST, iso)
        texts = pc.replace_substring_regex(texts, _YEAR_FIRST, r"\1-\2-\3\4")
        series = pd.Series(pc.if_else(self.valid, texts, "").to_pylist(), dtype=object)
        moments = _parsed(series, "ISO8601")
        # The lenient parser would read 2024-13-01 as a day in January, so it gets only dates with
        # words.
        worded = np.isnat(moments) & self.valid & matching(texts, "(?i)[a-su-y]|, ")
        worded &= ~matching(texts, r"^\d{4}-(1[3-9]|[2-9]\d)")
        moments[worded] = _parsed(series[worded], "mixed")
        return moments

    def guess(self, separator: str | None) -> str | None:
        """Guess that the day comes first in dates with dots, as is the convention."""
        return "dmy" if matching(self.bare.filter(self.undecided), r"^\d+\.").all() else None


def _parsed(texts: pd.Series, form: str) -> np.ndarray:
    moments = pd.to_datetime(texts, format=form, errors="coerce", utc=True)
    return moments.dt.tz_localize(None).to_numpy().astype("datetime64[us]")
