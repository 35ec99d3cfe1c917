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

# The fitted attributes of one model of a path, or the reason why its settings cannot be fitted.
Fitted = dict[str, Any] | ValueError
BAGS_DROPPED = (
    "scikit-learn passed the bags to fit but not to score, so each bag's y is taken for the label "
    "of its rows. Call sklearn.set_config(enable_metadata_routing=True), or use BagSearchCV."
)


class BagClassifier(ClassifierMixin, BaseEstimator, ABC):
    """The base class of classifiers for rows that are trained on the shares of bags.

    A subclass fits a path, which is a list of models that differ only in the settings named in
    `_shared`. Cross-validation can then reuse kernels and warm starts along the path. `fit` uses a
    path of one model, so it gives the same result as a search does.
    """

    __metadata_request__fit: ClassVar = {"bags": True}
    __metadata_request__score: ClassVar = {"bags": True}

    default_grid: ClassVar[Mapping[str, Sequence[Any]]]
    _shared: ClassVar[frozenset[str]] = frozenset()
    _large: ClassVar[bool] = False  # whether it takes sparse input, and large frames as float32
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
        """Return the fitted attributes for each model in `path`, without changing the models."""
        raise NotImplementedError(f"{type(self).__name__} must define _fit_path.")

    @abstractmethod
    def _decide(self, models: Sequence[Self], rows: Any) -> np.ndarray:
        """Return scores of shape (models, rows), for fitted models of one path."""

    @abstractmethod
    def _criterion(self, observed: Any, scores: np.ndarray) -> float:
        """Return the loss on held-out bags that a search minimises, or NaN if it is undefined."""

    def fit(self, X: ArrayLike, y: ArrayLike, bags: ArrayLike | None = None) -> Self:
        """Fit the classifier to the rows' features and the shares of their bags.

        Parameters
        ----------
        X : array or DataFrame of shape (n_rows, n_features)
            The features of each individual. A DataFrame may hold categories, text, dates and
            missing values. Its columns are matched by name at prediction time. A column that only
            identifies rows is left out, with a warning.
        y : array of shape (n_rows,)
            The share of positives in the row's bag, from 0 to 1. Without `bags`, `y` may hold the
            labels of two classes instead.
        bags : array of shape (n_rows,), optional
            The id of each row's bag. Ids may be of any type and in any order. Without them, each
            row is its own bag.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        self._fit(X, y, bags)
        return self

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Return each row's score. A row whose score is above 0 is predicted to be positive.

        With more than two classes, there is a column of scores for each class.
        """
        return self._decide([self], self._prepare(X))[0]

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return each row's predicted class."""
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
        """Return the negative of the method's validation loss on these bags.

        If that loss is undefined for these bags, the score is 0, with a warning. Without `bags`,
        `y` holds the rows' labels, and the accuracy is returned.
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
        self._set_fitted(dict(fitted, encoder_=encoder, scaler_=scaler, classes_=classes))
        self._had_bags = len(observed) < table.shape[0]
        return observed

    def _set_fitted(self, attributes: dict[str, Any]) -> None:
        self.__dict__.update(attributes)

    def _functions(self, rows: Any, observed: Any, path: Sequence[Self]) -> Iterable[Fitted]:
        """Fit a path. A subclass that was written for release 0.1 defines `_solve` instead."""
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
        """Check observations for scoring. Unlike those of a fit, their shares may all be equal."""
        return Observations.from_rows(y, bags, **self._usable(known))

    def _observe(
        self, y: ArrayLike, bags: ArrayLike | None, n_rows: int, **known: Any
    ) -> tuple[np.ndarray, Any]:
        """Return the classes and the checked observations, for a fit."""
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
        """Return the optional arguments that were given, and refuse any that `fit` lacks."""
        given = {name: value for name, value in known.items() if value is not None}
        for name in given:
            if not has_fit_parameter(self, name):
                raise ValueError(f"{type(self).__name__} cannot use {name}. CountLikelihood can.")
        return given

    def _prepare(self, X: Any, *, warn: bool = True) -> Any:
        """Validate new rows, and encode and scale them in the same way as the training rows."""
        check_is_fitted(self, "classes_")
        table = self._as_frame(X) if isinstance(self.encoder_, Encoder) else self._as_matrix(X)
        rows = self.encoder_.transform(table, warn=warn) if self.encoder_ else table
        self.scaler_.apply(rows)
        return with_codes(rows, self.encoder_, table, warn=warn) if self._large else rows

    def _as_frame(self, X: Any) -> Any:
        """New rows for a model that was fitted on a frame. An array gets its column names."""
        if hasattr(X, "columns"):
            return as_table(X)
        values = validate_data(self, X, dtype=None, ensure_all_finite=False, reset=False)
        return pd.DataFrame(values, columns=self.encoder_.names)

    def _as_matrix(self, X: Any) -> Any:
        """New rows for a model that was fitted on a matrix. They are sparse only if that was."""
        values = np.asarray(X) if hasattr(X, "columns") else X
        matrix = as_table(values, self, sparse=self._large)
        validate_data(self, X, skip_check_array=True, reset=False)
        if self.encoder_:  # of a sparse matrix
            return csr_array(matrix)
        return matrix.toarray() if issparse(matrix) else matrix

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags.sparse = self._large
        return tags


def column_of(y: ArrayLike, n_rows: int, noun: str) -> np.ndarray:
    """y as a vector of `n_rows` entries. `noun` says what an entry is, for the error message."""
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
    """Return the classes, and y as shares. With more than two classes, each has a column."""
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
    """Whether the caller is scikit-learn's model selection, whose y holds shares, not labels."""
    modules = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(None))
    return any(name.startswith("sklearn.model_selection") for name in modules)


def has_fractions(targets: np.ndarray) -> bool:
    """Whether any target is fractional or missing, and so cannot be a class label."""
    if targets.dtype.kind == "O":
        return any(
            value is None or (isinstance(value, float) and not value.is_integer())
            for value in targets.flat
        )
    if targets.dtype.kind != "f":
        return False
    return not (np.isfinite(targets) & (targets == np.round(targets))).all()
