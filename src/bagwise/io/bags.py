"""Join the rows with the counts, shares or labels of their bags."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bagwise.bags import SHARE_TOLERANCE, Observations
from bagwise.io.checks.rows import check_shared_columns
from bagwise.io.errors import InputError, counted, listed, note, warn
from bagwise.io.files import Files
from bagwise.io.known import Known, in_order, look_up
from bagwise.io.names import similar_ids
from bagwise.io.roles import VALUES, Roles
from bagwise.io.table import Chunk, Table
from bagwise.io.totals.input_summary import left_out
from bagwise.io.totals.join import of_bags
from bagwise.io.totals.keys import Keys, name_of, within
from bagwise.io.totals.lines import Lines, Side, chosen_lines
from bagwise.io.totals.scale import SCALES
from bagwise.io.values.labels import own_outcomes
from bagwise.io.values.published import as_written
from bagwise.io.values.reader import Reader


@dataclass(frozen=True)
class Joined:
    """The rows, matched with the totals of their bags."""

    keys: Keys
    lines: Lines
    unused: list[str]  # the bags that are listed, but have no rows
    known: Known
    people: np.ndarray  # the number of people that each bag's rows stand for
    weights: np.ndarray | None  # this field and the next two have an entry for each row
    labels: np.ndarray | None  # the index of the row's own outcome, or −1 if unknown
    survey_weights: np.ndarray | None = None  # NaN unless the row is a respondent
    all_bags: bool = False  # whether bags with no total are kept

    @property
    def without_total(self) -> np.ndarray:
        """A mask of the bags that have no count or share, but are kept."""
        return self.known.lacking & self.all_bags & ~self.keys.blank & (self.people > 0)

    @property
    def left_out(self) -> np.ndarray:
        """A mask of the bags that have no count or share, and are left out."""
        return self.known.lacking & ~self.without_total

    @property
    def kept(self) -> np.ndarray:
        """A mask of the rows whose bag is kept."""
        return ~self.left_out[self.keys.codes]

    @property
    def input_summary(self) -> list[str]:
        known, lacking = self.known, self.known.lacking
        bags, people = counted(int((~lacking).sum()), "bag"), known.totals[~lacking].sum()
        input_summary = [
            f"{self.lines.table.title} covers {bags} with {people:,.0f} people.",
            known.sums,
        ]
        input_summary += self.lines.input_summary
        if self.left_out.any():
            bags, people = counted(self.left_out.sum(), "bag"), self.people[self.left_out].sum()
            input_summary.append(left_out(bags, people, "no value is given for them."))
        if (kept := self.without_total).any():
            input_summary.append(
                f"Kept {counted(int(kept.sum()), 'bag')} with no total and "
                f"{known.totals[kept].sum():,.0f} people: {self.keys.listed(kept)}."
            )
        return input_summary

    def arguments(self, rows: np.ndarray, classes: Sequence[Any] = ()) -> dict[str, Any]:
        """Return the arguments of `CountLikelihood.fit` for the rows of some whole bags."""
        known, bags = self.known, self.keys.codes[rows]
        classes = list(classes) or known.outcomes or [0, 1]
        y, upper = known.shares[bags], None
        if (known.upper > known.shares)[bags].any():
            upper = known.upper[bags]
        if known.outcomes:
            y = pd.DataFrame(y, columns=classes)
            upper = None if upper is None else pd.DataFrame(upper, columns=classes)
        is_sampled = (known.totals > self.people * (1 + SHARE_TOLERANCE))[bags].any()
        labels = None if self.labels is None else self.labels[rows]
        survey = None if self.survey_weights is None else self.survey_weights[rows]
        is_sampled |= survey is not None and not np.isnan(survey).any()
        return {
            "y": y,
            "bags": bags,
            "totals": known.totals[bags] if is_sampled else None,
            "sample_weight": None if self.weights is None else self.weights[rows],
            "labels": None if labels is None else np.array([*classes, None], dtype=object)[labels],
            "y_upper": upper,
            "survey_weight": survey,
        }

    def observations(self, rows: np.ndarray) -> Observations:
        """Validate those arguments, so that an error names the bag as the files do."""
        given = self.arguments(rows)
        if self.labels is not None:
            given["bags"] = np.array(self.keys.names, dtype=object)[given["bags"]]
        try:
            classes = self.known.outcomes or None
            return Observations.from_rows(**given, classes=classes, may_lack_total=True)
        except ValueError as error:
            roles, hint = self.lines.roles, ""
            if roles.weight and roles.known:
                hint = (
                    " If the rows are a survey, give --survey-weight in place of --weight, and "
                    "each bag's size with --total."
                )
            raise InputError(f"{self.lines.table.title}: {error}{hint}") from None

    def warn_of_gaps(self, consequence: str, *, biases: bool = False) -> None:
        lines, lacking = self.lines, self.known.lacking
        if self.left_out.any():
            warn(f"{self._gaps(self.left_out)}. {consequence}{self._bias() if biases else ''}")
        if self.without_total.any():
            self._warn_of_kept_gaps()
        if self.unused:
            tell, more = (warn, "") if lacking.any() else (note, " Every row has its bag's value.")
            tell(
                f"{lines.table.title} lists bags that have no rows, which are left out: "
                f"{listed(self.unused)}.{more}"
            )
        if alike := [name_of(parts) for parts in similar_ids(self.keys.ids)]:
            warn(f"The rows have the ids {listed(alike)}, which count as different bags.")

    def _warn_of_kept_gaps(self) -> None:
        known, kept, title = self.known, self.without_total, self.lines.table.title
        is_sampled = known.totals >= self.people + 1
        if (unsized := kept & ~is_sampled).any() and self.lines.roles.total and is_sampled.any():
            warn(
                f"{title} gives no size for bag {self.keys.listed(unsized)}, so its rows are "
                "taken as its whole population. If they are a sample, list the bag there with its "
                "--total and an empty value."
            )
        if (blank := kept & known.blank).any() and not self.lines.roles.suppressed:
            note(
                f"{title} has an empty cell for bag {self.keys.listed(blank)}, which is read as no "
                "total. If it hides a small count, give its range with --suppressed LOW-HIGH."
            )

    def require_most(self) -> None:
        """Refuse a join that loses most rows, since the files then probably use different ids."""
        lines, codes, absent = self.lines, self.keys.codes, self._absent
        if (len(lines.roles.bag) > 1 or self.all_bags) and len(self.unused) < (~absent).sum():
            absent[:] = False  # the file covers only some of the regions
        lacking, blank = self.known.lacking, self.known.blank & (not self.all_bags)
        if (absent | blank)[codes].mean() > 0.5 or lacking.all():
            unused = f" It has {listed(self.unused, 3)} instead." if self.unused else ""
            hint = " Give every row its bag, with the same ids in both files, or remove those rows."
            if not (self.all_bags or self.unused or lines.roles.label or lacking.all()):
                hint += " If those bags have no total, add --all-bags."
            raise InputError(
                f"{self._gaps(lacking)}, which is most of them.{unused}"
                + (self._bias() if self.known.blank.sum() > absent.sum() else hint)
            )

    @property
    def _absent(self) -> np.ndarray:
        return np.bincount(self.lines.units, minlength=len(self.people)) == 0

    def _gaps(self, lacking: np.ndarray) -> str:
        codes = self.keys.codes
        return (
            f"{self.lines.table.title} has no value, or a total of 0, for bag "
            f"{self.keys.listed(lacking)}: {counted(lacking[codes].sum(), 'row')} of {len(codes):,}"
        )

    def _bias(self) -> str:
        roles = self.lines.roles
        if roles.label or not (self.left_out & ~self.keys.blank).any():
            return ""
        hint = ""
        if roles.suppressed and (self._absent & ~self.keys.blank).any():
            hint = " For --suppressed to cover a bag that is not listed, give it a line."
        elif self.known.blank.any() and not roles.suppressed:
            hint = (
                " If an empty cell hides a small count, give its range with --suppressed LOW-HIGH."
            )
        keep = "" if self.all_bags else " To estimate their rates from the model, add --all-bags."
        return f" Leaving them out biases the fit if they are the small counts.{hint}{keep}"


def join(files: Files, chunk: Chunk) -> Joined:
    """Match the rows in `chunk` with the totals of their bags."""
    reader, table, shares_table, roles = (
        files.rows,
        files.rows.table,
        files.shares_table,
        files.roles,
    )
    keys = Keys.of(table, chunk, [table.named_by("bag", name) for name in roles.bag])
    if keys.blank.all():
        raise InputError(f"{table.title}: {listed(roles.bag)} is empty. Give every row its bag.")
    weights = _weights(reader, chunk, roles.weight) if roles.weight else None
    people = np.bincount(keys.codes, weights).astype(float)
    is_apart = shares_table is not table
    theirs = Reader(shares_table, reader.given, reader.usual) if is_apart else reader
    sides = [_side(shares_table, roles, files.scale)]
    lines = chosen_lines(theirs, shares_table.whole() if is_apart else chunk, roles, sides, [])
    lines, unused = of_bags(replace(lines, rows=table), keys)
    if is_apart:
        check_shared_columns(lines, chunk, keys, files.features)
    known = look_up(lines, people)
    if is_apart and roles.count:
        _warn_of_repeats(lines, keys)
    if files.outcomes:
        known = in_order(known, files.outcomes, lines)
    labels = None
    if roles.known:
        cells = reader.cells(chunk, table.named_by("known", roles.known))
        labels = own_outcomes(cells, known.outcomes, roles.values[0], roles.positive)
    all_bags = files.all_bags or bool(files.survey)
    return Joined(keys, lines, unused, known, people, weights, labels, all_bags=all_bags)


def _side(shares_table: Table, roles: Roles, scale: int | None) -> Side:
    role = next(role for role in VALUES if roles.of(role))
    places = [shares_table.named_by(role, name) for name in roles.values]
    by = shares_table.named_by("outcome", roles.outcome) if roles.outcome else None
    forms = {whole: form for form, whole in SCALES.items()}
    return Side(role, places, by, "counts" if roles.count else forms.get(scale or 0))


def _warn_of_repeats(lines: Lines, keys: Keys) -> None:
    """Warn of a bag that is listed twice, since the lines may be two equal parts of its count.

    A count that is repeated on every row of its bag needs no warning.
    """
    repeats, n_rows = within(lines.entries(lines.sides[0])), np.bincount(keys.codes)[lines.units]
    if (twice := (repeats > 1) & (repeats != n_rows)).any():
        warn(f"{lines.about(np.flatnonzero(twice))} is listed again. Its count is taken once.")


def _weights(reader: Reader, chunk: Chunk, name: str) -> np.ndarray:
    place = reader.table.named_by("weight", name)
    amounts = as_written(reader, chunk, place, counts=True)
    if (wrong := ~(amounts.low == amounts.high) | (amounts.low < 0) | amounts.percent).any():
        raise InputError(
            f"{amounts.first(wrong)}, but --weight needs the number of people that every row "
            "stands for, which may be 0."
        )
    return amounts.low
