"""R × C ecological inference: a table of groups by outcomes, from its margins in many units."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from bagwise._support.settings import NOT_NEGATIVE, SEED
from bagwise._support.threads import pieces, shared
from bagwise.ecological.bounds import CountBounds, count_bounds
from bagwise.ecological.covariates import covariate_matrix
from bagwise.ecological.margins import Margin, Margins
from bagwise.ecological.posterior import draw_posterior
from bagwise.ecological.priors import PRIORS
from bagwise.ecological.summary import Estimands

MIN_DRAWS, MAX_DRAWS = 200, 4000
DRAW_BUDGET = 1_000_000  # draws × units × cells, which sets the number of draws within those limits
CHUNK_SIZE = 500_000  # draws × units × cells, for the units whose draws are in memory together
IMPUTATIONS = 5  # of suppressed counts, evenly spaced from the bottom of their ranges to the top


class _Order(NamedTuple):
    """The indices that sort each axis of the data."""

    units: np.ndarray  # without those that have no people
    groups: np.ndarray
    outcomes: np.ndarray


class TableModel:
    """A Bayesian model for R × C ecological inference, with a prior on aggregation bias.

    Each unit, such as a precinct, has a table of groups by outcomes, of which only the row and
    column totals are observed. The model is a multinomial logit with a fixed effect for each group,
    a contextual effect of the unit's composition, and random effects for units and cells.

    The margins cannot separate the contextual effect from the differences between groups. So it has
    a prior that was measured on real tables, and the uncertainty that it causes does not vanish as
    units are added. All estimates come from posterior draws of the units' tables, each of which
    has the observed margins.

    Parameters
    ----------
    context : float, default=1.0
        The prior scale of the contextual effect, as a multiple of the measured scale. 0 gives the
        constancy assumption of Goodman's and King's models: a group's rates are unrelated to the
        composition of the unit.
    random_state : int, RandomState or None, default=0
        The random seed of the draws.

    Attributes
    ----------
    draws_ : ndarray of shape (n_draws, n_groups, n_outcomes)
        Posterior draws of the table of counts, summed over the units.
    groups_ : pandas.Index
        The names of the groups.
    outcomes_ : pandas.Index
        The names of the outcomes.

    See Also
    --------
    estimate_table
        Fits this model and returns its rates, in one call.
    estimate_rates
        Estimates subgroup rates from data with a row for each person.
    """

    priors = PRIORS  # the study `demographic` replaces them for cross-validation and ablation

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
        """Draw tables from the posterior, given each unit's margins.

        Parameters
        ----------
        groups : DataFrame or array-like of shape (n_units, n_groups)
            The number of people of each group in each unit, such as a precinct's voters by race.
        outcomes : DataFrame or array-like of shape (n_units, n_outcomes)
            The number of people with each outcome in each unit, such as its votes by candidate.
            A unit's outcomes must have the same sum as its groups, so add a column for any
            remainder, such as those who did not vote. Two data frames are matched by their index.
        covariates : DataFrame, Series or array-like with n_units rows, optional
            Numeric or categorical properties of the units, such as their region, on which each
            group's rates may depend. Give category codes as text or as a categorical column,
            because numbers are treated as continuous.
        groups_upper : DataFrame or array-like of shape (n_units, n_groups), optional
            Upper limits for suppressed counts, whose lower limits are then in `groups`. A limit may
            be infinite. NaN means that the count is exact.
        outcomes_upper : DataFrame or array-like of shape (n_units, n_outcomes), optional
            The same for `outcomes`.
        totals : array-like of shape (n_units,), optional
            The number of people in each unit. It is required if a unit has suppressed counts among
            both its groups and its outcomes.

        Returns
        -------
        TableModel
            This model, fitted.
        """
        NOT_NEGATIVE.check("context", self.context)
        SEED.check("random_state", self.random_state)
        margins = Margins.checked(groups, outcomes, groups_upper, outcomes_upper, totals)
        coefs_per_column = len(margins.groups.names) * (len(margins.outcomes.names) - 1)
        by_name = isinstance(groups, pd.DataFrame | pd.Series)
        design = covariate_matrix(covariates, margins, by_name, coefs_per_column)
        margins.warn_if_misleading()

        vars(self).pop("draws_", None)  # an interrupted fit must not leave old draws behind
        self.margins_ = margins
        self.groups_, self.outcomes_ = margins.groups.names, margins.outcomes.names
        self._seed = _seed(self.random_state)
        self._order = _canonical_order(margins, design)
        self._draw_posteriors(design)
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
        """Estimate each group's rate of each outcome, with a credible interval and bounds.

        Parameters
        ----------
        level : float, default=0.9
            The probability of the equal-tailed credible intervals.
        by_unit : bool, default=False
            Whether to return each unit's own table, with its index in a first column, `unit`.
        among : outcome name or list of outcome names, optional
            Restrict the denominator to the people with one of these outcomes, as for a candidate's
            share among those who voted. The other outcomes get no row.
        versus : group name, optional
            A reference group. This adds the columns `difference`, `difference_low` and
            `difference_high`: each rate minus the reference group's, and its interval.

        Returns
        -------
        DataFrame
            One row for each `group` and `outcome`. `count` is the posterior mean of the cell, and
            the counts add up to both margins. `rate` is the cell's share of its group, or NaN if
            the group is empty. `low` and `high` are the ends of the rate's credible interval.
            `least` and `most` are the Duncan–Davis bounds, which follow from the margins alone.
        """
        if not hasattr(self, "draws_"):
            raise ValueError("This TableModel is not fitted yet. Call `fit` first.")
        estimands = Estimands.checked(level, among, versus, self.groups_, self.outcomes_)
        bounds = self._unit_bounds(estimands.among)
        names = {"group": self.groups_, "outcome": self.outcomes_[estimands.among]}
        if by_unit:
            names = {"unit": self.margins_.units, **names}
            columns = self._unit_columns(estimands, bounds)
        else:
            summed = CountBounds(*(part.sum(axis=0) for part in bounds))
            columns = _columns(estimands, self.draws_, summed, integers=False)
        return _long_frame(names, columns)

    def _draw_posteriors(self, covariates: np.ndarray) -> None:
        """Fit the model once for each imputation of suppressed counts, or once if none is."""
        units, rows, columns = self._order
        groups = self.margins_.groups.reordered(units, rows)
        outcomes = self.margins_.outcomes.reordered(units, columns)
        n_cells = len(units) * len(rows) * len(columns)
        n_draws = int(np.clip(DRAW_BUDGET // n_cells, MIN_DRAWS, MAX_DRAWS))
        has_ranges = groups.has_ranges or outcomes.has_ranges
        fractions = np.linspace(0, 1, IMPUTATIONS) if has_ranges else [0.0]
        random = np.random.default_rng(self._seed)
        self._posteriors = [
            draw_posterior(
                _imputed(groups, fraction),
                _imputed(outcomes, fraction),
                covariates[units],
                context=self.context,
                priors=self.priors,
                n_draws=n_draws // len(fractions),
                random=random,
            )
            for fraction in fractions
        ]

    def _for_chunks(self, summarise: Callable[[np.ndarray, np.ndarray], Any]) -> list[Any]:
        """Draw the units' tables in chunks, and return `summarise(units, tables)` for each chunk.

        The groups and outcomes of `tables` are in sorted order. The tables are not stored: each
        chunk has its own seed, so a later call draws the same ones again.
        """
        units = self._order.units
        per_unit = sum(posterior.odds.size for posterior in self._posteriors)

        def draw(chunk: slice) -> Any:
            random = np.random.default_rng([self._seed, 1 + chunk.start])
            tables = [posterior.unit_tables(chunk, random) for posterior in self._posteriors]
            pooled = np.hstack(tables) if len(tables) > 1 else tables[0]
            return summarise(units[chunk], pooled)

        chunks = pieces(len(units), max(1, CHUNK_SIZE // per_unit))
        return shared(draw, chunks, len(units) * per_unit, "Drawing each unit's tables")

    def _in_given_order(self, tables: np.ndarray) -> np.ndarray:
        _, rows, columns = self._order
        return tables[..., rows.argsort()[:, None], columns.argsort()]

    def _unit_columns(self, estimands: Estimands, bounds: CountBounds) -> dict[str, np.ndarray]:
        """The result's columns for each unit, with the units in the given order."""
        integers = self.margins_.are_integers

        def summarise(units: np.ndarray, tables: np.ndarray) -> dict[str, np.ndarray]:
            unit_bounds = CountBounds(*(part[units] for part in bounds))
            return _columns(estimands, self._in_given_order(tables), unit_bounds, integers=integers)

        empty_units = np.flatnonzero(self.margins_.groups.people == 0)
        empty_tables = np.zeros((len(empty_units), 1, *self.draws_.shape[1:]))
        chunks = [*self._for_chunks(summarise), summarise(empty_units, empty_tables)]
        given_order = np.append(self._order.units, empty_units).argsort()
        return {
            name: np.concatenate([chunk[name] for chunk in chunks])[given_order]
            for name in chunks[0]
        }

    def _unit_bounds(self, among: np.ndarray) -> CountBounds:
        groups, outcomes = self.margins_.groups, self.margins_.outcomes
        (fewest, most), (low, high) = groups.limits(), outcomes.limits()
        members, counts = (fewest[:, :, None], most[:, :, None]), (low[:, None], high[:, None])
        return count_bounds(members, counts, groups.people[:, None, None], among)


def _columns(
    estimands: Estimands, draws: np.ndarray, bounds: CountBounds, *, integers: bool
) -> dict[str, np.ndarray]:
    means = draws.mean(axis=-3)
    columns = estimands.columns(draws, means, bounds, integers=integers)
    return {"count": means[..., estimands.among], **columns}


def _long_frame(axes: dict[str, pd.Index], columns: dict[str, np.ndarray]) -> pd.DataFrame:
    """One row for each combination of the labels of the `axes`, along which the arrays lie."""
    positions = np.indices([len(labels) for labels in axes.values()]).reshape(len(axes), -1)
    keys = {
        name: labels.to_flat_index()[position]
        for (name, labels), position in zip(axes.items(), positions, strict=True)
    }
    return pd.DataFrame(keys | {name: values.ravel() for name, values in columns.items()})


def _canonical_order(margins: Margins, covariates: np.ndarray) -> _Order:
    """Sort units, groups and outcomes by their counts, so the draws do not depend on input order.

    Units with no people are dropped, so that they do not change the draws either.
    """
    groups, outcomes = margins.groups.low, margins.outcomes.low
    rows, columns = (side.sum(axis=0).argsort(kind="stable") for side in (groups, outcomes))
    keys = np.hstack([covariates, groups[:, rows], outcomes[:, columns]])
    units = np.lexsort(keys.round(6).T)
    return _Order(units[margins.groups.people[units] > 0], rows, columns)


def _imputed(margin: Margin, fraction: float) -> np.ndarray:
    """Impute the suppressed counts, rotating which column goes first among ties.

    The fractions f and 1 − f share a rotation, so that no column is systematically high or low.
    """
    rotation = round((IMPUTATIONS - 1) * min(fraction, 1 - fraction))
    return margin.imputed(fraction, tie_order=np.roll(np.arange(len(margin.names)), rotation))


def _seed(random_state: Any) -> int:
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31))
    return int(np.random.default_rng(random_state).integers(2**31))
