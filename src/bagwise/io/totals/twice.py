"""The rule for a unit that is listed more than once: its lines agree, or it is refused."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from bagwise.bags import SHARE_TOLERANCE
from bagwise.io.errors import InputError, flag, listed, quoted
from bagwise.io.roles import Roles
from bagwise.io.totals.arithmetic import FEWEST_ALIKE
from bagwise.io.totals.figures import Figures
from bagwise.io.totals.keys import combined, firsts, n_combined
from bagwise.io.totals.lines import Kinds, Lines
from bagwise.io.values.cells import Cells
from bagwise.io.values.reader import NEARLY_ALL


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
            kinds = lines.kinds(place)
            if n_combined(groups, kinds.codes) > groups.max() + 1:
                found.append(kinds)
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
    for kinds in varying(lines, groups):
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
            cures.append(f"If they are different units, add {flag('unit', column)}.")
        elif not (roles.outcome or roles.label or roles.values[1:]):
            cures.append(f"For a column of outcomes, use {flag('outcome', column)} instead.")
        if not (roles.share or roles.label):
            cures.append(f"To add up the parts of a count, use {flag('sum_over', column)}.")
    told = " and ".join(f"{quoted(k.name)} ({listed(k.texts, 3)})" for k in needed)
    return f"Its lines differ in {told}. {' '.join(cures)}"


def _wider(lines: Lines, names: Sequence[str]) -> str:
    return f"If groups of one name are being merged, use {wider_key(lines.roles, names, names)}."


def wider_key(roles: Roles, ours: Sequence[str], theirs: Sequence[str]) -> str:
    """The options for a key with these columns too, of the rows and of the shares file."""
    more = f" {flag('shares_bag', *theirs, *roles.shares_bag)}" if roles.shares_bag else ""
    return flag("bag", *ours, *roles.bag) + more


def refuse_repeated_units(figures: Figures) -> None:
    """With a line for each candidate, year or way of voting, a unit's people count on each."""
    if "group" not in figures.margins:
        return
    sizes = np.hstack([m.opened().low for m in figures.margins.values() if m.role != "outcome"])
    first, sizes = figures.first[sizes.any(axis=1)], sizes[sizes.any(axis=1)]
    same = combined(*(pd.factorize(column)[0] for column in sizes.T))
    if (np.bincount(same) > 1).sum() < FEWEST_ALIKE:
        return
    for units in _possible_keys([kinds.codes[first] for kinds in figures.lines.labels]):
        several = np.bincount(units) > 1
        are_alike = np.bincount(units[firsts(combined(units, same))]) == 1
        n_repeated = len(np.unique(same[(several & are_alike)[units]]))
        if n_repeated >= FEWEST_ALIKE and are_alike[several].mean() >= NEARLY_ALL:
            _refuse_for(figures.lines, first, units)


def _possible_keys(columns: Sequence[np.ndarray]) -> Iterator[np.ndarray]:
    """The first few columns, all but one, and each alone."""
    for at, column in enumerate(columns):
        others = [*columns[:at], *columns[at + 1 :]]
        yield from (combined(*own) for own in (columns[: at + 1], others, [column]) if own)


def _refuse_for(lines: Lines, first: np.ndarray, units: np.ndarray) -> None:
    """The column to choose by has the fewest values, of those that tell most lines apart."""
    columns = [lines.kinds(at) for at in range(len(lines.table.names))]
    columns = [k for k in columns if k.name and k.place not in lines.figure_places]
    gains = np.array([n_combined(units, k.codes[first]) - units.max() - 1 for k in columns])
    if gains.any():
        telling = (columns[at] for at in np.flatnonzero(gains >= NEARLY_ALL * gains.max()))
        kinds = min(telling, key=lambda kinds: len(kinds.texts))
        raise InputError(
            f"{lines.table.title} has several lines for a unit. They differ in "
            f"{quoted(kinds.name)} ({listed(kinds.texts, 3)}) and repeat its groups, so its people "
            f"would count on each. Choose one, as with {flag('where', kinds.choice(first[0]))}; or "
            f"if they are parts of one count, add {flag('sum_over', kinds.name)}."
        )
