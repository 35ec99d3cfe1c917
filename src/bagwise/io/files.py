"""The files of `fit`, `predict` and `rates`: the rows, the bags' totals, and any survey."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from bagwise.io.errors import InputError, flag
from bagwise.io.formats import columns_by_file, open_table
from bagwise.io.roles import VALUES, Roles
from bagwise.io.table import Table
from bagwise.io.values.reader import Reader


@dataclass(frozen=True)
class Files:
    rows: Reader
    shares_table: Table  # the table with the totals, which may be the table of rows
    roles: Roles
    scale: int | None = None  # 1 or 100, if the user gave the scale of the shares
    survey: Table | None = None
    all_bags: bool = False  # whether bags with no total are kept
    features: Collection[str] = ()  # the feature columns, when a model is to be fitted
    outcomes: Sequence[str] = ()  # the outcomes, when a model has been fitted already


def require_columns(
    rows: Table, shares_table: Table, roles: Roles, hint: str, survey: Table | None = None
) -> None:
    """Check that the named columns exist, before any long work.

    `hint` is the advice in the error for a column that the shares file lacks.
    """
    if survey:
        if not roles.known:
            raise InputError("--survey needs the column of the answers: add --known COL.")
        _require_distinct(survey, roles, "bag", ("known", "survey_weight"), "")
        for name in roles.bag:
            survey.named_by("bag", name, f"Give the column the name that it has in {rows.title}.")
        roles = roles.without_survey
    for name in roles.bag:
        elsewhere = shares_table.find(name) is not None
        other = f"Name the rows' column with --bag, and add {flag('shares_bag', name)}."
        rows.named_by("bag", name, other if elsewhere else "")
    is_line = roles.outcome and roles.total and shares_table.find(roles.total) is None
    theirs = (*VALUES, "outcome", "sum_over", *(() if is_line else ("total",)))
    _require_distinct(
        shares_table, roles, "shares_bag" if roles.shares_bag else "bag", theirs, hint
    )
    if roles.known:
        rows.named_by("known", roles.known, "If it is in a survey's own file, add --survey FILE.")
    _require_distinct(rows, roles, "bag", ("weight", "known", "survey_weight"), "")


def _require_distinct(
    table: Table, roles: Roles, key: str, others: Sequence[str], hint: str
) -> None:
    taken = {table.find(name): key for name in roles.of(key)}
    for role in others:
        for name in roles.of(role):
            place = table.named_by(role, name, hint)
            if place in taken:
                options = f"{flag(taken[place])} and {flag(role)}"
                raise InputError(f"{options} must name different columns of {table.title}.")
            taken[place] = role


def own_columns(
    lists: Sequence[str], roles: Roles, shares_path: Path | None, survey_path: Path | None = None
) -> list[str]:
    """Assign the values of --columns to the rows, the shares file and the survey, in that order."""
    survey = ""
    if survey_path and len(lists) == (3 if shares_path else 2):
        *lists, survey = lists
    if not shares_path:
        return [*columns_by_file(lists, [()]), "", survey]
    rows, shares = columns_by_file(lists, [roles.bag, roles.values])
    return ["" if len(lists) == 1 and shares else rows, shares, survey]


def open_survey(path: Path, roles: Roles, encoding: str | None, columns: str) -> Table:
    names = replace(roles, weight=None).row_names
    return open_table(path, names, encoding, whole=True, columns=columns)


def open_shares_table(path: Path, roles: Roles, encoding: str | None, columns: str) -> Table:
    return open_table(path, roles.names, encoding, whole=True, columns=columns, keeps_totals=True)
