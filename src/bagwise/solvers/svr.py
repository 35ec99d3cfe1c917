"""Support vector regression with a separate ε for each point, which LIBSVM does not offer."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from bagwise.solvers.compiled import compiled

TOLERANCE = 1e-7
MAX_STEPS = 10_000_000


def solve_svr(
    kernel: np.ndarray, targets: np.ndarray, tubes: np.ndarray, cost: float
) -> np.ndarray:
    """Maximise yᵀc − ½ cᵀKc − Σ εᵢ|cᵢ| subject to Σ c = 0 and |cᵢ| ≤ C, and return c.

    `tubes` holds the εᵢ. The method is sequential minimal optimisation.
    """
    coef, gap = _solve(kernel, targets, tubes, float(cost), TOLERANCE, MAX_STEPS)
    if gap >= TOLERANCE:
        message = f"The SVR solver stopped after {MAX_STEPS:,} steps. Try a smaller cost."
        warnings.warn(message, ConvergenceWarning, stacklevel=2)
    return coef


def solve_svr_by_cvxpy(
    kernel: np.ndarray, targets: np.ndarray, tubes: np.ndarray, cost: float
) -> np.ndarray:
    """Solve the same problem as `solve_svr`, with cvxpy's general-purpose solver Clarabel."""
    try:
        import cvxpy as cp
    except ImportError:
        raise ImportError("solver='cvxpy' needs that package: pip install cvxpy") from None
    values, vectors = np.linalg.eigh(kernel)  # rounding can leave an eigenvalue just below 0
    coef, root = cp.Variable(len(targets)), vectors * np.sqrt(values.clip(0))
    gain = targets @ coef - cp.sum_squares(coef @ root) / 2 - tubes @ cp.abs(coef)
    problem = cp.Problem(cp.Maximize(gain), [cp.sum(coef) == 0, cp.abs(coef) <= cost])
    problem.solve(solver=cp.CLARABEL)
    if coef.value is None:
        raise ValueError(f"cvxpy found no solution: {problem.status}.")
    return coef.value


@compiled
def _solve(
    kernel: np.ndarray,
    targets: np.ndarray,
    tubes: np.ndarray,
    cost: float,
    tolerance: float,
    max_steps: int,
) -> tuple[np.ndarray, float]:
    coef, residuals = np.zeros(len(targets)), targets.copy()
    diagonal = np.diag(kernel).copy()
    # What the objective's slope adds to the residual, as a coefficient rises and as it falls.
    rising, falling = -tubes, tubes.copy()
    for _ in range(max_steps):
        i = np.argmax(residuals + rising)
        gaps = np.maximum(residuals[i] + rising[i] - residuals - falling, 0.0)
        gap = gaps.max()
        if gap < tolerance:
            break
        curvatures = np.maximum(diagonal[i] + diagonal - 2 * kernel[i], 1e-12)
        j = np.argmax(gaps**2 / curvatures)
        # The slope changes at zero, so a step stops there.
        stop_i, stop_j = (0.0 if coef[i] < 0 else cost), (0.0 if coef[j] > 0 else -cost)
        room_i, room_j = stop_i - coef[i], coef[j] - stop_j
        step = min(gaps[j] / curvatures[j], room_i, room_j)
        coef[i] = stop_i if step == room_i else coef[i] + step
        coef[j] = stop_j if step == room_j else coef[j] - step
        residuals -= step * (kernel[i] - kernel[j])
        for k in (i, j):
            rising[k] = -np.inf if coef[k] >= cost else tubes[k] if coef[k] < 0 else -tubes[k]
            falling[k] = np.inf if coef[k] <= -cost else -tubes[k] if coef[k] > 0 else tubes[k]
    return coef, gap
