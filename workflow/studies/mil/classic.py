"""Nested cross-validation of one method on one of the classic data sets."""

import logging
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold
from threadpoolctl import threadpool_limits

from bagwise.folds import BagKFold
from studies.datasets.canonical import read_table
from studies.jobs.machine import write_record
from studies.seeds import seed_of
from studies.trials.recipes import build, warm_up

log = logging.getLogger(__name__)


def write_trials(
    *,
    table: Path,
    record: Path,
    dataset: str,
    repeats: int,
    folds: int,
    inner_folds: int,
    method: str,
    recipe: Mapping[str, Any],
) -> None:
    """Write a record of each repeat, or of none if the data set could not be had."""
    records = []
    if table.stat().st_size:
        data = read_table(table)
        X, y, bags = data.one_hot(), data.labels, data.columns["bag"].to_numpy(dtype=int)
        warm_up(recipe)
        for seed in range(repeats):
            with threadpool_limits(1):
                result = cross_validate(
                    recipe, X, y, bags, folds, inner_folds, seed_of("mil", dataset, seed)
                )
            log.info("seed %d: accuracy %.4f", seed, result["accuracy"])
            records.append({"dataset": dataset, "method": method, "seed": seed, **result})
    write_record(record, trials=records)


def cross_validate(
    recipe: Mapping[str, Any],
    X: np.ndarray,
    y: np.ndarray,
    bags: np.ndarray,
    folds: int,
    inner_folds: int,
    seed: int,
) -> dict[str, Any]:
    """Tune and fit without each fold of bags, and judge on it. `bags` counts up from 0.

    The AUC is the mean of the folds' own, as their models' scores are not on one scale.
    """
    labels = y[np.unique(bags, return_index=True)[1]]
    start, right, aucs, chosen = time.process_time(), 0, [], []
    for _, held_out in StratifiedKFold(folds, shuffle=True, random_state=seed).split(
        labels, labels
    ):
        test = np.isin(bags, held_out)
        model = build(recipe, BagKFold(inner_folds, random_state=seed), seed)
        model.fit(X[~test], y[~test], bags[~test])
        scores = model.bag_decision_function(X[test], bags[test])
        right += int(np.sum((scores > 0) == labels[held_out]))
        aucs.append(roc_auc_score(labels[held_out], scores))
        chosen.append(model.best_params_)
    return {
        "accuracy": right / len(labels),
        "auc": float(np.mean(aucs)),
        "cpu_seconds": time.process_time() - start,
        "settings": chosen,
    }
