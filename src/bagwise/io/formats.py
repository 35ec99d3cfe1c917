"""Opening a table of any format."""

from collections.abc import Sequence
from pathlib import Path

from bagwise.io.delimited import open_delimited
from bagwise.io.errors import InputError
from bagwise.io.parquet import open_parquet
from bagwise.io.table import Table
from bagwise.io.workbooks import open_workbook


def open_table(path: Path, expected: Sequence[str], encoding: str | None = None) -> Table:
    """The file's content tells its format, whatever its name. `expected` names find the header."""
    if not path.is_file():
        problem = "is a folder or a pipe, not a file" if path.exists() else "does not exist"
        raise InputError(f"{path} {problem}. Give the path of a CSV, TSV, Parquet or xlsx file.")
    with path.open("rb") as file:
        start = file.read(4)
    if start == b"PAR1":
        return open_parquet(path)
    if start in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        return open_workbook(path, expected)
    return open_delimited(path, expected, encoding)
