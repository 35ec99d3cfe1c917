"""When two spellings name the same column, bag or category."""

import re
import unicodedata
from collections.abc import Sequence
from decimal import Context, Decimal

import numpy as np

from bagwise._support.by_key import grouped

_INVISIBLE = re.compile("[\x00\u00ad\u200b\u200e\u200f\u2060\ufeff]")
_NUMBER = re.compile(r"[+-]?[0-9]{1,60}(\.[0-9]{0,60})?(e[+-]?[0-9]{1,2})?")
_GROUPED = re.compile(r"[1-9][0-9]{0,2}([,. '][0-9]{3})+")
_MIDNIGHT = re.compile(r"(?<=\d{4}-\d\d-\d\d)[ t]00:00(:00(\.0+)?)?$")
_EXACT = Context(prec=120)


def tidy(text: str) -> str:
    """The text as a person sees it: with no padding or invisible marks, and accents composed."""
    text = unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).replace("\xa0", " ").strip()
    # ="007" is how an export keeps a spreadsheet from dropping the zeros.
    return text[2:-1] if text.startswith('="') and text.endswith('"') else text


def column_key(name: str) -> str:
    """Letter case, and spaces or underscores between words, make no difference."""
    return " ".join(tidy(name).removeprefix("# ").casefold().replace("_", " ").split())


def value_key(text: str) -> str:
    """007, 7 and 7.0 have one key, and so have North and NORTH, with a full stop or not."""
    key = " ".join(unicodedata.normalize("NFKC", tidy(text)).casefold().split()).strip("'")
    if _NUMBER.fullmatch(number := key.replace(",", ".")):
        return f"{Decimal(number).normalize(_EXACT):f}"
    return key[:-1] if key[-1:] == "." and key[-2:-1].isalpha() else _MIDNIGHT.sub("", key)


def _ungrouped_key(text: str) -> str:
    return re.sub(r"\D", "", text) if _GROUPED.fullmatch(text) else value_key(text)


def match(texts: Sequence[str], known: Sequence[str]) -> np.ndarray:
    """The place of each distinct text among the known ones, or −1.

    Another spelling counts only where it is the only one on both sides, so that no two distinct
    values are ever merged.
    """
    exact = {text: place for place, text in enumerate(known)}
    places = np.array([exact.get(text, -1) for text in texts], dtype=np.intp)
    for key in (_ungrouped_key, value_key):
        if (places >= 0).all():
            break
        theirs, taken = grouped(known, key), set(places.tolist())
        for shared, ours in grouped(range(len(texts)), lambda at: key(texts[at])).items():  # noqa: B023
            others = theirs.get(shared, [])
            if len(ours) == len(others) == 1 and places[ours[0]] < 0:
                places[ours[0]] = -1 if exact[others[0]] in taken else exact[others[0]]
    return places


def lookalikes(texts: Sequence[str]) -> list[str]:
    """The first set of distinct texts that may be spellings of one value, if there is one."""
    return next((alike for alike in grouped(texts, value_key).values() if len(alike) > 1), [])
