"""Spreadsheets in the formats xlsx, xls and ods."""

import datetime
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import IO, Any

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from bagwise._support.memory import SURELY_FREE, require_memory
from bagwise.io.errors import InputError, listed, quoted, warn
from bagwise.io.formats.header import Record, find_header
from bagwise.io.formats.layout import table_of
from bagwise.io.table import Table, Wanted

BYTES_A_CELL = 32
DAY = datetime.timedelta(days=1)
HINT = "Save the sheet as CSV."
_DAMAGED = (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError)
_EXTENT = re.compile(rb'<(?:\w+:)?dimension ref="\w+:([A-Z]+)(\d+)"')
_FILLED = re.compile(rb'[<:]c [^>]*?\br="([A-Z]+)(\d+)"[^>]*(?<!/)>(?!</)')


def open_workbook(path: Path, wanted: Wanted) -> Table:
    """Open the visible sheet with most of the expected names. Ties go to the longest."""
    try:
        _require_room(path)
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        sheets = [book.get_sheet_by_name(name) for name in shown]
    except _DAMAGED as error:
        raise InputError(
            f"{path} cannot be read as a workbook: {error}. If it is an archive, unpack it; "
            "if it has a password, remove that; if it is damaged, save it again."
        ) from None
    found = [
        (sheet, header)
        for sheet in sheets
        if sheet.start
        and (header := find_header(_records(sheet, set()), wanted.expected, wanted.own_names))
    ]
    if not found:
        raise InputError(f"{path} is empty.")
    sheet, header = max(found, key=lambda pair: (pair[1].matches, pair[0].height))
    rivals = [s.name for s, h in found if s is not sheet and h.matches == header.matches > 0]
    if rivals:
        warn(
            f"{path}: only sheet {quoted(sheet.name)} is read, not {listed(rivals)}. "
            "To use another, save it as a file of its own."
        )
    title = f"{path}, sheet {quoted(sheet.name)}" if len(sheets) > 1 else str(path)
    typed: set[int] = set()
    return table_of(title, header, wanted, partial(_records, sheet, typed), typed=typed)


def _require_room(path: Path) -> None:
    """Check the memory. A sheet is held whole up to its last cell, including empty cells."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        require_memory(sum(m.file_size for m in archive.infolist()), f"Reading {path}", HINT)
        for name in archive.namelist():
            if name.startswith("xl/worksheets/"):
                with archive.open(name) as member:
                    # The extent that a sheet declares includes cells that have only a format.
                    claim = _EXTENT.findall(start := member.read(4096))
                    if not claim or _extent(claim)[0] > SURELY_FREE:
                        n_bytes, corner = _extent(_filled_cells(start, member))
                        require_memory(n_bytes, f"{path}, whose values reach to {corner},", HINT)


def _filled_cells(text: bytes, member: IO[bytes]) -> Iterator[tuple[bytes, bytes]]:
    while text:
        yield from _FILLED.findall(text + (more := member.read(2**20))[:1000])
        text = more


def _extent(cells: Iterable[tuple[bytes, bytes]]) -> tuple[int, str]:
    """Return the memory for a sheet that includes these cells, and the address of its last cell."""
    columns, height = {b"A"}, 1
    for column, row in cells:
        columns.add(column)
        height = max(height, int(row))
    last = max(columns, key=lambda letters: (len(letters), letters))
    width = sum((letter - 64) * 26**at for at, letter in enumerate(last[::-1]))
    return BYTES_A_CELL * width * height, f"{last.decode()}{height}"


def _records(sheet: CalamineSheet, typed: set[int]) -> Iterator[Record]:
    for line, cells in enumerate(sheet.iter_rows(), 1):
        cells = [cell / DAY if isinstance(cell, datetime.timedelta) else cell for cell in cells]
        typed.update(at for at, cell in enumerate(cells) if isinstance(cell, float) and cell % 1)
        yield line, [cell if isinstance(cell, str) else _text(cell) for cell in cells]


def _text(cell: Any) -> str:
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    if isinstance(cell, datetime.datetime) and cell.time() == datetime.time():
        return str(cell.date())
    return str(cell)
