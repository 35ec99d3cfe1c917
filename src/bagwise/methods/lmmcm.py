"""Learning from multiple mutual contamination models (Scott and Zhang, 2020)."""

import warnings
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from bagwise._support.settings import POSITIVE, whole_from
from bagwise.bags import Observations
from bagwise.functions.kernels import GAUSSIAN
from bagwise.functions.nystroem import Nystroem
from bagwise.methods.kernel_machine import RANK, ByGamma, Expansions, KernelMachine
from bagwise.methods.risk_settings import RISK_SETTINGS, training_risk
from bagwise.metrics import corrected_risk_of
from bagwise.objectives.losses import SQUARED
from bagwise.objectives.risk import CorrectedRisk
from bagwise.solvers import lbfgs

UNBOUNDED = (
    "The squared loss is unbounded below at penalty={:g}, as some pairs have both shares on one "
    "side of ½. Raise the penalty well above {:.3g}, or use loss='huber'."
)
UNFINISHED = "LMMCM used all {} steps at penalty={:g}. Raise max_iter or the penalty."


class LMMCM(KernelMachine):
    """Minimise  corrected risk(f) + λ‖f‖²  over the space of the kernel exp(−γ‖x − x′‖²).

    The name is short for learning from multiple mutual contamination models (Scott and Zhang,
    2020).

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

    def _expansions(
        self, rows: np.ndarray, centres: np.ndarray, bags: Observations, by_gamma: ByGamma
    ) -> Expansions:
        risk = training_risk(self, bags)
        if self.rank is None:
            matrices = self._kernel.matrices(rows, list(by_gamma))
            for matrix, models in zip(matrices, by_gamma.values(), strict=True):
                yield from self._descend(models, lbfgs.dense(matrix), risk)
            return
        for gamma, models in by_gamma.items():
            nystroem = Nystroem.on(centres, self._kernel, gamma)
            features = nystroem.features(rows)
            for model, fitted in self._descend(models, lbfgs.low_rank(features), risk):
                if isinstance(fitted, dict):  # from coefficients on the rows to the landmarks
                    weights = fitted["dual_coef_"].astype(np.float32) @ features
                    fitted["dual_coef_"] = nystroem.basis @ weights
                yield model, fitted

    def _descend(
        self, models: Sequence[Self], kernel: lbfgs.Product, risk: CorrectedRisk
    ) -> Expansions:
        """Follow the minimum down to each model's penalty. The models share its stretches."""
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
            function = np.zeros((2, len(risk.total)))
            for penalty in _path_to(model.penalty):
                if model.penalty <= least:
                    break
                if penalty not in reached:
                    reached[penalty] = lbfgs.minimise(
                        kernel, risk, penalty, function, self.tol, self.max_iter, give_up
                    )
                function = reached[penalty][0]
        for model in models:
            if model.penalty <= least:
                yield model, ValueError(UNBOUNDED.format(model.penalty, least))
                continue
            function, steps = reached[float(model.penalty)]
            if steps >= self.max_iter:
                warnings.warn(UNFINISHED.format(steps, model.penalty), ConvergenceWarning, 2)
            fitted = {"dual_coef_": function[lbfgs.COEF], "intercept_": 0.0, "n_iter_": steps}
            yield model, {**fitted, "least_penalty_": least}

    def _criterion(self, bags: Observations, scores: np.ndarray) -> float:
        return corrected_risk_of(bags, scores)


def _path_to(penalty: float) -> list[float]:
    """1, 0.1, ... while above the penalty, and then the penalty."""
    path: list[float] = []
    while (decade := 1 / 10 ** len(path)) > penalty:
        path.append(decade)
    return [*path, float(penalty)]
