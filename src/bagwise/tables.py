"""The shorthand for fitting a `TableModel` and asking for its rates."""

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
    """How many of each group had each outcome, when each unit shows only the two sets of totals.

    This is `TableModel(context).fit(groups, outcomes, ...).rates(level, ...)`, where each argument
    and each column of the result is described.
    """
    LEVEL.check("level", level)
    suppressed = {"groups_upper": groups_upper, "outcomes_upper": outcomes_upper, "totals": totals}
    model = TableModel(context).fit(groups, outcomes, covariates, **suppressed)
    return model.rates(level, by_unit, among, versus)
