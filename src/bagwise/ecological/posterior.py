"""Posterior draws of the table model's parameters, and of each unit's table given them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bagwise.ecological.priors import Priors
from bagwise.ecological.raking import draw_raked_tables
from bagwise.ecological.regression import Regression, RegressionData, fit_regression, matrix_power
from bagwise.ecological.sampler import sample_rates
from bagwise.ecological.small_units import are_small, draw_integer_tables

MIN_SWEEPS, MAX_SWEEPS = 400, 24_000  # of the Gibbs sampler
SWEEP_BUDGET = 150_000  # sweeps × cells, which sets the number of sweeps between those limits
BURN_IN = 0.1  # the fraction of the sweeps that is discarded
EFFECT_PAIRS, FIXED_POINT_STEPS = 64, 10  # for converting marginal rates to conditional ones
MIN_COVARIATE_FACTOR = 0.05  # covariates act linearly, and could otherwise make a rate negative


@dataclass(frozen=True)
class Posterior:
    """One set of margins, and draws of the model's parameters given them."""

    groups: np.ndarray
    outcomes: np.ndarray
    covariates: np.ndarray
    odds: np.ndarray  # draws × groups × outcomes: proportional to the rates at zero random effects
    cell_effect_root: np.ndarray  # a standard normal vector times this is a cell's random effect
    # A unit's covariates multiply its odds by intercepts + covariates @ slopes.
    intercepts: np.ndarray  # draws × groups × outcomes
    slopes: np.ndarray  # covariates × draws × groups × outcomes

    def unit_tables(self, units: slice, random: np.random.Generator) -> np.ndarray:
        """Counts as units × draws × groups × outcomes. Each table has its unit's margins.

        The unit's random effect and the contextual effect are not drawn. They multiply each column
        of its odds by a constant, which cancels when the table is conditioned on its margins.
        """
        groups, outcomes = self.groups[units], self.outcomes[units]
        tables = self._odds_with_cell_effects(len(groups), random)
        if len(self.slopes):
            factors = self.intercepts + np.tensordot(self.covariates[units], self.slopes, 1)
            tables *= factors.clip(MIN_COVARIATE_FACTOR)
        small = are_small(groups, outcomes)
        if not small.any():
            draw_raked_tables(tables, groups, outcomes, random)
            return tables
        large_tables = tables[~small]
        draw_raked_tables(large_tables, groups[~small], outcomes[~small], random)
        tables[~small] = large_tables
        tables[small] = draw_integer_tables(tables[small], groups[small], outcomes[small], random)
        return tables

    def _odds_with_cell_effects(self, n_units: int, random: np.random.Generator) -> np.ndarray:
        """The effects are antithetic: the second half of the draws negates those of the first."""
        n_draws, n_groups, n_outcomes = self.odds.shape
        half = (n_draws + 1) // 2
        normal = random.standard_normal((n_units * half * n_groups, len(self.cell_effect_root)))
        effects = normal @ self.cell_effect_root
        factors = np.exp(effects).reshape(n_units, half, n_groups, n_outcomes)
        odds = np.empty((n_units, *self.odds.shape))
        np.multiply(self.odds[:half], factors, out=odds[:, :half])
        np.divide(self.odds[half:], factors[:, : n_draws - half], out=odds[:, half:])
        return odds


def draw_posterior(
    groups: np.ndarray,
    outcomes: np.ndarray,
    covariates: np.ndarray,
    *,
    context: float,
    priors: Priors,
    n_draws: int,
    random: np.random.Generator,
) -> Posterior:
    """Fit the regression, and draw its parameters. No unit may be empty.

    Groups and outcomes with no people are left out of the regression.
    """
    n_groups, n_outcomes = groups.shape[1], outcomes.shape[1]
    shape = (n_draws, n_groups, n_outcomes)
    odds, cell_effect_root = np.ones(shape), np.zeros((n_outcomes - 1, n_outcomes))
    intercepts, slopes = np.ones(shape), np.zeros((covariates.shape[1], *shape))
    rows, columns = groups.any(axis=0), outcomes.any(axis=0)
    if rows.sum() > 1 and columns.sum() > 1:  # otherwise the margins determine every cell
        data = RegressionData(groups[:, rows], outcomes[:, columns], covariates)
        regression = fit_regression(data, priors, context)
        rates, components = _draw_rates(regression, context, n_draws, random)
        effects = _draw_covariate_effects(regression, context, rates, components, random)

        occupied: Any = (..., *np.ix_(rows, columns))
        unit_effect_root = matrix_power(regression.unit_covariance, 0.5) @ data.contrasts
        both_effects_root = np.hypot(1, priors.cell_ratio) * unit_effect_root
        odds[occupied] = _conditional_odds(rates, both_effects_root, random)
        cell_effect_root[: len(unit_effect_root), columns] = priors.cell_ratio * unit_effect_root

        relative_effects = effects / rates
        slopes[occupied] = relative_effects
        intercepts[occupied] -= np.einsum("cg,cdgk->dgk", data.covariate_means, relative_effects)
    return Posterior(groups, outcomes, covariates, odds, cell_effect_root, intercepts, slopes)


def _draw_rates(
    regression: Regression, context: float, n_draws: int, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Thinned Gibbs draws of the groups' rates, and of the mixture component, which sets κ, λ."""
    data, priors, start = regression.data, regression.priors, regression.rates
    points, weights = priors.context_mixture(context)
    likelihoods = [regression.likelihood(*point) for point in points]
    precisions, linears, constants = map(np.array, zip(*likelihoods, strict=True))
    mixture = (precisions, linears, constants + np.log(weights))

    limit = priors.association_limit(*start.shape)
    scale_prior = (priors.association.median, priors.association.log_deviation, limit)
    n_sweeps = int(np.clip(SWEEP_BUDGET // start.size, MIN_SWEEPS, MAX_SWEEPS))
    rates, components = sample_rates(
        start, *mixture, data.overall_shares, _principal_axes(data), scale_prior, n_sweeps, random
    )
    kept = np.linspace(BURN_IN * n_sweeps, n_sweeps - 1, n_draws).astype(int)
    return rates[kept].reshape(n_draws, *start.shape), components[kept]


def _principal_axes(data: RegressionData) -> np.ndarray:
    """Axes × groups: directions in which the likelihood of the rates is nearly uncorrelated."""
    root_shares = np.sqrt(data.overall_shares)
    scaled = data.shares / root_shares
    _, eigenvectors = np.linalg.eigh(scaled.T @ scaled)
    return np.ascontiguousarray(eigenvectors.T / root_shares)


def _draw_covariate_effects(
    regression: Regression,
    context: float,
    rates: np.ndarray,
    components: np.ndarray,
    random: np.random.Generator,
) -> np.ndarray:
    """B, given each draw's rates and component, as covariates × draws × groups × outcomes."""
    data, (n_draws, n_groups, n_outcomes) = regression.data, rates.shape
    n_covariates = data.covariates.shape[1]
    effects = np.empty((n_draws, n_covariates * n_groups, n_outcomes))
    if n_covariates:
        points, _ = regression.priors.context_mixture(context)
        for component in np.unique(components):
            chosen = components == component
            coefficients = regression.coefficients(rates[chosen], *points[component], random)
            effects[chosen] = coefficients[:, n_groups:] @ data.contrasts
    return effects.reshape(n_draws, n_covariates, n_groups, n_outcomes).swapaxes(0, 1)


def _conditional_odds(
    marginal_rates: np.ndarray, effect_root: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """The odds at zero random effects that give these population-averaged rates.

    The average over the effects is taken on antithetic normal draws, rescaled to have exactly the
    right covariance. The odds are then found by fixed-point iteration.
    """
    normal = random.standard_normal((EFFECT_PAIRS, len(effect_root)))
    normal = np.vstack([normal, -normal])
    whitened = normal @ matrix_power(normal.T @ normal / len(normal), -0.5)
    factors = np.exp(whitened @ effect_root)
    odds = marginal_rates
    for _ in range(FIXED_POINT_STEPS):
        normalisers = odds @ factors.T
        odds = marginal_rates / ((1 / normalisers) @ factors / len(factors))
    return odds
