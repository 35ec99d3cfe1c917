"""Decide whether two spellings name the same column, bag or category."""

import re
import unicodedata
from collections.abc import Callable, Hashable, Sequence
from decimal import Context, Decimal
from functools import cache
from typing import Any

import numpy as np

from bagwise._support.by_key import grouped

_INVISIBLE = re.compile("[\x00\u00ad\u200b\u200e\u200f\u2060\ufeff]")
_NUMBER = re.compile(r"[+-]?[0-9]{1,60}(\.[0-9]{0,60})?(e[+-]?[0-9]{1,2})?")
_GROUPED = re.compile(r"[1-9][0-9]{0,2}([,. '][0-9]{3})+")
_MIDNIGHT = re.compile(r"(?<=\d{4}-\d\d-\d\d)[ t]00:00(:00(\.0+)?)?$")
# The US Census puts a summary level before a GEOID, and "County" or "Parish" after a name.
_CENSUS = re.compile(r"^[0-9]{3}[0-9A-Z]{2,4}US(?=\w)|^ZCTA5 | (?i:county|parish)$")
_EXACT = Context(prec=120)


def tidy(text: str) -> str:
    """Remove padding and invisible characters, and compose accents (Unicode NFC)."""
    text = unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).replace("\xa0", " ").strip()
    # ="007" is how an export keeps a spreadsheet from dropping the zeros.
    return text[2:-1] if text.startswith('="') and text.endswith('"') else text


def column_key(name: str) -> str:
    """Normalise a column name, ignoring letter case and treating underscores as spaces."""
    return " ".join(tidy(name).removeprefix("# ").casefold().replace("_", " ").split())


def value_key(text: str) -> str:
    """Normalise a value, so that 007, 7 and 7.0 are equal, as are North, NORTH and "North."."""
    key = " ".join(unicodedata.normalize("NFKC", tidy(text)).casefold().split()).strip("'")
    if _NUMBER.fullmatch(number := key.replace(",", ".")):
        return f"{Decimal(number).normalize(_EXACT):f}"
    return key[:-1] if key[-1:] == "." and key[-2:-1].isalpha() else _MIDNIGHT.sub("", key)


def _ungrouped_key(text: str) -> str:
    return re.sub(r"\D", "", text) if _GROUPED.fullmatch(text) else value_key(text)


def word_key(text: str) -> str:
    """Normalise words, but keep codes such as a and A, or 1.1 and 1.10, distinct."""
    key = value_key(text)
    return key if sum(map(str.isalpha, key)) > 1 else text


def _place_key(text: str) -> str:
    return value_key(_CENSUS.sub("", text))


def match(texts: Sequence[str], known: Sequence[str]) -> np.ndarray:
    """Return the index of each distinct text among the known ones, or −1.

    A different spelling matches only if it is unique on both sides, so that two distinct values are
    never merged.
    """
    return _match(texts, known, (_ungrouped_key, value_key))


def match_ids(
    ids: Sequence[tuple[str, ...]], known: Sequence[tuple[str, ...]], *, may_merge: bool = False
) -> np.ndarray:
    """Match bags' ids as `match` does.

    An id has a part for each column of the key. With `may_merge`, several spellings may match one
    known id.
    """
    keys = [_by_part(key) for key in (_ungrouped_key, value_key, _place_key)]
    return _match(ids, known, keys, may_merge)


def similar_ids(ids: Sequence[tuple[str, ...]]) -> list[tuple[str, ...]]:
    """Return the first set of distinct ids that may be spellings of one id, or an empty list."""
    return next((same for same in grouped(ids, _by_part(value_key)).values() if len(same) > 1), [])


def _by_part(key: Callable[[str], str]) -> Callable[[tuple[str, ...]], Hashable]:
    remembered = cache(key)
    return lambda parts: tuple(map(remembered, parts))


def _match(
    texts: Sequence[Any],
    known: Sequence[Any],
    keys: Sequence[Callable[[Any], Hashable]],
    may_merge: bool = False,
) -> np.ndarray:
    exact = {text: place for place, text in enumerate(known)}
    places = np.array([exact.get(text, -1) for text in texts], dtype=np.intp)
    for key in keys:
        if (places >= 0).all():
            break
        theirs, taken = grouped(known, key), set(places.tolist())
        for shared, ours in grouped(range(len(texts)), lambda at: key(texts[at])).items():  # noqa: B023
            others = theirs.get(shared, [])
            if may_merge and len(others) == 1:
                places[ours] = np.where(places[ours] < 0, exact[others[0]], places[ours])
            elif len(ours) == len(others) == 1 and places[ours[0]] < 0:
                places[ours[0]] = -1 if exact[others[0]] in taken else exact[others[0]]
    return places
