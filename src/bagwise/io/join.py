"""Joining the rows with what is known of each bag."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bagwise.bags import SHARE_TOLERANCE, Observations
from bagwise.io.errors import InputError, counted, listed, quoted, warn
from bagwise.io.keys import Keys, name_of
from bagwise.io.labels import own_outcomes
from bagwise.io.lines import Lines
from bagwise.io.names import column_key, lookalikes, match
from bagwise.io.notes import note
from bagwise.io.published import as_written
from bagwise.io.reader import Reader
from bagwise.io.roles import Roles, flag
from bagwise.io.shares import RESTS, Known, look_up
from bagwise.io.signs import check_shared_columns
from bagwise.io.table import Piece, Table


@dataclass(frozen=True)
class Joined:
    """Every row beside its bag."""

    lines: Lines
    known: Known
    people: np.ndarray  # how many each bag's rows stand for
    weights: np.ndarray | None  # this and the next have an entry a row
    labels: np.ndarray | None  # the place of the row's own outcome, or −1

    @property
    def keys(self) -> Keys:
        return self.lines.keys

    @property
    def kept(self) -> np.ndarray:
        """The rows whose bag has a value."""
        return ~self.known.lacking[self.keys.codes]

    def arguments(self, rows: np.ndarray, classes: Sequence[Any] = ()) -> dict[str, Any]:
        """What `CountLikelihood.fit` takes, for some whole bags."""
        known, bags = self.known, self.keys.codes[rows]
        classes = list(classes) or known.outcomes or [0, 1]
        y = known.shares[bags]
        is_sampled = (known.totals > self.people * (1 + SHARE_TOLERANCE))[bags].any()
        labels = None if self.labels is None else self.labels[rows]
        return {
            "y": pd.DataFrame(y, columns=classes) if known.outcomes else y,
            "bags": bags,
            "totals": known.totals[bags] if is_sampled else None,
            "sample_weight": None if self.weights is None else self.weights[rows],
            "labels": None if labels is None else np.array([*classes, None], dtype=object)[labels],
            "y_upper": known.upper[bags] if (known.upper[bags] > y).any() else None,
        }

    def observations(self, rows: np.ndarray) -> Observations:
        """The same, checked, so that an error names the bag as the files do."""
        given = self.arguments(rows)
        if self.labels is not None:
            given["bags"] = np.array(self.keys.names, dtype=object)[given["bags"]]
        try:
            return Observations.from_rows(**given, classes=self.known.outcomes or None)
        except ValueError as error:
            raise InputError(f"{self.lines.table.title}: {error}") from None

    def warn_of_gaps(self, consequence: str, *, biases: bool = False) -> None:
        lines, lacking = self.lines, self.known.lacking
        if lacking.any():
            warn(f"{self._gaps(lacking)}. {consequence}{self._bias() * biases}")
        if lines.unused:
            tell, more = (warn, "") if lacking.any() else (note, " Every row has its bag's value.")
            tell(
                f"{lines.table.title}: left out, having no rows: bag {listed(lines.unused)}.{more}"
            )
        if alike := [name_of(parts) for parts in lookalikes(self.keys.ids)]:
            warn(f"The rows have the ids {listed(alike)}, which count as different bags.")

    def require_most(self) -> None:
        """Refuse a join that loses most rows, since the ids then mean different things."""
        lines, codes, absent = self.lines, self.keys.codes, self._absent
        if len(lines.roles.bag) > 1 and len(lines.unused) < (~absent).sum():
            absent[:] = False  # the file covers only some of the regions
        lacking = self.known.lacking
        if (absent | self.known.blank)[codes].mean() > 0.5 or lacking.all():
            unused = f" It has {listed(lines.unused, 3)} instead." if lines.unused else ""
            cure = " Give every row its bag, with the same ids in both files, or remove those rows."
            raise InputError(
                f"{self._gaps(lacking)}, which is most of them.{unused}"
                + (self._bias() if self.known.blank.sum() > absent.sum() else cure)
            )

    @property
    def _absent(self) -> np.ndarray:
        return np.bincount(self.lines.bags, minlength=len(self.people)) == 0

    def _gaps(self, lacking: np.ndarray) -> str:
        codes = self.keys.codes
        return (
            f"{self.lines.table.title} has no value, or a total of 0, for bag "
            f"{self.keys.listed(lacking)}: {counted(lacking[codes].sum(), 'row')} of {len(codes):,}"
        )

    def _bias(self) -> str:
        roles = self.lines.roles
        if roles.label or not (self.known.lacking & ~self.keys.blank).any():
            return ""
        cure = ""
        if roles.suppressed and (self._absent & ~self.keys.blank).any():
            cure = " For --suppressed to cover a bag that is not listed, give it a line."
        elif self.known.blank.any() and not roles.suppressed:
            cure = " If an empty cell hides one, give its range with --suppressed LOW-HIGH."
        return f" Leaving them out biases the fit if they are the small counts.{cure}"


def require_columns(rows: Table, listing: Table, roles: Roles, cure: str) -> None:
    """Before any long work. `cure` is for a column that the shares file lacks."""
    for name in roles.bag:
        elsewhere = listing.find(name) is not None
        other = f"Name the rows' column with --bag, and add {flag('shares_bag', name)}."
        rows.require(name, "which --bag names", other * elsewhere)
    is_line = roles.outcome and roles.total and listing.find(roles.total) is None
    theirs = ("share", "count", "label", *["total"] * (not is_line), "outcome", "sum_over")
    _require_distinct(listing, roles, "shares_bag" if roles.shares_bag else "bag", theirs, cure)
    _require_distinct(rows, roles, "bag", ("weight", "known"), "")


def _require_distinct(
    table: Table, roles: Roles, key: str, others: Sequence[str], cure: str
) -> None:
    taken = {table.find(name): key for name in roles.of(key)}
    for role in others:
        for name in roles.of(role):
            place = table.require(name, f"which {flag(role)} names", cure)
            if place in taken:
                options = f"{flag(taken[place])} and {flag(role)}"
                raise InputError(f"{options} must name different columns of {table.title}.")
            taken[place] = role


def join(
    reader: Reader,
    piece: Piece,
    listing: Table,
    roles: Roles,
    scale: int | None,
    *,
    features: Collection[str] = (),
    outcomes: Sequence[str] = (),
) -> Joined:
    """`listing` may be the rows' own table. `outcomes` are those of a fitted model."""
    table = reader.table
    keys = Keys.of(table, piece, [table.require(name, "which --bag names") for name in roles.bag])
    weights = _weights(reader, piece, roles.weight) if roles.weight else None
    people = np.bincount(keys.codes, weights).astype(float)
    if listing is table:
        lines = Lines.of(reader, piece, roles, table, keys)
    else:
        theirs = Reader(listing, reader.given, reader.usual)
        lines = Lines.of(theirs, listing.whole(), roles, table, keys)
        check_shared_columns(lines, piece, features)
    known = look_up(lines, people, scale)
    if outcomes:
        known = _in_order(known, outcomes, lines)
    labels = None
    if roles.known:
        cells = reader.cells(piece, table.require(roles.known, "which --known names"))
        labels = own_outcomes(cells, known.outcomes, roles.values[0])
    return Joined(lines, known, people, weights, labels)


def _weights(reader: Reader, piece: Piece, name: str) -> np.ndarray:
    place = reader.table.require(name, "which --weight names")
    amounts = as_written(reader, piece, place, counts=True)
    if (wrong := ~(amounts.low == amounts.high) | (amounts.low < 0) | amounts.percent).any():
        raise InputError(
            f"{amounts.first(wrong)}, but --weight needs the number of people that every row "
            "stands for, which may be 0."
        )
    return amounts.low


def _in_order(known: Known, outcomes: Sequence[str], lines: Lines) -> Known:
    """The shares of a model's outcomes. Columns with other names stand for them in their order."""
    places = match([*map(column_key, known.outcomes)], [*map(column_key, outcomes)])
    n_named = len(lines.roles.values)
    if not lines.roles.outcome and len(outcomes) - (outcomes[-1] in RESTS) == n_named:
        free = [at for at in range(n_named) if at not in places]
        if len(free) == (unplaced := places[:n_named] < 0).sum():
            places[:n_named][unplaced] = free
    is_short = not lines.roles.outcome and len(set(range(len(outcomes) - 1)) - set(places))
    if (places < 0).any() or is_short or not known.outcomes:
        raise InputError(
            f"{lines.table.title} gives {listed(known.outcomes or lines.roles.values)}, but the "
            f"model's outcomes are {listed(outcomes)}. Name the same ones."
            + f" {quoted(RESTS[0])} is what the counts leave of a bag."
            * (RESTS[0] in known.outcomes)
        )
    shares = np.zeros((len(known.shares), len(outcomes)))
    shares[:, places] = known.shares
    return replace(known, shares=shares, upper=shares, outcomes=list(outcomes))
