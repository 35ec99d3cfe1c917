"""Open a table in any supported format."""

import csv
import re
from collections.abc import Sequence
from pathlib import Path

from bagwise.io.errors import InputError, listed
from bagwise.io.formats.columnar import open_parquet, open_stata
from bagwise.io.formats.delimited import open_delimited
from bagwise.io.formats.encodings import require_room
from bagwise.io.formats.workbooks import open_workbook
from bagwise.io.names import column_key, tidy
from bagwise.io.table import Table, Wanted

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
    path: Path,
    expected: Sequence[str],
    encoding: str | None = None,
    *,
    whole: bool = False,
    columns: str = "",
    keeps_totals: bool = False,
) -> Table:
    """Open a table, detecting its format from its content.

    The `expected` column names are used to find the header. If the table is to be read `whole`, one
    that cannot fit in memory is refused before it is parsed. `columns` are the user's own names, as
    in "A,B,,C".
    """
    wanted = Wanted(expected, _split(columns), keeps_totals)
    if not path.is_file():
        problem = "is a folder or a pipe, not a file" if path.exists() else "does not exist"
        raise InputError(
            f"{path} {problem}. Give the path of a CSV, TSV, Parquet, xlsx or Stata file."
        )
    with path.open("rb") as file:
        start = file.read(20)
    if start.startswith(b"PAR1"):
        return open_parquet(path, wanted, whole=whole)
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return open_workbook(path, wanted)
    if _STATA.match(start):
        return open_stata(path, wanted)
    for sign, kind in _NOT_READ.items():
        if start.startswith(sign):
            raise InputError(f"{path} is {kind}, which bagwise does not read. Save it as CSV.")
    if whole:
        require_room(path)
    return open_delimited(path, wanted, encoding)


def columns_by_file(lists: Sequence[str], needs: Sequence[Sequence[str]]) -> list[str]:
    """Assign a value of --columns to each file.

    A single value goes to each file whose required columns (`needs`) it names.
    """
    if len(lists) > len(needs):
        raise InputError("Give --columns at most once for each file.")
    if len(lists) in (0, len(needs)):
        return list(lists) or [""] * len(needs)
    keys = set(map(column_key, _split(lists[0])))
    serves = [keys >= set(map(column_key, names)) for names in needs]
    if not any(serves):
        raise InputError(
            f"--columns lacks some of {listed(needs[0])} for the first file, and of "
            f"{listed(needs[1])} for the second. Give it once for each; '' keeps a file's header."
        )
    return [lists[0] if is_served else "" for is_served in serves]


def _split(columns: str) -> list[str]:
    return [tidy(name) for name in next(csv.reader(columns.splitlines()), [])]
