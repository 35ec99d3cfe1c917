"""A method that has no base class of ours: any class with `fit(X, y, bags)` that gives scores."""

from collections.abc import Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from inspect import signature
from itertools import product
from typing import Any, Self

import numpy as np

from bagwise.bags import SUM_TOLERANCE, Observations
from bagwise.folds import split_by
from bagwise.metrics import CRITERIA
from bagwise.selection import TIE_TOLERANCE
from studies.errors import StudyError


@dataclass
class PlainSearch:
    """Tunes such a class on held-out bags, as `BagSearchCV` does ours."""

    kind: type
    settings: Mapping[str, Any]
    grid: Mapping[str, list[Any]]
    criterion: str
    cv: Any
    best_params_: dict[str, Any] = field(default_factory=dict)

    def problems(self, needs_bags: bool) -> Iterator[str]:
        for key in self.settings.keys() & self.grid.keys():
            yield f"{key!r} is in both `settings` and `grid`. Keep one."
        name, models = self.kind.__name__, [self._new(point) for point in self._points()]
        if not hasattr(models[0], "fit") or (needs_bags and not _takes_bags(models[0])):
            yield f"{name} needs a method fit(X, y, bags)."
        if not any(hasattr(models[0], own) for own in ("decision_function", "predict_proba")):
            yield f"{name} needs a method decision_function or predict_proba."

    def first_model(self) -> Any:
        return self._new(self._points()[0])

    def fit(self, X: np.ndarray, y: np.ndarray, bags: np.ndarray) -> Self:
        observed, points, best = Observations.from_rows(y, bags), self._points(), 0
        if len(points) > 1:
            losses = np.array(
                [
                    [self._loss(point, X, observed, train, test) for point in points]
                    for train, test in split_by(self.cv, X, observed)
                    if observed.subset(train).informative
                ]
            ).reshape(-1, len(points))
            usable = losses[~np.isnan(losses).all(axis=1)]
            if not len(usable) or np.isnan(means := usable.mean(axis=0)).all():
                raise StudyError(f"No fold can compare the settings by {self.criterion}.")
            best = int(np.argmax(means <= np.nanmin(means) + TIE_TOLERANCE))
        self.best_params_ = points[best]
        self.best_estimator_ = self._fitted(self.best_params_, X, y, bags)
        return self

    def _loss(
        self, point: Any, X: np.ndarray, observed: Observations, train: Any, test: Any
    ) -> float:
        seen = observed.subset(train)
        model = self._fitted(point, X[train], seen.y, seen.index)
        scores = outputs_of(model, X[test], observed.n_outcomes)["scores"]
        return CRITERIA[self.criterion](observed.subset(test), scores)

    def _points(self) -> list[dict[str, Any]]:
        return [dict(zip(self.grid, point, strict=True)) for point in product(*self.grid.values())]

    def _new(self, point: Mapping[str, Any]) -> Any:
        return self.kind(**deepcopy({**self.settings, **point}))

    def _fitted(self, point: Any, X: np.ndarray, y: np.ndarray, bags: np.ndarray) -> Any:
        model = self._new(point)
        if y.ndim == 2 and not _takes_bags(model) and (y.max(axis=1) == 1).all():
            y = y.argmax(axis=1)  # an ordinary classifier, as a ceiling
        data = (X.copy(), y.copy())  # it may well scale them in place
        if "bags" in signature(model.fit).parameters:
            model.fit(*data, bags=bags.copy())
        else:
            model.fit(*data, *[bags.copy()] * _takes_bags(model))
        return model


def _takes_bags(model: Any) -> bool:
    """By that name, or under another as the third argument."""
    arguments = signature(model.fit).parameters
    placed = [name for name, own in arguments.items() if own.kind <= own.POSITIONAL_OR_KEYWORD]
    return "bags" in arguments or placed[2:3] not in ([], ["sample_weight"])


def outputs_of(model: Any, X: np.ndarray, n_classes: int = 2) -> dict[str, np.ndarray]:
    """Scores, which predict a positive above 0; and probabilities, if it gives them."""
    if n_classes > 2:
        return _for_each_class(model, X, n_classes)
    found = {}
    if hasattr(model, "predict_proba"):
        p = found["probabilities"] = _for_positives(model, "predict_proba", X)
        if p.min() < 0 or p.max() > 1:
            raise StudyError(f"{type(model).__name__}.predict_proba gave values outside 0 to 1.")
        p = p.clip(1e-300, 1 - 1e-16)
        found["scores"] = np.log(p) - np.log1p(-p)
    if hasattr(model, "decision_function"):
        found["scores"] = _for_positives(model, "decision_function", X)
    return found


def _for_positives(model: Any, name: str, X: np.ndarray) -> np.ndarray:
    values, n = np.asarray(getattr(model, name)(X.copy()), dtype=float), len(X)
    if values.shape not in [(n,), (n, 1), (n, 2)]:
        raise StudyError(
            f"{type(model).__name__}.{name} gave the shape {values.shape} for {n:,} rows. "
            "It needs one value a row, or one for each of two classes."
        )
    if values.shape == (n, 2) and name == "decision_function":
        return values[:, 1] - values[:, 0]
    return values.reshape(n, -1)[:, -1]


def _for_each_class(model: Any, X: np.ndarray, n_classes: int) -> dict[str, np.ndarray]:
    """Probabilities serve as the scores too, since two rows' logits cannot be compared."""
    name = "predict_proba" if hasattr(model, "predict_proba") else "decision_function"
    values = np.asarray(getattr(model, name)(X.copy()), dtype=float)
    source = f"{type(model).__name__}.{name}"
    if values.shape != (len(X), n_classes):
        raise StudyError(
            f"{source} gave the shape {values.shape} for {len(X):,} rows. "
            f"It needs a column for each of the {n_classes} classes."
        )
    if name == "decision_function":
        return {"scores": values}
    sums = values.sum(axis=1, keepdims=True)
    if values.min() < 0 or np.abs(sums - 1).max() > SUM_TOLERANCE:
        raise StudyError(f"{source} gave values that are negative, or do not add up to 1 in a row.")
    return dict.fromkeys(["scores", "probabilities"], values / sums)
