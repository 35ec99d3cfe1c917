"""The cells of `estimate_rates`. A cell is the people of one subgroup in one bag.

A bag's cells are the rows of its table of subgroups by outcomes, and its totals are the columns'
margin. People whose labels are known are taken out of that table, and added back to the results.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from bagwise.bags import Observations
from bagwise.ecological.bounds import CountBounds, count_bounds
from bagwise.ecological.margins import Margin
from bagwise.ecological.raking import rake

TINY = 1e-12


@dataclass(frozen=True)
class Cells:
    """The cells that have at least one row, in the order of their bags."""

    bags: Observations
    of_row: np.ndarray  # each row's cell
    bag: np.ndarray  # each cell's bag
    subgroup: np.ndarray  # each cell's subgroup

    @classmethod
    def of(cls, bags: Observations, subgroup_of_row: np.ndarray) -> Self:
        n_subgroups = subgroup_of_row.max() + 1
        keys, of_row = np.unique(bags.index * n_subgroups + subgroup_of_row, return_inverse=True)
        return cls(bags, of_row, *np.divmod(keys, n_subgroups))

    @cached_property
    def unlabelled_rows(self) -> np.ndarray:
        """For each row, the number of people it represents whose outcome is unknown."""
        expansion = self.bags.group_sizes / self.bags.people.clip(TINY)
        people = self.bags.row_weights * expansion[self.bags.index]
        return (people - self.bags.known.sum(axis=1)).clip(0)

    @cached_property
    def labelled_rows(self) -> np.ndarray:
        """Rows × outcomes: the weights of the known labels and of survey respondents' answers."""
        answers = self.bags.answers
        return self.bags.known if answers is None else self.bags.known + answers

    @cached_property
    def unlabelled(self) -> np.ndarray:
        """For each cell, the number of people whose outcome is unknown."""
        return np.bincount(self.of_row, self.unlabelled_rows)

    @cached_property
    def known(self) -> np.ndarray:
        """Cells × outcomes: the population's people with known labels, without respondents."""
        return sums_by(self.of_row, self.bags.known)

    @cached_property
    def margin(self) -> Margin:
        """The outcome counts of each bag's unlabelled people."""
        low, high = ((limit - self.bags.known_counts).clip(0) for limit in self.bags.count_limits)
        return Margin(pd.RangeIndex(low.shape[1]), low, high, sums_by(self.bag, self.unlabelled))

    @cached_property
    def unsampled_fraction(self) -> np.ndarray:
        """For each bag, the fraction of its people who are not in the sample of rows."""
        missing = self.bags.group_sizes - self.bags.people
        return np.where(missing > 0.5, missing / self.bags.group_sizes.clip(TINY), 0)

    @property
    def have_integer_sizes(self) -> bool:
        """Whether every cell's size is known, and is a whole number."""
        return not (self.unsampled_fraction.any() or (self.bags.row_weights % 1).any())

    @property
    def subgroup_sizes(self) -> np.ndarray:
        return np.bincount(self.subgroup, self.unlabelled + self.known.sum(axis=1))

    def bounds(self, among: np.ndarray, *, sizes_known: bool) -> CountBounds:
        """Each subgroup's Duncan–Davis bounds. If its size is unknown, they allow any rate."""
        members, (low, high) = self.unlabelled[:, None], self.margin.limits()
        people = self.margin.people[self.bag, None]
        unknown = count_bounds((members, members), (low[self.bag], high[self.bag]), people, among)
        labelled = self.known[:, among]
        others = labelled.sum(axis=1, keepdims=True) - labelled
        known = CountBounds(labelled, labelled, others, others)
        by_subgroup = CountBounds(
            *(sums_by(self.subgroup, a + b) for a, b in zip(unknown, known, strict=True))
        )
        if sizes_known or len(among) == 1:
            return by_subgroup
        # Any count that may be 0 or positive, beside others that may be too, gives rates 0 to 1.
        zeros, ones = np.zeros(by_subgroup.least.shape), np.ones(by_subgroup.least.shape)
        return CountBounds(zeros, ones, zeros, ones)

    def raked(
        self, tables: np.ndarray, sizes: np.ndarray, counts: np.ndarray, tolerance: float
    ) -> np.ndarray:
        """Rake `tables`, of cells × draws × outcomes, to the cells' `sizes` and the bags' `counts`.

        `sizes` is cells × draws, and `counts` is bags × draws × outcomes. In a bag with no total,
        the cells are only scaled to their sizes.
        """
        result = normalised(tables) * sizes[:, :, None]
        cells_in_bag, (n_draws, n_outcomes) = np.bincount(self.bag), tables.shape[1:]
        first_cells = cells_in_bag.cumsum() - cells_in_bag
        # Bags with the same number of cells have tables of one shape, and are raked together.
        for n_cells in np.unique(cells_in_bag[self.bags.has_total]):
            bags = np.flatnonzero(self.bags.has_total & (cells_in_bag == n_cells))
            cells = first_cells[bags, None] + np.arange(n_cells)
            stack = np.ascontiguousarray(result[cells].swapaxes(1, 2))
            rows = np.ascontiguousarray(sizes[cells].swapaxes(1, 2)).reshape(-1, n_cells)
            columns = np.ascontiguousarray(counts[bags]).reshape(-1, n_outcomes)
            rake(stack.reshape(-1, 1, n_cells, n_outcomes), rows, columns, tolerance)
            result[cells] = stack.reshape(len(bags), n_draws, n_cells, n_outcomes).swapaxes(1, 2)
        return result


def sums_by(index: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Sum `values` along the first axis, for each value of `index`."""
    indicators = csr_array((np.ones(len(index)), (index, np.arange(len(index)))))
    return (indicators @ values.reshape(len(values), -1)).reshape(-1, *values.shape[1:])


def normalised(values: np.ndarray) -> np.ndarray:
    """Scaled to sum to 1 along the last axis."""
    return values / np.einsum("...k->...", values).clip(1e-300)[..., None]  # `sum` is slower
