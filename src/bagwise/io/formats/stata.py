"""Stata files."""

import io
import struct
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from bagwise._support.memory import require_memory
from bagwise.io.errors import InputError
from bagwise.io.formats.parquet import as_texts
from bagwise.io.table import TOO_LARGE, Piece, Table, Wanted, require_few_columns

GROWTH = 4  # from the file to its data frame and its text


def open_stata(path: Path, wanted: Wanted) -> Table:
    """A value with a label is read as its label, as Stata shows and exports it."""
    require_memory(GROWTH * path.stat().st_size, f"Reading {path}", TOO_LARGE)
    content = path.read_bytes()
    try:
        if content.startswith(b"<") and b"</stata_dta>" not in content[-100:]:
            raise ValueError("it is cut off")  # pandas would only lose the labels
        with pd.read_stata(io.BytesIO(content), iterator=True) as reader:
            require_few_columns(str(path), len(reader.variable_labels()))
            for labels in reader.value_labels().values():
                _tell_apart(labels)
            frame = reader.read()
    except InputError:
        raise
    except (ValueError, LookupError, OSError, StopIteration, struct.error) as error:
        cause = " ".join(str(error).split()).partition(". ")[0]
        raise InputError(
            f"{path} cannot be read as a Stata file ({cause}). Copy it again, or export it as CSV."
        ) from None

    def pieces() -> Iterator[Piece]:
        columns = [pa.chunked_array([_texts(values)]) for _, values in frame.items()]
        yield Piece(columns, np.arange(1, len(frame) + 1))

    typed = {place for place, kind in enumerate(frame.dtypes) if kind.kind == "f"}
    return Table(
        str(path),
        wanted.names_for(str(path), list(frame)),
        pieces,
        typed=typed,
        has_own_names=bool(wanted.own_names),
    )


def _tell_apart(labels: dict[int, str]) -> None:
    """Codes that share a label get their number after it."""
    uses = Counter(labels.values())
    labels |= {code: f"{label} ({code})" for code, label in labels.items() if uses[label] > 1}


def _texts(values: pd.Series) -> pa.Array:
    if isinstance(values.dtype, pd.CategoricalDtype):  # labels, and numbers that have none
        values = values.map(str, na_action="ignore").astype(object)
    return as_texts(pa.array(values.to_numpy(), from_pandas=True))
