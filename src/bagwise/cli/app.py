"""The commands and their options."""

import os
from pathlib import Path
from typing import Annotated

import typer

from bagwise.cli.command import Command, Commands
from bagwise.cli.messages import plainly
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
    """Learn about individuals from labels known only for groups ("bags").

    You have a table of people, and for each group of them only how many said yes. To get a
    probability for each person:

    \b
    bagwise fit people.csv --bag district --shares results.csv --count yes --out model.bagwise
    bagwise predict model.bagwise people.csv --keep name --out probabilities.csv

    To learn what share of each group did so, use `rates` on that model. If you have only a table
    with each precinct's groups and outcomes, use `table`.

    To try it on made-up files, run: bagwise demo demo
    """
    # Arrow's allocator would reserve a gigabyte at a time, all of which `ulimit -v` counts.
    os.environ.setdefault("MIMALLOC_ARENA_RESERVE", "64MiB")


@app.command(cls=Command, short_help="Learn a model from individuals and their groups' totals.")
@with_reading
def fit(
    rows: Rows,
    *,
    shares: Annotated[
        Path | None, option("FILE", "The bags' columns, if they are not in ROWS.")
    ] = None,
    out: Annotated[Path, option("MODEL", "The model file to write.")],
    report: Annotated[Path | None, option("FILE.html", "A page on the model.")] = None,
    reading: Reading,
    survey: Survey = None,
    all_bags: AllBags = False,
    ignore: Annotated[Several, option("COL...", "A column not to use.", PEOPLE)] = None,
    learner: Annotated[
        Learner | None, option("NAME", "auto, kernel, boost; linear prints coefficients.", FITTING)
    ] = None,
    method: Annotated[
        Method | None, option("NAME", "count; lmmcm, network, invcal, alter_svm, svr_svm.", FITTING)
    ] = None,
    seed: Annotated[int, option("N", "Random seed.", FITTING, min=0, max=2**32 - 1)] = 0,
) -> None:
    """Learn a model from individuals and their groups' shares or counts.

    It uses every other column of ROWS, tunes itself on held-out bags, and says how good it is.
    An option with ... is given once for each value.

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
    with plainly() as warned:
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

    With several outcomes it writes probability_NAME for each. With --shares it adds
    probability_given_share, which also uses what is known of the row's bag. A model fitted with
    --label adds bag_score, if ROWS has the bag column.

    \b
    bagwise predict model.bagwise new.csv --keep id --out probabilities.csv
    bagwise predict model.bagwise people.csv --shares results.csv --out probabilities.csv
    """
    with plainly():
        from bagwise.cli import predict

        predict.run(model, rows, shares, keep or [], reading, out)


app.command(cls=Command, short_help="Estimate each group's rate from a fitted model.")(rates)
app.command(cls=Command, short_help="Estimate each group's rate from a table of precincts.")(table)


@app.command()
def show(
    model: Model,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, for programs.")] = False,
) -> None:
    """Print what a model was fitted on, and how good it is.

    \b
    bagwise show model.bagwise
    bagwise show model.bagwise --json
    """
    with plainly():
        from bagwise.cli import summary

        summary.show(model, as_json)


@app.command(short_help="Write made-up files to try it on.")
def demo(folder: Annotated[Path, typer.Argument(metavar="FOLDER")]) -> None:
    """Write made-up files to FOLDER, and print commands to try on them.

    \b
    bagwise demo demo
    """
    with plainly():
        from bagwise.cli import demo

        demo.run(folder)


@app.command(
    short_help="Regenerate Table S1 of Scott and Zhang (2020), or another study.",
    context_settings={"allow_extra_args": True, "ignore_unknown_options": True},
)
def reproduce(context: typer.Context, folder: Annotated[Path, typer.Argument()]) -> None:
    """Regenerate Table S1 of Scott and Zhang (2020), or another study, in FOLDER.

    Lays the workflow out there and runs Snakemake with any further arguments, on all cores unless
    they say otherwise. A config.yaml or a profile that is there already is kept.

    \b
    bagwise reproduce study
    bagwise reproduce study --cores 4 --configfile small.yaml
    bagwise reproduce study --profile workflow/profiles/slurm
    """
    from bagwise.cli import reproduce

    reproduce.run(folder, context.args)
