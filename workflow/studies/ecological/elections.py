"""The trials of `elections`: each district's table from its polling places' margins."""

import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from threadpoolctl import threadpool_limits

from bagwise.tables import estimate_table
from studies.datasets.canonical import read_table
from studies.ecological.common import LEVEL, error_index, goodman, interval_measures
from studies.jobs.machine import write_record

SMALL = 0.03  # of a district's votes: options with less are pooled


def write_trials(
    *, table: Path, years: Sequence[str], methods: Sequence[str], record: Path
) -> None:
    with threadpool_limits(1):
        trials = [
            {"election": name, "method": method, **judge(METHODS[method], *tables)}
            for name, tables in districts(read_table(table).columns, years)
            for method in methods
        ]
    write_record(record, trials=trials)


def districts(votes: pd.DataFrame, years: Sequence[str]) -> Iterator[tuple[str, list[np.ndarray]]]:
    """Each one's party votes by place, candidate votes by place, and true table, all pooled."""
    for name, own in votes.groupby("election"):
        if name.rpartition("_")[0] in years:
            parties, candidates, truth = (
                _dense(own[own["table"] == kind]) for kind in ("parties", "candidates", "truth")
            )
            places, rows, columns = parties.any(axis=1), _pooling(parties), _pooling(candidates)
            yield (
                name,
                [parties[places] @ rows, candidates[places] @ columns, rows.T @ truth @ columns],
            )


def judge(
    method: Callable[[np.ndarray, np.ndarray], pd.DataFrame],
    parties: np.ndarray,
    candidates: np.ndarray,
    truth: np.ndarray,
) -> dict[str, Any]:
    start = time.process_time()
    rates = method(parties, candidates)
    seconds, voters = time.process_time() - start, parties.sum(axis=0).repeat(truth.shape[1])
    rates = rates.assign(truth=(truth / truth.sum(axis=1, keepdims=True)).ravel(), voters=voters)
    return {
        "error_index": error_index(voters * rates["rate"].to_numpy(), truth),
        **interval_measures(rates),
        "cpu_seconds": seconds,
        "rates": rates[["rate", "truth", "voters"]].to_dict("list"),
    }


def _dense(cells: pd.DataFrame) -> np.ndarray:
    return coo_array((cells["votes"], cells[["row", "column"]].to_numpy(dtype=int).T)).toarray()


def _pooling(votes: np.ndarray) -> np.ndarray:
    """The matrix that sums the small options into a last one, and drops any that has no votes."""
    totals, options = votes.sum(axis=0), np.eye(votes.shape[1])
    small = totals < SMALL * totals.sum()
    pooling = np.column_stack([options[:, ~small], small])
    return pooling[:, totals @ pooling > 0]


def _independence(parties: np.ndarray, candidates: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(
        {"rate": np.tile(candidates.sum(axis=0) / candidates.sum(), parties.shape[1])}
    )


METHODS: dict[str, Callable[[np.ndarray, np.ndarray], pd.DataFrame]] = {
    "count": lambda parties, candidates: estimate_table(parties, candidates, LEVEL),
    "goodman": goodman,
    "independence": _independence,
}
