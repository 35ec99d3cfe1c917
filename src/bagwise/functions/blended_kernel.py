"""The sum of a Gaussian kernel and an additive kernel, in a low-rank (Nyström) approximation.

The Gaussian kernel can fit interactions. The additive kernel fits a smooth function of each feature
on its own, as a generalised additive model does, which takes far fewer bags.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh

from bagwise._support.threads import pieces, shared
from bagwise.functions.kernels import GAUSSIAN, LEAST_EXPONENT
from bagwise.functions.nystroem import CHUNK, LEAST_EIGENVALUE

KNOTS = np.linspace(-2, 2, 7)  # the centres of the radial basis functions, in standard deviations


@dataclass(frozen=True)
class BlendedKernel:
    """k(x, x′) = exp(−γ‖x − x′‖²) + ⟨a(x), a(x′)⟩, between any row and the landmarks.

    a(x) holds the features themselves and, for each feature with more than two values, a Gaussian
    radial basis function at every knot. Such a feature is itself standardised and halved. The
    fields' names are part of the model file's format.
    """

    gamma: float
    landmarks: np.ndarray
    curved: np.ndarray  # the numbers of the features that have basis functions
    mean: np.ndarray  # the means of those features
    spread: np.ndarray  # and their standard deviations
    centre: np.ndarray  # subtracted from a(x), to give it the mean 0 on the landmarks
    weight: float  # then multiplies a(x), to give the additive kernel its variance

    @classmethod
    def on(cls, landmarks: np.ndarray, gamma: float, additive_variance: float) -> "BlendedKernel":
        curved = np.flatnonzero([len(np.unique(column)) > 2 for column in landmarks.T])
        mean, sd = landmarks[:, curved].mean(axis=0), landmarks[:, curved].std(axis=0)
        raw = cls(gamma, landmarks, curved, mean, sd, np.zeros(1), 1.0)._additive(landmarks)
        weight = np.sqrt(additive_variance / (raw.var(axis=0).sum() or 1.0))
        return cls(gamma, landmarks, curved, mean, sd, raw.mean(axis=0), float(weight))

    def components(self, most: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Kernel PCA on the landmarks. A row's components are k(x, landmarks) @ basis − centre.

        Return the basis, the centre and the variance of each component. These are the Nyström
        features without the constant function, which the intercept supplies.
        """
        additive = self._additive(self.landmarks)
        matrix = next(GAUSSIAN.matrices(self.landmarks, [self.gamma])) + additive @ additive.T
        means = matrix.mean(axis=0)
        values, vectors = eigh(matrix - means - means[:, None] + means.mean(), driver="evd")
        kept = np.flatnonzero(values > LEAST_EIGENVALUE * len(values))[::-1][:most]
        basis = (vectors[:, kept] - vectors[:, kept].mean(axis=0)) / np.sqrt(values[kept])
        return basis, means @ basis, values[kept] / len(values)

    def project(
        self, rows: np.ndarray, basis: np.ndarray, centre: np.ndarray, out: np.ndarray
    ) -> None:
        """Write k(rows, landmarks) @ basis − centre to `out`. Single precision suffices to fit."""
        origin, root = self.landmarks.mean(axis=0), np.sqrt(2 * self.gamma)
        right = (root * (self.landmarks - origin)).astype(np.float32)
        half_norms = np.square(right).sum(axis=1) / 2
        by_additive = (self._additive(self.landmarks).T @ basis).astype(np.float32)
        basis = basis.astype(np.float32)

        def write(chunk: slice) -> None:
            part = rows[chunk]
            left = (part - origin.astype(part.dtype)).astype(np.float32) * np.float32(root)
            exponents = left @ right.T
            exponents -= half_norms
            exponents -= np.einsum("ij,ij->i", left, left)[:, None] / 2
            values = np.exp(exponents.clip(LEAST_EXPONENT, 0, out=exponents), out=exponents) @ basis
            values += self._additive(part).astype(np.float32, copy=False) @ by_additive
            np.subtract(values, centre, out=out[chunk])

        shared(write, pieces(len(rows), CHUNK), len(rows), "Computing features")

    def scores(self, rows: np.ndarray, coef: np.ndarray) -> np.ndarray:
        (scores,) = GAUSSIAN.products(rows, self.landmarks, [self.gamma], [coef])
        weights = self._additive(self.landmarks).T @ coef
        for part in pieces(len(rows), CHUNK):
            scores[part] += self._additive(rows[part]) @ weights
        return scores

    def _additive(self, rows: np.ndarray) -> np.ndarray:
        """a(x), in the precision of the rows."""
        standard = ((rows[:, self.curved] - self.mean) / self.spread).astype(rows.dtype)
        basis_functions = [np.exp(-0.5 * np.square(standard - float(knot))) for knot in KNOTS]
        values = np.hstack([rows, *basis_functions])
        values[:, self.curved] = 0.5 * standard
        values -= self.centre.astype(rows.dtype)
        values *= self.weight
        return values
