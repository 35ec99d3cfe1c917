"""Scores that are linear in fixed features: dense ones, a constant, and sparse codes."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bagwise.functions.blended_kernel import BlendedKernel
from bagwise.functions.kernels import scale_gamma
from bagwise.functions.nystroem import empty_features, spread_landmarks
from bagwise.solvers import thin


@dataclass(frozen=True)
class Design:
    """Coefficients lie along their last axis: one for each dense column, and then for each code."""

    dense: np.ndarray  # centred, but for the last column, which is 1
    codes: Any  # a sparse matrix, which may have no columns
    variances: np.ndarray  # of the dense features
    kernel: BlendedKernel | None  # None if the features are the rows themselves
    basis: np.ndarray  # of the kernel's features; or what each column is multiplied by
    centre: np.ndarray

    @classmethod
    def linear(cls, rows: np.ndarray, codes: Any, weights: np.ndarray) -> "Design":
        """With a total variance of 1, so that a penalty means what it does for the kernel."""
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
    ) -> "Design":
        """The `most` leading principal components of the kernel on `rank` rows."""
        if not rows.shape[1]:
            return cls.linear(rows, codes, weights)
        landmarks = spread_landmarks(rows, weights, rank, random)
        if gamma == "auto":
            gamma = scale_gamma(landmarks - landmarks.mean(axis=0)) / 2
        kernel = BlendedKernel.on(landmarks, float(gamma))
        basis, centre, variances = kernel.components(most)
        dense = empty_features(len(rows), len(centre) + 1)
        kernel.project(rows, basis, centre, dense[:, :-1])
        dense[:, -1] = 1
        return cls(dense, codes, variances, kernel, basis, centre)

    @property
    def n_dense(self) -> int:
        return self.dense.shape[1]

    def scores(self, coefs: np.ndarray) -> np.ndarray:
        """For coefficients of shape (..., features), scores of shape (..., rows)."""
        flat = coefs.reshape(-1, coefs.shape[-1])
        scores = thin.times(self.dense, flat[:, : self.n_dense])
        if self.codes.shape[1]:
            scores += flat[:, self.n_dense :] @ self.codes.T
        return scores.reshape(*coefs.shape[:-1], -1)

    def gradients(self, slopes: np.ndarray) -> np.ndarray:
        """The transpose of `scores`."""
        flat = slopes.reshape(-1, slopes.shape[-1])
        parts = [thin.transposed_times(self.dense, flat)]
        parts += [flat @ self.codes] if self.codes.shape[1] else []
        return np.hstack(parts, dtype=float).reshape(*slopes.shape[:-1], -1)

    def function(self, coefs: np.ndarray) -> "Function":
        """The same function of any rows. Coefficients of shape (..., features) give several."""
        own, codes = coefs[..., : self.n_dense - 1], coefs[..., self.n_dense :]
        weights = own @ self.basis.T if self.kernel else own * self.basis
        return Function(weights, coefs[..., self.n_dense - 1] - own @ self.centre, codes)


@dataclass(frozen=True)
class Function:
    """Weights on the kernel's landmarks, or else on the scaled features; and on the codes."""

    weights: np.ndarray
    intercept: np.ndarray
    codes: np.ndarray

    def __getitem__(self, some: slice) -> "Function":
        return Function(self.weights[some], self.intercept[some], self.codes[some])

    def scores(self, kernel: BlendedKernel | None, rows: np.ndarray, codes: Any) -> np.ndarray:
        """Of shape (rows, ...)."""
        count = np.size(self.intercept)
        weights = self.weights.reshape(count, -1).T
        scores = kernel.scores(rows, weights) if kernel else rows @ weights
        if self.codes.size:
            scores += codes @ self.codes.reshape(count, -1).T
        return scores.reshape(len(rows), *np.shape(self.intercept)) + self.intercept
