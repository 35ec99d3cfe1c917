"""`bagwise rates`."""

import re
import warnings
from collections.abc import Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Annotated

from bagwise.cli.messages import progress, reporting_problems
from bagwise.cli.options import (
    AllBags,
    Model,
    Reading,
    Rows,
    Several,
    Shares,
    Survey,
    check_outputs,
    check_table_names,
    option,
    with_reading,
)
from bagwise.cli.table import ESTIMATE, Among, Context, Level, Out, Report

if TYPE_CHECKING:
    import pandas as pd

    from bagwise.cli.people import People

NUMBER = r" *-?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:e[-+]?[0-9]{1,2})? *"
MANY_GROUPS = 50


@with_reading
def rates(
    model: Model,
    rows: Rows,
    *,
    by: Annotated[
        Several,
        option(
            "COL...",
            "A column whose values define the groups. Write age:30,65 to cut a number at those "
            "points.",
        ),
    ] = None,
    shares: Shares = None,
    out: Out,
    report: Report = None,
    level: Level = 0.9,
    context: Context = 1.0,
    among: Among = None,
    versus: Annotated[
        Several,
        option(
            "GROUP...",
            "Add each rate's difference from this reference group. Give one value for each --by.",
            ESTIMATE,
        ),
    ] = None,
    survey: Survey = None,
    all_bags: AllBags = False,
    reading: Reading,
) -> None:
    """Estimate what share of each group in ROWS had each outcome, given their bags' totals.

    With several --by, each combination of values is a group. The files are read with the options
    that were given to `fit`.

    \b
    bagwise rates model.bagwise people.csv --shares results.csv \\
        --by sex --by age:30,65 --out rates.csv --report rates.html
    """
    with reporting_problems() as warned:
        check_outputs({"--out": out, "--report": report}, model, rows, shares, survey)
        check_table_names({"--out": out})
        points = _parsed(by or [])
        if versus and len(versus) != len(points):
            raise ValueError("--versus names a group by its value in each --by. Give one for each.")
        from bagwise.cli.people import read_people
        from bagwise.cli.rate_table import NO_CONTEXT, RateTable

        with progress("Estimating"):
            cut = [name for name, own in points.items() if own]
            people = read_people(
                model, rows, shares, reading, list(points), cut, survey=survey, all_bags=all_bags
            )
            groups = people.by.assign(
                **{n: _as_groups(people.by[n], points[n], people.n_rows) for n in points}
            )
            table = _estimated(people, groups, level, context, among, versus)
        _warn_of_unused(groups, people)
        total = table["people"].sum() / table["outcome"].nunique()
        whose = "of" if people.arguments["totals"] is None else "in the groups sampled by"
        source = (
            f"The rates are for the {total:,.0f} people {whose} {rows}, given their bags' totals"
        )
        source += "." if people.arguments["survey_weight"] is None else " and the survey."
        if points:
            source += f" The groups are by {' and '.join(map(repr, points))}."
        rate_table = RateTable(
            table,
            table["people"],
            level,
            source,
            people.outcome,
            input_summary=people.input_summary,
            cautions=[NO_CONTEXT] if context == 0 else [],
            among=among,
            versus=", ".join(versus) if versus else None,
            counts_denominator=not among,
        )
        rate_table.write_outputs(out, report, warned)


def _estimated(
    people: "People",
    groups: "pd.DataFrame",
    level: float,
    context: float,
    among: list[str] | None,
    versus: list[str] | None,
) -> "pd.DataFrame":
    from bagwise.cli.rate_table import FIGURES
    from bagwise.ecological.summary import DIFFERENCES
    from bagwise.rates import estimate_rates

    if among and not people.outcomes:
        raise ValueError(
            "--among selects from several outcomes, but the model has one. Leave it out."
        )
    results = ["outcome", "people", *FIGURES, *(DIFFERENCES if versus else ())]
    try:
        return estimate_rates(
            people.model,
            people.frame,
            by=groups.rename(columns={name: f"by {name}" for name in results}),
            level=level,
            context=context,
            among=among or None,
            versus=None if not versus else tuple(versus) if versus[1:] else versus[0],
            **people.arguments,
        )
    except ValueError as error:  # the library's errors start with the argument's name
        raise ValueError(re.sub(r"^(among|versus) ", r"--\1 ", str(error))) from None


def _warn_of_unused(groups: "pd.DataFrame", people: "People") -> None:
    """Warn of --by columns that the model does not use, unless they are constant within bags."""
    from bagwise.io.names import column_key

    used = set(map(column_key, people.frame))
    for name in groups:
        if column_key(name) in used:
            continue
        values, bags = groups[name][: people.n_rows], people.arguments["bags"][: people.n_rows]
        if values.groupby(bags).nunique(dropna=False).max() > 1:
            warnings.warn(
                f"The model does not use {name!r}, so its groups may differ by more than these "
                "rates and intervals say. The bounds still hold. To estimate its effect, fit the "
                "model again with that column.",
                stacklevel=2,
            )


def _parsed(options: Sequence[str]) -> dict[str, list[float]]:
    """Parse the values of --by into each column's name and its cut points."""
    points: dict[str, list[float]] = {}
    for text in dict.fromkeys(options):
        cut = re.fullmatch(rf"(.+):({NUMBER}(?:,{NUMBER})*)", text)
        name, own = (cut[1], list(map(float, cut[2].split(",")))) if cut else (text, [])
        is_malformed = re.search(r",0\d", cut[2]) if cut else re.search(r":[-\d\s.,;<+]+$", text)
        if is_malformed or own != sorted(set(own)):
            raise ValueError(
                f"--by {text}: give the points in rising order, with commas only between them, "
                "as in age:30,65."
            )
        if name in points:
            raise ValueError(f"--by names {name!r} twice. Give all its points at once: age:30,65.")
        points[name] = own
    return points


def _as_groups(values: "pd.Series", points: list[float], n_rows: int) -> "pd.Series":
    """Return each row's group as an ordered category, in natural order (2 before 10).

    The respondents follow the first `n_rows` rows, and do not count towards the number of groups.
    """
    import pandas as pd

    if points:
        ends = [f"{point:.15g}" for point in points]
        between = (f"{low} to under {high}" for low, high in pairwise(ends))
        labels = [f"under {ends[0]}", *between, f"{ends[-1]} and over"]
        return pd.cut(values, [-float("inf"), *points, float("inf")], right=False, labels=labels)

    def natural(text: str) -> list[str | float]:
        parts = re.split(r"((?:^-)?[0-9]+(?:\.[0-9]+)?)", text.casefold())
        return [float(part) if at % 2 else part for at, part in enumerate(parts)]

    texts = values.map("{:.15g}".format, "ignore") if values.dtype == float else values
    # Drop a time of midnight.
    texts = texts.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00(\.0+)?$", r"\1", regex=True)
    distinct = sorted(texts.dropna().unique(), key=natural)
    n_groups = texts[:n_rows].nunique()
    if n_groups > MANY_GROUPS and all(re.fullmatch(NUMBER, text) for text in distinct):
        warnings.warn(
            f"Each of the {n_groups:,} values of {values.name!r} is a group. To cut a number "
            "into ranges, add the points, as in --by age:30,65.",
            stacklevel=2,
        )
    return texts.astype(pd.CategoricalDtype(distinct))
