"""Preconditioned L-BFGS for several problems at once, which share each pass over the data."""

from collections import deque
from collections.abc import Callable, Generator, Sequence

import numpy as np

MEMORY = 20

Product = Callable[[np.ndarray], np.ndarray]
# Given the numbers of some problems and a point for each, it returns their values and gradients.
Evaluation = Callable[[list[int], np.ndarray], tuple[np.ndarray, np.ndarray]]


def minimise(
    evaluate: Evaluation,
    starts: np.ndarray,
    preconditioners: Sequence[Product],
    tolerance: float,
    max_iter: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Each problem's minimum, and whether it converged.

    A preconditioner multiplies by an approximate inverse Hessian. A problem has converged when the
    decrease that is predicted for its next step is less than `tolerance`.
    """
    problems = zip(starts, preconditioners, strict=True)
    descents = dict(enumerate(_descend(*given, tolerance, max_iter) for given in problems))
    points = {number: next(descent) for number, descent in descents.items()}
    minima, converged = starts.copy(), np.zeros(len(starts), dtype=bool)
    while numbers := list(points):
        results = zip(*evaluate(numbers, np.array(list(points.values()))), strict=True)
        for number, result in zip(numbers, results, strict=True):
            try:
                points[number] = descents[number].send(result)
            except StopIteration as end:
                minima[number], converged[number] = end.value
                del points[number]
    return minima, converged


def _descend(
    point: np.ndarray, precondition: Product, tolerance: float, max_iter: int
) -> Generator[np.ndarray, tuple[float, np.ndarray], tuple[np.ndarray, bool]]:
    """Solve one problem. The generator yields points, and is sent their value and gradient."""
    value, gradient = yield point
    history: deque[tuple[np.ndarray, np.ndarray]] = deque(maxlen=MEMORY)
    for _ in range(max_iter):
        direction = -_times_inverse(gradient, history, precondition)
        slope, length = np.vdot(gradient, direction), 1.0
        if -slope < 2 * tolerance:
            return point, True
        while True:  # backtracking, until Armijo's condition holds
            new_value, new_gradient = yield point + length * direction
            if new_value <= value + 1e-4 * length * slope:
                break
            curvature = new_value - value - length * slope  # of the interpolating parabola
            length *= max(0.1, -0.5 * length * slope / curvature) if np.isfinite(curvature) else 0.1
            if -length * slope < 0.01 * tolerance:  # any further decrease is negligible
                return point, True
        step, change = length * direction, new_gradient - gradient
        if np.vdot(step, change) > 0:  # the curvature condition
            history.append((step, change))
        point, value, gradient = point + step, new_value, new_gradient
    return point, False


def _times_inverse(
    vector: np.ndarray, history: Sequence[tuple[np.ndarray, np.ndarray]], precondition: Product
) -> np.ndarray:
    """The two-loop recursion."""
    factors = []
    for step, change in reversed(history):
        factors.append(np.vdot(step, vector) / np.vdot(step, change))
        vector = vector - factors[-1] * change
    vector = precondition(vector)
    if history:
        step, change = history[-1]
        vector *= np.vdot(step, change) / np.vdot(change, precondition(change))
    for (step, change), factor in zip(history, reversed(factors), strict=True):
        vector += (factor - np.vdot(change, vector) / np.vdot(step, change)) * step
    return vector
