"""A file of rows, read as a fitted model needs it."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bagwise.cli.options import Reading
from bagwise.cli.summary import estimator_of
from bagwise.features.columns import Column
from bagwise.io.bags import Joined, join, require_columns
from bagwise.io.errors import InputError, flag, quoted, warn
from bagwise.io.features import ModelInput, missing_categories, training_frame
from bagwise.io.formats import open_table
from bagwise.io.names import column_key
from bagwise.io.roles import Roles
from bagwise.io.table import Piece, Table
from bagwise.io.training import open_listing, own_columns
from bagwise.io.values.reader import Conventions, Reader
from bagwise.methods.count_likelihood import CountLikelihood
from bagwise.persistence.model_file import read_model


class Applied:
    """A model, and the file of rows that it is applied to."""

    def __init__(
        self,
        path: Path,
        rows: Path,
        shares: Path | None,
        reading: Reading,
        more: Sequence[str],
        *,
        whole: bool = False,
    ) -> None:
        self.path, self.shares, self.reading = path, shares, reading
        self.model, self.record = read_model(path)
        self.estimator = estimator_of(self.model)
        if (encoder := self.estimator.encoder_) is None or not hasattr(encoder, "columns"):
            raise InputError(
                f"{path} was fitted on an array, so it has no column names to match. "
                "Fit it on a DataFrame, or use bagwise.load in Python."
            )
        self.roles = Roles(**self.record.get("roles", {})).updated(reading.given(Roles))
        given = Conventions(**reading.given(Conventions))
        self.columns = own_columns(reading.columns or (), self.roles, has_shares_file=bool(shares))
        expected = [*(column.name for column in encoder.columns), *more]
        self.table = open_table(
            rows, expected, given.encoding, whole=whole, columns=self.columns[0]
        )
        self.reader = Reader(self.table, given, Conventions(**self.record.get("conventions", {})))
        self.input = ModelInput(self.reader, encoder.columns, self.record.get("ranges", {}))
        kinds = {column_key(column.name): column.kind for column in encoder.columns}
        for kind in ("category", "number"):
            for name in getattr(reading, kind) or ():
                self.table.named_by(kind, name)
                if (own := kinds.get(column_key(name), kind)) != kind:
                    raise InputError(
                        f"{path} reads {quoted(name)} as a {own}. "
                        f"Fit again with {flag(kind, name)}."
                    )

    @property
    def outcomes(self) -> list[str]:
        """None for a single one."""
        classes = self.estimator.classes_
        is_named = self.record.get("outcomes") or (
            not self.record and self.roles.has_several_outcomes
        )
        return list(map(str, classes)) if is_named or len(classes) > 2 else []

    def listing(self, what: str) -> Table:
        """Open and check the shares file, or without one the rows. `what` needs it."""
        if not isinstance(self.estimator, CountLikelihood):
            raise InputError(
                f"{what} needs a model from `bagwise fit --method count`, "
                f"and {self.path} is not one."
            )
        roles, shares = self.roles, self.shares
        if not shares or (not self.reading.shares_bag and len(roles.shares_bag) != len(roles.bag)):
            roles = replace(roles, shares_bag=())
        if roles.known and not self.reading.known and self.table.find(roles.known) is None:
            roles = replace(roles, known=None, positive=())
        roles.check()
        if roles.label or (roles.has_several_outcomes and not self.outcomes):
            raise InputError(f"{self.path} has one outcome. Name one --count or --share.")
        listing = self.table
        if shares:
            listing = open_listing(shares, roles, self.reading.encoding, self.columns[1])
        cure = "Give the option again with its name here." if shares else "Add --shares FILE."
        require_columns(self.table, listing, roles, cure)
        self.roles = roles
        return listing

    def joined(self, reader: Reader, piece: Piece, listing: Table) -> Joined:
        scale = self.reading.share_scale
        joined = join(reader, piece, listing, self.roles, scale, outcomes=self.outcomes)
        if joined.known.scale == 1 and self.record.get("scale") == 100 and not scale:
            raise InputError(
                f"No share in {listing.title} is above 1, but the model was fitted on shares out "
                "of 100. Say which these are: --scale 100 or --scale 1."
            )
        if joined.known.scale == 100 and not scale:
            warn(f"The shares in {listing.title} are read on a scale of 0 to 100.")
        return joined

    def frames(self) -> Iterator[tuple[Piece, pd.DataFrame]]:
        for piece in self.table.pieces():
            yield piece, self.input.frame(piece)
        self.input.warn_of_surprises()


@dataclass(frozen=True)
class People:
    """The rows whose bags have a value."""

    model: Any
    record: dict[str, Any]
    frame: pd.DataFrame  # as the model takes it
    by: pd.DataFrame
    arguments: dict[str, Any]  # of `estimate_rates`: y, bags and so on
    outcomes: list[str]  # in the order of the model's classes; none for a single one
    outcome: str | None  # the column of that single one
    receipt: list[str]


def read_people(
    model_path: Path,
    rows: Path,
    shares: Path | None,
    reading: Reading,
    by: Sequence[str] = (),
    cut: Collection[str] = (),
) -> People:
    """The columns `by` are text, but those in `cut` or --number are numbers."""
    applied = Applied(model_path, rows, shares, reading, by, whole=True)
    table, reader = applied.table, applied.reader
    places = {name: table.named_by("by", name) for name in by}
    listing = applied.listing("bagwise rates")
    piece = table.whole()
    joined = applied.joined(reader, piece, listing)
    joined.require_most()
    joined.warn_of_gaps("They are left out.", biases=True)
    kept = joined.kept
    joined.observations(kept)
    piece = piece.where(kept)
    frame = applied.input.frame(piece)
    applied.input.warn_of_surprises()

    features = dict(zip(applied.input.places, applied.input.columns, strict=True))
    numbers = {table.find(name) for name in (*cut, *(reading.number or ()))}
    kinds = pd.DataFrame(index=frame.index)
    for name, place in places.items():
        if place in numbers:
            kinds[name] = training_frame(reader, piece, [place], numbers=[name]).iloc[:, 0]
        else:
            kinds[name] = _kinds(applied, piece, place, frame, features.get(place))
    arguments = joined.arguments(kept, applied.estimator.classes_.tolist())
    single = None if applied.outcomes else applied.roles.values[0]
    return People(
        applied.model,
        applied.record,
        frame,
        kinds,
        arguments,
        applied.outcomes,
        single,
        joined.receipt,
    )


def _kinds(
    applied: Applied, piece: Piece, place: int, frame: pd.DataFrame, feature: Column | None
) -> np.ndarray:
    """A column's texts, as the model spells them if it is one of its categories."""
    cells = applied.reader.cells(piece, place)
    texts = cells.texts.to_numpy(False)
    if feature and feature.kind != "category":
        return np.where(cells.no_value, None, texts)[cells.codes]
    is_named = place in map(applied.table.find, applied.reading.category or ())
    is_named |= bool(feature and "NA" in feature.categories)
    own = np.where(missing_categories(cells, is_named=is_named), None, texts)[cells.codes]
    return np.where(frame[feature.name].isna(), own, frame[feature.name]) if feature else own
