"""Everything that a fit needs, from the file of rows and the file of shares."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from bagwise._support.memory import require_memory
from bagwise.bags import Observations
from bagwise.io.cells import Cells
from bagwise.io.errors import InputError, counted, quoted, warn
from bagwise.io.features import training_frame
from bagwise.io.formats import open_table
from bagwise.io.names import column_key
from bagwise.io.reader import Conventions, Reader
from bagwise.io.shares import Roles, look_up, require_most, warn_of_gaps
from bagwise.io.table import TOO_LARGE, Piece, Table

COPY = 0.999  # the correlation of a column that is the share, rescaled or rounded


@dataclass(frozen=True)
class Training:
    frame: pd.DataFrame
    shares: np.ndarray  # this and the next two have one entry a row
    bags: np.ndarray
    totals: np.ndarray | None  # None if every bag is whole
    rows_left_out: int
    columns_left_out: dict[str, str]
    scale: int | None
    conventions: Conventions

    @property
    def n_bags(self) -> int:
        return len(np.unique(self.bags))


def read_training(
    rows_path: Path,
    shares_path: Path | None,
    roles: Roles,
    ignored: Sequence[str] = (),
    given: Conventions | None = None,
    scale: int | None = None,
) -> Training:
    given = given or Conventions()
    table = open_table(
        rows_path, [*([roles.bag] if shares_path else roles.names), *ignored], given.encoding
    )
    listing = open_table(shares_path, roles.names, given.encoding) if shares_path else table
    roles.places(listing, "" if shares_path else "If it is in another file, add --shares FILE.")
    bag_column = table.require(roles.bag, "which --bag names")
    left_out = _not_features(table, roles, ignored)
    require_memory(rows_path.stat().st_size, f"Reading {rows_path}", TOO_LARGE)
    piece, reader = table.whole(), Reader(table, given)

    bags = Cells.of(table, piece, bag_column)
    ids, sizes = bags.texts.to_pylist(), np.bincount(bags.codes)
    if shares_path:
        known = look_up(ids, sizes, Reader(listing, given), listing.whole(), roles, scale)
    else:
        known = look_up(ids, sizes, reader, piece, roles, scale)
    require_most(ids, sizes, known, listing)
    warn_of_gaps(ids, sizes, known, listing, "They are left out.")
    kept = ~np.isnan(known.shares)[bags.codes]
    index = bags.codes[kept]
    if roles.label and not np.ptp(known.shares[index]):
        kind = "positive" if known.shares[index[0]] else "negative"
        raise InputError(f"{listing.title}: every bag is {kind}, so nothing can be learnt.")
    try:
        Observations.from_rows(known.shares[index], index).require_informative()
    except ValueError as error:
        message = str(error).replace(" or 1 sample", "").replace(", as with only one class,", "")
        raise InputError(f"{listing.title}: {message}") from None

    piece = piece.where(kept)
    _warn_of_unnamed(table, piece)
    features = [at for at, name in enumerate(table.names) if name and name not in left_out]
    if not features:
        raise InputError(f"{table.title} has no column to learn from. Add what is known of a row.")
    frame = training_frame(reader, piece, features)
    _warn_of_copies(frame, known.shares[index])
    return Training(
        frame,
        known.shares[index],
        index,
        known.totals[index] if (known.totals > sizes)[index].any() else None,
        int((~kept).sum()),
        left_out,
        known.scale,
        reader.conventions(),
    )


def _not_features(table: Table, roles: Roles, ignored: Sequence[str]) -> dict[str, str]:
    reasons: dict[str, str] = {}
    for name in ignored:
        alike = [own for own in table.names if column_key(own) == column_key(name)]
        if not alike:
            table.require(name, "which --ignore names")
        reasons |= dict.fromkeys([name] if name in alike else alike, "--ignore names it")
    for role, name in vars(roles).items():
        if name is not None and (place := table.find(name)) is not None:
            reasons[table.names[place]] = f"it is the {role} column"
    return reasons


def _warn_of_unnamed(table: Table, piece: Piece) -> None:
    for column, name in enumerate(table.names):
        if not name:
            cells = Cells.of(table, piece, column)
            if filled := cells.count(~cells.among(("",))):
                warn(
                    f"{table.title}: column number {column + 1} has values in "
                    f"{counted(filled, 'row')}, but no name. It is left out."
                )


def _warn_of_copies(frame: pd.DataFrame, shares: np.ndarray) -> None:
    """The share under another name predicts every bag perfectly, and no individual."""
    for name, values in frame.select_dtypes("number").items():
        known = values.notna().to_numpy()
        if known.sum() < 3:
            continue
        with np.errstate(all="ignore"):
            correlation = np.corrcoef(values[known], shares[known])[0, 1]
        if abs(correlation) > COPY:
            warn(f"Column {quoted(name)} repeats the bag's share. Leave it out with --ignore.")
