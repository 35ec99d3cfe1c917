"""The label-free quality estimate beside the truth: on real groupings, and in simulation."""

import json
from collections.abc import Mapping, Sequence
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

from bagwise.learners.ridge import Ridge
from bagwise.methods.count_likelihood import CountLikelihood
from bagwise.quality import Quality, estimate_quality
from bagwise.studies.machine import describe_job
from bagwise.studies.natural.trial import Grouping
from bagwise.studies.seeds import random_of

# The number of bags, and their least and greatest size.
DESIGNS = {
    "16 bags of 128": (16, 128, 128),
    "40 of 5 to 100": (40, 5, 100),
    "250 of 8": (250, 8, 8),
}
FRESH_ROWS = 5000


def write_estimate(
    inputs: Sequence[Path], outputs: Sequence[Path], *, grouping: Mapping[str, Any]
) -> None:
    trial = Grouping(**grouping)
    X, labels, sample = trial.load(inputs[0])
    data, test = (X[sample.rows], sample.shares, sample.bags), sample.test_rows
    record = judge(*data, X[test], labels[test], random_state=trial.seed_for("method"))
    record = {"grouping": trial.name, **record}
    outputs[0].write_text(json.dumps({"trials": [record], "job": describe_job()}))


def write_simulation(inputs: Sequence[Path], outputs: Sequence[Path], *, runs: int) -> None:
    records = [simulate(design, run) for run, design in enumerate(islice(cycle(DESIGNS), runs))]
    outputs[0].write_text(json.dumps({"trials": records, "job": describe_job()}))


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
        model = _WithFoldModels(**settings).fit(X, shares, bags)
        quality: Quality = estimate_quality(model, X, shares, bags=bags)
        features = model.kernel_.features(model._prepare(X_test))[0]
    low, high = quality.auc_interval or (None, None)
    return {
        "p_value": quality.assumption_p_value,
        "rejected": quality.assumption_holds is False,
        "auc": quality.auc,
        "low": low,
        "high": high,
        "true_auc": np.mean([roc_auc_score(labels, features @ c[:-1]) for c in model.fold_coefs_]),
        "share_error": quality.share_error,
        "constant_share_error": quality.constant_share_error,
    }


class _WithFoldModels(CountLikelihood):
    def _regress(self, ridge: Ridge, random: np.random.RandomState) -> np.ndarray:
        weights = super()._regress(ridge, random)
        self.fold_coefs_ = ridge.fold_coefs
        return weights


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
