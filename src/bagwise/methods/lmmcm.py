"""Learning from multiple mutual contamination models (Scott and Zhang, 2020)."""

import warnings
from collections.abc import Sequence
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from bagwise._support.settings import POSITIVE, whole_from
from bagwise.bags import Observations
from bagwise.functions.kernels import GAUSSIAN
from bagwise.functions.nystroem import Nystroem
from bagwise.methods.base import Fitted
from bagwise.methods.kernel_machine import RANK, ByGamma, Expansions, KernelMachine
from bagwise.methods.risk_settings import RISK_SETTINGS, training_risk
from bagwise.metrics import corrected_risk_of
from bagwise.objectives.losses import SQUARED
from bagwise.objectives.risk import CorrectedRisk
from bagwise.solvers import lbfgs

UNBOUNDED = (
    "The squared loss is unbounded below at penalty={:g}, because in some pairs of bags both "
    "shares are above ½ or both are below it. Raise the penalty well above {:.3g}, or use "
    "loss='huber'."
)
NOT_CONVERGED = (
    "LMMCM has not converged in {} steps at penalty={:g}. Raise max_iter or the penalty."
)


class LMMCM(KernelMachine):
    """Minimise  corrected risk(f) + λ‖f‖²  over the space of the kernel exp(−γ‖x − x′‖²).

    The name is short for learning from multiple mutual contamination models (Scott and Zhang,
    2020).

    Bags are paired, and each pair gives an unbiased estimate of the balanced risk, if each class
    has the same distribution of features in every bag. The risk is not convex, so the fit starts at
    λ = 1 and lowers λ by factors of ten to `penalty`, with a warm start each time. The scores refer
    to a population in which the two classes are equally common, so there is no `predict_proba`.

    Parameters
    ----------
    penalty : float, default=1e-3
        The ridge penalty λ. Smaller values fit the bags more closely.
    gamma : float or "scale", default="scale"
        γ in the kernel. "scale" is 1 / (the number of columns × the variance of the scaled X).
    loss : "logistic", "squared", "huber", "sigmoid" or "ramp", default="logistic"
        "huber" is the modified Huber loss. With "squared", the objective can be unbounded below at
        a small penalty, if both shares of a pair are above ½ or both are below it. `fit` then
        raises a ValueError, and a search skips that penalty with a warning. To tune the loss,
        search with `criterion="balanced_error"`.
    pairing : "optimal", "sorted" or "random", default="optimal"
        How the bags are paired. `pair_bags` describes this setting and the next three.
    weights : "optimal" or "uniform", default="optimal"
        How the pairs are weighted in the risk.
    merging : "BP", "BM" or None, default=None
        The scheme by which small bags are merged into larger ones, if any.
    block_size : int, default=4
        K, the number of pairs that are merged into one pair.
    rank : int, optional
        Use a Nyström approximation on this many random rows. Time and memory then grow in
        proportion to the rows, not to their square.
    scaling : "standard", "rank" or None, default="standard"
        Standardise each column on the training rows, or map it to normal scores by rank.
    tol : float, default=1e-6
        The fit stops when a step lowers the objective by less than `tol` × max(|objective|, 1).
    max_iter : int, default=1000
        The maximum number of L-BFGS steps for each value of λ.
    random_state : int, RandomState or None, default=None
        The random seed for the rows of the Nyström approximation, and for random pairs.

    Attributes
    ----------
    centres_, dual_coef_, intercept_, gamma_
        f(x) = Σ dual_coef_[i] k(centres_[i], x), for scaled x. The intercept is 0.
    n_iter_ : int
        The number of L-BFGS steps at the last value of λ.
    least_penalty_ : float
        The λ below which there is no minimum. It is 0 unless the loss is "squared".
    """

    default_grid: ClassVar = {"penalty": (1.0, 0.1, 0.01, 1e-3, 1e-4, 1e-5)}
    _kernel = GAUSSIAN
    _shared = frozenset({"gamma", "penalty"})
    _allowed: ClassVar = {
        **KernelMachine._allowed,
        **RISK_SETTINGS,
        "rank": RANK,
        "penalty": POSITIVE,
        "tol": POSITIVE,
        "max_iter": whole_from(1),
    }

    n_iter_: int
    least_penalty_: float

    def __init__(
        self,
        *,
        penalty: float = 1e-3,
        gamma: float | str = "scale",
        loss: str = "logistic",
        pairing: str = "optimal",
        weights: str = "optimal",
        merging: str | None = None,
        block_size: int = 4,
        rank: int | None = None,
        scaling: str | None = "standard",
        tol: float = 1e-6,
        max_iter: int = 1000,
        random_state: Any = None,
    ) -> None:
        self.penalty = penalty
        self.gamma = gamma
        self.loss = loss
        self.pairing = pairing
        self.weights = weights
        self.merging = merging
        self.block_size = block_size
        self.rank = rank
        self.scaling = scaling
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state

    def _expansions(
        self, rows: np.ndarray, centres: np.ndarray, bags: Observations, by_gamma: ByGamma
    ) -> Expansions:
        risk = training_risk(self, bags)
        if self.rank is None:
            matrices = self._kernel.matrices(rows, list(by_gamma))
            for matrix, models in zip(matrices, by_gamma.values(), strict=True):
                yield from self._follow_path(models, lbfgs.dense(matrix), risk)
            return
        for gamma, models in by_gamma.items():
            nystroem = Nystroem.on(centres, self._kernel, gamma)
            features = nystroem.features(rows)
            for model, fitted in self._follow_path(models, lbfgs.low_rank(features), risk):
                if isinstance(fitted, dict):  # from coefficients on the rows to the landmarks
                    weights = fitted["dual_coef_"].astype(np.float32) @ features
                    fitted["dual_coef_"] = nystroem.basis @ weights
                yield model, fitted

    def _follow_path(
        self, models: Sequence[Self], kernel: lbfgs.Product, risk: CorrectedRisk
    ) -> Expansions:
        """Follow the regularisation path to each model's penalty, solving each penalty once."""
        path = _RegularisationPath(kernel, risk, self.tol, self.max_iter)
        for model in models:
            path.solve_down_to(model.penalty)
        for model in models:  # only now is the least penalty final
            yield model, self._fitted_at(model.penalty, path)

    def _fitted_at(self, penalty: float, path: "_RegularisationPath") -> Fitted:
        if penalty <= path.least_penalty:
            return ValueError(UNBOUNDED.format(penalty, path.least_penalty))
        function, steps = path.solutions[float(penalty)]
        if steps >= self.max_iter:
            warnings.warn(NOT_CONVERGED.format(steps, penalty), ConvergenceWarning, stacklevel=3)
        return {
            "dual_coef_": function[lbfgs.COEF],
            "intercept_": 0.0,
            "n_iter_": steps,
            "least_penalty_": path.least_penalty,
        }

    def _criterion(self, bags: Observations, scores: np.ndarray) -> float:
        return corrected_risk_of(bags, scores)


class _RegularisationPath:
    """The solutions at decreasing penalties, each of which starts from the one before.

    With the squared loss there is no minimum at or below `least_penalty`. That is estimated at the
    start, and may rise during a descent.
    """

    def __init__(
        self, kernel: lbfgs.Product, risk: CorrectedRisk, tol: float, max_iter: int
    ) -> None:
        self.kernel, self.risk, self.tol, self.max_iter = kernel, risk, tol, max_iter
        self.is_quadratic = risk.loss is SQUARED
        self.least_penalty = lbfgs.least_penalty(kernel, risk.total) if self.is_quadratic else 0.0
        self.solutions: dict[float, tuple[np.ndarray, int]] = {}  # the function, and its steps

    def solve_down_to(self, target: float) -> None:
        """Solve each penalty on the way to `target`, unless that proves to have no minimum."""
        function = np.zeros((2, len(self.risk.total)))
        for penalty in _path_to(target):
            if target <= self.least_penalty:
                return
            if penalty not in self.solutions:
                give_up = partial(self._diverges, penalty) if self.is_quadratic else None
                self.solutions[penalty] = lbfgs.minimise(
                    self.kernel, self.risk, penalty, function, self.tol, self.max_iter, give_up
                )
            function, _ = self.solutions[penalty]

    def _diverges(self, penalty: float, function: np.ndarray) -> bool:
        """Whether this function proves that the objective is unbounded below.

        The Lanczos estimate of the least penalty can be too low. The function's Rayleigh quotient
        is another lower bound on it, so the estimate is raised to that.
        """
        coef, values = function
        rayleigh_quotient = -(self.risk.total @ values**2) / (coef @ values)
        self.least_penalty = max(self.least_penalty, rayleigh_quotient)
        return penalty <= self.least_penalty


def _path_to(penalty: float) -> list[float]:
    """The regularisation path: those of 1, 0.1, ... that exceed the penalty, and the penalty."""
    path: list[float] = []
    while (power_of_ten := 1 / 10 ** len(path)) > penalty:
        path.append(power_of_ten)
    return [*path, float(penalty)]
