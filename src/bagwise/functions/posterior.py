"""The uncertainty of a fit, from Laplace's approximation to the posterior of its coefficients.

Totals cannot separate the effect of a person's own features from a contextual effect, which is that
of the composition of their bag. So the scores get a further term Γ z, where z is the bag's whitened
composition. The fit stores the posterior of the coefficients given Γ, and the likelihood of Γ. Any
prior on Γ can then be applied later, without a new fit.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from bagwise.bags import Observations
from bagwise.functions.composition import composition_axes
from bagwise.functions.design import Function
from bagwise.functions.mixed_model import Linearised, MixedModel
from bagwise.objectives.counts import VarianceComponents
from bagwise.solvers.gaussian import Regression

DRAWS = 200
MOST_AXES = 20  # of the composition z
MOST_COLUMNS = 200  # that enter z, or that get a multiplier
MOST_ROWS_FOR_COVARIANCE, MOST_ROWS_FOR_SLOPES = 50_000, 5000
LEAST_EIGENVALUE = 1e-6  # of the columns' covariance matrix, relative to the largest


@dataclass(frozen=True)
class Context:
    """The likelihood of the contextual effect Γ, which is flattened from contrasts × axes.

    The names of the fields are part of the model file's format.
    """

    axes: Function  # linear functions of the scaled columns, whose means in a bag are its z
    information: np.ndarray  # the Fisher information for Γ, with the coefficients integrated out
    score: np.ndarray  # the gradient of the log-likelihood at Γ = 0
    totals_information: np.ndarray  # the same two from the totals alone, without any labels
    totals_score: np.ndarray
    response: Function  # the derivative of the fitted function with respect to each entry of Γ
    aligned: np.ndarray  # the Γ that would double the fitted differences between bags
    noise: np.ndarray  # the variances of the bags' working responses, without the random intercept


@dataclass(frozen=True)
class Posterior:
    """What `estimate_rates` needs for its intervals."""

    draws: Function  # offsets to the fitted function given Γ = 0: first their mean, and then draws
    context: Context
    code_deviations: np.ndarray  # the posterior standard deviation of each code's coefficient


class StandardErrors(NamedTuple):
    """For each outcome's logit, or for the log-odds of two outcomes. Intercepts are left out."""

    errors: np.ndarray  # of the coefficients of the dense features, and then of the codes
    covariance: np.ndarray  # outcomes × dense features × dense features


def laplace_posterior(
    model: MixedModel,
    columns: np.ndarray,
    coefs: np.ndarray,
    scores: np.ndarray,
    prior: np.ndarray,
    components: VarianceComponents,
) -> Posterior:
    """Approximate the posterior by that of the working model at the fitted `scores`.

    `columns` are the rows' scaled dense features, before any kernel is applied to them.
    """
    expanded = _Expanded.of(model, columns, coefs, prior)
    linearised = model.linearised_at_scores(scores, components)
    working, variances = linearised.working, linearised.variances_for_all_bags(components)
    random = np.random.default_rng(0)
    draws = _centred_draws(expanded, linearised.regressors, variances, random)

    # The ecological regression, from which the posterior mean and the likelihood of Γ are found.
    is_of_group = working.is_of_bag & model.counts.is_group[working.bags]
    is_total = is_of_group & model.counts.bags.has_total[working.bags]
    regressors = expanded.regressors(_ecological_regressors(model, linearised, is_total))
    responses = regressors @ expanded.fitted + working.residuals
    regression = Regression(regressors, expanded.prior, variances)

    # If there are labels, widen the draws and shift them toward that posterior mean.
    to_posterior_mean = regression.mean(responses) - expanded.fitted
    offsets = _mixture_offsets(draws, to_posterior_mean, 1 - is_total.mean(), random)

    composition = _composition(model, columns, coefs)
    z = working.bag_regressors(composition.z, model.counts.bags.index)
    data = _WorkingData(responses, variances, regressors, z)
    noise = working.working_variances[is_of_group]
    context = _context(expanded, regression, data, is_total, composition, noise)

    code_deviations = np.sqrt(model.code_variances(coefs, prior, components))
    return Posterior(expanded.function(offsets), context, code_deviations)


def standard_errors(
    model: MixedModel, coefs: np.ndarray, prior: np.ndarray, components: VarianceComponents
) -> StandardErrors:
    """The posterior standard deviations of a linear model's coefficients, given Γ = 0."""
    linearised = model.linearised(coefs, components)
    variances = linearised.variances_for_all_bags(components)
    regression = Regression(linearised.regressors, model.dense_part(prior), variances)
    shape, identity = (len(coefs), model.design.n_dense), np.eye(linearised.regressors.shape[1])
    of_contrasts = regression.covariance_times(identity).reshape(*shape, *shape)

    to_logits = model.counts.contrasts if len(coefs) > 1 else np.ones((1, 1))
    of_logits = np.einsum("jk,jilm,lk->kim", to_logits, of_contrasts, to_logits, optimize=True)
    covariance = of_logits[:, :-1, :-1]
    covariance *= np.outer(model.design.basis, model.design.basis)
    dense_variances = covariance.diagonal(axis1=1, axis2=2)
    code_variances = to_logits.T**2 @ model.code_variances(coefs, prior, components)
    return StandardErrors(np.sqrt(np.hstack([dense_variances, code_variances])), covariance)


@dataclass(frozen=True)
class _Expanded:
    """A parameter expansion: the flattened dense coefficients, and then some multipliers.

    A normal prior shrinks a strong effect too much, and Γ would then explain what is left of it.
    So the whole fitted function, and each column's linear effect, get a multiplier with a standard
    normal prior. That adds prior variance to each of them in proportion to its fitted size.
    """

    model: MixedModel
    fitted: np.ndarray
    prior: np.ndarray  # variances
    directions: np.ndarray  # dense coefficients × multipliers: what each multiplier scales

    @classmethod
    def of(
        cls, model: MixedModel, columns: np.ndarray, coefs: np.ndarray, prior: np.ndarray
    ) -> Self:
        fitted = model.dense_part(coefs - model.null_coefs)
        directions = _multiplied_directions(model, columns, fitted, prior)
        zeros, ones = np.zeros(directions.shape[1]), np.ones(directions.shape[1])
        prior = np.append(model.dense_part(prior), ones)
        return cls(model, np.append(fitted, zeros), prior, directions)

    def regressors(self, dense: np.ndarray) -> np.ndarray:
        return np.hstack([dense, dense @ self.directions])

    def function(self, parameters: np.ndarray) -> Function:
        """The function that each row of `parameters` defines, in single precision."""
        coefs, multipliers = np.hsplit(parameters, [len(self.directions)])
        coefs, design = coefs + multipliers @ self.directions.T, self.model.design
        exact = design.function(coefs.reshape(len(coefs), self.model.n_contrasts, design.n_dense))
        return Function(exact.weights.astype(np.float32), exact.intercept, exact.codes)


def _multiplied_directions(
    model: MixedModel, columns: np.ndarray, fitted: np.ndarray, prior: np.ndarray
) -> np.ndarray:
    """The coefficients of the whole function without its intercept, and of its linear effects."""
    design = model.design
    whole = fitted.reshape(-1, design.n_dense).copy()
    whole[:, design.intercept_column] = 0
    linear = _linear_effects(design.dense, columns, whole, prior[: design.n_dense])
    return np.column_stack([whole.ravel(), linear])


def _linear_effects(
    features: np.ndarray, columns: np.ndarray, coefs: np.ndarray, prior: np.ndarray
) -> np.ndarray:
    """Regress the fitted scores on the columns, and express the strongest effects in `features`.

    The result has a column of flattened coefficients for each such effect.
    """
    if not columns.shape[1]:
        return np.empty((coefs.size, 0))
    sample = slice(None, None, int(np.ceil(len(columns) / MOST_ROWS_FOR_SLOPES)))
    features, columns = features[sample].astype(float), columns[sample].astype(float)
    columns, noise = columns - columns.mean(axis=0), np.ones(len(columns))
    # Two ridge regressions: of the scores on the columns, and of the columns on the features.
    slopes = Regression(columns, np.ones(columns.shape[1]), noise).mean(coefs @ features.T)
    strongest = np.argsort((slopes**2).sum(axis=0) * columns.var(axis=0))[-MOST_COLUMNS:]
    as_features = Regression(features, prior, noise).mean(columns[:, strongest].T)
    return np.einsum("cj,jf->cfj", slopes[:, strongest], as_features).reshape(coefs.size, -1)


def _centred_draws(
    expanded: _Expanded, dense: np.ndarray, variances: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """Draws of the coefficients and the multipliers, less their posterior mean."""
    regression = Regression(expanded.regressors(dense), expanded.prior, variances)
    return regression.centred_draws(DRAWS, random)


def _ecological_regressors(
    model: MixedModel, linearised: Linearised, is_total: np.ndarray
) -> np.ndarray:
    """The working model's regressors, where those of a total are its bag's means over people.

    Γ may replace a large part of the fit, and the linearisation does not hold that far away. So the
    means are taken as in ecological regression, without the working weights.
    """
    bags = model.counts.bags
    means = linearised.working.bag_regressors(bags.weighted_means(model.design.dense), bags.index)
    return np.where(is_total[:, None], means, linearised.regressors)


def _mixture_offsets(
    draws: np.ndarray, to_posterior_mean: np.ndarray, weight: float, random: np.random.Generator
) -> np.ndarray:
    """Give centred draws the mean and variance of a mixture of two estimates. The mean is first.

    One estimate is the fit, which was tuned to predict totals and may give labels too little
    weight. The other is the working model's posterior mean. Its `weight` in the mixture is the
    fraction of the working responses that are not totals.
    """
    mean = weight * to_posterior_mean
    between_estimates = random.normal(0, np.sqrt(weight * (1 - weight)), len(draws))
    draws = draws + np.outer(between_estimates, to_posterior_mean)
    return np.vstack([mean, mean + draws])


class _WorkingData(NamedTuple):
    responses: np.ndarray
    variances: np.ndarray
    regressors: np.ndarray  # of the coefficients
    z: np.ndarray  # the regressors of Γ


class _ContextLikelihood(NamedTuple):
    information: np.ndarray
    score: np.ndarray
    aliases: np.ndarray  # for each entry of Γ, the coefficients that best reproduce its effect


def _context_likelihood(regression: Regression, data: _WorkingData) -> _ContextLikelihood:
    """Integrate the coefficients out. Only the part of z that they cannot explain informs Γ."""
    aliases = regression.mean(data.z.T)
    weighted_residuals = (data.z.T - aliases @ data.regressors.T) / data.variances
    return _ContextLikelihood(
        weighted_residuals @ data.z, weighted_residuals @ data.responses, aliases
    )


class _Composition(NamedTuple):
    """`axes` and `aligned` are as in `Context`."""

    axes: Function
    z: np.ndarray  # bags × axes
    aligned: np.ndarray


def _composition(model: MixedModel, columns: np.ndarray, coefs: np.ndarray) -> _Composition:
    """Find the axes along which the bags' mean features differ by more than sampling error."""
    bags, is_group = model.counts.bags, model.counts.is_group
    people = bags.people * is_group
    if not (columns.shape[1] and people.any()):
        no_axes = Function(np.empty((0, columns.shape[1])), np.empty(0), np.empty(0))
        return _Composition(no_axes, np.empty((len(bags), 0)), np.empty(0))
    means = bags.weighted_means(columns)
    centre = people @ means / people.sum()
    means = (means - centre) * is_group[:, None]
    chosen = np.argsort(people @ means**2)[-MOST_COLUMNS:]  # those that vary most between bags

    whitening = _whitening(bags, is_group, columns, centre, chosen)
    axes = composition_axes(means[is_group][:, chosen] @ whitening, people[is_group], MOST_AXES)
    loadings = np.zeros((columns.shape[1], len(axes.scales)))
    loadings[chosen] = whitening @ axes.directions * axes.scales
    z = means @ loadings

    mean_scores = bags.weighted_means(model.design.scores(coefs).T)
    between_bag_slopes = (mean_scores.T * people @ z) / (people @ z**2)
    as_function = Function(loadings.T, -centre @ loadings, np.empty(0))
    return _Composition(as_function, z, between_bag_slopes * axes.reliabilities)


def _whitening(
    bags: Observations,
    is_group: np.ndarray,
    columns: np.ndarray,
    centre: np.ndarray,
    chosen: np.ndarray,
) -> np.ndarray:
    """The matrix that gives the `chosen` columns the identity as their covariance over people."""
    weights = bags.row_weights
    sample = np.flatnonzero(weights * is_group[bags.index])
    sample = np.random.default_rng(0).permutation(sample)[:MOST_ROWS_FOR_COVARIANCE]
    centred = columns[np.ix_(sample, chosen)] - centre[chosen]
    covariance = centred.T * weights[sample] @ centred / weights[sample].sum()
    values, vectors = np.linalg.eigh(covariance)
    kept = values > LEAST_EIGENVALUE * max(values.max(), LEAST_EIGENVALUE)
    return vectors[:, kept] / np.sqrt(values[kept])


def _context(
    expanded: _Expanded,
    regression: Regression,
    data: _WorkingData,
    is_total: np.ndarray,
    composition: _Composition,
    noise: np.ndarray,
) -> Context:
    """The likelihood of Γ, from all the observations and from the totals alone."""
    given_all = given_totals = _context_likelihood(regression, data)
    if not is_total.all():
        totals = _WorkingData(*(values[is_total] for values in data))
        on_totals = Regression(totals.regressors, expanded.prior, totals.variances)
        given_totals = _context_likelihood(on_totals, totals)
    return Context(
        axes=composition.axes,
        information=given_all.information,
        score=given_all.score,
        totals_information=given_totals.information,
        totals_score=given_totals.score,
        response=expanded.function(-given_all.aliases),
        aligned=composition.aligned.ravel(),
        noise=noise,
    )
