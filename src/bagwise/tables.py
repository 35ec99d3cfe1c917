"""Fit a `TableModel` and return its rates, in one call."""

from collections.abc import Hashable, Sequence
from typing import Any

import pandas as pd

from bagwise.ecological.summary import LEVEL
from bagwise.ecological.table_model import TableModel


def estimate_table(
    groups: Any,
    outcomes: Any,
    level: float = 0.9,
    *,
    by_unit: bool = False,
    context: float = 1.0,
    covariates: Any = None,
    among: Hashable | Sequence[Hashable] | None = None,
    versus: Hashable | None = None,
    groups_upper: Any = None,
    outcomes_upper: Any = None,
    totals: Any = None,
) -> pd.DataFrame:
    """Estimate a table of groups by outcomes from its margins in many units.

    This is R × C ecological inference. It is shorthand for
    `TableModel(context).fit(groups, outcomes, ...).rates(level, ...)`, with the default seed.

    Parameters
    ----------
    groups : DataFrame or array-like of shape (n_units, n_groups)
        The number of people of each group in each unit, such as a precinct's voters by race.
    outcomes : DataFrame or array-like of shape (n_units, n_outcomes)
        The number of people with each outcome in each unit, such as its votes by candidate. A
        unit's outcomes must have the same sum as its groups.
    level : float, default=0.9
        The probability of the equal-tailed credible intervals.
    by_unit : bool, default=False
        Whether to return each unit's own table, with its index in a first column, `unit`.
    context : float, default=1.0
        The prior scale of the contextual effect, as a multiple of the scale that was measured on
        real tables. 0 gives the constancy assumption.
    covariates : DataFrame, Series or array-like with n_units rows, optional
        Numeric or categorical properties of the units, on which each group's rates may depend.
    among : outcome name or list of outcome names, optional
        Restrict the denominator of the rates to the people with one of these outcomes.
    versus : group name, optional
        A reference group. This adds each rate's difference from that group's, with an interval.
    groups_upper : DataFrame or array-like of shape (n_units, n_groups), optional
        Upper limits for suppressed counts, whose lower limits are then in `groups`. NaN means that
        the count is exact.
    outcomes_upper : DataFrame or array-like of shape (n_units, n_outcomes), optional
        The same for `outcomes`.
    totals : array-like of shape (n_units,), optional
        The number of people in each unit. It is required if a unit has suppressed counts among both
        its groups and its outcomes.

    Returns
    -------
    DataFrame
        One row for each `group` and `outcome`, with the posterior mean `count`, the `rate`, its
        credible interval from `low` to `high`, and the Duncan–Davis bounds `least` and `most`.

    See Also
    --------
    TableModel
        The model itself, which also gives its posterior draws.
    """
    LEVEL.check("level", level)
    suppressed = {"groups_upper": groups_upper, "outcomes_upper": outcomes_upper, "totals": totals}
    model = TableModel(context).fit(groups, outcomes, covariates, **suppressed)
    return model.rates(level, by_unit, among, versus)
