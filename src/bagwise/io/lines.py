"""The lines of a shares file: which bag and outcome each speaks of, and which of them add up."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bagwise.bags import SHARE_TOLERANCE
from bagwise.io.cells import Cells
from bagwise.io.errors import InputError, listed, quoted
from bagwise.io.keys import Keys, combined, firsts, n_combined, name_of
from bagwise.io.names import match_ids, value_key, word_key
from bagwise.io.notes import note
from bagwise.io.published import Amounts
from bagwise.io.reader import Reader
from bagwise.io.roles import Roles, flag
from bagwise.io.table import Piece, Table

TOTAL = re.compile(
    r"(grand )?totals?( votes?)?( cast)?|votes? totals?|all|overall|sum|summe|(ins)?gesamt",
    re.IGNORECASE,
)
FEWEST_SUMS = 3  # bags in which a line is the sum of the others, for that to be no chance
NEARLY_ALL = 0.9


@dataclass(frozen=True)
class Kinds:
    """A column that tells a bag's lines apart, in which a word's spellings are one."""

    name: str
    texts: list[str]
    codes: np.ndarray

    @classmethod
    def of(cls, cells: Cells) -> "Kinds":
        texts = cells.texts.to_pylist()
        numbers: dict[str, int] = {}
        codes = np.array([numbers.setdefault(word_key(text), len(numbers)) for text in texts])
        return cls(cells.name, [texts[at] for at in firsts(codes)], codes[cells.codes])

    def named(self, text: str) -> np.ndarray:
        """Which kinds are this text, or failing that another spelling of it."""
        same = [word_key(own) == word_key(text.strip()) for own in self.texts]
        return np.array(
            same if any(same) else [value_key(t) == value_key(text) for t in self.texts]
        )

    def totals(self, lines: np.ndarray, groups: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Which kinds hold the sum of the others, to go by their name or else by the values."""
        is_total = np.array([bool(TOTAL.fullmatch(text)) for text in self.texts])
        if not is_total.any():
            sums = np.bincount(groups, values)[groups]
            telling = (sums > 0) & (np.bincount(groups)[groups] > 2)
            tried, held = (
                np.bincount(self.codes[lines], flags, len(self.texts))
                for flags in (telling, telling & np.isclose(2 * values, sums))
            )
            best = held.argmax()
            is_total[best] = held[best] >= max(FEWEST_SUMS, NEARLY_ALL * tried[best])
        return is_total


@dataclass(frozen=True)
class Lines:
    """Those that speak of bags with rows. An entry is a bag's value for one outcome and part."""

    reader: Reader
    piece: Piece
    roles: Roles
    rows: Table  # the same as `table`, if the shares are in the rows
    keys: Keys  # of the rows
    bags: np.ndarray  # of each line
    unused: list[str]  # the bags that are listed, but have no rows

    @classmethod
    def of(cls, reader: Reader, piece: Piece, roles: Roles, rows: Table, keys: Keys) -> "Lines":
        table = reader.table
        piece = chosen_lines(table, piece, roles)
        theirs = Keys.of(table, piece, _key_columns(table, piece, roles, keys))
        matches = np.where(theirs.blank, -1, match_ids(theirs.ids, keys.ids))
        bags = matches[theirs.codes]
        if (bags < 0).all():
            raise InputError(
                f"No bag of the rows is in {table.title}. The rows have {listed(keys.names, 3)}, "
                f"and under {listed(roles.shares_bag or roles.bag)} it has "
                f"{listed(theirs.names, 3)}. Use the same ids in both, or name another of its "
                "columns with --shares-bag."
            )
        unused = [name_of(theirs.ids[at]) for at in np.flatnonzero(matches < 0)]
        return cls(reader, piece.where(bags >= 0), roles, rows, keys, bags[bags >= 0], unused)

    @property
    def table(self) -> Table:
        return self.reader.table

    @cached_property
    def outcomes(self) -> Kinds | None:
        return next(iter(self._kinds("outcome")), None)

    @cached_property
    def parts(self) -> list[Kinds]:
        return self._kinds("sum_over")

    @cached_property
    def wholes(self) -> np.ndarray:
        """A number for each bag and outcome."""
        return combined(self.bags, *([self.outcomes.codes] if self.outcomes else []))

    @cached_property
    def entries(self) -> np.ndarray:
        return self.by_part(self.wholes)

    def by_part(self, groups: np.ndarray) -> np.ndarray:
        return combined(groups, *(part.codes for part in self.parts))

    def bag(self, line: int) -> str:
        return f"bag {quoted(name_of(self.keys.ids[self.bags[line]]))}"

    def about(self, bag: int) -> str:
        line = int((self.bags == bag).argmax())
        return f"{self.table.place(self.piece.lines[line])}: {self.bag(line)}"

    def refuse(self, amounts: Amounts, wrong: np.ndarray, why: str) -> None:
        if wrong.any():
            raise InputError(f"{amounts.first(wrong)} for {self.bag(int(wrong.argmax()))}, {why}")

    def one_each(self, groups: np.ndarray, cells: Cells, *values: np.ndarray) -> np.ndarray:
        """For each group, a line with its value. It may leave it empty on all lines but one."""
        chosen, filled = firsts(groups), np.flatnonzero(~np.isnan(values[0]))
        found, places = np.unique(groups[filled], return_index=True)
        chosen[found] = filled[places]
        same = [np.isclose(v, v[chosen][groups], 0, SHARE_TOLERANCE)[filled] for v in values]
        if len(differing := filled[~np.all(same, axis=0)]):
            here, there = differing[0], chosen[groups[differing[0]]]
            text, other = (quoted(cells.texts[cells.codes[at]].as_py()) for at in (here, there))
            raise InputError(
                f"{self.table.place(cells.lines[here])}: {self.bag(here)} has two different values "
                f"in column {quoted(cells.name)}: {text} here, and {other} on line "
                f"{cells.lines[there]}. {self._cure(groups, here, cells, values[0])}"
            )
        return chosen

    def summands(self, lines: np.ndarray, groups: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Which of these lines make up each group's sum: its line of totals, or else all."""
        ranks = np.zeros(len(lines), dtype=int)
        for part in self.parts:
            others = (other.codes[lines] for other in self.parts if other is not part)
            is_total = part.totals(lines, combined(groups, *others), values)
            ranks = 2 * ranks + is_total[part.codes[lines]] * ~np.isnan(values)
            if is_total.any() and not is_total.all():
                text = quoted(part.texts[is_total.argmax()])
                note(
                    f"{self.table.title}: a line with {text} in column {quoted(part.name)} holds "
                    "the sum already, so it is used in place of the others."
                )
        highest = np.zeros(groups.max() + 1, dtype=int)
        np.maximum.at(highest, groups, ranks)
        return ranks == highest[groups]

    def contests(self) -> str:
        """If a column parts each bag's outcomes into sets, as `office` does, say so."""
        outcomes = self.outcomes
        for kinds in self._varying(self.bags) if outcomes else ():
            assert outcomes
            sets = n_combined(self.bags, kinds.codes)
            own = n_combined(outcomes.codes, kinds.codes) == len(outcomes.texts)
            if own and all(kinds.texts) and sets < NEARLY_ALL * (self.wholes.max() + 1):
                return (
                    f"Column {quoted(kinds.name)} parts the outcomes into sets: "
                    f"{listed(kinds.texts, 3)}. If a person has an outcome in each, choose one "
                    f"set, as with {flag('where', f'{kinds.name}={kinds.texts[0]}')}."
                )
        return ""

    def _kinds(self, role: str) -> list[Kinds]:
        places = (self.table.require(n, f"which {flag(role)} names") for n in self.roles.of(role))
        return [Kinds.of(Cells.of(self.table, self.piece, place)) for place in places]

    def _varying(self, groups: np.ndarray) -> list[Kinds]:
        """The columns that tell the lines of a group apart, but hold no measurements."""
        roles, found = self.roles, []
        own = {self.table.find(name) for name in (*roles.values, *roles.of("total"))}
        for place, name in enumerate(self.table.names):
            cells = Cells.of(self.table, self.piece, place)
            sizable = len(cells.texts) > max(2 * np.bincount(groups).max(), len(groups) / 2)
            if name and place not in own and not sizable:
                kinds = Kinds.of(cells)
                if n_combined(groups, kinds.codes) > groups.max() + 1:
                    found.append(kinds)
        return found

    def _cure(self, groups: np.ndarray, line: int, cells: Cells, values: np.ndarray) -> str:
        """Why a group has several values, and the option that mends it."""
        varying, roles = self._varying(groups), self.roles
        if self.table is self.rows:
            for kinds in varying:
                finer = combined(groups, kinds.codes)
                settles = n_combined(finer, cells.codes) == finer.max() + 1
                if settles and finer.max() < len(finer) / 2 and len(kinds.texts) > 1:
                    return f"Its rows differ in {quoted(kinds.name)}. {self._wider_key([kinds])}"
            if np.isin(values[~np.isnan(values)], (0, 1)).all():
                return (
                    "The column seems to hold each row's own outcome. Name such a column with "
                    "--known, beside the bags' shares or counts."
                )
            return "Give each bag one. If a row is a group of people, see `bagwise table --help`."
        needed = _enough(groups, sorted(varying, key=lambda kinds: not _has_words(kinds)))
        if not needed:
            return "Give each bag one."
        told = " and ".join(f"{quoted(k.name)} ({listed(k.texts, 3)})" for k in needed)
        shared = [kinds for kinds in needed if self.rows.find(kinds.name) is not None]
        cures = [self._wider_key(shared)] if shared else []
        if rest := [kinds for kinds in needed if not any(kinds is other for other in shared)]:
            first = (groups == groups[line]).argmax()
            chosen = (
                f"{k.name}={next(filter(TOTAL.fullmatch, k.texts), k.texts[k.codes[first]])}"
                for k in rest
            )
            column = rest[0].name if len(rest) == 1 else "COL"
            cures.append(f"Choose lines, as with {flag('where', *chosen)}.")
            if not (roles.outcome or roles.label or roles.values[1:]):
                cures.append(f"For a column of outcomes, use {flag('outcome', column)} instead.")
            if roles.count:
                cures.append(f"To add up the parts of a count, use {flag('sum_over', column)}.")
        return f"Its lines differ in {told}. {' '.join(cures)}"

    def _wider_key(self, more: Sequence[Kinds]) -> str:
        names = [kinds.name for kinds in more]
        return f"If groups of one name are being merged, use {wider_key(self.roles, names, names)}."


def wider_key(roles: Roles, ours: Sequence[str], theirs: Sequence[str]) -> str:
    """The options for a key with these columns too, of the rows and of the shares file."""
    more = f" {flag('shares_bag', *theirs, *roles.shares_bag)}" if roles.shares_bag else ""
    return flag("bag", *ours, *roles.bag) + more


def _has_words(kinds: Kinds) -> bool:
    return any(map(str.isalpha, "".join(kinds.texts)))


def _enough(groups: np.ndarray, candidates: Sequence[Kinds]) -> list[Kinds]:
    """The first columns that each tell more lines apart, until all are."""
    needed = []
    for kinds in candidates:
        finer = combined(groups, kinds.codes)
        if finer.max() > groups.max():
            needed.append(kinds)
            groups = finer
    return needed


def chosen_lines(table: Table, piece: Piece, roles: Roles) -> Piece:
    """The lines that have, in each column that --where names, one of the values for it."""
    wanted: dict[int, list[str]] = {}
    for name, value in roles.conditions:
        wanted.setdefault(table.require(name, "which --where COL=VALUE names"), []).append(value)
    for place, values in wanted.items():
        kinds = Kinds.of(Cells.of(table, piece, place))
        for value in values:
            if not kinds.named(value).any():
                raise InputError(
                    f"{table.title}: no line has {quoted(value)} in column {quoted(kinds.name)}"
                    f"{' and meets the other --where' * (len(wanted) > 1)}. "
                    f"There are {listed(kinds.texts)}."
                )
        if roles.outcome and place == table.find(roles.outcome):
            values += roles.of("total")
        piece = piece.where(np.any([kinds.named(value) for value in values], axis=0)[kinds.codes])
    return piece


def _key_columns(table: Table, piece: Piece, roles: Roles, keys: Keys) -> list[int]:
    if roles.shares_bag:
        return [table.require(name, "which --shares-bag names") for name in roles.shares_bag]
    if any(table.find(name) is None for name in roles.bag):
        names = [_likeliest(table, piece, name, keys, at) for at, name in enumerate(roles.bag)]
        cure = f"If it has another name there, add {flag('shares_bag', *names)}."
        return [table.require(name, "which --bag names", cure) for name in roles.bag]
    return [table.require(name, "which --bag names") for name in roles.bag]


def _likeliest(table: Table, piece: Piece, name: str, keys: Keys, part: int) -> str:
    """The name of the column that holds most of this part of the rows' ids."""
    if table.find(name) is not None:
        return name
    ours = list({(parts[part],) for parts in keys.ids})
    found = {
        own: (match_ids(Keys.of(table, piece, [place]).ids, ours) >= 0).sum()
        for place, own in enumerate(table.names)
        if own
    }
    best = max(found, key=found.__getitem__)
    return best if found[best] > len(ours) / 2 else "COL"
