"""Projected gradient descent for f(x) = Σⱼ vⱼ max(⟨uⱼ, x⟩, 0) with bounded weights.

The weights are one matrix with a column a unit: uⱼ, and under it vⱼ. Both are kept within norm 1,
and a factor on the output sets the scale.
"""

from collections.abc import Callable

import numpy as np

Risk = Callable[[np.ndarray], tuple[float, np.ndarray]]

FIRST_STEP = 0.3
MOMENTUM, MEMORY = 0.8, 0.95


def random_start(n_columns: int, width: int, random: np.random.RandomState) -> np.ndarray:
    """Units in pairs that cancel, so that f starts at 0 and has units of either sign."""
    inner = random.normal(scale=0.1 / np.sqrt(n_columns), size=(n_columns, width))
    units = np.arange(width)
    return np.vstack([inner[:, units // 2], (-1.0) ** units])


def risk_and_gradient(
    weights: np.ndarray, rows: np.ndarray, factor: float, risk: Risk
) -> tuple[float, np.ndarray]:
    """The risk of factor × f, and its gradient. Products are in the precision of the rows."""
    inner, outer = weights[:-1], factor * weights[-1]
    hidden = rows @ inner.astype(rows.dtype)
    np.maximum(hidden, 0, out=hidden)
    value, slope = risk((hidden @ outer.astype(rows.dtype)).astype(np.float64))
    slope = slope.astype(rows.dtype)
    by_outer = factor * (slope @ hidden).astype(np.float64)
    np.multiply(hidden > 0, slope[:, None], out=hidden)
    return value, np.vstack([(rows.T @ hidden) * outer, by_outer])


def minimise(
    rows: np.ndarray, factor: float, risk: Risk, start: np.ndarray, n_steps: int
) -> tuple[np.ndarray, float]:
    """The best weights met, and their risk.

    The steps are Adam's and shrink to zero, but all of a uⱼ has one step size. With one for each
    weight, projecting onto the ball would settle at a point that is no minimum.
    """
    weights, velocity, power = start.copy(), np.zeros_like(start), np.zeros_like(start)
    best, (least, gradient) = start, risk_and_gradient(start, rows, factor, risk)
    for step in range(1, n_steps + 1):
        squares = gradient**2
        squares[:-1] = squares[:-1].sum(axis=0)
        velocity += (1 - MOMENTUM) * (gradient - velocity)
        power += (1 - MEMORY) * (squares - power)
        length = FIRST_STEP * (1 - (step - 1) / n_steps) / (1 - MOMENTUM**step)
        weights -= length * velocity / np.sqrt(power / (1 - MEMORY**step) + 1e-60)
        weights[:-1] /= np.maximum(np.linalg.norm(weights[:-1], axis=0), 1)
        weights[-1] = weights[-1].clip(-1, 1)
        value, gradient = risk_and_gradient(weights, rows, factor, risk)
        if value < least:
            best, least = weights.copy(), value
    return best, least
