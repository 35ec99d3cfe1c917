"""A column of outcomes: yes and no, or the outcomes' names."""

from collections.abc import Sequence

import numpy as np

from bagwise.io.cells import MISSING, Cells
from bagwise.io.errors import InputError, listed
from bagwise.io.names import column_key, match
from bagwise.io.numerals import Numerals

POSITIVE = ("yes", "y", "t", "positive", "pos")  # beside 1 and true, which are numbers
NEGATIVE = ("no", "n", "f", "negative", "neg")


def yes_or_no(cells: Cells) -> tuple[np.ndarray, np.ndarray]:
    """For each distinct text: 1, 0 or NaN; and whether it is neither a label nor missing."""
    numerals = Numerals.of(cells)
    values = numerals.values("," if numerals.votes[","].any() else ".")
    positive = (values == 1) | cells.among(POSITIVE)
    negative = (values == 0) | (values == -1) | cells.among(NEGATIVE)
    if (values == 0).any():  # beside 0, −1 is more likely a code for "unknown"
        negative &= values != -1
    odd = ~(positive | negative | cells.among(MISSING))
    return np.select([positive, negative], [1.0, 0.0], np.nan), odd


def own_outcomes(cells: Cells, outcomes: Sequence[str], single: str) -> np.ndarray:
    """Each row's place among the outcomes, or −1. Without them, it has the `single` one or not."""
    names = list(outcomes or ("other", single))
    keys = [column_key(name) for name in names]
    places = np.full(len(cells.texts), -1)
    for at, text in enumerate(cells.texts.to_pylist()):
        places[at] = match([text], names)[0]
        if places[at] < 0 and keys.count(column_key(text)) == 1:
            places[at] = keys.index(column_key(text))
    if not outcomes:
        places = np.where(places < 0, np.nan_to_num(yes_or_no(cells)[0], nan=-1), places)
    if (odd := (places < 0) & ~cells.no_value).any():
        allowed = f"one of {listed(names)}" if outcomes else "1 or 0, true or false, or yes or no"
        raise InputError(
            f"{cells.first(odd)}, which is no outcome. --known takes {allowed}, and an empty cell "
            "or a code of --missing where it is unknown."
        )
    return places.astype(np.intp)[cells.codes]
