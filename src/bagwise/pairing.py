"""Pairs of bags, each of which is one mutual contamination model."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state

from bagwise._support.settings import SEED, one_of, whole_from
from bagwise.bags import SHARE_TOLERANCE, Observations
from bagwise.solvers import matching
from bagwise.solvers.merging import SCHEMES, merge, pooled

MAX_SHUFFLES = 100
PAIRING_SETTINGS = {
    "pairing": one_of("optimal", "sorted", "random"),
    "weights": one_of("optimal", "uniform"),
    "merging": one_of(*SCHEMES, None),
    "block_size": whole_from(1),
    "random_state": SEED,
}


@dataclass(frozen=True)
class Pairs:
    """Pairs of bags with different shares. After merging, the bags are the big ones."""

    higher: np.ndarray  # each pair's bag with the larger share, γ⁺
    lower: np.ndarray  # its bag with the smaller share, γ⁻
    weights: np.ndarray  # its weight; they sum to 1
    shares: np.ndarray  # each bag's share
    sizes: np.ndarray  # each bag's number of rows
    merged_into: np.ndarray  # for each bag that was given, its bag here

    @property
    def gaps(self) -> np.ndarray:
        """Each pair's γ⁺ − γ⁻."""
        return self.shares[self.higher] - self.shares[self.lower]


def pair_bags(
    shares: ArrayLike,
    sizes: ArrayLike,
    *,
    pairing: str = "optimal",
    weights: str = "optimal",
    merging: str | None = None,
    block_size: int = 4,
    random_state: Any = None,
) -> Pairs:
    """Pair bags as `LMMCM` does. Pairs of equal shares, and an odd bag, are left out.

    Parameters
    ----------
    shares : array of shape (n_bags,)
        Each bag's share of positives, known or expected.
    sizes : array of shape (n_bags,), or int
        Each bag's number of rows.
    pairing : "optimal", "sorted" or "random", default="optimal"
        "optimal" maximises Σ HM(n⁺, n⁻)(γ⁺ − γ⁻)², and so minimises `deviation_bound`. It is
        approximated for over 1,000 bags of unequal size. "sorted" pairs the highest share with the
        lowest, and so on inwards, which is the same for bags of one size.
    weights : "optimal" or "uniform", default="optimal"
        "optimal" weighs a pair in proportion to HM(n⁺, n⁻)(γ⁺ − γ⁻)².
    merging : "BP", "BM" or None, default=None
        Instead of `pairing`, draw random pairs and merge each block of them into one pair of big
        bags. The higher one takes the higher bag of each pair ("BP", blockwise-pairwise), or the
        higher half of the block ("BM", blockwise-max).
    block_size : int, default=4
        K, the number of pairs in a block. Only `merging` uses it.
    random_state : int, RandomState or None, default=None
        Seeds random pairs.

    Returns
    -------
    pairs
        `higher`, `lower`, `weights` and `gaps` have an entry for each pair. The first two are
        places in `shares` and `sizes`, which after merging describe the big bags; `merged_into`
        gives the place of each bag that was passed.
    """
    settings = (pairing, weights, merging, block_size, random_state)
    for (name, allowed), value in zip(PAIRING_SETTINGS.items(), settings, strict=True):
        allowed.check(name, value)
    shares, sizes = _checked(shares, sizes)
    return pairs_of(shares, sizes, *settings)


def pairs_of(
    shares: np.ndarray,
    sizes: np.ndarray,
    pairing: str,
    weights: str,
    merging: str | None,
    block_size: int,
    random_state: Any,
) -> Pairs:
    """`pair_bags`, on checked input."""
    if not merging and pairing != "random":
        ends = matching.best(shares, sizes) if pairing == "optimal" else matching.folded(shares)
        return _weighed(shares, sizes, ends, weights)
    random = check_random_state(random_state)
    by_share = np.lexsort((sizes, shares))  # so that the order of the bags does not matter
    for _ in range(MAX_SHUFFLES):  # a shuffle can pair only equal shares, by chance
        order = random.permutation(by_share)
        if merging:
            big_bags = merge(shares[order], merging, block_size)[np.argsort(order)]
            ends = _neighbours(np.arange(big_bags.max() + 1))
            pairs = _weighed(*pooled(shares, sizes, big_bags), ends, weights, big_bags)
        else:
            pairs = _weighed(shares, sizes, _neighbours(order), weights)
        if len(pairs.weights):
            return pairs
    raise ValueError(
        "The shares are so alike that no random pair differs. "
        "Use pairing='optimal' and merging=None."
    )


def sort_and_fold(bags: Observations) -> Pairs:
    """Pair the highest share with the lowest, and so on inwards, with optimal weights."""
    return _weighed(bags.shares, bags.sizes, matching.folded(bags.shares), "optimal")


def _neighbours(order: np.ndarray) -> np.ndarray:
    return order[: len(order) // 2 * 2].reshape(-1, 2)


def _weighed(
    shares: np.ndarray,
    sizes: np.ndarray,
    ends: np.ndarray,
    weighting: str,
    merged_into: np.ndarray | None = None,
) -> Pairs:
    left, right = ends.T
    gaps = shares[right] - shares[left]
    usable = np.abs(gaps) > SHARE_TOLERANCE
    left, right, gaps = left[usable], right[usable], gaps[usable]
    higher, lower = np.where(gaps > 0, (right, left), (left, right))
    if weighting == "optimal":
        weights = gaps**2 / (1 / sizes[higher] + 1 / sizes[lower])
    else:
        weights = np.ones(len(gaps))
    if merged_into is None:
        merged_into = np.arange(len(shares))
    return Pairs(higher, lower, weights / weights.sum(), shares, sizes, merged_into)


def _checked(shares: ArrayLike, sizes: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    shares, sizes = _as_numbers("shares", shares), _as_numbers("sizes", sizes)
    if shares.ndim != 1 or len(shares) < 2:
        raise ValueError(f"shares must list two or more bags, but has shape {shares.shape}.")
    if sizes.shape not in ((), shares.shape):
        raise ValueError(f"sizes has shape {sizes.shape}, but there are {len(shares)} shares.")
    sizes = np.broadcast_to(sizes, shares.shape)
    inside = (shares >= -SHARE_TOLERANCE) & (shares <= 1 + SHARE_TOLERANCE)
    whole = np.isfinite(sizes) & (sizes >= 1) & (sizes == sizes.round())
    for rule, values, good in (
        ("shares must lie between 0 and 1", shares, inside),
        ("sizes must be whole numbers from 1 up", sizes, whole),
    ):
        if not good.all():
            raise ValueError(f"{rule}, but bag {good.argmin()} has {values[good.argmin()]:g}.")
    if np.ptp(shares := shares.clip(0, 1)) <= SHARE_TOLERANCE:
        raise ValueError(f"All shares are equal ({shares[0]:g}), so no two bags make a pair.")
    return shares, sizes.astype(np.intp)


def _as_numbers(name: str, values: ArrayLike) -> np.ndarray:
    try:
        return np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold numbers: {error}.") from None
