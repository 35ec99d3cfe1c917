"""Convex multiple-instance learning by likelihood ratio (Li and Sminchisescu, 2010)."""

from typing import Any, ClassVar

import numpy as np

from bagwise._support.by_key import grouped
from bagwise._support.settings import NOT_NEGATIVE, POSITIVE, Allowed
from bagwise.bags import BagLabels
from bagwise.methods.kernel_machine import ByGamma, Expansions
from bagwise.methods.multiple_instance import GAMMA_FACTORS, MultipleInstanceMachine, require_kernel
from bagwise.objectives.likelihood_ratio import bag_targets, project, ranked, ranks
from bagwise.solvers.balanced_svm import solve_balanced_svm
from bagwise.solvers.group_svr import solve_group_svr, working_bytes

PROBABILITY = Allowed(
    "a number between 0 and 1", lambda value: POSITIVE.accepts(value) and value < 1
)


class SVRSVM(MultipleInstanceMachine):
    """Minimise  ½‖w‖² + C Σ max(0, |f(xᵢ) − yᵢ| − ε)  over f and the targets y, then classify bags.

    A bag is positive if any of its rows is. Here f = ⟨w, φ(x)⟩ + b, for the kernel
    exp(−γ‖x − x′‖²), estimates a row's likelihood ratio. The targets are 0 in a negative bag. In a
    positive bag they are at least 0 and sum to at least D, which the ratios of negative rows
    seldom reach. The problem is convex. A linear SVM then classifies each bag by its sorted ratios.

    Parameters
    ----------
    cost : float, default=1.0
        C, the weight of the regression's loss.
    bag_cost : float, default=1.0
        The weight of the hinge loss in the linear SVM. The two classes have equal total weight.
    epsilon : float, default=0.1
        ε, the error in a row's target below which there is no loss.
    gamma : float or "scale", default="scale"
        γ in the kernel. "scale" is 1 / (the number of columns × the variance of the scaled X).
    gamma_factor : float, default=1.0
        Multiplies γ, so that one grid around "scale" suits any number of columns.
    beta, delta : float, default=2.0 and 0.05
        β and δ of the paper's Theorem 1, which gives D. Lowering either raises D.
    scaling : "standard", "rank" or None, default="standard"
        Standardise each column on the training rows, or map it to normal scores by rank.
    tol : float, default=1e-3
        The solver stops when the duality gap, relative to the objective, is below this.
    random_state : int, RandomState or None, default=None
        Has no effect: the fit is not random.

    Attributes
    ----------
    centres_, dual_coef_, intercept_, gamma_
        A row's score is Σ dual_coef_[i] k(centres_[i], x) + intercept_, for scaled x.
    threshold_ : float
        The ratio above which a row is positive. A row's ratio f is its score plus this.
    bag_coef_, bag_intercept_
        A bag's score is bag_coef_ · its ratios + bag_intercept_. The ratios are in decreasing
        order, and are cut or padded with zeros to the size of the largest training bag.
    witness_rate_ : float
        The share of the rows in positive training bags that are classified positive.
    targets_ : array of shape (n_rows,)
        The targets y of the training rows.
    objective_ : float
        The final value of the objective.
    """

    default_grid: ClassVar = {
        "gamma_factor": GAMMA_FACTORS,
        "cost": (1.0, 0.1, 10.0),
        "bag_cost": (1.0, 0.1, 10.0),
    }
    _shared = frozenset({*default_grid, "gamma", "epsilon"})
    _allowed: ClassVar = {
        **MultipleInstanceMachine._allowed,
        "bag_cost": POSITIVE,
        "epsilon": NOT_NEGATIVE,
        "beta": POSITIVE,
        "delta": PROBABILITY,
        "tol": POSITIVE,
    }

    threshold_: float
    bag_coef_: np.ndarray
    bag_intercept_: float
    witness_rate_: float
    targets_: np.ndarray
    objective_: float

    def __init__(
        self,
        *,
        cost: float = 1.0,
        bag_cost: float = 1.0,
        epsilon: float = 0.1,
        gamma: float | str = "scale",
        gamma_factor: float = 1.0,
        beta: float = 2.0,
        delta: float = 0.05,
        scaling: str | None = "standard",
        tol: float = 1e-3,
        random_state: Any = None,
    ) -> None:
        self.cost = cost
        self.bag_cost = bag_cost
        self.epsilon = epsilon
        self.gamma = gamma
        self.gamma_factor = gamma_factor
        self.beta = beta
        self.delta = delta
        self.scaling = scaling
        self.tol = tol
        self.random_state = random_state

    def _expansions(
        self, rows: np.ndarray, centres: np.ndarray, bags: BagLabels, by_gamma: ByGamma
    ) -> Expansions:
        positive = bags.positive
        inside = positive[bags.index]
        groups = np.where(positive, np.cumsum(positive) - 1, -1)[bags.index]
        totals = bag_targets(bags.sizes[positive], self.beta, self.delta)
        bag_stage_bytes = 8 * len(bags) * (len(bags) + 3 * int(bags.sizes.max()))
        require_kernel(
            len(rows), len(by_gamma), max(working_bytes(len(rows), len(totals)), bag_stage_bytes)
        )
        kernels = self._kernel.matrices(rows, list(by_gamma))
        for kernel, group in zip(kernels, by_gamma.values(), strict=True):
            for (cost, epsilon), peers in grouped(group, lambda m: (m.cost, m.epsilon)).items():
                solution = solve_group_svr(kernel, groups, totals, cost, epsilon, self.tol)
                ratios, targets = solution.values, np.zeros(len(rows))
                targets[inside] = project(ratios[inside], groups[inside], totals)
                table = ranked(ratios, bags.index)
                for model in peers:
                    coef, offset, threshold = model._classify_bags(table, bags, ratios[~inside])
                    fitted = {
                        "dual_coef_": solution.coef,
                        "intercept_": solution.offset - threshold,
                        "threshold_": threshold,
                        "bag_coef_": coef,
                        "bag_intercept_": offset,
                        "witness_rate_": float(np.mean(ratios[inside] > threshold)),
                        "targets_": targets,
                        "objective_": solution.primal,
                    }
                    yield model, fitted

    def _classify_bags(
        self, table: np.ndarray, bags: BagLabels, negative_ratios: np.ndarray
    ) -> tuple[np.ndarray, float, float]:
        """Fit the linear SVM on the sorted ratios, and derive the threshold for rows from it.

        The threshold is the ratio at which a bag of the median size, all of whose rows have that
        ratio, turns positive. It is kept above half the rows of negative bags, which are all
        negative, and below the top row of half the positive bags, which is positive.
        """
        by_bag, offset = solve_balanced_svm(table @ table.T, bags.positive, self.bag_cost)
        coef = by_bag @ table
        low, high = sorted([np.median(negative_ratios), np.median(table[bags.positive, 0])])
        slope = coef[: int(np.median(bags.sizes))].sum()
        turn = -offset / slope if slope > 0 else (low + high) / 2
        return coef, offset, float(np.clip(turn, low, high))

    def _pool(self, scores: np.ndarray, index: np.ndarray) -> np.ndarray:
        weights = np.append(self.bag_coef_, 0).take(ranks(scores, index), mode="clip")
        return np.bincount(index, weights * (scores + self.threshold_)) + self.bag_intercept_
