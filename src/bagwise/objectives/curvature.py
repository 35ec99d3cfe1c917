"""The count likelihood near some scores, as a weighted regression with a random effect for bags.

Each bag gives one *reading* for each contrast: a weighted mean of its rows' scores, seen with the
variance 1/V + τ², where V is that of its count. So Σ a aᵀ / variance is the Fisher information, for
a reading's mean features a. Each known label gives readings too, of its row less its bag's mean.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array, eye_array, hstack, issparse, vstack

from bagwise._support.threads import pieces, shared
from bagwise.objectives.counts import Counts, VarianceComponents

LEAST_INFORMATION = 1e-9
PIECE = 1024  # readings


@dataclass(frozen=True)
class Readings:
    means: list[csr_array]  # for each contrast: from its value in each row, to raw readings
    centring: csr_array | None  # from raw readings to final ones, if there are labels
    misses: np.ndarray  # what is seen, less what the scores give
    noise: np.ndarray  # the variance of each, apart from its bag's effect
    exposure: (
        np.ndarray
    )  # (2, readings): the parts of `VarianceComponents` that add to that variance
    bags: np.ndarray

    def of(self, features: Any) -> Any:
        """Each reading's features: a block of columns for each contrast."""
        means = [mean.astype(features.dtype) for mean in self.means]

        def write(part: slice) -> None:
            np.concatenate([mean[part] @ features for mean in means], axis=1, out=raw[part])

        if issparse(features):
            raw = hstack([mean @ features for mean in means], "csr")
        else:
            raw = np.empty((means[0].shape[0], len(means) * features.shape[1]))
            shared(write, pieces(len(raw), PIECE), len(features))
        return raw if self.centring is None else self.centring @ raw

    def of_bags(self, features: np.ndarray, index: np.ndarray) -> np.ndarray:
        """As `of`, for features with a row for each bag. `index` is each row's bag."""
        entries = (np.ones(len(index)), index, np.arange(len(index) + 1))
        membership = csr_array(entries, shape=(len(index), len(features)))
        return replace(self, means=[mean @ membership for mean in self.means]).of(features)

    def variances(self, spread: VarianceComponents) -> np.ndarray:
        return self.noise + np.array(spread) @ self.exposure


def readings(
    counts: Counts, scores: np.ndarray, spread: VarianceComponents, used: np.ndarray
) -> Readings:
    """Those of the bags in the mask `used`. `scores` has a column for each contrast."""
    fit, index, width = counts(scores, spread, used), counts.bags.index, scores.shape[1]
    effects, p = counts.with_effects(scores, spread, fit.counts)
    used = used & (fit.counts.sum(axis=1) > 0)
    bags, rows = np.flatnonzero(used), np.flatnonzero(used[index])
    place, p, weights = (used.cumsum() - 1)[index[rows]], p[rows], counts.weights[rows]
    summing = csr_array((weights, (place, np.arange(len(rows)))))

    # A row's slopes are those of its probabilities in its scores. Their sum is V, which is
    # diagonal along its own axes.
    centred = counts.contrasts[None] - (p @ counts.contrasts.T)[:, :, None]
    slopes = (
        (centred * p[:, None]) @ centred.swapaxes(1, 2)
        if width > 1
        else p.prod(axis=1)[:, None, None]
    )
    sizes, axes = _axes((summing @ slopes.reshape(len(rows), -1)).reshape(-1, width, width))
    parts = weights[:, None, None] * ((axes / sizes[:, :, None])[place] @ slopes)
    excess = (fit.counts[bags] - summing @ p) @ counts.contrasts.T
    misses = _along(axes, effects[bags]) + _along(axes, excess) / sizes

    # Bounds hide some of what a count would tell.
    exposure = np.array([np.ones(len(bags)), counts.sampling[bags]])
    effect = (np.array(spread) @ exposure)[:, None]
    told = (1 - fit.doubt[bags, None] / (sizes * (1 + effect * sizes))).clip(1e-3)
    noise, misses, exposure = (
        (1 / sizes + effect) / told - effect,
        misses / told,
        exposure.repeat(width, axis=1),
    )
    means = _blocks(parts, place, rows, (len(bags), len(index)))
    own = np.flatnonzero(counts.known[rows].any(axis=1))
    if not len(own):
        return Readings(means, None, misses.ravel(), noise.ravel(), exposure, bags.repeat(width))

    known = counts.known[rows[own]]
    people = known.sum(axis=1, keepdims=True)
    own_sizes, own_axes = _axes(people[:, :, None] * slopes[own])
    own_misses = _along(own_axes, (known - people * p[own]) @ counts.contrasts.T) / own_sizes
    alone = _blocks(own_axes, np.arange(len(own)), rows[own], (len(own), len(index)))
    turns = _blocks(
        own_axes @ axes[place[own]].swapaxes(1, 2),
        np.arange(len(own)),
        place[own],
        (len(own), len(bags)),
    )
    less = sum(
        turn @ eye_array(sizes.size, format="csr")[at::width] for at, turn in enumerate(turns)
    )
    centring = vstack(
        [
            eye_array(sizes.size, sizes.size + own_sizes.size),
            hstack([-less, eye_array(own_sizes.size)]),
        ],
        "csr",
    )
    return Readings(
        [vstack(pair, "csr") for pair in zip(means, alone, strict=True)],
        centring,
        np.append(misses, own_misses),
        np.append(noise, 1 / own_sizes),
        np.hstack([exposure, np.zeros((2, own_sizes.size))]),
        np.append(bags, index[rows[own]]).repeat(width),
    )


def _axes(matrices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each symmetric matrix's eigenvalues, and its eigenvectors as rows."""
    if matrices.shape[1] == 1:
        return matrices[:, 0] + LEAST_INFORMATION, np.ones(matrices.shape)
    values, vectors = np.linalg.eigh(matrices)
    return values.clip(0) + LEAST_INFORMATION, vectors.swapaxes(1, 2)


def _along(axes: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return np.einsum("ijk,ik->ij", axes, vectors)


def _blocks(
    parts: np.ndarray, places: np.ndarray, columns: np.ndarray, shape: tuple[int, int]
) -> list[csr_array]:
    """For each l, the matrix with parts[i, j, l] at (places[i] × width + j, columns[i])."""
    width = parts.shape[1]
    at = ((places[:, None] * width + np.arange(width)).ravel(), columns.repeat(width))
    order = csr_array((np.arange(len(at[0])), at), (shape[0] * width, shape[1]))  # sorted once
    values = parts.reshape(-1, parts.shape[2])[order.data]
    return [csr_array((own, order.indices, order.indptr), order.shape) for own in values.T.copy()]
