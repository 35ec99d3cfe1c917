"""From what a user passes to the scaled rows that a method learns from."""

import hashlib
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils import check_array

from bagwise.bags import BagLabels, Observations
from bagwise.features.columns import Encoder
from bagwise.features.scaling import MAX_SAMPLE, Scaler, sample_of


def prepare(
    X: ArrayLike, scaling: str | None, *, compact: bool, warn: bool, owner: Any = None
) -> tuple[Encoder | None, Scaler, np.ndarray]:
    """Fit the encoder, if X is a data frame, and the scaler; and apply them to a copy.

    With `compact`, a long data frame becomes float32. It does so only once it is scaled, since
    float32 cannot tell apart the raw values of a column with a large offset, such as timestamps.
    """
    if not isinstance(X, pd.DataFrame):
        rows = copy_of(X, owner)
        scaler = Scaler.fit(rows, scaling)
        return None, scaler, scaler.apply(rows)
    encoder = Encoder.fit(X, warn=warn)
    if not (compact and scaling and len(X) > MAX_SAMPLE):
        rows = encoder.transform(X)
        scaler = Scaler.fit(rows, scaling)
        return encoder, scaler, scaler.apply(rows)
    scaler = Scaler.fit(encoder.transform(X.iloc[sample_of(len(X))]), scaling)
    rows = encoder.zeros(len(X), np.float32)
    for start in range(0, len(X), MAX_SAMPLE):
        part = slice(start, start + MAX_SAMPLE)
        rows[part] = scaler.apply(encoder.transform(X.iloc[part]))
    return encoder, scaler, rows


def copy_of(X: ArrayLike, owner: Any = None) -> np.ndarray:
    """A checked array that is ours to scale."""
    return check_array(X, dtype=np.float64, order="C", copy=True, estimator=owner, input_name="X")


def digest(X: ArrayLike, bags: Observations | BagLabels) -> str:
    """Enough of the training data to tell it from other data: the bags, and some hundred rows."""
    table = X.iloc if isinstance(X, pd.DataFrame) else np.asarray(X)
    some_rows = np.asarray(table[:: 1 + len(bags.index) // 100]).tolist()
    content = repr(some_rows).encode() + bags.index.tobytes() + bags.y.tobytes()
    return hashlib.sha256(content).hexdigest()
