"""Putting features on a common scale."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri
from sklearn.preprocessing import StandardScaler

MAX_KNOTS = 500
MAX_SAMPLE = 100_000
LARGEST = 1e150  # the squares of larger values overflow


@dataclass(frozen=True)
class Curve:
    """An increasing map of one feature, which is linear between knots and constant beyond them."""

    feature: int
    values: np.ndarray
    scores: np.ndarray


@dataclass(frozen=True)
class Scaler:
    """(curve(x) − mean) / scale, feature by feature."""

    curves: tuple[Curve, ...]
    mean: np.ndarray
    scale: np.ndarray

    @classmethod
    def fit(
        cls, rows: np.ndarray, scaling: str | None, weights: np.ndarray | None = None
    ) -> "Scaler":
        """Fit one of three scalings.

        - "standard": mean 0 and variance 1.
        - "rank": normal scores by rank, so skew and outliers do no harm. A feature of two values
          becomes 0 and 1 and is only centred, so a rare category does not grow large.
        - None: as they are.
        """
        mean, scale, curves = np.zeros(rows.shape[1]), np.ones(rows.shape[1]), []
        if not rows.size:
            return cls((), mean, scale)
        if scaling != "rank" and max(rows.max(), -rows.min()) > LARGEST:
            raise ValueError(f"X has values beyond {LARGEST:g}. Rescale it, or use scaling='rank'.")
        if scaling == "standard":
            standard = StandardScaler().fit(rows, sample_weight=weights)
            mean, scale = standard.mean_, standard.scale_
        elif scaling == "rank":
            kept = sample_of(len(rows)) if len(rows) > MAX_SAMPLE else slice(None)
            weights = None if weights is None else weights[kept]
            for feature, column in enumerate(np.ascontiguousarray(rows[kept].T)):
                values, counts = _frequencies(column.astype(np.float64), weights)
                if len(values) <= 2:
                    mean[feature] = np.average(values, weights=counts)
                    scale[feature] = np.ptp(values) or 1.0
                    continue
                scores = ndtri((np.cumsum(counts) - counts / 2) / counts.sum())
                scores -= np.average(scores, weights=counts)
                knots = _knots(scores)
                curves.append(Curve(feature, values[knots], scores[knots]))
        return cls(tuple(curves), mean, scale)

    def apply(self, rows: np.ndarray) -> np.ndarray:
        """Scale the rows in place."""
        for curve in self.curves:
            rows[:, curve.feature] = np.interp(rows[:, curve.feature], curve.values, curve.scores)
        rows -= self.mean
        rows /= self.scale
        return rows


def sample_of(n_rows: int) -> np.ndarray:
    """A random sample of rows. A systematic one could coincide with a pattern in the data."""
    return np.sort(np.random.default_rng(0).choice(n_rows, MAX_SAMPLE, replace=False))


def _frequencies(column: np.ndarray, weights: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """The distinct values, and how many people have each."""
    if weights is None or not weights.any():
        return np.unique(column, return_counts=True)
    values, places = np.unique(column[weights > 0], return_inverse=True)
    return values, np.bincount(places, weights[weights > 0])


def _knots(scores: np.ndarray) -> np.ndarray:
    """Choose knots on both sides of evenly spaced scores, so that every jump is preserved."""
    if len(scores) <= MAX_KNOTS:
        return np.arange(len(scores))
    above = np.searchsorted(scores, np.linspace(scores[0], scores[-1], MAX_KNOTS // 2))
    return np.unique(np.clip([above - 1, above], 0, len(scores) - 1))
