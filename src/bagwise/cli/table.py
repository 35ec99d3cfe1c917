"""`bagwise table`."""

import math
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from bagwise.cli.messages import plainly, progress
from bagwise.cli.options import (
    CELLS,
    TOTAL_IS,
    Columns,
    Decimal,
    Encoding,
    Missing,
    One,
    Several,
    Suppressed,
    TotalIs,
    check_outputs,
    check_table_names,
    option,
)

COLUMNS = "The columns of a unit"
LINES = "The lines"
ESTIMATE = "The estimate"
Form = Literal["counts", "fractions", "percent"] | None


def _a_level(level: float) -> float:
    if not 0 < level < 1:
        raise typer.BadParameter("It must lie between 0 and 1, such as 0.9 for 90%.")
    return level


def _a_scale(context: float) -> float:
    if not 0 <= context < math.inf:
        raise typer.BadParameter("It must be 0 or more, such as 1 for the measured scale.")
    return context


def _switch(name: str, text: str) -> Any:
    return typer.Option(name, help=text, rich_help_panel=COLUMNS)


Level = Annotated[float, option("P", "Of the intervals.", callback=_a_level)]
Context = Annotated[
    float, option("X", "Prior scale of the contextual effect.", ESTIMATE, callback=_a_scale)
]
Among = Annotated[Several, option("OUTCOME...", "Rates among only these.", ESTIMATE)]
Out = Annotated[Path, option("FILE.csv", "The rates to write.")]
Report = Annotated[Path | None, option("FILE.html", "A page that draws them.")]


def table(
    units: Annotated[
        Path, typer.Argument(metavar="UNITS", help="One row a unit, such as a precinct.")
    ],
    outcomes: Annotated[
        Path | None,
        typer.Argument(metavar="[OUTCOMES]", help="The outcomes, if UNITS has only the groups."),
    ] = None,
    *,
    group: Annotated[list[str], option("COL...", "Each group's count or share.", COLUMNS)],
    outcome: Annotated[list[str], option("COL...", "Each outcome's count or share.", COLUMNS)],
    total: Annotated[One, option("COL", "All its people; the rest are `other`.", COLUMNS)] = None,
    rest: Annotated[bool, _switch("--rest", "Take the largest sum as its size.")] = False,
    rescale: Annotated[bool, _switch("--rescale", "Scale its groups to its total.")] = False,
    unit: Annotated[Several, option("COL...", "Its name, if not found.", COLUMNS)] = None,
    covariate: Annotated[Several, option("COL...", "What rates may depend on.", COLUMNS)] = None,
    where: Annotated[
        Several, option("COL=VALUE...", "Use only these; or COL!=VALUE.", LINES)
    ] = None,
    count: Annotated[Several, option("COL...", "The figures of each long file.", LINES)] = None,
    sum_over: Annotated[Several, option("COL...", "Add up lines that differ here.", LINES)] = None,
    total_is: Annotated[TotalIs, option("part|whole", TOTAL_IS, LINES)] = None,
    out: Out,
    by_unit: Annotated[Path | None, option("FILE.csv", "Each unit's own rates.")] = None,
    report: Report = None,
    level: Level = 0.9,
    context: Context = 1.0,
    among: Among = None,
    versus: Annotated[One, option("GROUP", "Add differences from this group.", ESTIMATE)] = None,
    groups_in: Annotated[Form, option("FORM", "counts, fractions or percent.", CELLS)] = None,
    outcomes_in: Annotated[Form, option("FORM", "The same. Give them if unclear.", CELLS)] = None,
    suppressed: Suppressed = None,
    missing: Missing = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
    columns: Columns = None,
) -> None:
    """Estimate what share of each group had each outcome, from each unit's two sets of totals.

    \b
    Counts on both sides:
      bagwise table precincts.csv --group white --group black --total voters \\
          --outcome dem --outcome rep --out rates.csv --report rates.html
    One share on each side, and the rest as `other`:
      bagwise table wards.xlsx --group pct_renters --outcome turnout \\
          --total adults --out rates.csv
    Two elections, each with a line for each district and party:
      bagwise table 2019.csv 2024.csv --unit district --group party --outcome party \\
          --count votes --total electors --rescale --out rates.csv
    """
    with plainly() as warned:
        tables = {"--out": out, "--by-unit": by_unit}
        check_outputs({**tables, "--report": report}, units, outcomes)
        check_table_names(tables)
        from bagwise.cli.exhibit import give_table
        from bagwise.io.roles import Roles
        from bagwise.io.units import Request, read_units
        from bagwise.io.values.reader import Conventions

        roles = Roles(
            bag=tuple(unit or ()),
            count=tuple(count or ()),
            total=total,
            where=tuple(where or ()),
            sum_over=tuple(sum_over or ()),
            suppressed=suppressed,
            total_is=total_is,
        )
        request = Request(
            group,
            outcome,
            roles,
            rest,
            rescale,
            groups_in,
            outcomes_in,
            covariate or (),
            columns or (),
        )
        given = Conventions(decimal, encoding=encoding, missing=tuple(missing or ()))
        with progress("Reading"):
            found = read_units([units, outcomes] if outcomes else [units], request, given)
        give_table(
            found.arguments,
            context=context,
            level=level,
            among=among,
            versus=versus,
            source=found.source,
            receipt=found.receipt,
            warned=warned,
            out=out,
            by_unit=by_unit,
            report=report,
        )
