"""mi-SVM (Andrews, Tsochantaridis and Hofmann, 2002), a baseline for multiple-instance learning."""

from typing import Any, ClassVar

import numpy as np

from bagwise.bags import BagLabels
from bagwise.methods.kernel_machine import ByGamma, Expansions
from bagwise.methods.multiple_instance import GAMMA_FACTORS, MultipleInstanceMachine, require_kernel
from bagwise.solvers.smo import SVM

MAX_ROUNDS = 50


class MiSVM(MultipleInstanceMachine):
    """mi-SVM, which imputes the labels of the rows in positive bags while it fits an SVM.

    It minimises  ½‖w‖² + C Σ hinge(yᵢ, f(xᵢ))  over f and those labels, such that each positive bag
    has at least one positive row. Every row starts with the label of its bag. The fit then
    alternates between training the SVM and relabelling the rows, and finds a local minimum. A bag's
    score is the maximum of its rows' scores.

    Parameters
    ----------
    cost : float, default=1
        C, the weight of the hinge loss.
    gamma, gamma_factor, scaling, random_state
        As for `SVRSVM`.

    Attributes
    ----------
    labels_ : array of shape (n_rows,)
        The imputed labels of the training rows.
    witness_rate_ : float
        The fraction of the rows in positive training bags that are predicted to be positive.
    """

    default_grid: ClassVar = {"gamma_factor": GAMMA_FACTORS, "cost": (1.0, 0.1, 10.0, 100.0)}
    _shared = frozenset({*default_grid, "gamma"})

    labels_: np.ndarray
    witness_rate_: float

    def __init__(
        self,
        *,
        cost: float = 1.0,
        gamma: float | str = "scale",
        gamma_factor: float = 1.0,
        scaling: str | None = "standard",
        random_state: Any = None,
    ) -> None:
        self.cost = cost
        self.gamma = gamma
        self.gamma_factor = gamma_factor
        self.scaling = scaling
        self.random_state = random_state

    def _expansions(
        self, rows: np.ndarray, centres: np.ndarray, bags: BagLabels, by_gamma: ByGamma
    ) -> Expansions:
        require_kernel(len(rows), len(by_gamma))
        kernels = self._kernel.matrices(rows, list(by_gamma))
        for kernel, models in zip(kernels, by_gamma.values(), strict=True):
            yield from ((model, model._alternate(kernel, bags)) for model in models)

    def _alternate(self, kernel: np.ndarray, bags: BagLabels) -> dict[str, Any]:
        inside = bags.positive[bags.index]
        svm, positive = SVM.zero(len(kernel)), inside
        for _ in range(MAX_ROUNDS):
            svm.solve(kernel, np.where(positive, 1, -1), float(self.cost))
            scores, before = svm.scores, positive
            is_top = scores == self._pool(scores, bags.index)[bags.index]
            positive = inside & ((scores > 0) | is_top)
            if np.array_equal(positive, before):
                break
        return {
            "dual_coef_": svm.coef,
            "intercept_": float(svm.offset),
            "labels_": positive.astype(int),
            "witness_rate_": float(np.mean(scores[inside] > 0)),
        }

    def _pool(self, scores: np.ndarray, index: np.ndarray) -> np.ndarray:
        tops = np.full(index.max() + 1, -np.inf)
        np.maximum.at(tops, index, scores)
        return tops
