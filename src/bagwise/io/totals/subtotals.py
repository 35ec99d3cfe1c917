"""Detect subtotals among the units and the outcomes, whose people would be counted twice."""

from dataclasses import replace

import numpy as np

from bagwise.io.errors import InputError, flag, listed, note, quoted, warn
from bagwise.io.totals.arithmetic import (
    FEWEST_ALIKE,
    FEWEST_PARTS,
    FEWEST_SIZES,
    NAMED_TOLERANCE,
    TOLERANCE,
    LineFigures,
    summing_columns,
    sums_among,
    sums_by,
)
from bagwise.io.totals.figures import Figures, Margin
from bagwise.io.totals.input_summary import left_out
from bagwise.io.totals.keys import within
from bagwise.io.totals.lines import Factor, Lines
from bagwise.io.totals.rounding import fills, slack_of
from bagwise.io.values import words
from bagwise.io.values.published import as_written
from bagwise.io.values.reader import NEARLY_ALL

NEAR = 0.05  # a line within this relative distance of the sum of all others gets a warning
MOST_LEVELS = 20  # of a column that may give the geographic level of a line
KEEP = "If it is a unit, name the units by another column with --unit."


def without_summaries(lines: Lines) -> Lines:
    """Drop lines of percentages, and totals or averages whose format differs from the units'."""
    found = lines.called(words.PERCENTAGES)
    called = lines.called(words.TOTAL) | lines.called(words.AVERAGE)
    for place in lines.figure_places if called.any() else ():
        amounts = as_written(lines.reader, lines.chunk, place, counts=False)
        for odd in (amounts.percent, amounts.marked, amounts.blank, amounts.low % 1 > 0):
            if not odd[~called & ~found].any():
                found |= called & odd
    if found.any():
        why = "it is named as a total or a summary."
        warn(f"Left out {lines.about(np.flatnonzero(found))}: {why} {KEEP}")
        lines.leave_out(int(found.sum()), why)
    return lines.where(~found)


def without_summing_units(figures: Figures) -> Figures:
    lines = figures.lines
    is_total, is_average, has_total = (
        lines.called(pattern)[figures.first]
        for pattern in (words.TOTAL, words.AVERAGE, words.HAS_TOTAL)
    )
    people = np.where(is_average, 0, np.nan_to_num(figures.people))
    counts = [margin.times(1.0 * ~is_average) for margin in figures.margins.values()]
    line_figures = LineFigures.of(counts, people, has_total)
    found, called = sums_among(line_figures, None, list(map(figures.codes, lines.labels)))
    are_units = ~(found | called | is_average)
    # A total that also covers lines missing from the file is not a sum, but is too large for a
    # unit.
    is_large = people >= 2 * people[are_units].max(initial=0)
    unverified = (has_total & is_large & ~found) | _averages(figures, is_average, are_units)
    kept = ~found & ~unverified
    is_above_usual = people > np.median(people[are_units]) if are_units.any() else kept
    if (wrong := kept & called & ~has_total & is_above_usual).any():
        hint = _exclusion(figures, wrong, found)
        raise InputError(
            f"{figures.about(wrong)} is labelled like the sums of other lines, but does not add "
            f"up. Its people may count twice. Correct it, or add {hint}."
        )
    _refuse_levels(figures.of(kept), line_figures[kept])
    warn_of_kept(figures, kept & (is_total | is_average | (called & ~has_total)))
    _warn_of_a_near_sum(figures.of(kept), line_figures[kept])
    figures = figures.without(found, "it is the sum of other lines.")
    figures = figures.without(unverified[~found], "it is named as a total or an average.", KEEP)
    return _without_unlisted_outcomes(figures)


def _without_unlisted_outcomes(figures: Figures) -> Figures:
    """Drop the outcomes of a long file that occurred only on lines that were left out."""
    lines = figures.lines
    for side in lines.sides:
        if side.by is not None:
            factor, margin = lines.factor(side.by), figures.margins[side.role]
            codes = np.unique(factor.codes[np.isin(lines.units, figures.units)])
            is_listed = np.isin(margin.names, [factor.texts[code] for code in codes])
            figures = figures.with_margin(margin.columns(is_listed))
    return figures


def _averages(figures: Figures, called: np.ndarray, are_units: np.ndarray) -> np.ndarray:
    """Find lines that are mostly the mean or median of all units, or of those just above."""
    margins, found = figures.margins.values(), np.zeros_like(called)
    values = np.hstack([margin.with_open_ranges().low for margin in margins])
    steps = np.hstack([[m.rounding if m.is_shares else 0.5] * len(m.names) for m in margins])
    blocks, weights = called.cumsum() - called, np.nan_to_num(figures.people) + 1e-9
    for row in np.flatnonzero(called):
        for rows in filter(np.any, (are_units, are_units & (blocks == blocks[row]))):
            own = values[rows]
            usual = [own.mean(axis=0), np.median(own, axis=0), np.average(own, 0, weights[rows])]
            is_usual = np.isclose(values[row], usual, NAMED_TOLERANCE, steps).any(axis=0)
            found[row] |= is_usual.mean() > 0.5
    return found


def _exclusion(figures: Figures, chosen: np.ndarray, sums: np.ndarray | bool = False) -> str:
    """Suggest a --where that drops the first of these rows, and as few other units as possible."""
    row, labels = chosen.argmax(), [factor for factor in figures.lines.labels if factor.name]
    if not labels:
        return "--where COL!=VALUE"
    line = figures.first[row]

    def cost(factor: Factor) -> tuple[float, int, bool]:
        is_alike = factor.codes == factor.codes[line]
        share_of_sums = (is_alike[figures.first] & sums).sum() / is_alike[figures.first].sum()
        return -share_of_sums, is_alike.sum(), not factor.text(line)

    return flag("where", min(labels, key=cost).condition(line, "!="))


def warn_of_kept(figures: Figures, chosen: np.ndarray) -> None:
    if chosen.any():
        warn(
            f"{figures.about(chosen)} is named like a total or an average, but its figures are "
            f"neither, so it is kept. To leave it out, add {_exclusion(figures, chosen)}."
        )


def _warn_of_a_near_sum(figures: Figures, line_figures: LineFigures) -> None:
    sums = line_figures.of_others(np.zeros(len(line_figures.sizes), dtype=int))
    near = replace(line_figures, tolerance=NEAR).equals(*sums)
    # A total may also count votes that no line has, and then only its people add up.
    covers = (line_figures.high >= (1 - NEAR) * sums[0]).all(axis=1)
    near |= covers & (
        np.isclose(line_figures.low, sums[0], TOLERANCE) & (line_figures.low > 0)
    ).any(axis=1)
    if near.any() and (line_figures.sizes > 0).sum() > 2 * FEWEST_PARTS:
        warn(
            f"{figures.about(near)} is nearly the sum of all other lines, but it is kept. If it is "
            f"their total, add {_exclusion(figures, near)}."
        )


def warn_of_nearly_summing_levels(
    lines: Lines, factor: Factor, line_figures: LineFigures, scopes: np.ndarray
) -> None:
    """Warn of a level that is nearly the sum of the other levels, in nearly every scope."""
    is_informative = (line_figures.sizes > 0) & (
        within(scopes, line_figures.sizes > 0) >= FEWEST_PARTS
    )
    near = is_informative & replace(line_figures, tolerance=NEAR).equals(
        *line_figures.of_others(scopes)
    )
    n_near, n_all = np.bincount(factor.codes, near), np.bincount(factor.codes, is_informative)
    for at in np.flatnonzero((n_near >= FEWEST_SIZES) & (n_near >= NEARLY_ALL * n_all)):
        warn(
            f"{lines.table.title}: {quoted(factor.texts[at])} in column {quoted(factor.name)} is "
            f"nearly the sum of a {lines.noun}'s other lines, but it is added to them. If it is "
            f"their total, add {flag('where', f'{factor.name}!={factor.texts[at]}')}."
        )


def _refuse_levels(figures: Figures, line_figures: LineFigures) -> None:
    """Refuse a file with two geographic levels, such as towns and their polling stations."""
    for factor in figures.lines.labels:
        codes = figures.codes(factor)
        n_lines = np.bincount(codes, line_figures.sizes > 0)
        if len(factor.texts) > MOST_LEVELS or n_lines.max() < FEWEST_PARTS:
            continue
        low, high, finest = (
            sums_by(codes, line_figures.low),
            sums_by(codes, line_figures.high),
            n_lines.argmax(),
        )
        levels = LineFigures(low, high, n_lines, np.zeros(len(low), dtype=bool))
        same = levels.equals(low[finest], high[finest]) & (1.5 * n_lines <= n_lines[finest])
        if same.any():
            choice = flag("where", f"{factor.name}={factor.texts[finest]}")
            raise InputError(
                f"{figures.lines.table.title}: the lines with "
                f"{quoted(factor.texts[same.argmax()])} in column {quoted(factor.name)} add up to "
                f"the same as those with {quoted(factor.texts[finest])}, so their people would "
                f"count twice. Choose one level, as with {choice}."
            )


def without_summing_outcomes(figures: Figures) -> Figures:
    """Drop an outcome of a long file that is a sum of others.

    Refuse such a column of a wide file.
    """
    lines = figures.lines
    for side in lines.sides:
        margin = figures.margins[side.role]
        is_sum, n_sizes = _sum_of_the_others(margin)
        of_some = summing_columns(margin.low[~margin.hidden.any(axis=1)], margin.rounding)
        if side.by is None:
            is_sum &= n_sizes >= FEWEST_SIZES
            is_sum, others = (is_sum, "the other") if is_sum.any() else (of_some, "other")
            if is_sum.any():
                raise InputError(
                    f"{lines.table.title}: column {quoted(margin.names[is_sum.argmax()])} is the "
                    f"sum of {others} {side.role}s, so its people would count twice. Leave it out "
                    f"of {flag(side.role)}."
                )
            continue
        factor = replace(lines.factor(side.by), texts=margin.names)
        called = factor.called(words.TOTAL)
        is_sum &= called | (n_sizes >= FEWEST_ALIKE)
        across = replace(margin, low=margin.low.T, high=margin.high.T, form="counts")
        is_sum |= sums_among(LineFigures.of([across], np.ones(1), called), None, [])[0]
        is_sum |= of_some
        is_sum |= _unverified_totals(figures, margin, called & ~is_sum, ~called & ~is_sum)
        if not is_sum.any():
            rows, columns = np.indices(margin.low.shape).reshape(2, -1)
            each = margin.with_open_ranges().low.reshape(-1, 1)
            line_figures = LineFigures(each, each, each[:, 0], np.zeros(len(each), dtype=bool))
            warn_of_nearly_summing_levels(lines, replace(factor, codes=columns), line_figures, rows)
        elif not is_sum.all():
            sums, column = margin.columns(is_sum), quoted(factor.name)
            names, people = listed(sums.names), 0 if margin.is_shares else sums.sums.sum()
            note(
                f"{lines.table.title}: {names} in column {column} is a sum, so it is not used as "
                "an outcome."
            )
            lines.input_summary.append(left_out(names, people, "it is a sum."))
            figures = figures.with_margin(margin.columns(~is_sum))
    return figures


def _sum_of_the_others(margin: Margin) -> tuple[np.ndarray, int]:
    """Find the column that is the sum of the others in nearly every unit.

    Also return the number of distinct units that show it.
    """
    informative = ~margin.hidden.any(axis=1) & (margin.sums > 0)
    low, sums = margin.low[informative], margin.sums[informative, None]
    if low.any(axis=0).sum() < FEWEST_PARTS:
        return np.zeros(len(margin.names), dtype=bool), 0
    agrees = np.isclose(2 * low, sums, atol=len(margin.names) * margin.rounding).mean(axis=0)
    is_best = np.arange(len(agrees)) == agrees.argmax()
    return is_best & (agrees >= NEARLY_ALL), len(np.unique(low, axis=0))


def _unverified_totals(
    figures: Figures, margin: Margin, called: np.ndarray, others: np.ndarray
) -> np.ndarray:
    """Return the outcomes that are named as totals and are not below the sum of the others."""
    lines, sums = figures.lines, margin.columns(others).sums
    sizes = figures.people if "total" in figures.margins else figures.people_in_rows
    slack = slack_of(margin, np.ones(len(sums)) if margin.is_shares else sums)
    covers = ~(margin.high < (sums - slack)[:, None]) | (margin.high == 0)
    chosen = [value for _, keeps, value in lines.roles.conditions if keeps]
    found = called & (covers.mean(axis=0) >= NEARLY_ALL) & ~np.isin(margin.names, chosen)
    if not found.any() or not lines.outcomes or fills(margin, margin.sums, sizes, margin.sums > 0):
        return np.zeros_like(found)
    warn(
        f"{lines.table.title}: {listed(margin.columns(found).names)} is taken for a total, though "
        "it is not the sum of the other lines. If it is an outcome, name each outcome with "
        f"{flag('where', f'{lines.outcomes.name}=NAME')}."
    )
    return found
