"""Read a file of rows with the columns and types that a fitted model expects."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bagwise.cli.options import Reading
from bagwise.cli.summary import estimator_of
from bagwise.io.bags import Joined
from bagwise.io.errors import InputError, flag, quoted, warn
from bagwise.io.features import ModelInput, missing_categories, training_frame
from bagwise.io.files import Files, open_shares_table, open_survey, own_columns, require_columns
from bagwise.io.formats import open_table
from bagwise.io.names import column_key
from bagwise.io.population import Population, read_population
from bagwise.io.respondents import Respondents
from bagwise.io.roles import Roles
from bagwise.io.table import Chunk, Table
from bagwise.io.values.cells import Cells
from bagwise.io.values.reader import Conventions, Reader
from bagwise.methods.count_likelihood import CountLikelihood
from bagwise.persistence.model_file import read_model


class AppliedModel:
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
        survey: Path | None = None,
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
        self.columns = own_columns(reading.columns or (), self.roles, shares, survey)
        self.survey = None
        if survey:
            self.survey = open_survey(survey, self.roles, given.encoding, self.columns[2])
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
        """The names of the outcomes, or an empty list for a single binary outcome."""
        classes = self.estimator.classes_
        is_named = self.record.get("outcomes") or (
            not self.record and self.roles.has_several_outcomes
        )
        return list(map(str, classes)) if is_named or len(classes) > 2 else []

    def shares_table(self, what: str) -> Table:
        """Open and check the shares file, or the rows if there is none.

        `what` is the option or command that needs it, for the error message.
        """
        if not isinstance(self.estimator, CountLikelihood):
            raise InputError(
                f"{what} needs a model from `bagwise fit --method count`, "
                f"and {self.path} is not one."
            )
        roles, shares = self.roles, self.shares
        if not shares or (not self.reading.shares_bag and len(roles.shares_bag) != len(roles.bag)):
            roles = replace(roles, shares_bag=())
        is_given = self.survey or self.reading.known or self.reading.survey_weight
        is_elsewhere = self.record.get("has_survey_file")
        if roles.known and not is_given and (is_elsewhere or self.table.find(roles.known) is None):
            roles = roles.without_survey
        roles.check()
        if roles.label or (roles.has_several_outcomes and not self.outcomes):
            raise InputError(f"{self.path} has one outcome. Name one --count or --share.")
        shares_table = self.table
        if shares:
            shares_table = open_shares_table(shares, roles, self.reading.encoding, self.columns[1])
        hint = (
            "Give the option again with the column's name in this file."
            if shares
            else "Add --shares FILE."
        )
        require_columns(self.table, shares_table, roles, hint, self.survey)
        self.roles = roles
        return shares_table

    def check_scale(self, joined: Joined) -> None:
        scale, shares_table = self.reading.share_scale, joined.lines.table
        if joined.known.scale == 1 and self.record.get("scale") == 100 and not scale:
            raise InputError(
                f"No share in {shares_table.title} is above 1, but the model was fitted on shares "
                "out of 100. Say which these are: --scale 100 or --scale 1."
            )
        if joined.known.scale == 100 and not scale:
            warn(f"The shares in {shares_table.title} are read on a scale of 0 to 100.")

    def frames(self) -> Iterator[tuple[Chunk, pd.DataFrame]]:
        for chunk in self.table.chunks():
            yield chunk, self.input.frame(chunk)
        self.input.warn_of_unexpected_values()


@dataclass(frozen=True)
class People:
    """The input of `estimate_rates`: the rows of the bags that are kept, then any respondents."""

    model: Any
    record: dict[str, Any]
    frame: pd.DataFrame  # the features, in the model's types
    by: pd.DataFrame
    arguments: dict[str, Any]  # of `estimate_rates`: y, bags and so on
    outcomes: list[str]  # in the order of the model's classes; empty for a single outcome
    outcome: str | None  # the column of the single outcome, if there is only one
    input_summary: list[str]
    n_rows: int  # the number of rows that precede the respondents


def read_people(
    model_path: Path,
    rows: Path,
    shares: Path | None,
    reading: Reading,
    by: Sequence[str] = (),
    cut: Collection[str] = (),
    *,
    survey: Path | None = None,
    all_bags: bool = False,
) -> People:
    """Read the files of `bagwise rates`.

    The columns `by` are read as text, except that those in `cut` or --number are read as numbers.
    """
    applied = AppliedModel(model_path, rows, shares, reading, by, whole=True, survey=survey)
    for name in by:
        applied.table.named_by("by", name)
    shares_table = applied.shares_table("bagwise rates")
    if applied.record.get("has_survey_file") and not (survey or applied.roles.known):
        warn(
            f"{model_path} was fitted with a survey. Give --survey FILE again, so that the "
            "respondents inform the rates of their own bags and groups."
        )
    files = Files(
        applied.reader,
        shares_table,
        applied.roles,
        reading.share_scale,
        applied.survey,
        all_bags or applied.record.get("all_bags", False),
        outcomes=applied.outcomes,
    )
    population = read_population(files, applied.table.whole())
    applied.check_scale(population.joined)
    own = applied.input.frame(population.chunk)
    applied.input.warn_of_unexpected_values()
    frame = population.with_respondents(own, applied.input.columns)

    numbers = {applied.table.find(name) for name in (*cut, *(reading.number or ()))}
    groups = pd.DataFrame(index=frame.index)
    for name in by:
        column = _Grouping(applied, name, applied.table.find(name) in numbers)
        groups[name] = column.of_everyone(population, frame)
    return People(
        applied.model,
        applied.record,
        frame,
        groups,
        population.arguments(applied.estimator.classes_.tolist()),
        applied.outcomes,
        None if applied.outcomes else applied.roles.values[0],
        population.input_summary,
        len(own),
    )


@dataclass(frozen=True)
class _Grouping:
    """A column of --by."""

    applied: AppliedModel
    name: str
    is_number: bool

    def of_everyone(self, population: Population, frame: pd.DataFrame) -> pd.Series:
        n_rows = len(population.chunk)
        values = self._read(self.applied.reader, population.chunk, frame[:n_rows])
        if not population.added:
            return values
        theirs = population.added.of_their_bags(values, population.bags)
        if theirs is None:
            theirs = self._of_respondents(population.added, frame[n_rows:])
        return pd.concat([values, theirs], ignore_index=True)

    def _of_respondents(self, respondents: Respondents, frame: pd.DataFrame) -> pd.Series:
        """The survey need not have a column that the model does not use."""
        if respondents.reader.table.find(self.name) is None:
            return pd.Series(np.nan, range(len(frame)))
        return self._read(respondents.reader, respondents.chunk, frame)

    def _read(self, reader: Reader, chunk: Chunk, frame: pd.DataFrame) -> pd.Series:
        place = reader.table.named_by("by", self.name)
        if self.is_number:
            return training_frame(reader, chunk, [place], numbers=[self.name]).iloc[:, 0]
        return pd.Series(self._texts(reader.cells(chunk, place), frame))

    def _texts(self, cells: Cells, frame: pd.DataFrame) -> np.ndarray:
        """Return the values as text, in the model's spelling if the column is categorical."""
        applied, texts = self.applied, cells.texts.to_numpy(False)
        place = applied.table.named_by("by", self.name)
        feature = dict(zip(applied.input.places, applied.input.columns, strict=True)).get(place)
        if feature and feature.kind != "category":
            return np.where(cells.no_value, None, texts)[cells.codes]
        is_named = place in map(applied.table.find, applied.reading.category or ())
        is_named |= bool(feature and "NA" in feature.categories)
        own = np.where(missing_categories(cells, is_named=is_named), None, texts)[cells.codes]
        return np.where(frame[feature.name].isna(), own, frame[feature.name]) if feature else own
