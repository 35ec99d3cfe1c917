"""Inverse calibration (Rüping, 2010)."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import logit

from bagwise.bags import Bags
from bagwise.kernels import EXPONENTIAL
from bagwise.methods.kernel_machine import KernelMachine
from bagwise.metrics import share_error_of
from bagwise.settings import NOT_NEGATIVE, POSITIVE
from bagwise.solvers.svr import solve_svr


class InvCal(KernelMachine):
    """Minimise  ½‖w‖² + C_p Σ_bags max(0, |mean of f in the bag − logit p| − ε / (p (1 − p))).

    Here f = ⟨w, φ(x)⟩ + b for the kernel exp(−γ‖x − x′‖), and p is the bag's share, kept at least
    1 / (number of rows) away from 0 and 1. As in the program behind Table S1, b is then set to the
    bags' mean residual. Memory grows with the square of the bags, not of the rows.

    Parameters
    ----------
    share_cost : float, default=1.0
        C_p, the cost of missing a bag's share.
    epsilon : float, default=0.01
        ε, the miss in a share that costs nothing.
    gamma : float or "scale", default=0.1
        γ. "scale" is 1 / (columns × variance of the scaled X).
    scaling : "standard" or None, default="standard"
        Whether to standardise each column on the training rows.
    random_state : int, RandomState or None, default=None
        Unused, as the fit is deterministic.

    Attributes
    ----------
    centres_, dual_coef_, intercept_, gamma_
        f(x) = Σ dual_coef_[i] k(centres_[i], x) + intercept_, for scaled x.
    """

    default_grid: ClassVar = {
        "gamma": (1.0, 0.1, 0.01),
        "share_cost": (0.1, 1.0, 10.0),
        "epsilon": (0.0, 0.01, 0.1),
    }
    _kernel = EXPONENTIAL
    _shared = frozenset(default_grid)
    _allowed: ClassVar = {**KernelMachine._allowed, "share_cost": POSITIVE, "epsilon": NOT_NEGATIVE}

    def __init__(
        self,
        *,
        share_cost: float = 1.0,
        epsilon: float = 0.01,
        gamma: float | str = 0.1,
        scaling: str | None = "standard",
        random_state: Any = None,
    ) -> None:
        self.share_cost = share_cost
        self.epsilon = epsilon
        self.gamma = gamma
        self.scaling = scaling
        self.random_state = random_state

    def _solve(self, models: Sequence[Self], rows: np.ndarray, bags: Bags) -> None:
        shares = bags.shares.clip(1 / len(rows), 1 - 1 / len(rows))
        targets = logit(shares)
        groups = self._place(models, rows)
        kernels = self._kernel.group_means(rows, bags.index, list(groups))
        for kernel, group in zip(kernels, groups.values(), strict=True):
            for model in group:
                tubes = model.epsilon / (shares * (1 - shares))
                coef = solve_svr(kernel, targets, tubes, model.share_cost)
                model.dual_coef_ = (coef / bags.sizes)[bags.index]
                model.intercept_ = float(np.mean(targets - kernel @ coef))

    def _criterion(self, bags: Bags, scores: np.ndarray) -> float:
        return share_error_of(bags, scores)
