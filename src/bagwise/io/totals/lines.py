"""The lines of a file of totals, and the unit, part and outcome to which each refers."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from bagwise.io.errors import InputError, counted, listed, quoted
from bagwise.io.names import column_key, value_key, word_key
from bagwise.io.roles import Roles
from bagwise.io.table import Chunk, Table
from bagwise.io.totals.input_summary import left_out
from bagwise.io.totals.keys import combined, firsts, name_of
from bagwise.io.values import words
from bagwise.io.values.cells import Cells, matching
from bagwise.io.values.numerals import Numerals
from bagwise.io.values.published import Amounts
from bagwise.io.values.reader import Reader

MOSTLY_RISING = 0.75  # numbers are taken for ids if this share of the steps between lines rise


@dataclass(frozen=True)
class Side:
    """A set of mutually exclusive columns, such as the groups or the outcomes."""

    role: str  # the option that names them: "count", "share", "group" or "outcome"
    places: list[int]
    by: int | None = None  # in a long file, the column that says what a line counts
    form: str | None = None  # "counts", "fractions" or "percent", once that is decided
    columns: Sequence[Amounts] = ()  # empty until the columns are read


@dataclass(frozen=True)
class Factor:
    """A categorical column, in which different spellings of a word are one level."""

    name: str
    place: int
    texts: list[str]
    codes: np.ndarray  # the level of each line

    @classmethod
    def of(cls, cells: Cells) -> "Factor":
        texts = cells.texts.to_pylist()
        numbers: dict[str, int] = {}
        codes = np.array([numbers.setdefault(word_key(text), len(numbers)) for text in texts])
        return cls(
            cells.name, cells.column, [texts[at] for at in firsts(codes)], codes[cells.codes]
        )

    def named(self, text: str) -> np.ndarray:
        """Return which levels equal this text, or failing that another spelling of it."""
        same = [word_key(own) == word_key(text.strip()) for own in self.texts]
        return np.array(
            same if any(same) else [value_key(t) == value_key(text) for t in self.texts]
        )

    def called(self, pattern: re.Pattern[str]) -> np.ndarray:
        """Return which levels match the pattern. If all do, it is uninformative, so return none."""
        found = np.array([bool(pattern.fullmatch(text)) for text in self.texts])
        return found & ~found.all()

    @property
    def shown(self) -> str:
        return f"{quoted(self.name)} ({listed(self.texts, 3)})"

    def text(self, line: int) -> str:
        return self.texts[self.codes[line]]

    def condition(self, line: int, sign: str = "=") -> str:
        """Format this line's level as a value of --where."""
        return f"{self.name}{sign}{self.text(line)}"

    def choice(self, line: int) -> str:
        """Suggest a --where for the level of the totals, if any, or else for this line's."""
        totals = self.called(words.TOTAL)[self.codes]
        return self.condition(int(totals.argmax()) if totals.any() else line)


@dataclass(frozen=True)
class Lines:
    reader: Reader
    chunk: Chunk
    roles: Roles
    sides: Sequence[Side]
    input_summary: list[str]  # what was left out, added or scaled
    units: np.ndarray  # the unit of each line
    ids: Sequence[tuple[str, ...]] = ()  # the id of each unit
    key: Sequence[int] = ()  # the columns of those ids
    rows: Table | None = None  # the file of people, if the units are its bags
    people: np.ndarray | None = None  # the number of people that each bag's rows stand for
    _factors: dict[int, Factor] = field(default_factory=dict, init=False)

    @property
    def table(self) -> Table:
        return self.reader.table

    @property
    def noun(self) -> str:
        return "bag" if self.rows else "unit"

    @property
    def total(self) -> int | None:
        """The column of sizes. In a long file, --total may name a category of line instead."""
        return self.table.find(self.roles.total) if self.roles.total else None

    @property
    def figure_places(self) -> list[int]:
        places = [place for side in self.sides for place in side.places]
        return places if self.total is None else [*places, self.total]

    @cached_property
    def outcomes(self) -> Factor | None:
        return next((self.factor(side.by) for side in self.sides if side.by is not None), None)

    @cached_property
    def parts(self) -> list[Factor]:
        return [self.factor(self.table.named_by("sum_over", name)) for name in self.roles.sum_over]

    @property
    def splitting(self) -> list[Factor]:
        """The columns in which the lines of one unit are meant to differ."""
        return [*self.parts, *filter(None, [self.outcomes])]

    @cached_property
    def labels(self) -> list[Factor]:
        """The other columns that hold names, codes or years, and no amounts."""
        taken = {*self.figure_places, *(side.by for side in self.sides)}
        columns = (self.cells(at) for at in range(len(self.table.names)) if at not in taken)
        return [self.factor(cells.column) for cells in columns if is_text(cells) or _are_ids(cells)]

    @cached_property
    def rows_of_figures(self) -> np.ndarray:
        """For each line, a number for its unit and part."""
        return combined(self.units, *(part.codes for part in self.parts))

    def entries(self, side: Side) -> np.ndarray:
        """Return for each line a number for its unit, part and outcome."""
        if side.by is None or not self.outcomes:
            return self.rows_of_figures
        return combined(self.rows_of_figures, self.outcomes.codes)

    def called(self, pattern: re.Pattern[str]) -> np.ndarray:
        """Return the lines whose unit's name matches, ignoring columns in which most match."""
        found = np.zeros(len(self.chunk), dtype=bool)
        for factor in () if self.rows else map(self.factor, self.key):
            if (own := factor.called(pattern)[factor.codes]).mean() <= 0.5:
                found |= own
        return found

    def cells(self, place: int) -> Cells:
        return Cells.of(self.table, self.chunk, place)

    def factor(self, place: int) -> Factor:
        if place not in self._factors:
            self._factors[place] = Factor.of(self.cells(place))
        return self._factors[place]

    def where(self, kept: np.ndarray) -> "Lines":
        if kept.all():
            return self
        return replace(self, chunk=self.chunk.where(kept), units=self.units[kept])

    def leave_out(self, n_lines: int, why: str, people: float = 0) -> None:
        """Record in the input summary that lines were left out."""
        what = f"{counted(n_lines, 'line')} of {self.table.title}"
        self.input_summary.append(left_out(what, people, why))

    def unit(self, line: int) -> str:
        return f"{self.noun} {quoted(name_of(self.ids[self.units[line]]))}"

    def about(self, chosen: np.ndarray) -> str:
        """Describe the first of these lines, for the start of a message."""
        place, name = self.table.place(self.chunk.lines[chosen[0]]), self.ids[self.units[chosen[0]]]
        if self.rows:
            return f"{place}: {self.unit(chosen[0])}"
        named = f"{place} ({quoted(name_of(name))})" if any(name) else place
        return f"{named}, the first of {len(chosen):,} such lines" if chosen[1:].size else named

    def refuse(self, amounts: Amounts, wrong: np.ndarray, why: str) -> None:
        if wrong.any():
            whose = f" for {self.unit(int(wrong.argmax()))}" if self.rows else ""
            raise InputError(f"{amounts.first(wrong)}{whose}, {why}")


def is_text(cells: Cells) -> bool:
    """Whether most of its values are neither numbers nor ranges."""
    is_word = ~cells.no_value & ~Numerals.of(cells).valid & ~matching(cells.texts, "^[<>≤≥*]")
    return cells.count(is_word) > cells.count(~cells.no_value) / 2


def are_years(texts: Sequence[str]) -> bool:
    return all(map(words.YEAR.fullmatch, filter(None, texts)))


def _are_ids(cells: Cells) -> bool:
    """Whether a column's name, or the format or order of its numbers, suggests ids."""
    digits = matching(cells.texts, r"^\d{1,18}$")
    if words.ID.search(column_key(cells.name)) or matching(cells.texts, r"^0\d+$").any():
        return True
    if not digits.any() or not (digits | cells.no_value).all():
        return False
    texts = cells.texts.filter(digits).to_pylist()
    numbers = Numerals.of(cells).values(".")[cells.codes]
    is_rising = (np.diff(numbers) < 0).sum() <= (1 - MOSTLY_RISING) * (np.diff(numbers) != 0).sum()
    is_fixed_width = min(map(len, texts)) == max(map(len, texts)) > 4
    return bool(is_rising or is_fixed_width or are_years(texts))


def chosen_lines(
    reader: Reader, chunk: Chunk, roles: Roles, sides: Sequence[Side], input_summary: list[str]
) -> Lines:
    """The lines that have, in each column that --where names, one of the values for it."""
    table, lines = (
        reader.table,
        Lines(reader, chunk, roles, sides, input_summary, np.arange(len(chunk))),
    )
    wanted: dict[tuple[int, bool], list[str]] = {}
    for name, keeps, value in roles.conditions:
        place = table.require(name, "which --where COL=VALUE names")
        wanted.setdefault((place, keeps), []).append(value)
    for (place, keeps), values in wanted.items():
        factor = lines.factor(place)
        for value in values:
            if not factor.named(value).any():
                others = " and meets the other --where" if len(wanted) > 1 else ""
                raise InputError(
                    f"{table.title}: no line has {quoted(value)} in column {quoted(factor.name)}"
                    f"{others}. There are {listed(factor.texts)}."
                )
        if keeps and roles.outcome and place == table.find(roles.outcome):
            values += roles.of("total")
        is_named = np.any([factor.named(value) for value in values], axis=0)[factor.codes]
        if not len((lines := lines.where(is_named == keeps)).chunk):
            raise InputError(
                f"{table.title}: --where leaves no line. Remove or change a condition."
            )
    if n_others := len(chunk) - len(lines.chunk):
        lines.leave_out(n_others, "they do not match --where.")
    return lines
