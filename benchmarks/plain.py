"""The methods written the plain way, in float64 on SciPy and scikit-learn, with no bagwise code.

They are given every easy saving: one kernel for each fold and γ, exact gradients, no input checks,
and no refit when the labels did not change.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import product

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit
from sklearn import config_context
from sklearn.metrics.pairwise import euclidean_distances, rbf_kernel
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

Grid = Mapping[str, Sequence[float]]
# (rows, their shares, their bags, new rows, grid, seed) → the new rows' scores at each grid point
Method = Callable[[np.ndarray, np.ndarray, np.ndarray, np.ndarray, Grid, int], Iterator[np.ndarray]]
Criterion = Callable[[np.ndarray, np.ndarray, np.ndarray], float]


def cross_validated(
    method: Method,
    criterion: Criterion,
    grid: Grid,
    data: tuple[np.ndarray, np.ndarray, np.ndarray],
    folds: Iterable[tuple[np.ndarray, np.ndarray]],
    X_test: np.ndarray,
    seed: int,
) -> np.ndarray:
    """Choose settings, refit, and score the test rows."""
    X, shares, bags = data

    def scores(train: np.ndarray, new: np.ndarray, grid: Grid) -> Iterator[np.ndarray]:
        scale = StandardScaler().fit(X[train]).transform
        return method(scale(X[train]), shares[train], bags[train], scale(new), grid, seed)

    losses = [
        [criterion(shares[valid], bags[valid], t) for t in scores(train, X[valid], grid)]
        for train, valid in folds
    ]
    best = list(product(*grid.values()))[np.nanmean(losses, axis=0).round(12).argmin()]
    chosen = {name: [value] for name, value in zip(grid, best, strict=True)}
    return next(scores(np.arange(len(X)), X_test, chosen))


def lmmcm(
    X: np.ndarray, shares: np.ndarray, bags: np.ndarray, new: np.ndarray, grid: Grid, seed: int
) -> Iterator[np.ndarray]:
    gamma = 1 / (X.shape[1] * X.var())
    kernel, cross = rbf_kernel(X, gamma=gamma), rbf_kernel(new, X, gamma=gamma)
    plus, minus = loss_weights(shares, bags)

    def objective(coef: np.ndarray, penalty: float) -> tuple[float, np.ndarray]:
        t = kernel @ coef
        value = plus @ np.logaddexp(0, -t) + minus @ np.logaddexp(0, t) + penalty * coef @ t
        return value, kernel @ (minus * expit(t) - plus * expit(-t) + 2 * penalty * coef)

    options = {"ftol": 1e-5, "maxiter": 100, "maxcor": 80}
    random = np.random.default_rng(seed)
    for penalty in grid["penalty"]:
        start = random.random(len(X))
        yield cross @ minimize(objective, start, (penalty,), "L-BFGS-B", True, options=options).x


def loss_weights(shares: np.ndarray, bags: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's weights on ℓ(t, +1) and ℓ(t, −1) in the corrected risk."""
    members = [np.flatnonzero(bags == bag) for bag in dict.fromkeys(bags)]
    members.sort(key=lambda rows: shares[rows[0]])
    plus, minus, total = np.zeros(len(bags)), np.zeros(len(bags)), 0.0
    for place in range(len(members) // 2):
        lower, higher = members[place], members[-1 - place]
        low, high = shares[lower[0]], shares[higher[0]]
        if high > low:
            weight = 2 / (1 / len(lower) + 1 / len(higher)) * (high - low) ** 2
            total += weight
            for rows, a, b in ((higher, 1 - low, -low), (lower, high - 1, high)):
                plus[rows], minus[rows] = weight * np.array([a, b]) / (high - low) / len(rows) / 2
    return (plus / total, minus / total) if total else (plus + np.nan, minus + np.nan)


def corrected_risk(shares: np.ndarray, bags: np.ndarray, t: np.ndarray) -> float:
    plus, minus = loss_weights(shares, bags)
    return plus @ np.logaddexp(0, -t) + minus @ np.logaddexp(0, t)


def share_error(shares: np.ndarray, bags: np.ndarray, t: np.ndarray) -> float:
    return sum(abs(((t > 0) - shares)[bags == bag].sum()) for bag in set(bags)) / len(bags)


def alter_svm(
    X: np.ndarray, shares: np.ndarray, bags: np.ndarray, new: np.ndarray, grid: Grid, seed: int
) -> Iterator[np.ndarray]:
    distances, cross = euclidean_distances(X), euclidean_distances(new, X)
    start = np.where(np.random.RandomState(seed).permutation(len(X)) < len(X) // 2, 1.0, -1.0)
    members = [np.flatnonzero(bags == bag) for bag in set(bags)]
    for gamma in grid["gamma"]:
        kernel, cross_kernel = np.exp(-gamma * distances), np.exp(-gamma * cross)
        for cost, share_cost in product(grid["cost"], grid["share_cost"]):
            with config_context(assume_finite=True, skip_parameter_validation=True):
                coef, offset = _anneal(kernel, members, shares, start, cost, share_cost)
            yield cross_kernel @ coef + offset


def _anneal(
    kernel: np.ndarray,
    members: list[np.ndarray],
    shares: np.ndarray,
    labels: np.ndarray,
    final_cost: float,
    share_cost: float,
) -> tuple[np.ndarray, float]:
    cost = 1e-4 * final_cost
    while cost < final_cost:
        cost, previous = min(1.5 * cost, final_cost), np.inf
        for _ in range(100):
            if labels.min() < labels.max():
                svm = SVC(C=cost, kernel="precomputed").fit(kernel, labels)
                coef, offset = np.zeros(len(labels)), svm.intercept_[0]
                coef[svm.support_] = svm.dual_coef_[0]
                t = kernel @ coef + offset
            gains = cost * (np.maximum(0, 1 + t) - np.maximum(0, 1 - t))
            old, labels, objective = labels, -np.ones(len(t)), 0.5 * coef @ (t - offset)
            for rows in members:
                order = rows[np.argsort(-gains[rows])]
                misses = share_cost * abs(np.arange(len(rows) + 1) - shares[rows].sum())
                count = np.argmax(np.append(0, gains[order].cumsum()) - misses)
                labels[order[:count]] = 1
                objective += misses[count]
            objective += cost * np.maximum(0, 1 - labels * t).sum()
            if abs(previous - objective) < 0.01 or (labels == old).all():
                break
            previous = objective
    return coef, offset
