"""The methods of `demographic`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import pandas as pd

from bagwise.ecological.rivals import neighbourhood
from bagwise.tables import estimate_table
from studies.ecological.common import LEVEL, goodman
from studies.ecological.demographic.tables import Margins


@dataclass(frozen=True)
class Estimate:
    """Frames of `rate` and any `low` and `high`, in the order of units, groups and outcomes."""

    rates: pd.DataFrame
    unit_rates: Callable[[], pd.DataFrame] | None = None  # a function, as its time is not counted


def fit_bagwise(margins: Margins) -> Estimate:
    rates = partial(estimate_table, margins.groups, margins.outcomes, LEVEL)
    return Estimate(rates(), partial(rates, by_unit=True))


def _goodman(margins: Margins) -> Estimate:
    return Estimate(goodman(margins.groups.to_numpy(), margins.outcomes.to_numpy()))


def _neighbourhood(margins: Margins) -> Estimate:
    rates = neighbourhood(margins.groups.to_numpy(), margins.outcomes.to_numpy())
    return Estimate(pd.DataFrame({"rate": rates.ravel()}))


METHODS: dict[str, Callable[[Margins], Estimate]] = {
    "bagwise": fit_bagwise,
    "goodman": _goodman,
    "neighbourhood": _neighbourhood,
}
