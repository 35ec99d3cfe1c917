"""A user's kernel method, copied from the example that release 0.1 gave: its invcal.py."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import logit

from bagwise.bags import Bags
from bagwise.kernels import EXPONENTIAL, require_bag_kernels
from bagwise.methods.kernel_machine import RANK, KernelMachine
from bagwise.metrics import share_error_of
from bagwise.nystroem import Nystroem
from bagwise.settings import NOT_NEGATIVE, POSITIVE
from bagwise.solvers.svr import solve_svr


class Copied(KernelMachine):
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
    rank : int, optional
        Use a Nyström approximation on this many random rows. Time and memory then grow in
        proportion to the rows, not to their square.
    scaling : "standard", "rank" or None, default="standard"
        Standardise each column on the training rows, or map it to normal scores by rank.
    random_state : int, RandomState or None, default=None
        Seeds the choice of rows for `rank`.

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
    _allowed: ClassVar = {
        **KernelMachine._allowed,
        "rank": RANK,
        "share_cost": POSITIVE,
        "epsilon": NOT_NEGATIVE,
    }

    def __init__(
        self,
        *,
        share_cost: float = 1.0,
        epsilon: float = 0.01,
        gamma: float | str = 0.1,
        rank: int | None = None,
        scaling: str | None = "standard",
        random_state: Any = None,
    ) -> None:
        self.share_cost = share_cost
        self.epsilon = epsilon
        self.gamma = gamma
        self.rank = rank
        self.scaling = scaling
        self.random_state = random_state

    def _solve(self, models: Sequence[Self], rows: np.ndarray, bags: Bags) -> None:
        groups = self._place(models, rows, self.rank)
        if self.rank is None:
            kernels = self._kernel.group_means(rows, bags.index, list(groups))
            for kernel, group in zip(kernels, groups.values(), strict=True):
                for model in group:
                    model.dual_coef_ = (model._regress(kernel, bags) / bags.sizes)[bags.index]
            return
        require_bag_kernels(len(bags), 1)
        for gamma, group in groups.items():
            nystroem = Nystroem.on(self.centres_, self._kernel, gamma)
            means = bags.sums(nystroem.features(rows)) / bags.sizes[:, None]
            kernel = means @ means.T
            for model in group:
                model.dual_coef_ = nystroem.basis @ (model._regress(kernel, bags) @ means)

    def _regress(self, kernel: np.ndarray, bags: Bags) -> np.ndarray:
        """Set the intercept, and return each bag's coefficient."""
        least = 1 / len(bags.index)
        shares = bags.shares.clip(least, 1 - least)
        targets, tubes = logit(shares), self.epsilon / (shares * (1 - shares))
        coef = solve_svr(kernel, targets, tubes, self.share_cost)
        self.intercept_ = float(np.mean(targets - kernel @ coef))
        return coef

    def _criterion(self, bags: Bags, scores: np.ndarray) -> float:
        return share_error_of(bags, scores)
