"""Parse a column of outcomes: yes and no, or the outcomes' names."""

from collections.abc import Sequence

import numpy as np

from bagwise.io.errors import InputError, flag, listed, quoted, warn
from bagwise.io.names import column_key, match, value_key
from bagwise.io.values import words
from bagwise.io.values.cells import Cells
from bagwise.io.values.numerals import Numerals


def yes_or_no(cells: Cells, positive: Sequence[str] = ()) -> tuple[np.ndarray, np.ndarray]:
    """For each distinct text: 1, 0 or NaN; and whether it is neither a label nor missing."""
    missing = cells.among(words.MISSING)
    if positive:
        is_yes = _named(cells, positive)
        is_no = ~is_yes & ~missing
        _warn_of_gaps(cells, is_no)
    else:
        numerals = Numerals.of(cells)
        values = numerals.values("," if numerals.votes[","].any() else ".")
        zero = 0 if (values == 0).any() else -1  # beside 0, −1 is more likely a code for "unknown"
        is_yes = (values == 1) | cells.among(words.YES)
        is_no = (values == zero) | cells.among(words.NO)
    return np.select([is_yes, is_no], [1.0, 0.0], np.nan), ~(is_yes | is_no | missing)


def _warn_of_gaps(cells: Cells, is_no: np.ndarray) -> None:
    """Warn that "-" or "unknown" may mean a missing value, if there is another negative value."""
    if (gaps := is_no & cells.no_value).any() and (is_no & ~gaps).any():
        codes = (f"{cells.name}={text}" for text in cells.texts.filter(gaps).to_pylist())
        warn(
            f"{cells.first(gaps)}, which is read as negative, since {flag('positive')} does not "
            f"name it. If it means no value, add {flag('missing', *codes)}."
        )


def _named(cells: Cells, positive: Sequence[str]) -> np.ndarray:
    texts = cells.texts.to_pylist()
    keys = [value_key(text) for text in texts]
    for value in positive:
        if value_key(value) not in keys:
            raise InputError(
                f"{cells.title} has no {quoted(value)}, which --positive names. It has "
                f"{listed(texts)}."
            )
    return np.isin(keys, [value_key(value) for value in positive])


def own_outcomes(
    cells: Cells, outcomes: Sequence[str], single: str, positive: Sequence[str]
) -> np.ndarray:
    """Return the index of each row's outcome, or −1 if it is unknown.

    If `outcomes` is empty, the index is 1 or 0 for having the `single` outcome or not.
    """
    if outcomes:
        places = _places(cells, outcomes)
        allowed = f"one of {listed(outcomes)}"
        if outcomes[-1] in words.REST_OF_A_BAG:
            allowed += " (which is any answer that the totals do not count)"
    else:
        values = yes_or_no(cells, positive)[0] if positive else _has_outcome(cells, single)
        places = np.nan_to_num(values, nan=-1)
        allowed = "1 or 0, true or false, yes or no, or the values that --positive names"
    if (odd := (places < 0) & ~cells.no_value).any():
        codes = (f"{cells.name}={text}" for text in cells.texts.filter(odd).to_pylist()[:5])
        yeses = [] if outcomes else cells.texts.filter(places == 1).to_pylist() or ["VALUE"]
        negative = f" If it means no, add {flag('positive', *yeses)}." if yeses else ""
        raise InputError(
            f"{cells.first(odd)}, which is not an outcome. --known takes {allowed}, and an empty "
            f"cell where it is unknown.{negative} If it means unknown, add "
            f"{flag('missing', *codes)}."
        )
    return places.astype(np.intp)[cells.codes]


def _has_outcome(cells: Cells, name: str) -> np.ndarray:
    """Code a single outcome.

    Its own name is positive, so if it is called "no", "yes" is negative.
    """
    values, places = yes_or_no(cells)[0], _places(cells, (words.REST_OF_A_BAG[0], name))
    noes = (values == 0) & cells.among(words.NO)
    texts = cells.texts.filter(noes).to_pylist()
    if noes.any() and (places[noes] == 1).any():
        # A column called n may count the no votes or anything else. Beside "no", 1 may mean either.
        if len(name) == 1 or Numerals.of(cells).valid.any():
            raise InputError(
                f"{cells.first(noes)}, which may mean no, or the outcome {quoted(name)}. Say which "
                "values are positive with --positive VALUE."
            )
        values = 1 - values
    elif {column_key(text) for text in texts if text[1:]} & set(column_key(name).split()):
        warn(
            f"{cells.first(noes)}, which is read as not having the outcome {quoted(name)}. If it "
            f"is that outcome, add {flag('positive', texts[0])}."
        )
    return np.where(places < 0, values, places)


def _places(cells: Cells, names: Sequence[str]) -> np.ndarray:
    keys = [column_key(name) for name in names]
    places = np.full(len(cells.texts), -1)
    for at, text in enumerate(cells.texts.to_pylist()):
        places[at] = match([text], names)[0]
        if places[at] < 0 and keys.count(column_key(text)) == 1:
            places[at] = keys.index(column_key(text))
    return places
