"""The uncertainty of a fit, from Laplace's approximation to its posterior.

Totals cannot tell whether a difference between bags belongs to their people or to the place. So the
scores get a contextual effect Γ z, where z is the bag's whitened composition. The fit keeps the
coefficients' posterior given Γ, and the likelihood of Γ. Any prior on Γ can then be applied later.
"""

from dataclasses import dataclass

import numpy as np

from bagwise.functions.composition import composition_axes
from bagwise.functions.design import Function
from bagwise.functions.ridge import Ridge
from bagwise.objectives.counts import Spread
from bagwise.solvers.gaussian import Regression

DRAWS = 200
MOST_AXES = 20  # of the composition
MOST_COLUMNS, MOST_ROWS = 200, 50_000  # from which those axes are found
LEAST_VARIANCE = 1e-6  # of a direction among the features, beside the largest


@dataclass(frozen=True)
class Context:
    """What the data say of Γ, which is flattened from contrasts × axes."""

    axes: Function  # z is a bag's mean of these functions of the scaled columns
    information: np.ndarray  # Fisher's, with the coefficients integrated out
    score: np.ndarray  # at Γ = 0
    response: Function  # how the fitted function moves with each entry of Γ
    aligned: np.ndarray  # the Γ that would double the fitted differences between bags
    noise: np.ndarray  # the variance of each bag's working response, apart from its effect


def laplace(
    ridge: Ridge, columns: np.ndarray, coefs: np.ndarray, prior: np.ndarray, spread: Spread
) -> tuple[Function, Context]:
    """Draws of what to add to the function if Γ = 0, after a first that is 0; and the context."""
    found, features, stride = ridge.linearised(coefs, spread)
    noise = found.variances(spread) / stride
    regression = Regression(features, ridge.dense_part(prior), noise)
    draws = regression.draws(DRAWS, np.random.default_rng(0))
    draws = np.vstack([np.zeros(draws.shape[1]), draws])

    axes, z, aligned = _composition(ridge, columns, coefs)
    contextual = found.of(z[ridge.counts.bags.index])
    absorbed = np.reshape([regression.mean(own) for own in contextual.T], (-1, draws.shape[1]))
    left = (contextual - features @ absorbed.T) / noise[:, None]
    responses = features @ ridge.dense_part(coefs - ridge.origin) + found.misses
    of_a_group = (found.exposure[0] > 0) & ridge.counts.are_groups[found.bags]

    def as_function(values: np.ndarray) -> Function:
        function = ridge.design.function(values.reshape(-1, len(coefs), ridge.design.n_dense))
        return Function(function.weights.astype(np.float32), function.intercept, function.codes)

    return as_function(draws), Context(
        axes,
        information=left.T @ contextual,
        score=left.T @ responses,
        response=as_function(-absorbed),
        aligned=aligned.ravel(),
        noise=found.noise[of_a_group],
    )


def _composition(
    ridge: Ridge, columns: np.ndarray, coefs: np.ndarray
) -> tuple[Function, np.ndarray, np.ndarray]:
    """The functions whose means are z; each bag's z; and the aligned Γ."""
    bags, are_groups = ridge.counts.bags, ridge.counts.are_groups
    weights, people = bags.row_weights, bags.people * are_groups
    if not (columns.shape[1] and people.any()):
        nothing = Function(np.empty((0, columns.shape[1])), np.empty(0), np.empty(0))
        return nothing, np.empty((len(bags), 0)), np.empty(0)
    means = bags.weighted_means(columns)
    centre = people @ means / people.sum()
    means = (means - centre) * are_groups[:, None]
    chosen = np.argsort(people @ means**2)[-MOST_COLUMNS:]

    some = np.flatnonzero(weights * are_groups[bags.index])
    some = np.random.default_rng(0).permutation(some)[:MOST_ROWS]
    centred = columns[np.ix_(some, chosen)] - centre[chosen]
    variances, directions = np.linalg.eigh(
        centred.T * weights[some] @ centred / weights[some].sum()
    )
    kept = variances > LEAST_VARIANCE * max(variances.max(), LEAST_VARIANCE)
    standardising = directions[:, kept] / np.sqrt(variances[kept])

    axes = composition_axes(
        means[are_groups][:, chosen] @ standardising, people[are_groups], MOST_AXES
    )
    loadings = np.zeros((columns.shape[1], len(axes.scales)))
    loadings[chosen] = standardising @ axes.directions * axes.scales
    z = means @ loadings
    fitted = bags.weighted_means(ridge.design.scores(coefs).T)
    slopes = (fitted.T * people @ z) / (people @ z**2)
    return Function(loadings.T, -centre @ loadings, np.empty(0)), z, slopes * axes.reliabilities


def standard_errors(
    ridge: Ridge, coefs: np.ndarray, prior: np.ndarray, spread: Spread
) -> tuple[np.ndarray, np.ndarray]:
    """Of each outcome's logit, or of the log-odds of two, for each feature but the constant.

    Also each outcome's covariance matrix of the dense features' coefficients.
    """
    found, features, stride = ridge.linearised(coefs, spread)
    model = Regression(features, ridge.dense_part(prior), found.variances(spread) / stride)
    shape = (len(coefs), ridge.design.n_dense)
    covariance = model.covariance_times(np.eye(features.shape[1])).reshape(*shape, *shape)
    outcomes = ridge.counts.contrasts if len(coefs) > 1 else np.ones((1, 1))
    dense = np.einsum("jk,jilm,lk->kim", outcomes, covariance, outcomes, optimize=True)[:, :-1, :-1]
    dense *= np.outer(ridge.design.basis, ridge.design.basis)
    of_codes = outcomes.T**2 @ ridge.code_variances(coefs, prior, spread)
    return np.sqrt(np.hstack([dense.diagonal(axis1=1, axis2=2), of_codes])), dense
