"""How much more often people with one outcome answer a survey, as the bags' totals show it."""

from typing import Any

import numpy as np

from bagwise.bags import Observations
from bagwise.functions.averaging import Candidate
from bagwise.functions.design import Design
from bagwise.functions.ridge import Ridge
from bagwise.objectives.counts import Counts

ROUNDS, SCALING_STEPS = 4, 30
PRIOR_RESPONDENTS = 4.0  # of each outcome: a gamma prior, with a deviation of 0.5 about 1


def response_rates(columns: np.ndarray, codes: Any, bags: Observations) -> np.ndarray:
    """Each outcome's chance of a response, relative to the highest, given a person's features.

    In bags with a total, the respondents' answers are set beside what a linear fit expects of
    people like them. So a sample that is merely unlike the population in its features is left as
    it is. Each round divides the weights by the rates so far, and fits again.
    """
    rates = np.ones(bags.n_outcomes)
    compared = (bags.has_total & (bags.people > 0))[bags.index]
    if bags.answers is None or not bags.answers[compared].any():
        return rates
    design = Design.linear(columns, codes, bags.row_weights)
    ridge = Ridge(design, Counts(bags))
    prior = Candidate().prior(ridge)
    spread, coefs = ridge.learn_spread(prior, None)
    answered = compared & bags.answers.any(axis=1)
    for _ in range(ROUNDS):
        counts = Counts(bags.with_response_rates(rates))
        coefs = Ridge(design, counts).fit_all(coefs, prior, spread, looseness=1000)
        scores = design.scores(coefs).T
        _, p = counts.with_effects(scores, spread, counts(scores, spread).counts)
        rates = _scaling(bags.answers[answered], p[answered])
    return rates / rates.max()


def _scaling(answers: np.ndarray, p: np.ndarray) -> np.ndarray:
    """The factors on the odds `p` at which the expected answers are those that were given."""
    factors = np.ones(p.shape[1])
    for _ in range(SCALING_STEPS):
        expected = (answers.sum(axis=1) / (p @ factors)) @ p
        factors = (PRIOR_RESPONDENTS + answers.sum(axis=0)) / (PRIOR_RESPONDENTS + expected)
    return factors
