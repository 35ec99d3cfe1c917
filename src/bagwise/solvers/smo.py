"""A warm-started solver for the kernel SVM, by sequential minimal optimisation.

The dual is written in signed coefficients c = α y:

    maximise  yᵀc − ½ cᵀKc   subject to   Σ c = 0,   0 ≤ yᵢcᵢ ≤ C

Its gradient is the residual y − Kc. Each step moves weight to the row that can rise and has the
largest residual, from the row that can fall and gains most by it. That choice (Fan, Chen and Lin,
2005) and the stopping rule are LIBSVM's. A step is two vectorised float32 passes over the rows.
"""

import warnings
from dataclasses import dataclass, replace

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from bagwise.solvers.compiled import compiled
from bagwise.solvers.keys import LEAST, ROW, key

MAX_STEPS = 10_000_000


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
        hinge = np.maximum(0.0, 1.0 - labels * self.scores)
        return float(0.5 * (self.coef @ self.product) + cost * hinge.sum())

    def solve(self, kernel: np.ndarray, labels: np.ndarray, cost: float) -> None:
        """Move to the optimum for these labels (±1, both present) and this cost.

        `kernel` is a C-ordered float32 matrix with ones on its diagonal, the same in every call.
        """
        if cost != self.cost:
            self._rescale(cost)
        labels = labels.astype(np.float32, copy=False)
        # LIBSVM stops at a gap of 1e-3. At a small cost all scores lie closer than that, and any
        # warm start would pass, so the tolerance follows the cost down to what float32 resolves.
        tolerance = min(1e-3, max(0.1 * self.cost, 1e-6))
        self.offset, gap = _solve(
            kernel, labels, self.cost, self.coef, self.product, tolerance, MAX_STEPS
        )
        if gap >= tolerance:
            message = f"The SVM solver stopped after {MAX_STEPS:,} steps. Try a smaller cost."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)

    def _rescale(self, cost: float) -> None:
        """Go to the best multiple of the coefficients that the new box allows."""
        ratio = cost / self.cost
        norm = self.coef @ self.product
        best = np.abs(self.coef).sum() / norm if norm > 0 else np.inf
        factor = min(max(best, 1.0), ratio)
        # Dividing first keeps a coefficient at the old bound exactly at the new one.
        self.coef = self.coef / self.cost * cost if factor == ratio else self.coef * factor
        self.product *= np.float32(factor)
        self.cost = float(cost)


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
    upper = np.maximum(labels * cost, 0.0)
    lower = upper - cost
    _make_feasible(kernel, labels, lower, upper, coef, product)
    # A row's label, or an infinity that hides the row from a search. So the passes do not branch.
    can_rise = np.where(coef < upper, labels, np.float32(-np.inf))
    can_fall = np.where(coef > lower, labels, np.float32(np.inf))

    i = _shift_and_find_top(product, kernel[0], kernel[0], np.float32(0), can_rise)
    for _ in range(max_steps):
        top = can_rise[i] - product[i]
        j, gap = _find_partner(product, kernel[i], can_fall, top, np.float32(tolerance / 2))
        if gap < tolerance:
            break
        room_i, room_j = upper[i] - coef[i], coef[j] - lower[j]
        curvature = max(2.0 - 2.0 * kernel[i, j], 1e-12)
        step = min((top - (can_fall[j] - product[j])) / curvature, room_i, room_j)
        coef[i] = upper[i] if step == room_i else coef[i] + step
        coef[j] = lower[j] if step == room_j else coef[j] - step
        for row in (i, j):
            can_rise[row] = labels[row] if coef[row] < upper[row] else -np.inf
            can_fall[row] = labels[row] if coef[row] > lower[row] else np.inf
        i = _shift_and_find_top(product, kernel[i], kernel[j], np.float32(step), can_rise)

    free = (lower < coef) & (coef < upper)
    if free.any():
        return (labels - product)[free].astype(np.float64).mean(), gap
    return top - gap / 2.0, gap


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
    for row in range(len(coef)):
        if coef[row] * labels[row] < 0:
            _add(product, kernel[row], np.float32(-coef[row]))
            coef[row] = 0.0
    excess = coef.sum()
    bound = lower if excess > 0 else upper
    sign = np.float32(-1 if excess > 0 else 1)
    movable = np.where(coef != bound, sign * labels, np.float32(-np.inf))
    negligible = 1e-9 * (upper[0] - lower[0])
    while abs(excess) > negligible:
        best = LEAST
        for row in range(len(coef)):
            best = max(best, key(movable[row] - sign * product[row], row))
        row = best & ROW
        room = bound[row] - coef[row]
        step = room if abs(room) <= abs(excess) else -excess
        coef[row] = bound[row] if step == room else coef[row] + step
        excess += step
        movable[row] = -np.inf
        _add(product, kernel[row], np.float32(step))


@compiled
def _add(product: np.ndarray, column: np.ndarray, step: np.float32) -> None:
    for row in range(len(product)):
        product[row] += step * column[row]


@compiled
def _shift_and_find_top(
    product: np.ndarray, rise: np.ndarray, fall: np.ndarray, step: np.float32, can_rise: np.ndarray
) -> int:
    """Apply a step to Kc, and find the largest residual among the rows that can rise."""
    best = LEAST
    for row in range(len(product)):
        product[row] += step * (rise[row] - fall[row])
        best = max(best, key(can_rise[row] - product[row], row))
    return best & ROW


@compiled
def _find_partner(
    product: np.ndarray,
    column: np.ndarray,
    can_fall: np.ndarray,
    top: np.float32,
    negligible: np.float32,
) -> tuple[int, float]:
    """Find the row whose fall gains most, and the largest gap in residuals.

    A negligible gap counts as none. Between two nearly equal rows it may be mere rounding, and
    would still promise the largest gain, so that they swap their weight for ever.
    """
    # The gain only guides the choice, so its last bits can hold the row: twice the rows a vector.
    mask = 1
    while mask < len(product):
        mask = 2 * mask + 1
    best = widest = np.int32(0)
    for row in range(len(product)):
        gap = top - (can_fall[row] - product[row])
        gap = gap if gap > negligible else np.float32(0)
        gain = np.float32(gap * gap / (np.float32(1.0000002) - column[row]))
        best = max(best, np.int32((gain.view(np.int32) & ~mask) | row))
        widest = max(widest, np.float32(gap).view(np.int32))
    return int(best & mask), float(np.int32(widest).view(np.float32))
