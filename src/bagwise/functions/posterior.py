"""The uncertainty of a fit, from Laplace's approximation to its posterior.

Totals cannot tell whether a difference between bags belongs to their people or to the place. So the
scores get a contextual effect Γ z, where z is the bag's whitened composition. The fit keeps the
coefficients' posterior given Γ, and the likelihood of Γ. Any prior on Γ can then be applied later.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bagwise.functions.composition import composition_axes
from bagwise.functions.design import Function
from bagwise.functions.ridge import Ridge
from bagwise.objectives.counts import VarianceComponents
from bagwise.solvers.gaussian import Regression

DRAWS = 200
MOST_AXES = 20  # of the composition
MOST_COLUMNS, MOST_ROWS = 200, 50_000  # from which those axes are found
EFFECT_ROWS = 5000  # from which the columns' linear effects are found
LEAST_VARIANCE = 1e-6  # of a direction among the features, beside the largest


@dataclass(frozen=True)
class Context:
    """What the data say of Γ, which is flattened from contrasts × axes."""

    axes: Function  # z is a bag's mean of these functions of the scaled columns
    information: np.ndarray  # Fisher's, with the coefficients integrated out
    score: np.ndarray  # at Γ = 0
    totals_information: np.ndarray  # those two from the totals alone, without any labels
    totals_score: np.ndarray
    response: Function  # how the fitted function moves with each entry of Γ
    aligned: np.ndarray  # the Γ that would double the fitted differences between bags
    noise: np.ndarray  # the variance of each bag's working response, apart from its effect


@dataclass(frozen=True)
class _Coefficients:
    """The dense coefficients, flattened, and then a multiplier for each of some parts of the fit.

    A normal prior holds a strong effect too firmly near 0, and would then credit it to Γ. The
    multipliers have standard normal priors, so that each part is as uncertain as it is large.
    """

    ridge: Ridge
    fitted: np.ndarray
    variances: np.ndarray  # of the prior
    parts: np.ndarray  # dense coefficients × multipliers

    @classmethod
    def of(cls, ridge: Ridge, columns: np.ndarray, coefs: np.ndarray, prior: np.ndarray) -> Self:
        """The parts are the whole function, and each column's linear effect."""
        fitted, n_dense = ridge.dense_part(coefs - ridge.origin), ridge.design.n_dense
        whole = fitted.reshape(-1, n_dense).copy()
        whole[:, -1] = 0  # the intercepts
        effects = _linear_effects(ridge.design.dense, columns, whole, prior[:n_dense])
        parts = np.column_stack([whole.ravel(), effects])
        ones = np.ones(parts.shape[1])
        return cls(
            ridge, np.append(fitted, 0 * ones), np.append(ridge.dense_part(prior), ones), parts
        )

    def features(self, dense: np.ndarray) -> np.ndarray:
        return np.hstack([dense, dense @ self.parts])

    def function(self, values: np.ndarray) -> Function:
        own, multipliers = np.hsplit(values, [len(self.parts)])
        dense, design = own + multipliers @ self.parts.T, self.ridge.design
        found = design.function(dense.reshape(len(values), len(self.ridge.origin), design.n_dense))
        return Function(found.weights.astype(np.float32), found.intercept, found.codes)


def _linear_effects(
    features: np.ndarray, columns: np.ndarray, coefs: np.ndarray, prior: np.ndarray
) -> np.ndarray:
    """For each of the strongest columns, the flattened coefficients of its linear effect."""
    if not columns.shape[1]:
        return np.empty((coefs.size, 0))
    some = slice(None, None, -(-len(columns) // EFFECT_ROWS))
    features, columns = features[some].astype(float), columns[some].astype(float)
    columns, noise = columns - columns.mean(axis=0), np.ones(len(columns))
    slopes = Regression(columns, np.ones(columns.shape[1]), noise).mean(coefs @ features.T)
    strongest = np.argsort((slopes**2).sum(axis=0) * columns.var(axis=0))[-MOST_COLUMNS:]
    as_features = Regression(features, prior, noise).mean(columns[:, strongest].T)
    return np.einsum("cj,jf->cfj", slopes[:, strongest], as_features).reshape(coefs.size, -1)


def laplace(
    ridge: Ridge,
    columns: np.ndarray,
    coefs: np.ndarray,
    scores: np.ndarray,
    prior: np.ndarray,
    spread: VarianceComponents,
) -> tuple[Function, Context]:
    """What to add to the function if Γ = 0: first the mean, and then draws. And the context."""
    bags, coefficients = ridge.counts.bags, _Coefficients.of(ridge, columns, coefs, prior)
    found, stride = ridge.readings_at(scores, spread)
    noise, variances = found.variances(spread) / stride, coefficients.variances
    dense = found.of(ridge.design.dense)
    random = np.random.default_rng(0)
    draws = Regression(coefficients.features(dense), variances, noise).draws(DRAWS, random)

    # Γ can take over a large part of the fit, which is too far for the likelihood's curvature to
    # hold. So for a total, the regressors are its bag's plain means, as in ecological regression.
    of_a_group = (found.exposure[0] > 0) & ridge.counts.are_groups[found.bags]
    of_a_total = of_a_group & bags.has_total[found.bags]
    means = found.of_bags(bags.weighted_means(ridge.design.dense), bags.index)
    features = coefficients.features(np.where(of_a_total[:, None], means, dense))
    responses = features @ coefficients.fitted + found.misses
    regression = Regression(features, variances, noise)

    # The fit was chosen to predict totals, and may give them all the weight. This regression gives
    # labels theirs. The two are mixed by the labels' share of the observations, and the draws get
    # the mean and the variance of that mixture.
    share, gap = 1 - of_a_total.mean(), regression.mean(responses) - coefficients.fitted
    shift = share * gap
    draws += np.outer(random.normal(0, np.sqrt(share * (1 - share)), DRAWS), gap)

    axes, z, aligned = _composition(ridge, columns, coefs)
    contextual = found.of_bags(z, bags.index)

    def integrated(model: Regression, kept: np.ndarray | slice) -> tuple[np.ndarray, ...]:
        """Γ's information and score, and the coefficients that would stand in for each entry."""
        absorbed = model.mean(contextual[kept].T)
        left = (contextual[kept].T - absorbed @ features[kept].T) / noise[kept]
        return left @ contextual[kept], left @ responses[kept], absorbed

    information, score, absorbed = integrated(regression, slice(None))
    totals_information, totals_score = information, score
    if not of_a_total.all():
        of_totals = Regression(features[of_a_total], variances, noise[of_a_total])
        totals_information, totals_score, _ = integrated(of_totals, of_a_total)
    return coefficients.function(np.vstack([shift, shift + draws])), Context(
        axes,
        information,
        score,
        totals_information,
        totals_score,
        response=coefficients.function(-absorbed),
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
    ridge: Ridge, coefs: np.ndarray, prior: np.ndarray, spread: VarianceComponents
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
