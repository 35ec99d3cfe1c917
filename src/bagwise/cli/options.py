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
SHARES_FILE = "The shares file"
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
        raise typer.BadParameter(
            f"{encoding!r} is not a known text encoding, such as utf-8 or cp1250."
        ) from None
    return encoding


Method = Literal["count", "lmmcm", "network", "invcal", "alter_svm", "svr_svm"]
Learner = Literal["auto", "kernel", "linear", "boost"]
One = str | None
Several = list[str] | None

Rows = Annotated[
    Path,
    typer.Argument(
        metavar="ROWS",
        help="A table with one row for each person: CSV, TSV, Parquet, xlsx or Stata.",
    ),
]
Model = Annotated[Path, typer.Argument(metavar="MODEL", help="A file that `bagwise fit` wrote.")]
Shares = Annotated[Path | None, option("FILE", "The file of the bags' shares or counts.")]
Survey = Annotated[
    Path | None,
    option(
        "FILE", "A file of survey respondents, with their answers in the column of --known.", SURVEY
    ),
]
AllBags = Annotated[
    bool,
    typer.Option(
        "--all-bags",
        help="Keep the bags that have no count or share. Their rates come from the model.",
        rich_help_panel=SURVEY,
    ),
]
Suppressed = Annotated[
    One,
    option(
        "LOW-HIGH",
        "The range of values that a mark such as * or Suppressed stands for, such as 1-9.",
        CELLS,
    ),
]
Missing = Annotated[
    Several,
    option(
        "TEXT...", "A code that means a missing value. COL=TEXT applies to one column only.", CELLS
    ),
]
Decimal = Annotated[
    Literal[".", ","] | None,
    option(".|,", "The decimal mark, if numbers such as 1,234 are ambiguous.", CELLS),
]
DateOrder = Annotated[
    Literal["dmy", "mdy"] | None,
    option("dmy|mdy", "Whether the day or the month comes first, if dates are ambiguous.", CELLS),
]
Scale = Annotated[
    Literal["1", "100"] | None,
    option("1|100", "Whether shares are out of 1 or out of 100, if that is ambiguous.", CELLS),
]
Encoding = Annotated[
    One,
    option(
        "NAME", "The text encoding, such as cp1250, if letters are misread.", CELLS, callback=_known
    ),
]
Columns = Annotated[
    Several,
    option(
        "A,B,,C",
        "Names for the file's columns, by position, in place of its header. An empty name skips a "
        "column.",
        CELLS,
    ),
]
TotalIs = Literal["part", "whole"] | None
TOTAL_IS = (
    "With --sum-over: whether --total is the size of each line's own part, or the size of the "
    "whole, repeated on each line."
)
WHERE = "Use only the lines with this value. COL!=VALUE leaves such lines out."
SUM_OVER = "Add up the lines that differ only in this column, such as early and postal votes."


@dataclass(frozen=True)
class Reading:
    """The options that control how files are read. A model file stores those given to `fit`."""

    bag: Annotated[
        Several,
        option(
            "COL...",
            "The column that identifies each row's bag, such as its district. Several columns "
            "form one key.",
            BAGS,
        ),
    ] = None
    count: Annotated[
        Several,
        option(
            "COL...",
            "The column with the bag's number of people who had an outcome. Repeat it for several "
            "outcomes.",
            BAGS,
        ),
    ] = None
    share: Annotated[
        Several,
        option(
            "COL...", "The column with the bag's share of an outcome, in place of --count.", BAGS
        ),
    ] = None
    label: Annotated[
        One,
        option(
            "COL",
            "The column that says whether any row of the bag is positive (multiple-instance "
            "data), in place of --count.",
            BAGS,
        ),
    ] = None
    total: Annotated[
        One,
        option(
            "COL", "The column with the bag's population, if ROWS is only a sample of it.", BAGS
        ),
    ] = None
    shares_bag: Annotated[
        Several,
        option(
            "COL...",
            "The name of each --bag column in the shares file, if it differs.",
            SHARES_FILE,
        ),
    ] = None
    where: Annotated[Several, option("COL=VALUE...", WHERE, SHARES_FILE)] = None
    outcome: Annotated[
        One,
        option(
            "COL",
            "The column that names the outcome, if the file has a line for each bag and outcome.",
            SHARES_FILE,
        ),
    ] = None
    sum_over: Annotated[Several, option("COL...", SUM_OVER, SHARES_FILE)] = None
    total_is: Annotated[TotalIs, option("part|whole", TOTAL_IS, SHARES_FILE)] = None
    weight: Annotated[
        One, option("COL", "The column with the number of people that each row stands for.", PEOPLE)
    ] = None
    known: Annotated[
        One,
        option(
            "COL",
            "The column with each row's own outcome, which is empty where that is unknown.",
            PEOPLE,
        ),
    ] = None
    positive: Annotated[
        Several,
        option(
            "VALUE...", "A value of the --label or --known column that counts as positive.", PEOPLE
        ),
    ] = None
    category: Annotated[Several, option("COL...", "Read this column as categories.", PEOPLE)] = None
    number: Annotated[Several, option("COL...", "Read this column as numbers.", PEOPLE)] = None
    survey_weight: Annotated[
        One, option("COL", "The column with each respondent's design weight.", SURVEY)
    ] = None
    suppressed: Suppressed = None
    missing: Missing = None
    decimal: Decimal = None
    date_order: DateOrder = None
    scale: Scale = None
    encoding: Encoding = None
    columns: Columns = None

    def given(self, kind: Any) -> dict[str, Any]:
        """Return the options that were given and that are fields of the dataclass `kind`."""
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
    """Replace the command's parameter `reading` by the fields of `Reading`, for Typer to parse."""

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
        raise ValueError(
            f"{' and '.join(printed)} both name standard output. Give one of them a file name."
        )
    taken = [path for path in inputs if path]
    for name, path in given.items():
        if any(_is_same(path, other) for other in taken) and not path.is_char_device():
            raise ValueError(
                f"{name} {path} would replace a file that this command uses. Choose another name."
            )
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
    """Refuse an output name whose extension implies a format other than CSV or TSV."""
    for name, path in outputs.items():
        if path and path.suffix.lower() in NOT_WRITTEN:
            raise ValueError(
                f"{name} {path}: tables are written as .csv or .tsv. Use one of those extensions."
            )


def _is_same(path: Path, other: Path) -> bool:
    both_exist = path.exists() and other.exists()
    return path.samefile(other) if both_exist else path.resolve() == other.resolve()
