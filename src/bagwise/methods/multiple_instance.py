"""The base of multiple-instance estimators, for which a bag is positive if any of its rows is."""

from abc import abstractmethod
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bagwise._support.memory import require_memory
from bagwise._support.settings import POSITIVE
from bagwise.bags import BagLabels, number_bags, require_ids
from bagwise.functions.kernels import GAUSSIAN
from bagwise.methods.base import column_of, has_fractions
from bagwise.methods.kernel_machine import KernelMachine

GAMMA_FACTORS = (1.0, 0.5, 2.0, 0.25, 4.0)  # a search breaks ties in favour of the first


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
        """Fit the classifier to the rows' features and the labels of their bags.

        Parameters
        ----------
        X : array or DataFrame of shape (n_rows, n_features)
            The features. A DataFrame may hold categories, text, dates and missing values.
        y : array of shape (n_rows,)
            The label of the row's bag. Of the two labels, the one that sorts last is positive.
        bags : array of shape (n_rows,), optional
            The id of each row's bag. Ids may be of any type and in any order. Without them, each
            row is its own bag.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        return super().fit(X, y, bags)

    def bag_decision_function(self, X: ArrayLike, bags: ArrayLike) -> np.ndarray:
        """Return a score for each bag, in order of first appearance.

        A bag whose score is above 0 is predicted to be positive.
        """
        scores = self.decision_function(X)
        return self._pool(scores, number_bags(require_ids(bags), len(scores))[0])

    def predict_bags(self, X: ArrayLike, bags: ArrayLike) -> np.ndarray:
        """Return the predicted class of each bag, in order of first appearance."""
        positive = self.bag_decision_function(X, bags) > 0
        return self.classes_[positive.astype(int)]

    def _criterion(self, bags: BagLabels, scores: np.ndarray) -> float:
        """The balanced error rate of the bags, which does not favour a constant prediction."""
        if not bags.informative:
            return np.nan
        wrong = (self._pool(scores, bags.index) > 0) != bags.positive
        return float(np.mean(wrong[bags.positive]) + np.mean(wrong[~bags.positive])) / 2

    def _held_out(self, y: ArrayLike, bags: ArrayLike, **known: Any) -> BagLabels:
        self._usable(known)
        return _read_labels(y, bags, len(np.asarray(y)), self.classes_)[1]

    def _observe(
        self, y: ArrayLike, bags: ArrayLike | None, n_rows: int, **known: Any
    ) -> tuple[np.ndarray, BagLabels]:
        self._usable(known)
        classes, labels = _read_labels(y, bags, n_rows)
        if len(classes) == 1:
            (label,) = classes.tolist()
            missing = {1: "negative", 0: "positive", -1: "positive"}.get(label, "other")
            raise ValueError(
                f"There is no {missing} bag: every label is {label!r}. Nothing can be learnt from "
                "one class, so give both positive and negative bags."
            )
        return classes, labels

    def _gamma(self, scale: float) -> float:
        return super()._gamma(scale) * float(self.gamma_factor)


def pooled(model: MultipleInstanceMachine, scores: np.ndarray, index: np.ndarray) -> np.ndarray:
    """Pool rows' scores that have already been computed into a score for each bag."""
    return model._pool(scores, index)


def require_kernel(n_rows: int, n_gammas: int, more_bytes: int = 0) -> None:
    require_memory(
        4 * n_rows**2 * min(n_gammas, 2) + more_bytes,
        f"A dense kernel on {n_rows:,} rows",
        "This method has no low-rank form. Fit on fewer bags, or on a sample of the rows of each "
        "negative bag. Prediction takes any number of rows.",
    )


def _read_labels(
    y: ArrayLike, bags: ArrayLike | None, n_rows: int, classes: np.ndarray | None = None
) -> tuple[np.ndarray, BagLabels]:
    """Return the classes (found from y unless they are given), and which bags are positive."""
    labels = column_of(y, n_rows, "label")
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
    elif unknown := set(found.tolist()) - set(classes.tolist()):
        raise ValueError(f"y has the label {unknown.pop()!r}, not one of {classes.tolist()}.")
    if len(classes) > 2:
        raise ValueError(
            f"Only binary classification is supported, but y has {len(classes)} labels."
        )
    index, names = number_bags(np.arange(n_rows) if bags is None else bags, n_rows)
    counts, sizes = np.bincount(index, labels == classes[-1]), np.bincount(index)
    if (mixed := (counts > 0) & (counts < sizes)).any():
        raise ValueError(
            f"Bag {names[mixed.argmax()]!r} has two labels, {classes.tolist()}. Give every row "
            "the label of its bag, which is positive if any of its rows is."
        )
    return classes, BagLabels(index, sizes, counts > 0)
