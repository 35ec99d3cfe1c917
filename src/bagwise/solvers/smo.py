"""A warm-started solver for the kernel SVM, by sequential minimal optimisation.

The dual is written in signed coefficients c = α y:

    maximise  yᵀc − ½ cᵀKc   subject to   Σ c = 0,   0 ≤ yᵢcᵢ ≤ C

Its gradient is the residual y − Kc. Each step increases one coefficient and decreases another by
the same amount. Of the coefficients that can increase, it takes the one with the largest residual.
Of those that can decrease, it takes the one that then improves the dual most. This working set
selection (Fan, Chen and Lin, 2005) and the stopping rule are LIBSVM's.

A step is two vectorised float32 passes over the rows. Each pass reads one new row of K, and with
thousands of rows its time is dominated by fetching that row from memory.
"""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from bagwise.solvers.compiled import compiled
from bagwise.solvers.keys import ROW, key, ordered
from bagwise.solvers.prefetch import BLOCK, block_of

MAX_STEPS = 10_000_000
BLOCK_OFFSETS = np.arange(BLOCK, dtype=np.int32)  # in 32 bits, unlike a loop's own counter


@dataclass
class SVM:
    """A solution f = Kc + offset, which is also the starting point of the next solve."""

    cost: float
    coef: np.ndarray
    product: np.ndarray  # Kc, updated with each step and never computed afresh
    offset: float = 0.0

    @classmethod
    def zero(cls, n_rows: int) -> "SVM":
        return cls(1.0, np.zeros(n_rows), np.zeros(n_rows, dtype=np.float32))

    def copy(self) -> "SVM":
        return replace(self, coef=self.coef.copy(), product=self.product.copy())

    @property
    def scores(self) -> np.ndarray:
        return self.product + np.float64(self.offset)

    def objective(self, labels: np.ndarray, cost: float) -> float:
        """The primal value ½‖w‖² + C Σ hinge."""
        return _objective(self.coef, self.product, self.offset, labels, float(cost))

    def solve(self, kernel: np.ndarray, labels: np.ndarray, cost: float) -> None:
        """Move to the optimum for these labels (±1, both present) and this cost.

        `kernel` is a C-ordered float32 matrix with ones on its diagonal, the same in every call.
        """
        if cost != self.cost:
            self._rescale(cost)
        labels = labels.astype(np.float32, copy=False)
        # LIBSVM stops at a gap of 1e-3. At a small cost all scores differ by less than that, and
        # any warm start would pass. So the tolerance is proportional to a small cost, but is no
        # less than float32 can resolve.
        tolerance = min(1e-3, max(0.1 * self.cost, 1e-6))
        self.offset, gap = _solve(
            kernel, labels, self.cost, self.coef, self.product, tolerance, MAX_STEPS
        )
        if gap >= tolerance:
            message = f"The SVM solver stopped after {MAX_STEPS:,} steps. Try a smaller cost."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)

    def _rescale(self, cost: float) -> None:
        """Scale the coefficients by the factor that is best for the dual, within the new bounds."""
        ratio = cost / self.cost
        norm = self.coef @ self.product
        best = np.abs(self.coef).sum() / norm if norm > 0 else np.inf
        factor = min(max(best, 1.0), ratio)
        # Dividing first keeps a coefficient at the old bound exactly at the new one.
        self.coef = self.coef / self.cost * cost if factor == ratio else self.coef * factor
        self.product *= np.float32(factor)
        self.cost = float(cost)


@compiled
def _objective(
    coef: np.ndarray, product: np.ndarray, offset: float, labels: np.ndarray, cost: float
) -> float:
    norm = hinge = 0.0
    for row in range(len(coef)):
        norm += coef[row] * product[row]
        hinge += max(0.0, 1.0 - labels[row] * (product[row] + offset))
    return 0.5 * norm + cost * hinge


@compiled
def _solve(
    kernel: np.ndarray,
    labels: np.ndarray,
    cost: float,
    coef: np.ndarray,
    product: np.ndarray,
    tolerance: float,
    max_steps: int,
) -> tuple[float, float]:
    """Update `coef` and `product` in place. Return the offset and the optimality gap."""
    # Plain loops, here and below, take Numba half as long to compile as array expressions.
    n_rows = len(coef)
    lower, upper = np.empty(n_rows), np.empty(n_rows)
    for row in range(n_rows):
        lower[row], upper[row] = (0.0, cost) if labels[row] > 0 else (-cost, 0.0)
    _make_feasible(kernel, labels, lower, upper, coef, product)
    can_rise, can_fall = np.empty(n_rows, np.float32), np.empty(n_rows, np.float32)

    def update_masks(row: int) -> None:
        """Store the row's label, or ±∞ at a bound, so that searches skip it without a branch."""
        can_rise[row] = labels[row] if coef[row] < upper[row] else -np.inf
        can_fall[row] = labels[row] if coef[row] > lower[row] else np.inf

    for row in range(n_rows):
        update_masks(row)

    up, negligible = np.float32(1), np.float32(tolerance / 2)
    i = _step_and_argmax(product, kernel[0], kernel, np.int64(0), np.float32(0), can_rise, up)
    for _ in range(max_steps):
        top = can_rise[i] - product[i]
        j, gap = _find_partner(product, kernel, i, can_fall, top, negligible)
        if gap < tolerance:
            break
        room_i, room_j = upper[i] - coef[i], coef[j] - lower[j]
        curvature = max(2.0 - 2.0 * kernel[i, j], 1e-12)
        step = min((top - (can_fall[j] - product[j])) / curvature, room_i, room_j)
        coef[i] = upper[i] if step == room_i else coef[i] + step
        coef[j] = lower[j] if step == room_j else coef[j] - step
        update_masks(i)
        update_masks(j)
        i = _step_and_argmax(product, kernel[i], kernel, j, np.float32(step), can_rise, up)

    # The offset is the mean residual of the free support vectors, if there are any.
    residuals, n_free = 0.0, 0
    for row in range(n_rows):
        free = (lower[row] < coef[row]) & (coef[row] < upper[row])
        residuals += free * (labels[row] - product[row])
        n_free += free
    return residuals / n_free if n_free else top - gap / 2.0, gap


@compiled
def _make_feasible(
    kernel: np.ndarray,
    labels: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    coef: np.ndarray,
    product: np.ndarray,
) -> None:
    """Clear the rows whose label has changed, then restore Σ c = 0 by greedy one-row steps."""
    excess = 0.0
    for row in range(len(coef)):
        if coef[row] * labels[row] < 0:
            _subtract(product, kernel[row], np.float32(coef[row]))
            coef[row] = 0.0
        excess += coef[row]
    bound = lower if excess > 0 else upper
    sign = np.float32(-1 if excess > 0 else 1)
    movable, zero_column = np.empty(len(coef), np.float32), np.empty(len(coef), np.float32)
    for row in range(len(coef)):
        movable[row], zero_column[row] = (
            sign * labels[row] if coef[row] != bound[row] else -np.inf,
            0,
        )
    negligible = 1e-9 * (upper[0] - lower[0])
    row = _step_and_argmax(product, zero_column, kernel, np.int64(0), np.float32(0), movable, sign)
    while abs(excess) > negligible:
        room = bound[row] - coef[row]
        step = room if abs(room) <= abs(excess) else -excess
        coef[row] = bound[row] if step == room else coef[row] + step
        excess += step
        movable[row] = -np.inf
        row = _step_and_argmax(product, zero_column, kernel, row, np.float32(-step), movable, sign)


@compiled
def _subtract(product: np.ndarray, column: np.ndarray, step: np.float32) -> None:
    for row in range(len(product)):
        product[row] -= step * column[row]


@compiled
def _step_and_argmax(
    product: np.ndarray,
    rise: np.ndarray,
    kernel: np.ndarray,
    fall: Any,  # an integer of any width
    step: np.float32,
    targets: np.ndarray,
    sign: np.float32,
) -> int:
    """Apply a step to Kc, and find the row with the largest residual: target − sign × Kc."""
    best = key(np.float32(-np.inf), np.int64(0))
    for start in range(0, len(product), BLOCK):
        block, largest = block_of(kernel, fall, start, best & ROW), ordered(np.float32(-np.inf))
        for row in range(*block):  # first the maximum alone, which needs only 32-bit integers
            product[row] += step * (rise[row] - kernel[fall, row])
            largest = max(largest, ordered(targets[row] - sign * product[row]))
        if largest >= best >> 32:
            for row in range(*block):
                best = max(best, key(targets[row] - sign * product[row], np.int64(row)))
    return best & ROW


@compiled
def _find_partner(
    product: np.ndarray,
    kernel: np.ndarray,
    rise: int,
    can_fall: np.ndarray,
    top: np.float32,
    negligible: np.float32,
) -> tuple[int, float]:
    """Choose the coefficient to decrease, and return its row and the largest gap in residuals.

    A negligible gap is treated as 0. Between two nearly identical rows it may be only rounding
    error, but their small curvature would still predict the largest gain. The solver would then
    move weight back and forth between them without end.
    """
    # The gain need not be exact, so its low bits are replaced by the row's number. The result has
    # 32 bits and not 64, so a vector instruction compares twice as many rows.
    mask = 1
    while mask < len(product):
        mask = 2 * mask + 1
    best: Any = np.int32(0)
    largest_gap = np.int32(0)
    for start in range(0, len(product), BLOCK):
        (first, last), largest = block_of(kernel, rise, start, best & mask), np.int32(0)
        for row in range(first, last):
            gap = top - (can_fall[row] - product[row])
            gap = gap if gap > negligible else np.float32(0)
            gain = np.float32(gap * gap / (np.float32(1.0000002) - kernel[rise, row]))
            largest = max(
                largest, np.int32((gain.view(np.int32) & ~mask) | BLOCK_OFFSETS[row - first])
            )
            largest_gap = max(largest_gap, np.float32(gap).view(np.int32))
        best = max(best, np.int32(largest | start))
    return int(best & mask), float(np.int32(largest_gap).view(np.float32))
