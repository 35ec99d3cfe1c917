"""An exponential that a compiled loop can vectorise. The C library's takes one number at a time."""

import math

import numpy as np

from bagwise.solvers.compiled import compiled

LEAST = -708.0  # below it, the result is not a normal float
LOG_2_HEAD, LOG_2_TAIL = 0.693145751953125, 1.4286068203094173e-06  # the head's products are exact
SERIES = tuple(1 / math.factorial(power) for power in range(13, -1, -1))


@compiled
def exp(x: float) -> float:
    """2ⁿ eʳ with |r| ≤ ½ log 2, for x ≤ 0. It is within a few units of the last place."""
    bounded = max(x, LEAST)
    n = np.floor(bounded * (1 / math.log(2)) + 0.5)
    r = bounded - n * LOG_2_HEAD - n * LOG_2_TAIL
    value = 0.0
    for coefficient in SERIES:
        value = value * r + coefficient
    power_of_2 = np.int64((np.int32(n) + 1023) << 52).view(np.float64)
    return 0.0 if x < LEAST else value * power_of_2
