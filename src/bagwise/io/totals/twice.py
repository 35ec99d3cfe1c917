"""The rule for a unit that is listed more than once: its lines agree, or it is refused."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from bagwise.bags import SHARE_TOLERANCE
from bagwise.io.errors import InputError, flag, quoted, warn
from bagwise.io.names import column_key
from bagwise.io.roles import Roles
from bagwise.io.totals.arithmetic import FEWEST_ALIKE
from bagwise.io.totals.figures import Figures
from bagwise.io.totals.keys import combined, firsts, n_combined, splits, within
from bagwise.io.totals.lines import Kinds, Lines
from bagwise.io.totals.rounding import nearly_all
from bagwise.io.values import words
from bagwise.io.values.cells import Cells
from bagwise.io.values.reader import NEARLY_ALL

MOST_KINDS = 100  # of numbers in a column, for them to be those of candidates or rounds
FEWEST_PAIRS = 6  # of units on several lines, for their like sizes to be no accident
ALIKE = 0.1  # of the variance of the lines' log sizes, that is within such units


def one_each(lines: Lines, groups: np.ndarray, cells: Cells, *values: np.ndarray) -> np.ndarray:
    """For each group, a line with its value. It may leave it empty on all lines but one."""
    chosen, filled = firsts(groups), np.flatnonzero(~np.isnan(values[0]))
    found, places = np.unique(groups[filled], return_index=True)
    chosen[found] = filled[places]
    same = [np.isclose(v, v[chosen][groups], 0, SHARE_TOLERANCE)[filled] for v in values]
    if len(differing := filled[~np.all(same, axis=0)]):
        here, there = differing[0], chosen[groups[differing[0]]]
        if lines.table is lines.rows:
            cure = _cure_in_the_rows(lines, groups, cells, values[0])
        else:
            cure = cure_for_several(lines, groups, there)
        raise InputError(
            f"{lines.table.place(cells.lines[here])}: {lines.unit(here)} has two different values "
            f"in column {quoted(cells.name)}: {quoted(cells.text(here))} here, and "
            f"{quoted(cells.text(there))} on line {cells.lines[there]}. {cure}"
        )
    return chosen


def varying(lines: Lines, groups: np.ndarray) -> list[Kinds]:
    """The columns that tell the lines of a group apart, but hold no measurements. Words first."""
    most, found = max(2 * np.bincount(groups).max(), len(groups) / 2), []
    for place, name in enumerate(lines.table.names):
        if name and place not in lines.figure_places and len(lines.cells(place).texts) <= most:
            found.append(lines.kinds(place))
    found = [kinds for kinds in found if splits(kinds.codes, groups)]
    return sorted(found, key=lambda kinds: not any(map(str.isalpha, "".join(kinds.texts))))


def _cure_in_the_rows(lines: Lines, groups: np.ndarray, cells: Cells, values: np.ndarray) -> str:
    for kinds in varying(lines, groups):
        finer = combined(groups, kinds.codes)
        if n_combined(finer, cells.codes) == finer.max() + 1 and finer.max() < len(finer) / 2:
            return f"Its rows differ in {quoted(kinds.name)}. {_wider(lines, [kinds.name])}"
    if np.isin(values[~np.isnan(values)], (0, 1)).all():
        return (
            "The column seems to hold each row's own outcome. Name such a column with --known, "
            "beside the bags' shares or counts."
        )
    return "Give each bag one. If a row is a group of people, see `bagwise table --help`."


def cure_for_several(lines: Lines, groups: np.ndarray, line: int) -> str:
    """The columns in which a group's lines differ, and the options for those."""
    roles, needed = lines.roles, []
    columns, meant = varying(lines, groups), [kinds.place for kinds in lines.splitting]
    for kinds in [kinds for kinds in columns if kinds.place not in meant] or columns:
        if (finer := combined(groups, kinds.codes)).max() > groups.max():
            needed.append(kinds)
            groups = finer
    if not needed:
        return f"Give each {lines.noun} one."
    shared = [k.name for k in needed if lines.rows and lines.rows.find(k.name) is not None]
    cures = [_wider(lines, shared)] if shared else []
    if rest := [kinds for kinds in needed if kinds.name not in shared]:
        column = rest[0].name if len(rest) == 1 else "COL"
        cures.append(f"Choose lines, as with {flag('where', *(k.choice(line) for k in rest))}.")
        if not lines.rows:
            key = flag("unit", *(lines.table.names[place] for place in lines.key), column)
            cures.append(f"If they are different units, name them with {key}.")
        elif not (roles.outcome or roles.label or roles.values[1:]):
            cures.append(f"For a column of outcomes, use {flag('outcome', column)} instead.")
        if not (roles.share or roles.label):
            cures.append(f"To add up the parts of a count, use {flag('sum_over', column)}.")
    return f"Its lines differ in {' and '.join(kinds.shown for kinds in needed)}. {' '.join(cures)}"


def _wider(lines: Lines, names: Sequence[str]) -> str:
    return f"If groups of one name are being merged, use {wider_key(lines.roles, names, names)}."


def wider_key(roles: Roles, ours: Sequence[str], theirs: Sequence[str]) -> str:
    """The options for a key with these columns too, of the rows and of the shares file."""
    more = f" {flag('shares_bag', *theirs, *roles.shares_bag)}" if roles.shares_bag else ""
    return flag("bag", *ours, *roles.bag) + more


def check_repeated_units(figures: Figures) -> None:
    """With a line for each candidate, election or way of voting, a unit's people count on each.

    That is sure if its lines repeat its groups. It is likely if their sizes go together, or the
    column that tells them apart is one of contests.
    """
    if "group" not in figures.margins:
        return
    margins = [margin.opened() for margin in figures.margins.values() if margin.role != "outcome"]
    groups = np.hstack([margin.low for margin in margins])
    filled = np.flatnonzero(groups.any(axis=1))
    figures, groups = figures.of(filled), groups[filled]
    same = combined(*(pd.factorize(column)[0] for column in groups.T))
    lines, doubts = figures.lines, []
    for units in _possible_keys(list(map(figures.codes, lines.labels))):
        several = np.bincount(units) > 1
        if several.sum() < FEWEST_ALIKE or not (kinds := _telling_apart(figures, units)):
            continue
        found = f"{lines.table.title} has several lines for a unit. They differ in {kinds.shown}"
        cure = (
            f"Choose one, as with {flag('where', kinds.choice(figures.first[0]))}; or if they are "
            f"parts of one count, add {flag('sum_over', kinds.name)}."
        )
        are_equal = np.bincount(units[firsts(combined(units, same))]) == 1
        n_repeated = len(np.unique(same[(several & are_equal)[units]]))
        if n_repeated >= FEWEST_ALIKE and nearly_all(are_equal[several]):
            raise InputError(
                f"{found} and repeat its groups, so its people would count on each. {cure}"
            )
        are_few = n_combined(figures.codes(kinds)) <= several.sum()
        if (are_few and are_contests(kinds)) or _go_together(figures, units, kinds):
            doubts.append(f"{found}, and all are pooled, so people may count twice. {cure}")
    if doubts:
        warn(doubts[0])


def are_contests(kinds: Kinds) -> bool:
    """To go by the column's name, or by the years in its values, as in "General 2024"."""
    years = [words.HAS_YEAR.search(text) for text in kinds.texts if text]
    has_years = all(years) and len({year[0] for year in years if year}) > 1
    return has_years or bool(words.CONTEST.search(column_key(kinds.name)))


def _possible_keys(columns: Sequence[np.ndarray]) -> Iterator[np.ndarray]:
    """The first few columns, all but one, and each alone."""
    for at, column in enumerate(columns):
        others = [*columns[:at], *columns[at + 1 :]]
        yield from (combined(*own) for own in (columns[: at + 1], others, [column]) if own)


def _telling_apart(figures: Figures, units: np.ndarray) -> Kinds | None:
    """The column with the fewest values, of those that tell most of the units' lines apart."""
    lines, labels = figures.lines, [kinds.place for kinds in figures.lines.labels]
    named = [at for at, name in enumerate(lines.table.names) if name]
    places = [at for at in named if at in labels or len(lines.cells(at).texts) <= MOST_KINDS]
    columns = [lines.kinds(at) for at in places if at not in lines.figure_places]
    gains = np.array([n_combined(units, figures.codes(k)) - units.max() - 1 for k in columns])
    telling = np.flatnonzero((gains > 0) & (gains >= NEARLY_ALL * gains.max(initial=0)))
    return min((columns[at] for at in telling), key=lambda kinds: len(kinds.texts), default=None)


def _go_together(figures: Figures, units: np.ndarray, kinds: Kinds) -> bool:
    """Whether the lines of a unit have like sizes, or like groups, but for a factor for each kind.

    Those of two elections have. Ward 1 of one town and Ward 1 of another have not.
    """
    codes, groups = figures.codes(kinds), figures.margins["group"]
    for sizes in (figures.people, *([] if groups.is_shares else groups.low.T)):
        rows = (sizes > 0) & (within(units, sizes > 0) > 1) & (within(codes) >= FEWEST_PAIRS)
        logs = pd.Series(np.log(sizes[rows]))
        logs -= logs.groupby(codes[rows]).transform("mean")
        if rows.mean() > 0.5 and logs.groupby(units[rows]).var().mean() + 1e-9 < ALIKE * logs.var():
            return True
    return False
