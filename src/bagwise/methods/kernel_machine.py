"""Estimators whose score is a weighted sum of kernels on the training rows."""

from collections.abc import Sequence
from typing import ClassVar, Self

import numpy as np
from sklearn.utils import check_random_state

from bagwise.grouping import grouped
from bagwise.kernels import RadialKernel, scale_gamma
from bagwise.methods.base import BagClassifier
from bagwise.nystroem import choose_landmarks
from bagwise.settings import POSITIVE, one_of, whole_from

RANK = whole_from(1) | one_of(None)


class KernelMachine(BagClassifier):
    """f(x) = Σ dual_coef_[i] k(centres_[i], x) + intercept_."""

    _kernel: ClassVar[RadialKernel]
    _allowed: ClassVar = {**BagClassifier._allowed, "gamma": POSITIVE | one_of("scale")}

    gamma: float | str
    gamma_: float
    centres_: np.ndarray
    dual_coef_: np.ndarray
    intercept_: float

    def _place(
        self, models: Sequence[Self], rows: np.ndarray, rank: int | None = None
    ) -> dict[float, list[Self]]:
        """Give each model its centres and its γ, and group the models by γ."""
        centres = (
            choose_landmarks(rows, rank, check_random_state(self.random_state)) if rank else rows
        )
        for model in models:
            model.centres_ = centres
            model.gamma_ = scale_gamma(rows) if model.gamma == "scale" else float(model.gamma)
        return grouped(models, lambda model: model.gamma_)

    def _decide(self, models: Sequence[Self], rows: np.ndarray) -> np.ndarray:
        coef = np.array([model.dual_coef_ for model in models])
        used = coef.any(axis=0)
        scores = np.zeros((len(models), len(rows)))
        if used.any():
            groups = grouped(range(len(models)), lambda index: models[index].gamma_)
            coefs = [coef[indices][:, used].T for indices in groups.values()]
            products = self._kernel.products(rows, self.centres_[used], list(groups), coefs)
            for indices, product in zip(groups.values(), products, strict=True):
                scores[indices] = product.T
        return scores + np.array([[model.intercept_] for model in models])
