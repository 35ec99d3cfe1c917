"""Opening a table of any format."""

import re
from collections.abc import Sequence
from pathlib import Path

from bagwise.io.delimited import open_delimited
from bagwise.io.encodings import require_room
from bagwise.io.errors import InputError
from bagwise.io.parquet import open_parquet
from bagwise.io.stata import open_stata
from bagwise.io.table import Table
from bagwise.io.workbooks import open_workbook

_STATA = re.compile(rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01")
_NOT_READ = {
    b"$FL": "an SPSS file",
    bytes(12) + b"\xc2\xea\x81\x60": "a SAS file",
    b"HEADER RECORD*******": "a SAS transport file",
    b"ARROW1": "a Feather file",
    b"SQLite format 3": "an SQLite database",
    b"%PDF-": "a PDF document",
}


def open_table(
    path: Path, expected: Sequence[str], encoding: str | None = None, *, whole: bool = False
) -> Table:
    """The file's content tells its format, whatever its name. `expected` names find the header.

    If it is to be read `whole`, one that cannot fit in memory is refused before it is parsed.
    """
    if not path.is_file():
        problem = "is a folder or a pipe, not a file" if path.exists() else "does not exist"
        raise InputError(
            f"{path} {problem}. Give the path of a CSV, TSV, Parquet, xlsx or Stata file."
        )
    with path.open("rb") as file:
        start = file.read(20)
    if start.startswith(b"PAR1"):
        return open_parquet(path, whole=whole)
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return open_workbook(path, expected)
    if _STATA.match(start):
        return open_stata(path)
    for sign, kind in _NOT_READ.items():
        if start.startswith(sign):
            raise InputError(f"{path} is {kind}, which bagwise does not read. Save it as CSV.")
    if whole:
        require_room(path)
    return open_delimited(path, expected, encoding)
