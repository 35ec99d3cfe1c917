"""Splitting a sparse matrix into its well-filled columns and its mostly zero ones (the codes)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array

NARROW = 200  # a matrix with no more columns is taken as dense
DENSE_SHARE = 1 / 8  # and so is a column that is filled in this share of the rows


@dataclass(frozen=True)
class SparseEncoder:
    dense: np.ndarray  # the positions of the dense columns
    rest: np.ndarray  # the positions of the codes
    scale: np.ndarray  # each code's largest absolute value, by which it is divided

    @classmethod
    def fit(cls, X: csr_array, *, scaled: bool) -> "SparseEncoder":
        filled = np.bincount(X.indices[X.data != 0], minlength=X.shape[1])
        is_dense = (filled >= DENSE_SHARE * X.shape[0]) | (X.shape[1] <= NARROW)
        largest = abs(X).max(axis=0).toarray().ravel()[~is_dense]
        scale = np.where(scaled & (largest > 0), largest, 1.0)
        return cls(np.flatnonzero(is_dense), np.flatnonzero(~is_dense), scale)

    def transform(self, X: Any, *, warn: bool = False) -> np.ndarray:
        return X[:, self.dense].toarray()

    def codes(self, X: Any, *, warn: bool = False) -> csr_array:
        return csr_array(X[:, self.rest].multiply(1 / self.scale))
