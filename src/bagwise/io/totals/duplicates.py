"""Check the units that are listed more than once, and refuse lines that disagree."""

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
from bagwise.io.totals.lines import Factor, Lines
from bagwise.io.totals.rounding import nearly_all
from bagwise.io.values import words
from bagwise.io.values.cells import Cells
from bagwise.io.values.reader import NEARLY_ALL

MOST_LEVELS = 100  # a numeric column with at most this many values may number candidates or rounds
FEWEST_PAIRS = 6  # the least number of repeated units for similar sizes to count as evidence
ALIKE = 0.1  # the largest share of the variance of log size that may lie within repeated units


def one_each(lines: Lines, groups: np.ndarray, cells: Cells, *values: np.ndarray) -> np.ndarray:
    """Choose a line with each group's value. The other lines must repeat it or be empty."""
    chosen, filled = firsts(groups), np.flatnonzero(~np.isnan(values[0]))
    found, places = np.unique(groups[filled], return_index=True)
    chosen[found] = filled[places]
    same = [np.isclose(v, v[chosen][groups], 0, SHARE_TOLERANCE)[filled] for v in values]
    if len(differing := filled[~np.all(same, axis=0)]):
        here, there = differing[0], chosen[groups[differing[0]]]
        if lines.table is lines.rows:
            hint = _hint_in_the_rows(lines, groups, cells, values[0])
        else:
            hint = hint_for_several(lines, groups, there)
        raise InputError(
            f"{lines.table.place(cells.lines[here])}: {lines.unit(here)} has two different values "
            f"in column {quoted(cells.name)}: {quoted(cells.text(here))} here, and "
            f"{quoted(cells.text(there))} on line {cells.lines[there]}. {hint}"
        )
    return chosen


def varying(lines: Lines, groups: np.ndarray) -> list[Factor]:
    """Return the categorical columns that vary within groups, with columns of words first."""
    most, found = max(2 * np.bincount(groups).max(), len(groups) / 2), []
    for place, name in enumerate(lines.table.names):
        if name and place not in lines.figure_places and len(lines.cells(place).texts) <= most:
            found.append(lines.factor(place))
    found = [factor for factor in found if splits(factor.codes, groups)]
    return sorted(found, key=lambda factor: not any(map(str.isalpha, "".join(factor.texts))))


def _hint_in_the_rows(lines: Lines, groups: np.ndarray, cells: Cells, values: np.ndarray) -> str:
    for factor in varying(lines, groups):
        finer = combined(groups, factor.codes)
        if n_combined(finer, cells.codes) == finer.max() + 1 and finer.max() < len(finer) / 2:
            return f"Its rows differ in {quoted(factor.name)}. {_wider(lines, [factor.name])}"
    if np.isin(values[~np.isnan(values)], (0, 1)).all():
        return (
            "The column seems to hold each row's own outcome. Name such a column with --known, "
            "beside the bags' shares or counts."
        )
    return "Give each bag one value. If a row is a group of people, see `bagwise table --help`."


def hint_for_several(lines: Lines, groups: np.ndarray, line: int) -> str:
    """Name the columns in which a group's lines differ, and the options that resolve that."""
    roles, needed = lines.roles, []
    columns, meant = varying(lines, groups), [factor.place for factor in lines.splitting]
    for factor in [factor for factor in columns if factor.place not in meant] or columns:
        if (finer := combined(groups, factor.codes)).max() > groups.max():
            needed.append(factor)
            groups = finer
    if not needed:
        return f"Give each {lines.noun} one value."
    shared = [k.name for k in needed if lines.rows and lines.rows.find(k.name) is not None]
    hints = [_wider(lines, shared)] if shared else []
    if rest := [factor for factor in needed if factor.name not in shared]:
        column = rest[0].name if len(rest) == 1 else "COL"
        hints.append(f"Choose lines, as with {flag('where', *(k.choice(line) for k in rest))}.")
        if not lines.rows:
            key = flag("unit", *(lines.table.names[place] for place in lines.key), column)
            hints.append(f"If they are different units, name them with {key}.")
        elif not (roles.outcome or roles.label or roles.values[1:]):
            hints.append(f"For a column of outcomes, use {flag('outcome', column)} instead.")
        if not (roles.share or roles.label):
            hints.append(f"To add up the parts of a count, use {flag('sum_over', column)}.")
    return (
        f"Its lines differ in {' and '.join(factor.shown for factor in needed)}. {' '.join(hints)}"
    )


def _wider(lines: Lines, names: Sequence[str]) -> str:
    return f"If different bags have the same name, use {wider_key(lines.roles, names, names)}."


def wider_key(roles: Roles, ours: Sequence[str], theirs: Sequence[str]) -> str:
    """Format the options that add these columns of the rows and of the shares file to the key."""
    more = f" {flag('shares_bag', *theirs, *roles.shares_bag)}" if roles.shares_bag else ""
    return flag("bag", *ours, *roles.bag) + more


def check_repeated_units(figures: Figures) -> None:
    """Detect a unit with a line for each candidate, election or way of voting.

    Its people would be counted on each line. That is certain if its lines repeat its groups. It is
    likely if their sizes are correlated, or if the column that distinguishes them names contests.
    """
    if "group" not in figures.margins:
        return
    margins = [
        margin.with_open_ranges() for margin in figures.margins.values() if margin.role != "outcome"
    ]
    groups = np.hstack([margin.low for margin in margins])
    filled = np.flatnonzero(groups.any(axis=1))
    figures, groups = figures.of(filled), groups[filled]
    same = combined(*(pd.factorize(column)[0] for column in groups.T))
    lines, suspicions = figures.lines, []
    for units in _possible_keys(list(map(figures.codes, lines.labels))):
        several = np.bincount(units) > 1
        if several.sum() < FEWEST_ALIKE or not (factor := _distinguishing_factor(figures, units)):
            continue
        found = f"{lines.table.title} has several lines for a unit. They differ in {factor.shown}"
        hint = (
            f"Choose one, as with {flag('where', factor.choice(figures.first[0]))}; or if they are "
            f"parts of one count, add {flag('sum_over', factor.name)}."
        )
        are_equal = np.bincount(units[firsts(combined(units, same))]) == 1
        n_repeated = len(np.unique(same[(several & are_equal)[units]]))
        if n_repeated >= FEWEST_ALIKE and nearly_all(are_equal[several]):
            raise InputError(
                f"{found} and repeat its groups, so its people would count on each. {hint}"
            )
        are_few = n_combined(figures.codes(factor)) <= several.sum()
        if (are_few and are_contests(factor)) or _have_similar_sizes(figures, units, factor):
            suspicions.append(f"{found}, and all are pooled, so people may count twice. {hint}")
    if suspicions:
        warn(suspicions[0])


def are_contests(factor: Factor) -> bool:
    """Whether the column's name, or years in its values as in "General 2024", suggest contests."""
    years = [words.HAS_YEAR.search(text) for text in factor.texts if text]
    has_years = all(years) and len({year[0] for year in years if year}) > 1
    return has_years or bool(words.CONTEST.search(column_key(factor.name)))


def _possible_keys(columns: Sequence[np.ndarray]) -> Iterator[np.ndarray]:
    """Yield candidate keys: the first few columns, all columns but one, and each column alone."""
    for at, column in enumerate(columns):
        others = [*columns[:at], *columns[at + 1 :]]
        yield from (combined(*own) for own in (columns[: at + 1], others, [column]) if own)


def _distinguishing_factor(figures: Figures, units: np.ndarray) -> Factor | None:
    """Return the column with fewest values among those that distinguish most units' lines."""
    lines, labels = figures.lines, [factor.place for factor in figures.lines.labels]
    named = [at for at, name in enumerate(lines.table.names) if name]
    places = [at for at in named if at in labels or len(lines.cells(at).texts) <= MOST_LEVELS]
    columns = [lines.factor(at) for at in places if at not in lines.figure_places]
    gains = np.array([n_combined(units, figures.codes(k)) - units.max() - 1 for k in columns])
    informative = np.flatnonzero((gains > 0) & (gains >= NEARLY_ALL * gains.max(initial=0)))
    return min(
        (columns[at] for at in informative), key=lambda factor: len(factor.texts), default=None
    )


def _have_similar_sizes(figures: Figures, units: np.ndarray, factor: Factor) -> bool:
    """Whether a unit's lines have similar sizes or groups, up to a multiplier for each level.

    One ward in two elections has similar sizes. Ward 1 of one town and Ward 1 of another do not.
    """
    codes, groups = figures.codes(factor), figures.margins["group"]
    for sizes in (figures.people, *([] if groups.is_shares else groups.low.T)):
        rows = (sizes > 0) & (within(units, sizes > 0) > 1) & (within(codes) >= FEWEST_PAIRS)
        logs = pd.Series(np.log(sizes[rows]))
        logs -= logs.groupby(codes[rows]).transform("mean")
        if rows.mean() > 0.5 and logs.groupby(units[rows]).var().mean() + 1e-9 < ALIKE * logs.var():
            return True
    return False
