"""How far the corrected risk can be from the true balanced risk (Scott and Zhang, 2020).

A class of functions enters through two constants. A, `max_score`, bounds |f(x)|. B, `complexity`,
bounds its Rademacher averages: E sup Σ aᵢ εᵢ f(xᵢ) ≤ B ‖a‖ for random signs ε.
"""

import numpy as np

from bagwise._support.settings import POSITIVE, Allowed, one_of
from bagwise.objectives.losses import TRAINABLE
from bagwise.pairing import Pairs

PROBABILITY = Allowed("above 0 and at most 1", lambda value: POSITIVE.accepts(value) and value <= 1)


def deviation_bound(
    pairs: Pairs,
    *,
    loss: str = "logistic",
    independent: str = "rows",
    max_score: float = 1.0,
    complexity: float = 1.0,
    delta: float = 0.05,
) -> float:
    """With probability 1 − δ, no function's corrected risk is further than this from its true risk.

    This is Theorem 5. With weights w, gaps Δ, harmonic mean sizes n̄ and the loss's Lipschitz
    constant L, it is

        independent rows:  (√2 B L + (1 + A L) √log(2/δ)) √Σ w² / (n̄ Δ²)
        independent bags:  (2 B L + (1 + A L) √(2 log(2/δ))) √Σ w² / Δ²

    It is loose, so use it to compare two groupings: their ratio depends only on `independent`.

    Parameters
    ----------
    pairs
        From `pair_bags`.
    loss : "logistic", "squared", "huber", "sigmoid" or "ramp", default="logistic"
    independent : "rows" or "bags", default="rows"
        With "bags", the rows of a bag may depend on each other, and its size earns nothing.
    max_score, complexity : float, default=1
        A and B. Both are R for the functions of norm up to R in the space of `LMMCM`'s kernel.
        A fitted `LMMCMNetwork` has its own as `max_score_` and `complexity_`.
    delta : float, default=0.05
        δ.
    """
    lipschitz = _checked_lipschitz(pairs, loss, independent, max_score, complexity, delta)
    spread = (1 + max_score * lipschitz) * np.sqrt(np.log(2 / delta))
    factor = np.sqrt(2) * complexity * lipschitz + spread
    variances = (pairs.weights / pairs.gaps) ** 2
    if independent == "bags":
        return float(factor * np.sqrt(2 * variances.sum()))
    inverse_sizes = (1 / pairs.sizes[pairs.higher] + 1 / pairs.sizes[pairs.lower]) / 2
    return float(factor * np.sqrt(variances @ inverse_sizes))


def merging_bound(
    pairs: Pairs,
    epsilon: float,
    *,
    loss: str = "logistic",
    independent: str = "rows",
    max_score: float = 1.0,
    complexity: float = 1.0,
    delta: float = 0.05,
) -> tuple[float, float]:
    """Theorem 10, for learning from counted shares: a bound, and the probability that it holds.

    `pairs` are M blocks of K pairs of bags of n rows, merged by "BP" on their true shares, and
    `epsilon` is below `epsilon_limit`. For "BP" or a scheme that dominates it, the bound is

        (2 B L + (1 + A L) √log(2/δ)) / √(n Σ (Δ − ε)²)

    with probability 1 − δ − 2M exp(−2Kε²). For independent bags, n is replaced by 1.
    """
    lipschitz = _checked_lipschitz(pairs, loss, independent, max_score, complexity, delta)
    POSITIVE.check("epsilon", epsilon)
    if epsilon >= pairs.gaps.min():
        raise ValueError(f"epsilon must be below the least gap, {pairs.gaps.min():g}: {epsilon}.")
    members = np.bincount(pairs.merged_into)
    if np.ptp(members) or np.ptp(pairs.sizes):
        raise ValueError("Theorem 10 needs bags of one size, in whole blocks.")
    bag_size = pairs.sizes[0] / members[0] if independent == "rows" else 1
    factor = 2 * complexity * lipschitz + (1 + max_score * lipschitz) * np.sqrt(np.log(2 / delta))
    bound = factor / np.sqrt(bag_size * ((pairs.gaps - epsilon) ** 2).sum())
    probability = 1 - delta - len(members) * np.exp(-2 * members[0] * epsilon**2)
    return float(bound), max(float(probability), 0.0)


def epsilon_limit(gap: float, chance: float) -> float:
    """Theorem 10's limit on ε, if a pair's shares are within `gap` (Δ) with `chance` (τ)."""
    return gap * (1 - chance) / (1 + gap)


def kernel_constants(norm: float, kernel_bound: float = 1.0) -> tuple[float, float]:
    """A and B for ‖f‖ ≤ `norm` in the space of a kernel with √k(x, x) ≤ `kernel_bound`."""
    return norm * kernel_bound, norm * kernel_bound


def network_constants(outer: np.ndarray, inner: np.ndarray, reach: float) -> tuple[float, float]:
    """A and B for Σ vⱼ max(⟨uⱼ, x⟩, 0) with |vⱼ| ≤ outerⱼ, ‖uⱼ‖ ≤ innerⱼ and ‖x‖ ≤ reach."""
    max_score = reach * np.linalg.norm(outer) * np.linalg.norm(inner)
    return float(max_score), float(2 * reach * (outer @ inner))


def _checked_lipschitz(
    pairs: Pairs, loss: str, independent: str, max_score: float, complexity: float, delta: float
) -> float:
    if not isinstance(pairs, Pairs):
        raise ValueError(f"pairs must come from pair_bags, not be a {type(pairs).__name__}.")
    one_of(*TRAINABLE).check("loss", loss)
    one_of("rows", "bags").check("independent", independent)
    POSITIVE.check("max_score", max_score)
    POSITIVE.check("complexity", complexity)
    PROBABILITY.check("delta", delta)
    return TRAINABLE[loss].lipschitz(max_score)
