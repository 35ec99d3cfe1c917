"""Running an entry under `methods:` in config.yaml."""

from collections.abc import Mapping
from inspect import signature
from pkgutil import resolve_name
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.model_selection import PredefinedSplit
from sklearn.utils import get_tags

from bagwise.folds import fold_numbers
from bagwise.methods.base import BagClassifier
from bagwise.metrics import FOR_MANY_CLASSES
from bagwise.selection import BagSearchCV
from studies.trials.designs import Trial
from studies.trials.plain import PlainSearch

Recipe = Mapping[str, Any]


class _Folds(PredefinedSplit):
    def split(self, *_: Any, **__: Any) -> Any:
        return super().split()  # given groups, it would warn that it ignores them


def build(recipe: Recipe, cv: Any, seed: int, rank: int | None = None) -> Any:
    """A model that tunes itself on these folds: a search, unless the estimator has one inside."""
    kind, settings = resolve_name(recipe["estimator"]), recipe.get("settings", {})
    grid, criterion = recipe.get("grid"), recipe.get("criterion")
    if "random_state" in signature(kind).parameters and "random_state" not in (grid or {}):
        settings = {"random_state": seed, **settings}
    if not (isinstance(kind, type) and issubclass(kind, BagClassifier)):
        return PlainSearch(kind, settings, grid or {}, criterion or "share_error", cv)
    estimator = kind(**settings)
    if rank and "rank" in estimator.get_params() and "rank" not in settings:
        estimator.set_params(rank=rank)
    if "cv" in estimator.get_params() and "grid" not in recipe:
        return estimator.set_params(cv=cv)
    return BagSearchCV(estimator, grid, cv=cv, criterion=criterion)


def fit(recipe: Recipe, X: np.ndarray, labels: np.ndarray, trial: Trial, rank: int | None) -> Any:
    """Only a recipe with `target: row_labels`, the stated ceiling, is shown any label."""
    rows, target = X[trial.rows], recipe.get("target", "bag_shares")
    cv, bags = trial.cv, trial.bags
    if target != "bag_shares":  # each row is its own bag, in the fold of its real one
        cv = _Folds(fold_numbers(list(cv.split(rows, bags=bags)), len(rows)))
        bags = np.arange(len(rows))
    y = trial.shares
    if target == "row_labels":
        y = labels[trial.rows] if y.ndim == 1 else np.eye(y.shape[1])[labels[trial.rows]]
    return build(recipe, cv, trial.method_seed, rank).fit(rows, y, bags)


def two_class_part(recipe: Recipe) -> str | None:
    """What keeps it from taking over two classes, as far as can be told without a fit."""
    model = build(recipe, cv=2, seed=0)
    estimator = model.first_model() if isinstance(model, PlainSearch) else model
    tags = get_tags(estimator).classifier_tags if isinstance(estimator, BaseEstimator) else None
    if tags and not tags.multi_class:
        return recipe["estimator"]
    if recipe.get("criterion") not in (None, *FOR_MANY_CLASSES):
        return f"the criterion {recipe['criterion']}"
    return None


def warm_up(recipe: Recipe, *, multi_class: bool = False) -> None:
    """Compile the method's loops on a toy problem, so that no trial's time includes that."""
    if not recipe["estimator"].startswith("bagwise."):
        return
    bags, model = np.repeat(np.arange(10), 4), resolve_name(recipe["estimator"])(random_state=0)
    X = np.random.default_rng(0).normal(size=(len(bags), 2)) + bags[:, None]
    y = bags % 2 if hasattr(model, "predict_bags") else bags % 5 / 4
    model.fit(X, np.column_stack([y / 2, y / 2, 1 - y]) if multi_class else y, bags)
