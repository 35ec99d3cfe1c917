"""The rule for --sum-over: adding up a unit's lines, with nobody counted twice."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bagwise.io.errors import InputError, counted, flag, listed, note, quoted, warn
from bagwise.io.totals.arithmetic import (
    MOST_KINDS,
    NAMED_TOLERANCE,
    Tally,
    largest_by,
    summing_kinds,
    sums_among,
    sums_by,
)
from bagwise.io.totals.figures import Figures, Margin
from bagwise.io.totals.keys import combined, firsts, within
from bagwise.io.totals.lines import Kinds
from bagwise.io.totals.receipt import left_out
from bagwise.io.totals.rounding import fills, nearly_all
from bagwise.io.totals.subtotals import warn_of_kept, warn_of_near_kinds
from bagwise.io.values import words


@dataclass(frozen=True)
class _Parts:
    """The rows, and one column of --sum-over. A scope is the rows that differ only there."""

    figures: Figures
    column: Kinds
    scopes: np.ndarray

    @property
    def is_total(self) -> np.ndarray:
        """To go by the name."""
        return self.column.called(words.TOTAL)[self.figures.codes(self.column)]

    def by_scope(self, values: np.ndarray, how: str) -> np.ndarray:
        return pd.DataFrame(values).groupby(self.scopes).agg(how).to_numpy()

    def either(self, chosen: np.ndarray) -> str:
        """The options for only the first such row's kind, and for all but that."""
        line = self.figures.first[chosen.argmax()]
        return " or ".join(flag("where", self.column.condition(line, sign)) for sign in ("=", "!="))


def added_up(figures: Figures) -> Figures:
    """One column of --sum-over at a time."""
    columns = figures.lines.parts
    for at, column in enumerate(columns):
        scopes = combined(figures.units, *map(figures.codes, columns[at + 1 :]))
        figures = _collapsed(_Parts(figures, column, scopes))
    return figures


def _collapsed(parts: _Parts) -> Figures:
    """Counts are added. Shares are averaged if the parts have their own sizes, or else added."""
    if repeated := _repeated(parts):
        _tell_of_repeats(parts, repeated)
    else:
        parts = replace(parts, figures=_with_nobody(parts))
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


def _with_nobody(parts: _Parts) -> Figures:
    """A part with an empty size and empty groups, as postal votes have, has no people to add."""
    figures = parts.figures
    if "group" not in figures.margins:
        return figures
    own = [margin for margin in figures.margins.values() if margin.role != "outcome"]
    is_empty = np.isnan(np.hstack([margin.low for margin in own])).all(axis=1)
    is_empty &= within(parts.scopes, ~is_empty) > 0
    if is_empty.any():
        what = counted(int(is_empty.sum()), "line")
        figures.lines.receipt.append(f"Added the outcomes of {what} with empty groups, and nobody.")
    for margin in own:
        figures = figures.with_margin(margin.times(1.0 * ~is_empty))
    return figures


def _sum_or_whole(
    margin: Margin, scopes: np.ndarray, is_part: np.ndarray, is_whole: np.ndarray
) -> Margin:
    """A line of totals stands in for the parts, unless it is more hidden than they are."""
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
    """Which rows are sums of others; and which of those is its whole scope's."""
    figures, column, scopes = parts.figures, parts.column, parts.scopes
    lines, kinds = figures.lines, figures.codes(column)
    has_total = column.called(words.HAS_TOTAL)[kinds]
    tally = Tally.of(margins, weights, has_total)
    labels = [figures.codes(own) for own in lines.labels if own.place not in lines.key]
    found, called = sums_among(tally, scopes, [kinds, *labels])
    of_some = _of_some_kinds(parts, tally.sizes) & ~found
    found |= of_some
    named = parts.is_total | (called & ~has_total)

    of_parts = sums_by(scopes, tally.low * ~(found | named)[:, None])[scopes]
    covers = (tally.high * (1 + NAMED_TOLERANCE) >= of_parts) | (tally.high == 0)
    may_be_means = all(margin.is_shares for margin in margins) and not found.any()
    covers = covers.all(axis=1) | may_be_means
    unproved = named & ~found & (within(kinds, covers) > within(kinds) / 2)
    if (wrong := unproved & ~covers).any():
        raise InputError(
            f"{figures.about(wrong)} has a line of totals that is below the sum of its other "
            f"lines. Correct it, or choose one of them with {parts.either(wrong)}."
        )
    n_hidden = np.hstack([margin.hidden for margin in margins]).sum(axis=1)
    if (odd := unproved & (within(scopes, n_hidden) == 0) & of_parts.any(axis=1)).any():
        warn(
            f"{figures.about(odd)} has a line of totals that is not the sum of its other lines, "
            f"and is used in their place. To choose, add {parts.either(odd)}."
        )
    is_sum = found | unproved
    warn_of_kept(figures, named & ~is_sum)
    if is_sum.any():
        names = listed([column.texts[at] for at in np.unique(kinds[is_sum])], 3)
        why = f"a line with {names} in column {quoted(column.name)} holds the sum already."
        note(f"{lines.table.title}: {why} It is not added to the others.")
        what = counted(int(is_sum.sum()), "total")
        lines.receipt.append(left_out(what, np.nansum(figures.people[is_sum]), why))
    else:
        warn_of_near_kinds(lines, replace(column, codes=kinds), tally, scopes)
    covers &= ~of_some | (tally.sizes == 0)
    return is_sum, largest_by(scopes, is_sum & covers, tally.sizes)


def _of_some_kinds(parts: _Parts, sizes: np.ndarray) -> np.ndarray:
    """The rows of a kind that sums some others, as "absentee" does "early" and "mail"."""
    kinds, n_kinds = parts.figures.codes(parts.column), len(parts.column.texts)
    if n_kinds > MOST_KINDS:
        return np.zeros(len(kinds), dtype=bool)
    by_kind = np.zeros((parts.scopes.max() + 1, n_kinds))
    by_kind[parts.scopes, kinds] = sizes
    return summing_kinds(by_kind)[kinds]


def _repeated(parts: _Parts) -> list[str]:
    """Which of the sizes and the groups each line repeats for its whole unit."""
    margins, told = parts.figures.margins, parts.figures.lines.roles.total_is
    if told == "part" or ("total" in margins and not told and _are_sizes_of_parts(parts)):
        return []
    if "total" in margins and not _repeats(parts, margins["total"]):
        return []
    has_repeated_groups = "group" in margins and _repeats(parts, margins["group"])
    roles = ("total", "group") if has_repeated_groups else ("total",)
    return [role for role in roles if role in margins]


def _are_sizes_of_parts(parts: _Parts) -> bool:
    """They are if each line's figures fill its own size, or the sizes add up to the bag's rows."""
    figures, several = parts.figures, within(parts.scopes) > 1
    for side in figures.sides:
        spread = parts.by_scope(side.low, "max") - parts.by_scope(side.low, "min")
        differs = np.nansum(spread, axis=1)[parts.scopes[several]] > 0
        # Groups that are repeated with the size fill it on every line, which tells nothing.
        is_telling = side.role != "group" or differs.sum() >= len(differs) / 2
        if is_telling and fills(side, side.sums, figures.people, several):
            return True
    in_all = within(parts.scopes, np.nan_to_num(figures.people))
    return nearly_all((in_all == figures.people_in_rows)[several])


def _repeats(parts: _Parts, margin: Margin) -> bool:
    """It does if most units with several parts repeat it, and then all must."""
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
        cure = ", or add --total-is part if each line has its own" if lines.roles.total else ""
        raise InputError(
            f"{lines.about(figures.first[[row]])} has {margin.low[row, column]:,.10g} in column "
            f"{quoted(margin.names[column])}, but {np.nanmax(others[:, column]):,.10g} on another "
            f"line. Other {lines.noun}s repeat one value on all their lines. Correct it{cure}."
        )
    return bool(differs.size) or not odd.any() or np.bincount(scopes, is_filled).max() < 2


def _tell_of_repeats(parts: _Parts, repeated: list[str]) -> None:
    """Parts of equal sizes look like a repeated size, unless something proves it the whole's."""
    figures, scopes, is_total = parts.figures, parts.scopes, parts.is_total
    lines, sizes, several = figures.lines, figures.people, within(scopes) > 1
    names = listed([name for role in repeated for name in figures.margins[role].names])
    if several.any():
        lines.receipt.append(f"Took {names} once for all the lines of a {lines.noun}.")
    is_twice = (np.bincount(scopes, ~np.isnan(sizes) & ~is_total) > 1).any()
    if repeated != ["total"] or not is_twice or lines.roles.total_is:
        return
    wholes = parts.by_scope(sizes, "max")[scopes, 0]
    proofs = [fills(s, within(scopes, s.sums * ~is_total), wholes, several) for s in figures.sides]
    proofs.append(nearly_all(figures.people_in_rows == wholes))
    proofs.append(nearly_all(np.bincount(scopes, is_total & (sizes == wholes)) > 0))
    if not any(proofs):
        warn(
            f"{lines.table.title}: {names} is the same for each {quoted(parts.column.name)}, so it "
            f"is taken for the whole {lines.noun}'s size. If it is each part's own, add "
            "--total-is part; if not, --total-is whole says so."
        )
