"""The posterior of the groups' rates, and from it draws of each unit's own table."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bagwise.ecological.priors import Priors
from bagwise.ecological.raking import rake_with_chance
from bagwise.ecological.regression import Regression, Units, fit_regression, matrix_power
from bagwise.ecological.sampler import sample_rates
from bagwise.ecological.small_units import are_small, whole_tables

FEWEST_SWEEPS, MOST_SWEEPS, SWEEP_WORK = 400, 24_000, 150_000  # the last is sweeps × cells
WARM_UP = 0.1  # the share of the sweeps that is dropped
EFFECT_DRAWS, CONDITIONING_STEPS = 64, 10
LEAST_FACTOR = 0.05  # by which covariates, whose effects are linear, can multiply a rate


@dataclass(frozen=True)
class Posterior:
    """Draws of the model's parameters for one set of margins. They lie along the first axis."""

    groups: np.ndarray
    outcomes: np.ndarray
    covariates: np.ndarray
    odds: np.ndarray  # draws × groups × outcomes: the rates in a unit with no effect of its own
    cell_root: np.ndarray  # a standard normal vector times this is a cell's effect on the logits
    # A unit's covariates multiply its rates by intercepts + covariates @ slopes.
    intercepts: np.ndarray
    slopes: np.ndarray  # covariates × draws × groups × outcomes

    def unit_tables(self, units: slice, random: np.random.Generator) -> np.ndarray:
        """Units × draws × groups × outcomes. Each table meets its unit's margins.

        Raking stands for the unit's effect and its context, which move all its groups alike.
        """
        groups, outcomes = self.groups[units], self.outcomes[units]
        tables = self._with_cell_effects(len(groups), random)
        if len(self.slopes):
            factors = self.intercepts + np.tensordot(self.covariates[units], self.slopes, 1)
            tables *= factors.clip(LEAST_FACTOR)
        small = are_small(groups, outcomes)
        if not small.any():
            rake_with_chance(tables, groups, outcomes, random)
            return tables
        large = tables[~small]
        rake_with_chance(large, groups[~small], outcomes[~small], random)
        tables[~small] = large
        tables[small] = whole_tables(tables[small], groups[small], outcomes[small], random)
        return tables

    def _with_cell_effects(self, n_units: int, random: np.random.Generator) -> np.ndarray:
        """The odds. The later half of the draws have the opposite effects, which saves time."""
        n_draws, n_groups, n_outcomes = self.odds.shape
        half = (n_draws + 1) // 2
        normal = random.standard_normal((n_units * half * n_groups, len(self.cell_root)))
        factors = np.exp(normal @ self.cell_root).reshape(n_units, half, n_groups, n_outcomes)
        tables = np.empty((n_units, *self.odds.shape))
        np.multiply(self.odds[:half], factors, out=tables[:, :half])
        np.divide(self.odds[half:], factors[:, : n_draws - half], out=tables[:, half:])
        return tables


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
    """No unit is empty. Empty groups and outcomes stay out of the regression, and stay empty."""
    shape = (n_draws, groups.shape[1], outcomes.shape[1])
    odds, intercepts = np.ones(shape), np.ones(shape)
    slopes, cell_root = np.zeros((covariates.shape[1], *shape)), np.zeros((shape[2] - 1, shape[2]))
    rows, columns = groups.any(axis=0), outcomes.any(axis=0)
    if rows.sum() > 1 and columns.sum() > 1:  # or else the margins settle every cell
        units = Units(groups[:, rows], outcomes[:, columns], covariates)
        regression = fit_regression(units, priors, context)
        rates, coefficients = _draw_parameters(regression, context, n_draws, random)
        unit_root = matrix_power(regression.unit_covariance, 0.5) @ units.contrasts
        cells: Any = (..., *np.ix_(rows, columns))
        odds[cells] = _conditional(rates, np.hypot(1, priors.cell_ratio) * unit_root, random)
        cell_root[: len(unit_root), columns] = priors.cell_ratio * unit_root
        slopes[cells] = coefficients / rates
        intercepts[cells] -= np.einsum("cg,cdgk->dgk", units.covariate_means, coefficients / rates)
    return Posterior(groups, outcomes, covariates, odds, cell_root, intercepts, slopes)


def _draw_parameters(
    regression: Regression, context: float, n_draws: int, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The rates; and the covariates' effects on them, as covariates × draws × groups × outcomes."""
    units, (n_groups, n_outcomes) = regression.units, regression.rates.shape
    contexts, probabilities = regression.priors.contextual_effects(context)
    rates, components = _run_chain(regression, contexts, probabilities, n_draws, random)
    effects = np.empty((n_draws, units.covariates.shape[1] * n_groups, n_outcomes))
    for component in np.unique(components) if effects.size else ():
        own = components == component
        coefficients = regression.coefficients(rates[own], *contexts[component], random)
        effects[own] = coefficients[:, n_groups:] @ units.contrasts
    by_covariate = effects.reshape(n_draws, units.covariates.shape[1], n_groups, n_outcomes)
    return rates, by_covariate.swapaxes(0, 1)


def _run_chain(
    regression: Regression,
    contexts: list[tuple[float, float]],
    probabilities: np.ndarray,
    n_draws: int,
    random: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    units, priors, start = regression.units, regression.priors, regression.rates
    likelihoods = [regression.likelihood(*pair) for pair in contexts]
    precisions, linears, constants = map(np.array, zip(*likelihoods, strict=True))
    constants += np.log(probabilities)
    sizes = units.groups.sum(axis=0) / units.people.sum()
    scaled = units.shares / np.sqrt(sizes)
    axes = np.ascontiguousarray(np.linalg.eigh(scaled.T @ scaled)[1].T / np.sqrt(sizes))
    n_odds_ratios = (start.shape[0] - 1) * (start.shape[1] - 1)
    largest = priors.largest_association * (1 + 2 / n_odds_ratios)
    scale_prior = (priors.association.median, priors.association.log_deviation, largest)
    n_sweeps = int(np.clip(SWEEP_WORK // start.size, FEWEST_SWEEPS, MOST_SWEEPS))
    rates, components = sample_rates(
        start, precisions, linears, constants, sizes, axes, scale_prior, n_sweeps, random
    )
    kept = np.linspace(WARM_UP * n_sweeps, n_sweeps - 1, n_draws).astype(int)
    return rates[kept].reshape(n_draws, *start.shape), components[kept]


def _conditional(rates: np.ndarray, root: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """The rates with no effects, whose mean over the effects is the given marginal `rates`."""
    normal = random.standard_normal((EFFECT_DRAWS, len(root)))
    normal = np.vstack([normal, -normal])
    factors = np.exp(normal @ matrix_power(normal.T @ normal / len(normal), -0.5) @ root)
    odds = rates
    for _ in range(CONDITIONING_STEPS):
        odds = rates / ((1 / (odds @ factors.T)) @ factors / len(factors))
    return odds
