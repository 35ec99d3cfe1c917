"""Posterior predictive draws of each subgroup's outcome counts, given the bags' totals.

As in `TableModel`, each cell gets a random effect and multinomial sampling noise, and each bag's
table of cells by outcomes is raked to its totals. docs/methods/rates.md describes the steps.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from bagwise.ecological.cells import TINY, Cells, normalised, sums_by
from bagwise.ecological.raking import FINE, ROUGH, with_sampling_noise

MIN_DISPERSION = 1e-3
MIN_RANGE = 1e-6  # a count whose range is narrower than this is exact
MIN_BETA_MEAN, MIN_BETA_CONCENTRATION = 1e-6, 0.1  # these keep a beta distribution proper


class Expectations(NamedTuple):
    """The model's predictions for cells and bags, before their random effects."""

    rates: np.ndarray  # cells × draws × outcomes, of the cell's unlabelled people
    # Cells × outcomes: factors that turn those rates into the odds of the cell's labelled people,
    # whose features may differ.
    relative_odds: np.ndarray
    dispersion: np.ndarray  # cells: below 1 if the people in the cell have unequal probabilities
    counts: np.ndarray  # bags × outcomes: the unlabelled people's counts, or their expectations
    # For censored counts with two outcomes: each bag's variance given the parameters, and, as
    # bags × errors, the change in its mean for each standard normal error in the parameters.
    count_variances: np.ndarray
    count_loadings: np.ndarray


class _EffectVariances(NamedTuple):
    """The variances of the random effects on one outcome's logit."""

    bag: float
    cell: float


def draw_subgroups(
    cells: Cells,
    expected: Expectations,
    effect_variance: float,
    cell_ratio: float,
    random: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """Each subgroup's estimated counts, and draws of them as draws × subgroups × outcomes.

    The fitted rates are already averages over the cell effects, so averaging over drawn effects
    would attenuate them a second time. The estimates therefore use only the effects' posterior
    means given the labelled people, and the draws are shifted to have the estimates as their mean.
    """
    bag_variance = max(effect_variance / 2, TINY)  # a log-odds is the difference of two logits
    cell_variance = max(bag_variance * cell_ratio**2 / (1 + cell_ratio**2), TINY)
    variances = _EffectVariances(bag_variance, cell_variance)

    estimates = sums_by(cells.subgroup, _estimate_cells(cells, expected, variances) + cells.known)
    draws = sums_by(cells.subgroup, _draw_cells(cells, expected, variances, random))
    draws += (estimates - draws.mean(axis=1))[:, None]  # this also adds the known labels
    return estimates, draws.clip(0).swapaxes(0, 1)


def _estimate_cells(
    cells: Cells, expected: Expectations, variances: _EffectVariances
) -> np.ndarray:
    """Cells × outcomes: the estimated counts of unlabelled people."""
    mean_rates = expected.rates.mean(axis=1, keepdims=True)
    odds = _with_random_effects(cells, mean_rates, expected, variances, random=None)
    return cells.raked(odds, cells.unlabelled[:, None], expected.counts[:, None], FINE)[:, 0]


def _draw_cells(
    cells: Cells, expected: Expectations, variances: _EffectVariances, random: np.random.Generator
) -> np.ndarray:
    """Cells × draws × outcomes: random counts of unlabelled people, with their bags' totals."""
    odds = _with_random_effects(cells, expected.rates, expected, variances, random)
    sizes = _draw_cell_sizes(cells, expected.rates.shape[1], random)
    counts = _draw_bag_counts(cells, expected, random)
    means = cells.raked(odds, sizes, counts, ROUGH)
    dispersion = expected.dispersion.clip(MIN_DISPERSION)[:, None, None]
    return cells.raked(with_sampling_noise(means, random, dispersion), sizes, counts, FINE)


def _with_random_effects(
    cells: Cells,
    rates: np.ndarray,
    expected: Expectations,
    variances: _EffectVariances,
    random: np.random.Generator | None,
) -> np.ndarray:
    """Each cell's odds, with its bag's random effect and then its own.

    A bag with a total gets its effect from raking to that total. Any other bag's is estimated or
    drawn in the same way as a cell's.
    """
    if not cells.bags.has_total.all():
        factors = _effect_factors(cells, cells.bag, rates, expected, variances.bag, random)
        has_total = cells.bags.has_total[cells.bag, None, None]
        rates = np.where(has_total, rates, normalised(rates * factors))

    sizes = np.repeat(cells.unlabelled[:, None], rates.shape[1], axis=1)
    sizes[sizes == 0] = TINY  # so that a cell with only labelled people still has rates
    counts = np.repeat(expected.counts[:, None], rates.shape[1], axis=1)
    rates = normalised(cells.raked(rates, sizes, counts, ROUGH) + TINY * rates)

    each_cell = np.arange(len(rates))
    return rates * _effect_factors(cells, each_cell, rates, expected, variances.cell, random)


def _effect_factors(
    cells: Cells,
    clusters: np.ndarray,
    rates: np.ndarray,
    expected: Expectations,
    variance: float,
    random: np.random.Generator | None,
) -> np.ndarray:
    """Multiplicative random effects on the cells' odds, one for each cluster and outcome.

    `clusters` gives each cell's cluster. This is the Poisson–gamma model: an effect has a gamma
    prior with mean 1 and this `variance`, and is updated by the observed and expected counts of the
    cluster's labelled people. The result is a posterior draw, or the mean if `random` is None.
    """
    observed = sums_by(cells.of_row, cells.labelled_rows)
    labelled_rates = normalised(rates * expected.relative_odds[:, None])
    predicted = labelled_rates * observed.sum(axis=1)[:, None, None]
    shape = 1 / variance + sums_by(clusters, observed)[:, None]
    inverse_scale = 1 / variance + sums_by(clusters, predicted)
    gammas = shape if random is None else random.standard_gamma(shape, inverse_scale.shape)
    return (gammas / inverse_scale)[clusters]


def _draw_cell_sizes(cells: Cells, n_draws: int, random: np.random.Generator) -> np.ndarray:
    """Cells × draws: the numbers of unlabelled people.

    They are fixed unless a bag's rows are a sample of it. Then they are drawn by the Bayesian
    bootstrap with a finite population correction, and rescaled to the bag's size.
    """
    sizes = np.repeat(cells.unlabelled[:, None], n_draws, axis=1)
    sampled = (cells.unsampled_fraction[cells.bag] > 0) & (cells.unlabelled > 0)
    if sampled.any():
        sample_sizes = np.bincount(cells.of_row, cells.bags.row_weights)[sampled, None]
        shape = sample_sizes / cells.unsampled_fraction[cells.bag[sampled], None]
        sizes[sampled] *= random.standard_gamma(shape, (len(shape), n_draws)) / shape + TINY
        to_bag_size = cells.margin.people[:, None] / sums_by(cells.bag, sizes).clip(TINY**2)
        sizes *= to_bag_size[cells.bag]
    return sizes


def _draw_bag_counts(
    cells: Cells, expected: Expectations, random: np.random.Generator
) -> np.ndarray:
    """Bags × draws × outcomes: the unlabelled people's counts. Only censored ones vary."""
    (low, high), (_, n_draws, n_outcomes) = cells.margin.limits(), expected.rates.shape
    counts = np.repeat(expected.counts[:, None], n_draws, axis=1)
    censored = np.flatnonzero(cells.bags.has_total & (high - low > MIN_RANGE).any(axis=1))
    if not len(censored):
        return counts
    if n_outcomes == 2:
        counts[censored] = _draw_censored_binary(cells, expected, censored, random)
    else:
        counts[censored] = _impute_censored(cells, censored, n_draws, random)
    return counts


def _draw_censored_binary(
    cells: Cells, expected: Expectations, bags: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """Draw each count from a beta distribution on its range, with the model's mean and variance.

    In each draw, the same errors in the parameters first shift the means of all the bags.
    """
    n_draws = expected.rates.shape[1]
    low, high = (limit[bags, None] for limit in cells.margin.limits())
    width = (high - low)[:, :, 1]
    mean = (expected.counts[bags, None] - low)[:, :, 1] / width
    mean = mean.clip(MIN_BETA_MEAN, 1 - MIN_BETA_MEAN)
    variance = (expected.count_variances[bags, None] / width**2).clip(TINY)
    concentration = (mean * (1 - mean) / variance - 1).clip(MIN_BETA_CONCENTRATION)

    loadings = expected.count_loadings[bags]
    shifts = loadings @ random.standard_normal((loadings.shape[1], n_draws)) / width
    mean = expit(logit(mean) + shifts / (mean * (1 - mean)))  # on the logit scale, to stay in range
    mean = mean.clip(MIN_BETA_MEAN, 1 - MIN_BETA_MEAN)

    fraction = random.beta(mean * concentration, (1 - mean) * concentration)
    return low + np.dstack([1 - fraction, fraction]) * width[:, :, None]


def _impute_censored(
    cells: Cells, bags: np.ndarray, n_draws: int, random: np.random.Generator
) -> np.ndarray:
    """In each draw, set all the bags' counts the same uniform fraction up their ranges."""
    n_outcomes = cells.bags.n_outcomes
    margin = cells.margin.reordered(bags, np.arange(n_outcomes))
    fractions = random.random(int(n_draws))
    imputed = [margin.imputed(fraction, random.permutation(n_outcomes)) for fraction in fractions]
    return np.stack(imputed, axis=1)
