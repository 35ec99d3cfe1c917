"""Learning from multiple mutual contamination models (Scott and Zhang, 2020)."""

import warnings
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning, FitFailedWarning

from bagwise.bags import Bags
from bagwise.kernels import GAUSSIAN
from bagwise.losses import SQUARED
from bagwise.methods.kernel_machine import RANK, KernelMachine
from bagwise.methods.objective import RISK_SETTINGS, training_risk
from bagwise.metrics import corrected_risk_of
from bagwise.nystroem import Nystroem
from bagwise.risk import CorrectedRisk
from bagwise.settings import POSITIVE, whole_from
from bagwise.solvers import lbfgs


class LMMCM(KernelMachine):
    """Minimise  corrected risk(f) + λ‖f‖²  over the space of the kernel exp(−γ‖x − x′‖²).

    Bags are paired, and each pair gives an unbiased estimate of the balanced risk, if each class
    looks the same in every bag. The risk is not convex: the fit follows its minimum from λ = 1
    down to `penalty`, by factors of ten. Scores rank rows as if the two classes were equally
    common, so there is no `predict_proba`.

    Parameters
    ----------
    penalty : float, default=1e-3
        λ. Smaller values fit the bags more closely.
    gamma : float or "scale", default="scale"
        γ. "scale" is 1 / (columns × variance of the scaled X).
    loss : "logistic", "squared", "huber", "sigmoid" or "ramp", default="logistic"
        "huber" is the modified Huber loss. With "squared", a pair whose shares are on one side of
        ½ can leave a small penalty with no minimum: `fit` then raises a ValueError, and a search
        warns and passes over it. To tune the loss, search with `criterion="balanced_error"`.
    pairing : "optimal", "sorted" or "random", default="optimal"
    weights : "optimal" or "uniform", default="optimal"
    merging : "BP", "BM" or None, default=None
    block_size : int, default=4
        How the bags are paired and weighed, or merged in blocks of K pairs: see `pair_bags`.
    rank : int, optional
        Use a Nyström approximation on this many random rows. Time and memory then grow in
        proportion to the rows, not to their square.
    scaling : "standard", "rank" or None, default="standard"
        Standardise each column on the training rows, or map it to normal scores by rank.
    tol : float, default=1e-6
        Stop when a step lowers the objective by less than this, relatively.
    max_iter : int, default=1000
        The most steps for each λ on the way.
    random_state : int, RandomState or None, default=None
        Seeds the choice of rows for `rank`, and random pairs.

    Attributes
    ----------
    centres_, dual_coef_, intercept_, gamma_
        f(x) = Σ dual_coef_[i] k(centres_[i], x), for scaled x. The intercept is 0.
    n_iter_ : int
        The steps taken at the last λ.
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

    def _fit_together(
        self, models: Sequence[Self], X: ArrayLike, y: ArrayLike, bags: ArrayLike | None, warn: bool
    ) -> None:
        super()._fit_together(models, X, y, bags, warn)
        for model in models:
            if model.penalty > model.least_penalty_:
                continue
            problem = f"The squared loss is unbounded below at penalty={model.penalty:g}"
            if warn:  # a fit of the user's own, and no fold of a search
                del model.classes_
                raise ValueError(
                    f"{problem}, as some pairs have both shares on one side of ½. Raise the "
                    f"penalty well above {model.least_penalty_:.3g}, or use loss='huber'."
                )
            model.intercept_ = np.nan  # so that no criterion can choose it
            warnings.warn(f"{problem}, so the search skips it.", FitFailedWarning, stacklevel=4)

    def _solve(self, models: Sequence[Self], rows: np.ndarray, bags: Bags) -> None:
        risk = training_risk(self, bags)
        groups = self._place(models, rows, self.rank)
        if self.rank is None:
            matrices = self._kernel.matrices(rows, list(groups))
            for matrix, group in zip(matrices, groups.values(), strict=True):
                self._descend(group, lbfgs.dense(matrix), risk, len(rows))
            return
        for gamma, group in groups.items():
            nystroem = Nystroem.on(self.centres_, self._kernel, gamma)
            features = nystroem.features(rows)
            self._descend(group, lbfgs.low_rank(features), risk, len(rows))
            for model in group:  # from coefficients on the rows to ones on the landmarks
                model.dual_coef_ = nystroem.basis @ (model.dual_coef_.astype(np.float32) @ features)

    def _descend(
        self, models: Sequence[Self], kernel: lbfgs.Product, risk: CorrectedRisk, n_rows: int
    ) -> None:
        """Follow the path to each model's penalty. The models share its stretches."""
        reached: dict[float, tuple[np.ndarray, int]] = {}
        quadratic = risk.loss is SQUARED
        least = lbfgs.least_penalty(kernel, risk.total) if quadratic else 0.0

        def diverges(function: np.ndarray) -> bool:
            """Whether the descent has found a way down without end, which Lanczos missed."""
            nonlocal least
            coef, values = function
            least = max(least, -(risk.total @ values**2) / (coef @ values))
            return penalty <= least

        give_up = diverges if quadratic else None
        for model in models:
            function, model.n_iter_ = np.zeros((2, n_rows)), 0
            for penalty in _path_to(model.penalty):
                if model.penalty <= least:
                    break
                if penalty not in reached:
                    reached[penalty] = lbfgs.minimise(
                        kernel, risk, penalty, function, self.tol, self.max_iter, give_up
                    )
                function, model.n_iter_ = reached[penalty]
            model.dual_coef_, model.intercept_ = function[lbfgs.COEF], 0.0
            if model.n_iter_ >= self.max_iter:
                warnings.warn(
                    f"LMMCM used all {self.max_iter} steps at penalty={model.penalty:g}. "
                    "Raise max_iter or the penalty.",
                    ConvergenceWarning,
                    stacklevel=6,
                )
        for model in models:
            model.least_penalty_ = least

    def _criterion(self, bags: Bags, scores: np.ndarray) -> float:
        return corrected_risk_of(bags, scores)


def _path_to(penalty: float) -> list[float]:
    """1, 0.1, ... while above the penalty, and then the penalty."""
    path: list[float] = []
    while (decade := 1 / 10 ** len(path)) > penalty:
        path.append(decade)
    return [*path, float(penalty)]
