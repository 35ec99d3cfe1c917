"""The design matrix: dense features, a constant column, and sparse codes.

Codes are the columns that stay sparse: the one-hot indicators of a category with very many levels,
and the mostly zero columns of a wide sparse matrix. They always enter linearly.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bagwise.functions.blended_kernel import BlendedKernel
from bagwise.functions.kernels import scale_gamma
from bagwise.functions.nystroem import empty_features, systematic_landmarks
from bagwise.functions.priors import PRIORS, Priors
from bagwise.solvers import thin


@dataclass(frozen=True)
class Design:
    """Coefficients lie along the last axis: one for each dense column, then one for each code."""

    dense: np.ndarray  # centred features, and a last column of ones
    codes: Any  # a sparse matrix, which may have no columns
    variances: np.ndarray  # of the dense features; for a kernel, its eigenvalues
    kernel: BlendedKernel | None  # None for a linear design
    basis: np.ndarray  # maps kernel values to features; for a linear design, each column's factor
    centre: np.ndarray  # subtracted from the features after that

    @classmethod
    def linear(cls, rows: np.ndarray, codes: Any, weights: np.ndarray) -> "Design":
        """Scale the features to a total variance of 1, which is about that of a kernel."""
        shares = (weights / weights.sum()).astype(rows.dtype)
        dense, centre = np.ones((len(rows), rows.shape[1] + 1), rows.dtype), shares @ rows
        features = np.subtract(rows, centre, out=dense[:, :-1])
        variances = np.einsum("i,ij,ij->j", shares, features, features, dtype=np.float64)
        factor = 1 / np.sqrt(variances.sum() or 1.0)
        features *= factor
        basis = np.full(len(centre), factor)
        return cls(dense, codes, variances * factor**2, None, basis, centre * factor)

    @classmethod
    def of_kernel(
        cls,
        rows: np.ndarray,
        codes: Any,
        weights: np.ndarray,
        *,
        gamma: float | str,
        rank: int,
        most: int,
        random: np.random.RandomState,
        priors: Priors = PRIORS,
    ) -> "Design":
        """Nyström features: up to `most` kernel principal components, on `rank` landmark rows."""
        if not rows.shape[1]:
            return cls.linear(rows, codes, weights)
        landmarks = systematic_landmarks(rows, weights, rank, random)
        if gamma == "auto":
            gamma = priors.gamma_factor * scale_gamma(landmarks - landmarks.mean(axis=0))
        kernel = BlendedKernel.on(landmarks, float(gamma), priors.additive_variance)
        basis, centre, variances = kernel.components(most)
        dense = empty_features(len(rows), len(centre) + 1)
        kernel.project(rows, basis, centre, dense[:, :-1])
        dense[:, -1] = 1
        return cls(dense, codes, variances, kernel, basis, centre)

    @property
    def n_dense(self) -> int:
        return self.dense.shape[1]

    @property
    def intercept_column(self) -> int:
        return self.n_dense - 1

    def scores(self, coefs: np.ndarray) -> np.ndarray:
        """For coefficients of shape (..., features), scores of shape (..., rows)."""
        flat = coefs.reshape(-1, coefs.shape[-1])
        scores = thin.times(self.dense, flat[:, : self.n_dense])
        if self.codes.shape[1]:
            scores += flat[:, self.n_dense :] @ self.codes.T
        return scores.reshape(*coefs.shape[:-1], -1)

    def gradients(self, score_gradients: np.ndarray) -> np.ndarray:
        """Convert gradients with respect to the scores to gradients with respect to `coefs`."""
        flat = score_gradients.reshape(-1, score_gradients.shape[-1])
        parts = [thin.transposed_times(self.dense, flat)]
        if self.codes.shape[1]:
            parts.append(flat @ self.codes)
        return np.hstack(parts, dtype=float).reshape(*score_gradients.shape[:-1], -1)

    def function(self, coefs: np.ndarray) -> "Function":
        """The function that gives these coefficients' scores for new rows."""
        dense, codes = coefs[..., : self.intercept_column], coefs[..., self.n_dense :]
        weights = dense @ self.basis.T if self.kernel else dense * self.basis
        return Function(weights, coefs[..., self.intercept_column] - dense @ self.centre, codes)


@dataclass(frozen=True)
class Function:
    """A linear or kernel function, or an array of them with the shape of `intercept`.

    The names of the fields are part of the model file's format.
    """

    weights: np.ndarray  # the coefficients of the kernel's landmarks, or of the scaled features
    intercept: np.ndarray
    codes: np.ndarray  # the coefficients of the codes

    def __getitem__(self, some: slice) -> "Function":
        return Function(self.weights[some], self.intercept[some], self.codes[some])

    def scores(self, kernel: BlendedKernel | None, rows: np.ndarray, codes: Any) -> np.ndarray:
        """Evaluate every function at these rows. The result has the shape (rows, ...)."""
        count = np.size(self.intercept)
        weights = self.weights.reshape(count, -1).T
        scores = kernel.scores(rows, weights) if kernel else rows @ weights
        if self.codes.size:
            scores += codes @ self.codes.reshape(count, -1).T
        return scores.reshape(len(rows), *np.shape(self.intercept)) + self.intercept
