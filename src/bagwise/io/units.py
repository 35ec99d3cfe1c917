"""A file with a line for each unit, such as a precinct, as two tables of counts with equal sums."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd

from bagwise.io.cells import Cells
from bagwise.io.errors import InputError, counted, listed, quoted, warn
from bagwise.io.formats import open_table
from bagwise.io.lines import chosen_lines
from bagwise.io.margins import Margin, form_of
from bagwise.io.names import column_key
from bagwise.io.published import Amounts, as_written, read_amounts
from bagwise.io.reader import Conventions, Reader
from bagwise.io.roles import Roles
from bagwise.io.subtotals import summing_lines
from bagwise.io.table import Piece, Table
from bagwise.io.unit_lines import key_columns, refuse_long_form, summary_lines
from bagwise.objectives.limits import certain_limits


@dataclass(frozen=True)
class Columns:
    """What the options say of the file."""

    groups: Sequence[str]
    outcomes: Sequence[str]
    total: str | None = None
    rest: bool = False  # whether a side's sum is the total, where it is larger
    unit: Sequence[str] = ()
    groups_in: str | None = None
    outcomes_in: str | None = None
    suppressed: str | None = None
    where: Sequence[str] = ()


@dataclass(frozen=True)
class Units:
    ids: list[str]
    people: np.ndarray
    groups: Margin
    outcomes: Margin
    source: str  # what was read, and how

    @property
    def has_ranges(self) -> bool:
        limits = (side.limits(self.people) for side in (self.groups, self.outcomes))
        return not all(np.allclose(*ends) for ends in limits)

    def counts(self, part: float) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The groups and the outcomes, with hidden cells this `part` of the way up their ranges."""
        groups, outcomes = (
            pd.DataFrame(side.filled(self.people, part), self.ids, side.names)
            for side in (self.groups, self.outcomes)
        )
        return groups, outcomes

    def bounds(self, *, by_unit: bool) -> tuple[np.ndarray, np.ndarray]:
        """The least and the most of each rate, whatever the hidden cells hold."""
        few, many = (ends[:, :, None] for ends in self.groups.limits(self.people))
        low, high = (ends[:, None] for ends in self.outcomes.limits(self.people))
        least = certain_limits(few, self.people[:, None, None], low, high)[0]
        most = np.minimum(many, high)
        if not by_unit:
            least, most, few, many = (part.sum(axis=0) for part in (least, most, few, many))
        return (least / many.clip(1e-12)).ravel(), (most / few.clip(1e-12)).clip(0, 1).ravel()


@dataclass(frozen=True)
class _Lines:
    """The lines that are still in, and what they hold."""

    table: Table
    numbers: np.ndarray
    ids: np.ndarray
    sides: list[Margin]
    totals: np.ndarray  # NaN where unknown

    def about(self, chosen: np.ndarray) -> str:
        """The first of the chosen units, to start a message with."""
        at, n_more = int(chosen.argmax()), int(chosen.sum()) - 1
        place = self.table.place(self.numbers[at])
        name = f" ({quoted(self.ids[at])})" * (not place.endswith(f", {self.ids[at]}"))
        return place + name + f", the first of {n_more + 1:,} such" * bool(n_more)

    def without(self, chosen: np.ndarray, why: str) -> "_Lines":
        if not chosen.any():
            return self
        if chosen.mean() > 0.5:
            raise InputError(f"{self.about(chosen)}, which are most of the lines: {why}")
        warn(f"Left out {self.about(chosen)}: {why}")
        sides = [side.of(~chosen) for side in self.sides]
        numbers, ids, totals = (part[~chosen] for part in (self.numbers, self.ids, self.totals))
        return _Lines(self.table, numbers, ids, sides, totals)


def read_units(path: Path, columns: Columns, given: Conventions) -> Units:
    expected = [*columns.groups, *columns.outcomes, *columns.unit, *filter(None, [columns.total])]
    table = open_table(path, expected, given.encoding, whole=True)
    places, reader = _places(table, columns), Reader(table, given)
    piece = chosen_lines(table, table.whole(), Roles(where=tuple(columns.where)))
    keys = key_columns(table, piece, list(chain(*places.values())))
    refuse_long_form(table, piece, keys, places["group"] + places["total"])
    if columns.unit:
        keys = [
            Cells.of(table, piece, table.require(name, "which --unit names"))
            for name in columns.unit
        ]
    is_summary = summary_lines(keys, len(piece))
    lines = _named(table, piece, keys).without(is_summary, "it calls itself a total or a summary.")
    piece = piece.where(~is_summary)
    totals = _totals(reader, piece, places["total"][0]) if columns.total else lines.totals
    lines = replace(lines, totals=totals, sides=_sides(reader, piece, places, columns, totals))
    lines = _with_totals(_without_repeats(lines), columns)
    if not lines.totals.any():
        raise InputError(f"{table.title}: every unit is empty.")
    has_rest = bool(columns.total) or columns.rest
    forms = [side.form for side in lines.sides]
    lines = replace(lines, sides=[_completed(lines, side, has_rest) for side in lines.sides])
    lines = _without_open_cells(lines)
    if n_ranges := sum(int((side.hidden & np.isfinite(side.high)).sum()) for side in lines.sides):
        warn(
            f"{table.title} gives only a range in {counted(n_ranges, 'cell')}. The estimates take "
            "the middle of what the totals leave of it. The intervals and bounds allow all of it."
        )
    how = f"The groups are read as {forms[0]}, and the outcomes as {forms[1]}."
    if forms[0] == forms[1]:
        how = f"Groups and outcomes are read as {forms[0]}."
    if n_empty := int((lines.totals == 0).sum()):
        how += f" Nobody is in {counted(n_empty, 'unit')}."
    names = [cells.name for cells in keys if cells.name]
    named_by = f", named by {listed(names)}" * bool(names)
    source = (
        f"Read {counted(len(lines.ids), 'unit')} with {lines.totals.sum():,.0f} people from "
        f"{table.title}{named_by}. {how}"
    )
    return Units(lines.ids.tolist(), lines.totals, lines.sides[0], lines.sides[1], source)


def _places(table: Table, columns: Columns) -> dict[str, list[int]]:
    options = {"group": columns.groups, "outcome": columns.outcomes}
    options["total"] = [columns.total] if columns.total else []
    twins = _twins(table, columns)
    places = {
        role: [
            twins[role, name]
            if (role, name) in twins
            else table.require(name, f"which --{role} names" + ", one at a time" * ("," in name))
            for name in names
        ]
        for role, names in options.items()
    }
    places = {role: list(dict.fromkeys(own)) for role, own in places.items()}
    used = list(chain(*places.values()))
    if twice := [table.names[place] for place in used if used.count(place) > 1]:
        raise InputError(
            f"Column {quoted(twice[0])} is named in two of --group, --outcome and --total. Give "
            "each its own columns."
        )
    return places


def _twins(table: Table, columns: Columns) -> dict[tuple[str, str], int]:
    """Two columns of one name may be a group and an outcome, as with a party in two elections."""
    found = {
        name: [at for at, own in enumerate(table.names) if column_key(own) == column_key(name)]
        for name in (*columns.groups, *columns.outcomes)
    }
    twins = [name for name in columns.groups if name in columns.outcomes and len(found[name]) == 2]
    if not twins:
        return {}
    groups, outcomes = (
        np.mean([at for name in names for at in found[name]])
        for names in (columns.groups, columns.outcomes)
    )
    roles = ("group", "outcome") if groups <= outcomes else ("outcome", "group")
    warn(
        f"{table.title} has two columns each for {listed(twins, 3)}. The first is taken as the "
        f"{roles[0]}, and the second as the {roles[1]}. If that is wrong, rename one."
    )
    return {(role, name): found[name][at] for name in twins for at, role in enumerate(roles)}


def _named(table: Table, piece: Piece, keys: list[Cells]) -> _Lines:
    parts = [cells.texts.take(cells.codes).to_pylist() for cells in keys] or [[""] * len(piece)]
    word = "line" if table.separator else "row"
    ids = [
        " / ".join(filter(None, own)) or f"{word} {line}"
        for line, *own in zip(piece.lines, *parts, strict=True)
    ]
    return _Lines(table, piece.lines, np.array(ids, dtype=object), [], np.full(len(ids), np.nan))


def _totals(reader: Reader, piece: Piece, column: int) -> np.ndarray:
    amounts = as_written(reader, piece, column, counts=True)
    total = Margin.of_amounts("total", [amounts])
    if amounts.percent.any() or (total.low.max() <= 1 and not total.is_whole):
        raise InputError(
            f"{amounts.cells.title}, which --total names, holds shares. Name the column of each "
            "unit's number of people."
        )
    return np.where(total.hidden[:, 0], np.nan, total.sums)


def _sides(
    reader: Reader, piece: Piece, places: dict[str, list[int]], columns: Columns, totals: np.ndarray
) -> list[Margin]:
    """What <5 means depends on whether it is a count, so the columns are read again once known."""
    forms = {"group": columns.groups_in, "outcome": columns.outcomes_in}
    written = {
        role: [as_written(reader, piece, place, counts=False) for place in places[role]]
        for role in forms
    }
    for role, own in written.items():
        _refuse_text(role, own)
    hiding = [role for role in forms if any(a.marked.any() for a in written[role])] or [
        role for role in forms if any(a.blank.any() for a in written[role])
    ]
    raw, sides = [Margin.of_amounts(*own) for own in written.items()], []
    for margin, other in zip(raw, raw[::-1], strict=True):
        role, sizes = margin.role, np.nan_to_num(totals) if columns.total else other.sums
        signed = np.array([amounts.percent.any() for amounts in written[role]])
        form = forms[role] or form_of(margin, signed, sizes, reader.table.title)
        suppressed = columns.suppressed if role in hiding else None
        found = read_amounts(reader, piece, places[role], suppressed, counts=form == "counts")
        sides.append(Margin.of_amounts(role, found, form))
    return sides


def _refuse_text(role: str, columns: list[Amounts]) -> None:
    for amounts in columns:
        words = amounts.cells.texts.take(pd.unique(amounts.cells.codes[amounts.marked]))
        if np.isnan(amounts.low).all() and len(words) > 1:
            raise InputError(
                f"{amounts.cells.title} holds text: {listed(words.to_pylist(), 3)}. --{role} names "
                f"a column with each unit's count or share of one {role}. For rows of people or of "
                "cells, see `bagwise fit --help`."
            )


def _without_repeats(lines: _Lines) -> _Lines:
    counts = [s.low[:, ~s.hidden.any(axis=0)] for s in lines.sides if s.form == "counts"]
    is_total = summing_lines(np.column_stack([np.nan_to_num(lines.totals), *counts]))
    lines = lines.without(is_total, "it is the sum of other lines.")
    figures = pd.DataFrame(np.hstack([side.low for side in lines.sides]), lines.ids)
    if (again := figures.reset_index().duplicated().to_numpy() & (lines.sides[0].sums > 0)).any():
        warn(f"{lines.about(again)}: an earlier line has the same name and figures. Both count.")
    return lines


def _with_totals(lines: _Lines, columns: Columns) -> _Lines:
    """Each unit's people: those of --total, or the largest of that and the sums of counts."""
    is_blank = ~np.any([side.low.any(axis=1) for side in lines.sides], axis=0)
    sides = [side for side in lines.sides if side.form == "counts"]
    if columns.total:
        totals = np.where(np.isnan(lines.totals) & is_blank, 0, lines.totals)
        if columns.rest:
            totals = np.max([totals, *(side.sums for side in sides)], axis=0)
        return replace(lines, totals=totals).without(np.isnan(totals), "it has no total.")
    if not sides:
        raise InputError(
            f"{lines.table.title} has shares on both sides, so the units' sizes are unknown. Name "
            "the column of each unit's number of people with --total."
        )
    sums = np.array([side.sums for side in sides])
    is_known = is_blank | np.any([~side.hidden.any(axis=1) for side in sides], axis=0)
    is_known |= (len(sides) == 2) & (sums[0] == sums[-1])
    why = "cells with no number leave its size unknown. Name a column of sizes with --total."
    return replace(lines, totals=sums.max(axis=0)).without(~is_known, why)


def _completed(lines: _Lines, side: Margin, has_rest: bool) -> Margin:
    """In counts, and with `other` if the named columns fall short."""
    people = lines.totals
    counts, slack = side.in_people(people)
    short = people - counts.high.sum(axis=1) > slack

    def sum_at(chosen: np.ndarray) -> str:
        at, unit = int(chosen.argmax()), {"counts": "", "fractions": "", "percent": "%"}[side.form]
        whole = {"counts": f"{people[at]:,.10g}", "fractions": "1", "percent": "100%"}[side.form]
        return f"the {side.role}s add up to {side.sums[at]:,.10g}{unit}, of {whole}"

    if (whole := side.summing_column) is not None:
        raise InputError(
            f"{lines.table.title}: column {quoted(whole)} is the sum of the other {side.role}s, so "
            f"its people would count twice. Leave it out of --{side.role}."
        )
    if (over := counts.sums - people > slack).any():
        cure = " If the sources just differ, add --rest to take the largest sum as the total."
        raise InputError(
            f"{lines.about(over)}: {sum_at(over)}. Name only columns that do not overlap, and a "
            f"--total that counts everyone in them. They were read as {side.form}; if that is "
            f"wrong, say so with --{side.role}s-in.{cure * (side.form == 'counts')}"
        )
    if short.any() and not has_rest:
        raise InputError(
            f"{lines.about(short)}: {sum_at(short)}, so the sums of the groups and of the outcomes "
            "differ. Name the column of each unit's people with --total COL, or add --rest to "
            "take the larger sum. Those who are left over are then called 'other'."
        )
    is_never_whole = (counts.sums < people - slack)[people > 0].all()
    return counts.with_rest() if short.any() or (has_rest and is_never_whole) else counts


def _without_open_cells(lines: _Lines) -> _Lines:
    """A side may have one cell of no range, which is what the others leave."""
    is_open = np.zeros(len(lines.ids), dtype=bool)
    for side in lines.sides:
        is_open |= (np.isinf(side.high).sum(axis=1) > 1) & (lines.totals - side.sums >= 0.5)
    return lines.without(
        is_open,
        "a cell has no number, and the others do not settle it. If such cells hide small counts, "
        "that biases the rates: give their range with --suppressed LOW-HIGH, or 0-0 for none.",
    )
