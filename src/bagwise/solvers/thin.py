"""Products of a tall matrix with a few vectors. BLAS would copy the matrix, doubling the time."""

import numpy as np

from bagwise._support.threads import LONG, pieces, shared
from bagwise.solvers.compiled import reordered

MOST_VECTORS = 8
BLOCK = 256  # rows that are summed in the matrix's own precision


def times(matrix: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """vectors @ matrix.T, in float64."""
    vectors = np.ascontiguousarray(vectors, matrix.dtype)
    if len(vectors) > MOST_VECTORS:
        return (vectors @ matrix.T).astype(float)
    out, parts = np.empty((len(vectors), len(matrix))), pieces(len(matrix), LONG)
    shared(lambda part: _times(matrix[part], vectors, out, part.start), parts, len(matrix))
    return out


def transposed_times(matrix: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """vectors @ matrix."""
    if len(vectors) > MOST_VECTORS:
        return np.ascontiguousarray(vectors, matrix.dtype) @ matrix

    def product(part: slice) -> np.ndarray:
        return _transposed_times(matrix[part], np.ascontiguousarray(vectors[:, part], matrix.dtype))

    products = shared(product, pieces(len(matrix), LONG), len(matrix))
    return sum(products, np.zeros((len(vectors), matrix.shape[1])))


@reordered
def _times(matrix: np.ndarray, vectors: np.ndarray, out: np.ndarray, start: int) -> None:
    for row in range(len(matrix)):
        for vector in range(len(vectors)):
            total = matrix.dtype.type(0)
            for column in range(matrix.shape[1]):
                total += matrix[row, column] * vectors[vector, column]
            out[vector, start + row] = total


@reordered
def _transposed_times(matrix: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    out = np.zeros((len(vectors), matrix.shape[1]))
    for start in range(0, len(matrix), BLOCK):
        part = np.zeros(out.shape, matrix.dtype)
        for row in range(np.uint64(start), np.uint64(min(start + BLOCK, len(matrix)))):
            for vector in range(len(vectors)):
                factor = vectors[vector, row]
                if factor != 0:  # it is 0 for a row that is held out
                    for column in range(matrix.shape[1]):
                        part[vector, column] += factor * matrix[row, column]
        for vector, column in np.ndindex(out.shape):
            out[vector, column] += part[vector, column]
    return out
