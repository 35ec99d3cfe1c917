"""Running one method in some trials."""

import logging
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from studies.datasets.canonical import read_table
from studies.jobs.machine import write_record
from studies.trials import designs, recipes
from studies.trials.plan import Cell

log = logging.getLogger(__name__)


def write_trials(
    *,
    table: Path,
    cell: Mapping[str, Any],
    seeds: Sequence[int],
    method: str,
    recipe: recipes.Recipe,
    record: Path,
    scores: Path,
) -> None:
    """Tune and fit on the bags' shares alone. Keep the test rows' scores, for any metric."""
    data, where = read_table(table), Cell(**cell)
    X, trials, arrays = data.one_hot(), [], {}
    recipes.warm_up(recipe)
    for seed in seeds:
        trial = designs.draw(where, seed, data)
        # Sums round differently on more threads, and results must not depend on the core count.
        with threadpool_limits(1):
            start = time.process_time()
            model = recipes.fit(recipe, X, data.labels, trial, where.rank)
            arrays[f"{seed}/scores"] = model.decision_function(X[trial.test_rows])
            outcome = {"settings": model.best_params_, "cpu_seconds": time.process_time() - start}
        arrays[f"{seed}/labels"] = data.labels[trial.test_rows].astype(bool)
        log.info("seed %d: %s", seed, outcome)
        trials.append(
            {**where.keys, "bags": trial.n_bags, "method": method, "seed": seed, **outcome}
        )
    np.savez(scores, **arrays)
    write_record(record, trials=trials)
