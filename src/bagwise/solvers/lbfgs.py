"""L-BFGS in a kernel's own inner product, to minimise risk(f) + λ‖f‖².

A function f = Σ cᵢ k(xᵢ, ·) is held as the two rows (c, Kc): its coefficients and its values.
Then ⟨f, g⟩ = c_f · Kc_g and the line search need no product with K, so a step needs only one, for
the gradient. Unlike L-BFGS on the coefficients, it is not slowed by an ill-conditioned kernel.
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg.blas import ssymv

from bagwise.solvers.compiled import compiled

Product = Callable[[np.ndarray], np.ndarray]
Risk = Callable[[np.ndarray], tuple[float, np.ndarray]]

MEMORY = 10
LANCZOS_STEPS = 60
COEF, VALUES = 0, 1


def dense(matrix: np.ndarray) -> Product:
    """The product with a symmetric, C-ordered float32 matrix. Only one triangle is read."""
    return lambda coef: ssymv(1.0, matrix.T, coef)  # BLAS takes the transpose without a copy


def low_rank(features: np.ndarray) -> Product:
    """The product with K = ΦΦᵀ."""
    return lambda coef: features @ (coef @ features)


def minimise(
    kernel: Product,
    risk: Risk,
    penalty: float,
    start: np.ndarray,
    tol: float,
    max_iter: int,
    give_up: Callable[[np.ndarray], bool] | None = None,
) -> tuple[np.ndarray, int]:
    """Descend from `start`, and return the function reached and the number of steps.

    `kernel` multiplies by K. `risk` maps f's values to the risk and its gradient. The descent ends
    when a step lowers the objective by less than `tol` × max(|objective|, 1), or at a function for
    which `give_up` is true.
    """

    def evaluate(function: np.ndarray) -> tuple[float, np.ndarray]:
        value, slope = risk(function[VALUES])
        return value + penalty * _inner(function, function), slope + 2 * penalty * function[COEF]

    def with_values(coef: np.ndarray) -> np.ndarray:
        return np.array([coef, kernel(coef.astype(np.float32))])

    moves, changes = np.empty((2, MEMORY, *start.shape))
    n_pairs = 0
    function = start
    objective, gradient_coef = evaluate(function)
    gradient = with_values(gradient_coef)
    for step in range(1, max_iter + 1):
        if n_pairs:
            direction = _direction(gradient, moves, changes, n_pairs)
        else:
            direction = gradient / (-2 * penalty)
        directional_derivative = _inner(gradient, direction)
        if not directional_derivative < 0:  # stationary, to within rounding
            break
        length = 1.0
        while True:
            moved = function + length * direction
            new_objective, gradient_coef = evaluate(moved)
            if new_objective <= objective + 1e-4 * length * directional_derivative:
                break
            # Backtrack to the minimum of the interpolating parabola.
            curvature = new_objective - objective - length * directional_derivative
            length *= max(0.1, -0.5 * length * directional_derivative / curvature)
            if length < 1e-12:
                return function, step
        if objective - new_objective <= tol * max(abs(new_objective), 1.0):
            return moved, step
        if give_up and give_up(moved):
            return moved, step
        new_gradient = with_values(gradient_coef)
        move, change = moved - function, new_gradient - gradient
        if _inner(move, change) > 0 and _inner(change, change) > 0:  # the curvature condition
            moves[n_pairs % MEMORY], changes[n_pairs % MEMORY] = move, change
            n_pairs += 1
        function, objective, gradient = moved, new_objective, new_gradient
    return function, step


def least_penalty(kernel: Product, weights: np.ndarray) -> float:
    """The λ below which Σ weightsᵢ f(xᵢ)² + λ‖f‖² can be negative, and so has no minimum.

    It is an extreme eigenvalue, which Lanczos's method approaches from below.
    """
    if weights.min() >= 0:
        return 0.0
    basis = np.empty((0, 2, len(weights)))
    coef = weights * np.random.default_rng(0).normal(size=len(weights))
    for _ in range(LANCZOS_STEPS):
        for _ in range(2):  # twice, to stay orthogonal despite rounding
            coef = coef - (basis[:, VALUES] @ coef) @ basis[:, COEF]
        coef /= np.linalg.norm(coef) or 1.0
        function = np.array([coef, kernel(coef.astype(np.float32))])
        if (square := _inner(function, function)) < 1e-5:  # the remainder is rounding error
            break
        basis = np.concatenate([basis, [function / np.sqrt(square)]])
        coef = weights * basis[-1, VALUES]
    values = basis[:, VALUES]
    return -float(np.linalg.eigvalsh(values * weights @ values.T).min(initial=0.0))


@compiled
def _inner(left: np.ndarray, right: np.ndarray) -> float:
    return left[COEF] @ right[VALUES]


@compiled
def _subtract(target: np.ndarray, factor: float, function: np.ndarray) -> None:
    for part in (COEF, VALUES):
        for row in range(target.shape[1]):
            target[part, row] -= factor * function[part, row]


@compiled
def _direction(
    gradient: np.ndarray, moves: np.ndarray, changes: np.ndarray, n_pairs: int
) -> np.ndarray:
    """The two-loop recursion, over the latest pairs in the two ring buffers."""
    slots = np.arange(max(0, n_pairs - MEMORY), n_pairs) % MEMORY
    curvatures, factors = np.empty(MEMORY), np.empty(MEMORY)
    direction = -gradient
    for slot in slots[::-1]:
        curvatures[slot] = _inner(moves[slot], changes[slot])
        factors[slot] = _inner(moves[slot], direction) / curvatures[slot]
        _subtract(direction, factors[slot], changes[slot])
    newest = slots[-1]
    direction *= curvatures[newest] / _inner(changes[newest], changes[newest])
    for slot in slots:
        factor = _inner(changes[slot], direction) / curvatures[slot] - factors[slot]
        _subtract(direction, factor, moves[slot])
    return direction
