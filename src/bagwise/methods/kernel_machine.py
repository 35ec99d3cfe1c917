"""Estimators whose score is a weighted sum of kernels on the training rows."""

from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils import check_random_state

from bagwise._support.by_key import grouped
from bagwise._support.settings import POSITIVE, one_of, whole_from
from bagwise.functions.kernels import RadialKernel, scale_gamma
from bagwise.functions.nystroem import choose_landmarks
from bagwise.methods.base import BagClassifier, Fitted

RANK = whole_from(1) | one_of(None)

ByGamma = dict[float, list[Any]]  # the models of a path, grouped by their value of γ
Expansions = Iterator[tuple[Any, Fitted]]  # each model, with its fitted kernel expansion


class KernelMachine(BagClassifier):
    """A classifier whose score is f(x) = Σ dual_coef_[i] k(centres_[i], x) + intercept_."""

    _kernel: ClassVar[RadialKernel]
    _allowed: ClassVar = {**BagClassifier._allowed, "gamma": POSITIVE | one_of("scale")}

    gamma: float | str
    gamma_: float
    centres_: np.ndarray
    dual_coef_: np.ndarray
    intercept_: float

    def _centres(self, rows: np.ndarray, rank: int | None) -> np.ndarray:
        return choose_landmarks(rows, rank, check_random_state(self.random_state)) if rank else rows

    def _by_gamma(self, rows: np.ndarray, path: Sequence[Self]) -> ByGamma:
        scale = scale_gamma(rows) if any(model.gamma == "scale" for model in path) else np.nan
        return grouped(path, lambda model: model._gamma(scale))

    def _gamma(self, scale: float) -> float:
        return scale if self.gamma == "scale" else float(self.gamma)

    def _fit_path(self, rows: np.ndarray, observed: Any, path: Sequence[Self]) -> list[Fitted]:
        centres = self._centres(rows, getattr(self, "rank", None))
        by_gamma = self._by_gamma(rows, path)
        fits = dict(self._expansions(rows, centres, observed, by_gamma))
        for gamma, models in by_gamma.items():
            for model in models:
                if isinstance(fitted := fits[model], dict):
                    fits[model] = {"centres_": centres, "gamma_": gamma, **fitted}
        return [fits[model] for model in path]

    def _expansions(
        self, rows: np.ndarray, centres: np.ndarray, observed: Any, by_gamma: ByGamma
    ) -> Expansions:
        """Yield each model with its `dual_coef_` and `intercept_`.

        The order is free, so that a subclass can reuse kernel matrices and warm starts.
        """
        raise NotImplementedError(f"{type(self).__name__} must define _expansions.")

    def _place(self, models: Sequence[Self], rows: np.ndarray, rank: int | None = None) -> ByGamma:
        """Set each model's centres and γ. Only methods written for release 0.1 call this."""
        centres, by_gamma = self._centres(rows, rank), self._by_gamma(rows, models)
        for gamma, same_gamma in by_gamma.items():
            for model in same_gamma:
                model.centres_, model.gamma_ = centres, gamma
        return by_gamma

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
