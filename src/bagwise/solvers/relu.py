"""Projected gradient descent for f(x) = Σⱼ vⱼ max(⟨uⱼ, x⟩, 0) with bounded weights.

The weights are one matrix. Each hidden unit has a column, which holds uⱼ and then vⱼ. Each of the
two is constrained to a norm of at most 1, and a factor on the output sets the scale.
"""

from collections.abc import Callable

import numpy as np

Risk = Callable[[np.ndarray], tuple[float, np.ndarray]]

LEARNING_RATE = 0.3
BETA_1, BETA_2 = 0.8, 0.95


def random_start(n_columns: int, width: int, random: np.random.RandomState) -> np.ndarray:
    """Draw units in pairs of opposite sign, so that f starts at 0."""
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
    value, score_gradient = risk((hidden @ outer.astype(rows.dtype)).astype(np.float64))
    score_gradient = score_gradient.astype(rows.dtype)
    outer_gradient = factor * (score_gradient @ hidden).astype(np.float64)
    np.multiply(hidden > 0, score_gradient[:, None], out=hidden)
    return value, np.vstack([(rows.T @ hidden) * outer, outer_gradient])


def minimise(
    rows: np.ndarray, factor: float, risk: Risk, start: np.ndarray, n_steps: int
) -> tuple[np.ndarray, float]:
    """Return the best weights that were visited, and their risk.

    The steps are Adam's, with a learning rate that falls to zero, but all entries of a uⱼ share one
    step size. With a step size for each entry, the projection onto the ball could converge to a
    point that is not a minimum.
    """
    weights, first_moment, second_moment = start.copy(), np.zeros_like(start), np.zeros_like(start)
    best, (least, gradient) = start, risk_and_gradient(start, rows, factor, risk)
    for step in range(1, n_steps + 1):
        squares = gradient**2
        squares[:-1] = squares[:-1].sum(axis=0)
        first_moment += (1 - BETA_1) * (gradient - first_moment)
        second_moment += (1 - BETA_2) * (squares - second_moment)
        length = LEARNING_RATE * (1 - (step - 1) / n_steps) / (1 - BETA_1**step)
        weights -= length * first_moment / np.sqrt(second_moment / (1 - BETA_2**step) + 1e-60)
        weights[:-1] /= np.maximum(np.linalg.norm(weights[:-1], axis=0), 1)
        weights[-1] = weights[-1].clip(-1, 1)
        value, gradient = risk_and_gradient(weights, rows, factor, risk)
        if value < least:
            best, least = weights.copy(), value
    return best, least
