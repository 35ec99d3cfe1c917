"""Pairing bags. Scott and Zhang (2020) treat each pair as one mutual contamination model."""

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
    """Pairs of bags with different shares. After merging, "bag" means a merged bag."""

    higher: np.ndarray  # for each pair, the index of the bag with the larger share, γ⁺
    lower: np.ndarray  # for each pair, the index of the bag with the smaller share, γ⁻
    weights: np.ndarray  # each pair's weight in the corrected risk; the weights sum to 1
    shares: np.ndarray  # each bag's share
    sizes: np.ndarray  # each bag's number of rows
    merged_into: np.ndarray  # for each original bag, its index in `shares` and `sizes`

    @property
    def gaps(self) -> np.ndarray:
        """The difference between the two shares of each pair, γ⁺ − γ⁻."""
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
    """Pair bags in the way that `LMMCM` does.

    A pair whose two shares are equal carries no information and is left out. If the number of bags
    is odd, one bag stays unpaired.

    Parameters
    ----------
    shares : array of shape (n_bags,)
        Each bag's share of positive rows (its label proportion), observed or expected.
    sizes : array of shape (n_bags,), or int
        Each bag's number of rows.
    pairing : "optimal", "sorted" or "random", default="optimal"
        "optimal" maximises Σ HM(n⁺, n⁻)(γ⁺ − γ⁻)² over the pairs, where γ⁺ and γ⁻ are the two
        shares and HM(n⁺, n⁻) is the harmonic mean of the two sizes. This minimises
        `deviation_bound`. With more than 1,000 bags of unequal size, the maximum is approximated.
        "sorted" pairs the highest share with the lowest, the second highest with the second lowest,
        and so on, which is optimal if all bags have the same size. "random" pairs them at random.
    weights : "optimal" or "uniform", default="optimal"
        "optimal" weights each pair in proportion to HM(n⁺, n⁻)(γ⁺ − γ⁻)². "uniform" gives all pairs
        the same weight.
    merging : "BP", "BM" or None, default=None
        If given, `pairing` is ignored. The bags are paired at random, and each block of
        `block_size` pairs is merged into one pair of large bags. The large bag with the higher
        share receives the higher bag of each pair ("BP", blockwise-pairwise), or the half of the
        block's bags that have the highest shares ("BM", blockwise-max).
    block_size : int, default=4
        K, the number of pairs in a block. Only `merging` uses it.
    random_state : int, RandomState or None, default=None
        Random seed, for random pairing and for merging.

    Returns
    -------
    pairs
        The attributes `higher`, `lower`, `weights` and `gaps` have one entry for each pair.
        `higher` and `lower` are indices into the attributes `shares` and `sizes`. After merging,
        those two describe the merged bags, and `merged_into` gives the index of the merged bag that
        contains each original bag.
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
    """The same as `pair_bags`, for input that has already been validated."""
    if not merging and pairing != "random":
        ends = (
            matching.best(shares, sizes)
            if pairing == "optimal"
            else matching.sorted_matching(shares)
        )
        return _weighted_pairs(shares, sizes, ends, weights)
    random = check_random_state(random_state)
    by_share = np.lexsort((sizes, shares))  # so that the order of the bags does not matter
    for _ in range(MAX_SHUFFLES):  # by chance, every pair of a shuffle may have equal shares
        order = random.permutation(by_share)
        if merging:
            big_bags = merge(shares[order], merging, block_size)[np.argsort(order)]
            ends = _neighbours(np.arange(big_bags.max() + 1))
            pairs = _weighted_pairs(*pooled(shares, sizes, big_bags), ends, weights, big_bags)
        else:
            pairs = _weighted_pairs(shares, sizes, _neighbours(order), weights)
        if len(pairs.weights):
            return pairs
    raise ValueError(
        f"The shares are nearly all equal: in {MAX_SHUFFLES} shuffles, no random pair differs. "
        "Use pairing='optimal' and merging=None."
    )


def sorted_pairs(bags: Observations) -> Pairs:
    """Pair the k-th highest share with the k-th lowest, and give the pairs optimal weights."""
    return _weighted_pairs(
        bags.shares, bags.sizes, matching.sorted_matching(bags.shares), "optimal"
    )


def _neighbours(order: np.ndarray) -> np.ndarray:
    return order[: len(order) // 2 * 2].reshape(-1, 2)


def _weighted_pairs(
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
        raise ValueError(
            f"All shares are equal ({shares[0]:g}), but a pair needs two different shares."
        )
    return shares, sizes.astype(np.intp)


def _as_numbers(name: str, values: ArrayLike) -> np.ndarray:
    try:
        return np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold numbers: {error}.") from None
