"""Running an entry under `methods:` in config.yaml."""

import time
from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Any

import numpy as np
from sklearn.model_selection import PredefinedSplit
from threadpoolctl import threadpool_limits

from bagwise.folds import BagKFold
from bagwise.selection import BagSearchCV
from bagwise.studies.sampling import Sample


def build(recipe: Mapping[str, Any], cv: Any, seed: int) -> Any:
    """A model that tunes itself on these folds: a search, unless the estimator has one inside."""
    settings = {"random_state": seed, **recipe.get("settings", {})}
    estimator = resolve_name(recipe["estimator"])(**settings)
    if "cv" in estimator.get_params() and "grid" not in recipe:
        return estimator.set_params(cv=cv)
    return BagSearchCV(estimator, recipe.get("grid"), cv=cv, criterion=recipe.get("criterion"))


def fit_and_score(
    recipe: Mapping[str, Any],
    X: np.ndarray,
    labels: np.ndarray,
    sample: Sample,
    cv: BagKFold,
    seed: int,
) -> tuple[np.ndarray, dict[str, Any]]:
    """The test rows' scores, and the settings chosen and the time taken.

    Only a recipe with `target: row_labels`, the stated ceiling, is shown any label.
    """
    rows, target = X[sample.rows], recipe.get("target", "bag_shares")
    if target == "bag_shares":
        model, y, bags = build(recipe, cv, seed), sample.shares, sample.bags
    else:  # each row is its own bag, in the fold of its real one
        folds = np.empty(len(rows), dtype=int)
        for fold, (_, held_out) in enumerate(cv.split(rows, bags=sample.bags)):
            folds[held_out] = fold
        model, bags = build(recipe, PredefinedSplit(folds), seed), np.arange(len(rows))
        y = labels[sample.rows] if target == "row_labels" else sample.shares
    # Sums round differently on more threads, and results must not depend on the core count.
    with threadpool_limits(1):
        start = time.process_time()
        scores = model.fit(rows, y, bags).decision_function(X[sample.test_rows])
        return scores, {"settings": model.best_params_, "cpu_seconds": time.process_time() - start}


def warm_up(recipe: Mapping[str, Any]) -> None:
    """Compile the method's loops on a toy problem, so that no trial's time includes that."""
    bags = np.repeat(np.arange(10), 4)
    X = np.random.default_rng(0).normal(size=(len(bags), 2)) + bags[:, None]
    resolve_name(recipe["estimator"])(random_state=0).fit(X, bags % 5 / 4, bags)
