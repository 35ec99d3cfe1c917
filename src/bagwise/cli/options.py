"""The options that several commands share, and the values that options may take."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal

import typer


def _known(encoding: str | None) -> str | None:
    try:
        "".encode(encoding or "utf-8")
    except LookupError:
        raise typer.BadParameter(f"{encoding!r} is no text encoding.") from None
    return encoding


Method = Literal["count", "lmmcm", "network", "invcal", "alter_svm", "svr_svm"]

Rows = Annotated[
    Path,
    typer.Argument(metavar="ROWS", help="One row for each individual: CSV, TSV, Parquet or xlsx."),
]
Model = Annotated[Path, typer.Argument(metavar="MODEL", help="A file that `bagwise fit` wrote.")]
Decimal = Annotated[
    Literal[".", ","] | None,
    typer.Option(metavar="CHAR", help="The decimal mark, . or , if the file does not show it."),
]
DateOrder = Annotated[
    Literal["dmy", "mdy"] | None,
    typer.Option(metavar="dmy|mdy", help="Day or month first, if the file does not show it."),
]
Encoding = Annotated[
    str | None,
    typer.Option(
        metavar="NAME", callback=_known, help="Of text files, such as cp1250, if it is misread."
    ),
]
Scale = Annotated[
    Literal["1", "100"] | None,
    typer.Option(metavar="1|100", help="Whether shares are out of 1 or out of 100, if unclear."),
]


def check_outputs(outputs: Mapping[str, Path | None], *inputs: Path | None) -> None:
    """Refuse, before any long work, an output that cannot be written or would replace an input."""
    taken = [path for path in inputs if path]
    for option, path in outputs.items():
        if path is None:
            continue
        folder = path.resolve().parent
        if path.exists() and not path.is_file():
            raise ValueError(f"{option} {path} is a folder or a device. Give the name of a file.")
        if not folder.is_dir():
            raise ValueError(f"{option} {path}: its folder does not exist. Create it first.")
        if not os.access(folder, os.W_OK):
            raise ValueError(f"{option} {path}: its folder cannot be written to. Choose another.")
        if any(_is_same(path, other) for other in taken):
            raise ValueError(f"{option} {path} would replace a file in use. Choose another name.")
        taken.append(path)


def _is_same(path: Path, other: Path) -> bool:
    both_exist = path.exists() and other.exists()
    return path.samefile(other) if both_exist else path.resolve() == other.resolve()
