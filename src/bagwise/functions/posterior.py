"""The doubt in a fit, as draws from Laplace's approximation to its posterior.

Totals cannot tell whether a difference between bags belongs to their people or to their
surroundings. So each bag's mean features join the model as further columns, under a narrower prior.
Only known labels can tell the two apart; without them, that doubt does not shrink with more bags.
"""

import numpy as np

from bagwise.functions.ridge import Ridge
from bagwise.objectives.counts import Spread
from bagwise.solvers.gaussian import Regression

DRAWS = 200
SURROUNDINGS = 0.25  # the prior variance of a bag's mean feature, beside that of a person's own
MANY_LABELS = 100  # from here on it is twice that: the labels, not the prior, then hold it in check


def departures(ridge: Ridge, coefs: np.ndarray, prior: np.ndarray, spread: Spread) -> np.ndarray:
    """What to add to the dense coefficients: first for the estimate, and then for each draw."""
    found, features, stride = ridge.linearised(coefs, spread)
    variances, noise = ridge.dense_part(prior), found.variances(spread) / stride
    seen = features @ ridge.dense_part(coefs - ridge.origin) + found.misses
    of_a_group = (found.exposure[0] > 0) & ridge.counts.are_groups[found.bags]
    labelled = min(1.0, ridge.counts.known.sum() / MANY_LABELS)
    around = SURROUNDINGS * (1 + labelled) * variances
    around[ridge.design.n_dense - 1 :: ridge.design.n_dense] = 1e-12  # the intercepts
    alone = Regression(features, variances, noise).mean(seen)
    joint = Regression(
        np.hstack([features, features * of_a_group[:, None]]), np.append(variances, around), noise
    )
    shift = joint.mean(seen)[: len(variances)] - alone
    draws = joint.draws(DRAWS, np.random.default_rng(0))[:, : len(variances)]
    return np.vstack([shift, shift + draws]).reshape(DRAWS + 1, len(coefs), -1)


def standard_errors(
    ridge: Ridge, coefs: np.ndarray, prior: np.ndarray, spread: Spread
) -> np.ndarray:
    """Of each outcome's logit, or of the log-odds of two, for each feature but the constant."""
    found, features, stride = ridge.linearised(coefs, spread)
    model = Regression(features, ridge.dense_part(prior), found.variances(spread) / stride)
    shape = (len(coefs), ridge.design.n_dense)
    covariance = model.covariance_times(np.eye(features.shape[1])).reshape(*shape, *shape)
    outcomes = ridge.counts.contrasts if len(coefs) > 1 else np.ones((1, 1))
    dense = (
        np.einsum("jk,jili,lk->ki", outcomes, covariance, outcomes)[:, :-1] * ridge.design.basis**2
    )
    return np.sqrt(np.hstack([dense, outcomes.T**2 @ ridge.code_variances(coefs, prior, spread)]))
