"""Radial kernels, in float32, computed a tile at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from bagwise._support.memory import require_memory
from bagwise._support.threads import pieces
from bagwise.solvers.sparse_product import sparse_product

TILE = 384  # rows and columns: a tile stays in the processor's cache
# Smaller values change no sum, and would lead to subnormal numbers, which are slow.
LEAST_EXPONENT = np.float32(-50)
MAX_SPARSE_DENSITY = 0.2  # up to this fraction of nonzero entries, a sparse product beats BLAS


@dataclass(frozen=True)
class RadialKernel:
    """exp(−γ‖x − x′‖²) if `squared`, or else exp(−γ‖x − x′‖)."""

    squared: bool

    def matrices(self, rows: np.ndarray, gammas: Sequence[float]) -> Iterator[np.ndarray]:
        """Yield the rows' kernel matrix for each γ. Each overwrites the one before."""
        n_rows = len(rows)
        require_memory(
            4 * n_rows**2,
            f"A dense kernel on {n_rows:,} rows",
            "Use a low-rank form: rank=500 for LMMCM and InvCal, or CountLikelihood.",
        )
        kernel = np.empty((n_rows, n_rows), dtype=np.float32)
        for gamma in gammas:  # recompute the distances, as storing them would double the memory
            for down, across, tile in self._distances(rows):
                _kernel_values(tile, gamma, out=tile)
                kernel[down, across], kernel[across, down] = tile, tile.T
            yield kernel

    def products(
        self,
        rows: np.ndarray,
        centres: np.ndarray,
        gammas: Sequence[float],
        coefs: Sequence[np.ndarray],
    ) -> list[np.ndarray]:
        """K(rows, centres) @ coef for each γ and its coef, without ever holding K."""
        results = [np.zeros((len(rows), *coef.shape[1:])) for coef in coefs]
        dtype = self._precision(centres, max(gammas))
        for down, across, tile in self._distances(rows, centres, dtype):
            for gamma, coef, result in zip(gammas, coefs, results, strict=True):
                values: np.ndarray = _kernel_values(tile, gamma).astype(dtype, copy=False)
                result[down] += values @ coef[across].astype(dtype, copy=False)
        return results

    def between(self, rows: np.ndarray, centres: np.ndarray, gamma: float) -> np.ndarray:
        """K(rows, centres)."""
        kernel = np.empty((len(rows), len(centres)), dtype=np.float32)
        for down, across, tile in self._distances(rows, centres):
            kernel[down, across] = _kernel_values(tile, gamma, out=tile)
        return kernel

    def group_means(
        self, rows: np.ndarray, groups: np.ndarray, gammas: Sequence[float]
    ) -> np.ndarray:
        """For each γ, the mean of K over each pair of groups, which are numbered from 0."""
        sizes = np.bincount(groups)
        require_bag_kernels(len(sizes), 2 * len(gammas))
        order = np.argsort(groups, kind="stable")
        groups = groups[order]
        sums = np.zeros((len(gammas), len(sizes), len(sizes)))
        for down, across, tile in self._distances(rows[order]):
            (left, tops), (right, starts) = _runs(groups[down]), _runs(groups[across])
            for gamma, total in zip(gammas, sums, strict=True):
                by_row = np.add.reduceat(_kernel_values(tile, gamma), starts, axis=1)
                part = np.add.reduceat(by_row, tops, dtype=np.float64)
                total[left, right] += part / 2 if down == across else part
        sums += sums.transpose(0, 2, 1)
        sums /= np.outer(sizes, sizes)
        return sums

    def _precision(self, centres: np.ndarray, gamma: float) -> type:
        """The dtype for scoring. With many centres it is float32, if K stays accurate to 1e-5."""
        if self.squared and len(centres) > 2 * TILE:
            largest_exponent = gamma * _norms(centres - centres.mean(axis=0)).max()
            return np.float32 if largest_exponent < 100 else np.float64
        return np.float64

    def _distances(
        self, rows: np.ndarray, centres: np.ndarray | None = None, dtype: type = np.float64
    ) -> Iterator[tuple[slice, slice, np.ndarray]]:
        """Yield tiles of distances. Without centres: among the rows, and the upper half only."""
        symmetric = centres is None
        centres = rows if centres is None else centres
        # ‖x‖² − 2x·z + ‖z‖² as one matrix product. It cancels badly for near rows, hence the
        # centring and float64. One-hot columns, however scaled, are mostly 0 about their median.
        sample = centres[:: 1 + len(centres) // 64]
        median = np.median(sample, axis=0)
        sparse = np.mean(sample != median) < MAX_SPARSE_DENSITY
        origin, dtype = (median, np.float64) if sparse else (centres.mean(axis=0), dtype)
        multiply = sparse_product if sparse else np.matmul
        rights: list[tuple[slice, np.ndarray]] = []
        for across in pieces(len(centres), TILE):
            part = centres[across] - origin
            right = np.vstack([-2 * part.T, np.ones(len(part)), _norms(part)])
            rights.append((across, np.ascontiguousarray(right, dtype)))
        for number, down in enumerate(pieces(len(rows), TILE)):
            part = rows[down] - origin
            left = np.column_stack([part, _norms(part), np.ones(len(part))])
            left = np.ascontiguousarray(left, dtype)
            for across, right in rights[number if symmetric else 0 :]:
                tile = multiply(left, right).astype(np.float32, copy=False)
                if symmetric and down == across:
                    tile = np.minimum(tile, tile.T)
                    np.fill_diagonal(tile, 0)
                np.abs(tile, out=tile)
                yield down, across, tile if self.squared else np.sqrt(tile, out=tile)


GAUSSIAN = RadialKernel(squared=True)
EXPONENTIAL = RadialKernel(squared=False)


def scale_gamma(rows: np.ndarray) -> float:
    """The γ that scikit-learn calls "scale": 1 / (columns × variance of all entries)."""
    variance = float(rows.var())
    return 1.0 / (rows.shape[1] * variance) if variance > 0 else 1.0


def require_bag_kernels(n_bags: int, count: int) -> None:
    cure = "Use a method with no kernel on bags: LMMCM with rank=500, or CountLikelihood."
    require_memory(8 * n_bags**2 * count, f"A kernel on {n_bags:,} bags", cure)


def _norms(rows: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", rows, rows)


def _runs(groups: np.ndarray) -> tuple[slice, np.ndarray]:
    """For sorted group numbers, the slice of groups that occur and the index where each starts."""
    return slice(groups[0], groups[-1] + 1), np.flatnonzero(np.diff(groups, prepend=-1))


def _kernel_values(
    distances: np.ndarray, gamma: float, out: np.ndarray | None = None
) -> np.ndarray:
    exponents = np.multiply(distances, np.float32(-gamma), out=out)
    if exponents.min() < LEAST_EXPONENT:
        np.maximum(exponents, LEAST_EXPONENT, out=exponents)
    return np.exp(exponents, out=exponents)
