"""R × C ecological inference: a table of groups by outcomes, from its margins in many units."""

from collections.abc import Hashable, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from bagwise._support.settings import NOT_NEGATIVE, SEED
from bagwise._support.threads import pieces, shared
from bagwise.ecological.bounds import CountBounds, count_bounds
from bagwise.ecological.covariates import covariate_matrix
from bagwise.ecological.margins import Margin, Margins
from bagwise.ecological.posterior import draw_posterior
from bagwise.ecological.priors import PRIORS
from bagwise.ecological.summary import Question

FEWEST_DRAWS, MOST_DRAWS = 200, 4000
DRAW_WORK = 1_000_000  # draws × units × cells, beyond which there are fewer draws
CELLS_AT_ONCE = 500_000  # the same product, for the units whose draws are in memory together
IMPUTATIONS = 5  # of suppressed counts, from the bottom of their ranges to the top


class TableModel:
    """How many of each group had each outcome, when each unit shows only the two sets of totals.

    Group g in unit u has the logits β_g + Γ z_u + a_u + e_ug, where z is the unit's composition.
    Totals cannot separate the contextual effect Γ from β, so Γ has a prior that was measured on
    real tables, and its uncertainty does not shrink as units are added. Every figure comes from
    draws of whole tables, each of which meets every unit's totals.

    Parameters
    ----------
    context : float, default=1.0
        The prior scale of the contextual effect, as a multiple of the measured one. 0 is the
        constancy assumption of Goodman and King: a group's rates are unrelated to composition.
    random_state : int, RandomState or None, default=0
        Seeds the draws.

    Attributes
    ----------
    draws_ : array of shape (n_draws, n_groups, n_outcomes)
        Whole tables of counts, summed over the units.
    groups_, outcomes_ : Index
        The names along its last two axes.
    """

    priors = PRIORS  # the study `demographic` replaces them, to leave a source out

    def __init__(self, context: float = 1.0, random_state: Any = 0) -> None:
        self.context = context
        self.random_state = random_state

    def fit(
        self,
        groups: Any,
        outcomes: Any,
        covariates: Any = None,
        *,
        groups_upper: Any = None,
        outcomes_upper: Any = None,
        totals: Any = None,
    ) -> Self:
        """Draw tables from the posterior, given each unit's totals.

        Parameters
        ----------
        groups, outcomes : DataFrames or arrays of counts, with a row for each unit
            Such as each precinct's voters by race, and its votes by candidate. A unit's two sums
            must be equal: add a column for whoever is left over. Frames have the same index.
        covariates : DataFrame, Series or array, with a row for each unit, optional
            Numbers or categories, such as the unit's region, on which each group's rates may
            depend. Give codes as text or as a categorical, or they are taken for amounts.
        groups_upper, outcomes_upper : as `groups` and `outcomes`, optional
            A suppressed count lies between its value there and its value here, which may be
            infinite. NaN means that the count is exact.
        totals : array with an entry for each unit, optional
            Its people. It is needed if a unit has suppressed counts on both sides.
        """
        NOT_NEGATIVE.check("context", self.context)
        SEED.check("random_state", self.random_state)
        margins = Margins.checked(groups, outcomes, groups_upper, outcomes_upper, totals)
        n_coefficients = len(margins.groups.names) * (len(margins.outcomes.names) - 1)
        by_name = isinstance(groups, pd.DataFrame | pd.Series)
        matrix = covariate_matrix(covariates, margins, by_name, n_coefficients)
        margins.warn_if_misleading()

        vars(self).pop("draws_", None)  # an interrupted fit must not leave an earlier one's
        self.margins_ = margins
        self.groups_, self.outcomes_ = margins.groups.names, margins.outcomes.names
        self._seed = _seed(self.random_state)
        self._order = _canonical_order(margins, matrix)
        self._draw_posteriors(matrix)
        sums = self._for_chunks(lambda _, tables: tables.sum(axis=0))
        self.draws_ = self._in_given_order(np.sum(sums, axis=0))
        return self

    def rates(
        self,
        level: float = 0.9,
        by_unit: bool = False,
        among: Hashable | Sequence[Hashable] | None = None,
        versus: Hashable | None = None,
    ) -> pd.DataFrame:
        """Each group's rate of each outcome, with its interval and its bounds.

        Parameters
        ----------
        level : float, default=0.9
            Of the intervals.
        by_unit : bool, default=False
            Give each unit's own table, with its index in a first column, `unit`.
        among : names of outcomes, optional
            Give rates among the people with one of these outcomes, such as support among those who
            voted. Other outcomes get no row.
        versus : name of a group, optional
            Add `difference`, `difference_low` and `difference_high`: each rate less this group's.

        Returns
        -------
        DataFrame
            A row for each `group` and `outcome`. `count` is the posterior mean, and adds up to both
            sets of totals. `rate` is its share of the group, or NaN for an empty one. `low` and
            `high` are the rate's interval. `least` and `most` are what the totals alone allow, and
            hold for certain.
        """
        if not hasattr(self, "draws_"):
            raise ValueError("This TableModel is not fitted yet. Call `fit` first.")
        question = Question.checked(level, among, versus, self.groups_, self.outcomes_)
        bounds = self._unit_bounds(question.among)
        names = {"group": self.groups_, "outcome": self.outcomes_[question.among]}
        if by_unit:
            names = {"unit": self.margins_.units, **names}
            columns = self._unit_columns(question, bounds)
        else:
            summed = CountBounds(*(part.sum(axis=0) for part in bounds))
            columns = _columns(question, self.draws_, summed, whole=False)
        codes = np.indices([len(own) for own in names.values()]).reshape(len(names), -1)
        keys = {
            key: own.to_flat_index()[at]
            for (key, own), at in zip(names.items(), codes, strict=True)
        }
        return pd.DataFrame(keys | {name: values.ravel() for name, values in columns.items()})

    def _draw_posteriors(self, covariates: np.ndarray) -> None:
        """One for each imputation of the suppressed counts."""
        units, rows, columns = self._order
        groups = self.margins_.groups.reordered(units, rows)
        outcomes = self.margins_.outcomes.reordered(units, columns)
        n_cells = len(units) * len(rows) * len(columns)
        n_draws = int(np.clip(DRAW_WORK // n_cells, FEWEST_DRAWS, MOST_DRAWS))
        has_ranges = groups.has_ranges or outcomes.has_ranges
        parts = np.linspace(0, 1, IMPUTATIONS) if has_ranges else [0.0]
        random = np.random.default_rng(self._seed)
        self._posteriors = [
            draw_posterior(
                _imputed(groups, part),
                _imputed(outcomes, part),
                covariates[units],
                context=self.context,
                priors=self.priors,
                n_draws=n_draws // len(parts),
                random=random,
            )
            for part in parts
        ]

    def _for_chunks(self, summarise: Any) -> list[Any]:
        """`summarise(units, their tables)`, for a few units at a time, with cells in sorted order.

        The units' tables are not kept. Each chunk has its own seed, so they can be drawn again.
        """
        units = self._order[0]
        per_unit = sum(posterior.odds.size for posterior in self._posteriors)

        def draw(chunk: slice) -> Any:
            random = np.random.default_rng([self._seed, 1 + chunk.start])
            tables = [own.unit_tables(chunk, random) for own in self._posteriors]
            return summarise(units[chunk], np.hstack(tables) if tables[1:] else tables[0])

        chunks = pieces(len(units), max(1, CELLS_AT_ONCE // per_unit))
        return shared(draw, chunks, len(units) * per_unit, "Drawing each unit's tables")

    def _in_given_order(self, tables: np.ndarray) -> np.ndarray:
        _, rows, columns = self._order
        return tables[..., rows.argsort()[:, None], columns.argsort()]

    def _unit_columns(self, question: Question, bounds: CountBounds) -> dict[str, np.ndarray]:
        whole = self.margins_.are_whole

        def summarise(units: np.ndarray, tables: np.ndarray) -> dict[str, np.ndarray]:
            own = CountBounds(*(part[units] for part in bounds))
            return _columns(question, self._in_given_order(tables), own, whole=whole)

        empty = np.flatnonzero(self.margins_.groups.people == 0)
        nobody = np.zeros((len(empty), 1, *self.draws_.shape[1:]))
        parts = [*self._for_chunks(summarise), summarise(empty, nobody)]
        back = np.append(self._order[0], empty).argsort()
        return {name: np.concatenate([part[name] for part in parts])[back] for name in parts[0]}

    def _unit_bounds(self, among: np.ndarray) -> CountBounds:
        groups, outcomes = self.margins_.groups, self.margins_.outcomes
        (fewest, most), (low, high) = groups.limits(), outcomes.limits()
        members, counts = (fewest[:, :, None], most[:, :, None]), (low[:, None], high[:, None])
        return count_bounds(members, counts, groups.people[:, None, None], among)


def _columns(
    question: Question, draws: np.ndarray, bounds: CountBounds, *, whole: bool
) -> dict[str, np.ndarray]:
    means = draws.mean(axis=-3)
    columns = question.columns(draws, means, bounds, whole=whole)
    return {"count": means[..., question.among], **columns}


def _canonical_order(
    margins: Margins, covariates: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Units, groups and outcomes sorted by their counts, so that the given order moves no draw.

    Empty units are left out, for the same reason.
    """
    groups, outcomes = margins.groups.low, margins.outcomes.low
    rows, columns = (side.sum(axis=0).argsort(kind="stable") for side in (groups, outcomes))
    keys = np.hstack([covariates, groups[:, rows], outcomes[:, columns]])
    units = np.lexsort(keys.round(6).T)
    return units[margins.groups.people[units] > 0], rows, columns


def _imputed(margin: Margin, part: float) -> np.ndarray:
    """Opposite parts share an order, so a column that goes first is as often high as low."""
    shift = round((IMPUTATIONS - 1) * min(part, 1 - part))
    return margin.imputed(part, turns=np.roll(np.arange(len(margin.names)), shift))


def _seed(random_state: Any) -> int:
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31))
    return int(np.random.default_rng(random_state).integers(2**31))
