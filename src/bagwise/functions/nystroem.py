"""Features whose inner products approximate a kernel (Williams and Seeger, 2001)."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh

from bagwise._support.memory import require_memory
from bagwise._support.threads import pieces
from bagwise.functions.kernels import RadialKernel

# Smaller eigenvalues, relative to the largest, are rounding errors of a float32 kernel.
LEAST_EIGENVALUE = 1e-7
CHUNK = 4096


@dataclass(frozen=True)
class Nystroem:
    """φ(x) = k(x, landmarks) @ basis. So ⟨w, φ⟩ has the coefficients basis @ w on the landmarks."""

    kernel: RadialKernel
    gamma: float
    landmarks: np.ndarray
    basis: np.ndarray

    @classmethod
    def on(cls, landmarks: np.ndarray, kernel: RadialKernel, gamma: float) -> "Nystroem":
        matrix = next(kernel.matrices(landmarks, [gamma]))
        return cls(kernel, gamma, landmarks, whitening(matrix))

    def features(self, rows: np.ndarray) -> np.ndarray:
        features = empty_features(len(rows), self.basis.shape[1])
        basis = self.basis.astype(np.float32)
        for part in pieces(len(rows), CHUNK):
            values = self.kernel.between(rows[part], self.landmarks, self.gamma)
            np.matmul(values, basis, out=features[part])
        return features


def whitening(matrix: np.ndarray) -> np.ndarray:
    """The matrix B with BᵀKB = I, whose columns are in decreasing order of eigenvalue."""
    values, vectors = eigh(matrix.astype(np.float64), driver="evd")
    kept = values > LEAST_EIGENVALUE * values[-1]
    return (vectors[:, kept] / np.sqrt(values[kept]))[:, ::-1]


def choose_landmarks(rows: np.ndarray, rank: int, random: np.random.RandomState) -> np.ndarray:
    return rows[np.sort(random.permutation(len(rows))[:rank])].astype(np.float64)


def systematic_landmarks(
    rows: np.ndarray, weights: np.ndarray, rank: int, random: np.random.RandomState
) -> np.ndarray:
    """Draw a systematic sample of people, who are sorted by a random projection of their features.

    The sample does not depend on the order of the rows, nor on whether a row is weighted or
    repeated.
    """
    projection = rows @ np.asarray(random.normal(size=rows.shape[1]), rows.dtype)
    order, people = np.argsort(projection, kind="stable"), weights.sum()
    count = min(rank, max(np.count_nonzero(weights), round(people)))
    steps = (np.arange(count) + random.uniform(0.25, 0.75)) * people / count
    return rows[order[np.searchsorted(weights[order].cumsum(), steps)]].astype(np.float64)


def empty_features(n_rows: int, rank: int) -> np.ndarray:
    require_memory(4 * n_rows * rank, f"Rank {rank:,} on {n_rows:,} rows", "Lower the rank.")
    return np.empty((n_rows, rank), dtype=np.float32)
