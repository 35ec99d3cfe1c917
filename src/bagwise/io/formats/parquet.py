"""Parquet files."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from bagwise.io.errors import InputError
from bagwise.io.names import tidy
from bagwise.io.table import (
    TOO_LARGE,
    Piece,
    Table,
    Wanted,
    require_few_cells,
    require_few_columns,
    rows_in_a_piece,
)

TICKS_IN_A_DAY = {"s": 864e2, "ms": 864e5, "us": 864e8, "ns": 864e11}


def open_parquet(path: Path, wanted: Wanted, *, whole: bool) -> Table:
    with _opened(path) as file:
        schema, n_rows = file.schema_arrow, file.metadata.num_rows
    require_few_columns(str(path), len(schema))
    require_few_cells(str(path), n_rows * len(schema) * whole)
    ticks = {
        place: TICKS_IN_A_DAY[kind.unit]
        for place, kind in enumerate(schema.types)
        if pa.types.is_duration(kind)
    }
    names = ["" if name.startswith("__index_level_") else tidy(name) for name in schema.names]
    names = wanted.names_for(str(path), names)
    typed = {
        place
        for place, kind in enumerate(schema.types)
        if pa.types.is_floating(kind) or pa.types.is_decimal(kind) or place in ticks
    }
    return Table(
        str(path),
        names,
        lambda: _pieces(path, len(names)),
        typed=typed,
        has_own_names=bool(wanted.own_names),
        ticks=ticks,
    )


def _pieces(path: Path, width: int) -> Iterator[Piece]:
    first = 1
    with _opened(path) as file:
        for batch in file.iter_batches(rows_in_a_piece(width), use_threads=False):
            lines = np.arange(first, first + len(batch))
            yield Piece([pa.chunked_array([as_texts(column)]) for column in batch.columns], lines)
            first += len(batch)


def as_texts(column: pa.Array) -> pa.Array:
    """Numbers become their shortest exact text, so that one reader serves every format."""
    if pa.types.is_duration(column.type):  # in days, as a workbook and the library count them
        ticks = column.cast(pa.int64()).cast(pa.float64(), safe=False)
        column = pc.divide(ticks, TICKS_IN_A_DAY[column.type.unit])
    try:
        texts = column.cast(pa.string())
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):  # lists, records and raw bytes
        values = column.to_pylist()
        texts = pa.array([None if value is None else str(value) for value in values], pa.string())
    if pa.types.is_floating(column.type) and column.type.bit_width > 16:
        texts = _without_exponents(column, texts)
    return texts.fill_null("")


def _without_exponents(numbers: pa.Array, texts: pa.Array) -> pa.Array:
    """A whole number may be an id, so it is 36061000100, and not 3.60610001e+10."""
    is_long = pc.and_(pc.match_substring(texts, "e+"), pc.less(pc.abs(numbers), 2.0**53))
    chosen = pc.and_(is_long, pc.equal(pc.floor(numbers), numbers)).fill_null(False)
    digits = numbers.filter(chosen).cast(pa.int64()).cast(pa.string())
    return pc.replace_with_mask(texts, chosen, digits)


@contextmanager
def _opened(path: Path) -> Iterator[pq.ParquetFile]:
    with path.open("rb") as file:
        try:
            yield pq.ParquetFile(
                file, buffer_size=2**16, pre_buffer=False, page_checksum_verification=True
            )
        except MemoryError:
            raise MemoryError(f"{path} expands to more than the free memory. {TOO_LARGE}") from None
        except (pa.ArrowException, OSError, UnicodeError) as error:
            raise InputError(f"{path} is damaged or cut off. Copy it again. ({error})") from None
