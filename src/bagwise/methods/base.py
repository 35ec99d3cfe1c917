"""What all estimators share: checking input, scaling, predicting, and fitting side by side."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from bagwise.bags import Bags
from bagwise.columns import Encoder
from bagwise.metrics import as_score
from bagwise.preparation import copy_of, prepare
from bagwise.scaling import Scaler
from bagwise.settings import SEED, Allowed, check_settings, one_of


class BagClassifier(ClassifierMixin, BaseEstimator, ABC):
    """A binary classifier of rows that learns from the shares of bags.

    A method fits and scores several models at once, which differ only in the settings named in
    `_shared`. That lets cross-validation share kernels and warm starts. A plain `fit` is the same
    code with one model, so both give the same result.
    """

    __metadata_request__fit: ClassVar = {"bags": True}
    __metadata_request__score: ClassVar = {"bags": True}

    default_grid: ClassVar[Mapping[str, Sequence[Any]]]
    _shared: ClassVar[frozenset[str]] = frozenset()
    _compact: ClassVar[bool] = False  # whether a long data frame may become float32
    _allowed: ClassVar[Mapping[str, Allowed]] = {
        "scaling": one_of("standard", "rank", None),
        "random_state": SEED,
    }

    scaling: str | None
    random_state: Any
    encoder_: Encoder | None
    scaler_: Scaler
    classes_: np.ndarray

    @abstractmethod
    def _solve(self, models: Sequence[Self], rows: np.ndarray, bags: Bags) -> None:
        """Set the fitted attributes of each model. The first is `self`."""

    @abstractmethod
    def _decide(self, models: Sequence[Self], rows: np.ndarray) -> np.ndarray:
        """Scores of shape (models, rows), from models that were solved together."""

    @abstractmethod
    def _criterion(self, bags: Bags, scores: np.ndarray) -> float:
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
        self._fit_together([self], X, y, bags, warn=True)
        return self

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Each row's score. A row with a score above 0 is predicted positive."""
        return self._decide([self], self._prepare(X))[0]

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Each row's class."""
        positive = self.decision_function(X) > 0
        return self.classes_[positive.astype(int)]

    def score(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        bags: ArrayLike | None = None,
    ) -> float:
        """Minus the method's criterion on these bags; without `bags`, the accuracy on labels.

        Bags on which the criterion is undefined score 0 for every model, so they sway no search.
        """
        if bags is None and not has_fractions(np.asarray(y)):
            return super().score(X, y, sample_weight)
        if sample_weight is not None:
            raise ValueError("sample_weight cannot be combined with bags.")
        return as_score(self._criterion, y, self.decision_function(X), bags)

    def _check_settings(self) -> None:
        check_settings(self, self._allowed)

    @staticmethod
    def _read_targets(y: ArrayLike, bags: ArrayLike | None, n_rows: int) -> tuple[np.ndarray, Bags]:
        return read_targets(y, bags, n_rows)

    def _fit_together(
        self, models: Sequence[Self], X: ArrayLike, y: ArrayLike, bags: ArrayLike | None, warn: bool
    ) -> None:
        for model in models:
            model._check_settings()
            if hasattr(model, "classes_"):
                del model.classes_  # a fit that fails leaves no half-fitted model
        encoder, scaler, rows = prepare(
            X, self.scaling, compact=self._compact, warn=warn, owner=self
        )
        validate_data(self, X, skip_check_array=True)
        classes, grouped = self._read_targets(y, bags, len(rows))
        self._solve(models, rows, grouped)
        for model in models:
            model.encoder_, model.scaler_, model.classes_ = encoder, scaler, classes

    def _prepare(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self, "classes_")
        if self.encoder_ and isinstance(X, pd.DataFrame):
            return self.scaler_.apply(self.encoder_.transform(X))
        if self.encoder_:
            table = validate_data(self, X, dtype=None, ensure_all_finite=False, reset=False)
            names = self.encoder_.names
            return self._prepare(pd.DataFrame(table, columns=names))
        rows = copy_of(X, self)
        validate_data(self, X, skip_check_array=True, reset=False)
        return self.scaler_.apply(rows)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


def read_targets(y: ArrayLike, bags: ArrayLike | None, n_rows: int) -> tuple[np.ndarray, Bags]:
    """The two classes, and the checked bags."""
    if y is None:
        raise ValueError("fit requires y to be passed, but the target y is None.")
    targets = column_or_1d(y, warn=True)
    if len(targets) != n_rows:
        raise ValueError(
            f"y has length {len(targets)}, but X has {n_rows} rows. "
            "Give every row the share of its bag."
        )
    classes = np.array([0, 1])
    if bags is None and not has_fractions(targets):
        labels, targets = np.unique(targets, return_inverse=True)
        if len(labels) > 2:
            raise ValueError(
                f"Only binary classification is supported, but y has {len(labels)} values. "
                "If they are shares, they must lie between 0 and 1."
            )
        classes = labels
    grouped = Bags.from_rows(targets, bags)
    grouped.require_informative()
    return classes, grouped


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
