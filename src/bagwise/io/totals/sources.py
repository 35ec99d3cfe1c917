"""Interpret the options of `table` for one file: its sides, and which lines form a unit."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from bagwise.io.errors import InputError, listed, quoted, warn
from bagwise.io.names import column_key
from bagwise.io.table import Table
from bagwise.io.totals.keys import Keys, combined, n_combined
from bagwise.io.totals.lines import Factor, Lines, Side, are_years, is_text
from bagwise.io.values import words
from bagwise.io.values.numerals import Numerals


def sides_of(
    table: Table, names: Mapping[str, Sequence[str]], forms: Mapping[str, str | None]
) -> list[Side]:
    """Find the columns of each side. `names` and `forms` are keyed by role."""
    same_named = _same_named_columns(table, names)
    sides = []
    for role, own in names.items():
        places = (
            same_named[role, name]
            if (role, name) in same_named
            else table.named_by(role, name, "Give the option for each." if "," in name else "")
            for name in own
        )
        sides.append(Side(role, list(dict.fromkeys(places)), form=forms[role]))
    return sides


def _same_named_columns(
    table: Table, names: Mapping[str, Sequence[str]]
) -> dict[tuple[str, str], int]:
    """Assign two columns of the same name to the groups and the outcomes by their position.

    This occurs with a party in two elections.
    """
    groups, outcomes = names.get("group", ()), names.get("outcome", ())
    found = {
        name: [at for at, own in enumerate(table.names) if column_key(own) == column_key(name)]
        for name in (*groups, *outcomes)
    }
    same_named = [name for name in groups if name in outcomes and len(found[name]) == 2]
    if not same_named:
        return {}
    left, right = (np.mean([at for n in own for at in found[n]]) for own in (groups, outcomes))
    roles = ("group", "outcome") if left <= right else ("outcome", "group")
    warn(
        f"{table.title} has two columns each for {listed(same_named, 3)}. The first is taken as "
        f"the {roles[0]}, and the second as the {roles[1]}. If that is wrong, use --columns."
    )
    return {(role, name): found[name][at] for name in same_named for at, role in enumerate(roles)}


def with_layout(lines: Lines, count: str | None) -> Lines:
    """Detect a long file, in which a side is one column of text with a line for each value."""
    used = lines.figure_places
    if twice := [lines.table.names[place] for place in used if used.count(place) > 1]:
        raise InputError(
            f"Column {quoted(twice[0])} is named in two of --group, --outcome and --total. Give "
            "each its own columns."
        )
    long = [side for side in lines.sides if _holds_names(lines, side)]
    if count and not long:  # the groups or outcomes are numbered
        long = [side for side in lines.sides if not side.places[1:]][-1:]
        if not long:
            raise InputError("--count is for a file with a line for each outcome. Leave it out.")
    if long[1:]:
        raise InputError(
            f"{lines.table.title} has text in both --group and --outcome. For rows of people or of "
            "cells, see `bagwise fit --help`."
        )
    for side in long:
        own = replace(side, places=[_counts(lines, side, count)], by=side.places[0])
        roles = replace(lines.roles, outcome=lines.table.names[side.places[0]])
        lines = replace(lines, sides=[own if s is side else s for s in lines.sides], roles=roles)
    return _with_units(lines)


def _holds_names(lines: Lines, side: Side) -> bool:
    cells = lines.cells(side.places[0])
    texts = cells.texts.filter(~cells.no_value & ~Numerals.of(cells).valid).to_pylist()
    has_names = len(texts) > 1 and not all(map(words.MARK.fullmatch, texts))
    return len(side.places) == 1 and has_names and is_text(cells)


def _counts(lines: Lines, side: Side, count: str | None) -> int:
    """Find the column of a long file's figures: that of --count, or the only one that is unused."""
    table, roles = lines.table, lines.roles
    if count:
        return table.named_by("count", count)
    named = [*roles.bag, *roles.sum_over, *(name for name, *_ in roles.conditions)]
    taken = {*lines.figure_places, *map(table.find, named), *(k.place for k in _naming(lines))}
    free = [at for at, name in enumerate(table.names) if name and at not in taken]
    free = [at for at in free if not is_text(lines.cells(at))]
    if len(free) != 1:
        factor = lines.factor(side.places[0])
        raise InputError(
            f"{table.title}, column {quoted(factor.name)} holds text: {listed(factor.texts, 3)}. "
            f"If there is a line for each unit and {side.role}, name the column of their figures "
            "with --count COL. For rows of people or of cells, see `bagwise fit --help`."
        )
    return free[0]


def _naming(lines: Lines) -> list[Factor]:
    """The columns that may name a unit: those of text or years, and ids before the figures."""
    start = min(lines.figure_places)
    return [
        factor
        for factor in lines.labels
        if factor.place < start or are_years(factor.texts) or is_text(lines.cells(factor.place))
    ]


def _with_units(lines: Lines) -> Lines:
    """Assign the lines to units.

    Each line is a unit, unless the file is long or has parts to sum.
    """
    table, splitting = lines.table, lines.splitting
    key = [table.named_by("unit", name) for name in lines.roles.bag] or _key(lines)
    keys = Keys.of(table, lines.chunk, key) if key else Keys([()], np.zeros_like(lines.units))
    if not splitting:
        ids = [keys.ids[code] for code in keys.codes]
        return replace(lines, units=np.arange(len(ids)), ids=ids, key=key)
    if not key or (len(keys.ids) == len(lines.chunk) and len(splitting[0].texts) > 1):
        names = listed([table.names[place] for place in key]) or "nothing"
        raise InputError(
            f"{table.title} should have lines that differ in {quoted(splitting[0].name)} for a "
            f"unit, but none are found when the units are named by {names}. Name the column that "
            "a unit's lines share with --unit."
        )
    return replace(lines, units=keys.codes, ids=keys.ids, key=key)


def _key(lines: Lines) -> list[int]:
    """Choose the fewest columns that distinguish the units without splitting a unit's lines."""
    n_lines, key = len(lines.chunk), []
    splitting = [factor for factor in lines.splitting if factor.texts[1:]]
    recurring = [factor for factor in splitting if len(factor.texts) <= n_lines / 2]
    codes = np.zeros(n_lines, dtype=int)
    for factor in _naming(lines):
        finer = combined(codes, factor.codes)
        is_of_a_line = any(n_combined(k.codes, factor.codes) == len(k.texts) for k in recurring)
        is_of_a_line |= any(
            factor.place == k.place or finer.max() == n_lines - 1 for k in splitting
        )
        if finer.max() > codes.max() and not is_of_a_line:
            key.append(factor.place)
            codes = finer
    return key
