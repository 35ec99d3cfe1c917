"""Running one method in one trial."""

import json
import logging
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np
from sklearn.metrics import auc, roc_curve
from threadpoolctl import threadpool_limits

from bagwise.folds import BagKFold
from bagwise.selection import BagSearchCV
from bagwise.studies.canonical import one_hot, read_table
from bagwise.studies.catalogue import DATASETS
from bagwise.studies.machine import describe_job
from bagwise.studies.sampling import Trial

FALSE_POSITIVE_RATES = np.linspace(0, 1, 201)

log = logging.getLogger(__name__)


def write_trials(
    inputs: Sequence[Path],
    outputs: Sequence[Path],
    *,
    cell: Mapping[str, Any],
    seeds: Sequence[int],
    folds: int,
    method: str,
    recipe: Mapping[str, Any],
) -> None:
    """Run some seeds of one cell of a table, and write a record of each."""
    dataset = DATASETS[cell["dataset"]]
    table = read_table(dataset, inputs[0])
    X, labels = one_hot(dataset, table), table["label"].to_numpy()
    splits = table["split"].to_numpy()
    _warm_up(recipe)
    records = []
    for seed in seeds:
        result = run_trial(Trial(**cell, seed=seed), X, splits, labels, recipe, folds)
        log.info("seed %d: AUC %.4f with %s", seed, result["auc"], result["settings"])
        records.append({**cell, "method": method, "seed": seed, **result})
    outputs[0].write_text(json.dumps({"trials": records, "job": describe_job()}))


def run_trial(
    trial: Trial,
    X: np.ndarray,
    splits: np.ndarray,
    labels: np.ndarray,
    recipe: Mapping[str, Any],
    folds: int,
) -> dict[str, Any]:
    """Tune and fit on the bags' shares alone, then judge on the test rows."""
    sample = trial.sample(splits, labels)
    search = build_search(
        recipe,
        BagKFold(folds, random_state=trial.seed_for("folds")),
        random_state=trial.seed_for("method"),
    )
    # Sums round differently on more threads, and results must not depend on the core count.
    with threadpool_limits(1):
        start = time.process_time()
        search.fit(X[sample.rows], sample.shares, sample.bags)
        scores = search.decision_function(X[sample.test_rows])
        seconds = time.process_time() - start
    false_positives, true_positives, _ = roc_curve(labels[sample.test_rows], scores)
    return {
        "auc": auc(false_positives, true_positives),
        "settings": search.best_params_,
        "cpu_seconds": seconds,
        "roc": np.interp(FALSE_POSITIVE_RATES, false_positives, true_positives).round(5).tolist(),
    }


def build_search(recipe: Mapping[str, Any], cv: Any, random_state: int) -> BagSearchCV:
    """The search that an entry under `methods:` in config.yaml describes."""
    settings = {"random_state": random_state, **recipe.get("settings", {})}
    estimator = resolve_name(recipe["estimator"])(**settings)
    return BagSearchCV(estimator, recipe.get("grid"), cv=cv, criterion=recipe.get("criterion"))


def _warm_up(recipe: Mapping[str, Any]) -> None:
    """Compile the method's loops on a toy problem, so that no trial's time includes that."""
    bags = np.repeat(np.arange(10), 4)
    X = np.random.default_rng(0).normal(size=(len(bags), 2)) + bags[:, None]
    resolve_name(recipe["estimator"])(random_state=0).fit(X, bags % 5 / 4, bags)
