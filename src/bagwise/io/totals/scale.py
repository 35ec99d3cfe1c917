"""Decide whether the figures of a side are counts, fractions or percentages."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bagwise.bags import SHARE_TOLERANCE
from bagwise.io.errors import InputError, flag, listed, quoted, warn
from bagwise.io.names import column_key
from bagwise.io.totals.keys import firsts
from bagwise.io.totals.lines import Lines, Side
from bagwise.io.totals.rounding import rounding_of
from bagwise.io.values import words
from bagwise.io.values.published import Amounts
from bagwise.io.values.reader import NEARLY_ALL

SCALES = {"fractions": 1, "percent": 100}
DECISIVE = 7.0  # a log-likelihood ratio: odds of about 1,000 to 1


@dataclass(frozen=True)
class _Written:
    """A side's columns, as they are written."""

    lines: Lines
    side: Side

    @property
    def columns(self) -> Sequence[Amounts]:
        return self.side.columns

    @cached_property
    def is_unit_line(self) -> np.ndarray:
        """The lines from which the form is inferred.

        Totals are excluded, since one may be 170%, or the only count above 100.
        """
        called = [factor.called(words.TOTAL)[factor.codes] for factor in self.lines.splitting]
        return ~np.any([self.lines.called(words.TOTAL), *called], axis=0)

    @cached_property
    def values(self) -> np.ndarray:
        """The exact numbers of each column, or the bounds if there are none. Other cells are 0."""
        values = np.column_stack([amounts.exact for amounts in self.columns])
        if np.isnan(values).all():
            values = np.column_stack([_end(amounts) for amounts in self.columns])
        return np.where(self.is_unit_line[:, None], np.nan_to_num(values), 0)

    @cached_property
    def signed(self) -> np.ndarray:
        return np.column_stack([amounts.percent for amounts in self.columns]) & (self.values > 0)

    @cached_property
    def sums(self) -> np.ndarray:
        """The sum for each unit and part, or NaN if a cell is suppressed."""
        once = firsts(self.lines.entries(self.side))
        sums = np.where(
            self.is_unit_line, np.sum([amounts.exact for amounts in self.columns], axis=0), 0
        )
        return np.bincount(self.lines.rows_of_figures[once], sums[once])

    @property
    def is_whole(self) -> bool:
        return not (self.values % 1).any()

    @property
    def subject(self) -> str:
        names = [amounts.cells.name for amounts in self.columns]
        return f"{self.lines.table.title}: the figures of {listed(names, 3)}"

    def named(self, pattern: re.Pattern[str]) -> np.ndarray:
        return np.array([bool(pattern.search(column_key(a.cells.name))) for a in self.columns])

    def add_up_to(self, wholes: np.ndarray | float, form: str) -> bool:
        """Whether nearly all known sums equal `wholes`, to within the rounding of that form."""
        scale, factor = SCALES.get(form, 1), self.lines.outcomes
        n_figures = len(factor.texts) if factor and self.side.by is not None else len(self.columns)
        slack = n_figures * scale * rounding_of(self.values / scale, form)
        residuals = np.abs(self.sums - wholes)[(self.sums > 0) & ~np.isnan(self.sums - wholes)]
        return len(residuals) > 0 and np.mean(residuals <= slack) > NEARLY_ALL


def option(side: Side, *forms: str) -> str:
    """Format the options that set the side to each of these forms."""
    if side.role == "share":
        return " or ".join(flag("scale", str(SCALES[form])) for form in forms)
    return " or ".join(flag(f"{side.role}s_in", form) for form in forms)


def form_of(lines: Lines, side: Side, others: Sequence[Side]) -> str:
    """Infer the form of a side. The first of the `others`, if any, gives the units' sizes."""
    written, sizes = _Written(lines, side), np.full(lines.rows_of_figures.max() + 1, np.nan)
    if others and others[0].role == "total":
        np.fmax.at(sizes, lines.rows_of_figures, others[0].columns[0].low)
    elif others:
        sizes = _Written(lines, others[0]).sums
    if side.role == "share" or _are_shares(written, sizes):
        return _scale(written)
    return "counts"


def _are_shares(written: _Written, sizes: np.ndarray) -> bool:
    side, tops = written.side, written.values.max(axis=0)
    is_named = (written.named(words.PERCENT) | written.named(words.SHARE)) & (tops <= 100)
    if written.signed.any():
        _refuse_a_mix(written, written.signed.any(axis=0) | (is_named & (tops > 1)))
        return True
    if tops.max() <= 1 and not written.is_whole:
        return True
    are_hundred = written.add_up_to(100, "percent")
    fill_the_units = written.is_whole and written.add_up_to(sizes, "counts")
    if fill_the_units and not (are_hundred and is_named.all()):
        if are_hundred and written.lines.total is None:
            title = written.lines.table.title
            warn(f"{title}: every unit has 100 people. If these are percentages, add --total.")
        return False
    if are_hundred:
        return True
    if is_named.all():
        if written.is_whole and not written.named(words.PERCENT).all():
            warn(
                f"{written.subject} are read as percentages because of the column's name, but "
                f"they are whole numbers. If they are counts, add {option(side, 'counts')}."
            )
        return True
    is_fractional = (written.values % 1).any(axis=0)
    _refuse_a_mix(written, is_named | (is_fractional & (tops <= 1) & ~is_fractional.all()))
    if tops.max() > 100 or written.add_up_to(sizes, "counts"):
        return False
    if not written.is_whole:
        raise InputError(
            f"{written.subject} have decimals and go up to {tops.max():g}, so they may be "
            f"percentages or counts. Say which: {option(side, 'percent', 'counts')}."
        )
    if _may_be_percentages(written.sums, sizes):
        warn(
            f"{written.subject} are read as counts, though none is above 100 and they do not "
            "clearly grow with the units' sizes. If they are percentages, add "
            f"{option(side, 'percent')}."
        )
    return False


def _refuse_a_mix(written: _Written, shares: np.ndarray) -> None:
    if shares.any() and (others := ~shares & written.values.any(axis=0)).any():
        one, other = (written.columns[int(own.argmax())].cells.name for own in (shares, others))
        raise InputError(
            f"{written.lines.table.title}: column {quoted(one)} seems to hold shares, and "
            f"{quoted(other)} does not. Name {written.side.role}s of one kind. If they are of one "
            f"kind already, say which: {option(written.side, 'counts', 'fractions', 'percent')}."
        )


def _may_be_percentages(sums: np.ndarray, sizes: np.ndarray) -> bool:
    """Compare the variances.

    Dividing by the units' sizes makes counts vary less, and percentages vary more.
    """
    known = (sums > 0) & (sizes > 0)
    if not known.any() or sums[known].max() > 100:
        return False
    as_percent, as_counts = np.log(sums[known]), np.log(sums[known] / sizes[known])
    evidence = known.sum() / 2 * np.log((as_counts.var() + 1e-9) / (as_percent.var() + 1e-9))
    are_far_smaller = sums[known].max() > 20 and np.median(sizes[known]) > 200
    return bool(evidence > (-DECISIVE if are_far_smaller else DECISIVE))


def _scale(written: _Written) -> str:
    """Shares are out of 100 if most of those above 0 are above 1, and out of 1 if none is."""
    lines, columns, values = written.lines, written.columns, written.values
    hint = f"Correct it, or give the scale: {option(written.side, 'fractions', 'percent')}."
    above = values > 1 + SHARE_TOLERANCE
    _refuse_excess(written, 100)
    if written.signed.any():
        for amounts, own, signed in zip(columns, values.T, written.signed.T, strict=True):
            is_ambiguous = signed.any() or own.max() <= 1
            wrong = ~signed & (own > 0) & (own <= 1) & is_ambiguous
            lines.refuse(amounts, wrong, f"but other shares have a % sign. {hint}")
        return "percent"
    is_percent = written.named(words.PERCENT)
    n_above, n_all = (len(np.unique(lines.units[own.any(axis=1)])) for own in (above, values > 0))
    if n_above > n_all / 2 or (n_above and is_percent.all()):
        return "percent"
    for amounts, wrong in zip(columns, above.T, strict=True):
        lines.refuse(amounts, wrong, f"a share above 1, while most are not. {hint}")
    if is_percent.any() and not written.add_up_to(1, "fractions"):
        warn(
            f"{written.subject} are nowhere above 1, so 0.5 is read as half. If it means 0.5%, "
            f"use {option(written.side, 'percent')}."
        )
    return "fractions"


def rescaled(lines: Lines, side: Side) -> Side:
    """Scale shares to be out of 1, and leave counts as they are."""
    if side.form not in SCALES:
        hint = "--share" if side.role == "count" else option(side, "percent")
        for amounts in side.columns:
            lines.refuse(amounts, amounts.percent, f"which is not a count. For shares, use {hint}.")
        return side
    _refuse_excess(_Written(lines, side), SCALES[side.form])
    columns = []
    for amounts in side.columns:
        whole = np.where(amounts.percent, 100, SCALES[side.form])
        high = np.where(np.isinf(amounts.high), 1, amounts.high / whole)
        columns.append(replace(amounts, low=amounts.low / whole, high=high))
    return replace(side, columns=columns)


def _end(amounts: Amounts) -> np.ndarray:
    """The greatest number that is written."""
    return np.where(np.isinf(amounts.high), amounts.low, amounts.high)


def _refuse_excess(written: _Written, scale: int) -> None:
    counts = "--count" if written.side.role == "share" else option(written.side, "counts")
    for amounts in written.columns:
        shares = _end(amounts) / np.where(amounts.percent, 100, scale)
        wrong = (shares > 1 + SHARE_TOLERANCE) & written.is_unit_line
        why = f"a share above 100%. Correct it, or for counts use {counts}."
        if (wrong & (amounts.low < amounts.high)).any():
            why = "a bound above 100%. A bound is in the column's own unit, unless it has a % sign."
        written.lines.refuse(amounts, wrong, why)
