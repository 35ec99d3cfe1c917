"""Bags in the plane whose witness rate is known: a blob of positives in a ring of negatives."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import roc_curve
from threadpoolctl import threadpool_limits

from bagwise.folds import BagKFold
from studies.jobs.machine import write_record
from studies.seeds import random_of, seed_of
from studies.trials.recipes import build

BLOB_SPREAD = 0.5
RING_RADIUS, RING_SPREAD = 2.0, 0.35
TEST_BAGS = 100  # of each class


@dataclass(frozen=True)
class Draw:
    X: np.ndarray
    y: np.ndarray  # the label of each row's bag
    bags: np.ndarray
    labels: np.ndarray  # each row's own, which no method sees


def draw(n_bags: int, bag_size: int, witnesses: int, random: np.random.Generator) -> Draw:
    """This many bags of each class. A positive one has exactly `witnesses` positive rows."""
    bags, places = np.divmod(np.arange(2 * n_bags * bag_size), bag_size)
    y = bags % 2
    labels = y * (places < witnesses)
    angles = random.uniform(0, 2 * np.pi, len(bags))
    radii = random.normal(RING_RADIUS, RING_SPREAD, (len(bags), 1))
    ring = radii * np.column_stack([np.cos(angles), np.sin(angles)])
    blob = random.normal(0, BLOB_SPREAD, ring.shape)
    return Draw(np.where(labels[:, None], blob, ring), y, bags, labels)


def write_trials(
    *,
    record: Path,
    witnesses: int,
    runs: int,
    bags: int,
    bag_size: int,
    inner_folds: int,
    method: str,
    recipe: Mapping[str, Any],
) -> None:
    records = []
    with threadpool_limits(1):
        for seed in range(runs):
            random = random_of("mil", "synthetic", witnesses, seed)
            train, test = (draw(count, bag_size, witnesses, random) for count in (bags, TEST_BAGS))
            own = seed_of("mil", "folds", witnesses, seed)
            model = build(recipe, BagKFold(inner_folds, random_state=own), own)
            result = judge(model.fit(train.X, train.y, train.bags), train, test)
            records.append({"rate": witnesses / bag_size, "method": method, "seed": seed, **result})
    write_record(record, trials=records)


def judge(model: Any, train: Draw, test: Draw) -> dict[str, float]:
    """The model's own figures, and the ceiling: those of the thresholds best on the test labels."""
    row_scores = model.decision_function(test.X)
    bag_scores = model.bag_decision_function(test.X, test.bags)
    bag_labels = test.y[np.unique(test.bags, return_index=True)[1]]
    candidates = model.decision_function(train.X[train.y == 1])
    threshold, least_row_error = best_threshold(test.labels, row_scores)
    return {
        "bag_error": float(np.mean((bag_scores > 0) != bag_labels)),
        "row_error": float(np.mean((row_scores > 0) != test.labels)),
        "witness_rate": float(np.mean(candidates > 0)),
        "best_bag_error": best_threshold(bag_labels, bag_scores)[1],
        "best_row_error": least_row_error,
        "best_witness_rate": float(np.mean(candidates >= threshold)),
    }


def best_threshold(labels: np.ndarray, scores: np.ndarray) -> tuple[float, float]:
    """The t for which `scores >= t` errs least, and that error."""
    false_positives, true_positives, thresholds = roc_curve(labels, scores)
    errors = (1 - labels.mean()) * false_positives + labels.mean() * (1 - true_positives)
    return float(thresholds[errors.argmin()]), float(errors.min())
