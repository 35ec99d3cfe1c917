"""Draws of each subgroup's counts, from a model of individuals and the bags' totals.

A cell is the people of one subgroup in one bag. As in `TableModel`, each cell gets an effect of its
own and multinomial chance, and each bag's table of cells by outcomes is raked to its totals.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.special import expit, logit

from bagwise.bags import Observations
from bagwise.ecological.bounds import CountBounds, count_bounds
from bagwise.ecological.margins import Margin
from bagwise.ecological.raking import FINE, ROUGH, rake, with_chance

TINY = 1e-12
LEAST_DISPERSION = 1e-3


class Expectations(NamedTuple):
    """What the model says of each cell and each bag, before any effects of their own."""

    rates: np.ndarray  # cells × draws × outcomes
    relative_odds: np.ndarray  # cells × outcomes: of its labelled people, beside the rest of it
    dispersion: np.ndarray  # cells: under 1 where its people's probabilities differ
    counts: np.ndarray  # bags × outcomes: of its unlabelled people, expected within any bounds
    count_variances: np.ndarray  # bags: of that count, with two outcomes, given the parameters
    count_loadings: np.ndarray  # bags × errors: how it moves with those that all bags share


@dataclass(frozen=True)
class Cells:
    bags: Observations
    of_row: np.ndarray  # each row's cell. Cells are in order of their bags
    bag: np.ndarray
    subgroup: np.ndarray

    @classmethod
    def of(cls, bags: Observations, subgroup_of_row: np.ndarray) -> "Cells":
        n_subgroups = subgroup_of_row.max() + 1
        keys, of_row = np.unique(bags.index * n_subgroups + subgroup_of_row, return_inverse=True)
        return cls(bags, of_row, *np.divmod(keys, n_subgroups))

    @cached_property
    def unlabelled_rows(self) -> np.ndarray:
        """The people of the population whom each row stands for, and whose outcome is unknown."""
        expansion = self.bags.group_sizes / self.bags.people.clip(TINY)
        people = self.bags.row_weights * expansion[self.bags.index]
        return (people - self.bags.known.sum(axis=1)).clip(0)

    @cached_property
    def labelled_rows(self) -> np.ndarray:
        """Rows × outcomes: the known labels, and the respondents' answers."""
        answers = self.bags.answers
        return self.bags.known if answers is None else self.bags.known + answers

    @cached_property
    def unlabelled(self) -> np.ndarray:
        return np.bincount(self.of_row, self.unlabelled_rows)

    @cached_property
    def known(self) -> np.ndarray:
        return sums(self.of_row, self.bags.known)

    @cached_property
    def margin(self) -> Margin:
        """Each bag's counts, of its unlabelled people."""
        low, high = ((ends - self.bags.known_counts).clip(0) for ends in self.bags.count_limits)
        return Margin(pd.RangeIndex(low.shape[1]), low, high, sums(self.bag, self.unlabelled))

    @cached_property
    def unsampled(self) -> np.ndarray:
        """The share of each bag's people who have no row."""
        missing = self.bags.group_sizes - self.bags.people
        return np.where(missing > 0.5, missing / self.bags.group_sizes.clip(TINY), 0)

    @property
    def are_whole(self) -> bool:
        """Whether each subgroup has a whole number of people, that is the same in every draw."""
        return not (self.unsampled.any() or (self.bags.row_weights % 1).any())

    def bounds(self, among: np.ndarray, *, sizes_known: bool) -> CountBounds:
        """For each subgroup. One whose size is unknown may have any rate."""
        members, (low, high) = self.unlabelled[:, None], self.margin.limits()
        people = self.margin.people[self.bag, None]
        found = count_bounds((members, members), (low[self.bag], high[self.bag]), people, among)
        own = self.known[:, among]
        others = own.sum(axis=1, keepdims=True) - own
        known = (own, own, others, others)
        totals = CountBounds(
            *(sums(self.subgroup, a + b) for a, b in zip(found, known, strict=True))
        )
        if sizes_known or len(among) == 1:
            return totals
        none, anyone = np.zeros(totals.least.shape), np.ones(totals.least.shape)
        return CountBounds(none, anyone, none, anyone)

    def raked(
        self, tables: np.ndarray, members: np.ndarray, counts: np.ndarray, tolerance: float
    ) -> np.ndarray:
        """Cells × draws × outcomes, scaled to the cells' `members` and the bags' `counts`.

        Those are cells × draws, and bags × draws × outcomes. A bag with no total keeps its rates.
        """
        result = _shares(tables) * members[:, :, None]
        n_cells, (n_draws, n_outcomes) = np.bincount(self.bag), tables.shape[1:]
        starts = n_cells.cumsum() - n_cells
        for size in np.unique(n_cells[self.bags.has_total]):
            bags = np.flatnonzero(self.bags.has_total & (n_cells == size))
            cells = starts[bags, None] + np.arange(size)
            stack = np.ascontiguousarray(result[cells].swapaxes(1, 2))
            rows = np.ascontiguousarray(members[cells].swapaxes(1, 2)).reshape(-1, size)
            columns = np.ascontiguousarray(counts[bags]).reshape(-1, n_outcomes)
            rake(stack.reshape(-1, 1, size, n_outcomes), rows, columns, tolerance)
            result[cells] = stack.reshape(len(bags), n_draws, size, n_outcomes).swapaxes(1, 2)
        return result


def draw_subgroups(
    cells: Cells,
    expected: Expectations,
    effect_variance: float,
    cell_ratio: float,
    random: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """Each subgroup's mean counts, and its draws as draws × subgroups × outcomes.

    The fitted rates are already means over the effects of bags and cells. So the mean counts take
    only what labelled people say of those effects, and the draws are centred on them.
    """
    of_a_logit = max(effect_variance / 2, TINY)
    of_a_cell = max(of_a_logit * cell_ratio**2 / (1 + cell_ratio**2), TINY)

    def with_effects(rates: np.ndarray, random: np.random.Generator | None) -> np.ndarray:
        members = np.repeat(cells.unlabelled[:, None], rates.shape[1], axis=1)
        members[members == 0] = TINY  # so that a cell of labelled people keeps its rates
        counts = np.repeat(expected.counts[:, None], rates.shape[1], axis=1)
        rates = _with_bag_effects(cells, rates, expected, of_a_logit, random)
        rates = _shares(cells.raked(rates, members, counts, ROUGH) + TINY * rates)
        return rates * _effects(cells, np.arange(len(rates)), rates, expected, of_a_cell, random)

    central = with_effects(expected.rates.mean(axis=1, keepdims=True), None)
    means = cells.raked(central, cells.unlabelled[:, None], expected.counts[:, None], FINE)[:, 0]

    rates, n_draws = with_effects(expected.rates, random), expected.rates.shape[1]
    members, counts = _draw_members(cells, n_draws, random), _draw_counts(cells, expected, random)
    tables = cells.raked(rates, members, counts, ROUGH)
    tables = with_chance(tables, random, expected.dispersion.clip(LEAST_DISPERSION)[:, None, None])
    tables = cells.raked(tables, members, counts, FINE)

    means, draws = sums(cells.subgroup, means + cells.known), sums(cells.subgroup, tables)
    draws += (means - draws.mean(axis=1))[:, None]
    return means, draws.clip(0).swapaxes(0, 1)


def _with_bag_effects(
    cells: Cells,
    rates: np.ndarray,
    expected: Expectations,
    variance: float,
    random: np.random.Generator | None,
) -> np.ndarray:
    """Only a bag with no total keeps its effect, since raking would undo that of any other."""
    if cells.bags.has_total.all():
        return rates
    moved = _shares(rates * _effects(cells, cells.bag, rates, expected, variance, random))
    return np.where(cells.bags.has_total[cells.bag, None, None], rates, moved)


def _effects(
    cells: Cells,
    owner: np.ndarray,
    rates: np.ndarray,
    expected: Expectations,
    variance: float,
    random: np.random.Generator | None,
) -> np.ndarray:
    """Factors on each cell's odds, shared by the cells of one `owner`, given its labelled people.

    A gamma prior with the `variance` is conjugate to their counts, taken as Poisson. Without
    `random`, these are the posterior means.
    """
    labelled = sums(cells.of_row, cells.labelled_rows)
    predicted = (
        _shares(rates * expected.relative_odds[:, None]) * labelled.sum(axis=1)[:, None, None]
    )
    shape = 1 / variance + sums(owner, labelled)[:, None]
    rate = 1 / variance + sums(owner, predicted)
    gammas = shape if random is None else random.standard_gamma(shape, rate.shape)
    return (gammas / rate)[owner]


def _draw_members(cells: Cells, n_draws: int, random: np.random.Generator) -> np.ndarray:
    """Cells × draws. Where the rows are a sample, a Bayesian bootstrap divides the bag anew."""
    members = np.repeat(cells.unlabelled[:, None], n_draws, axis=1)
    sampled = (cells.unsampled[cells.bag] > 0) & (cells.unlabelled > 0)
    if sampled.any():
        n_rows = np.bincount(cells.of_row, cells.bags.row_weights)[sampled, None]
        shape = n_rows / cells.unsampled[cells.bag[sampled], None]
        members[sampled] *= random.standard_gamma(shape, (len(shape), n_draws)) / shape + TINY
        members *= (cells.margin.people[:, None] / sums(cells.bag, members).clip(TINY**2))[
            cells.bag
        ]
    return members


def _draw_counts(cells: Cells, expected: Expectations, random: np.random.Generator) -> np.ndarray:
    """Bags × draws × outcomes, within any bounds.

    With two outcomes, a count has the beta distribution with the model's mean and variance, and
    the errors of the parameters move all the bags' means at once. With more, the bags' counts move
    up their ranges together.
    """
    (low, high), n_draws = cells.margin.limits(), expected.rates.shape[1]
    counts = np.repeat(expected.counts[:, None], n_draws, axis=1)
    bags = np.flatnonzero(cells.bags.has_total & (high - low > 1e-6).any(axis=1))
    low, high = low[bags, None], high[bags, None]
    if len(bags) and counts.shape[2] == 2:
        width = (high - low)[:, :, 1]
        mean = ((counts[bags] - low)[:, :, 1] / width).clip(1e-6, 1 - 1e-6)
        variance = (expected.count_variances[bags, None] / width**2).clip(TINY)
        concentration = (mean * (1 - mean) / variance - 1).clip(0.1)
        loadings = expected.count_loadings[bags]
        shared = loadings @ random.standard_normal((loadings.shape[1], n_draws)) / width
        mean = expit(logit(mean) + shared / (mean * (1 - mean))).clip(1e-6, 1 - 1e-6)
        part = random.beta(mean * concentration, (1 - mean) * concentration)
        counts[bags] = low + np.dstack([1 - part, part]) * width[:, :, None]
    elif len(bags):
        margin = cells.margin.reordered(bags, np.arange(counts.shape[2]))
        parts = random.random(int(n_draws))
        imputed = [margin.imputed(part, random.permutation(counts.shape[2])) for part in parts]
        counts[bags] = np.stack(imputed, axis=1)
    return counts


def sums(owner: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Along the first axis, for each owner."""
    summing = csr_array((np.ones(len(owner)), (owner, np.arange(len(owner)))))
    return (summing @ values.reshape(len(values), -1)).reshape(-1, *values.shape[1:])


def _shares(values: np.ndarray) -> np.ndarray:
    return values / np.einsum("...k->...", values).clip(1e-300)[..., None]  # `sum` is slower
