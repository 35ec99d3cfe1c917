"""Multiple-instance learning from each row's likelihood ratio (Li and Sminchisescu, 2010)."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import isotonic_regression
from scipy.special import kl_div

LEAST_BOUNDED_SIZE = 3

Loss = Callable[[np.ndarray, float], np.ndarray]  # of the true ratios and a predicted one
RATIO_LOSSES: dict[str, Loss] = {
    "L1": lambda true, predicted: np.abs(predicted - true),
    "KL": kl_div,
}


def ratio_sum_bound(sizes: ArrayLike, beta: float, delta: float) -> np.ndarray:
    """Theorem 1: a bound on the sum of this many negative rows' ratios, with probability 1 − δ.

    β is the exponent of the noise condition. The larger it is, the fewer rows are ambiguous.
    """
    n, log_inverse_delta = np.asarray(sizes, dtype=np.float64), -np.log(delta)
    mean = (beta + 4) / (2 * (beta + 1) * (beta + 2))
    variance = (4 * beta + 1) / (2 * (beta + 1) ** 2 * (2 * beta + 3))
    return n * mean + np.sqrt(n * variance * log_inverse_delta) + log_inverse_delta / 3


def bag_targets(sizes: np.ndarray, beta: float, delta: float) -> np.ndarray:
    """D, the sum of ratios that shows a bag to be positive. No negative row has a ratio above 1."""
    return np.where(sizes < LEAST_BOUNDED_SIZE, sizes, ratio_sum_bound(sizes, beta, delta))


def ranks(values: np.ndarray, index: np.ndarray) -> np.ndarray:
    """Each row's rank in its bag, where the largest value has the rank 0."""
    order, sizes = np.lexsort((-values, index)), np.bincount(index)
    places = np.empty(len(order), dtype=np.intp)
    places[order] = np.arange(len(order)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return places


def ranked(values: np.ndarray, index: np.ndarray, fill: float = 0.0) -> np.ndarray:
    """A row for each bag, with its values in decreasing order, padded to the largest bag's size."""
    places = ranks(values, index)
    table = np.full((index.max() + 1, places.max() + 1), fill)
    table[index, places] = values
    return table


def project(values: np.ndarray, index: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """Project the values onto the set where y ≥ 0 and each bag's Σ y is at least its total (> 0).

    It is (values + τ)₊ for the least τ ≥ 0 that reaches the total. Since Σ (values + τ)₊ is the
    largest of the sums of the top k, τ is the least shift that any k needs.
    """
    top_sums = ranked(values, index, fill=-np.inf).cumsum(axis=1)
    shifts = ((totals[:, None] - top_sums) / np.arange(1, top_sums.shape[1] + 1)).min(axis=1)
    return (values + shifts.clip(0)[index]).clip(0)


def calibration_transform(loss: Loss, points: int = 500) -> tuple[np.ndarray, ...]:
    """Theorem 2: θ = 2η − 1 from −1 to nearly 1, H⁻ − H there, and its convex envelope ψ.

    `loss` is convex in the predicted ratio and 0 at the true one. So H is 0, and the best
    prediction on the wrong side of 1 is 1 itself. H⁻ − H is least at θ = 0, so one envelope over
    all θ equals the two over θ ≤ 0 and θ ≥ 0. Its slopes are the isotonic regression of those of
    H⁻ − H.
    """
    theta = np.arange(-points, points) / points
    excess = loss((1 + theta) / (1 - theta), 1.0)
    steps = isotonic_regression(np.diff(excess)).x
    return theta, excess, excess[0] + np.cumsum([0, *steps])
