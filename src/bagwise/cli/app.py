"""The commands and their options."""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer(
    help="Learn about individuals from labels known only for groups.",
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


@app.callback()
def options() -> None:
    pass


@app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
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
