"""Join a file of totals with the bags of the rows, or with another file of totals."""

from dataclasses import replace

import numpy as np

from bagwise.io.errors import InputError, flag, listed
from bagwise.io.names import match_ids
from bagwise.io.totals.duplicates import hint_for_several
from bagwise.io.totals.figures import Figures
from bagwise.io.totals.keys import Keys, combined, name_of, within
from bagwise.io.totals.lines import Lines


def of_bags(lines: Lines, keys: Keys) -> tuple[Lines, list[str]]:
    """Return the lines of the rows' bags, and the names of listed bags that have no rows."""
    table, roles = lines.table, lines.roles
    key = _key_columns(lines, keys)
    theirs = Keys.of(table, lines.chunk, key)
    matches = np.where(theirs.blank, -1, match_ids(theirs.ids, keys.ids))
    bags = matches[theirs.codes]
    if (bags < 0).all():
        raise InputError(
            f"No bag of the rows is in {table.title}. The rows have {listed(keys.names, 3)}, and "
            f"under {listed(roles.shares_bag or roles.bag)} it has {listed(theirs.names, 3)}. Use "
            "the same ids in both, or name another of its columns with --shares-bag."
        )
    if unused := [name_of(theirs.ids[at]) for at in np.flatnonzero(matches < 0)]:
        lines.leave_out(int((bags < 0).sum()), f"there are no rows for {listed(unused, 3)}.")
    return replace(lines, units=bags, ids=keys.ids, key=key).where(bags >= 0), unused


def _key_columns(lines: Lines, keys: Keys) -> list[int]:
    table, roles, hint = lines.table, lines.roles, ""
    if roles.shares_bag:
        return [table.named_by("shares_bag", name) for name in roles.shares_bag]
    if any(table.find(name) is None for name in roles.bag):
        names = [_likeliest(lines, name, keys, at) for at, name in enumerate(roles.bag)]
        hint = f"If it has another name there, add {flag('shares_bag', *names)}."
    return [table.named_by("bag", name, hint) for name in roles.bag]


def _likeliest(lines: Lines, name: str, keys: Keys, part: int) -> str:
    """Return the name of the column that matches most values of this part of the rows' ids."""
    table, chunk = lines.table, lines.chunk
    if table.find(name) is not None:
        return name
    ours = list({(parts[part],) for parts in keys.ids})
    found = {
        own: (match_ids(Keys.of(table, chunk, [place]).ids, ours) >= 0).sum()
        for place, own in enumerate(table.names)
        if own
    }
    best = max(found, key=found.__getitem__)
    return best if found[best] > len(ours) / 2 else "COL"


def aligned(one: Figures, other: Figures) -> list[Figures]:
    """The units that both files have, in the order of the first."""
    ours, theirs = _distinct_ids(one), _distinct_ids(other)
    places = np.where([any(parts) for parts in ours], match_ids(ours, theirs), -1)
    is_shared = np.isin(np.arange(len(theirs)), places)
    titles = one.lines.table.title, other.lines.table.title
    if (places >= 0).sum() <= min(len(ours), len(theirs)) / 2:
        lone = [name_of(ours[at]) for at in np.flatnonzero(places < 0)]
        instead = [name_of(theirs[at]) for at in np.flatnonzero(~is_shared)]
        raise InputError(
            f"Most units of {titles[0]} are not in {titles[1]}, such as {listed(lone, 3)}. It has "
            f"{listed(instead, 3)}. Name the columns of ids that both have with --unit."
        )
    other.without(~is_shared, f"it is not in {titles[0]}.")
    return [one.without(places < 0, f"it is not in {titles[1]}."), other.of(places[places >= 0])]


def _distinct_ids(figures: Figures) -> list[tuple[str, ...]]:
    lines = figures.lines
    ids = [lines.ids[unit] for unit in figures.units]
    groups = combined(*(lines.cells(place).codes for place in lines.key))
    if (again := (within(groups[figures.first]) > 1) & [any(parts) for parts in ids]).any():
        hint = hint_for_several(lines, groups, figures.first[again.argmax()])
        raise InputError(f"{figures.about(again)} is listed more than once. {hint}")
    return ids
