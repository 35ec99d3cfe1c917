"""Preconditioned L-BFGS on several problems in step, so that they share each pass over the data."""

from collections import deque
from collections.abc import Callable, Generator, Sequence

import numpy as np

MEMORY = 20

Product = Callable[[np.ndarray], np.ndarray]
# From the numbers of some problems and a point for each, to their values and gradients.
Evaluation = Callable[[list[int], np.ndarray], tuple[np.ndarray, np.ndarray]]


def minimise(
    evaluate: Evaluation,
    starts: np.ndarray,
    preconditioners: Sequence[Product],
    tolerance: float,
    max_iter: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Each problem's minimum, and whether it converged.

    A preconditioner multiplies by a guess at the inverse Hessian. A descent ends when its next step
    promises less than `tolerance`.
    """
    problems = zip(starts, preconditioners, strict=True)
    descents = dict(enumerate(_descend(*given, tolerance, max_iter) for given in problems))
    points = {number: next(descent) for number, descent in descents.items()}
    minima, converged = starts.copy(), np.zeros(len(starts), dtype=bool)
    while numbers := list(points):
        found = zip(*evaluate(numbers, np.array(list(points.values()))), strict=True)
        for number, result in zip(numbers, found, strict=True):
            try:
                points[number] = descents[number].send(result)
            except StopIteration as end:
                minima[number], converged[number] = end.value
                del points[number]
    return minima, converged


def _descend(
    point: np.ndarray, precondition: Product, tolerance: float, max_iter: int
) -> Generator[np.ndarray, tuple[float, np.ndarray], tuple[np.ndarray, bool]]:
    """Yields each point that it needs evaluated."""
    value, gradient = yield point
    history: deque[tuple[np.ndarray, np.ndarray]] = deque(maxlen=MEMORY)
    for _ in range(max_iter):
        direction = -_times_inverse(gradient, history, precondition)
        slope, length = np.vdot(gradient, direction), 1.0
        if -slope < 2 * tolerance:
            return point, True
        while True:
            new_value, new_gradient = yield point + length * direction
            if new_value <= value + 1e-4 * length * slope:
                break
            bend = new_value - value - length * slope  # of the parabola through what is known
            length *= max(0.1, -0.5 * length * slope / bend) if np.isfinite(bend) else 0.1
            if -length * slope < 0.01 * tolerance:  # what is left to gain is lost in rounding
                return point, True
        move, change = length * direction, new_gradient - gradient
        if np.vdot(move, change) > 0:  # fails where it is concave
            history.append((move, change))
        point, value, gradient = point + move, new_value, new_gradient
    return point, False


def _times_inverse(
    vector: np.ndarray, history: Sequence[tuple[np.ndarray, np.ndarray]], precondition: Product
) -> np.ndarray:
    """The two-loop recursion."""
    factors = []
    for move, change in reversed(history):
        factors.append(np.vdot(move, vector) / np.vdot(move, change))
        vector = vector - factors[-1] * change
    vector = precondition(vector)
    if history:
        move, change = history[-1]
        vector *= np.vdot(move, change) / np.vdot(change, precondition(change))
    for (move, change), factor in zip(history, reversed(factors), strict=True):
        vector += (factor - np.vdot(change, vector) / np.vdot(move, change)) * move
    return vector
