"""A Gaussian kernel plus an additive one, in low-rank form.

The Gaussian part finds interactions. The additive part gives each feature its own smooth curve,
which takes far fewer bags to learn.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh

from bagwise._support.threads import pieces, shared
from bagwise.functions.kernels import GAUSSIAN, LEAST_EXPONENT
from bagwise.functions.nystroem import CHUNK, LEAST_EIGENVALUE

KNOTS = np.linspace(-2, 2, 7)  # in standard deviations
ADDITIVE_VARIANCE = 0.25  # of the additive part, where the Gaussian kernel has k(x, x) = 1


@dataclass(frozen=True)
class BlendedKernel:
    """k(x, x′) = exp(−γ‖x − x′‖²) + ⟨a(x), a(x′)⟩, between any row and the landmarks.

    a(x) holds the features, and for each with more than two values a bump at every knot.
    """

    gamma: float
    landmarks: np.ndarray
    curved: np.ndarray  # the features that have bumps
    mean: np.ndarray  # of those features
    spread: np.ndarray
    centre: np.ndarray  # of a(x), before it is centred and weighted
    weight: float

    @classmethod
    def on(cls, landmarks: np.ndarray, gamma: float) -> "BlendedKernel":
        curved = np.flatnonzero([len(np.unique(column)) > 2 for column in landmarks.T])
        mean, spread = landmarks[:, curved].mean(axis=0), landmarks[:, curved].std(axis=0)
        raw = cls(gamma, landmarks, curved, mean, spread, np.zeros(1), 1.0)._additive(landmarks)
        weight = np.sqrt(ADDITIVE_VARIANCE / (raw.var(axis=0).sum() or 1.0))
        return cls(gamma, landmarks, curved, mean, spread, raw.mean(axis=0), float(weight))

    def components(self, most: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The landmarks' leading principal components: k(x, landmarks) @ basis − centre.

        Return the basis, the centre and each one's variance. They are Nyström features, but for
        the constant function, which the intercept supplies.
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
        """k(rows, landmarks) @ basis − centre, in float32, which is enough to fit on."""
        origin, root = self.landmarks.mean(axis=0), np.sqrt(2 * self.gamma)
        right = (root * (self.landmarks - origin)).astype(np.float32)
        halves = np.square(right).sum(axis=1) / 2
        by_additive = (self._additive(self.landmarks).T @ basis).astype(np.float32)
        basis = basis.astype(np.float32)

        def write(some: slice) -> None:
            part = rows[some]
            left = (part - origin.astype(part.dtype)).astype(np.float32) * np.float32(root)
            exponents = left @ right.T
            exponents -= halves
            exponents -= np.einsum("ij,ij->i", left, left)[:, None] / 2
            values = np.exp(exponents.clip(LEAST_EXPONENT, 0, out=exponents), out=exponents) @ basis
            values += self._additive(part).astype(np.float32, copy=False) @ by_additive
            np.subtract(values, centre, out=out[some])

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
        bumps = [np.exp(-0.5 * np.square(standard - float(knot))) for knot in KNOTS]
        values = np.hstack([rows, *bumps])
        values[:, self.curved] = 0.5 * standard
        values -= self.centre.astype(rows.dtype)
        values *= self.weight
        return values
