"""Posterior draws of a fitted `CountLikelihood`'s linear predictor, with a contextual effect.

The fit stores Laplace's approximation to the posterior of its coefficients given Γ = 0, the normal
likelihood of the contextual effect Γ, and the change in the coefficients for each entry of Γ. This
module applies the prior of Γ, and draws Γ and the coefficients jointly.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax

from bagwise.ecological.priors import Priors
from bagwise.functions.design import Function
from bagwise.functions.posterior import Context


@dataclass(frozen=True)
class ScoreDraws:
    """Each draw's offset from the fitted scores. Arrays have draws × contrasts as first axes."""

    individual: Function  # a function of a row's features
    contextual: Function  # Γ z, a function of a bag's mean scaled features
    effect_variance: float  # of a bag's random intercept, on the log-odds scale

    @property
    def depend_on_rows(self) -> bool:
        """Whether the draws have any coefficients. Those of a boosted model have none."""
        return bool(self.individual.weights.size or self.individual.codes.size)


def draw_scores(
    model: Any, priors: Priors, context: float, n_pairs: int, random: np.random.Generator
) -> ScoreDraws:
    """Draw in antithetic pairs, so that the mean of the draws has little Monte Carlo error.

    A boosted model has neither `draws_` nor `context_`, and one from release 0.2 only `draws_`.
    The offsets that a model cannot supply are 0.
    """
    n_contrasts, n_columns = len(model.classes_) - 1, len(model.scaler_.mean)
    shape = (2 * n_pairs, n_contrasts)
    individual = Function(np.zeros((*shape, 0)), np.zeros(shape), np.empty(0))
    contextual = Function(np.zeros((*shape, n_columns)), np.zeros(shape), np.empty(0))
    variance = model.bag_effect_**2
    if hasattr(model, "draws_"):
        individual = _draws_without_context(model, n_pairs, random)
    if hasattr(model, "context_"):
        likelihood: Context = model.context_
        variance = _shrunken_variance(variance, likelihood.noise, priors)
        effects = _draw_contextual_effects(likelihood, variance, priors, context, n_pairs, random)
        individual = _adjusted_for_context(individual, effects, likelihood)
        by_axis, axes = effects.reshape(*shape, -1), likelihood.axes
        contextual = Function(by_axis @ axes.weights, by_axis @ axes.intercept, np.empty(0))
    return ScoreDraws(individual, contextual, variance)


def _draws_without_context(model: Any, n_pairs: int, random: np.random.Generator) -> Function:
    """Offsets given Γ = 0. The model's `draws_` hold the posterior mean, and then the draws."""

    def with_reflections(values: np.ndarray) -> np.ndarray:
        mean, draws = values[0], values[1 : 1 + n_pairs]
        return np.concatenate([draws, 2 * mean - draws])

    codes = random.normal(0, model.code_deviations_, (n_pairs, *model.code_deviations_.shape))
    return Function(
        with_reflections(model.draws_.weights),
        with_reflections(model.draws_.intercept),
        np.vstack([codes, -codes]),
    )


def _adjusted_for_context(draws: Function, effects: np.ndarray, likelihood: Context) -> Function:
    """Add to each draw the change in the coefficients' posterior mean that its Γ causes."""
    return Function(
        draws.weights + np.tensordot(effects, likelihood.response.weights, 1),
        draws.intercept + effects @ likelihood.response.intercept,
        draws.codes,
    )


def _shrunken_variance(estimate: float, noise: np.ndarray, priors: Priors) -> float:
    """The variance of the bags' random intercepts, shrunk toward its value in real tables.

    With few or small bags the estimate is often 0. A bag counts by its squared reliability, given
    the variance `noise` of its working response, and the prior counts as a bag with no noise.
    """
    # A log-odds is the difference of two logits, each of which has a unit's and a cell's effect.
    prior_variance = 2 * priors.unit_deviation**2 * (1 + priors.cell_ratio**2)
    effective_bags = np.square(prior_variance / (prior_variance + noise)).sum()
    weighted_sum = effective_bags * estimate + priors.unit_deviation_weight * prior_variance
    return float(weighted_sum / (effective_bags + priors.unit_deviation_weight))


def _draw_contextual_effects(
    likelihood: Context,
    effect_variance: float,
    priors: Priors,
    context: float,
    n_pairs: int,
    random: np.random.Generator,
) -> np.ndarray:
    """Draws of Γ, flattened, from its posterior: a normal mixture over the values of κ and λ.

    Totals can favour one κ over another only through the assumed functional form. So the mixture's
    weights are updated by the likelihood of the labels given the totals, and without labels they
    are the prior's.
    """
    points, prior_weights = priors.context_mixture(context)
    ratios, amplifications = np.transpose(points)[:, :, None]
    # The fitted differences between bags already include the amplification, which is therefore the
    # fraction λ / (1 + λ) of them.
    prior_means = amplifications / (1 + amplifications) * likelihood.aligned
    prior = (prior_means, ratios**2 * effect_variance)
    given_all = _normal_posterior(*prior, likelihood.information, likelihood.score)
    given_totals = _normal_posterior(*prior, likelihood.totals_information, likelihood.totals_score)
    weights = softmax(np.log(prior_weights) + given_all.log_evidence - given_totals.log_evidence)

    quantiles = (np.arange(n_pairs) + 0.5) / n_pairs  # systematic sampling of the components
    components = np.searchsorted(weights.cumsum(), quantiles)
    means = given_all.means[components]
    noise = np.sqrt(given_all.variances[components]) * random.standard_normal(means.shape)
    return np.vstack([means + noise, means - noise]) @ given_all.eigenvectors.T


class _NormalPosterior(NamedTuple):
    """The posterior of Γ under each of several priors, in a basis in which it is uncorrelated."""

    eigenvectors: np.ndarray  # of the Fisher information
    means: np.ndarray
    variances: np.ndarray
    log_evidence: np.ndarray  # the log marginal likelihood, minus the log-likelihood of Γ = 0


def _normal_posterior(
    prior_means: np.ndarray, prior_variances: np.ndarray, information: np.ndarray, score: np.ndarray
) -> _NormalPosterior:
    """Combine isotropic normal priors with a likelihood of this `information` and `score` at 0."""
    eigenvalues, eigenvectors = np.linalg.eigh(information)
    information, score = eigenvalues.clip(0), score @ eigenvectors
    prior_means = prior_means @ eigenvectors
    variances = prior_variances / (1 + prior_variances * information)
    gradients = score - information * prior_means  # of the log-likelihood, at the prior means
    means = prior_means + variances * gradients
    twice_log_evidence = prior_means * (score + gradients) + variances * gradients**2
    twice_log_evidence -= np.log1p(prior_variances * information)
    return _NormalPosterior(eigenvectors, means, variances, twice_log_evidence.sum(axis=1) / 2)
