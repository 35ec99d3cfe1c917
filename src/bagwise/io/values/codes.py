"""Detect digits that are not amounts: dates, codes such as ZIP codes, and missing-value codes."""

import re
from dataclasses import replace

import numpy as np

from bagwise.io.errors import flag, warn
from bagwise.io.names import column_key
from bagwise.io.values.cells import Cells, matching
from bagwise.io.values.dates import Dates
from bagwise.io.values.reader import NEARLY_ALL
from bagwise.io.values.words import CODE

FEWEST_DATES = 3  # this many distinct valid dates are unlikely to be a coincidence
FEWEST_SHORT_DATES = 20
TRIED_FIRST = 100
# Missing-value codes at one end of a column, such as 998 and 999; the US Census has six.
MOST_CODES = 6
NEIGHBOURS = 5  # the gap to a code is compared with this many gaps between ordinary values
RARE = 0.001  # as a share of the rows
_DAY, _MONTH = r"(0[1-9]|[12]\d|3[01])", "(0[1-9]|1[012])"
_USUAL_CODE = re.compile(r"-[1-9]|-?(9+[5-8]?|9+\.9+|([678])\2*)|-([1-5])\3\3+")


def are_dates(cells: Cells, digits: np.ndarray, hint: str) -> bool:
    """Whether the column holds dates such as 07181939 or 19390718. Warn if it does or may."""
    n_values = cells.count(~cells.no_value)
    if cells.count(digits & matching(cells.texts, r"^\d{6,8}\b")) < n_values / 2:
        return False
    # A quick test that rules out most columns of ids.
    some = replace(cells, texts=cells.texts[:TRIED_FIRST])
    if len(some.texts) == TRIED_FIRST and not (Dates.of(some).valid | _short_dates(some)).any():
        return False
    dates = Dates.of(cells)
    valid = ~np.isnat(dates.values("dmy")) | ~np.isnat(dates.values("mdy"))
    odd = ~valid & ~cells.no_value
    if valid.sum() >= FEWEST_DATES and not odd.any():
        warn(f"{cells.first(valid)}, and such digits are read as dates. {hint}")
        return True
    if valid.sum() >= max(FEWEST_DATES, NEARLY_ALL * (valid | odd).sum()):
        warn(
            f"{cells.first(odd)}, and without that value the column would be read as dates. If it "
            f"is a code for no value, name it with {flag('missing')}."
        )
    elif digits.sum() > FEWEST_SHORT_DATES and _short_dates(cells)[digits].all():
        warn(f"{cells.first(digits)}. If these are dates, write their years with four digits.")
    return False


def _short_dates(cells: Cells) -> np.ndarray:
    return matching(cells.texts, rf"^({_DAY}{_MONTH}|{_MONTH}{_DAY})\d\d$|^\d\d{_MONTH}{_DAY}$")


def are_codes(cells: Cells, hint: str) -> bool:
    """Whether a column of whole numbers has some of four digits or more with a zero in front."""
    if len(cells.texts) == len(cells.codes) and matching(cells.texts, "^0+[123]$").sum() == 3:
        return False  # it numbers the rows
    if (padded := matching(cells.texts, r"^0\d{3,}$")).any():
        warn(f"{cells.first(padded)}, with a leading zero, so it is read as categories. {hint}")
    elif CODE.search(column_key(cells.name)) and (~cells.no_value).sum() > 2:
        option = flag("category", cells.name)
        warn(f"{cells.title} is read as amounts. If its numbers are codes, use {option}.")
    return bool(padded.any())


def outlying_codes(cells: Cells, values: np.ndarray) -> np.ndarray:
    """Return which texts are repeated outliers at either end, as 999 is among ages."""
    counts, known = np.bincount(cells.codes), ~np.isnan(values)
    distinct, places = np.unique(values[known], return_inverse=True)
    repeats = np.bincount(places, counts[known])
    low = _codes_at_start(distinct, repeats)
    high = _codes_at_start(distinct[low:][::-1], repeats[low:][::-1])
    return np.isin(values, [*distinct[:low], *distinct[len(distinct) - high :]])


def _codes_at_start(values: np.ndarray, repeats: np.ndarray) -> int:
    """How many of the first of these ordered values look like codes."""
    for n in range(min(MOST_CODES, len(values) - 2), 0, -1):
        some, rest = values[:n], values[n:]
        gap, span = abs(rest[0] - some[-1]), abs(rest[-1] - rest[0])
        if repeats[:n].max() < 2:
            break
        if all(_USUAL_CODE.fullmatch(f"{value:.15g}") for value in some):
            is_apart = gap > max(span / 10, 3 * np.abs(np.diff(rest[: NEIGHBOURS + 1])).max())
            is_only_negative = some.max() < 0 <= rest.min() and len(rest) > 2 * NEIGHBOURS
            # Otherwise it is the tail of the distribution.
            is_only_negative &= repeats[:n].sum() > RARE * repeats.sum()
            if is_apart or is_only_negative or np.abs(some).min() >= 99_990:
                return n
        elif n == 1 and len(rest) > NEIGHBOURS and gap > 5 * span:
            return n
    return 0
