"""What all estimators share: checking input, scaling, predicting and scoring."""

import traceback
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import csr_array, issparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, column_or_1d, has_fit_parameter, validate_data

from bagwise._support.settings import SEED, Allowed, check_settings, one_of
from bagwise.bags import Observations, require_ids
from bagwise.features.columns import Encoder
from bagwise.features.preparation import as_table, prepare, with_codes
from bagwise.features.scaling import Scaler
from bagwise.methods.released import solve_on_copies
from bagwise.metrics import as_score, as_scores

# A fitted function, as the attributes that define it; or why these settings have none.
Fitted = dict[str, Any] | ValueError
BAGS_DROPPED = (
    "scikit-learn passed the bags to fit but not to score, so each bag's y is taken for the label "
    "of its rows. Call sklearn.set_config(enable_metadata_routing=True), or use BagSearchCV."
)


class BagClassifier(ClassifierMixin, BaseEstimator, ABC):
    """A classifier of rows that learns from the shares of bags.

    A method fits a *path*: several models that differ only in the settings named in `_shared`. That
    lets cross-validation share kernels and warm starts. A plain `fit` is a path of one model, so
    both give the same result.
    """

    __metadata_request__fit: ClassVar = {"bags": True}
    __metadata_request__score: ClassVar = {"bags": True}

    default_grid: ClassVar[Mapping[str, Sequence[Any]]]
    _shared: ClassVar[frozenset[str]] = frozenset()
    _large: ClassVar[bool] = False  # whether it takes sparse input, and a long frame as float32
    _allowed: ClassVar[Mapping[str, Allowed]] = {
        "scaling": one_of("standard", "rank", None),
        "random_state": SEED,
    }
    _had_bags = False

    scaling: str | None
    random_state: Any
    encoder_: Any  # None for an array
    scaler_: Scaler
    classes_: np.ndarray

    def _fit_path(self, rows: Any, observed: Any, path: Sequence[Self]) -> Iterable[Fitted]:
        """A fitted function for the settings of each model in `path`. It changes none of them."""
        raise NotImplementedError(f"{type(self).__name__} must define _fit_path.")

    @abstractmethod
    def _decide(self, models: Sequence[Self], rows: Any) -> np.ndarray:
        """Scores of shape (models, rows), from models of one path."""

    @abstractmethod
    def _criterion(self, observed: Any, scores: np.ndarray) -> float:
        """The loss on held-out bags that chooses settings, or NaN if they cannot tell."""

    def fit(self, X: ArrayLike, y: ArrayLike, bags: ArrayLike | None = None) -> Self:
        """Learn from one row of features, one share and one bag id for each individual.

        Parameters
        ----------
        X : array of shape (n_rows, n_features), or DataFrame
            A DataFrame may hold categories, text, dates and missing values. Its columns are
            matched by name later, and one that only identifies rows is left out with a warning.
        y : array of shape (n_rows,)
            The share of positives in the row's bag, from 0 to 1. Without `bags`, it may instead
            hold two class labels.
        bags : array of shape (n_rows,), optional
            Ids of any kind, in any order. Without them, each row is its own bag.
        """
        self._fit(X, y, bags)
        return self

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Each row's score. A row with a score above 0 is predicted positive."""
        return self._decide([self], self._prepare(X))[0]

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Each row's class."""
        scores = self.decision_function(X)
        return self.classes_[scores.argmax(axis=1) if scores.ndim > 1 else (scores > 0).astype(int)]

    def score(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        bags: ArrayLike | None = None,
    ) -> float:
        """Minus the method's criterion on these bags; without `bags`, the accuracy on labels.

        Bags on which the criterion is undefined score 0, with a warning.
        """
        return self._score(X, y, sample_weight, bags)

    def _fit(self, X: ArrayLike, y: ArrayLike, bags: ArrayLike | None, **known: Any) -> Any:
        """Fit, and return the observations."""
        for name in [name for name in vars(self) if name.endswith("_") and name[0] != "_"]:
            delattr(self, name)  # a fit that fails leaves no half-fitted model
        check_settings(self, self._allowed)
        table = as_table(X, self, sparse=self._large)
        validate_data(self, X, skip_check_array=True)
        classes, observed = self._observe(y, bags, table.shape[0], **known)
        weights = getattr(observed, "weights", None)
        encoder, scaler, rows = prepare(table, self.scaling, weights, large=self._large, warn=True)
        (fitted,) = self._functions(rows, observed, [self])
        if isinstance(fitted, ValueError):
            raise fitted
        self.__dict__.update(fitted, encoder_=encoder, scaler_=scaler, classes_=classes)
        self._had_bags = len(observed) < table.shape[0]
        return observed

    def _functions(self, rows: Any, observed: Any, path: Sequence[Self]) -> Iterable[Fitted]:
        fit_path = solve_on_copies if hasattr(self, "_solve") else self._fit_path
        return fit_path(rows, observed, path)

    def _score(self, X: Any, y: Any, sample_weight: Any, bags: Any, **known: Any) -> float:
        if (
            bags is None
            and np.asarray(y).shape[1:] in ((), (1,))
            and not has_fractions(np.asarray(y))
        ):
            if self._had_bags and _is_in_a_search():
                warnings.warn(BAGS_DROPPED, stacklevel=3)
            return ClassifierMixin.score(self, X, y, sample_weight)
        known["sample_weight"] = sample_weight
        scores, observed = self.decision_function(X), self._held_out(y, require_ids(bags), **known)
        return as_score(self._criterion(observed, as_scores(scores, observed, len(self.classes_))))

    def _held_out(self, y: ArrayLike, bags: ArrayLike, **known: Any) -> Any:
        """Observations to judge a fitted model by. Unlike those of a fit, they may be all alike."""
        return Observations.from_rows(y, bags, **self._usable(known))

    def _observe(
        self, y: ArrayLike, bags: ArrayLike | None, n_rows: int, **known: Any
    ) -> tuple[np.ndarray, Any]:
        """The classes, and the checked observations."""
        targets, classes = column_of(y, n_rows, "share"), np.array([0, 1])
        if bags is None and not has_fractions(targets):
            classes, targets = np.unique(targets, return_inverse=True)
            if len(classes) > 2:
                raise ValueError(
                    f"Only binary classification is supported, but y has {len(classes)} values. "
                    "If they are shares, they must lie between 0 and 1."
                )
        observed = Observations.from_rows(targets, bags, **self._usable(known))
        observed.require_informative()
        return classes, observed

    def _usable(self, known: Mapping[str, Any]) -> dict[str, Any]:
        """What else is known of the outcome. A method refuses, by name, what it cannot use."""
        given = {name: value for name, value in known.items() if value is not None}
        for name in given:
            if not has_fit_parameter(self, name):
                raise ValueError(f"{type(self).__name__} cannot use {name}. CountLikelihood can.")
        return given

    def _prepare(self, X: Any, *, warn: bool = True) -> Any:
        check_is_fitted(self, "classes_")
        if isinstance(self.encoder_, Encoder) and not hasattr(X, "columns"):
            table = validate_data(self, X, dtype=None, ensure_all_finite=False, reset=False)
            table = pd.DataFrame(table, columns=self.encoder_.names)
        elif isinstance(self.encoder_, Encoder):
            table = as_table(X)
        else:
            table = as_table(
                np.asarray(X) if hasattr(X, "columns") else X, self, sparse=self._large
            )
            validate_data(self, X, skip_check_array=True, reset=False)
            table = (
                csr_array(table) if self.encoder_ else table.toarray() if issparse(table) else table
            )
        rows = self.encoder_.transform(table, warn=warn) if self.encoder_ else table
        self.scaler_.apply(rows)
        return with_codes(rows, self.encoder_, table, warn=warn) if self._large else rows

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags.sparse = self._large
        return tags


def column_of(y: ArrayLike, n_rows: int, noun: str) -> np.ndarray:
    if y is None:
        raise ValueError("fit requires y to be passed, but the target y is None.")
    targets = column_or_1d(y, warn=True)
    if len(targets) != n_rows:
        raise ValueError(
            f"y has length {len(targets)}, but X has {n_rows} rows. "
            f"Give every row the {noun} of its bag."
        )
    return targets


def outcomes_of(y: Any, bags: ArrayLike | None, n_rows: int) -> tuple[np.ndarray, Any]:
    """The classes, however many; and y as shares, with a column for each of over two."""
    if np.asarray(y).ndim == 2 and np.asarray(y).shape[1] > 1:
        names = list(getattr(y, "columns", range(np.asarray(y).shape[1])))
        if len(set(names)) < len(names):
            raise ValueError(f"y has two columns of one name: {names}.")
        return np.array(names, dtype=object if len(set(map(type, names))) > 1 else None), y
    y = column_of(y, n_rows, "share")
    if bags is not None or has_fractions(y):
        return np.array([0, 1]), y
    classes, codes = np.unique(y, return_inverse=True)
    return classes, codes if len(classes) <= 2 else np.eye(len(classes))[codes]


def _is_in_a_search() -> bool:
    """A user may well score on row labels. scikit-learn's searches pass the bags' y instead."""
    modules = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(None))
    return any(name.startswith("sklearn.model_selection") for name in modules)


def has_fractions(targets: np.ndarray) -> bool:
    """Whether these cannot be class labels."""
    if targets.dtype.kind == "O":
        return any(
            value is None or (isinstance(value, float) and not value.is_integer())
            for value in targets.flat
        )
    if targets.dtype.kind != "f":
        return False
    return not (np.isfinite(targets) & (targets == np.round(targets))).all()
