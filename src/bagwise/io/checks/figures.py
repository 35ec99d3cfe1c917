"""Checks for valid totals that may not mean what the options say."""

import numpy as np
import pandas as pd

from bagwise.io.errors import InputError, flag, listed, quoted, warn
from bagwise.io.names import column_key
from bagwise.io.totals.arithmetic import FEWEST_ALIKE
from bagwise.io.totals.duplicates import are_contests, hint_for_several, varying
from bagwise.io.totals.figures import Figures, Margin
from bagwise.io.totals.keys import combined, n_combined, within
from bagwise.io.totals.lines import Lines
from bagwise.io.totals.sizes import Balanced, merge_options
from bagwise.io.values import words
from bagwise.io.values.cells import matching
from bagwise.io.values.reader import NEARLY_ALL

FEWEST_EXPECTED = 5  # a unit with no outcomes is suspect if at least this many were expected
# The tolerated share of duplicate lines; a table that is pasted twice has 0.5.
MOST_REPEATED = 0.4
COMMON = 0.1  # units with no outcomes are suspect only if all others have at least this share


def other_form(lines: Lines, margin: Margin, sizes: np.ndarray) -> str:
    """Return a message if --count seems to name shares, or --share counts, or else ""."""
    side = lines.sides[0]
    for at, place in enumerate(side.places):
        name, own = lines.table.names[place], slice(None) if lines.outcomes else [at]
        values = np.where(margin.hidden, 0, margin.low)[:, own]
        is_share = words.PERCENT.search(column_key(name)) or words.RATE.search(column_key(name))
        title = f"{lines.table.title}, column {quoted(name)}"
        if margin.form == "percent" and not side.form and not is_share:
            written = (100 * values).round(9)
            could_count = not ((written % 1).any() or (written > sizes[:, None]).any())
            if could_count and words.COUNT.search(column_key(name)) and _has_no_sign(lines, place):
                return (
                    f"{title} is taken as percentages, but looks like counts of people. If so, use "
                    f"{flag('count', name)}."
                )
        elif not margin.is_shares and 0 < (largest := values.max()) <= 100:
            is_unlike = largest <= 1 or (sizes < largest).all() or (sizes > 100).mean() > 0.5
            if is_share or (is_unlike and (values[values > 0] % 1 > 0).mean() > 0.5):
                return (
                    f"{title} is taken as counts of people, but looks like shares: its values run "
                    f"up to {largest:g}. If so, use {flag('share', name)}."
                )
    return ""


def _has_no_sign(lines: Lines, place: int) -> bool:
    return "%" not in "".join(lines.cells(place).texts.to_pylist())


def contests(lines: Lines) -> str:
    """Return a message if a column such as `office` divides the lines into contests, or else ""."""
    taken, outcomes = [factor.place for factor in lines.splitting], lines.outcomes
    for factor in varying(lines, combined(lines.units)) if taken else ():
        is_set = factor.place not in taken and are_contests(factor)
        if outcomes and n_combined(outcomes.codes, factor.codes) == len(outcomes.texts):
            n_sets, n_entries = (n_combined(lines.units, own.codes) for own in (factor, outcomes))
            is_set |= n_sets < NEARLY_ALL * n_entries
        if is_set and all(factor.texts):
            return (
                f"Column {quoted(factor.name)} divides the outcomes into sets: "
                f"{listed(factor.texts, 3)}. If a person has an outcome in each, choose one set, "
                f"as with {flag('where', factor.condition(0))}."
            )
    return ""


def warn_of_contests(lines: Lines) -> None:
    if found := contests(lines):
        warn(f"{lines.table.title}: the lines are read as mutually exclusive outcomes. {found}")


def warn_of_suspect_units(units: Balanced) -> None:
    for figures in units.files:
        warn_of_contests(figures.lines)
        _warn_of_repeats(figures)
        _warn_of_repeated_entries(figures.lines)
    _warn_of_no_outcomes(units.files[-1], units.as_read[1], units.people)


def _warn_of_repeats(figures: Figures) -> None:
    names = [figures.lines.ids[unit] for unit in figures.units]
    values = pd.DataFrame(np.hstack([side.low for side in figures.sides])).assign(name=names)
    again = values.duplicated().to_numpy() & (figures.sides[0].sums > 0)
    if not (figures.lines.key and again.any()):
        return
    found = f"{figures.about(again)}: an earlier line has the same name and figures."
    if again.sum() >= FEWEST_ALIKE and again.mean() > MOST_REPEATED:
        raise InputError(f"{found} Their people would count twice. Remove the repeated lines.")
    warn(f"{found} Both lines are counted.")


def _warn_of_repeated_entries(lines: Lines) -> None:
    """Warn of lines in a long file with the same name and count, as two write-ins may have."""
    for side in lines.sides:
        if side.by is not None:
            entries, cells = lines.entries(side), lines.cells(side.places[0])
            is_filled = matching(cells.texts, "[1-9]")[cells.codes]
            if len(again := np.flatnonzero(is_filled & (within(entries, is_filled) > 1))):
                warn(
                    f"{lines.about(again)}: {quoted(lines.factor(side.by).text(again[0]))} is "
                    f"listed again, and its figure is taken once. "
                    + hint_for_several(lines, entries, again[0])
                )


def _warn_of_no_outcomes(figures: Figures, outcomes: Margin, people: np.ndarray) -> None:
    """Warn of units with people but no outcomes.

    A small place is often counted with a neighbouring one, and then has no votes of its own.
    """
    has_some = outcomes.sums > 0
    lowest = (outcomes.sums[has_some] / people[has_some]).min(initial=1)
    has_none = ~outcomes.high.any(axis=1) & (lowest * people >= FEWEST_EXPECTED)
    labels = figures.lines.labels
    names = [[factor.texts[code] for code in figures.codes(factor)] for factor in labels]
    points_elsewhere = any(
        set(np.array(one)[has_none]) <= set(np.array(other)[has_some]) - {""}
        for one in names
        for other in names
        if one is not other and has_none.any()
    )
    if points_elsewhere or (has_none.sum() >= FEWEST_ALIKE and lowest > COMMON and has_some.any()):
        warn(
            f"{figures.about(has_none)} has people but none of the outcomes, unlike any other "
            "unit. If it is counted with a neighbour, add up their lines with "
            f"{merge_options(figures, has_none)}."
        )
