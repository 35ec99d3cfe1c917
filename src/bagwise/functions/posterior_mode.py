"""Fitting the coefficients by penalised maximum likelihood, which gives their posterior mode."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from bagwise._support.threads import shared
from bagwise.functions.mixed_model import MixedModel
from bagwise.functions.preconditioners import preconditioners
from bagwise.objectives.counts import VarianceComponents
from bagwise.solvers.descent import minimise

TOLERANCE = 1e-6  # of the log-posterior, for each bag and contrast
ROUGH = 1000  # the `tolerance_factor` of a fit that is only an intermediate step
MAX_ITER = 500


def posterior_modes(
    model: MixedModel,
    starts: np.ndarray,
    used: np.ndarray,
    prior: np.ndarray,
    components: VarianceComponents,
    tolerance_factor: float,
) -> np.ndarray:
    """Fit several subsets of the bags at once, such as the training sets of cross-validation.

    Fit i starts from `starts[i]`, and uses the bags in the mask `used[i]`.
    """
    design, index = model.design, model.counts.bags.index

    def negative_log_posteriors(
        fits: list[int], coefs: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        prior_gradients = (coefs - model.null_coefs) / prior
        values = ((coefs - model.null_coefs) * prior_gradients).sum(axis=(1, 2)) / 2
        scores = design.scores(coefs)
        score_gradients = scores  # each fit's scores are overwritten once used, to save memory

        def add_likelihood(place: int) -> None:
            training = used[fits[place]]
            loss = model.counts(scores[place].T, components, training)
            values[place] += loss.losses @ training
            score_gradients[place] = loss.gradient.T * training[index]

        shared(add_likelihood, range(len(fits)), len(index))
        return values, design.gradients(score_gradients) + prior_gradients

    tolerance = TOLERANCE * tolerance_factor * used.shape[1] * model.n_contrasts
    inverses = preconditioners(model, starts.mean(axis=0), used, prior, components)
    modes, converged = minimise(negative_log_posteriors, starts, inverses, tolerance, MAX_ITER)
    if not converged.all():
        message = f"The count fit has not converged in {MAX_ITER} iterations. Raise the penalty."
        warnings.warn(message, ConvergenceWarning, stacklevel=2)
    return modes


def posterior_mode(
    model: MixedModel,
    start: np.ndarray,
    prior: np.ndarray,
    components: VarianceComponents,
    tolerance_factor: float,
) -> np.ndarray:
    """Fit all the bags."""
    all_bags = np.ones((1, len(model.counts.bags)), dtype=bool)
    return posterior_modes(model, start[None], all_bags, prior, components, tolerance_factor)[0]
