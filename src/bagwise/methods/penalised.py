"""Estimators that minimise some mean loss + (λ/2)‖f‖² on the features of `CountLikelihood`."""

import warnings
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import cho_factor, cho_solve
from scipy.sparse import csr_array
from scipy.special import logit
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state

from bagwise._support.settings import POSITIVE, one_of, whole_from
from bagwise.bags import Observations
from bagwise.functions.design import Design, Function
from bagwise.methods.base import BagClassifier, Fitted
from bagwise.objectives.counts import probabilities
from bagwise.objectives.proportions import ProportionLoss, TargetLoss
from bagwise.solvers.descent import minimise

TOLERANCE, MAX_ITER = 1e-7, 1000
INTERCEPT_PENALTY = 1e-3  # of λ. Targets outside 0 to 1 could leave a free intercept no minimum

PARAMETERS = """
    Parameters
    ----------
    penalty : float, default=1e-3
        λ. `BagSearchCV` tunes it.
    learner : "kernel" or "linear", default="kernel"
    gamma : float or "auto", default="auto"
    rank : int, default=500
    scaling : "standard", "rank" or None, default="rank"
    random_state : int, RandomState or None, default=0
        The features, as for `CountLikelihood`.

    Attributes
    ----------
    coef_, intercept_
        For "linear": the log-odds per unit of each scaled feature, and where those are 0.
    """


class PenalisedClassifier(BagClassifier):
    default_grid: ClassVar = {
        "penalty": tuple(float(f"{10 ** (-k / 2):.0e}") for k in range(-2, 13))
    }
    _shared = frozenset({"penalty"})
    _allowed: ClassVar = {
        **BagClassifier._allowed,
        "penalty": POSITIVE,
        "learner": one_of("kernel", "linear"),
        "gamma": POSITIVE | one_of("auto"),
        "rank": whole_from(1),
    }

    intercept_: Any

    def __init__(
        self,
        *,
        penalty: float = 1e-3,
        learner: str = "kernel",
        gamma: float | str = "auto",
        rank: int = 500,
        scaling: str | None = "rank",
        random_state: Any = 0,
    ) -> None:
        self.penalty = penalty
        self.learner = learner
        self.gamma = gamma
        self.rank = rank
        self.scaling = scaling
        self.random_state = random_state

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls.__doc__ = (cls.__doc__ or "").rstrip() + "\n" + PARAMETERS

    @abstractmethod
    def _objective(self, bags: Observations) -> ProportionLoss | TargetLoss: ...

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Each row's probabilities of the two classes."""
        return probabilities(self.decision_function(X))

    def _fit_path(
        self, rows: np.ndarray, bags: Observations, path: Sequence[Self]
    ) -> Iterator[Fitted]:
        given = rows, csr_array((len(rows), 0)), np.ones(len(rows))
        random = check_random_state(self.random_state)
        kernel = {"gamma": self.gamma, "rank": self.rank, "most": self.rank, "random": random}
        design = (
            Design.linear(*given)
            if self.learner == "linear"
            else Design.of_kernel(*given, **kernel)
        )
        objective, overall = self._objective(bags), bags.y.mean()
        origin = np.append(np.zeros(design.n_dense - 1), logit(overall))
        penalties = np.outer(
            [model.penalty for model in path],
            np.where(np.arange(design.n_dense) < design.n_dense - 1, 1, INTERCEPT_PENALTY),
        )

        def evaluate(models: list[int], coefs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            values, slopes = zip(*map(objective, design.scores(coefs)), strict=True)
            pulls = penalties[models] * (coefs - origin)
            return values + (pulls * (coefs - origin)).sum(axis=1) / 2, design.gradients(
                np.array(slopes)
            ) + pulls

        curvature = overall * (1 - overall) * objective.curvature(design.dense)
        curvature += 1e-6 * np.diag(curvature.diagonal())  # above float32's rounding
        guides = [
            partial(cho_solve, cho_factor(curvature + np.diag(own)), check_finite=False)
            for own in penalties
        ]
        minima, converged = minimise(
            evaluate, np.array([origin] * len(path)), guides, TOLERANCE, MAX_ITER
        )
        for model, coefs, done in zip(path, minima, converged, strict=True):
            if not done:
                message = f"The fit has not converged at penalty={model.penalty:g}. Raise it."
                warnings.warn(message, ConvergenceWarning, stacklevel=2)
            function = design.function(coefs)
            own = (
                {"kernel_": design.kernel, "dual_coef_": function.weights}
                if design.kernel
                else {"coef_": function.weights}
            )
            yield {**own, "intercept_": float(function.intercept)}

    def _decide(self, models: Sequence[Self], rows: np.ndarray) -> np.ndarray:
        kernel = getattr(self, "kernel_", None)
        weights = np.array(
            [getattr(model, "dual_coef_" if kernel else "coef_") for model in models]
        )
        intercepts = np.array([model.intercept_ for model in models])
        return Function(weights, intercepts, np.empty(0)).scores(kernel, rows, None).T

    def _criterion(self, bags: Observations, scores: np.ndarray) -> float:
        return ProportionLoss(bags)(scores)[0]
