"""What the options of `table` say of one file: its sides, and which lines make a unit."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from bagwise.io.errors import InputError, listed, quoted, warn
from bagwise.io.names import column_key
from bagwise.io.table import Table
from bagwise.io.totals.keys import Keys, combined, n_combined
from bagwise.io.totals.lines import Kinds, Lines, Side, are_years, is_text
from bagwise.io.values import words
from bagwise.io.values.numerals import Numerals


def sides_of(
    table: Table, names: Mapping[str, Sequence[str]], forms: Mapping[str, str | None]
) -> list[Side]:
    """`names` and `forms` are by role."""
    twins = _twins(table, names)
    sides = []
    for role, own in names.items():
        places = (
            twins[role, name]
            if (role, name) in twins
            else table.named_by(role, name, "Give the option for each." if "," in name else "")
            for name in own
        )
        sides.append(Side(role, list(dict.fromkeys(places)), form=forms[role]))
    return sides


def _twins(table: Table, names: Mapping[str, Sequence[str]]) -> dict[tuple[str, str], int]:
    """Two columns of one name may be a group and an outcome, as with a party in two elections."""
    groups, outcomes = names.get("group", ()), names.get("outcome", ())
    found = {
        name: [at for at, own in enumerate(table.names) if column_key(own) == column_key(name)]
        for name in (*groups, *outcomes)
    }
    twins = [name for name in groups if name in outcomes and len(found[name]) == 2]
    if not twins:
        return {}
    left, right = (np.mean([at for n in own for at in found[n]]) for own in (groups, outcomes))
    roles = ("group", "outcome") if left <= right else ("outcome", "group")
    warn(
        f"{table.title} has two columns each for {listed(twins, 3)}. The first is taken as the "
        f"{roles[0]}, and the second as the {roles[1]}. If that is wrong, use --columns."
    )
    return {(role, name): found[name][at] for name in twins for at, role in enumerate(roles)}


def laid_out(lines: Lines, count: str | None) -> Lines:
    """A side that names one column of text has a line for each of its values."""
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
    """The column of a long file's figures: that of --count, or the only one that is left."""
    table, roles = lines.table, lines.roles
    if count:
        return table.named_by("count", count)
    named = [*roles.bag, *roles.sum_over, *(name for name, *_ in roles.conditions)]
    taken = {*lines.figure_places, *map(table.find, named), *(k.place for k in _naming(lines))}
    free = [at for at, name in enumerate(table.names) if name and at not in taken]
    free = [at for at in free if not is_text(lines.cells(at))]
    if len(free) != 1:
        kinds = lines.kinds(side.places[0])
        raise InputError(
            f"{table.title}, column {quoted(kinds.name)} holds text: {listed(kinds.texts, 3)}. If "
            f"there is a line for each unit and {side.role}, name the column of their figures with "
            "--count COL. For rows of people or of cells, see `bagwise fit --help`."
        )
    return free[0]


def _naming(lines: Lines) -> list[Kinds]:
    """The columns that may name a unit: those of text or years, and ids before the figures."""
    start = min(lines.figure_places)
    return [
        kinds
        for kinds in lines.labels
        if kinds.place < start or are_years(kinds.texts) or is_text(lines.cells(kinds.place))
    ]


def _with_units(lines: Lines) -> Lines:
    """Each line is a unit, unless the file is long or has parts to add up."""
    table, splitting = lines.table, lines.splitting
    key = [table.named_by("unit", name) for name in lines.roles.bag] or _key(lines)
    keys = Keys.of(table, lines.piece, key) if key else Keys([()], np.zeros_like(lines.units))
    if not splitting:
        ids = [keys.ids[code] for code in keys.codes]
        return replace(lines, units=np.arange(len(ids)), ids=ids, key=key)
    if not key or (len(keys.ids) == len(lines.piece) and len(splitting[0].texts) > 1):
        names = listed([table.names[place] for place in key]) or "nothing"
        raise InputError(
            f"{table.title} should have lines that differ in {quoted(splitting[0].name)} for a "
            f"unit, but none are found when the units are named by {names}. Name the column that "
            "a unit's lines share with --unit."
        )
    return replace(lines, units=keys.codes, ids=keys.ids, key=key)


def _key(lines: Lines) -> list[int]:
    """The fewest columns that tell the units apart, and not the lines of one unit."""
    n_lines, key = len(lines.piece), []
    splitting = [kinds for kinds in lines.splitting if kinds.texts[1:]]
    recurring = [kinds for kinds in splitting if len(kinds.texts) <= n_lines / 2]
    codes = np.zeros(n_lines, dtype=int)
    for kinds in _naming(lines):
        finer = combined(codes, kinds.codes)
        is_of_a_line = any(n_combined(k.codes, kinds.codes) == len(k.texts) for k in recurring)
        is_of_a_line |= any(kinds.place == k.place or finer.max() == n_lines - 1 for k in splitting)
        if finer.max() > codes.max() and not is_of_a_line:
            key.append(kinds.place)
            codes = finer
    return key
