"""`bagwise rates`."""

import re
import warnings
from collections.abc import Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Annotated

from bagwise.cli.messages import plainly, progress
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
    by: Annotated[Several, option("COL...", "What makes a group; age:30,65 cuts a number.")] = None,
    shares: Shares = None,
    out: Out,
    report: Report = None,
    level: Level = 0.9,
    context: Context = 1.0,
    among: Among = None,
    versus: Annotated[
        Several, option("GROUP...", "Add differences from it: a value for each --by.", ESTIMATE)
    ] = None,
    survey: Survey = None,
    all_bags: AllBags = False,
    reading: Reading,
) -> None:
    """Estimate what share of each group of these people had the outcome, given their bags' totals.

    Each --by divides the groups further. The files are read as they were for `fit`.

    \b
    bagwise rates model.bagwise people.csv --shares results.csv \\
        --by sex --by age:30,65 --out rates.csv --report rates.html
    """
    with plainly() as warned:
        check_outputs({"--out": out, "--report": report}, model, rows, shares, survey)
        check_table_names({"--out": out})
        points = _parsed(by or [])
        if versus and len(versus) != len(points):
            raise ValueError("--versus names a group by its value in each --by. Give one for each.")
        from bagwise.cli.answer import NO_CONTEXT, Answer
        from bagwise.cli.people import read_people

        with progress("Estimating"):
            cut = [name for name, own in points.items() if own]
            people = read_people(
                model, rows, shares, reading, list(points), cut, survey=survey, all_bags=all_bags
            )
            kinds = people.by.assign(
                **{n: _kinds(people.by[n], points[n], people.n_rows) for n in points}
            )
            table = _estimated(people, kinds, level, context, among, versus)
        _warn_of_unused(kinds, people)
        total = table["people"].sum() / table["outcome"].nunique()
        whose = "of" if people.arguments["totals"] is None else "in the groups sampled by"
        source = (
            f"The rates are for the {total:,.0f} people {whose} {rows}, given their bags' totals"
        )
        source += "." if people.arguments["survey_weight"] is None else " and the survey."
        if points:
            source += f" The groups are by {' and '.join(map(repr, points))}."
        answer = Answer(
            table,
            table["people"],
            level,
            source,
            people.outcome,
            receipt=people.receipt,
            cautions=[NO_CONTEXT] if context == 0 else [],
            among=among,
            versus=", ".join(versus) if versus else None,
            counts_denominator=not among,
        )
        answer.give(out, report, warned)


def _estimated(
    people: "People",
    kinds: "pd.DataFrame",
    level: float,
    context: float,
    among: list[str] | None,
    versus: list[str] | None,
) -> "pd.DataFrame":
    from bagwise.cli.answer import FIGURES
    from bagwise.ecological.summary import DIFFERENCES
    from bagwise.rates import estimate_rates

    if among and not people.outcomes:
        raise ValueError(
            "--among chooses of several outcomes, but the model has one. Leave it out."
        )
    results = ["outcome", "people", *FIGURES, *(DIFFERENCES if versus else ())]
    try:
        return estimate_rates(
            people.model,
            people.frame,
            by=kinds.rename(columns={name: f"by {name}" for name in results}),
            level=level,
            context=context,
            among=among or None,
            versus=None if not versus else tuple(versus) if versus[1:] else versus[0],
            **people.arguments,
        )
    except ValueError as error:  # the library's errors start with the argument's name
        raise ValueError(re.sub(r"^(among|versus) ", r"--\1 ", str(error))) from None


def _warn_of_unused(kinds: "pd.DataFrame", people: "People") -> None:
    """A column that is the same throughout each bag needs no model."""
    from bagwise.io.names import column_key

    used = set(map(column_key, people.frame))
    for name in kinds:
        if column_key(name) in used:
            continue
        values, bags = kinds[name][: people.n_rows], people.arguments["bags"][: people.n_rows]
        if values.groupby(bags).nunique(dropna=False).max() > 1:
            warnings.warn(
                f"The model does not use {name!r}, so its groups may differ by more than these "
                "rates and intervals say. The bounds still hold. To learn its effect, fit with it.",
                stacklevel=2,
            )


def _parsed(options: Sequence[str]) -> dict[str, list[float]]:
    """Each column, and the points at which to cut it."""
    points: dict[str, list[float]] = {}
    for text in dict.fromkeys(options):
        cut = re.fullmatch(rf"(.+):({NUMBER}(?:,{NUMBER})*)", text)
        name, own = (cut[1], list(map(float, cut[2].split(",")))) if cut else (text, [])
        is_garbled = re.search(r",0\d", cut[2]) if cut else re.search(r":[-\d\s.,;<+]+$", text)
        if is_garbled or own != sorted(set(own)):
            raise ValueError(
                f"--by {text}: give the points in rising order, with commas only between them, "
                "as in age:30,65."
            )
        if name in points:
            raise ValueError(f"--by names {name!r} twice. Give all its points at once: age:30,65.")
        points[name] = own
    return points


def _kinds(values: "pd.Series", points: list[float], n_rows: int) -> "pd.Series":
    """As categories in the order that people expect, with 2 before 10.

    The respondents, who come after `n_rows` rows, make no groups of their own.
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
    texts = texts.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00(\.0+)?$", r"\1", regex=True)  # a day
    distinct = sorted(texts.dropna().unique(), key=natural)
    n_groups = texts[:n_rows].nunique()
    if n_groups > MANY_GROUPS and all(re.fullmatch(NUMBER, text) for text in distinct):
        warnings.warn(
            f"Each of the {n_groups:,} values of {values.name!r} is a group. To cut a number "
            "into ranges, add the points, as in --by age:30,65.",
            stacklevel=2,
        )
    return texts.astype(pd.CategoricalDtype(distinct))
