"""The rate of each outcome in each group, from many units' counts of groups and of outcomes.

It is the count model on a weighted row for each unit and group, with the group as the only feature,
and with an effect for each cell as well as for each unit. docs/ecological-inference.md has the
reasons for each part. All of it is NumPy on small matrices, so nothing has to be compiled.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

DEVIATION = 0.9  # of the normal prior on a group's logits, about those of all groups
FREEDOM = 4  # of a unit's Student tails
SURROUNDINGS = 0.25  # the most by which neighbours' leanings add to the difference between groups
CONFOUNDING = 1.0  # and their effect is at most this many times what is left unexplained
CHANCE = 3.0  # times the multinomial variance: so much of a unit's make-up is no surroundings
STEPS, SETTLING_STEPS, TOLERANCE = 30, 3, 1e-3
EM_STEPS = 6
MOST_REVERSED = 0.4  # the weight of the fit with groups and outcomes swapped
MAX_SWEEPS = 2000
DOUBT_LEFT = 0.52  # of the regression's variance, once the margins are heeded
LOCAL = 0.1  # the deviation of a rate, over √(p(1 − p)), that no number of units removes


@dataclass(frozen=True)
class Transfers:
    cells: np.ndarray  # the expected counts, of shape (units, groups, outcomes)
    doubt: np.ndarray  # the variance of each group's rate of each outcome
    correlation: float  # of two people's outcomes in one cell


def fit_transfers(groups: np.ndarray, outcomes: np.ndarray) -> Transfers:
    """No unit, group or outcome is empty, and each unit's two sums are equal.

    Explaining the groups by the outcomes gives a second estimate, which errs in other ways. The
    first is shrunk toward it as by James and Stein: only as far as its own doubt explains the gap.
    """
    cells, rates, doubt, correlation = _one_way(groups, outcomes)
    gaps, people = _one_way(outcomes, groups)[0].swapaxes(1, 2) - cells, groups.sum(axis=0)
    squares = (np.square(gaps.sum(axis=0)).sum(axis=1) / people).sum()
    cells += gaps * min(MOST_REVERSED, people @ doubt.sum(axis=1) / (squares + 1e-12))
    lasting = LOCAL**2 * rates * (1 - rates).clip(0)
    return Transfers(cells, DOUBT_LEFT * doubt + lasting, correlation)


def _one_way(
    groups: np.ndarray, outcomes: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
    """Each unit's table; and the rates, their variances and ρ."""
    rates, doubt, correlation = _regress(groups, outcomes)
    factors = np.ones(outcomes.shape)
    for _ in range(EM_STEPS):  # these heed what a unit's margins rule out
        scales, factors = _rake(rates, groups, outcomes, factors, 10)
        rates = (rates * (scales.T @ factors) / groups.sum(axis=0)[:, None]).clip(1e-9)
    scales, factors = _rake(rates, groups, outcomes, factors, MAX_SWEEPS)
    return scales[:, :, None] * rates * factors[:, None], rates, doubt, correlation


def _regress(groups: np.ndarray, outcomes: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """Fisher scoring on the normal form of the likelihood, with Student's weights for the units.

    With W = diag p − p pᵀ for each group, and V = Σ n W, a unit's counts have the covariance
    V + ρ Σ n² W + τ² V². Return the rates, their variances, and ρ.
    """
    (n_units, n_groups), size = groups.shape, outcomes.shape[1]
    people, unit = groups.sum(axis=1), np.eye(size)
    origin = np.tile(np.log(outcomes.sum(axis=0)), (n_groups, 1))
    penalty = np.kron(np.linalg.inv(DEVIATION**2 * np.eye(n_groups) + 25), unit)
    around, padding = _surroundings(groups), people[:, None, None] * (1 / size + 1e-9 * unit)
    logits, spreads, lean, weights = origin, np.array([0.005, 0.01]), 0.0, np.ones(n_units)
    for step in range(STEPS):
        rates = softmax(logits, axis=1)
        slopes = rates[:, :, None] * (unit - rates[:, None])
        variance = np.tensordot(groups, slopes, 1)
        parts = np.array([np.tensordot(groups**2, slopes, 1), variance @ variance])
        precision = np.linalg.inv(variance + np.tensordot(spreads, parts, 1) + padding)
        design = groups + lean * around
        misses = outcomes - design @ rates
        pulls = np.einsum("ukl,ul->uk", precision, misses)
        if step >= SETTLING_STEPS:
            weights = (FREEDOM + size - 1) / (FREEDOM + (pulls * misses).sum(axis=1))
            squares = (weights[:, None] * pulls)[:, :, None] * pulls[:, None]
            spreads *= (np.tensordot(parts, squares, 3) + 1) / (
                np.tensordot(parts, precision, 3) + 1
            )
            unexplained = spreads @ np.einsum("cukk,u->c", parts, 1 / people)
            explained = np.square(around @ rates).sum(axis=1) @ (1 / people)
            lean = min(SURROUNDINGS, CONFOUNDING * np.sqrt(unexplained / (explained + 1e-12)))
        pairs = (weights[:, None] * design)[:, :, None] * design[:, None]
        by_rates = np.tensordot(pairs, precision, (0, 0))
        information = (slopes[:, None] @ by_rates @ slopes).swapaxes(1, 2).reshape(penalty.shape)
        gradient = np.einsum("gkl,gl->gk", slopes, design.T @ (weights[:, None] * pulls))
        move = np.linalg.solve(
            information + penalty, gradient.ravel() - penalty @ (logits - origin).ravel()
        )
        logits = logits + move.reshape(logits.shape) / max(1, np.abs(move).max() / 1.5)
        if step > 2 * SETTLING_STEPS and np.abs(softmax(logits, axis=1) - rates).max() < TOLERANCE:
            break
    covariance = np.linalg.inv(information + penalty).reshape(n_groups, size, n_groups, size)
    doubt = np.einsum("gkl,glgm,gkm->gk", slopes, covariance, slopes)
    return softmax(logits, axis=1), doubt, float(spreads[0])


def _surroundings(groups: np.ndarray) -> np.ndarray:
    """How each unit's counts depart from the overall make-up, less the part that may be chance."""
    people = groups.sum(axis=1, keepdims=True)
    root = np.sqrt(groups.sum(axis=0) / people.sum())
    departures = groups / root - people * root  # chance gives these the variance `people`
    variances, axes = np.linalg.eigh((departures / people).T @ departures / people.sum())
    lasting = (variances - len(groups) / people.sum()).clip(0)
    return (departures @ axes * (lasting / (lasting + CHANCE / people))) @ axes.T * root


def _rake(
    rates: np.ndarray, groups: np.ndarray, outcomes: np.ndarray, factors: np.ndarray, sweeps: int
) -> tuple[np.ndarray, np.ndarray]:
    """Iterative proportional fitting: a unit's table is scales[g] × rates[g, k] × factors[k]."""
    factors, open_ = factors.copy(), np.arange(len(groups))
    for _ in range(sweeps):
        before = factors[open_]
        factors[open_] = after = outcomes[open_] / ((groups[open_] / (before @ rates.T)) @ rates)
        open_ = open_[(np.abs(after - before) > 1e-10 * before).any(axis=1)]
        if not len(open_):
            break
    return groups / (factors @ rates.T), factors
