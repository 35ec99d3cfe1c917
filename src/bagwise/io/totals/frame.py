"""From a file's columns, wide or long, to one long frame of unit, outcome, low and high."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bagwise.io.errors import InputError, flag, listed, quoted
from bagwise.io.totals import scale
from bagwise.io.totals.figures import Figures, Margin
from bagwise.io.totals.keys import firsts
from bagwise.io.totals.lines import Lines, Side, is_text
from bagwise.io.totals.rounding import rounding_of
from bagwise.io.totals.twice import one_each
from bagwise.io.values.cells import matching
from bagwise.io.values.published import CURE, NOT_PEOPLE, Amounts, as_written, with_suppressed

MOST_OUTCOMES = 100
MONEY = r"\p{Sc}.*\d|\d.*\p{Sc}"

Columns = Sequence["Read"]


@dataclass(frozen=True)
class Read:
    """A side whose form is settled, and its columns, with shares out of 1."""

    side: Side
    amounts: list[Amounts]


def read_columns(lines: Lines) -> Columns:
    """The sizes, if there are any, and each side."""
    _refuse_spanning_names(lines)
    sizes = [] if lines.total is None else [_sizes(lines, lines.total)]
    written = [_written(lines, side) for side in lines.sides]
    has_marks = any(amounts.marked.any() for own in written for amounts in own)
    columns = [Read(Side("total", [own.cells.column], form="counts"), [own]) for own in sizes]
    for side, own in zip(lines.sides, written, strict=True):
        rivals = [pair for pair in zip(lines.sides, written, strict=True) if pair[0] is not side]
        form = side.form or scale.form_of(lines, side, own, sizes, rivals)
        if form == "counts" and not side.form:  # what <5 means depends on it
            own = _written(lines, replace(side, form=form))
        hides = any((a.marked if has_marks else a.blank).any() for a in own) or not rivals
        suppressed = lines.roles.suppressed if hides else None
        with_suppressed(own, suppressed, lines.entries(side), counts=form == "counts")
        own = [scale.rescaled(lines, side, amounts, form) for amounts in own]
        columns.append(Read(replace(side, form=form), own))
    return columns


def _refuse_spanning_names(lines: Lines) -> None:
    """A merged cell of a spreadsheet is saved as its name, and then empty ones."""
    names = lines.table.names
    for place in () if lines.table.has_own_names else lines.figure_places:
        if names[place + 1 : place + 2] != [""]:
            continue
        cells = lines.cells(place + 1)
        if cells.count(~cells.no_value) > len(lines.piece) / 2 and not is_text(cells):
            end = next((at for at in range(place + 1, len(names)) if names[at]), len(names))
            raise InputError(
                f"{lines.table.title}: the name {quoted(names[place])} stands above columns "
                f"{place + 1} to {end}, as in a header of several rows. Name the columns that you "
                f"need by position, as in {flag('columns', 'A,B,,C')}."
            )


def _written(lines: Lines, side: Side) -> list[Amounts]:
    counts = side.form == "counts"
    found = [as_written(lines.reader, lines.piece, place, counts=counts) for place in side.places]
    for amounts in found:
        negative = "a share" if side.role == "share" else "which is"
        lines.refuse(amounts, amounts.low < 0, f"{negative} below 0. {CURE}")
        if (money := matching(amounts.cells.texts, MONEY)).any():
            raise InputError(f"{amounts.cells.first(money)}, an amount of money. {NOT_PEOPLE}")
        marks = amounts.cells.texts.take(pd.unique(amounts.cells.codes[amounts.marked]))
        if np.isnan(amounts.low).all() and len(marks) > 1:
            raise InputError(
                f"{amounts.cells.title} holds text: {listed(marks.to_pylist(), 3)}. "
                f"{flag(side.role)} names a column of figures."
            )
    return found


def _sizes(lines: Lines, place: int) -> Amounts:
    amounts = as_written(lines.reader, lines.piece, place, counts=True)
    lines.refuse(amounts, amounts.low < 0, f"which is below 0. {CURE}")
    values = np.nan_to_num(amounts.exact)
    are_fractions = not lines.roles.weight and values.max() <= 1 and (values % 1).any()
    if amounts.percent.any() or are_fractions:
        raise InputError(
            f"{amounts.cells.title}, which --total names, holds shares. Name the column of each "
            f"{lines.noun}'s number of people."
        )
    return replace(amounts, low=amounts.exact, high=amounts.exact)


def long_frame(lines: Lines, columns: Columns) -> pd.DataFrame:
    """A row for each figure. `row` numbers its unit and part, and `outcome` its place in a side."""
    frames = []
    for read in columns:
        entries = lines.entries(read.side)
        kinds = None if read.side.by is None else lines.outcomes
        for at, amounts in enumerate(read.amounts):
            chosen = one_each(lines, entries, amounts.cells, amounts.low, amounts.high)
            frame = {
                "role": read.side.role,
                "row": lines.rows_of_figures[chosen],
                "outcome": kinds.codes[chosen] if kinds else at,
                "low": amounts.low[chosen],
                "high": amounts.high[chosen],
                "blank": amounts.blank[chosen] & (read.side.role != "total"),
            }
            frames.append(pd.DataFrame(frame))
    return pd.concat(frames, ignore_index=True)


def pivoted(lines: Lines, frame: pd.DataFrame, columns: Columns) -> Figures:
    """A unit with no line for an outcome has none of it."""
    first = firsts(lines.rows_of_figures)
    margins: dict[str, Margin] = {}
    for read in columns:
        role, form = read.side.role, read.side.form or "counts"
        own, names = frame[frame["role"] == role], _names(lines, read)
        low, high = np.zeros((2, len(first), len(names)))
        low[own["row"], own["outcome"]] = own["low"]
        high[own["row"], own["outcome"]] = own["high"]
        margin = Margin(role, names, low, high, form, rounding_of(low, form))
        margins |= _apart_from_sizes(lines, margin) if read.side.by is not None else {role: margin}
    return Figures(lines, first, margins, np.bincount(frame["row"], frame["blank"]) > 0)


def _names(lines: Lines, read: Read) -> list[str]:
    if read.side.by is None or not (kinds := lines.outcomes):
        return [amounts.cells.name for amounts in read.amounts]
    if len(kinds.texts) > MOST_OUTCOMES:
        raise InputError(
            f"{lines.table.title}: column {quoted(kinds.name)} has {len(kinds.texts):,} outcomes; "
            f"the limit is {MOST_OUTCOMES}. Choose lines with --where COL=VALUE."
        )
    return kinds.texts


def _apart_from_sizes(lines: Lines, margin: Margin) -> dict[str, Margin]:
    """--total may name a kind of line, such as Registered."""
    total, kinds = lines.roles.total, lines.outcomes
    if not total or not kinds or lines.total is not None:
        return {margin.role: margin}
    is_size = kinds.named(total)
    if not is_size.any() or margin.is_shares:
        lines.table.named_by("total", total)
    if is_size.all():
        raise InputError(
            f"{lines.table.title}: column {quoted(kinds.name)} has no outcome but the total."
        )
    sizes = np.where(margin.hidden, np.nan, margin.low)[:, [is_size.argmax()]]
    return {"total": Margin("total", [total], sizes, sizes), margin.role: margin.columns(~is_size)}
