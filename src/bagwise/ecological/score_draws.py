"""Draws of a fitted `CountLikelihood`'s function, under the tables' prior on contextual effects."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax

from bagwise.ecological.priors import Priors
from bagwise.functions.design import Function
from bagwise.functions.posterior import Context


@dataclass(frozen=True)
class ScoreDraws:
    """What each draw adds to the scores. Arrays have draws × contrasts as their first axes."""

    individual: Function  # of a row
    contextual: Function  # of a bag's mean row, on the scaled columns
    effect_variance: float  # of a bag's own effect on a log-odds


def draw_scores(
    model: Any, priors: Priors, context: float, n_pairs: int, random: np.random.Generator
) -> ScoreDraws:
    """They come in antithetic pairs, so that their mean has little Monte Carlo error."""
    n_contrasts, width = len(model.classes_) - 1, len(model.scaler_.mean)
    shape = (2 * n_pairs, n_contrasts)
    individual = Function(np.zeros((*shape, 0)), np.zeros(shape), np.empty(0))
    contextual = Function(np.zeros((*shape, width)), np.zeros(shape), np.empty(0))
    variance = model.bag_effect_**2
    if hasattr(model, "draws_"):
        individual = _given_no_context(model, n_pairs, random)
    if hasattr(model, "context_"):
        found: Context = model.context_
        variance = _effect_variance(variance, found.noise, priors)
        effects = _draw_context(found, variance, priors, context, n_pairs, random)
        individual = Function(
            individual.weights + np.tensordot(effects, found.response.weights, 1),
            individual.intercept + effects @ found.response.intercept,
            individual.codes,
        )
        by_axis = effects.reshape(*shape, -1)
        weights, intercept = by_axis @ found.axes.weights, by_axis @ found.axes.intercept
        contextual = Function(weights, intercept, np.empty(0))
    return ScoreDraws(individual, contextual, variance)


def _given_no_context(model: Any, n_pairs: int, random: np.random.Generator) -> Function:
    """The first of the model's `draws_` is the mean of the others."""

    def paired(values: np.ndarray) -> np.ndarray:
        draws = values[1 : 1 + n_pairs]
        return np.concatenate([draws, 2 * values[0] - draws])

    codes = random.normal(0, model.code_deviations_, (n_pairs, *model.code_deviations_.shape))
    stored = model.draws_
    return Function(paired(stored.weights), paired(stored.intercept), np.vstack([codes, -codes]))


def _effect_variance(estimate: float, noise: np.ndarray, priors: Priors) -> float:
    """Few or small bags often give τ² = 0, so the measured τ counts as one more exact bag."""
    typical = 2 * priors.unit_deviation**2 * (1 + priors.cell_ratio**2)  # a log-odds has two logits
    information = np.square(typical / (typical + noise)).sum()
    return float((information * estimate + typical) / (information + 1))


def _draw_context(
    found: Context,
    effect_variance: float,
    priors: Priors,
    context: float,
    n_pairs: int,
    random: np.random.Generator,
) -> np.ndarray:
    """Γ, from the mixture over κ and λ.

    Totals could favour one κ only through the assumed form of the function, so the mixture's
    weights follow what labels add to the evidence, and with no labels they are the prior's.
    """
    pairs, probabilities = priors.contextual_effects(context)
    ratios, amplifications = np.transpose(pairs)[:, :, None]
    prior = (amplifications / (1 + amplifications) * found.aligned, ratios**2 * effect_variance)
    given_all = _posterior(*prior, found.information, found.score)
    given_totals = _posterior(*prior, found.totals_information, found.totals_score)
    weights = softmax(np.log(probabilities) + given_all.evidence - given_totals.evidence)

    chosen = np.searchsorted(weights.cumsum(), (np.arange(n_pairs) + 0.5) / n_pairs)
    means = given_all.means[chosen]
    noise = np.sqrt(given_all.variances[chosen]) * random.standard_normal(means.shape)
    return np.vstack([means + noise, means - noise]) @ given_all.directions.T


class _Posterior(NamedTuple):
    """Of Γ under each of several priors, along the `directions` in which it is independent."""

    directions: np.ndarray
    means: np.ndarray
    variances: np.ndarray
    evidence: np.ndarray  # the logarithm, beside that of Γ = 0


def _posterior(
    prior_means: np.ndarray, prior_variances: np.ndarray, information: np.ndarray, score: np.ndarray
) -> _Posterior:
    information, directions = np.linalg.eigh(information)
    information, score = information.clip(0), score @ directions
    prior_means = prior_means @ directions
    variances = prior_variances / (1 + prior_variances * information)
    gradients = score - information * prior_means
    evidence = prior_means * (score + gradients) + variances * gradients**2
    evidence -= np.log1p(prior_variances * information)
    means = prior_means + variances * gradients
    return _Posterior(directions, means, variances, evidence.sum(axis=1) / 2)
