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

# Annealing starts from this fraction of C, and multiplies the cost by `COST_GROWTH` at each stage.
INITIAL_COST_FRACTION = 1e-4
COST_GROWTH = 1.5
OBJECTIVE_TOLERANCE = 0.01  # a stage ends when a round changes the objective by less than this
MAX_ROUNDS = 100  # of alternation, in each stage


class AlterSVM(KernelMachine):
    """Minimise  ½‖w‖² + C Σ hinge(yᵢ, f(xᵢ)) + C_p Σ_bags size × |share of y − share|.

    Here f = ⟨w, φ(x)⟩ + b for the kernel exp(−γ‖x − x′‖), and the rows' labels y are unknowns too.
    The fit starts by labelling a random half of the rows positive. It then alternates between
    fitting an SVM to the labels and choosing the best labels for that SVM, while the cost is
    annealed from about C / 10,000 up to C. It finds a local minimum, which depends strongly on the
    starting labels.

    Parameters
    ----------
    cost : float, default=1.0
        C, the cost of a row's hinge loss.
    share_cost : float, default=10.0
        C_p, the cost for each unit of difference between a bag's positive labels and its count.
    gamma : float or "scale", default=0.1
        γ in the kernel. "scale" is 1 / (the number of columns × the variance of the scaled X).
    scaling : "standard", "rank" or None, default="standard"
        Standardise each column on the training rows, or map it to normal scores by rank.
    n_init : int, default=1
        The number of random starts. The one with the least objective is kept.
    random_state : int, RandomState or None, default=None
        The random seed for the starting labels.

    Attributes
    ----------
    centres_, dual_coef_, intercept_, gamma_
        f(x) = Σ dual_coef_[i] k(centres_[i], x) + intercept_, for scaled x.
    labels_ : array of 0 and 1
        The labels found for the training rows.
    objective_ : float
        The final value of the objective.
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
            for cost, same_cost in grouped(models, lambda model: model.cost).items():
                share_costs = [model.share_cost for model in same_cost]
                runs = [
                    run
                    for start in starts
                    for run in _anneal(kernel, bags, start, cost, share_costs)
                ]
                yield from ((model, _best(runs, model.share_cost)) for model in same_cost)

    def _criterion(self, bags: Observations, scores: np.ndarray) -> float:
        return share_error_of(bags, scores)


@dataclass
class _Run:
    """The SVM and labels that are common to all values of C_p with the same labels so far.

    C_p affects the SVM only through the labels, so one fit of the SVM serves all those values.
    """

    svm: SVM
    labels: np.ndarray
    objectives: dict[float, float]  # by C_p


def _best(runs: Sequence[_Run], share_cost: float) -> dict[str, Any]:
    """The fitted attributes of the run that has the least objective for this C_p."""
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
    """Raise the cost in stages to C, and alternate until convergence at each stage."""
    runs = [_Run(SVM.zero(len(labels)), labels, dict.fromkeys(share_costs, np.inf))]
    stage_cost = INITIAL_COST_FRACTION * cost
    while stage_cost < cost:
        stage_cost = min(COST_GROWTH * stage_cost, cost)
        runs = [result for run in runs for result in _alternate(kernel, bags, run, stage_cost)]
    return runs


def _alternate(kernel: np.ndarray, bags: Observations, start: _Run, cost: float) -> Iterator[_Run]:
    """Alternate SVM and label steps at one cost, until they converge for every value of C_p.

    If two values of C_p choose different labels, or only one has converged, the run is split.
    """
    pending = [(_Run(start.svm, start.labels, dict.fromkeys(start.objectives, np.inf)), 1)]
    while pending:
        run, rounds = pending.pop()
        if run.labels.min() < run.labels.max():  # with only one class, keep the previous SVM
            run.svm.solve(kernel, run.labels, cost)
        choices = best_labels(run.svm.scores, bags, cost, run.objectives)
        current = run.labels.tobytes()
        branches: dict[tuple[bytes, bool], _Run] = {}
        for share_cost, (labels, share_loss) in zip(run.objectives, choices, strict=True):
            objective, chosen = run.svm.objective(labels, cost) + share_loss, labels.tobytes()
            converged = (
                chosen == current
                or abs(run.objectives[share_cost] - objective) < OBJECTIVE_TOLERANCE
                or rounds == MAX_ROUNDS
            )
            key = (chosen, converged)
            if key not in branches:
                branches[key] = _Run(run.svm.copy() if branches else run.svm, labels, {})
            branches[key].objectives[share_cost] = objective
        for (_, converged), branch in branches.items():
            if converged:
                yield branch
            else:
                pending.append((branch, rounds + 1))
