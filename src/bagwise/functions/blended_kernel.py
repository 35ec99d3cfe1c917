"""A Gaussian kernel plus an additive one, in low-rank form.

The Gaussian part finds interactions. The additive part gives each feature its own smooth curve,
which takes far fewer bags to learn.
"""

from dataclasses import dataclass

import numpy as np

from bagwise._support.progress import tracked
from bagwise.functions.kernels import GAUSSIAN
from bagwise.functions.nystroem import CHUNK, empty_features, whitening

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

    def features(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Nyström features of the rows, and the basis that turns weights into coefficients."""
        on_landmarks = self._additive(self.landmarks)
        gaussian = next(GAUSSIAN.matrices(self.landmarks, [self.gamma]))
        basis = whitening(gaussian + on_landmarks @ on_landmarks.T)
        features = empty_features(len(rows), basis.shape[1])
        basis32, on_landmarks32 = basis.astype(np.float32), on_landmarks.astype(np.float32)
        for start in tracked("Computing features", range(0, len(rows), CHUNK)):
            part = rows[start : start + CHUNK]
            values = GAUSSIAN.between(part, self.landmarks, self.gamma)
            values += self._additive(part.astype(np.float32)) @ on_landmarks32.T
            np.matmul(values, basis32, out=features[start : start + CHUNK])
        return features, basis

    def scores(self, rows: np.ndarray, coef: np.ndarray) -> np.ndarray:
        (scores,) = GAUSSIAN.products(rows, self.landmarks, [self.gamma], [coef])
        weights = coef @ self._additive(self.landmarks)
        for start in range(0, len(rows), CHUNK):
            scores[start : start + CHUNK] += self._additive(rows[start : start + CHUNK]) @ weights
        return scores

    def _additive(self, rows: np.ndarray) -> np.ndarray:
        """a(x), in the precision of the rows."""
        standard = ((rows[:, self.curved] - self.mean) / self.spread).astype(rows.dtype)
        bumps = [np.exp(-0.5 * np.square(standard - float(knot))) for knot in KNOTS]
        values = np.hstack([rows, *bumps])
        values[:, self.curved] = 0.5 * standard
        values -= self.centre
        values *= self.weight
        return values
