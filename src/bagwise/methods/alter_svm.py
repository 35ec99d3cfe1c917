"""The alternating proportion SVM (Yu, Liu, Kumar, Jebara and Chang, 2013)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from sklearn.utils import check_random_state

from bagwise._support.by_key import grouped
from bagwise._support.settings import POSITIVE, whole_from
from bagwise.bags import Observations
from bagwise.functions.kernels import EXPONENTIAL
from bagwise.methods.kernel_machine import ByGamma, Expansions, KernelMachine
from bagwise.metrics import share_error_of
from bagwise.objectives.relabel import best_labels
from bagwise.solvers.smo import SVM

FIRST_FRACTION = 1e-4
GROWTH = 1.5
LEAST_PROGRESS = 0.01
MAX_ROUNDS = 100


class AlterSVM(KernelMachine):
    """Minimise  ½‖w‖² + C Σ hinge(yᵢ, f(xᵢ)) + C_p Σ_bags size × |share of y − share|.

    Here f = ⟨w, φ(x)⟩ + b for the kernel exp(−γ‖x − x′‖), and the rows' labels y are unknowns too.
    From a random half of them positive, the fit alternates an SVM with the best labels for it,
    while the cost grows in stages from C / 10,000 to C. It finds a local minimum, which depends
    much on the start.

    Parameters
    ----------
    cost : float, default=1.0
        C, the cost of a row's hinge loss.
    share_cost : float, default=10.0
        C_p, the cost of each row by which the labels miss a bag's count.
    gamma : float or "scale", default=0.1
        γ. "scale" is 1 / (columns × variance of the scaled X).
    scaling : "standard", "rank" or None, default="standard"
        Standardise each column on the training rows, or map it to normal scores by rank.
    n_init : int, default=1
        The number of random starts. The one with the least objective is kept.
    random_state : int, RandomState or None, default=None
        Seeds the starts.

    Attributes
    ----------
    centres_, dual_coef_, intercept_, gamma_
        f(x) = Σ dual_coef_[i] k(centres_[i], x) + intercept_, for scaled x.
    labels_ : array of 0 and 1
        The labels found for the training rows.
    objective_ : float
        The value reached.
    """

    default_grid: ClassVar = {
        "gamma": (1.0, 0.1, 0.01),
        "cost": (0.1, 1.0, 10.0),
        "share_cost": (1.0, 10.0, 100.0),
    }
    _kernel = EXPONENTIAL
    _shared = frozenset(default_grid)
    _allowed: ClassVar = {
        **KernelMachine._allowed,
        "cost": POSITIVE,
        "share_cost": POSITIVE,
        "n_init": whole_from(1),
    }

    labels_: np.ndarray
    objective_: float

    def __init__(
        self,
        *,
        cost: float = 1.0,
        share_cost: float = 10.0,
        gamma: float | str = 0.1,
        scaling: str | None = "standard",
        n_init: int = 1,
        random_state: Any = None,
    ) -> None:
        self.cost = cost
        self.share_cost = share_cost
        self.gamma = gamma
        self.scaling = scaling
        self.n_init = n_init
        self.random_state = random_state

    def _expansions(
        self, rows: np.ndarray, centres: np.ndarray, bags: Observations, by_gamma: ByGamma
    ) -> Expansions:
        random, n_rows = check_random_state(self.random_state), len(rows)
        starts = [
            np.where(random.permutation(n_rows) < n_rows // 2, np.float32(1), np.float32(-1))
            for _ in range(self.n_init)
        ]
        kernels = self._kernel.matrices(rows, list(by_gamma))
        for kernel, models in zip(kernels, by_gamma.values(), strict=True):
            for cost, peers in grouped(models, lambda model: model.cost).items():
                share_costs = [model.share_cost for model in peers]
                runs = [
                    run
                    for start in starts
                    for run in _anneal(kernel, bags, start, cost, share_costs)
                ]
                yield from ((model, _best(runs, model.share_cost)) for model in peers)

    def _criterion(self, bags: Observations, scores: np.ndarray) -> float:
        return share_error_of(bags, scores)


@dataclass
class _Run:
    """The state of all the values of C_p that have so far chosen the same labels.

    C_p acts on the SVM only through the labels, so they need one fit between them.
    """

    svm: SVM
    labels: np.ndarray
    objectives: dict[float, float]  # by C_p


def _best(runs: Sequence[_Run], share_cost: float) -> dict[str, Any]:
    best = min(runs, key=lambda run: run.objectives.get(share_cost, np.inf))
    return {
        "dual_coef_": best.svm.coef,
        "intercept_": best.svm.offset,
        "labels_": (best.labels > 0).astype(int),
        "objective_": best.objectives[share_cost],
    }


def _anneal(
    kernel: np.ndarray,
    bags: Observations,
    labels: np.ndarray,
    cost: float,
    share_costs: Sequence[float],
) -> list[_Run]:
    runs = [_Run(SVM.zero(len(labels)), labels, dict.fromkeys(share_costs, np.inf))]
    stage_cost = FIRST_FRACTION * cost
    while stage_cost < cost:
        stage_cost = min(GROWTH * stage_cost, cost)
        runs = [ended for run in runs for ended in _stage(kernel, bags, run, stage_cost)]
    return runs


def _stage(kernel: np.ndarray, bags: Observations, start: _Run, cost: float) -> Iterator[_Run]:
    """Alternate at one cost until each C_p has settled. A run splits where they part ways."""
    waiting = [(_Run(start.svm, start.labels, dict.fromkeys(start.objectives, np.inf)), 1)]
    while waiting:
        run, rounds = waiting.pop()
        if run.labels.min() < run.labels.max():  # with one class left, the last model stays
            run.svm.solve(kernel, run.labels, cost)
        choices = best_labels(run.svm.scores, bags, cost, run.objectives)
        current = run.labels.tobytes()
        branches: dict[tuple[bytes, bool], _Run] = {}
        for share_cost, (labels, miss) in zip(run.objectives, choices, strict=True):
            objective, chosen = run.svm.objective(labels, cost) + miss, labels.tobytes()
            settled = (
                chosen == current
                or abs(run.objectives[share_cost] - objective) < LEAST_PROGRESS
                or rounds == MAX_ROUNDS
            )
            key = (chosen, settled)
            if key not in branches:
                branches[key] = _Run(run.svm.copy() if branches else run.svm, labels, {})
            branches[key].objectives[share_cost] = objective
        for (_, settled), branch in branches.items():
            if settled:
                yield branch
            else:
                waiting.append((branch, rounds + 1))
