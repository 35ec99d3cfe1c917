"""Reconcile each unit's size, so that its groups and its outcomes count the same people."""

from dataclasses import dataclass, replace

import numpy as np

from bagwise.io.errors import InputError, counted, flag, quoted, warn
from bagwise.io.totals.figures import Figures, Margin
from bagwise.io.totals.keys import combined, splits
from bagwise.io.totals.rounding import exceeds, falls_short, slack_of, unrounded, with_rest
from bagwise.io.values import words
from bagwise.io.values.published import NOT_PEOPLE

# The share of --total that --rest may add. Among 21 public files, the valid ones needed at most
# 1.3%, and those whose outcomes counted people twice needed at least 28%.
MOST_ADDED = 0.1


@dataclass(frozen=True)
class Balanced:
    """The margins of the units, as numbers of people, with the groups before the outcomes."""

    files: list[Figures]  # the first has the groups, and the last the outcomes
    people: np.ndarray
    as_read: list[Margin]
    sides: list[Margin]  # including any remainder, and scaled to `people`

    def file_of(self, side: Margin) -> Figures:
        return self.files[0 if side.role == "group" else -1]

    def sizes_of(self, side: Margin) -> np.ndarray:
        """Return the sizes in the side's own file, or else the common sizes."""
        figures = self.file_of(side)
        own = figures.people if "total" in figures.margins else self.people
        return np.where(np.isnan(own), self.people, own)

    def without(self, chosen: np.ndarray, why: str, hint: str = "") -> "Balanced":
        first, kept = self.files[0], ~chosen
        if chosen.mean() > 0.5:
            raise InputError(f"{first.about(chosen)}, which are most lines: {why} {hint}".strip())
        files = [first.without(chosen, why, hint), *(own.of(kept) for own in self.files[1:])]
        as_read, sides = ([side.of(kept) for side in own] for own in (self.as_read, self.sides))
        return Balanced(files, self.people[kept], as_read, sides)


def balanced(files: list[Figures], rest: bool, rescale: bool) -> Balanced:
    """Make both sides add up to each unit's size.

    With `rest`, the size is the largest sum. With `rescale`, the groups are scaled to the size.
    """
    units = _sized(files, rescale)
    if not units.people.any():
        raise InputError(f"{files[0].lines.table.title}: every unit is empty.")
    sides = [side.times(units.sizes_of(side)) if side.is_shares else side for side in units.sides]
    units = replace(units, as_read=sides, sides=sides)
    if rescale:
        units = _rescaled(units)
    has_total = any("total" in figures.margins for figures in files)
    if rest:
        units = _enlarged(units, has_total)
    sides = [_completed(units, side, has_total or rest) for side in units.sides]
    is_open = np.zeros(len(units.people), dtype=bool)
    for read, side in zip(units.as_read, sides, strict=True):
        n_open = (np.isinf(side.high) & (side.low == 0)).sum(axis=1)
        n_rests = len(side.names) - len(read.names)
        is_open |= (n_open + n_rests > 1) & (units.people - side.sums >= 0.5)
    units = replace(units, sides=sides).without(
        is_open,
        "a cell has no number, and the other cells do not determine it.",
        "If such cells hide small counts, that biases the rates: give their range with "
        "--suppressed LOW-HIGH, or 0-0 for none.",
    )
    for read, side in zip(units.as_read, units.sides, strict=True):
        if len(side.names) > len(read.names):
            files[0].lines.input_summary.append(
                f"Added the {side.role} {quoted(side.names[-1])}, for the "
                f"{side.low[:, -1].sum():,.0f} people known to be in none of the named "
                f"{side.role}s."
            )
    return units


def _sized(files: list[Figures], rescale: bool) -> Balanced:
    """Take each unit's size from --total, or else from the larger sum of counts."""
    sides = [
        files[0].margins["group"].with_open_ranges(),
        files[-1].margins["outcome"].with_open_ranges(),
    ]
    is_blank = ~np.any([side.low.any(axis=1) for side in sides], axis=0)
    if totals := [figures.people for figures in files if "total" in figures.margins]:
        people = np.where(np.isnan(totals[-1]) & is_blank, 0, totals[-1])
        hint = _hint_for_no_people(files[-1], np.isnan(people) & (sides[0].sums == 0))
        units = Balanced(files, people, sides, sides)
        return units.without(np.isnan(people), "it has no total.", hint)
    counts = [side for side in (sides[1:] if rescale else sides) if not side.is_shares]
    if not counts:
        raise InputError(
            f"{files[-1].lines.table.title} has only shares, so the units' sizes are unknown. "
            "Name the column of each unit's number of people with --total."
        )
    sums = np.array([side.sums for side in counts])
    is_known = is_blank | np.any([~side.hidden.any(axis=1) for side in counts], axis=0)
    is_known |= (len(counts) == 2) & (sums[0] == sums[-1])
    why = "cells with no number leave its size unknown."
    units = Balanced(files, sums.max(axis=0), sides, sides)
    return units.without(~is_known, why, "Name a column of sizes with --total.")


def _rescaled(units: Balanced) -> Balanced:
    """Scale the groups to the sizes.

    If their file has its own totals, they keep their shares of those.
    """
    own, groups = units.sizes_of(units.sides[0]), units.sides[0]
    has_own = len(units.files) > 1 and all("total" in figures.margins for figures in units.files)
    if not has_own and len(groups.names) < 2:
        raise InputError(
            "--rescale scales the groups to add up to each unit's size, so name all of its groups "
            "with --group."
        )
    least, most = (_of_the_others(ends) for ends in (groups.low, groups.high))
    floor = own[:, None] if has_own else 0
    with np.errstate(invalid="ignore"):  # a cell's share is lowest when the others are highest
        low = np.nan_to_num(groups.low / np.maximum(groups.low + most, floor))
        high = np.nan_to_num(groups.high / np.maximum(groups.high + least, floor), nan=1)
    shares = replace(groups, low=low, high=np.where(groups.high == 0, 0, high))
    scaled = replace(units, sides=[shares.times(units.people), units.sides[1]])
    units.files[0].lines.input_summary.append(
        f"Scaled the groups from {groups.sums.sum():,.0f} people to "
        f"{scaled.sides[0].sums.sum():,.0f}, as --rescale asks."
    )
    is_empty = (groups.sums == 0) & (units.people > 0) & ~(has_own & (own > 0))
    return scaled.without(is_empty, "it has nobody in its groups to scale.")


def _of_the_others(values: np.ndarray) -> np.ndarray:
    return np.column_stack([np.delete(values, at, 1).sum(axis=1) for at in range(values.shape[1])])


def _enlarged(units: Balanced, has_total: bool) -> Balanced:
    """Raise each size to the largest sum, for --rest.

    The added people belong to no known group, and may be an artefact of the data.
    """
    figures, groups = units.files[-1], units.sides[0]
    counts = [side.sums for side in units.sides if not side.is_shares]
    people = np.max([units.people, *counts], axis=0)
    before = units.people if has_total else groups.sums
    is_enlarged = (people - before > slack_of(groups, before)) & (before != people)
    is_enlarged &= has_total | ~groups.hidden.any(axis=1)
    if not is_enlarged.any():
        return replace(units, people=people)
    added = (people - before)[is_enlarged].sum()
    adds = (
        f"--rest adds {added:,.0f} people in {counted(int(is_enlarged.sum()), 'unit')} to the "
        f"{before.sum():,.0f} of {'--total' if has_total else 'the groups'}"
    )
    hint = _hint_for_no_people(figures, is_enlarged & (before == 0))
    if has_total and added > MOST_ADDED * before.sum():
        raise InputError(
            f"{figures.about(is_enlarged)}: {adds}, which is over {MOST_ADDED:.0%}. "
            f"{hint or NOT_PEOPLE} To add them all the same, leave out --total."
        )
    warn(f"{figures.about(is_enlarged)}: {adds}. They belong to no known group. {hint}".strip())
    figures.lines.input_summary.append(f"{adds}.")
    return replace(units, people=people)


def _hint_for_no_people(figures: Figures, has_no_people: np.ndarray) -> str:
    if not has_no_people.any():
        return ""
    return (
        f"There are outcomes but no people in {counted(int(has_no_people.sum()), 'unit')}, as in "
        f"postal districts. Add each to the lines of its town with "
        f"{merge_options(figures, has_no_people)}."
    )


def merge_options(figures: Figures, chosen: np.ndarray) -> str:
    """Suggest options that merge these units with others, by the finest column that they share."""
    labels = [factor for factor in figures.lines.labels if factor.name]
    columns = list(map(figures.codes, labels))
    shared = [
        at
        for at, codes in enumerate(columns)
        if (np.bincount(codes, ~chosen)[codes[chosen]] > 0).all() and codes.any()
    ]
    if shared:
        units = combined(*(columns[at] for at in shared))
        finer = [k.name for k, c in zip(labels, columns, strict=True) if splits(c, units)]
        if finer and (np.bincount(units, ~chosen) > 0).all():
            key = flag("unit", *(labels[at].name for at in shared))
            return f"{key} {flag('sum_over', *finer)}"
    return "--unit COL --sum-over COL"


def _completed(units: Balanced, side: Margin, may_have_rest: bool) -> Margin:
    """Add the column `other` if the named columns add up to less than the size."""
    figures, people = units.file_of(side), units.people
    short = falls_short(side, people)

    def sum_at(chosen: np.ndarray) -> str:
        row = int(chosen.argmax())
        amounts = f"{side.sums[row]:,.10g}, of {people[row]:,.10g}"
        if side.is_shares and people[row]:
            amounts = f"{100 * side.sums[row] / people[row]:.6g}%, of 100%"
        return f"{figures.about(chosen)}: the {side.role}s add up to {amounts}"

    if (over := exceeds(side, people)).any():
        raise InputError(f"{sum_at(over)}. {_hint_for_excess(figures, side, people, over)}")
    if short.any() and not may_have_rest:
        hint = (
            _hint_for_no_people(figures, short & (side.sums == 0)) if side.role == "group" else ""
        )
        raise InputError(
            f"{sum_at(short)}, so the sums of the groups and of the outcomes differ. Name the "
            "column of each unit's people with --total COL, or add --rest to take the larger sum; "
            "those who are left over are then called 'other'. If the groups overlap or count other "
            f"people, add --rescale. {hint}".strip()
        )
    is_never_whole = (side.sums < people - slack_of(side, people))[people > 0].all()
    if short.any() or (may_have_rest and is_never_whole):
        side = with_rest(side, people, words.REST_OF_A_UNIT)
    return unrounded(side, people)


def _hint_for_excess(figures: Figures, side: Margin, people: np.ndarray, over: np.ndarray) -> str:
    if hint := _hint_for_no_people(figures, over & (people == 0)):
        return hint
    hints = [
        "Name only columns that do not overlap, and a --total that counts everyone in them. They "
        f"were read as {side.form}; if that is wrong, say so with --{side.role}s-in."
    ]
    if figures.lines.parts and figures.lines.roles.total:
        hints.append("If each line has its own total, add --total-is part.")
    if side.role == "group":
        hints.append("If the groups overlap or count other people, add --rescale.")
    is_slight = (side.sums - people)[over].sum() <= MOST_ADDED * people.sum()
    if is_slight and not side.is_shares:
        hints.append("If the sources just differ, add --rest to take the largest sum as the total.")
    elif side.role == "outcome":
        hints.append(NOT_PEOPLE)
    return " ".join(hints)
