"""Parquet files."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from bagwise.io.errors import InputError
from bagwise.io.names import tidy
from bagwise.io.table import Piece, Table, rows_in_a_piece


def open_parquet(path: Path) -> Table:
    with _opened(path) as file:
        schema = file.schema_arrow
    names = ["" if name.startswith("__index_level_") else tidy(name) for name in schema.names]
    typed = {
        place
        for place, kind in enumerate(schema.types)
        if pa.types.is_floating(kind) or pa.types.is_decimal(kind)
    }
    return Table(str(path), names, lambda: _pieces(path, len(names)), typed=typed)


def _pieces(path: Path, width: int) -> Iterator[Piece]:
    first = 1
    with _opened(path) as file:
        for batch in file.iter_batches(rows_in_a_piece(width), use_threads=False):
            lines = np.arange(first, first + len(batch))
            yield Piece([pa.chunked_array([_texts(column)]) for column in batch.columns], lines)
            first += len(batch)


def _texts(column: pa.Array) -> pa.Array:
    """Numbers become their shortest exact text, so that one reader serves every format."""
    try:
        texts = column.cast(pa.string())
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):  # lists, records and raw bytes
        values = column.to_pylist()
        texts = pa.array([None if value is None else str(value) for value in values], pa.string())
    return texts.fill_null("")


@contextmanager
def _opened(path: Path) -> Iterator[pq.ParquetFile]:
    with path.open("rb") as file:
        try:
            yield pq.ParquetFile(
                file, buffer_size=2**16, pre_buffer=False, page_checksum_verification=True
            )
        except (pa.ArrowException, OSError, UnicodeError) as error:
            raise InputError(f"{path} is damaged or cut off. Copy it again. ({error})") from None
