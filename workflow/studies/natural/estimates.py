"""The label-free quality estimate beside the truth: on real groupings, and in simulation."""

from collections.abc import Mapping
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

from bagwise.methods.count_likelihood import CountLikelihood, prepared
from bagwise.quality import Quality, estimate_quality
from studies.datasets.canonical import read_table
from studies.jobs.machine import write_record
from studies.seeds import random_of
from studies.trials.designs import draw
from studies.trials.plan import Cell

# The number of bags, and their least and greatest size.
DESIGNS = {
    "16 bags of 128": (16, 128, 128),
    "40 of 5 to 100": (40, 5, 100),
    "250 of 8": (250, 8, 8),
}
FRESH_ROWS = 5000


def write_estimate(*, table: Path, cell: Mapping[str, Any], record: Path) -> None:
    data = read_table(table)
    X, trial = data.one_hot(), draw(Cell(**cell), 0, data)
    test = X[trial.test_rows], data.labels[trial.test_rows]
    found = judge(X[trial.rows], trial.shares, trial.bags, *test, random_state=trial.method_seed)
    write_record(record, trials=[{**cell["keys"], **found}])


def write_simulation(*, runs: int, record: Path) -> None:
    records = [simulate(design, run) for run, design in enumerate(islice(cycle(DESIGNS), runs))]
    write_record(record, trials=records)


def simulate(design: str, run: int) -> dict[str, Any]:
    """One data set that meets the assumption."""
    random = random_of("quality", run)
    n_bags, least, most = DESIGNS[design]
    sizes = random.integers(least, most + 1, n_bags)
    bags = np.repeat(np.arange(n_bags), sizes)
    labels = random.random(len(bags)) < random.uniform(0.05, 0.75, n_bags)[bags]
    shares = (np.bincount(bags, labels) / sizes)[bags]
    fresh, strength = np.arange(FRESH_ROWS) % 2, random.uniform(0.3, 1.0)
    X, X_fresh = (_features(random, y, strength) for y in (labels, fresh))
    record = judge(X, shares, bags, X_fresh, fresh, rank=100, random_state=run)
    return {"design": design, "run": run, **record}


def judge(
    X: np.ndarray,
    shares: np.ndarray,
    bags: np.ndarray,
    X_test: np.ndarray,
    labels: np.ndarray,
    **settings: Any,
) -> dict[str, Any]:
    """The estimate from the bags, and what it estimates: the fold models' mean AUC on new rows."""
    with threadpool_limits(1):
        model: Any = CountLikelihood(learner="kernel", **settings).fit(X, shares, bags)
        quality: Quality = estimate_quality(model, X, shares, bags=bags)
        by_fold = model.fold_functions_.scores(model.kernel_, *prepared(model, X_test))[:, :, 0].T
    low, high = quality.auc_interval or (None, None)
    return {
        "p_value": quality.assumption_p_value,
        "rejected": quality.assumption_holds is False,
        "auc": quality.auc,
        "low": low,
        "high": high,
        "true_auc": np.mean([roc_auc_score(labels, scores) for scores in by_fold]),
        "share_error": quality.share_error,
        "constant_share_error": quality.constant_share_error,
    }


def _features(random: np.random.Generator, labels: np.ndarray, strength: float) -> np.ndarray:
    """Awkward on purpose: correlated, skewed, of unequal spread, and rare."""
    z, shift = random.normal(size=(6, len(labels))), strength * labels
    return np.column_stack(
        [
            z[0] + shift,
            0.8 * z[0] + 0.6 * z[1] + 1.5 * shift,
            np.exp(z[2] + shift),
            z[3] * (1 + shift),
            z[4] + shift > 2,
            z[5],
        ]
    )
