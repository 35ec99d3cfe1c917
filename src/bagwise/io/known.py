"""Read each bag's share of each outcome, and its size, from the shares file."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bagwise.io.checks.figures import contests, other_form, warn_of_contests
from bagwise.io.errors import InputError, counted, flag, listed, quoted, warn
from bagwise.io.names import column_key, match
from bagwise.io.totals import read_totals
from bagwise.io.totals.duplicates import one_each
from bagwise.io.totals.figures import Figures, Margin
from bagwise.io.totals.input_summary import sums_of
from bagwise.io.totals.lines import Lines
from bagwise.io.totals.rounding import exceeds, falls_short, unrounded, with_rest
from bagwise.io.totals.scale import SCALES
from bagwise.io.values import words
from bagwise.io.values.labels import yes_or_no
from bagwise.io.values.numerals import Numerals
from bagwise.io.values.published import NOT_PEOPLE


@dataclass(frozen=True)
class Known:
    """The totals of the bags. Each array has an entry for each bag that has rows."""

    shares: np.ndarray  # one column for each outcome; NaN where unknown; 0 or 1 for labels
    upper: np.ndarray  # the upper end of the range, where `shares` is only the lower end
    totals: np.ndarray  # the size of the whole group, of which the rows may be a sample
    blank: np.ndarray  # whether the bag is listed with an empty cell
    outcomes: list[str]  # empty for a single outcome
    sums: str  # a sentence for the input summary
    scale: int | None = None  # 1 or 100, for a column of shares

    @property
    def lacking(self) -> np.ndarray:
        return np.isnan(self.shares).reshape(len(self.totals), -1).any(axis=1)


def look_up(lines: Lines, people: np.ndarray) -> Known:
    """Read the totals of the bags. `people` is the number that each bag's rows stand for."""
    if lines.roles.label:
        return _labels(lines, people)
    figures = read_totals(replace(lines, people=people))
    (margin,), rows = figures.sides, figures.people_in_rows
    totals = figures.people if lines.roles.total else rows
    counts = margin.times(totals) if margin.is_shares else margin
    is_known = (totals > 0) & (rows > 0) & ~np.isnan(counts.low).any(axis=1)
    _check(figures, counts, totals, is_known)

    sizes, counts = totals[is_known], counts.of(is_known)
    shares, each = margin.of(is_known), 1 if margin.is_shares else sizes[:, None]
    shares = replace(shares, low=(shares.low / each).clip(0, 1))
    shares = replace(shares, high=(shares.high / each).clip(0, 1))
    if lines.roles.has_several_outcomes:
        shares = _completed(lines, shares, counts, sizes)

    low, high = np.full((2, len(people), len(shares.names)), np.nan)
    low[figures.units[is_known]], high[figures.units[is_known]] = shares.low, shares.high
    whole, is_blank = people.copy(), np.zeros(len(people), dtype=bool)
    whole[figures.units] = np.fmax(totals, rows)
    is_blank[figures.units] = figures.blank & (totals > 0) & ~is_known
    sums = sums_of("outcome", counts.names, counts.low, counts.high, sizes)
    if not lines.roles.has_several_outcomes:
        return Known(low[:, 0], high[:, 0], whole, is_blank, [], sums, SCALES.get(margin.form))
    return Known(low, high, whole, is_blank, shares.names, sums, SCALES.get(margin.form))


def _completed(lines: Lines, shares: Margin, counts: Margin, sizes: np.ndarray) -> Margin:
    """Add an outcome for the remainder, unless the named outcomes cover everyone in every bag."""
    ones = np.ones(len(sizes))
    if len(shares.names) == 1 or falls_short(counts, sizes).any():
        shares = with_rest(replace(shares, role="outcome"), ones, words.REST_OF_A_BAG)
        lines.input_summary.append(
            f"Added the outcome {quoted(shares.names[-1])}, for the "
            f"{shares.low[:, -1] @ sizes:,.0f} people known to have none of the named outcomes."
        )
    return unrounded(shares, ones)


def _check(figures: Figures, counts: Margin, totals: np.ndarray, is_known: np.ndarray) -> None:
    lines, rows = figures.lines, figures.people_in_rows
    form_warning = other_form(lines, figures.sides[0], totals)
    if (over := exceeds(counts, totals) & (rows > 0)).any():
        excess = _excess(lines, counts, counts.sums[over][0], totals[over][0])
        hints = filter(None, [form_warning, *_hints_for_excess(figures, counts, over), NOT_PEOPLE])
        raise InputError(f"{figures.about(over)} has {excess}. {' '.join(hints)}")
    if form_warning:
        warn(form_warning)
    warn_of_contests(lines)
    if (small := is_known & (totals <= rows - 1)).any():
        names = listed([" / ".join(lines.ids[bag]) for bag in figures.units[small]])
        warn(
            f"{lines.table.title}: the total is below the number of "
            f"{'people' if lines.roles.weight else 'rows'} for bag {names}. Its share is taken to "
            "hold for all the rows."
        )


def _excess(lines: Lines, counts: Margin, count: float, total: float) -> str:
    names = listed(counts.names, 5)
    if counts.is_shares:
        return f"shares of {names} that sum to {count / total:.1%}"
    excess = f"{count:.10g} in all for {names}" if counts.names[1:] else f"a count of {count:.10g}"
    if lines.roles.total:
        return f"{excess}, above its total of {total:.10g}"
    size = f"{total:.10g} people" if lines.roles.weight else counted(int(total), "row")
    return f"{excess}, above its {size}"


def _hints_for_excess(figures: Figures, counts: Margin, over: np.ndarray) -> Iterator[str]:
    roles = figures.lines.roles
    if sets := contests(figures.lines):
        yield sets
    elif len(counts.names) > 1:
        yield "Nobody may have two of the outcomes."
        if roles.outcome:
            yield f"Choose them with {flag('where', f'{roles.outcome}=NAME')}, once for each."
    if roles.total:
        yield "Correct one of them."
        if roles.sum_over:
            yield "If each line has its own total, add --total-is part."
    elif not counts.is_shares:
        yield _hint_for_a_sample(figures, counts, over)
        if not roles.weight and figures.people_in_rows.max() > 1:
            yield "If a row stands for several people, name the column of how many with --weight."
        elif not roles.weight:
            yield "If each row is a whole bag, use `bagwise table`."


def _hint_for_a_sample(figures: Figures, counts: Margin, over: np.ndarray) -> str:
    """Return advice for counts that exceed the bags' rows.

    Either the rows are a sample, or the counts are of events or amounts. Only in the first case can
    the file have a column of sizes that is never below the counts, so look for one.
    """
    lines, sample = figures.lines, "If the rows are a sample of the group"
    for place, name in enumerate([] if lines.table is lines.rows else lines.table.names):
        if place in (*lines.figure_places, *lines.key) or words.ID.search(column_key(name)):
            continue
        cells = lines.cells(place)
        numerals = Numerals.of(cells)
        sizes = np.fmax(*map(numerals.values, ".,"))[cells.codes[figures.first]]
        if name and (sizes >= counts.sums).any() and not (sizes < counts.sums).any():
            return f"{sample}, give the group's size with {flag('total', name)}."
    if over.mean() <= 0.5 or lines.table is lines.rows:
        return f"{sample}, give the group's size with --total."
    return f"{sample}, {lines.table.title} needs a column of the groups' sizes."


def _labels(lines: Lines, people: np.ndarray) -> Known:
    cells = lines.reader.cells(lines.chunk, lines.sides[0].places[0])
    values, odd = yes_or_no(cells, lines.roles.positive)
    if odd.any():
        raise InputError(
            f"{cells.first(odd)} for {lines.unit(int(odd[cells.codes].argmax()))}, which is not a "
            "label such as 1 and 0, or yes and no. Say with --positive VALUE which of "
            f"{listed(cells.texts.to_pylist(), 5)} are positive. If the column holds shares, use "
            "--share."
        )
    values, labels = values[cells.codes], np.full(len(people), np.nan)
    np.fmax.at(labels, lines.units, values)
    if lines.table is not lines.rows:
        one_each(lines, lines.rows_of_figures, cells, values)
    elif (differs := values < labels[lines.units]).any():
        warn(
            f"{cells.title} differs within {counted(len(np.unique(lines.units[differs])), 'bag')}, "
            f"such as {lines.unit(int(differs.argmax()))}, so it holds each row's own label and "
            "not its bag's. A bag is taken to be positive if any of its rows is."
        )
    sums = f"Positive bags: {(labels == 1).sum():,}. Negative bags: {(labels == 0).sum():,}."
    return Known(labels, labels, people, np.zeros(len(people), dtype=bool), [], sums)


def in_order(known: Known, outcomes: Sequence[str], lines: Lines) -> Known:
    """Arrange the shares in the order of a model's outcomes.

    Columns whose names match no outcome are assigned by position.
    """
    places = match([*map(column_key, known.outcomes)], [*map(column_key, outcomes)])
    n_named, rests = len(lines.roles.values), words.REST_OF_A_BAG
    if not lines.roles.outcome and len(outcomes) - (outcomes[-1] in rests) == n_named:
        free = [at for at in range(n_named) if at not in places]
        if len(free) == (unplaced := places[:n_named] < 0).sum():
            places[:n_named][unplaced] = free
    is_short = not lines.roles.outcome and len(set(range(len(outcomes) - 1)) - set(places))
    if (places < 0).any() or is_short or not known.outcomes:
        rest = f" {quoted(rests[0])} is the remainder of a bag that the counts do not cover."
        raise InputError(
            f"{lines.table.title} gives {listed(known.outcomes or lines.roles.values)}, but the "
            f"model's outcomes are {listed(outcomes)}. Name the same ones."
            + (rest if rests[0] in known.outcomes else "")
        )
    shares, upper = np.zeros((2, len(known.shares), len(outcomes)))
    shares[:, places], upper[:, places] = known.shares, known.upper
    shares[known.lacking] = upper[known.lacking] = np.nan
    return replace(known, shares=shares, upper=upper, outcomes=list(outcomes))
