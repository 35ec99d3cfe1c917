"""Published counts and shares: numbers, bounds such as <5 and 40-44, and marks such as *."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from bagwise.io.errors import InputError, counted, flag, quoted, warn
from bagwise.io.table import Chunk
from bagwise.io.values.cells import Cells, matching
from bagwise.io.values.numerals import Numerals
from bagwise.io.values.reader import Reader
from bagwise.io.values.words import FLAG

HINT = "Correct the cell, or name its text with --missing if it has no value."
NOT_PEOPLE = (
    "Several votes for each person, and totals of events or amounts, are not supported: the "
    "figures must count people, each once."
)
_END = r" ?((?:[0-9][0-9.,' ]*)?[0-9]|[.,][0-9]+) ?%? ?"
# Each form of range, with 1 if it excludes its end, as <5 does, and 0 if it includes it.
_FORMS = [
    (re.compile(form, re.IGNORECASE), inside)
    for form, inside in (
        (rf"{_END}(?:[-–—−]|to){_END}", 0),
        (rf"()(?:<=|≤|le|at most|up to){_END}", 0),
        (rf"(){_END}(?:-|or less|or fewer|or under)", 0),
        (rf"()(?:<|lt|less than|fewer than|under|below){_END}", 1),
        (rf"(?:>=|≥|ge|at least){_END}()", 0),
        (rf"{_END}(?:\+|or more|or over|and over) ?%?()", 0),
        (rf"(?:>|gt|more than|greater than|over|above){_END}()", 1),
    )
]
_CODE = re.compile(r"-(1|9|([0-9])\2+)([.,]0+)?")  # −1, −99 or −666666666 stands for no number
# A suppression mark, which bounds the group's size and not the count.
_FEW_PEOPLE = re.compile(r"n ?[<≤]=? ?[0-9]+", re.IGNORECASE)


@dataclass(frozen=True)
class Amounts:
    """One column of figures, with an entry for each line.

    Percentages are not yet divided by 100.
    """

    cells: Cells
    low: np.ndarray  # NaN where there is no value
    high: np.ndarray  # the same as `low` for a number, and infinite for a bound such as >95
    percent: np.ndarray
    marked: np.ndarray  # whether the cell has a suppression mark, such as *
    blank: np.ndarray  # whether it is empty, N/A or the like, and not a code of --missing

    def first(self, lines: np.ndarray) -> str:
        """Give the location and value of the first of these lines, for the start of a message."""
        return self.cells.at(int(lines.argmax()))

    @property
    def exact(self) -> np.ndarray:
        """The exact values, with NaN for ranges and missing values."""
        return np.where(self.low == self.high, self.low, np.nan)


def with_suppressed(
    found: Sequence[Amounts], suppressed: str | None, entries: np.ndarray, *, counts: bool
) -> None:
    """Replace each mark by the range `suppressed`, or each blank if there is no mark.

    Lines with the same number in `entries` describe the same figure, so all but one may be blank.
    """
    marks = Counter(
        text for a in found for text in a.cells.texts.take(a.cells.codes[a.marked]).to_pylist()
    )
    tally = ", ".join(f"{quoted(text)} in {counted(n, 'cell')}" for text, n in marks.most_common(5))
    if suppressed is None:
        if marks:
            first = next(a for a in found if a.marked.any())
            raise InputError(
                f"{first.first(first.marked)}, which is not a number. In all, "
                f"{counted(marks.total(), 'value')} "
                f"{'is' if marks.total() == 1 else 'are'} hidden: {tally}. Give the range that the "
                "publisher hides with --suppressed LOW-HIGH, such as --suppressed "
                f"{'1-9' if counts else '0-5%'}. If a mark means that nothing is known, "
                f"{flag('missing', next(iter(marks)))} leaves those lines out, which biases the "
                "result if they are the small counts."
            )
        return
    if len(marks) > 1:
        warn(
            f"{found[0].cells.table.title}: --suppressed {suppressed} is applied to every mark: "
            f"{tally}. If one of them means something else, name it with --missing."
        )
    low, high, percent = _range_of(suppressed, counts)
    for amounts in found:
        hidden = amounts.marked if marks else (np.bincount(entries, ~amounts.blank) == 0)[entries]
        amounts.low[hidden], amounts.high[hidden], amounts.percent[hidden] = low, high, percent
        amounts.blank[hidden] = False


def as_written(reader: Reader, chunk: Chunk, column: int, *, counts: bool) -> Amounts:
    """Parse a column of figures, leaving the cells with suppression marks without a value."""
    cells, typed = reader.cells(chunk, column), Cells.of(reader.table, chunk, column)
    texts = cells.texts.to_pylist()
    lows, highs = list(texts), list(texts)
    inside, (ranged, marked) = np.zeros(len(texts)), np.zeros((2, len(texts)), dtype=bool)
    is_number = Numerals.of(cells).valid
    for at in np.flatnonzero(~matching(cells.texts, r"^\d+([.,]\d+)?%?$") & ~cells.no_value):
        text = texts[at]
        if ends := _ends(text):
            (lows[at], highs[at], inside[at]), ranged[at] = ends, True
        elif text == "0/0":
            lows[at] = highs[at] = ""
        elif (
            _CODE.fullmatch(text)
            or _FEW_PEOPLE.fullmatch(text)
            or not (is_number[at] or re.search(r"\d", text))
        ):
            lows[at], highs[at], marked[at] = "", "", True

    def numbers(own: list[str]) -> np.ndarray:
        ends = replace(cells, texts=pa.array(own, cells.texts.type))
        return np.array(reader.numbers(ends, replace(Numerals.of(ends), are_counts=counts), HINT))

    high = numbers(highs)
    low = numbers(lows) if ranged.any() else high.copy()
    inside *= counts & (np.fmax(low, high) % 1 == 0)
    low[ranged] = np.nan_to_num(low + inside, nan=0)[ranged]
    high[ranged] = np.nan_to_num(high - inside, nan=np.inf)[ranged]
    if (low > high).any():
        raise InputError(f"{cells.first(low > high)}, which is an empty range. Correct it.")
    percent = matching(cells.texts, "[%％]") & ~np.isnan(low)
    emptied = cells.among(("",))[cells.codes] & ~typed.among(("",))[typed.codes]
    by_line = (values[cells.codes] for values in (low, high, percent, marked))
    return Amounts(cells, *by_line, blank=cells.no_value[cells.codes] & ~emptied)  # type: ignore[misc]


def _ends(text: str) -> tuple[str, str, int] | None:
    text = re.sub(rf"^[(\[](.*)[)\]]$|(?:{FLAG})$", r"\1", text)
    for form, inside in _FORMS:
        if found := form.fullmatch(text):
            return found[1], found[2], inside
    return None


def _range_of(text: str, counts: bool) -> tuple[float, float, bool]:
    """Parse --suppressed into its two ends and whether it is in percent."""
    plain = re.sub(r"(?<=[1-9]),(?=\d{3}\b)|(?<=\d0),(?=\d{3}\b)|[' ](?=\d{3}\b)", "", text.strip())
    try:
        start, end, inside = _ends(plain.replace(",", ".")) or (plain.rstrip("%"),) * 2 + (0,)
        low = float(start) + inside * counts if start else 0.0
        high = float(end) - inside * counts if end else np.inf
    except ValueError:
        low = high = np.nan
    if not (plain and 0 <= low <= high and low < np.inf) or (counts and "%" in text):
        example = "counts, such as 1-9" if counts else "shares, such as 0-5%"
        raise InputError(f"--suppressed {quoted(text)} must be a range of {example}.")
    return low, high, "%" in text
