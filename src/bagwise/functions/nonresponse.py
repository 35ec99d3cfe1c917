"""Estimating nonresponse that depends on the outcome, by comparing a survey with the totals."""

from typing import Any

import numpy as np

from bagwise.bags import Observations
from bagwise.functions.design import Design
from bagwise.functions.mixed_model import MixedModel
from bagwise.functions.posterior_mode import ROUGH, posterior_mode
from bagwise.functions.priors import Priors
from bagwise.functions.variance_components import estimate_components
from bagwise.objectives.counts import Counts

ROUNDS = 4  # of reweighting and refitting
SCALING_STEPS = 30  # of iterative scaling in each round


def response_rates(
    columns: np.ndarray, codes: Any, bags: Observations, priors: Priors
) -> np.ndarray:
    """The response probability of each outcome given the features, relative to the highest.

    In the bags that have a total, the respondents' answers are compared with a linear model's
    predictions for them. So a sample that differs from the population only in its features is not
    reweighted. Each round divides the survey weights by the current rates, and refits the model.
    """
    rates = np.ones(bags.n_outcomes)
    can_compare = (bags.has_total & (bags.people > 0))[bags.index]
    if bags.answers is None or not bags.answers[can_compare].any():
        return rates
    respondents = can_compare & bags.answers.any(axis=1)
    design = Design.linear(columns, codes, bags.row_weights)
    model = MixedModel(design, Counts(bags), priors)
    prior = model.prior_variances(priors.median)
    components, coefs = estimate_components(model, prior, between=None)
    for _ in range(ROUNDS):
        counts = Counts(bags.with_response_rates(rates))
        coefs = posterior_mode(MixedModel(design, counts, priors), coefs, prior, components, ROUGH)
        scores = design.scores(coefs).T
        _, p = counts.conditional_modes(scores, components, counts(scores, components).counts)
        rates = _iterative_scaling(
            bags.answers[respondents], p[respondents], priors.prior_respondents
        )
    return rates / rates.max()


def _iterative_scaling(answers: np.ndarray, p: np.ndarray, pseudo_count: float) -> np.ndarray:
    """The factors on each outcome's odds that make the expected answers match those observed.

    A gamma prior shrinks each factor toward 1, as `pseudo_count` more respondents would.
    """
    factors = np.ones(p.shape[1])
    for _ in range(SCALING_STEPS):
        expected = (answers.sum(axis=1) / (p @ factors)) @ p
        factors = (pseudo_count + answers.sum(axis=0)) / (pseudo_count + expected)
    return factors
