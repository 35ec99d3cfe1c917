"""Parse numbers in their common written forms."""

import unicodedata
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bagwise.io.values.cells import Cells, matching
from bagwise.io.values.words import FALSE, FLAG, TRUE

_CURRENCY = r"[A-Z]{0,2}\p{Sc}|USD|EUR|GBP|CHF"
_REWRITES = (
    (f"(?i)^({'|'.join(TRUE)})$", "1"),
    (f"(?i)^({'|'.join(FALSE)})$", "0"),
    (r"^'([^']*)'?$", r"\1"),
    ("[−–]", "-"),
    (rf"^([-+(]?) *(?:{_CURRENCY}) *", r"\1"),
    (rf" *(?:{_CURRENCY}|%)(\)?)$", r"\1"),
    (r"^\(([\d., ']+)\)$|^([\d., ']+)-$", r"-\1\2"),  # as accountants write a loss
    (r"^\+", ""),
)
_SPACED = r"^-?\d{1,3}([ '’]\d{3})+([.,]\d+)?$"
_EITHER = r"^-?[1-9]\d{0,2}[.,]\d{3}$"
_INFINITE = r"(?i)^-?(inf|infinity|∞)$"


def _pattern(point: str, group: str) -> str:
    whole = rf"\d+|[1-9]\d{{0,2}}([{group}]\d{{3}})+|[1-9]\d?([{group}]\d\d)+[{group}]\d{{3}}"
    return rf"^-?(({whole})([{point}]\d*)?|[{point}]\d+)([eE][-+]?\d+)?$"


@dataclass(frozen=True)
class Numerals:
    """A column's distinct texts parsed as numbers, before the decimal mark is known."""

    convention: ClassVar = "decimal"
    readings: ClassVar = {".": "a decimal point", ",": "a decimal comma"}
    ambiguity: ClassVar = "whose mark may be a decimal mark or a thousands separator"

    bare: pa.Array  # without currency signs and the like
    valid: np.ndarray
    votes: dict[str, np.ndarray]  # by decimal mark, the texts that allow only that one
    undecided: np.ndarray  # those like 1,234
    percent: np.ndarray
    flagged: np.ndarray  # those like 78.9 bu
    currencies: tuple[str, ...] = ()
    are_counts: bool = False  # counts of people rarely have three decimals

    @classmethod
    def of(cls, cells: Cells) -> "Numerals":
        texts = cells.texts
        nowhere = np.zeros(len(texts), dtype=bool)
        if (matching(texts, r"^-?\d+(\.\d+)?([eE][-+]?\d+)?$") | cells.no_value).all():
            valid, undecided = ~cells.no_value, matching(texts, _EITHER)
            votes = {".": valid & ~undecided & matching(texts, r"\."), ",": nowhere}
            return cls(texts, valid, votes, undecided, nowhere, nowhere)
        if matching(texts, "[^ -~]").any():  # full-width digits, and thin spaces
            plain = [unicodedata.normalize("NFKC", text) for text in texts.to_pylist()]
            texts = pa.array(plain, texts.type)
        flagged = matching(texts, rf"[\d%](?:{FLAG})$")
        bare = texts = pc.replace_substring_regex(texts, rf"([\d%])(?:{FLAG})$", r"\1")
        for pattern, replacement in _REWRITES:
            bare = pc.replace_substring_regex(bare, pattern, replacement, max_replacements=1)
        spaced = matching(bare, _SPACED)
        bare = pc.if_else(spaced, pc.replace_substring_regex(bare, "[ '’]", ""), bare)
        point, comma = matching(bare, _pattern(".", ",")), matching(bare, _pattern(",", "."))
        valid = point | comma | matching(bare, _INFINITE)
        votes = {".": point & ~comma, ",": comma & ~point}
        undecided = point & comma & matching(bare, "[.,]")
        signs = pc.extract_regex(texts.filter(valid), f"(?P<sign>{_CURRENCY})").drop_null()
        currencies = tuple(signs.field("sign").unique().to_pylist())
        percent = valid & matching(texts, r"%\)?$")
        return cls(bare, valid, votes, undecided, percent, valid & flagged, currencies)

    def values(self, mark: str) -> np.ndarray:
        """NaN where there is no number. A percentage is as written: 37 for 37%."""
        texts = pc.replace_substring(self.bare, "," if mark == "." else ".", "")
        texts = pc.replace_substring(pc.replace_substring(texts, ",", "."), "∞", "inf")
        return pc.if_else(self.valid, texts, "nan").cast(pa.float64()).to_numpy()

    def guess(self, separator: str | None) -> str | None:
        """Guess the decimal mark where no number shows it, if one choice is far likelier."""
        undecided = self.bare.filter(self.undecided)
        points = matching(undecided, r"\.")
        if points.any() and not points.all():
            return None
        beside_whole = matching(self.bare, r"^-?[1-9]\d{0,2}$").any()
        # No format of decimals keeps the last zero of 1,230 and also writes 12 without decimals.
        grouped = beside_whole and matching(undecided, "0$").any()
        grouped |= self.are_counts and not points.any() and separator != ";"
        if separator == "," and (points.all() or not grouped):
            return "." if (not grouped if points.all() else beside_whole) else None
        return ("," if points.all() else ".") if grouped else None
