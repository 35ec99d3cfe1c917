"""Read everything that a fit needs from the file of rows and the file of shares."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bagwise.bags import Observations
from bagwise.features.columns import Encoder
from bagwise.io.checks.rows import check_rows_are_people, refuse_lists, warn_of_copies
from bagwise.io.errors import InputError, counted, quoted, warn
from bagwise.io.features import training_frame
from bagwise.io.files import Files, open_shares_table, open_survey, own_columns, require_columns
from bagwise.io.formats import open_table
from bagwise.io.names import column_key
from bagwise.io.population import read_population
from bagwise.io.roles import Roles
from bagwise.io.table import Chunk, Table
from bagwise.io.values.cells import Cells
from bagwise.io.values.reader import Conventions, Reader


@dataclass(frozen=True)
class Training:
    frame: pd.DataFrame
    arguments: dict[str, Any]  # the other arguments of `CountLikelihood.fit`
    observed: Observations
    outcomes: list[str]  # empty for a single outcome
    n_rows: int  # the rows of ROWS; any added respondents follow them in the frame
    rows_left_out: int
    columns_left_out: dict[str, str]
    scale: int | None
    conventions: Conventions
    input_summary: list[str]

    @property
    def shares(self) -> np.ndarray:
        """The share of each row's bag. `bags` and `totals` also have an entry for each row."""
        return np.asarray(self.arguments["y"])

    @property
    def bags(self) -> np.ndarray:
        return self.arguments["bags"]

    @property
    def totals(self) -> np.ndarray | None:
        """The size of each row's bag, or None if no bag is a sample."""
        return self.arguments["totals"]

    @property
    def n_bags(self) -> int:
        return len(self.observed)


def read_training(
    rows_path: Path,
    shares_path: Path | None,
    roles: Roles,
    ignored: Sequence[str] = (),
    given: Conventions | None = None,
    scale: int | None = None,
    *,
    categories: Sequence[str] = (),
    numbers: Sequence[str] = (),
    columns: Sequence[str] = (),
    survey_path: Path | None = None,
    all_bags: bool = False,
) -> Training:
    given = given or Conventions()
    row_names = (roles.without_survey if survey_path else roles).row_names
    expected = [*row_names, *([] if shares_path else roles.names), *ignored]
    own = own_columns(columns, roles, shares_path, survey_path)
    table = open_table(rows_path, expected, given.encoding, whole=True, columns=own[0])
    shares_table = (
        open_shares_table(shares_path, roles, given.encoding, own[1]) if shares_path else table
    )
    hint = "" if shares_path else "If it is in another file, add --shares FILE."
    survey = open_survey(survey_path, roles, given.encoding, own[2]) if survey_path else None
    require_columns(table, shares_table, roles, hint, survey)
    tables = [table, shares_table, *([survey] if survey else [])]
    for name, _, code in (text.partition("=") for text in given.missing):
        if name and code and all(one.find(name) is None for one in tables):
            warn(f"--missing names a code of column {quoted(name)}, but there is no such column.")
    left_out = _not_features(table, roles, ignored)
    features = [at for at, name in enumerate(table.names) if name and name not in left_out]
    chunk, reader = table.whole(), Reader(table, given)
    refuse_lists(table, chunk, roles.bag, features)

    names = {table.names[at] for at in features}
    files = Files(reader, shares_table, roles, scale, survey, all_bags, names)
    population = read_population(files, chunk)
    observed, chunk, known = population.observed, population.chunk, population.joined.known
    _require_informative(files, observed)
    _warn_of_unnamed(table, chunk)
    if not features:
        raise InputError(
            f"{table.title} has no column to learn from. Add columns that describe each row."
        )
    frame = training_frame(reader, chunk, features, categories=categories, numbers=numbers)
    arguments = population.arguments()
    shares, totals = np.asarray(arguments["y"])[: len(frame)], arguments["totals"]
    if not (roles.weight or roles.label):
        totals = None if totals is None else totals[: len(frame)]
        check_rows_are_people(frame, population.bags, shares, totals, rows_path)
    warn_of_copies(frame, shares)
    if population.added:  # the respondents need only the columns that a model can use
        encoder = Encoder.fit(frame, warn=False, sparse=True)
        frame = population.with_respondents(frame, encoder.columns)
        left_out |= encoder.left_out
    return Training(
        frame,
        arguments,
        observed,
        known.outcomes,
        len(chunk),
        population.n_left_out,
        left_out,
        known.scale,
        reader.conventions(),
        population.input_summary,
    )


def _require_informative(files: Files, observed: Observations) -> None:
    roles, title = files.roles, files.shares_table.title
    if roles.label and not np.ptp(observed.shares):
        kind = "positive" if observed.shares[0] else "negative"
        raise InputError(f"{title}: every bag is {kind}, so nothing can be learnt.")
    try:
        observed.require_informative()
    except ValueError as error:
        message = str(error).replace(" or 1 sample", "").replace(", as with only one class,", "")
        raise InputError(f"{title}: {message}") from None
    if roles.known and observed.answers is None and not observed.known.any():
        rows = files.rows.table.title
        warn(f"{rows}: column {quoted(roles.known)} has no known outcome in any row.")


def _not_features(table: Table, roles: Roles, ignored: Sequence[str]) -> dict[str, str]:
    reasons: dict[str, str] = {}
    for name in ignored:
        alike = [own for own in table.names if column_key(own) == column_key(name)]
        if not alike:
            table.named_by("ignore", name)
        reasons |= dict.fromkeys([name] if name in alike else alike, "--ignore names it")
    for role in ("bag", "share", "count", "total", "label", "weight", "known", "survey_weight"):
        for name in roles.of(role):
            if (place := table.find(name)) is not None:
                reasons[table.names[place]] = f"it is the {role.replace('_', ' ')} column"
    return reasons


def _warn_of_unnamed(table: Table, chunk: Chunk) -> None:
    for column, name in enumerate(table.names):
        if not name:
            cells = Cells.of(table, chunk, column)
            if filled := cells.count(~cells.among(("",))):
                warn(
                    f"{table.title}: column number {column + 1} has values in "
                    f"{counted(filled, 'row')}, but no name. It is left out."
                )
