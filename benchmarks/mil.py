"""SVR-SVM's speed: one fit on Elephant against cvxpy, one on Musk2, and the whole study."""

import json
import warnings
from pathlib import Path
from typing import Any

import cvxpy as cp
import numpy as np
from sklearn.metrics.pairwise import rbf_kernel

from bagwise import SVRSVM
from bagwise.objectives.likelihood_ratio import bag_targets
from benchmarks.common import Verdicts, fetched, timed
from studies.datasets.canonical import read_table

ACCURACY = 1e-3
TIME_LIMIT = 30  # seconds, for one try of one solver
# Each solver's names for its tolerances, and for its time limit.
SOLVERS = {
    "CLARABEL": (("tol_gap_abs", "tol_gap_rel", "tol_feas"), "time_limit"),
    "HIGHS": (("primal_feasibility_tolerance", "dual_feasibility_tolerance"), "time_limit"),
    "OSQP": (("eps_abs", "eps_rel"), "time_limit"),
    "SCS": (("eps_abs", "eps_rel"), "time_limit_secs"),
}
TOLERANCES = (1e-1, 1e-2, 1e-3, 1e-4, 1e-5)


def svr_svm() -> Verdicts:
    X, y, bags = _load("elephant")
    model, ours = timed(lambda: SVRSVM(tol=ACCURACY).fit(X, y, bags), repeats=5)
    print(f"  bagwise, the whole fit: {ours:.3f} s")
    rival = _Dual(model, y, bags)
    reached = rival.objective(model.dual_coef_, model.intercept_ + model.threshold_)
    excess = reached / rival.optimum - 1
    yield f"{excess:.1e} above cvxpy's optimum (target: {ACCURACY:g})", abs(excess) <= ACCURACY
    seconds = {name: rival.race(name) for name in SOLVERS if name in cp.installed_solvers()}
    fastest = min(seconds, key=seconds.__getitem__)
    ratio = seconds[fastest] / ours
    yield f"{ratio:.0f} times faster than {fastest} on Elephant (target: 10)", 10 <= ratio < np.inf

    musk2 = _load("musk2")
    _, ours = timed(lambda: SVRSVM().fit(*musk2), repeats=3)
    yield f"one fit on Musk2 takes {ours:.2f} s (target: 3)", ours <= 3

    record = Path("results/mil/provenance.json")
    record = record if record.exists() else Path("results/reference/mil/provenance.json")
    minutes = json.loads(record.read_text(encoding="utf-8"))["core_minutes"]
    yield f"the study took {minutes:.1f} core-minutes, by {record} (target: 60)", minutes <= 60


def _load(name: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    table = read_table(fetched(f"mil/{name}.csv"))
    return table.one_hot(), table.labels, table.columns["bag"].to_numpy(dtype=int)


class _Dual:
    """Stage 1 alone, for cvxpy, which is handed the kernel and picks its tolerance in hindsight."""

    def __init__(self, model: SVRSVM, y: np.ndarray, bags: np.ndarray) -> None:
        self.cost, self.epsilon, self.inside = model.cost, model.epsilon, y == 1
        self.kernel = rbf_kernel(model.centres_, gamma=model.gamma_)
        _, self.groups, sizes = np.unique(bags[y == 1], return_inverse=True, return_counts=True)
        self.totals = bag_targets(sizes, model.beta, model.delta)
        self.optimum = self.objective(*self.solve("OSQP", eps_abs=1e-7, eps_rel=1e-7))

    def race(self, solver: str) -> float:
        """The seconds of the loosest tolerance at which the model is as good as ours must be."""
        names, limit = SOLVERS[solver]
        for tolerance in TOLERANCES:
            options = {**dict.fromkeys(names, tolerance), limit: TIME_LIMIT}
            try:
                found, seconds = timed(lambda options=options: self.solve(solver, **options))
            except cp.SolverError:
                continue
            if self.objective(*found) <= (1 + ACCURACY) * self.optimum:
                print(f"  {solver}, at a tolerance of {tolerance:g}: {seconds:.2f} s")
                return seconds
            if seconds > TIME_LIMIT:
                break
        print(f"  {solver}: not accurate enough within {TIME_LIMIT} s")
        return np.inf

    def solve(self, solver: str, **options: Any) -> tuple[np.ndarray, float]:
        coef = cp.Variable(len(self.kernel), bounds=[-self.cost, self.cost])
        eta = cp.Variable(len(self.totals), nonneg=True)
        tube = cp.sum(coef[self.inside]) + cp.norm1(coef[~self.inside])
        norm = cp.quad_form(coef, self.kernel, assume_PSD=True)
        balance = cp.sum(coef) == 0  # its multiplier is the offset
        problem = cp.Problem(
            cp.Minimize(norm / 2 + self.epsilon * tube - self.totals @ eta),
            [balance, eta[self.groups] <= coef[self.inside]],
        )
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # "may be inaccurate"
            problem.solve(solver, **options)
        if coef.value is None or balance.dual_value is None:
            raise cp.SolverError(problem.status)
        return coef.value, float(balance.dual_value)

    def objective(self, coef: np.ndarray, offset: float) -> float:
        """The primal, with the targets eliminated."""
        product = self.kernel @ coef
        reach = product[self.inside] + offset + self.epsilon
        loss = (np.abs(product[~self.inside] + offset) - self.epsilon).clip(0).sum()
        loss += (-reach).clip(0).sum()
        loss += (self.totals - np.bincount(self.groups, reach.clip(0))).clip(0).sum()
        return float(coef @ product / 2 + self.cost * loss)
