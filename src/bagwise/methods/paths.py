"""Fitting many settings of an estimator at once, for a grid search."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import FitFailedWarning

from bagwise._support.by_key import grouped
from bagwise._support.settings import check_settings
from bagwise.features.preparation import as_table, prepare
from bagwise.methods.base import BagClassifier

Settings = Mapping[str, Any]


def configured(estimator: BagClassifier, settings: Settings) -> BagClassifier:
    """An unfitted copy with these settings, which are checked."""
    model = clone(estimator).set_params(**settings)
    check_settings(model, model._allowed)
    return model


def observe(estimator: BagClassifier, y: Any, bags: Any, n_rows: int, **known: Any) -> Any:
    """The observations that the estimator's `fit` would build from these arguments."""
    return estimator._observe(y, bags, n_rows, **known)[1]


def criterion_of(model: BagClassifier, observed: Any, scores: np.ndarray) -> float:
    return model._criterion(observed, scores)


def score_of(model: BagClassifier, X: Any, y: Any, weights: Any, bags: Any, **known: Any) -> float:
    return model.score(X, y, weights, bags=bags, **model._usable(known))


def fit_and_apply(
    estimator: BagClassifier, candidates: Sequence[Settings], X: Any, observed: Any, X_new: Any
) -> dict[int, tuple[BagClassifier, np.ndarray]]:
    """Fit each candidate and score the new rows. The result is keyed by the candidate's position.

    Candidates that differ only in the estimator's shared settings are fitted as one path. One that
    cannot be fitted is left out, with a warning.
    """

    def unshared_settings(position: int) -> str:
        return repr(
            [v for name, v in candidates[position].items() if name not in estimator._shared]
        )

    results: dict[int, tuple[BagClassifier, np.ndarray]] = {}
    for positions in grouped(range(len(candidates)), unshared_settings).values():
        path = [configured(estimator, candidates[position]) for position in positions]
        first, models = path[0], {}
        table, weights = as_table(X, first, sparse=first._large), getattr(observed, "weights", None)
        encoder, scaler, rows = prepare(
            table, first.scaling, weights, large=first._large, warn=False
        )
        functions = list(first._functions(rows, observed, path))
        for position, model, fitted in zip(positions, path, functions, strict=True):
            if isinstance(fitted, ValueError):
                warnings.warn(f"{fitted} The search skips it.", FitFailedWarning, stacklevel=4)
                continue
            classes = np.arange(getattr(observed, "n_outcomes", 2))
            model._set_fitted(dict(fitted, encoder_=encoder, scaler_=scaler, classes_=classes))
            models[position] = model
        if fitted_path := list(models.values()):
            scores = fitted_path[0]._decide(fitted_path, fitted_path[0]._prepare(X_new, warn=False))
            results.update(zip(models, zip(fitted_path, scores, strict=True), strict=True))
    return results
