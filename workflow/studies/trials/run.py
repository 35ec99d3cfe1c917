"""Running one method in some trials."""

import logging
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from studies.datasets.canonical import read_table
from studies.errors import StudyError
from studies.jobs.machine import write_record
from studies.trials import designs, recipes
from studies.trials.plain import outputs_of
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
    bag_ids: Path | None = None,
) -> None:
    """Tune and fit on the bags' shares alone. Keep the test rows' scores, for any metric."""
    data, where = read_table(table, multi_class=True), Cell(**cell)
    trials = []
    arrays: dict[str, Any] = {}
    recipes.warm_up(recipe, multi_class=data.is_multi_class)
    for seed in seeds:
        trial = designs.draw(where, seed, data, bag_ids)
        X = data.one_hot(trial.rows)
        # Sums round differently on more threads, and results must not depend on the core count.
        with threadpool_limits(1):
            start = time.process_time()
            model = recipes.fit(recipe, X, data.labels, trial, where.rank)
            best = getattr(model, "best_estimator_", model)
            test = outputs_of(best, X[trial.test_rows], len(data.classes))
            outcome = {"settings": model.best_params_, "cpu_seconds": time.process_time() - start}
        if not all(np.isfinite(values).all() for values in test.values()):
            raise StudyError(f"The method {method} gave scores that are NaN or infinite.")
        test["labels"] = data.labels[trial.test_rows].astype(int if data.is_multi_class else bool)
        arrays |= {f"{seed}/{name}": values for name, values in test.items()}
        log.info("seed %d: %s", seed, outcome)
        facts = {"bags": trial.n_bags, "share": trial.shares.mean()}
        trials.append({**where.keys, **facts, "method": method, "seed": seed, **outcome})
    np.savez(scores, **arrays)
    write_record(record, trials=trials)
