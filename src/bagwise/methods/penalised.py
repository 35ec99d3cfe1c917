"""Estimators that minimise a mean loss + (λ/2)‖f‖², on the features of `CountLikelihood`."""

import warnings
from abc import abstractmethod
from collections.abc import Iterator, Sequence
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
from bagwise.methods.count_fit import FEWEST_COMPONENTS
from bagwise.objectives.counts import as_contrasts, as_logits, contrasts, probabilities
from bagwise.objectives.proportions import ProportionLoss, TargetLoss
from bagwise.solvers.descent import minimise

TOLERANCE, ROUGH_ITER, MAX_ITER = 1e-6, 15, 1000

PARAMETERS = """
    Parameters
    ----------
    penalty : float, default=1e-3
        The ridge penalty λ. Use `BagSearchCV` to tune it.
    learner : {"kernel", "linear"}, default="kernel"
        The form of f: the kernel of `CountLikelihood`, or a linear function.
    gamma : float or "auto", default="auto"
        γ in the Gaussian kernel exp(−γ‖x − x′‖²). "auto" is 0.5 divided by the total variance of
        the scaled features.
    rank : int, default=500
        The number of landmark rows in the Nyström approximation of the kernel.
    scaling : {"standard", "rank"} or None, default="rank"
        "standard" standardises each column on the training rows, and "rank" maps it to normal
        scores. None leaves the columns as they are.
    random_state : int, RandomState or None, default=0
        The random seed for the landmarks.

    Attributes
    ----------
    coef_, intercept_ : array or float
        Only for the learner "linear". The change in log-odds for one unit of each scaled feature,
        and the log-odds where all scaled features are 0.
    """


def penalties_from(largest: float) -> dict[str, tuple[float, ...]]:
    """A decreasing grid of penalties over six powers of ten, with two values in each."""
    return {"penalty": tuple(float(f"{largest / 10 ** (step / 2):.0e}") for step in range(13))}


class PenalisedClassifier(BagClassifier):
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
        """Return each row's probability of each class."""
        return probabilities(self.decision_function(X))

    def _fit_path(
        self, rows: np.ndarray, bags: Observations, path: Sequence[Self]
    ) -> Iterator[Fitted]:
        design = self._design(rows, bags)
        penalties = np.array([model.penalty for model in path]) / (bags.n_outcomes - 1)
        minima, converged = _minima(design, self._objective(bags), penalties, *_null_model(bags))
        for model, coefs, done in zip(path, minima, converged, strict=True):
            if not done:
                message = f"The fit has not converged at penalty={model.penalty:g}. Raise it."
                warnings.warn(message, ConvergenceWarning, stacklevel=2)
            function = design.function(coefs)
            if bags.n_outcomes > 2:
                weights, intercept = as_logits(function.weights.T).T, as_logits(function.intercept)
                fitted: dict[str, Any] = {"intercept_": intercept}
            else:
                weights, fitted = function.weights, {"intercept_": float(function.intercept)}
            if design.kernel:
                yield {"kernel_": design.kernel, "dual_coef_": weights, **fitted}
            else:
                yield {"coef_": weights, **fitted}

    def _design(self, rows: np.ndarray, bags: Observations) -> Design:
        given = rows, csr_array((len(rows), 0)), np.ones(len(rows))
        if self.learner == "linear":
            return Design.linear(*given)
        most, random = max(FEWEST_COMPONENTS, 2 * len(bags)), check_random_state(self.random_state)
        return Design.of_kernel(*given, gamma=self.gamma, rank=self.rank, most=most, random=random)

    def _decide(self, models: Sequence[Self], rows: np.ndarray) -> np.ndarray:
        kernel = getattr(self, "kernel_", None)
        weights = np.array(
            [getattr(model, "dual_coef_" if kernel else "coef_") for model in models]
        )
        intercepts = np.array([model.intercept_ for model in models])
        return Function(weights, intercepts, np.empty(0)).scores(kernel, rows, None).swapaxes(0, 1)

    def _criterion(self, bags: Observations, scores: np.ndarray) -> float:
        return ProportionLoss(bags)(as_contrasts(scores).T if scores.ndim > 1 else scores)[0]


def _null_model(bags: Observations) -> tuple[np.ndarray, float]:
    """The intercept-only model's scores, and the mean variance of a label under that model."""
    overall = bags.y.mean(axis=0)
    if bags.n_outcomes == 2:
        return logit(overall), overall * (1 - overall)
    to_logits = contrasts(bags.n_outcomes)
    variances = to_logits**2 @ overall - (to_logits @ overall) ** 2
    return 2 * to_logits @ np.log(overall.clip(0.1 / len(bags.index))), variances.mean()


def _minima(
    design: Design,
    objective: ProportionLoss | TargetLoss,
    penalties: np.ndarray,
    intercept: np.ndarray,
    variance: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the coefficients for each penalty, and whether each fit converged.

    The intercept is not penalised. With more than two classes, each contrast has a row.
    """
    is_penalised = np.arange(design.n_dense) < design.n_dense - 1
    ridges, magnitudes = np.outer(penalties, is_penalised), np.ones(len(penalties))
    hessian = variance * objective.hessian(design.dense)
    hessian += 1e-5 * np.diag(hessian.diagonal())  # a ridge that exceeds float32's rounding
    factors = [cho_factor(hessian + np.diag(ridge)) for ridge in ridges]

    def evaluate(models: list[int], coefs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        losses, score_gradients = zip(*map(objective, design.scores(coefs)), strict=True)
        by_model = (len(models), *[1] * np.ndim(intercept), -1)
        penalty_gradients = ridges[models].reshape(by_model) * coefs
        values = losses + (penalty_gradients * coefs).reshape(len(models), -1).sum(axis=1) / 2
        gradients = design.gradients(np.array(score_gradients)) + penalty_gradients
        return values / magnitudes[models], gradients / magnitudes[models].reshape(by_model)

    def descend(starts: np.ndarray, max_iter: int) -> tuple[np.ndarray, np.ndarray]:
        preconditioners = [
            lambda vector, factor=factor, magnitude=magnitude: (
                magnitude * cho_solve(factor, vector.T, check_finite=False).T
            )
            for factor, magnitude in zip(factors, magnitudes, strict=True)
        ]
        return minimise(evaluate, starts, preconditioners, TOLERANCE, max_iter)

    # With targets outside [0, 1], the minimum is of the order of −1/λ. So each objective is divided
    # by the magnitude of a rough minimum, which makes the tolerance relative.
    start = np.multiply.outer(intercept, ~is_penalised)
    rough, _ = descend(np.array([start] * len(ridges)), ROUGH_ITER)
    magnitudes = np.abs(evaluate(list(range(len(ridges))), rough)[0]).clip(min=1)
    return descend(rough, MAX_ITER)
