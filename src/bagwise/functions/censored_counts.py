"""The predictive distribution of interval-censored counts, for two outcomes.

When a publisher suppresses the extreme counts, the model must extrapolate to them. The result
depends on the level of the scores, on their scale and on τ, and an error in any of the three moves
all censored counts together. So these three parameters get a joint posterior of their own, by
Laplace's approximation to the censored likelihood.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from bagwise.functions.priors import PRIORS
from bagwise.objectives.counts import CountLoss, Counts, VarianceComponents

HESSIAN_STEP, GRADIENT_STEP = 0.02, 1e-4  # of the finite differences
BOUNDS = [(None, None), (None, None), (-7.0, 2.0)]  # of the level, the scale and log τ
LEAST_START = 0.1  # of τ², because the likelihood is flat in log τ near τ = 0
OPTIMISER_OPTIONS = {"ftol": 0, "gtol": 0.1, "maxfun": 20}


class CensoredCounts(NamedTuple):
    means: np.ndarray  # bags × outcomes
    variances: np.ndarray  # of each bag's count, given the three parameters
    loadings: np.ndarray  # bags × factors: each mean's loading on shared standard normal errors


def censored_counts(
    counts: Counts, scores: np.ndarray, components: VarianceComponents
) -> CensoredCounts:
    """The distribution of each bag's count, given the scores as they were fitted, with Γ = 0.

    The fitted scores are shrunken, so on their own they would put an extreme count too close to
    the bound that is nearer the overall rate. They are therefore recalibrated to
    f + level + scale × (f − mean f), where the level and the scale have standard normal priors.
    """
    n_bags = len(counts.bags)
    if not counts.is_censored.any():
        return CensoredCounts(counts.midpoint_counts, np.zeros(n_bags), np.empty((n_bags, 0)))
    recalibration = _Recalibration(counts, scores, components)
    mode = recalibration.mode()
    at_mode = recalibration.evaluate(mode)
    hessian, jacobian = recalibration.derivatives(mode, at_mode.value)
    precisions, axes = np.linalg.eigh(hessian, UPLO="L")
    deviations = 1 / np.sqrt(precisions.clip(1))  # the posterior is no wider than the prior
    loadings = jacobian @ axes * deviations
    return CensoredCounts(at_mode.loss.counts, at_mode.loss.count_variances, loadings)


class _Evaluation(NamedTuple):
    loss: CountLoss
    value: float  # the negative log-posterior
    gradient: np.ndarray  # of the value, with respect to the level and the scale


@dataclass(frozen=True)
class _Recalibration:
    """The posterior of the parameters (level, scale, log τ)."""

    counts: Counts
    scores: np.ndarray
    components: VarianceComponents

    @cached_property
    def centred(self) -> np.ndarray:
        return self.scores - np.average(self.scores, axis=0, weights=self.counts.weights)

    def evaluate(self, parameters: np.ndarray) -> _Evaluation:
        level, scale, log_tau = parameters
        between = np.exp(2 * log_tau)
        scores = self.scores + level + scale * self.centred
        loss = self.counts(scores, self.components._replace(between=between))
        # τ has a half-normal prior, and log τ is the Jacobian of the change of variable.
        penalty = (level**2 + scale**2 + between / PRIORS.between_scale**2) / 2 - log_tau
        gradient = np.array([loss.gradient.sum(), np.vdot(loss.gradient, self.centred)])
        return _Evaluation(loss, loss.losses.sum() + penalty, gradient + parameters[:2])

    def mode(self) -> np.ndarray:
        def objective(parameters: np.ndarray) -> tuple[float, np.ndarray]:
            _, value, gradient = self.evaluate(parameters)
            rise = self.evaluate(parameters + np.array([0, 0, GRADIENT_STEP])).value - value
            return value, np.append(gradient, rise / GRADIENT_STEP)

        start = np.array([0, 0, np.log(max(self.components.between, LEAST_START)) / 2])
        return minimize(
            objective, start, jac=True, method="L-BFGS-B", bounds=BOUNDS, options=OPTIMISER_OPTIONS
        ).x

    def derivatives(self, mode: np.ndarray, value: float) -> tuple[np.ndarray, np.ndarray]:
        """Central differences for the Hessian's lower triangle and the counts' Jacobian."""
        hessian, jacobian = np.zeros((3, 3)), np.zeros((len(self.counts.bags), 3))
        for at, step in enumerate(HESSIAN_STEP * np.eye(3)):
            above, below = self.evaluate(mode + step), self.evaluate(mode - step)
            jacobian[:, at] = (above.loss.counts - below.loss.counts)[:, 1] / (2 * HESSIAN_STEP)
            hessian[at, :2] = (above.gradient - below.gradient) / (2 * HESSIAN_STEP)
            hessian[at, at] = (above.value + below.value - 2 * value) / HESSIAN_STEP**2
        return hessian, jacobian
