"""Generalisation bounds for the corrected risk of pairs of bags (Scott and Zhang, 2020).

They bound the difference between the corrected empirical risk and the true balanced risk, uniformly
over a class of functions. The class enters through two constants. A, `max_score`, bounds |f(x)|.
B, `complexity`, bounds the weighted Rademacher complexity: E sup Σ aᵢ εᵢ f(xᵢ) ≤ B ‖a‖, where the
εᵢ are independent random signs.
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
    """Bound the difference between the corrected risk and the true balanced risk.

    With probability at least 1 − δ, the bound holds for every function in the class at once. It is
    Theorem 5 of Scott and Zhang (2020). Let a pair of bags have the weight w, the difference Δ
    between its shares, and the harmonic mean size n̄, and let L be the Lipschitz constant of the
    loss. The bound is then

        independent rows:  (√2 B L + (1 + A L) √log(2/δ)) √Σ w² / (n̄ Δ²)
        independent bags:  (2 B L + (1 + A L) √(2 log(2/δ))) √Σ w² / Δ²

    The bound is loose, so it is most useful for comparing two ways of forming bags. The ratio of
    their bounds does not depend on the loss, A, B or δ.

    Parameters
    ----------
    pairs : Pairs
        The pairs of bags, from `pair_bags`.
    loss : {"logistic", "squared", "huber", "sigmoid", "ramp"}, default="logistic"
        The loss, which determines L.
    independent : {"rows", "bags"}, default="rows"
        What is assumed to be independent. With "bags", the rows of a bag may depend on each other,
        and larger bags do not tighten the bound.
    max_score : float, default=1.0
        A, a bound on the absolute value of the functions. For the functions of norm at most R in
        the space of `LMMCM`'s kernel it is R. A fitted `LMMCMNetwork` has it as `max_score_`.
    complexity : float, default=1.0
        B, a bound on the weighted Rademacher complexity of the class. For those kernel functions it
        is also R. A fitted `LMMCMNetwork` has it as `complexity_`.
    delta : float, default=0.05
        δ, the probability with which the bound may fail.

    Returns
    -------
    float
        The bound.
    """
    lipschitz = _checked_lipschitz(pairs, loss, independent, max_score, complexity, delta)
    concentration = (1 + max_score * lipschitz) * np.sqrt(np.log(2 / delta))
    factor = np.sqrt(2) * complexity * lipschitz + concentration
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
    """Bound the same difference when the shares are counted in the bags, and bags are merged.

    This is Theorem 10 of Scott and Zhang (2020). There are M blocks, each of K pairs of bags of n
    rows, and each block is merged into one pair whose shares differ by Δ. For the merging scheme
    "BP" (blockwise-pairwise), or a scheme that dominates it, the bound is

        (2 B L + (1 + A L) √log(2/δ)) / √(n Σ (Δ − ε)²)

    It holds with probability at least 1 − δ − 2M exp(−2Kε²). For independent bags, n is replaced
    by 1.

    Parameters
    ----------
    pairs : Pairs
        The merged pairs, from `pair_bags` with the scheme "BP" and the bags' true shares.
    epsilon : float
        ε, the allowed error in each Δ. It must be below `epsilon_limit`, and below every Δ.
    loss, independent, max_score, complexity, delta
        As for `deviation_bound`.

    Returns
    -------
    bound : float
        The bound.
    probability : float
        The probability with which it holds, or 0 if the theorem guarantees nothing.
    """
    lipschitz = _checked_lipschitz(pairs, loss, independent, max_score, complexity, delta)
    POSITIVE.check("epsilon", epsilon)
    if epsilon >= pairs.gaps.min():
        raise ValueError(f"epsilon must be below the least gap, {pairs.gaps.min():g}: {epsilon}.")
    block_sizes = np.bincount(pairs.merged_into)
    if np.ptp(block_sizes) or np.ptp(pairs.sizes):
        raise ValueError("Theorem 10 needs bags of one size, in whole blocks.")
    bag_size = pairs.sizes[0] / block_sizes[0] if independent == "rows" else 1
    factor = 2 * complexity * lipschitz + (1 + max_score * lipschitz) * np.sqrt(np.log(2 / delta))
    bound = factor / np.sqrt(bag_size * ((pairs.gaps - epsilon) ** 2).sum())
    probability = 1 - delta - len(block_sizes) * np.exp(-2 * block_sizes[0] * epsilon**2)
    return float(bound), max(float(probability), 0.0)


def epsilon_limit(gap: float, chance: float) -> float:
    """The upper limit that Theorem 10 puts on ε.

    The theorem assumes that the two shares of a pair differ by less than `gap` (its Δ) with a
    probability of at most `chance` (its τ).
    """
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
