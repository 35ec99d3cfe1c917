"""What a fitted model expects of counts that are known only within bounds, with two outcomes.

If the extreme counts are hidden, they are extrapolated from the others. That rests on the level of
the scores, on their scale and on τ, and an error in any of these moves all the hidden counts alike.
So those three get a posterior of their own, by Laplace's method on the censored likelihood.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from bagwise.functions.ridge import SPREAD_PRIOR
from bagwise.objectives.counts import Counts, Fit, VarianceComponents

STEP, SMALL_STEP = 0.02, 1e-4  # of the finite differences, for curvatures and for a slope
LIMITS = [(None, None), (None, None), (-7.0, 2.0)]  # of the level, the scale and log τ
LEAST_START = 0.1  # of τ², since the likelihood is flat in log τ near τ = 0


class CensoredCounts(NamedTuple):
    means: np.ndarray  # bags × outcomes
    variances: np.ndarray  # bags: of the count, given the parameters
    loadings: np.ndarray  # bags × errors: how its mean moves with each standard normal error


def censored_counts(
    counts: Counts, scores: np.ndarray, spread: VarianceComponents
) -> CensoredCounts:
    """`scores` are as fitted, with any contextual effect in them.

    The fit's shrunken scores and its τ would put an extreme count too near its inner bound. What
    is added to their level, and the share of them that is added, have standard normal priors.
    """
    n_bags = len(counts.bags)
    if not counts.is_censored.any():
        return CensoredCounts(counts.middles, np.zeros(n_bags), np.empty((n_bags, 0)))
    centred = scores - np.average(scores, axis=0, weights=counts.weights)

    def fit_at(point: np.ndarray) -> tuple[Fit, float, np.ndarray]:
        """With the negative log-posterior, and its slopes in the level and the scale."""
        level, scale, log_deviation = point
        between = np.exp(2 * log_deviation)
        fit = counts(scores + level + scale * centred, spread._replace(between=between))
        prior = (level**2 + scale**2 + between / SPREAD_PRIOR[0] ** 2) / 2 - log_deviation
        slopes = np.array([fit.gradient.sum(), np.vdot(fit.gradient, centred)]) + point[:2]
        return fit, fit.losses.sum() + prior, slopes

    def cost(point: np.ndarray) -> tuple[float, np.ndarray]:
        _, value, slopes = fit_at(point)
        rise = fit_at(point + np.array([0, 0, SMALL_STEP]))[1] - value
        return value, np.append(slopes, rise / SMALL_STEP)

    start = np.array([0, 0, np.log(max(spread.between, LEAST_START)) / 2])
    options = {"ftol": 0, "gtol": 0.1, "maxfun": 20}
    mode = minimize(cost, start, jac=True, method="L-BFGS-B", bounds=LIMITS, options=options).x

    fit, value, _ = fit_at(mode)
    curvature, moves = np.zeros((3, 3)), np.zeros((n_bags, 3))
    for at, step in enumerate(STEP * np.eye(3)):
        (above, high, up), (below, low, down) = fit_at(mode + step), fit_at(mode - step)
        moves[:, at] = (above.counts - below.counts)[:, 1] / (2 * STEP)
        curvature[at, :2] = (up - down) / (2 * STEP)
        curvature[at, at] = (high + low - 2 * value) / STEP**2
    precisions, axes = np.linalg.eigh(curvature, UPLO="L")
    deviations = 1 / np.sqrt(precisions.clip(1))  # no wider than the prior
    return CensoredCounts(fit.counts, fit.doubt, moves @ axes * deviations)
