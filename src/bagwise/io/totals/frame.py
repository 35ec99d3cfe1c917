"""Convert a wide or long file to one long data frame of unit, outcome, low and high."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from bagwise.io.errors import InputError, flag, listed, quoted
from bagwise.io.totals import scale
from bagwise.io.totals.duplicates import one_each
from bagwise.io.totals.figures import Figures, Margin
from bagwise.io.totals.keys import firsts
from bagwise.io.totals.lines import Lines, Side, is_text
from bagwise.io.totals.rounding import rounding_of
from bagwise.io.values.cells import matching
from bagwise.io.values.published import HINT, NOT_PEOPLE, as_written, with_suppressed

MOST_OUTCOMES = 100
MONEY = r"\p{Sc}.*\d|\d.*\p{Sc}"


def read_figures(lines: Lines) -> Figures:
    """Read the figures, with a row for each unit and each of its parts."""
    _refuse_spanning_names(lines)
    sides = [] if lines.total is None else [_sizes(lines, lines.total)]
    written = [_written(lines, side) for side in lines.sides]
    sides += [_settled(lines, side, [*sides, *written]) for side in written]
    frame = pd.concat(part for side in sides for part in _long_frames(lines, side))
    margins: dict[str, Margin] = {}
    for side in sides:
        margin = _pivoted(lines, side, frame[frame["role"] == side.role])
        margins |= {side.role: margin} if side.by is None else _apart_from_sizes(lines, margin)
    is_blank = np.bincount(frame["row"], frame["blank"]) > 0
    return Figures(lines, firsts(lines.rows_of_figures), margins, is_blank)


def _refuse_spanning_names(lines: Lines) -> None:
    """Refuse a name that spans several columns.

    A spreadsheet saves a merged cell as its text followed by empty cells.
    """
    names = lines.table.names
    for place in () if lines.table.has_own_names else lines.figure_places:
        if names[place + 1 : place + 2] != [""]:
            continue
        cells = lines.cells(place + 1)
        if cells.count(~cells.no_value) > len(lines.chunk) / 2 and not is_text(cells):
            end = next((at for at in range(place + 1, len(names)) if names[at]), len(names))
            raise InputError(
                f"{lines.table.title}: the name {quoted(names[place])} stands above columns "
                f"{place + 1} to {end}, as in a header of several rows. Name the columns that you "
                f"need by position, as in {flag('columns', 'A,B,,C')}."
            )


def _written(lines: Lines, side: Side) -> Side:
    counts = side.form == "counts"
    found = [as_written(lines.reader, lines.chunk, place, counts=counts) for place in side.places]
    for amounts in found:
        negative = "a share" if side.role == "share" else "which is"
        lines.refuse(amounts, amounts.low < 0, f"{negative} below 0. {HINT}")
        if (money := matching(amounts.cells.texts, MONEY)).any():
            raise InputError(f"{amounts.cells.first(money)}, an amount of money. {NOT_PEOPLE}")
        marks = amounts.cells.texts.take(pd.unique(amounts.cells.codes[amounts.marked]))
        if np.isnan(amounts.low).all() and len(marks) > 1:
            raise InputError(
                f"{amounts.cells.title} holds text: {listed(marks.to_pylist(), 3)}. "
                f"{flag(side.role)} names a column of figures."
            )
    return replace(side, columns=found)


def _sizes(lines: Lines, place: int) -> Side:
    amounts = as_written(lines.reader, lines.chunk, place, counts=True)
    lines.refuse(amounts, amounts.low < 0, f"which is below 0. {HINT}")
    values = np.nan_to_num(amounts.exact)
    are_fractions = not lines.roles.weight and values.max() <= 1 and (values % 1).any()
    if amounts.percent.any() or are_fractions:
        raise InputError(
            f"{amounts.cells.title}, which --total names, holds shares. Name the column of each "
            f"{lines.noun}'s number of people."
        )
    exact = replace(amounts, low=amounts.exact, high=amounts.exact)
    return Side("total", [place], form="counts", columns=[exact])


def _settled(lines: Lines, side: Side, every: list[Side]) -> Side:
    """Decide the side's form, scale shares to 1, and give suppressed cells their range."""
    others = [other for other in every if other is not side]
    rivals = [amounts for other in others if other.role != "total" for amounts in other.columns]
    form = side.form or scale.form_of(lines, side, others)
    if form == "counts" and not side.form:  # the meaning of <5 depends on the form
        side = _written(lines, replace(side, form=form))
    has_marks = any(amounts.marked.any() for amounts in (*side.columns, *rivals))
    hides = not rivals or any((a.marked if has_marks else a.blank).any() for a in side.columns)
    suppressed = lines.roles.suppressed if hides else None
    with_suppressed(side.columns, suppressed, lines.entries(side), counts=form == "counts")
    return scale.rescaled(lines, replace(side, form=form))


def _long_frames(lines: Lines, side: Side) -> Iterator[pd.DataFrame]:
    """Yield frames with a row for each figure.

    `row` numbers the unit and part, and `outcome` is the figure's column within its side.
    """
    entries = lines.entries(side)
    for at, amounts in enumerate(side.columns):
        chosen = one_each(lines, entries, amounts.cells, amounts.low, amounts.high)
        frame = {
            "role": side.role,
            "row": lines.rows_of_figures[chosen],
            "outcome": at if side.by is None else lines.factor(side.by).codes[chosen],
            "low": amounts.low[chosen],
            "high": amounts.high[chosen],
            "blank": amounts.blank[chosen] & (side.role != "total"),
        }
        yield pd.DataFrame(frame)


def _pivoted(lines: Lines, side: Side, frame: pd.DataFrame) -> Margin:
    """Pivot to a column for each outcome. A unit with no line for an outcome has a count of 0."""
    names, form = [amounts.cells.name for amounts in side.columns], side.form or "counts"
    if side.by is not None and len(names := lines.factor(side.by).texts) > MOST_OUTCOMES:
        raise InputError(
            f"{lines.cells(side.by).title} has {len(names):,} outcomes; the limit is "
            f"{MOST_OUTCOMES}. Choose lines with --where COL=VALUE."
        )
    low, high = np.zeros((2, lines.rows_of_figures.max() + 1, len(names)))
    low[frame["row"], frame["outcome"]] = frame["low"]
    high[frame["row"], frame["outcome"]] = frame["high"]
    return Margin(side.role, names, low, high, form, rounding_of(low, form))


def _apart_from_sizes(lines: Lines, margin: Margin) -> dict[str, Margin]:
    """Separate the sizes from the outcomes, if --total names a category such as Registered."""
    total, factor = lines.roles.total, lines.outcomes
    if not total or not factor or lines.total is not None:
        return {margin.role: margin}
    is_size = factor.named(total)
    if not is_size.any() or margin.is_shares:
        lines.table.named_by("total", total)
    if is_size.all():
        raise InputError(
            f"{lines.table.title}: column {quoted(factor.name)} has no outcome but the total."
        )
    sizes = np.where(margin.hidden, np.nan, margin.low)[:, [is_size.argmax()]]
    return {"total": Margin("total", [total], sizes, sizes), margin.role: margin.columns(~is_size)}
