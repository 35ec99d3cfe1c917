"""The options that several commands share, and the values that options may take."""

import inspect
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from bagwise._support.files import is_standard_output, is_stream

BAGS = "What is known of each bag"
LISTING = "The shares file"
PEOPLE = "The rows"
SURVEY = "A survey, and bags with no total"
CELLS = "How values are written"
NOT_WRITTEN = (".xlsx", ".xls", ".ods", ".parquet", ".gz", ".zip", ".json")


def option(metavar: str, text: str, group: str | None = None, **more: Any) -> Any:
    return typer.Option(metavar=metavar, help=text, rich_help_panel=group, **more)


def _known(encoding: str | None) -> str | None:
    try:
        "".encode(encoding or "utf-8")
    except LookupError:
        raise typer.BadParameter(f"{encoding!r} is no text encoding.") from None
    return encoding


Method = Literal["count", "lmmcm", "network", "invcal", "alter_svm", "svr_svm"]
Learner = Literal["auto", "kernel", "linear", "boost"]
One = str | None
Several = list[str] | None

Rows = Annotated[
    Path,
    typer.Argument(metavar="ROWS", help="One row a person: CSV, TSV, Parquet, xlsx or Stata."),
]
Model = Annotated[Path, typer.Argument(metavar="MODEL", help="A file that `bagwise fit` wrote.")]
Shares = Annotated[Path | None, option("FILE", "The file of the bags' shares or counts.")]
Survey = Annotated[Path | None, option("FILE", "Respondents; --known is their answer.", SURVEY)]
AllBags = Annotated[
    bool, typer.Option("--all-bags", help="Keep bags with no total.", rich_help_panel=SURVEY)
]
Suppressed = Annotated[One, option("LOW-HIGH", "What * or Suppressed stands for.", CELLS)]
Missing = Annotated[Several, option("TEXT...", "A code for no value, or COL=TEXT.", CELLS)]
Decimal = Annotated[Literal[".", ","] | None, option(".|,", "The decimal mark, if unclear.", CELLS)]
DateOrder = Annotated[
    Literal["dmy", "mdy"] | None, option("dmy|mdy", "Day or month first, if unclear.", CELLS)
]
Scale = Annotated[
    Literal["1", "100"] | None, option("1|100", "What shares are out of, if unclear.", CELLS)
]
Encoding = Annotated[One, option("NAME", "Such as cp1250, if misread.", CELLS, callback=_known)]
Columns = Annotated[Several, option("A,B,,C", "Your own column names, by position.", CELLS)]
TotalIs = Literal["part", "whole"] | None
TOTAL_IS = "Under --sum-over: each line's own, or repeated."


@dataclass(frozen=True)
class Reading:
    """The options that say how the files are read. A model keeps what its fit was given."""

    bag: Annotated[Several, option("COL...", "A row's group: one column or more.", BAGS)] = None
    count: Annotated[Several, option("COL...", "Its count of each outcome.", BAGS)] = None
    share: Annotated[Several, option("COL...", "Or its share of each outcome.", BAGS)] = None
    label: Annotated[One, option("COL", "Or whether any of its rows is positive.", BAGS)] = None
    total: Annotated[One, option("COL", "Its size, if ROWS is a sample.", BAGS)] = None
    shares_bag: Annotated[Several, option("COL...", "What --bag is called there.", LISTING)] = None
    where: Annotated[Several, option("COL=VALUE...", "Use only these; or COL!=VALUE.", LISTING)] = (
        None
    )
    outcome: Annotated[One, option("COL", "It has a line for each outcome.", LISTING)] = None
    sum_over: Annotated[Several, option("COL...", "Add up lines that differ here.", LISTING)] = None
    total_is: Annotated[TotalIs, option("part|whole", TOTAL_IS, LISTING)] = None
    weight: Annotated[One, option("COL", "How many people a row stands for.", PEOPLE)] = None
    known: Annotated[One, option("COL", "A row's own outcome, where known.", PEOPLE)] = None
    positive: Annotated[Several, option("VALUE...", "Of --label or --known.", PEOPLE)] = None
    category: Annotated[Several, option("COL...", "Read it as categories.", PEOPLE)] = None
    number: Annotated[Several, option("COL...", "Read it as numbers.", PEOPLE)] = None
    survey_weight: Annotated[One, option("COL", "A respondent's design weight.", SURVEY)] = None
    suppressed: Suppressed = None
    missing: Missing = None
    decimal: Decimal = None
    date_order: DateOrder = None
    scale: Scale = None
    encoding: Encoding = None
    columns: Columns = None

    def given(self, kind: Any) -> dict[str, Any]:
        """The options that were given, of those that are fields of this dataclass."""
        values = ((field.name, getattr(self, field.name, None)) for field in fields(kind))
        return {
            name: tuple(value) if isinstance(value, list) else value
            for name, value in values
            if value is not None
        }

    @property
    def share_scale(self) -> int | None:
        return int(self.scale) if self.scale else None


READING = {
    name: parameter.replace(kind=parameter.KEYWORD_ONLY)
    for name, parameter in inspect.signature(Reading).parameters.items()
}


def with_reading(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the fields of `Reading` in place of the command's parameter `reading`."""

    @wraps(command)
    def expanded(**given: Any) -> None:
        command(reading=Reading(**{name: given.pop(name) for name in READING}), **given)

    signature = inspect.signature(command)
    parameters = [
        parameter
        for name, own in signature.parameters.items()
        for parameter in (READING.values() if name == "reading" else [own])
    ]
    vars(expanded)["__signature__"] = signature.replace(parameters=parameters)
    expanded.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return expanded


def check_outputs(outputs: Mapping[str, Path | None], *inputs: Path | None) -> None:
    """Refuse, before any long work, an output that cannot be written or would replace an input."""
    given = {name: path for name, path in outputs.items() if path}
    if len(printed := [name for name, path in given.items() if is_standard_output(path)]) > 1:
        raise ValueError(f"{' and '.join(printed)} both name standard output. Give one a file.")
    taken = [path for path in inputs if path]
    for name, path in given.items():
        if any(_is_same(path, other) for other in taken) and not path.is_char_device():
            raise ValueError(f"{name} {path} would replace a file in use. Choose another name.")
        taken.append(path)
        if is_stream(path):
            continue
        folder = path.resolve().parent
        if path.exists() and not path.is_file():
            raise ValueError(f"{name} {path} is a folder or a device. Give the name of a file.")
        if not folder.is_dir():
            raise ValueError(f"{name} {path}: its folder does not exist. Create it first.")
        if not os.access(folder, os.W_OK):
            raise ValueError(f"{name} {path}: its folder cannot be written to. Choose another.")


def check_table_names(outputs: Mapping[str, Path | None]) -> None:
    """Refuse a name that promises another format than text."""
    for name, path in outputs.items():
        if path and path.suffix.lower() in NOT_WRITTEN:
            raise ValueError(f"{name} {path}: tables are written as .csv or .tsv. Name it so.")


def _is_same(path: Path, other: Path) -> bool:
    both_exist = path.exists() and other.exists()
    return path.samefile(other) if both_exist else path.resolve() == other.resolve()
