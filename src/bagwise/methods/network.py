"""A two-layer network on the corrected risk (Scott and Zhang, 2020)."""

from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils import check_random_state

from bagwise._support.memory import require_memory
from bagwise._support.settings import POSITIVE, whole_from
from bagwise.bags import Observations
from bagwise.bounds import network_constants
from bagwise.methods.base import BagClassifier, Fitted
from bagwise.methods.risk_settings import RISK_SETTINGS, training_risk
from bagwise.metrics import corrected_risk_of
from bagwise.solvers import relu


class LMMCMNetwork(BagClassifier):
    """A two-layer ReLU network with bounded weights, trained on the corrected risk of `LMMCM`.

    The score is  f(x) = Σⱼ vⱼ max(⟨uⱼ, x⟩ + bⱼ, 0),  where each hidden unit has ‖(uⱼ, bⱼ)‖ ≤ 1 and
    |vⱼ| ≤ norm / width. Time and memory are proportional to the number of rows. The fit finds a
    local minimum from a random start.

    Parameters
    ----------
    norm : float, default=2
        The bound on Σ |vⱼ|. Larger values fit the bags more closely.
    width : int, default=32
        The number of hidden units.
    loss, pairing, weights, merging, block_size
        As for `LMMCM`. The network's weights are bounded, so every loss has a minimum.
    scaling : {"standard", "rank"} or None, default="standard"
        "standard" standardises each column on the training rows, and "rank" maps it to normal
        scores. None leaves the columns as they are.
    n_steps : int, default=100
        The number of steps of projected gradient descent. Each step uses all rows.
    random_state : int, RandomState or None, default=None
        The random seed for the initial weights, and for random pairing.

    Attributes
    ----------
    hidden_coef_, hidden_intercept_, output_coef_ : arrays
        The weights u (with a column for each unit), b and v, which apply to the scaled features.
    max_score_, complexity_ : float
        The constants A and B that `deviation_bound` takes. They hold for rows whose norm is at most
        the largest norm of a training row.
    """

    default_grid: ClassVar = {"norm": (0.5, 1.0, 2.0, 4.0, 8.0, 16.0)}
    _shared = frozenset({"norm"})
    _allowed: ClassVar = {
        **BagClassifier._allowed,
        **RISK_SETTINGS,
        "norm": POSITIVE,
        "width": whole_from(2),
        "n_steps": whole_from(1),
    }

    hidden_coef_: np.ndarray
    hidden_intercept_: np.ndarray
    output_coef_: np.ndarray
    max_score_: float
    complexity_: float

    def __init__(
        self,
        *,
        norm: float = 2.0,
        width: int = 32,
        loss: str = "logistic",
        pairing: str = "optimal",
        weights: str = "optimal",
        merging: str | None = None,
        block_size: int = 4,
        scaling: str | None = "standard",
        n_steps: int = 100,
        random_state: Any = None,
    ) -> None:
        self.norm = norm
        self.width = width
        self.loss = loss
        self.pairing = pairing
        self.weights = weights
        self.merging = merging
        self.block_size = block_size
        self.scaling = scaling
        self.n_steps = n_steps
        self.random_state = random_state

    def _fit_path(
        self, rows: np.ndarray, bags: Observations, path: Sequence[Self]
    ) -> Iterator[Fitted]:
        require_memory(
            len(rows) * (4 * rows.shape[1] + 5 * self.width),
            f"A width of {self.width:,} on {len(rows):,} rows",
            "Lower the width.",
        )
        risk = training_risk(self, bags)
        extended = np.ones((len(rows), rows.shape[1] + 1), dtype=np.float32)
        extended[:, :-1] = rows
        largest_norm = np.sqrt(1 + np.einsum("ij,ij->i", rows, rows).max())
        random = check_random_state(self.random_state)
        start = relu.random_start(extended.shape[1], self.width, random)
        for model in path:
            factor = model.norm / self.width
            weights, _ = relu.minimise(extended, factor, risk, start, self.n_steps)
            bounds = network_constants(
                np.full(self.width, factor), np.ones(self.width), largest_norm
            )
            yield {
                "hidden_coef_": weights[:-2],
                "hidden_intercept_": weights[-2],
                "output_coef_": factor * weights[-1],
                "max_score_": bounds[0],
                "complexity_": bounds[1],
            }

    def _decide(self, models: Sequence[Self], rows: np.ndarray) -> np.ndarray:
        return np.array([model._scores(rows) for model in models])

    def _scores(self, rows: np.ndarray) -> np.ndarray:
        return np.maximum(rows @ self.hidden_coef_ + self.hidden_intercept_, 0) @ self.output_coef_

    def _criterion(self, bags: Observations, scores: np.ndarray) -> float:
        return corrected_risk_of(bags, scores)
