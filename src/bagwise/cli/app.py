"""The commands and their options."""

from pathlib import Path
from typing import Annotated

import typer

from bagwise.cli.messages import plainly
from bagwise.cli.options import DateOrder, Decimal, Encoding, Method, Model, Rows, Scale

app = typer.Typer(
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

    To try it on made-up files, run: bagwise demo demo
    """


@app.command(short_help="Learn a model from individuals and their groups' totals.")
def fit(
    rows: Rows,
    *,
    bag: Annotated[str, typer.Option(metavar="COL", help="The column that names a row's group.")],
    share: Annotated[
        str | None, typer.Option(metavar="COL", help="The column of each bag's share of positives.")
    ] = None,
    count: Annotated[
        str | None, typer.Option(metavar="COL", help="The column of each bag's count of positives.")
    ] = None,
    total: Annotated[
        str | None,
        typer.Option(metavar="COL", help="The column of each group's size, if ROWS is a sample."),
    ] = None,
    label: Annotated[
        str | None,
        typer.Option(metavar="COL", help="The column that says if any row of a bag is positive."),
    ] = None,
    shares: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="One row for each bag, if those columns are not in ROWS."
        ),
    ] = None,
    ignore: Annotated[
        list[str] | None, typer.Option(metavar="COL", help="A column not to use. May be repeated.")
    ] = None,
    decimal: Decimal = None,
    date_order: DateOrder = None,
    scale: Scale = None,
    encoding: Encoding = None,
    method: Annotated[
        Method | None,
        typer.Option(help="The default is count, which gives probabilities; for --label, svr_svm."),
    ] = None,
    seed: Annotated[
        int, typer.Option(metavar="N", min=0, max=2**32 - 1, help="Seeds all that is random.")
    ] = 0,
    out: Annotated[Path, typer.Option(metavar="MODEL", help="The model file to write.")],
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="A page on the model's quality.")
    ] = None,
) -> None:
    """Learn a model from individuals and their groups' shares or counts.

    It uses every other column of ROWS, tunes itself on held-out bags, and says how good it is.

    \b
    Counts in a second file, with a report:
      bagwise fit people.csv --bag district --shares results.csv --count yes \\
          --out model.bagwise --report report.html
    The people are a sample of each district:
      bagwise fit survey.xlsx --bag district --shares results.csv --count yes --total voters \\
          --out model.bagwise
    Each row has its group's share, such as 0.37 or 37%:
      bagwise fit patients.csv --bag clinic --share recovered --ignore notes --out model.bagwise
    You know only whether any row of a group is positive:
      bagwise fit parts.csv --bag batch --label failed --out model.bagwise
    """
    with plainly() as warned:
        from bagwise.cli import fit
        from bagwise.io.reader import Conventions
        from bagwise.io.shares import Roles

        request = fit.Request(
            rows,
            shares,
            Roles(bag, share, count, total, label),
            ignore or [],
            Conventions(decimal, date_order, encoding=encoding),
            int(scale) if scale else None,
            method or ("svr_svm" if label else "count"),
            seed,
        )
        fit.run(request, out, report, warned)


@app.command()
def predict(
    model: Model,
    rows: Rows,
    *,
    shares: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="The bags' shares or counts, in columns named as in fit."
        ),
    ] = None,
    keep: Annotated[
        list[str] | None,
        typer.Option(metavar="COL", help="A column to copy to the output. May be repeated."),
    ] = None,
    decimal: Decimal = None,
    date_order: DateOrder = None,
    scale: Scale = None,
    encoding: Encoding = None,
    out: Annotated[Path, typer.Option(metavar="FILE.csv", help="The table to write.")],
) -> None:
    """Write a probability for each row, in the rows' order.

    With --shares it adds probability_given_share, which also uses what is known of the row's bag.
    A model fitted with --label adds bag_score, if ROWS has the bag column.

    \b
    bagwise predict model.bagwise new.csv --keep id --out probabilities.csv
    bagwise predict model.bagwise people.csv --shares results.csv --out probabilities.csv
    """
    with plainly():
        from bagwise.cli import predict
        from bagwise.io.reader import Conventions

        given = Conventions(decimal, date_order, encoding=encoding)
        predict.run(model, rows, shares, keep or [], given, int(scale) if scale else None, out)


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


@app.command(short_help="Write two made-up files to try it on.")
def demo(folder: Annotated[Path, typer.Argument(metavar="FOLDER")]) -> None:
    """Write two made-up files to FOLDER, and print commands to try on them.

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
