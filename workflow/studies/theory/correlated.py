"""Simulated bags whose labels are correlated."""

import numpy as np


def draw_labels(
    shares: np.ndarray, sizes: np.ndarray, correlation: float, random: np.random.Generator
) -> np.ndarray:
    """Whether each row is positive, bag after bag.

    A row is positive with its bag's share as the probability, and two rows of a bag have the given
    correlation: each bag draws its own rate from a beta distribution, and its rows share that.
    """
    if not 0 <= correlation <= 1:
        raise ValueError(f"correlation must be from 0 to 1, not {correlation!r}.")
    rates = np.array(shares, dtype=np.float64)
    if correlation == 1:
        rates[:] = random.random(len(rates)) < rates
    elif correlation > 0:
        mixed, strength = (rates > 0) & (rates < 1), 1 / correlation - 1
        rates[mixed] = random.beta(strength * rates[mixed], strength * (1 - rates[mixed]))
    by_row = np.repeat(rates, sizes)
    return random.random(len(by_row)) < by_row
