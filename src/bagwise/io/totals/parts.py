"""The rule for --sum-over: adding up a unit's lines, with nobody counted twice."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bagwise.io.errors import InputError, counted, flag, listed, note, quoted, warn
from bagwise.io.totals.arithmetic import NAMED_TOLERANCE, Tally, largest_by, sums_among, sums_by
from bagwise.io.totals.figures import Figures, Margin
from bagwise.io.totals.keys import combined, firsts
from bagwise.io.totals.lines import Kinds
from bagwise.io.totals.rounding import slack_of
from bagwise.io.totals.subtotals import NEAR, warn_of_kept, warn_of_near_sums
from bagwise.io.values import words
from bagwise.io.values.reader import NEARLY_ALL


def added_up(figures: Figures, people: np.ndarray | None) -> Figures:
    """One column of --sum-over at a time. A scope is the rows that differ only there."""
    parts = figures.lines.parts
    for at, part in enumerate(parts):
        later = (other.codes[figures.first] for other in parts[at + 1 :])
        figures = _collapsed(figures, part, combined(figures.units, *later), people)
    return figures


def _collapsed(
    figures: Figures, part: Kinds, scopes: np.ndarray, people: np.ndarray | None
) -> Figures:
    """Counts are added. Shares are averaged if the parts have their own sizes, or else added."""
    is_total = part.called(words.TOTAL)[part.codes[figures.first]]
    repeated = _repeated(figures, part, scopes, is_total, people)
    if not repeated:
        figures = _with_nobody(figures, scopes)
    sized_by = "total" if "total" in figures.margins else "group"
    has_own_sizes = sized_by not in repeated and not np.isnan(figures.people).all()
    weights = figures.people if has_own_sizes else np.ones(len(scopes))
    added = [margin for role, margin in figures.margins.items() if role not in repeated]
    is_sum = is_whole = np.zeros(len(scopes), dtype=bool)
    if added:  # a file of groups alone may repeat all its figures
        is_sum, is_whole = _sums(figures, part, scopes, added, weights, is_total)

    result = replace(figures.of(firsts(scopes)), blank=np.bincount(scopes, figures.blank) > 0)
    for margin in figures.margins.values():
        if margin.role in repeated:
            low, high = (_by(scopes, ends, "max") for ends in (margin.low, margin.high))
        else:
            counts = margin.times(weights) if margin.is_shares else margin
            low, high = _sum_or_whole(counts, scopes, ~is_sum, is_whole)
        is_sum_of_parts = margin.role not in repeated and not (margin.is_shares and has_own_sizes)
        rounding = margin.rounding * (np.bincount(scopes, ~is_sum).max() if is_sum_of_parts else 1)
        result = result.with_margin(replace(margin, low=low, high=high, rounding=rounding))
    for margin in added:
        if margin.is_shares and has_own_sizes:
            each = 1 / np.where(result.people == 0, np.inf, result.people)
            result = result.with_margin(result.margins[margin.role].times(each))
    return result


def _with_nobody(figures: Figures, scopes: np.ndarray) -> Figures:
    """A part with an empty size and empty groups, as postal votes have, has no people to add."""
    if "group" not in figures.margins:
        return figures
    own = [margin for margin in figures.margins.values() if margin.role != "outcome"]
    is_empty = np.isnan(np.hstack([margin.low for margin in own])).all(axis=1)
    is_empty &= (np.bincount(scopes, ~is_empty) > 0)[scopes]
    if is_empty.any():
        lines = counted(int(is_empty.sum()), "line")
        figures.lines.receipt.add(f"Added the outcomes of {lines} with empty groups, and nobody.")
    for margin in own:
        figures = figures.with_margin(margin.times(1.0 * ~is_empty))
    return figures


def _by(scopes: np.ndarray, values: np.ndarray, how: str) -> np.ndarray:
    return pd.DataFrame(values).groupby(scopes).agg(how).to_numpy()


def _sum_or_whole(
    margin: Margin, scopes: np.ndarray, is_part: np.ndarray, is_whole: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A line of totals stands in for the parts, unless it is more hidden than they are."""
    ends = (margin.low, margin.high)
    low, high = (sums_by(scopes, np.where(is_part[:, None], own, 0)) for own in ends)
    whole, at = margin.of(is_whole), scopes[is_whole]
    is_narrower = (whole.high > 0) & (whole.high + low[at] <= high[at] + whole.low + 1e-9)
    has_no_parts = np.bincount(scopes, is_part)[at, None] == 0
    is_used = is_narrower | has_no_parts | np.isnan(low[at])
    low[at], high[at] = (
        np.where(is_used, whole.low, low[at]),
        np.where(is_used, whole.high, high[at]),
    )
    return low, high


def _sums(
    figures: Figures,
    part: Kinds,
    scopes: np.ndarray,
    margins: list[Margin],
    weights: np.ndarray,
    is_total: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Which rows are sums of others; and which of those is its whole scope's."""
    lines, kinds = figures.lines, part.codes[figures.first]
    has_total = part.called(words.HAS_TOTAL)[kinds]
    tally = Tally.of(margins, weights, has_total)
    labels = [own.codes[figures.first] for own in lines.labels if own.place not in lines.key]
    found, called = sums_among(tally, scopes, [kinds, *labels])
    named = is_total | (called & ~has_total)

    of_parts = sums_by(scopes, tally.low * ~(found | named)[:, None])[scopes]
    covers = (tally.high * (1 + NAMED_TOLERANCE) >= of_parts) | (tally.high == 0)
    may_be_means = all(margin.is_shares for margin in margins) and not found.any()
    covers = covers.all(axis=1) | may_be_means
    is_whole_kind = (np.bincount(kinds, covers) > np.bincount(kinds) / 2)[kinds] & named
    if (wrong := is_whole_kind & ~covers & ~found).any():
        raise InputError(
            f"{figures.about(wrong)} has a line of totals that is below the sum of its other "
            f"lines. Correct it, or choose one of them with {_either(figures, part, wrong)}."
        )
    is_sum = found | is_whole_kind
    is_exact = ~np.hstack([margin.hidden for margin in margins]).any(axis=1)
    is_checked = (np.bincount(scopes, ~is_exact) == 0)[scopes] & of_parts.any(axis=1)
    if (unproved := is_sum & ~found & is_checked).any():
        warn(
            f"{figures.about(unproved)} has a line of totals that is not the sum of its other "
            "lines, and is used in their place. To choose, add "
            f"{_either(figures, part, unproved)}."
        )
    warn_of_kept(figures, named & ~is_sum)
    if not is_sum.any():
        near = replace(tally, tolerance=NEAR).equals(*tally.of_others(scopes))
        near &= np.bincount(scopes, tally.sizes > 0)[scopes] > 2
        warn_of_near_sums(
            lines, part, np.bincount(kinds, near), np.bincount(kinds, tally.sizes > 0)
        )
    if is_sum.any():
        names = listed([part.texts[at] for at in np.unique(kinds[is_sum])], 3)
        why = f"a line with {names} in column {quoted(part.name)} holds the sum already."
        note(f"{lines.table.title}: {why} It is not added to the others.")
        n_lines = int(is_sum.sum())
        lines.receipt.leave_out(counted(n_lines, "total"), np.nansum(figures.people[is_sum]), why)
    return is_sum, largest_by(scopes, is_sum & covers, tally.sizes)


def _either(figures: Figures, part: Kinds, chosen: np.ndarray) -> str:
    line = figures.first[chosen.argmax()]
    return " or ".join(flag("where", part.condition(line, sign)) for sign in ("=", "!="))


def _repeated(
    figures: Figures,
    part: Kinds,
    scopes: np.ndarray,
    is_total: np.ndarray,
    people: np.ndarray | None,
) -> list[str]:
    """Which of the sizes and the groups each line repeats for its whole unit."""
    lines, told = figures.lines, figures.lines.roles.total_is
    has_sizes, sizes = "total" in figures.margins, figures.people
    of_rows = [] if people is None else [people[figures.units]]
    if told == "part":
        return []
    if has_sizes and not told:
        of_parts = np.bincount(scopes, np.nan_to_num(sizes))[scopes]
        several = np.bincount(scopes)[scopes] > 1
        # Groups that are repeated with the size fill it on every line, which tells nothing.
        telling = [s for s in figures.sides if s.role != "group" or _varies(s, scopes, several)]
        fills = [_fills(side, side.sums, sizes, several) for side in telling]
        if any(fills) or any(_nearly_all((own == of_parts)[several]) for own in of_rows):
            return []
    repeated: list[str] = []
    for role in ("total", "group"):
        if role in figures.margins and _repeats(figures, figures.margins[role], scopes, is_total):
            repeated.append(role)
        elif role == "total" and has_sizes:
            return []
    if repeated and (several := np.bincount(scopes)[scopes] > 1).any():
        names = listed([name for role in repeated for name in figures.margins[role].names])
        lines.receipt.add(f"Took {names} once for all the lines of a {lines.noun}.")
        wholes = _by(scopes, sizes[:, None], "max")[scopes, 0]
        sums = (
            (side, np.bincount(scopes, side.sums * ~is_total)[scopes]) for side in figures.sides
        )
        is_proved = any(_fills(side, own, wholes, several) for side, own in sums)
        is_proved |= any(_nearly_all(own == wholes) for own in of_rows)
        is_proved |= _nearly_all(np.bincount(scopes, is_total & (sizes == wholes)) > 0)
        is_twice = (np.bincount(scopes, ~np.isnan(sizes) & ~is_total) > 1).any()
        if repeated == ["total"] and is_twice and not (told or is_proved):
            warn(
                f"{lines.table.title}: {names} is the same for each {quoted(part.name)}, so it is "
                f"taken for the whole {lines.noun}'s size. If it is each part's own, add "
                "--total-is part; if not, --total-is whole says so."
            )
    return repeated


def _nearly_all(flags: np.ndarray) -> bool:
    return bool(flags.size and flags.mean() >= NEARLY_ALL)


def _varies(margin: Margin, scopes: np.ndarray, rows: np.ndarray) -> bool:
    """Whether most of these rows are in a scope whose lines differ."""
    differs = _by(scopes, margin.low, "max") > _by(scopes, margin.low, "min")
    return bool(rows.any() and differs[scopes[rows]].any(axis=1).mean() >= 0.5)


def _fills(side: Margin, sums: np.ndarray, sizes: np.ndarray, rows: np.ndarray) -> bool:
    """Whether the sums account for everyone, in nearly all of these rows."""
    wholes = np.ones(len(sums)) if side.is_shares else sizes
    return _nearly_all((np.abs(sums - wholes) <= slack_of(side, wholes))[rows & (sums > 0)])


def _repeats(figures: Figures, margin: Margin, scopes: np.ndarray, is_total: np.ndarray) -> bool:
    """It does if most units with several parts repeat it, and then all must."""
    lines, is_filled = figures.lines, ~np.isnan(margin.low).all(axis=1)
    usual = _by(scopes, margin.low, "median")
    odd = np.abs(margin.low - usual[scopes]) > 0
    several = (np.bincount(scopes, is_filled & ~is_total) > 1) & (np.nansum(usual, axis=1) > 0)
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
