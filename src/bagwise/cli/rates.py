"""`bagwise rates`."""

import re
import warnings
from collections.abc import Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Annotated

from bagwise.cli.messages import plainly, progress
from bagwise.cli.options import (
    Model,
    Reading,
    Rows,
    Several,
    Shares,
    check_outputs,
    check_table_names,
    option,
    with_reading,
)
from bagwise.cli.table import Level, Out, Report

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
    reading: Reading,
) -> None:
    """Estimate what share of each group of these people had the outcome, given their bags' totals.

    Each --by divides the groups further. The files are read as they were for `fit`.

    \b
    bagwise rates model.bagwise people.csv --shares results.csv \\
        --by sex --by age:30,65 --out rates.csv --report rates.html
    """
    with plainly() as warned:
        check_outputs({"--out": out, "--report": report}, model, rows, shares)
        check_table_names({"--out": out})
        points = _parsed(by or [])
        from bagwise.cli.answer import FIGURES, Answer
        from bagwise.cli.people import read_people
        from bagwise.rates import estimate_rates

        with progress("Estimating"):
            cut = [name for name, own in points.items() if own]
            people = read_people(model, rows, shares, reading, list(points), cut)
            kinds = people.by.assign(**{n: _kinds(people.by[n], points[n]) for n in points})
            apart = {name: f"by {name}" for name in ("outcome", "people", *FIGURES)}
            groups = kinds.rename(columns=apart)  # from the columns of the result
            table = estimate_rates(
                people.model, people.frame, by=groups, level=level, **people.arguments
            )
        _warn_of_unused(kinds, people)
        total = table["people"].sum() / table["outcome"].nunique()
        source = f"The rates are for the {total:,.0f} people of {rows}, given their bags' totals."
        if points:
            source += f" The groups are by {' and '.join(map(repr, points))}."
        answer = Answer(
            table, table["people"], level, source, people.outcome, receipt=people.receipt
        )
        answer.give(out, report, warned)


def _warn_of_unused(kinds: "pd.DataFrame", people: "People") -> None:
    """A column that is the same throughout each bag needs no model."""
    from bagwise.io.names import column_key

    used = set(map(column_key, people.frame))
    for name in kinds:
        if column_key(name) in used:
            continue
        if kinds[name].groupby(people.arguments["bags"]).nunique(dropna=False).max() > 1:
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


def _kinds(values: "pd.Series", points: list[float]) -> "pd.Series":
    """As categories in the order that people expect, with 2 before 10."""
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
    if len(distinct) > MANY_GROUPS and all(re.fullmatch(NUMBER, text) for text in distinct):
        warnings.warn(
            f"Each of the {len(distinct):,} values of {values.name!r} is a group. To cut a number "
            "into ranges, add the points, as in --by age:30,65.",
            stacklevel=2,
        )
    return texts.astype(pd.CategoricalDtype(distinct))
