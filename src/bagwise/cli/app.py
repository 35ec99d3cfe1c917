"""The commands and their options."""

import os
from pathlib import Path
from typing import Annotated

import typer

from bagwise.cli.command import Command, Commands
from bagwise.cli.messages import reporting_problems
from bagwise.cli.options import (
    PEOPLE,
    AllBags,
    Learner,
    Method,
    Model,
    Reading,
    Rows,
    Several,
    Shares,
    Survey,
    option,
    with_reading,
)
from bagwise.cli.rates import rates
from bagwise.cli.table import table

FITTING = "The model"

app = typer.Typer(
    cls=Commands,
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"bagwise {version('bagwise')}")
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Estimate individuals' outcomes from totals that are known only for groups ("bags").

    Suppose that you have a table of people, and for each district only the number who said yes.
    These commands give a probability for each person:

    \b
    bagwise fit people.csv --bag district --shares results.csv --count yes --out model.bagwise
    bagwise predict model.bagwise people.csv --keep name --out probabilities.csv

    To estimate the rate in each demographic group, run `rates` on that model. If you have no table
    of people, but only each precinct's totals by group and by outcome, run `table`.

    To try the commands on simulated data, run: bagwise demo demo
    """
    # Arrow's allocator would reserve a gigabyte at a time, all of which `ulimit -v` counts.
    os.environ.setdefault("MIMALLOC_ARENA_RESERVE", "64MiB")


@app.command(cls=Command, short_help="Fit a model to individuals and their bags' totals.")
@with_reading
def fit(
    rows: Rows,
    *,
    shares: Annotated[
        Path | None,
        option(
            "FILE", "The file with each bag's counts, shares or labels, if they are not in ROWS."
        ),
    ] = None,
    out: Annotated[Path, option("MODEL", "The model file to write.")],
    report: Annotated[
        Path | None, option("FILE.html", "Also write an HTML report on the model.")
    ] = None,
    reading: Reading,
    survey: Survey = None,
    all_bags: AllBags = False,
    ignore: Annotated[
        Several, option("COL...", "A column of ROWS that is not to be used as a feature.", PEOPLE)
    ] = None,
    learner: Annotated[
        Learner | None,
        option(
            "NAME",
            "The function that the method count fits: auto (the default), kernel, boost or "
            "linear. With linear, the coefficients are printed.",
            FITTING,
        ),
    ] = None,
    method: Annotated[
        Method | None,
        option(
            "NAME",
            "The method: count (the default), lmmcm, network, invcal, alter_svm, or svr_svm (the "
            "default with --label).",
            FITTING,
        ),
    ] = None,
    seed: Annotated[int, option("N", "Random seed.", FITTING, min=0, max=2**32 - 1)] = 0,
) -> None:
    """Fit a model of individuals' outcomes to the counts, shares or labels of their bags.

    Every column of ROWS is a feature, unless an option gives it another role. The hyperparameters
    are tuned by cross-validation over bags, and the error on held-out bags is printed. Repeat an
    option that is marked with ... once for each value.

    \b
    Counts in a second file:
      bagwise fit people.csv --bag district --shares results.csv --count yes --out model.bagwise
    Each row has its group's share, such as 0.37 or 37%:
      bagwise fit patients.csv --bag clinic --share recovered --out model.bagwise
    One line for each precinct, office and candidate:
      bagwise fit voters.csv --bag county --bag precinct --shares results.csv \\
          --count votes --where office=Mayor --outcome candidate --out model.bagwise
    Census cells, results and a poll:
      bagwise fit census.csv --bag state --weight people --shares results.csv --count yes \\
          --survey poll.csv --known vote --survey-weight wt --out model.bagwise
    """
    with reporting_problems() as warned:
        from bagwise.cli import fit

        method = method or ("svr_svm" if reading.label else "count")
        request = fit.Request(
            rows, shares, reading, ignore or [], method, learner, seed, survey, all_bags
        )
        fit.run(request, out, report, warned)


@app.command(cls=Command)
@with_reading
def predict(
    model: Model,
    rows: Rows,
    *,
    shares: Shares = None,
    keep: Annotated[Several, option("COL...", "A column to copy to the output.")] = None,
    out: Annotated[Path, option("FILE.csv", "The table to write, or - to print it.")],
    reading: Reading,
) -> None:
    """Write a probability for each row, in the rows' order.

    With several outcomes, there is a column probability_NAME for each. With --shares, the column
    probability_given_share is added, which is conditional on the total of the row's bag. A model
    that was fitted with --label adds bag_score, if ROWS has the bag column.

    \b
    bagwise predict model.bagwise new.csv --keep id --out probabilities.csv
    bagwise predict model.bagwise people.csv --shares results.csv --out probabilities.csv
    """
    with reporting_problems():
        from bagwise.cli import predict

        predict.run(model, rows, shares, keep or [], reading, out)


app.command(cls=Command, short_help="Estimate each group's rate from a fitted model.")(rates)
app.command(cls=Command, short_help="Estimate each group's rate from a table of precincts.")(table)


@app.command()
def show(
    model: Model,
    as_json: Annotated[bool, typer.Option("--json", help="Print the summary as JSON.")] = False,
) -> None:
    """Print a model's training data, settings and held-out error.

    \b
    bagwise show model.bagwise
    bagwise show model.bagwise --json
    """
    with reporting_problems():
        from bagwise.cli import summary

        summary.show(model, as_json)


@app.command(short_help="Write simulated files for trying the commands.")
def demo(folder: Annotated[Path, typer.Argument(metavar="FOLDER")]) -> None:
    """Write simulated files to FOLDER, and print commands to try on them.

    \b
    bagwise demo demo
    """
    with reporting_problems():
        from bagwise.cli import demo

        demo.run(folder)


@app.command(
    short_help="Regenerate Table S1 of Scott and Zhang (2020), or another study.",
    context_settings={"allow_extra_args": True, "ignore_unknown_options": True},
)
def reproduce(context: typer.Context, folder: Annotated[Path, typer.Argument()]) -> None:
    """Regenerate Table S1 of Scott and Zhang (2020), or another study, in FOLDER.

    This copies the workflow into FOLDER and runs Snakemake there, passing on any further
    arguments. It uses all cores unless those arguments say otherwise. A config.yaml or a profile
    that is already in FOLDER is kept.

    \b
    bagwise reproduce study
    bagwise reproduce study --cores 4 --configfile small.yaml
    bagwise reproduce study --profile workflow/profiles/slurm
    """
    from bagwise.cli import reproduce

    reproduce.run(folder, context.args)
