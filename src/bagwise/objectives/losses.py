"""Losses of the margin z = y t, for a score t and a label y = ±1."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

ValueAndSlope = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Loss:
    """ℓ(t, y) = of_margin(y t)."""

    of_margin: Callable[[np.ndarray], ValueAndSlope]
    lipschitz: Callable[[float], float]  # given A, the Lipschitz constant on |t| ≤ A

    def __call__(self, scores: np.ndarray, label: int) -> np.ndarray:
        return self.of_margin(label * scores)[0]


def _logistic(margins: np.ndarray) -> ValueAndSlope:
    return np.logaddexp(0, -margins), -expit(-margins)


def _squared(margins: np.ndarray) -> ValueAndSlope:
    return (1 - margins) ** 2, 2 * (margins - 1)


def _modified_huber(margins: np.ndarray) -> ValueAndSlope:
    """0 for a margin above 1, quadratic from 1 down to −1, and linear below that."""
    shortfall = 1 - margins.clip(-1, 1)
    return np.where(margins < -1, -4 * margins, shortfall**2), -2 * shortfall


def _sigmoid(margins: np.ndarray) -> ValueAndSlope:
    value = expit(-margins.clip(-40, 40))  # clipping avoids slow subnormal numbers
    return value, value * (value - 1)


def _ramp(margins: np.ndarray) -> ValueAndSlope:
    return (1 - margins.clip(-1, 1)) / 2, np.where(np.abs(margins) < 1, -0.5, 0.0)


def _zero_one(margins: np.ndarray) -> ValueAndSlope:
    """A score of 0 is half an error for either label, which keeps the loss symmetric."""
    return (1 - np.sign(margins)) / 2, np.zeros_like(margins)


LOGISTIC = Loss(_logistic, lambda _: 1.0)
SQUARED = Loss(_squared, lambda bound: 2 * (1 + bound))
ZERO_ONE = Loss(_zero_one, lambda _: np.inf)

TRAINABLE = {
    "logistic": LOGISTIC,
    "squared": SQUARED,
    "huber": Loss(_modified_huber, lambda bound: 2 * (1 + min(bound, 1))),
    "sigmoid": Loss(_sigmoid, lambda _: 0.25),
    "ramp": Loss(_ramp, lambda _: 0.5),
}
LOSSES = {**TRAINABLE, "zero_one": ZERO_ONE}
