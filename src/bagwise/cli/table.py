"""`bagwise table`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from bagwise.cli.messages import plainly, progress
from bagwise.cli.options import (
    CELLS,
    Decimal,
    Encoding,
    Missing,
    One,
    Several,
    Suppressed,
    check_outputs,
    check_table_names,
    option,
)

if TYPE_CHECKING:
    pass

COLUMNS = "The columns of a unit"
Form = Literal["counts", "fractions", "percent"] | None


def _a_level(level: float) -> float:
    if not 0 < level < 1:
        raise typer.BadParameter("It must lie between 0 and 1, such as 0.9 for 90%.")
    return level


Level = Annotated[float, option("P", "Of the intervals.", callback=_a_level)]
Out = Annotated[Path, option("FILE.csv", "The rates to write.")]
Report = Annotated[Path | None, option("FILE.html", "A page that draws them.")]


def table(
    units: Annotated[
        Path, typer.Argument(metavar="UNITS", help="One row a unit, such as a precinct.")
    ],
    *,
    group: Annotated[list[str], option("COL...", "Each group's count or share.", COLUMNS)],
    outcome: Annotated[list[str], option("COL...", "Each outcome's count or share.", COLUMNS)],
    total: Annotated[One, option("COL", "All its people; the rest are `other`.", COLUMNS)] = None,
    rest: Annotated[
        bool,
        typer.Option("--rest", help="Take the largest sum as its size.", rich_help_panel=COLUMNS),
    ] = False,
    unit: Annotated[Several, option("COL...", "Its name, if not found.", COLUMNS)] = None,
    where: Annotated[Several, option("COL=VALUE...", "Use only these lines.", COLUMNS)] = None,
    out: Out,
    by_unit: Annotated[Path | None, option("FILE.csv", "Each unit's own rates.")] = None,
    report: Report = None,
    level: Level = 0.9,
    groups_in: Annotated[Form, option("FORM", "counts, fractions or percent.", CELLS)] = None,
    outcomes_in: Annotated[Form, option("FORM", "The same. Give them if unclear.", CELLS)] = None,
    suppressed: Suppressed = None,
    missing: Missing = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
) -> None:
    """Estimate what share of each group had each outcome, from each unit's two sets of totals.

    \b
    Counts on both sides:
      bagwise table precincts.csv --group white --group black --total voters \\
          --outcome dem --outcome rep --out rates.csv --report rates.html
    One share on each side, and the rest as `other`:
      bagwise table wards.xlsx --group pct_renters --outcome turnout \\
          --total adults --out rates.csv
    """
    with plainly() as warned:
        tables = {"--out": out, "--by-unit": by_unit}
        check_outputs({**tables, "--report": report}, units)
        check_table_names(tables)
        import pandas as pd

        from bagwise.cli.exhibit import give_table
        from bagwise.io.reader import Conventions
        from bagwise.io.units import Columns, read_units

        columns = Columns(
            group, outcome, total, rest, unit or [], groups_in, outcomes_in, suppressed, where or []
        )
        given = Conventions(decimal, encoding=encoding, missing=tuple(missing or ()))
        with progress("Reading"):
            found = read_units(units, columns, given)
        arguments = {"totals": found.people}
        for name, side in {"groups": found.groups, "outcomes": found.outcomes}.items():
            for key, ends in zip((name, f"{name}_upper"), side.limits(found.people), strict=True):
                arguments[key] = pd.DataFrame(ends, found.ids, side.names)
        asked = {"context": 1.0, "level": level, "among": None, "versus": None}
        files = {"out": out, "by_unit": by_unit, "report": report}
        give_table(arguments, source=found.source, receipt=(), warned=warned, **asked, **files)
