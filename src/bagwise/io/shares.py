"""What a shares file says of each bag: its share of each outcome, and its size."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bagwise.bags import SHARE_TOLERANCE
from bagwise.io.errors import InputError, counted, listed, quoted, warn
from bagwise.io.keys import combined, firsts
from bagwise.io.labels import yes_or_no
from bagwise.io.lines import Lines
from bagwise.io.names import column_key
from bagwise.io.notes import note
from bagwise.io.published import CURE, Amounts, as_written, read_amounts
from bagwise.io.roles import flag

MOST_OUTCOMES = 100
RESTS = ("other", "rest", "rest of the bag")  # the first that no outcome is called
COARSEST_ROUNDING = 0.01  # of shares that are meant to sum to 1
SHARE_WORD = re.compile(r"%|\b(percent|percentage|pct|share|rate|proportion|fraction)\b")
COUNT_WORD = re.compile(r"\b(n|num|number|count|votes|cases|deaths|positives)\b")


@dataclass(frozen=True)
class Known:
    """What is known of each bag that has rows."""

    shares: np.ndarray  # NaN where there is none; for labels, 0 or 1; a column for each outcome
    upper: np.ndarray  # above the share, where that is only a lower bound
    totals: np.ndarray  # the size of the whole group, of which the rows may be a sample
    blank: np.ndarray  # whether it is listed with an empty cell
    outcomes: list[str]  # none for a single one
    scale: int | None = None  # 1 or 100, for a column of shares

    @property
    def lacking(self) -> np.ndarray:
        return np.isnan(self.shares).reshape(len(self.totals), -1).any(axis=1)


def look_up(lines: Lines, people: np.ndarray, scale: int | None) -> Known:
    """`people` is how many each bag's rows stand for."""
    roles, table = lines.roles, lines.table
    if roles.label:
        labels = _labels(lines, table.require(roles.label, "which --label names"))
        return Known(labels, labels, people, np.zeros(len(people), dtype=bool), [])
    places = [table.require(name, "") for name in roles.values]
    columns = read_amounts(
        lines.reader,
        lines.piece,
        places,
        roles.suppressed,
        counts=bool(roles.count),
        entries=lines.entries,
    )
    for amounts in columns:
        lines.refuse(
            amounts, amounts.low < 0, f"{'which is' if roles.count else 'a share'} below 0. {CURE}"
        )
        if roles.count:
            lines.refuse(
                amounts, amounts.percent, "which is no count. Name the column with --share."
            )
    if roles.share:
        if scale is None:
            scale = _scale(lines, columns)
            if scale == 100:
                _warn_of_counts(columns[0], people[lines.bags])
        columns = [_as_fractions(lines, amounts, scale) for amounts in columns]
    totals, portions = _totals(lines, people)
    sums = [_added_up(lines, amounts, portions if roles.share else 1.0) for amounts in columns]
    low, high, blank = (np.hstack(parts) for parts in zip(*sums, strict=True))
    names = [amounts.cells.name for amounts in columns]
    if lines.outcomes:
        kept, totals = _true_outcomes(lines, low, high, totals)
        low, high, names = low[:, kept], high[:, kept], [lines.outcomes.texts[at] for at in kept]
    if roles.count:
        _check_counts(lines, columns, low, names, totals, people)
    sizes = np.where((totals > 0) & (people > 0), totals if roles.count else 1.0, np.nan)[:, None]
    low, high = (low / sizes).clip(0, 1), (high / sizes).clip(0, 1)
    if (small := (totals <= people - 1) & ~np.isnan(low).any(axis=1)).any():
        warn(
            f"{table.title}: the total is below the number of "
            f"{'people' if roles.weight else 'rows'} for bag {lines.keys.listed(small)}. "
            "Its share is taken to hold for all the rows."
        )
    is_blank = blank.any(axis=1) & (totals > 0)
    known = Known(
        low[:, 0], high[:, 0], np.fmax(totals, people), is_blank, [], scale if roles.share else None
    )
    return _with_several(lines, known, low, high, names) if roles.has_several_outcomes else known


def _labels(lines: Lines, column: int) -> np.ndarray:
    cells = lines.reader.cells(lines.piece, column)
    values, odd = yes_or_no(cells)
    if odd.any():
        raise InputError(
            f"{cells.first(odd)} for {lines.bag(int(odd[cells.codes].argmax()))}, which is no "
            "label. Write 1 and 0, true and false, or yes and no; or use --share."
        )
    values, labels = values[cells.codes], np.full(len(lines.keys.ids), np.nan)
    np.fmax.at(labels, lines.bags, values)
    if lines.table is not lines.rows:
        lines.one_each(lines.entries, cells, values)
    elif (differs := values < labels[lines.bags]).any():
        warn(
            f"{cells.title} differs within {counted(len(np.unique(lines.bags[differs])), 'bag')}, "
            f"such as {lines.bag(int(differs.argmax()))}, so it holds each row's own label and not "
            "its bag's. A bag is taken to be positive if any of its rows is."
        )
    return labels


def _scale(lines: Lines, columns: Sequence[Amounts]) -> int:
    """The numbers tell it, or where there are none the bounds."""
    cure = "Correct it, or give the scale of the column: --scale 1 or --scale 100."
    has_numbers = any((a.low == a.high).any() for a in columns)
    values = [np.where((a.low == a.high) | (not has_numbers), _end(a), 0) for a in columns]
    unmarked = [~a.percent & (own > 0) for a, own in zip(columns, values, strict=True)]
    above = [own > 1 + SHARE_TOLERANCE for own in values]
    for amounts, own in zip(columns, values, strict=True):
        _refuse_excess(lines, amounts, own / 100)
    if any((a.percent & (own > 0)).any() for a, own in zip(columns, values, strict=True)):
        for amounts, wrong in zip(columns, unmarked, strict=True):
            lines.refuse(amounts, wrong & has_numbers, f"but other shares have a % sign. {cure}")
        return 100
    n_above, n_unmarked = (len(np.unique(lines.bags[np.any(m, axis=0)])) for m in (above, unmarked))
    if n_above > n_unmarked / 2:
        return 100
    for amounts, wrong in zip(columns, above, strict=True):
        lines.refuse(amounts, wrong, f"a share above 1, while most are not. {cure}")
    cells = columns[0].cells
    if any(word in cells.name.casefold() for word in ("%", "percent", "pct")):
        warn(f"{cells.title} is nowhere above 1, so 0.5 is read as half. Or use --scale 100.")
    return 1


def _warn_of_counts(amounts: Amounts, people: np.ndarray) -> None:
    name = column_key(amounts.cells.name)
    are_shares = amounts.percent | (amounts.low % 1 > 0) | (amounts.low > people)
    if COUNT_WORD.search(name) and not SHARE_WORD.search(name) and not are_shares.any():
        warn(
            f"{amounts.cells.title} is taken as percentages, but looks like counts of people. "
            f"If so, use {flag('count', amounts.cells.name)}."
        )


def _end(amounts: Amounts) -> np.ndarray:
    """The greatest number that is written."""
    return np.where(np.isinf(amounts.high), amounts.low, amounts.high)


def _refuse_excess(lines: Lines, amounts: Amounts, shares: np.ndarray) -> None:
    wrong = shares > 1 + SHARE_TOLERANCE
    why = "a share above 100%. Correct it, or name a column of counts with --count."
    if (wrong & (amounts.low < amounts.high)).any():
        why = "a bound above 100%. A bound is in the column's own unit, unless it has a % sign."
    lines.refuse(amounts, wrong, why)


def _as_fractions(lines: Lines, amounts: Amounts, scale: int) -> Amounts:
    whole = np.where(amounts.percent, 100, scale)
    _refuse_excess(lines, amounts, _end(amounts) / whole)
    return replace(amounts, low=amounts.low / whole, high=(amounts.high / whole).clip(None, 1))


def _totals(lines: Lines, people: np.ndarray) -> tuple[np.ndarray, np.ndarray | float]:
    """Each bag's size; and each line's portion of it, if the parts of a bag have their own."""
    total = lines.roles.total
    if not total or (place := lines.table.find(total)) is None:
        return people, 1.0
    amounts = as_written(lines.reader, lines.piece, place, counts=True)
    lines.refuse(amounts, amounts.percent, "which is no count. --total names the group's size.")
    lines.refuse(amounts, amounts.low < 0, f"which is below 0. {CURE}")
    values, parts = (
        np.where(amounts.low == amounts.high, amounts.low, np.nan),
        lines.by_part(lines.bags),
    )
    chosen = lines.one_each(parts, amounts.cells, values)
    used = chosen[lines.summands(chosen, lines.bags[chosen], values[chosen])]
    totals = np.full(len(people), np.nan)
    np.fmax.at(totals, lines.bags[used], values[used])
    if not (values[used] < totals[lines.bags[used]]).any():  # each line repeats the bag's total
        return totals, 1.0
    totals = np.where(
        np.isnan(totals), np.nan, np.bincount(lines.bags[used], values[used], len(people))
    )
    return totals, values[chosen][parts] / np.where(totals > 0, totals, np.nan)[lines.bags]


def _added_up(lines: Lines, amounts: Amounts, portions: np.ndarray | float) -> np.ndarray:
    """For each bag and outcome: the least, the most, and whether a cell is blank."""
    chosen = lines.one_each(lines.entries, amounts.cells, amounts.low, amounts.high)
    used = chosen[lines.summands(chosen, lines.wholes[chosen], amounts.low[chosen])]
    outcomes = lines.outcomes
    if outcomes and len(outcomes.texts) > MOST_OUTCOMES:
        raise InputError(
            f"{lines.table.title}: column {quoted(outcomes.name)} has {len(outcomes.texts):,} "
            f"outcomes; the limit is {MOST_OUTCOMES}. Choose lines with --where COL=VALUE."
        )
    sums = np.zeros((3, len(lines.keys.ids), len(outcomes.texts) if outcomes else 1))
    places = lines.bags[used], outcomes.codes[used] if outcomes else 0
    ends = (np.where(portions == 0, 0, end) * portions for end in (amounts.low, amounts.high))
    for own, values in zip(sums, (*ends, amounts.blank), strict=True):
        np.add.at(own, places, values[used])
    sums[:2, np.bincount(lines.bags, minlength=sums.shape[1]) == 0] = np.nan
    return sums


def _true_outcomes(
    lines: Lines, low: np.ndarray, high: np.ndarray, totals: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The kinds of line that are outcomes; and the totals, since --total may name another."""
    outcomes, total, title = lines.outcomes, lines.roles.total, lines.table.title
    assert outcomes
    kept = np.ones(len(outcomes.texts), dtype=bool)
    if total and lines.table.find(total) is None:
        kept = ~outcomes.named(total)
        if kept.all() or lines.roles.share:
            lines.table.require(total, "which --total names")
        totals = np.where(low == high, low, np.nan)[:, kept.argmin()]
    own = firsts(lines.wholes)
    own = own[kept[outcomes.codes[own]]]
    sums = outcomes.totals(
        own, combined(lines.bags[own]), low[lines.bags[own], outcomes.codes[own]]
    )
    if (sums & kept).any() and (kept & ~sums).any():
        name = quoted(outcomes.texts[(sums & kept).argmax()])
        note(f"{title}: {name} in column {quoted(outcomes.name)} is a sum, and no outcome.")
        kept &= ~sums
    if not kept.any():
        raise InputError(f"{title}: column {quoted(outcomes.name)} has no outcome but the total.")
    return np.flatnonzero(kept), totals


def _check_counts(
    lines: Lines,
    columns: Sequence[Amounts],
    counts: np.ndarray,
    names: Sequence[str],
    totals: np.ndarray,
    people: np.ndarray,
) -> None:
    roles, sums = lines.roles, counts.sum(axis=1)
    doubts = [text for amounts in columns if (text := _like_shares(amounts, totals))]
    if (over := (sums > totals * (1 + SHARE_TOLERANCE)) & (people > 0)).any():
        bag = int(over.argmax())
        limit, cures = f"its total of {totals[bag]:.10g}", ["Correct one of them."]
        if not roles.total:
            limit = (
                f"its {people[bag]:.10g} people"
                if roles.weight
                else f"its {counted(int(people[bag]), 'row')}"
            )
            cures = ["If the rows are a sample of the group, give the group's size with --total."]
            if not roles.weight:
                cures += [
                    "If a row stands for several people, name the column of how many with --weight."
                    if people.max() > 1
                    else "For one row a group, use `bagwise table`."
                ]
        count = f"a count of {sums[bag]:.10g}"
        if len(names) > 1:
            count = f"{sums[bag]:.10g} in all for {listed(names, 5)}"
            choice = (
                f" Choose them with {flag('where', f'{roles.outcome}=NAME')}, once for each."
                * bool(roles.outcome)
            )
            cures.insert(0, lines.contests() or f"Nobody may have two of the outcomes.{choice}")
        raise InputError(
            f"{lines.about(bag)} has {count}, above {limit}. {' '.join(doubts[:1] + cures)}"
        )
    for doubt in doubts[:1]:
        warn(doubt)
    if lines.table is not lines.rows:
        repeats, rows = np.bincount(lines.entries)[lines.entries], np.bincount(lines.keys.codes)
        if (twice := (repeats > 1) & (repeats != rows[lines.bags])).any():
            bag = int(lines.bags[twice.argmax()])
            warn(f"{lines.about(bag)} is listed again. Its count is taken once.")


def _like_shares(amounts: Amounts, totals: np.ndarray) -> str:
    values = amounts.low[(amounts.low == amounts.high) & (amounts.low > 0)]
    if not len(values) or (largest := values.max()) > 100:
        return ""
    is_named = SHARE_WORD.search(column_key(amounts.cells.name))
    is_unlike_counts = largest <= 1 or (totals < largest).all() or (totals > 100).mean() > 0.5
    is_broken = (values % 1 > 0).mean() > 0.5 and is_unlike_counts
    if not (is_named or is_broken):
        return ""
    return (
        f"{amounts.cells.title} is taken as counts of people, but looks like shares: its values "
        f"run from {values.min():g} to {largest:g}. If so, use "
        f"{flag('share', amounts.cells.name)}."
    )


def _with_several(
    lines: Lines, known: Known, low: np.ndarray, high: np.ndarray, names: list[str]
) -> Known:
    """Each outcome's share, and last that of whoever is left."""
    sums = low.sum(axis=1)
    slack = len(names) * _rounding(low) / 2 * bool(lines.roles.share) + SHARE_TOLERANCE
    if (over := sums > 1 + slack).any():
        bag = int(over.argmax())
        raise InputError(
            f"{lines.about(bag)} has shares of {listed(names, 5)} that sum to {sums[bag]:.1%}. "
            + (lines.contests() or "Nobody may have two of the outcomes.")
        )
    if contests := lines.contests():
        warn(f"{lines.table.title}: the lines are taken as one choice. {contests}")
    has_rest = len(names) == 1 or (high.sum(axis=1) < 1 - slack).any()
    room = (1 - sums).clip(0)[:, None]
    widths = np.minimum(high - low, room)
    if (hidden := (high > low).any(axis=1) & ~np.isnan(sums)).any():
        warn(
            f"{lines.table.title}: with several outcomes, the middle of its range stands for a "
            f"hidden value ({counted(int(hidden.sum()), 'bag')}). "
            "A single --count or --share keeps its bounds."
        )
    spread = widths.sum(axis=1, keepdims=True).clip(SHARE_TOLERANCE)
    shares = low + widths * np.minimum(room / spread, 0.5 if has_rest else 1)
    if has_rest:
        rest = next(name for name in RESTS if name not in map(str.casefold, names))
        shares = np.column_stack([shares, (1 - shares.sum(axis=1)).clip(0)])
        names = [*names, rest]
    shares /= shares.sum(axis=1, keepdims=True)
    return replace(known, shares=shares, upper=shares, outcomes=names)


def _rounding(shares: np.ndarray) -> float:
    """The last digit that the shares are written to."""
    digits = COARSEST_ROUNDING / 10.0 ** np.arange(5)
    fits = [np.allclose(shares / d, (shares / d).round(), 0, 1e-6, equal_nan=True) for d in digits]
    return float(digits[fits.index(True) if any(fits) else -1])
