"""Read one or two files of units, such as precincts, into two tables of counts with equal sums."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bagwise.io.checks.figures import warn_of_suspect_units
from bagwise.io.errors import InputError, counted, listed, quoted
from bagwise.io.features import training_frame
from bagwise.io.formats import columns_by_file, open_table
from bagwise.io.roles import Roles
from bagwise.io.table import Table
from bagwise.io.totals import read_totals
from bagwise.io.totals.figures import Figures
from bagwise.io.totals.input_summary import sums_of
from bagwise.io.totals.join import aligned
from bagwise.io.totals.lines import chosen_lines
from bagwise.io.totals.sizes import Balanced, balanced
from bagwise.io.totals.sources import sides_of, with_layout
from bagwise.io.values.reader import Conventions, Reader

JOIN_HINT = (
    "Name the columns of ids that both files have with --unit. If one has another name in each, "
    "give it one name with --columns."
)


@dataclass(frozen=True)
class Request:
    """The options of `table` that control how its files are read."""

    groups: Sequence[str]
    outcomes: Sequence[str]
    roles: Roles  # `bag` has the columns of --unit, and `count` those of long files' figures
    rest: bool = False
    rescale: bool = False
    groups_in: str | None = None
    outcomes_in: str | None = None
    covariates: Sequence[str] = ()
    columns: Sequence[str] = ()


@dataclass(frozen=True)
class Units:
    arguments: dict[str, Any]  # of `TableModel.fit`
    source: str  # a sentence on which files were read, and how
    input_summary: list[str]


def read_units(paths: Sequence[Path], request: Request, given: Conventions) -> Units:
    """Read the units. Of two files, the first has the groups and the second the outcomes."""
    request.roles.check_lines()
    input_summary: list[str] = []
    files, forms = [], {"group": request.groups_in, "outcome": request.outcomes_in}
    both = {"group": request.groups, "outcome": request.outcomes}
    sides = [both] if len(paths) == 1 else [{role: names} for role, names in both.items()]
    tables = _opened(paths, sides, request, given)
    roles, counts = request.roles, request.roles.count or (None,)
    for table, names, count in zip(tables, sides, (counts[0], counts[-1]), strict=False):
        own = _roles_in(table, roles, tables)
        for name in () if request.roles.bag else roles.bag:
            table.require(name, f"by which {tables[0].title} names its units", JOIN_HINT)
        named = sides_of(table, names, forms)
        lines = chosen_lines(Reader(table, given), table.whole(), own, named, input_summary)
        lines = with_layout(lines, count if count and _has(table, count, tables) else None)
        if own.total and not lines.outcomes:
            table.named_by("total", own.total)
        if paths[1:] and not lines.key:
            raise InputError(f"Name the columns of ids that {table.title} has with --unit.")
        roles = replace(roles, bag=tuple(table.names[place] for place in lines.key))
        files.append(read_totals(lines))
    units = balanced(aligned(*files) if files[1:] else files, request.rest, request.rescale)
    warn_of_suspect_units(units)
    sums = [sums_of(s.role, s.names, s.low, s.high, units.people) for s in units.as_read]
    return Units(_arguments(units, request.covariates), _source(units), sums + input_summary)


def _opened(
    paths: Sequence[Path],
    sides: Sequence[Mapping[str, Sequence[str]]],
    request: Request,
    given: Conventions,
) -> list[Table]:
    needs = [[name for names in own.values() for name in names] for own in sides]
    others = [*request.roles.names, *request.covariates]
    return [
        open_table(
            path, [*names, *others], given.encoding, whole=True, columns=own, keeps_totals=True
        )
        for path, names, own in zip(
            paths, needs, columns_by_file(request.columns, needs), strict=True
        )
    ]


def _has(table: Table, name: str, tables: Sequence[Table]) -> bool:
    """Whether an option applies to this file.

    It applies to each file that has its column. If none has, it applies to all, so that the missing
    column is reported.
    """
    return table.find(name) is not None or all(other.find(name) is None for other in tables)


def _roles_in(table: Table, roles: Roles, tables: Sequence[Table]) -> Roles:
    conditions = zip(roles.where, roles.conditions, strict=True)
    return replace(
        roles,
        where=tuple(text for text, (name, *_) in conditions if _has(table, name, tables)),
        sum_over=tuple(name for name in roles.sum_over if _has(table, name, tables)),
        total=roles.total if roles.total and _has(table, roles.total, tables) else None,
    )


def _arguments(units: Balanced, covariates: Sequence[str]) -> dict[str, Any]:
    figures = units.files[0]
    lines, word = figures.lines, "line" if figures.lines.table.separator else "row"
    index = pd.Index(
        " / ".join(filter(None, lines.ids[unit])) or f"{word} {line}"
        for unit, line in zip(figures.units, lines.chunk.lines[figures.first], strict=True)
    )
    arguments: dict[str, Any] = {}
    for side in units.sides:
        arguments[f"{side.role}s"] = pd.DataFrame(side.low, index, side.names)
        if side.hidden.any():
            arguments[f"{side.role}s_upper"] = pd.DataFrame(side.high, index, side.names)
            arguments["totals"] = pd.Series(units.people, index)
    if covariates:
        columns = {name: _covariate(units.files, name) for name in covariates}
        arguments["covariates"] = pd.DataFrame(columns).set_axis(index)
    return arguments


def _covariate(files: Sequence[Figures], name: str) -> pd.Series:
    """Read each unit's number or category. A date is converted to days."""
    figures = next((own for own in files if own.lines.table.find(name) is not None), files[0])
    lines = figures.lines.where(np.isin(figures.lines.units, figures.units))
    place = lines.table.named_by("covariate", name)
    if place in lines.figure_places and place != lines.total:
        raise InputError(f"--covariate {quoted(name)} is a group or an outcome. Name another.")
    values = training_frame(lines.reader, lines.chunk, [place]).iloc[:, 0]
    if values.dtype.kind == "M":
        values = (values - pd.Timestamp(0)) / pd.Timedelta(days=1)
    by_unit = values.groupby(lines.units)
    is_empty = (by_unit.transform("count") == 0).to_numpy()
    differs = (values.notna() & (values != by_unit.transform("first"))).to_numpy()
    for wrong, why in (
        (is_empty, "which is no value"),
        (differs, "but its unit has another value too"),
    ):
        if wrong.any():
            cell = lines.cells(place).at(int(wrong.argmax()))
            raise InputError(f"{cell}, {why}. --covariate needs one value for each unit.")
    return by_unit.first().loc[figures.units].reset_index(drop=True)


def _source(units: Balanced) -> str:
    lines = units.files[0].lines
    titles = " and ".join(figures.lines.table.title for figures in units.files)
    names = [lines.table.names[place] for place in lines.key if lines.table.names[place]]
    named_by = f", named by {listed(names)}" if names else ""
    groups, outcomes = (side.form for side in units.sides)
    how = f"The groups are read as {groups}, and the outcomes as {outcomes}."
    if groups == outcomes:
        how = f"Groups and outcomes are read as {groups}."
    if n_empty := int((units.people == 0).sum()):
        how += f" There are no people in {counted(n_empty, 'unit')}."
    return (
        f"Read {counted(len(units.people), 'unit')} with {units.people.sum():,.0f} people from "
        f"{titles}{named_by}. {how}"
    )
