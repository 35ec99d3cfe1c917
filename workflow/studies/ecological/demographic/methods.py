"""The methods of `demographic`, and the model with each of its parts switched off."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import pandas as pd

from bagwise.ecological.priors import PRIORS, Priors
from bagwise.ecological.rivals import neighbourhood
from bagwise.ecological.table_model import TableModel
from studies.ecological.common import LEVEL, goodman
from studies.ecological.demographic.tables import Margins


@dataclass(frozen=True)
class Estimate:
    """Frames of `rate` and any `low` and `high`, in the order of units, groups and outcomes."""

    rates: pd.DataFrame
    unit_rates: Callable[[], pd.DataFrame] | None = None  # a function, as its time is not counted


Method = Callable[..., Estimate]  # of `margins` and `priors`


def fit_bagwise(
    margins: Margins, priors: Priors, *, context: float = 1.0, regions: bool = False
) -> Estimate:
    model = TableModel(context)
    model.priors = priors
    model.fit(margins.groups, margins.outcomes, margins.covariates if regions else None)
    return Estimate(model.rates(LEVEL), partial(model.rates, LEVEL, by_unit=True))


def _changed(**changes: Any) -> Method:
    return lambda margins, priors: fit_bagwise(margins, replace(priors, **changes))


def _fixed(name: str) -> Method:
    """With one of the log-normal priors held at its median."""

    def fit(margins: Margins, priors: Priors) -> Estimate:
        fixed = replace(getattr(priors, name), log_deviation=1e-6)
        return _changed(**{name: fixed})(margins, priors)

    return fit


def _goodman(margins: Margins, priors: Priors) -> Estimate:
    return Estimate(goodman(margins.groups.to_numpy(), margins.outcomes.to_numpy()))


def _neighbourhood(margins: Margins, priors: Priors) -> Estimate:
    rates = neighbourhood(margins.groups.to_numpy(), margins.outcomes.to_numpy())
    return Estimate(pd.DataFrame({"rate": rates.ravel()}))


METHODS: dict[str, Method] = {
    "bagwise": fit_bagwise,
    "goodman": _goodman,
    "neighbourhood": _neighbourhood,
    "regions": partial(fit_bagwise, regions=True),
    "shipped_prior": lambda margins, priors: fit_bagwise(margins, PRIORS),
    "no_context": partial(fit_bagwise, context=0.0),
    "fixed_context": _fixed("context_ratio"),
    "no_amplification": _changed(amplification=0.0),
    "fixed_association": _fixed("association"),
    "unlimited_association": _changed(largest_association=100.0),
    "no_cell_effects": _changed(cell_ratio=0.0),
    "normal_tails": _changed(degrees_of_freedom=1e6),
}
