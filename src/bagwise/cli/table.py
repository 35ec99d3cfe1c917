"""`bagwise table`."""

import math
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from bagwise.cli.messages import progress, reporting_problems
from bagwise.cli.options import (
    CELLS,
    SUM_OVER,
    TOTAL_IS,
    WHERE,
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
LINES = "The lines of the file"
ESTIMATE = "The estimate"
Form = Literal["counts", "fractions", "percent"] | None


def _a_level(level: float) -> float:
    if not 0 < level < 1:
        raise typer.BadParameter("It must lie between 0 and 1, such as 0.9 for 90%.")
    return level


def _a_scale(context: float) -> float:
    if not 0 <= context < math.inf:
        raise typer.BadParameter(
            "It must be 0 or more, such as 1 for the scale measured on real tables."
        )
    return context


def _switch(name: str, text: str) -> Any:
    return typer.Option(name, help=text, rich_help_panel=COLUMNS)


Level = Annotated[float, option("P", "The probability level of the intervals.", callback=_a_level)]
Context = Annotated[
    float,
    option(
        "X",
        "The prior scale of the contextual effect, as a multiple of the scale measured on real "
        "tables. 0 assumes that there is none.",
        ESTIMATE,
        callback=_a_scale,
    ),
]
Among = Annotated[
    Several,
    option(
        "OUTCOME...",
        "Compute the rates among the people with one of these outcomes, such as those who voted.",
        ESTIMATE,
    ),
]
Out = Annotated[Path, option("FILE.csv", "The table of rates to write, or - to print it.")]
Report = Annotated[
    Path | None, option("FILE.html", "Also write an HTML report with charts of the rates.")
]


def table(
    units: Annotated[
        Path,
        typer.Argument(
            metavar="UNITS", help="A table with one row for each unit, such as a precinct."
        ),
    ],
    outcomes: Annotated[
        Path | None,
        typer.Argument(
            metavar="[OUTCOMES]",
            help="A second table with the outcomes, if UNITS has only the groups.",
        ),
    ] = None,
    *,
    group: Annotated[
        list[str],
        option(
            "COL...", "The column with a group's count or share. Repeat it for each group.", COLUMNS
        ),
    ],
    outcome: Annotated[
        list[str],
        option(
            "COL...",
            "The column with an outcome's count or share. Repeat it for each outcome.",
            COLUMNS,
        ),
    ],
    total: Annotated[
        One,
        option(
            "COL",
            "The column with the unit's number of people. Those in no named group or outcome are "
            "called `other`.",
            COLUMNS,
        ),
    ] = None,
    rest: Annotated[
        bool,
        _switch(
            "--rest",
            "Take the largest of the sum of the groups, the sum of the outcomes and --total as "
            "the unit's size, and call the remainder `other`.",
        ),
    ] = False,
    rescale: Annotated[
        bool,
        _switch(
            "--rescale", "Scale the groups so that they add up to --total, or else to the outcomes."
        ),
    ] = False,
    unit: Annotated[
        Several,
        option("COL...", "The column that identifies a unit. By default it is detected.", COLUMNS),
    ] = None,
    covariate: Annotated[
        Several, option("COL...", "A column of the units on which the rates may depend.", COLUMNS)
    ] = None,
    where: Annotated[Several, option("COL=VALUE...", WHERE, LINES)] = None,
    count: Annotated[
        Several,
        option(
            "COL...",
            "The column with the figures, if a file has a line for each unit and group, or each "
            "unit and outcome.",
            LINES,
        ),
    ] = None,
    sum_over: Annotated[Several, option("COL...", SUM_OVER, LINES)] = None,
    total_is: Annotated[TotalIs, option("part|whole", TOTAL_IS, LINES)] = None,
    out: Out,
    by_unit: Annotated[
        Path | None, option("FILE.csv", "Also write the rates within each unit.")
    ] = None,
    report: Report = None,
    level: Level = 0.9,
    context: Context = 1.0,
    among: Among = None,
    versus: Annotated[
        One, option("GROUP", "Add each rate's difference from this reference group.", ESTIMATE)
    ] = None,
    groups_in: Annotated[
        Form,
        option(
            "FORM",
            "Whether the group columns hold counts, fractions or percent, if that is ambiguous.",
            CELLS,
        ),
    ] = None,
    outcomes_in: Annotated[
        Form,
        option(
            "FORM",
            "Whether the outcome columns hold counts, fractions or percent, if that is ambiguous.",
            CELLS,
        ),
    ] = None,
    suppressed: Suppressed = None,
    missing: Missing = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
    columns: Columns = None,
) -> None:
    """Estimate what share of each group had each outcome, from each unit's totals by group and by
    outcome (R x C ecological inference). Repeat an option that is marked with ... once for each
    value.

    \b
    Counts of groups and of outcomes:
      bagwise table precincts.csv --group white --group black --total voters \\
          --outcome dem --outcome rep --out rates.csv --report rates.html
    The shares of one group and of one outcome, with the remainders called `other`:
      bagwise table wards.xlsx --group pct_renters --outcome turnout \\
          --total adults --out rates.csv
    Two elections, each with a line for each district and party:
      bagwise table 2019.csv 2024.csv --unit district --group party --outcome party \\
          --count votes --total electors --rescale --out rates.csv
    """
    with reporting_problems() as warned:
        tables = {"--out": out, "--by-unit": by_unit}
        check_outputs({**tables, "--report": report}, units, outcomes)
        check_table_names(tables)
        from bagwise.cli.diagnostics import estimate_and_write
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
        estimate_and_write(
            found.arguments,
            context=context,
            level=level,
            among=among,
            versus=versus,
            source=found.source,
            input_summary=found.input_summary,
            warned=warned,
            out=out,
            by_unit=by_unit,
            report=report,
        )
