"""K-merging: each block of K pairs of small bags becomes one pair of big bags."""

import numpy as np

SCHEMES = ("BP", "BM")


def merge(shares: np.ndarray, scheme: str, block_size: int) -> np.ndarray:
    """Number each bag's merged bag: 2b for the lower side of block b, and 2b + 1 for the higher.

    Consecutive bags form the pairs, so the caller should shuffle them. Blockwise-pairwise merging
    ("BP") puts the bag with the higher share of each pair on the higher side. Blockwise-max merging
    ("BM") puts the higher half of the block there. The last block may be smaller than the others.
    If the number of bags is odd, the last bag is not merged.
    """
    positions = np.arange(len(shares) // 2 * 2)
    blocks = positions // (2 * block_size)
    comparison_sets = positions // 2 if scheme == "BP" else blocks
    ranked = np.lexsort((shares[positions], comparison_sets))
    ranks = positions - np.searchsorted(comparison_sets, comparison_sets)
    big_bags = np.full(len(shares), 2 * (blocks[-1] + 1))
    big_bags[ranked] = 2 * blocks + (2 * ranks >= np.bincount(comparison_sets)[comparison_sets])
    return big_bags


def pooled(
    shares: np.ndarray, sizes: np.ndarray, big_bags: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The big bags' shares and sizes."""
    totals = np.bincount(big_bags, sizes)
    return np.bincount(big_bags, shares * sizes) / totals, totals.astype(np.intp)
