"""The set-kernel SVM, a baseline for multiple-instance learning."""

from typing import Any, ClassVar

import numpy as np

from bagwise.bags import BagLabels
from bagwise.methods.kernel_machine import ByGamma, Expansions
from bagwise.methods.multiple_instance import GAMMA_FACTORS, MultipleInstanceMachine
from bagwise.solvers.balanced_svm import solve_balanced_svm


class SetKernelSVM(MultipleInstanceMachine):
    """An SVM on whole bags, whose kernel is the mean of the rows' kernel over all pairs of rows.

    It minimises  ½‖w‖² + C Σ_bags hinge(label, mean of f in the bag),  with the two classes
    weighted equally. A bag's score is the mean of its rows' scores.

    Parameters
    ----------
    cost : float, default=10
        C, the weight of the hinge loss.
    gamma, gamma_factor, scaling, random_state
        As for `SVRSVM`.
    """

    default_grid: ClassVar = {"gamma_factor": GAMMA_FACTORS, "cost": (10.0, 1.0, 100.0, 1000.0)}
    _shared = frozenset({*default_grid, "gamma"})

    def __init__(
        self,
        *,
        cost: float = 10.0,
        gamma: float | str = "scale",
        gamma_factor: float = 1.0,
        scaling: str | None = "standard",
        random_state: Any = None,
    ) -> None:
        self.cost, self.gamma, self.gamma_factor = cost, gamma, gamma_factor
        self.scaling, self.random_state = scaling, random_state

    def _expansions(
        self, rows: np.ndarray, centres: np.ndarray, bags: BagLabels, by_gamma: ByGamma
    ) -> Expansions:
        kernels = self._kernel.group_means(rows, bags.index, list(by_gamma))
        for kernel, models in zip(kernels, by_gamma.values(), strict=True):
            for model in models:
                coef, offset = solve_balanced_svm(kernel, bags.positive, model.cost)
                yield model, {"dual_coef_": (coef / bags.sizes)[bags.index], "intercept_": offset}

    def _pool(self, scores: np.ndarray, index: np.ndarray) -> np.ndarray:
        return np.bincount(index, scores) / np.bincount(index)
