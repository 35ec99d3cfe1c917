"""Inverse calibration (Rüping, 2010)."""

from typing import Any, ClassVar

import numpy as np
from scipy.special import logit

from bagwise._support.settings import NOT_NEGATIVE, POSITIVE, one_of
from bagwise.bags import Observations
from bagwise.functions.kernels import EXPONENTIAL, require_bag_kernels
from bagwise.functions.nystroem import Nystroem
from bagwise.methods.kernel_machine import RANK, ByGamma, Expansions, KernelMachine
from bagwise.metrics import share_error_of
from bagwise.solvers.svr import solve_svr, solve_svr_by_cvxpy


class InvCal(KernelMachine):
    """Minimise  ½‖w‖² + C_p Σ_bags max(0, |mean of f in the bag − logit p| − ε / (p (1 − p))).

    Here f = ⟨w, φ(x)⟩ + b for the kernel exp(−γ‖x − x′‖), and p is the bag's share, kept at least
    1 / (number of rows) away from 0 and 1. As in the program behind Table S1, b is then set to the
    bags' mean residual. Memory is quadratic in the number of bags, not in the number of rows.

    Parameters
    ----------
    share_cost : float, default=1.0
        C_p, the weight of the errors in the bags' shares, relative to the norm of f.
    epsilon : float, default=0.01
        ε, the error in a share below which there is no loss.
    gamma : float or "scale", default=0.1
        γ in the kernel. "scale" is 1 / (the number of columns × the variance of the scaled X).
    rank : int, optional
        Use a Nyström approximation on this many random rows. Time and memory then grow in
        proportion to the rows, not to their square.
    scaling : "standard", "rank" or None, default="standard"
        Standardise each column on the training rows, or map it to normal scores by rank.
    solver : "smo" or "cvxpy", default="smo"
        "smo" is sequential minimal optimisation. "cvxpy" solves the same dual problem with that
        package, as the authors did with CVX, and is far slower.
    random_state : int, RandomState or None, default=None
        The random seed for the rows of the Nyström approximation.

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
        "solver": one_of("smo", "cvxpy"),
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
        solver: str = "smo",
        random_state: Any = None,
    ) -> None:
        self.share_cost = share_cost
        self.epsilon = epsilon
        self.gamma = gamma
        self.rank = rank
        self.scaling = scaling
        self.solver = solver
        self.random_state = random_state

    def _expansions(
        self, rows: np.ndarray, centres: np.ndarray, bags: Observations, by_gamma: ByGamma
    ) -> Expansions:
        if self.rank is None:
            kernels = self._kernel.group_means(rows, bags.index, list(by_gamma))
            for kernel, models in zip(kernels, by_gamma.values(), strict=True):
                for model in models:
                    coef, offset = model._regress(kernel, bags)
                    yield model, {"dual_coef_": (coef / bags.sizes)[bags.index], **offset}
            return
        require_bag_kernels(len(bags), 1)
        for gamma, models in by_gamma.items():
            nystroem = Nystroem.on(centres, self._kernel, gamma)
            means = bags.sums(nystroem.features(rows)) / bags.sizes[:, None]
            kernel = means @ means.T
            for model in models:
                coef, offset = model._regress(kernel, bags)
                yield model, {"dual_coef_": nystroem.basis @ (coef @ means), **offset}

    def _regress(
        self, kernel: np.ndarray, bags: Observations
    ) -> tuple[np.ndarray, dict[str, float]]:
        """Fit a support vector regression of the logits of the shares, with one point for each bag.

        Return each bag's dual coefficient, and the intercept as a fitted attribute.
        """
        least_share = 1 / len(bags.index)
        shares = bags.shares.clip(least_share, 1 - least_share)
        targets, tube_widths = logit(shares), self.epsilon / (shares * (1 - shares))
        solve = solve_svr_by_cvxpy if self.solver == "cvxpy" else solve_svr
        coef = solve(kernel, targets, tube_widths, self.share_cost)
        return coef, {"intercept_": float(np.mean(targets - kernel @ coef))}

    def _criterion(self, bags: Observations, scores: np.ndarray) -> float:
        return share_error_of(bags, scores)
