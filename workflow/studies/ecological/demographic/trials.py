"""The trials of `demographic`: every method on every table of one source."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from studies.ecological.common import FEWEST_PEOPLE, error_index, interval_measures
from studies.ecological.demographic.methods import METHODS, Estimate
from studies.ecological.demographic.prior import priors_from
from studies.ecological.demographic.tables import Margins, tables_in
from studies.jobs.machine import write_record


def write_trials(
    *, table: Path, prior_csv: Path, source: str, methods: Sequence[str], record: Path
) -> None:
    """The prior is measured on the other sources."""
    measured = pd.read_csv(prior_csv)
    priors, trials = priors_from(measured[measured["source"] != source]), []
    with threadpool_limits(1):
        for margins, cells in tables_in(table, source):
            for method in methods:
                if method == "regions" and margins.covariates is None:
                    continue
                keys = {"source": source, "table": margins.table, "method": method}
                fit = partial(METHODS[method], priors=priors)
                trials.append({**keys, **judge(fit, margins, cells)})
    write_record(record, trials=trials)


def judge(
    method: Callable[[Margins], Estimate], margins: Margins, cells: np.ndarray
) -> dict[str, Any]:
    """Each cell of the whole table counts once in the intervals' measures, whatever its size."""
    start = time.process_time()
    estimate = method(margins)
    seconds, truth = time.process_time() - start, cells.sum(axis=0)
    rates = _beside_truth(estimate.rates, truth)
    unit_coverage = np.nan
    if estimate.unit_rates:
        by_unit = _beside_truth(estimate.unit_rates(), cells)
        unit_coverage = interval_measures(by_unit[by_unit["people"] >= FEWEST_PEOPLE])["coverage"]
    return {
        "error_index": error_index((rates["people"] * rates["rate"]).to_numpy(), truth),
        **interval_measures(rates),
        "cpu_seconds": seconds,
        "unit_coverage": unit_coverage,
        "rates": rates.to_dict("list"),
    }


def _beside_truth(rates: pd.DataFrame, cells: np.ndarray) -> pd.DataFrame:
    """With the `people` of each cell's group, and its true rate."""
    people = cells.sum(axis=-1).repeat(cells.shape[-1])
    rates = rates.filter(["rate", "low", "high"]).assign(people=people)
    return rates.assign(truth=cells.ravel() / rates["people"])
