"""What the estimators share whose bags are positive if any of their rows is."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted, column_or_1d

from bagwise.bags import Bags, number_bags, require_ids
from bagwise.grouping import grouped
from bagwise.kernels import GAUSSIAN, scale_gamma
from bagwise.memory import require_memory
from bagwise.methods.base import has_fractions
from bagwise.methods.kernel_machine import KernelMachine
from bagwise.settings import POSITIVE

GAMMA_FACTORS = (1.0, 0.5, 2.0, 0.25, 4.0)  # the middle first, since the first of equals wins


class MultipleInstanceMachine(KernelMachine):
    """A kernel machine for rows, and a rule that pools their scores into one for the bag."""

    _kernel = GAUSSIAN
    _allowed: ClassVar = {**KernelMachine._allowed, "gamma_factor": POSITIVE, "cost": POSITIVE}

    gamma_factor: float
    cost: float

    @abstractmethod
    def _pool(self, scores: np.ndarray, index: np.ndarray) -> np.ndarray:
        """Each bag's score, from each row's score and bag."""

    def fit(self, X: ArrayLike, y: ArrayLike, bags: ArrayLike | None = None) -> Self:
        """Learn from one row of features, one bag label and one bag id for each individual.

        Parameters
        ----------
        X : array of shape (n_rows, n_features), or DataFrame
            A DataFrame may hold categories, text, dates and missing values.
        y : array of shape (n_rows,)
            The label of the row's bag. Of the two labels, the one that sorts last is positive.
        bags : array of shape (n_rows,), optional
            Ids of any kind, in any order. Without them, each row is its own bag.
        """
        return super().fit(X, y, bags)

    def bag_decision_function(self, X: ArrayLike, bags: ArrayLike) -> np.ndarray:
        """One score a bag, in order of first appearance. Above 0, the bag is predicted positive."""
        scores = self.decision_function(X)
        return self._pool(scores, number_bags(require_ids(bags), len(scores))[0])

    def predict_bags(self, X: ArrayLike, bags: ArrayLike) -> np.ndarray:
        """One class a bag, in order of first appearance."""
        positive = self.bag_decision_function(X, bags) > 0
        return self.classes_[positive.astype(int)]

    def score(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        bags: ArrayLike | None = None,
    ) -> float:
        """Minus the balanced error on these bags; without `bags`, the accuracy on rows.

        Bags that all have one label score 0 for every model, so they sway no search.
        """
        if bags is not None:
            check_is_fitted(self, "classes_")
            y = _read_labels(y, bags, len(np.asarray(y)), self.classes_)[1]
        return super().score(X, y, sample_weight, bags=bags)

    def _criterion(self, bags: Bags, scores: np.ndarray) -> float:
        """The mean of the two classes' error rates, so that no search favours a constant answer."""
        if not bags.informative:
            return np.nan
        positive, predicted = bags.shares > 0, self._pool(scores, bags.index) > 0
        return float(np.mean(~predicted[positive]) + np.mean(predicted[~positive])) / 2

    @staticmethod
    def _read_targets(y: ArrayLike, bags: ArrayLike | None, n_rows: int) -> tuple[np.ndarray, Bags]:
        classes, positive = _read_labels(y, bags, n_rows)
        if len(classes) == 1:
            (label,) = classes.tolist()
            missing = {1: "negative", 0: "positive", -1: "positive"}.get(label, "other")
            raise ValueError(
                f"There is no {missing} bag: every label is {label!r}. Nothing can be learnt from "
                "one class, so give both positive and negative bags."
            )
        return classes, Bags.from_rows(positive, bags)

    def _place(
        self, models: Sequence[Self], rows: np.ndarray, rank: int | None = None
    ) -> dict[float, list[Self]]:
        scale = scale_gamma(rows)
        for model in models:
            model.centres_ = rows
            gamma = scale if model.gamma == "scale" else float(model.gamma)
            model.gamma_ = gamma * float(model.gamma_factor)
        return grouped(models, lambda model: model.gamma_)


def require_kernel(n_rows: int, n_gammas: int, more_bytes: int = 0) -> None:
    require_memory(
        4 * n_rows**2 * min(n_gammas, 2) + more_bytes,
        f"A dense kernel on {n_rows:,} rows",
        "This method has no low-rank form. Fit on fewer bags, or on a sample of the rows of each "
        "negative bag. Prediction takes any number of rows.",
    )


def _read_labels(
    y: ArrayLike, bags: ArrayLike | None, n_rows: int, classes: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The classes, unless they are known, and whether each row's bag has the last of them."""
    if y is None:
        raise ValueError("fit requires y to be passed, but the target y is None.")
    labels = column_or_1d(y, warn=True)
    if len(labels) != n_rows:
        raise ValueError(
            f"y has length {len(labels)}, but X has {n_rows} rows. "
            "Give every row the label of its bag."
        )
    if (missing := pd.isna(labels)).any():
        raise ValueError(f"y contains NaN in row {missing.argmax()}. Leave out rows with no label.")
    if has_fractions(labels):
        raise ValueError(
            "y must hold bag labels, such as 0 and 1, but has continuous or infinite values. "
            "To learn from shares, use LMMCM or another estimator for them."
        )
    try:
        found = np.unique(labels)
    except TypeError:
        raise ValueError("y mixes text and numbers. Give labels of one kind.") from None
    if classes is None:
        classes = found
    elif strange := set(found.tolist()) - set(classes.tolist()):
        raise ValueError(f"y has the label {strange.pop()!r}, not one of {classes.tolist()}.")
    if len(classes) > 2:
        raise ValueError(
            f"Only binary classification is supported, but y has {len(classes)} labels."
        )
    positive = labels == classes[-1]
    if bags is not None:
        index, names = number_bags(bags, n_rows)
        counts = np.bincount(index, positive)
        if (mixed := (counts > 0) & (counts < np.bincount(index))).any():
            raise ValueError(
                f"Bag {names[mixed.argmax()]!r} has two labels, {classes.tolist()}. Give every row "
                "the label of its bag, which is positive if any of its rows is."
            )
    return classes, positive
