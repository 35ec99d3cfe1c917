"""Converting a user's X to the scaled rows on which a method is fitted."""

import hashlib
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import csr_array, issparse
from sklearn.utils import _safe_indexing, check_array

from bagwise._support.threads import pieces
from bagwise.bags import BagLabels, Observations
from bagwise.features.columns import Encoder
from bagwise.features.scaling import MAX_SAMPLE, Scaler, sample_of
from bagwise.features.sparse import SparseEncoder

CHUNK = 8192  # rows that are encoded and scaled at once, while they are in the cache


class Rows(NamedTuple):
    """The input of a method that accepts sparse data. Other methods get only `dense`."""

    dense: np.ndarray
    codes: csr_array


def as_table(X: Any, owner: Any = None, *, sparse: bool = False) -> Any:
    """A pandas frame, a sparse matrix if that is allowed, or else a checked copy as an array."""
    if isinstance(X, pd.DataFrame):
        return X
    if hasattr(X, "to_pandas"):  # a frame of Polars or Arrow
        return X.to_pandas()
    accepted = "csr" if sparse else False
    X = check_array(
        X, accepted, dtype=np.float64, order="C", copy=True, estimator=owner, input_name="X"
    )
    return csr_array(X) if issparse(X) else X


def prepare(
    table: Any, scaling: str | None, weights: np.ndarray | None = None, *, large: bool, warn: bool
) -> tuple[Any, Scaler, Any]:
    """Fit an encoder, unless the table is an array, and a scaler; and apply them.

    A method for `large` data gets `Rows`, which are float32 for a data frame with many rows. The
    conversion comes after scaling, because float32 cannot resolve raw values such as timestamps.
    """
    encoder: Any = None
    if isinstance(table, pd.DataFrame):
        encoder = Encoder.fit(table, weights, warn=warn, sparse=large)
    elif issparse(table):
        encoder = SparseEncoder.fit(table, scaled=scaling is not None)
    if large and scaling and isinstance(encoder, Encoder) and len(table) > MAX_SAMPLE:
        some = sample_of(len(table))
        scaler = Scaler.fit(
            encoder.transform(table.iloc[some]), scaling, None if weights is None else weights[some]
        )
        rows = encoder.zeros(len(table), np.float32)
        for part in pieces(len(table), CHUNK):
            rows[part] = scaler.apply(encoder.transform(table.iloc[part]))
    else:
        rows = encoder.transform(table) if encoder else table
        scaler = Scaler.fit(rows, scaling, weights)
        scaler.apply(rows)
    return encoder, scaler, with_codes(rows, encoder, table, warn=False) if large else rows


def with_codes(rows: np.ndarray, encoder: Any, table: Any, *, warn: bool) -> Rows:
    return Rows(rows, encoder.codes(table, warn=warn) if encoder else csr_array((len(rows), 0)))


def n_rows_of(X: Any) -> int:
    return X.shape[0] if hasattr(X, "shape") else len(X)


def digest(X: ArrayLike, bags: Observations | BagLabels) -> str:
    """A hash that identifies the training data, from the bags and about a hundred of the rows."""
    table = X.tocsr() if issparse(X) else X if hasattr(X, "columns") else np.asarray(X)  # type: ignore[union-attr]
    some = _safe_indexing(table, np.arange(0, len(bags.index), 1 + len(bags.index) // 100))
    some_rows = np.asarray(some.sum(axis=1) if issparse(some) else some).tolist()
    content = repr(some_rows).encode() + bags.index.tobytes() + bags.y.tobytes()
    return hashlib.sha256(content).hexdigest()
