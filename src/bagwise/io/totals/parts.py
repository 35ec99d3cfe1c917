"""Add up the lines of a unit for --sum-over, without counting anyone twice."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bagwise.io.errors import InputError, counted, flag, listed, note, quoted, warn
from bagwise.io.totals.arithmetic import (
    MOST_LEVELS,
    NAMED_TOLERANCE,
    LineFigures,
    largest_by,
    summing_columns,
    sums_among,
    sums_by,
)
from bagwise.io.totals.figures import Figures, Margin
from bagwise.io.totals.input_summary import left_out
from bagwise.io.totals.keys import combined, firsts, within
from bagwise.io.totals.lines import Factor
from bagwise.io.totals.rounding import fills, nearly_all
from bagwise.io.totals.subtotals import warn_of_kept, warn_of_nearly_summing_levels
from bagwise.io.values import words


@dataclass(frozen=True)
class _Parts:
    """The figures, and one column of --sum-over.

    A scope is a set of rows that differ only in that column.
    """

    figures: Figures
    column: Factor
    scopes: np.ndarray

    @property
    def is_total(self) -> np.ndarray:
        """A mask of the rows that are named as totals."""
        return self.column.called(words.TOTAL)[self.figures.codes(self.column)]

    def by_scope(self, values: np.ndarray, how: str) -> np.ndarray:
        return pd.DataFrame(values).groupby(self.scopes).agg(how).to_numpy()

    def either(self, chosen: np.ndarray) -> str:
        """Suggest a --where that keeps the first chosen row's level, and one that drops it."""
        line = self.figures.first[chosen.argmax()]
        return " or ".join(flag("where", self.column.condition(line, sign)) for sign in ("=", "!="))


def added_up(figures: Figures) -> Figures:
    """Sum over each column of --sum-over in turn."""
    columns = figures.lines.parts
    for at, column in enumerate(columns):
        scopes = combined(figures.units, *map(figures.codes, columns[at + 1 :]))
        figures = _collapsed(_Parts(figures, column, scopes))
    return figures


def _collapsed(parts: _Parts) -> Figures:
    """Counts are added. Shares are averaged if the parts have their own sizes, or else added."""
    if repeated := _repeated(parts):
        _report_repeats(parts, repeated)
    else:
        parts = replace(parts, figures=_with_empty_parts_as_zero(parts))
    figures, scopes = parts.figures, parts.scopes
    has_own_sizes = not repeated and not np.isnan(figures.people).all()
    weights = figures.people if has_own_sizes else np.ones(len(scopes))
    added = [margin for role, margin in figures.margins.items() if role not in repeated]
    is_sum = is_whole = np.zeros(len(scopes), dtype=bool)
    if added:  # a file of groups alone may repeat all its figures
        is_sum, is_whole = _sums(parts, added, weights)

    result = replace(figures.of(firsts(scopes)), blank=np.bincount(scopes, figures.blank) > 0)
    for margin in (figures.margins[role] for role in repeated):
        low, high = (parts.by_scope(ends, "max") for ends in (margin.low, margin.high))
        result = result.with_margin(replace(margin, low=low, high=high))
    for margin in sorted(added, key=lambda margin: margin.is_shares):  # means need the sizes
        counts = margin.times(weights) if margin.is_shares else margin
        sums = _sum_or_whole(counts, scopes, ~is_sum, is_whole)
        if margin.is_shares and has_own_sizes:
            sums = sums.times(1 / np.where(result.people == 0, np.inf, result.people))
        else:
            sums = replace(sums, rounding=margin.rounding * np.bincount(scopes, ~is_sum).max())
        result = result.with_margin(sums)
    return result


def _with_empty_parts_as_zero(parts: _Parts) -> Figures:
    """Set the size and groups of a part to 0 if they are all empty, as for postal votes."""
    figures = parts.figures
    if "group" not in figures.margins:
        return figures
    own = [margin for margin in figures.margins.values() if margin.role != "outcome"]
    is_empty = np.isnan(np.hstack([margin.low for margin in own])).all(axis=1)
    is_empty &= within(parts.scopes, ~is_empty) > 0
    if is_empty.any():
        what = counted(int(is_empty.sum()), "line")
        figures.lines.input_summary.append(
            f"Added the outcomes of {what} with empty groups, without adding any people."
        )
    for margin in own:
        figures = figures.with_margin(margin.times(1.0 * ~is_empty))
    return figures


def _sum_or_whole(
    margin: Margin, scopes: np.ndarray, is_part: np.ndarray, is_whole: np.ndarray
) -> Margin:
    """Sum the parts, or use the line of totals if suppression leaves it no less precise."""
    parts = margin.times(1.0 * is_part)
    low, high = sums_by(scopes, parts.low), sums_by(scopes, parts.high)
    whole, at = margin.of(is_whole), scopes[is_whole]
    is_narrower = (whole.high > 0) & (whole.high + low[at] <= high[at] + whole.low + 1e-9)
    has_no_parts = np.bincount(scopes, is_part)[at, None] == 0
    is_used = is_narrower | has_no_parts | np.isnan(low[at])
    low[at] = np.where(is_used, whole.low, low[at])
    high[at] = np.where(is_used, whole.high, high[at])
    return replace(margin, low=low, high=high)


def _sums(
    parts: _Parts, margins: list[Margin], weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return masks of the rows that are sums of others, and of the sums of a whole scope."""
    figures, column, scopes = parts.figures, parts.column, parts.scopes
    lines, levels = figures.lines, figures.codes(column)
    has_total = column.called(words.HAS_TOTAL)[levels]
    line_figures = LineFigures.of(margins, weights, has_total)
    labels = [figures.codes(own) for own in lines.labels if own.place not in lines.key]
    found, called = sums_among(line_figures, scopes, [levels, *labels])
    of_some = _of_some_levels(parts, line_figures.sizes) & ~found
    found |= of_some
    named = parts.is_total | (called & ~has_total)

    of_parts = sums_by(scopes, line_figures.low * ~(found | named)[:, None])[scopes]
    covers = (line_figures.high * (1 + NAMED_TOLERANCE) >= of_parts) | (line_figures.high == 0)
    may_be_means = all(margin.is_shares for margin in margins) and not found.any()
    covers = covers.all(axis=1) | may_be_means
    unverified = named & ~found & (within(levels, covers) > within(levels) / 2)
    if (wrong := unverified & ~covers).any():
        raise InputError(
            f"{figures.about(wrong)} has a line of totals that is below the sum of its other "
            f"lines. Correct it, or choose one of them with {parts.either(wrong)}."
        )
    n_hidden = np.hstack([margin.hidden for margin in margins]).sum(axis=1)
    if (odd := unverified & (within(scopes, n_hidden) == 0) & of_parts.any(axis=1)).any():
        warn(
            f"{figures.about(odd)} has a line of totals that is not the sum of its other lines, "
            f"and is used in their place. To choose, add {parts.either(odd)}."
        )
    is_sum = found | unverified
    warn_of_kept(figures, named & ~is_sum)
    if is_sum.any():
        names = listed([column.texts[at] for at in np.unique(levels[is_sum])], 3)
        why = f"a line with {names} in column {quoted(column.name)} holds the sum already."
        note(f"{lines.table.title}: {why} It is not added to the others.")
        what = counted(int(is_sum.sum()), "total")
        lines.input_summary.append(left_out(what, np.nansum(figures.people[is_sum]), why))
    else:
        warn_of_nearly_summing_levels(lines, replace(column, codes=levels), line_figures, scopes)
    covers &= ~of_some | (line_figures.sizes == 0)
    return is_sum, largest_by(scopes, is_sum & covers, line_figures.sizes)


def _of_some_levels(parts: _Parts, sizes: np.ndarray) -> np.ndarray:
    """Return the rows of a level that sums some others, as "absentee" sums "early" and "mail"."""
    levels, n_levels = parts.figures.codes(parts.column), len(parts.column.texts)
    if n_levels > MOST_LEVELS:
        return np.zeros(len(levels), dtype=bool)
    by_level = np.zeros((parts.scopes.max() + 1, n_levels))
    by_level[parts.scopes, levels] = sizes
    return summing_columns(by_level)[levels]


def _repeated(parts: _Parts) -> list[str]:
    """Return which of the sizes and the groups are repeated on each line of a unit."""
    margins, told = parts.figures.margins, parts.figures.lines.roles.total_is
    if told == "part" or ("total" in margins and not told and _are_sizes_of_parts(parts)):
        return []
    if "total" in margins and not _repeats(parts, margins["total"]):
        return []
    has_repeated_groups = "group" in margins and _repeats(parts, margins["group"])
    roles = ("total", "group") if has_repeated_groups else ("total",)
    return [role for role in roles if role in margins]


def _are_sizes_of_parts(parts: _Parts) -> bool:
    """Whether each line has its own size.

    It has if its figures add up to that size, or if the sizes add up to the bag's rows.
    """
    figures, several = parts.figures, within(parts.scopes) > 1
    for side in figures.sides:
        ranges = parts.by_scope(side.low, "max") - parts.by_scope(side.low, "min")
        differs = np.nansum(ranges, axis=1)[parts.scopes[several]] > 0
        # Groups that are repeated with the size add up to it on every line, which is no evidence.
        is_informative = side.role != "group" or differs.sum() >= len(differs) / 2
        if is_informative and fills(side, side.sums, figures.people, several):
            return True
    in_all = within(parts.scopes, np.nan_to_num(figures.people))
    return nearly_all((in_all == figures.people_in_rows)[several])


def _repeats(parts: _Parts, margin: Margin) -> bool:
    """Whether most units repeat this margin on all their lines. If most do, all must."""
    figures, scopes, lines = parts.figures, parts.scopes, parts.figures.lines
    usual, is_filled = parts.by_scope(margin.low, "median"), ~np.isnan(margin.low).all(axis=1)
    odd = np.abs(margin.low - usual[scopes]) > 0
    several = (np.bincount(scopes, is_filled & ~parts.is_total) > 1) & (usual > 0).any(axis=1)
    differs = np.bincount(scopes, odd.any(axis=1))[several] > 0
    is_told = margin.role == "total" and lines.roles.total_is == "whole"
    if differs.size and differs.mean() >= 0.5 and not is_told:
        return False
    if differs.any():
        row, column = np.argwhere(odd & several[scopes, None])[0]
        others = margin.low[(scopes == scopes[row]) & (margin.low != margin.low[row])[:, column]]
        hint = ", or add --total-is part if each line has its own" if lines.roles.total else ""
        raise InputError(
            f"{lines.about(figures.first[[row]])} has {margin.low[row, column]:,.10g} in column "
            f"{quoted(margin.names[column])}, but {np.nanmax(others[:, column]):,.10g} on another "
            f"line. Other {lines.noun}s repeat one value on all their lines. Correct it{hint}."
        )
    return bool(differs.size) or not odd.any() or np.bincount(scopes, is_filled).max() < 2


def _report_repeats(parts: _Parts, repeated: list[str]) -> None:
    """Record that sizes are counted once, and warn if they could be those of equal parts."""
    figures, scopes, is_total = parts.figures, parts.scopes, parts.is_total
    lines, sizes, several = figures.lines, figures.people, within(scopes) > 1
    names = listed([name for role in repeated for name in figures.margins[role].names])
    if several.any():
        lines.input_summary.append(
            f"Counted {names} once for each {lines.noun}, since its lines repeat the value."
        )
    is_twice = (np.bincount(scopes, ~np.isnan(sizes) & ~is_total) > 1).any()
    if repeated != ["total"] or not is_twice or lines.roles.total_is:
        return
    wholes = parts.by_scope(sizes, "max")[scopes, 0]
    proofs = [fills(s, within(scopes, s.sums * ~is_total), wholes, several) for s in figures.sides]
    proofs.append(nearly_all(figures.people_in_rows == wholes))
    proofs.append(nearly_all(np.bincount(scopes, is_total & (sizes == wholes)) > 0))
    if not any(proofs):
        warn(
            f"{lines.table.title}: {names} is the same for each {quoted(parts.column.name)}, so "
            f"it is taken for the whole {lines.noun}'s size. If it is the size of each part, add "
            "--total-is part. If not, --total-is whole turns this warning off."
        )
