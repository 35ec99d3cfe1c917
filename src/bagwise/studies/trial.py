"""Running one method in one trial."""

import json
import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import auc, roc_curve

from bagwise.folds import BagKFold
from bagwise.studies.canonical import one_hot, read_table
from bagwise.studies.catalogue import DATASETS
from bagwise.studies.machine import describe_job
from bagwise.studies.recipes import fit_and_score, warm_up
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
    warm_up(recipe)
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
    cv = BagKFold(folds, random_state=trial.seed_for("folds"))
    scores, outcome = fit_and_score(recipe, X, labels, sample, cv, trial.seed_for("method"))
    false_positives, true_positives, _ = roc_curve(labels[sample.test_rows], scores)
    return {
        "auc": auc(false_positives, true_positives),
        **outcome,
        "roc": np.interp(FALSE_POSITIVE_RATES, false_positives, true_positives).round(5).tolist(),
    }
