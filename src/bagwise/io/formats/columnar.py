"""Files that store typed columns: Parquet and Stata."""

import io
import struct
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from bagwise._support.memory import require_memory
from bagwise.io.errors import InputError
from bagwise.io.names import tidy
from bagwise.io.table import TOO_LARGE, Chunk, Table, Wanted, require_within_limits, rows_in_a_chunk

TICKS_IN_A_DAY = {"s": 864e2, "ms": 864e5, "us": 864e8, "ns": 864e11}
GROWTH = 4  # the memory for a Stata file's data frame and text, as a multiple of its size


def open_parquet(path: Path, wanted: Wanted, *, whole: bool) -> Table:
    with _opened(path) as file:
        schema, n_rows = file.schema_arrow, file.metadata.num_rows
    require_within_limits(str(path), len(schema), n_rows if whole else 0)

    def batches() -> Iterator[pa.RecordBatch]:
        with _opened(path) as file:
            yield from file.iter_batches(rows_in_a_chunk(len(schema)), use_threads=False)

    return _table(str(path), wanted, schema, batches)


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


def open_stata(path: Path, wanted: Wanted) -> Table:
    """Open a Stata file.

    A labelled value is read as its label, as Stata displays and exports it.
    """
    require_memory(GROWTH * path.stat().st_size, f"Reading {path}", TOO_LARGE)
    content = path.read_bytes()
    try:
        if content.startswith(b"<") and b"</stata_dta>" not in content[-100:]:
            raise ValueError("it is cut off")  # pandas would silently drop the labels
        with pd.read_stata(io.BytesIO(content), iterator=True) as reader:
            require_within_limits(str(path), len(reader.variable_labels()))
            for labels in reader.value_labels().values():
                _disambiguate(labels)
            frame = reader.read()
    except InputError:
        raise
    except (ValueError, LookupError, OSError, StopIteration, struct.error) as error:
        cause = " ".join(str(error).split()).partition(". ")[0]
        raise InputError(
            f"{path} cannot be read as a Stata file ({cause}). Copy it again, or export it as CSV."
        ) from None
    # These may mix labels and unlabelled numbers.
    for name, values in frame.select_dtypes("category").items():
        frame[name] = values.map(str, na_action="ignore").astype(object)
    stored = pa.Table.from_pandas(frame, preserve_index=False)
    return _table(str(path), wanted, stored.schema, stored.to_batches)


def _disambiguate(labels: dict[int, str]) -> None:
    """Append the code to each label that several codes share."""
    uses = Counter(labels.values())
    labels |= {code: f"{label} ({code})" for code, label in labels.items() if uses[label] > 1}


def _table(
    title: str, wanted: Wanted, schema: pa.Schema, batches: Callable[[], Iterable[pa.RecordBatch]]
) -> Table:
    def chunks() -> Iterator[Chunk]:
        first = 1
        for batch in batches():
            lines = np.arange(first, first + len(batch))
            yield Chunk([pa.chunked_array([_as_texts(column)]) for column in batch.columns], lines)
            first += len(batch)

    names = ["" if name.startswith("__index_level_") else tidy(name) for name in schema.names]
    typed, ticks = set(), {}
    for place, kind in enumerate(schema.types):
        if pa.types.is_duration(kind):
            ticks[place] = TICKS_IN_A_DAY[kind.unit]
        if pa.types.is_floating(kind) or pa.types.is_decimal(kind) or place in ticks:
            typed.add(place)
    names, has_own_names = wanted.names_for(title, names), bool(wanted.own_names)
    return Table(title, names, chunks, typed=typed, ticks=ticks, has_own_names=has_own_names)


def _as_texts(column: pa.Array) -> pa.Array:
    """Convert a column to text, so that one reader serves every format.

    Numbers become their shortest exact representation.
    """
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
    """Write whole numbers in full, since they may be ids: 36061000100, not 3.60610001e+10."""
    is_long = pc.and_(pc.match_substring(texts, "e+"), pc.less(pc.abs(numbers), 2.0**53))
    chosen = pc.and_(is_long, pc.equal(pc.floor(numbers), numbers)).fill_null(False)
    digits = numbers.filter(chosen).cast(pa.int64()).cast(pa.string())
    return pc.replace_with_mask(texts, chosen, digits)
