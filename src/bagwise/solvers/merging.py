"""K-merging: each block of K pairs of small bags becomes one pair of big bags."""

import numpy as np

SCHEMES = ("BP", "BM")


def merge(shares: np.ndarray, scheme: str, block_size: int) -> np.ndarray:
    """Each bag's big bag: 2b for the lower side of block b, and 2b + 1 for the higher.

    Neighbours form the pairs, so the bags should come shuffled. Blockwise-pairwise ("BP") sends the
    higher bag of each pair to the higher side; blockwise-max ("BM") sends the higher half of the
    block. The last block may be smaller, and an odd last bag gets a number of its own.
    """
    places = np.arange(len(shares) // 2 * 2)
    blocks = places // (2 * block_size)
    rivals = places // 2 if scheme == "BP" else blocks
    ranked = np.lexsort((shares[places], rivals))
    ranks = places - np.searchsorted(rivals, rivals)
    big_bags = np.full(len(shares), 2 * (blocks[-1] + 1))
    big_bags[ranked] = 2 * blocks + (2 * ranks >= np.bincount(rivals)[rivals])
    return big_bags


def pooled(
    shares: np.ndarray, sizes: np.ndarray, big_bags: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The big bags' shares and sizes."""
    totals = np.bincount(big_bags, sizes)
    return np.bincount(big_bags, shares * sizes) / totals, totals.astype(np.intp)
