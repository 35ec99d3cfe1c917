"""Estimating the variance components, as penalised quasi-likelihood does.

Two steps alternate. One maximises the marginal likelihood of the working linear mixed model, with
the coefficients integrated out as in restricted maximum likelihood (REML). The other refits the
coefficients, at which the model is then linearised again.
"""

import numpy as np
from scipy.optimize import minimize

from bagwise.functions.mixed_model import SMALL_BUDGET, MixedModel
from bagwise.functions.posterior_mode import ROUGH, posterior_mode
from bagwise.objectives.counts import VarianceComponents
from bagwise.solvers.gaussian import Regression

ROUNDS = 3
LARGEST_VARIANCE = 100
OPTIMISER_OPTIONS = {"ftol": 0, "gtol": 0.02, "maxfun": 15}


def estimate_components(
    model: MixedModel, prior: np.ndarray, between: float | None
) -> tuple[VarianceComponents, np.ndarray]:
    """Return the variance components, and roughly fitted coefficients.

    τ² is fixed at `between` unless that is None. s² is estimated only if rows are samples.
    """
    has_samples = model.counts.has_samples
    is_estimated = np.array([between is None, has_samples])
    components = VarianceComponents(between or 0.0, within=1.0 if has_samples else 0.0)
    coefs = model.null_coefs
    if not is_estimated.any():
        return components, coefs
    for _ in range(ROUNDS):
        components = _reml_step(model, coefs, prior, components, is_estimated)
        coefs = posterior_mode(model, coefs, prior, components, ROUGH)
    return _reml_step(model, coefs, prior, components, is_estimated), coefs


def _reml_step(
    model: MixedModel,
    coefs: np.ndarray,
    prior: np.ndarray,
    components: VarianceComponents,
    is_estimated: np.ndarray,
) -> VarianceComponents:
    """Maximise the working model's marginal likelihood, times half-normal priors on τ and s."""
    coefs = _refit_intercepts(model, coefs, components)
    working, regressors, _ = model.linearised(coefs, components, SMALL_BUDGET)
    responses = regressors @ model.dense_part(coefs - model.null_coefs) + working.residuals
    # A half-normal prior's negative log-density, τ² / (2 scale²), is linear in the variance.
    prior_gradient = 0.5 / np.array([model.priors.between_scale, model.priors.within_scale]) ** 2

    # A component v is optimised as log(1 + v / unit). At its unit, it adds as much to the variance
    # of a typical working response as the count itself does.
    typical_variance = np.median(working.working_variances).clip(1e-6, 1)
    units = typical_variance / working.component_weights.mean(axis=1).clip(1e-9)

    def negative_log_posterior(logs: np.ndarray) -> tuple[float, np.ndarray]:
        values = units * np.expm1(logs)
        variances = working.variances(VarianceComponents(*values))
        regression = Regression(regressors, model.dense_part(prior), variances)
        log_likelihood, variance_gradient = regression.log_marginal_likelihood(responses)
        gradient = prior_gradient - working.component_weights @ variance_gradient
        return values @ prior_gradient - log_likelihood, gradient * (values + units)

    start = np.log1p(components / units)
    bounds = np.where(is_estimated, [0 * units, np.log1p(LARGEST_VARIANCE / units)], start).T
    optimum = minimize(
        negative_log_posterior,
        start,
        jac=True,
        method="L-BFGS-B",
        bounds=bounds,
        options=OPTIMISER_OPTIONS,
    )
    return VarianceComponents(*(units * np.expm1(optimum.x)).tolist())


def _refit_intercepts(
    model: MixedModel, coefs: np.ndarray, components: VarianceComponents
) -> np.ndarray:
    """Take one Fisher scoring step in the intercepts, so that the working residuals average 0.

    For a rare outcome, the counts that are fitted at the conditional modes tend to be below those
    observed. The working model would read that as overdispersion, and τ² would grow in each round.
    """
    working, regressors, _ = model.linearised(coefs, components, SMALL_BUDGET)
    column, n_dense = model.design.intercept_column, model.design.n_dense
    prior = np.full(model.n_contrasts, model.priors.intercept_variance)
    of_intercepts = regressors[:, column::n_dense]  # one column in each contrast's block
    regression = Regression(of_intercepts, prior, working.variances(components))
    refitted = coefs.copy()
    refitted[:, column] += regression.mean(working.residuals)
    return refitted
