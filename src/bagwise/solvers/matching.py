"""Matchings of bags that maximise Σ HM(nᵢ, nⱼ)(γᵢ − γⱼ)², program (S14) of Scott and Zhang.

A matching is an array of shape (pairs, 2) of bag numbers. A pair's gain is its term in the sum,
where HM is the harmonic mean, n is a bag's size and γ its share. Pairs with no gain may be omitted.
"""

import numpy as np
from scipy.optimize import linear_sum_assignment

from bagwise.solvers.compiled import compiled

EXACT_UP_TO = 1000  # bags
PARTNERS = 1500  # how many other pairs each pair tries an exchange with
ROUNDING = 1e-13


def objective(shares: np.ndarray, sizes: np.ndarray, matching: np.ndarray) -> float:
    return float(_gains(shares, sizes, *matching.T).sum())


def sorted_matching(shares: np.ndarray) -> np.ndarray:
    """Pair the k-th lowest share with the k-th highest. This is optimal for bags of equal size."""
    order = np.argsort(shares, kind="stable")
    half = len(shares) // 2
    return np.array([order[:half], order[::-1][:half]]).T


def best(shares: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The optimum, or for very many bags of unequal size an approximation to it."""
    if (sizes == sizes[0]).all():
        return sorted_matching(shares)
    order = np.lexsort((sizes, shares))  # so that ties do not depend on the order of the bags
    match = exact if len(shares) <= EXACT_UP_TO else approximate
    return order[match(shares[order], sizes[order])]


def exact(shares: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Edmonds's blossom algorithm, on only the edges that can be in an optimal matching.

    If bag i may choose j without j choosing i, the problem relaxes to a linear assignment, which is
    much quicker to solve and gives an upper bound. The assignment's edges usually contain a
    matching that attains the bound. Otherwise its dual variables (prices) exclude every edge whose
    reduced cost exceeds the gap between the bound and that matching.
    """
    bags = np.arange(len(shares))
    gains = _gains(shares, sizes, bags[:, None], bags)
    gains /= gains.max() or 1.0
    partners = linear_sum_assignment(gains, maximize=True)[1]
    assigned = bags == partners[:, None]
    matching = _blossom(gains, assigned | assigned.T)
    reached = gains[*matching.T].sum()
    if reached >= (1 - ROUNDING) * gains[assigned].sum() / 2:
        return matching
    prices = _prices(gains, partners)
    shortfall = (1 + ROUNDING) * prices.sum() - reached
    return _blossom(gains, prices[:, None] + prices - gains <= shortfall)


def approximate(shares: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Local search from the sorted matching: two pairs exchange partners if that raises the sum.

    The result is never worse than the sorted matching, and the time is linear in the number of
    bags.
    """
    matching = sorted_matching(shares)
    if len(shares) % 2:  # pair the remaining bag with a dummy of size 0, for a gain of 0
        odd = np.setdiff1d(np.arange(len(shares)), matching)[0]
        matching = np.vstack([matching, [odd, len(shares)]])
    ends = np.ascontiguousarray(matching)
    strides = np.random.default_rng(0).integers(1, max(len(ends), 2), PARTNERS // 2)
    _exchange(ends, np.append(shares, 0.0)[ends], np.append(1 / sizes, np.inf)[ends], strides)
    return ends[(ends < len(shares)).all(axis=1)]


def _gains(
    shares: np.ndarray, sizes: np.ndarray, left: np.ndarray, right: np.ndarray
) -> np.ndarray:
    return 2 * (shares[left] - shares[right]) ** 2 / (1 / sizes[left] + 1 / sizes[right])


def _blossom(gains: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    """The best matching on the allowed edges, for gains from 0 to 1."""
    import rustworkx  # here, since bags of one size never need it

    left, right = np.nonzero(np.triu(allowed & (gains > 0)))
    # The solver needs integer weights. A fixed jitter in their last digits breaks any ties.
    jitter = np.random.default_rng(0).integers(2**16, size=len(left))
    weights = (gains[left, right] * 2.0**60).astype(np.int64) + jitter
    graph: rustworkx.PyGraph = rustworkx.PyGraph()
    graph.add_nodes_from(range(len(gains)))
    graph.add_edges_from(list(zip(left.tolist(), right.tolist(), weights.tolist(), strict=True)))
    edges = rustworkx.max_weight_matching(graph, weight_fn=int)
    return np.array(sorted(map(sorted, edges)), dtype=np.intp).reshape(-1, 2)


def _prices(gains: np.ndarray, partners: np.ndarray) -> np.ndarray:
    """The assignment's dual: the p ≥ 0 of least sum with pᵢ + pⱼ ≥ gainᵢⱼ, by Bellman–Ford."""
    bags = np.arange(len(gains))
    switches = gains - gains[bags, partners][:, None]
    columns, changed = np.zeros(len(gains)), bags
    for _ in bags:
        raised = (switches[changed] + columns[partners[changed], None]).max(axis=0)
        changed = np.flatnonzero((raised > columns + ROUNDING)[partners])
        columns = np.maximum(columns, raised)
        if not len(changed):
            break
    return (columns + (gains - columns).max(axis=1)) / 2


@compiled
def _exchange(
    ends: np.ndarray, shares: np.ndarray, inverse_sizes: np.ndarray, strides: np.ndarray
) -> None:
    """For each stride, try to exchange partners between every pair i and the pair i + stride.

    The first three arrays have the shape (pairs, 2), and are updated in place.
    """

    def gain(pair: int, end: int, other: int, other_end: int) -> float:
        gap = shares[pair, end] - shares[other, other_end]
        return gap * gap / (inverse_sizes[pair, end] + inverse_sizes[other, other_end])

    for stride in strides:
        for i in range(len(ends)):
            j = i + stride if i + stride < len(ends) else i + stride - len(ends)
            first = gain(i, 0, j, 0) + gain(i, 1, j, 1)
            second = gain(i, 0, j, 1) + gain(i, 1, j, 0)
            if max(first, second) > gain(i, 0, i, 1) + gain(j, 0, j, 1):
                k = 0 if first > second else 1
                ends[i, 1], ends[j, k] = ends[j, k], ends[i, 1]
                shares[i, 1], shares[j, k] = shares[j, k], shares[i, 1]
                inverse_sizes[i, 1], inverse_sizes[j, k] = inverse_sizes[j, k], inverse_sizes[i, 1]
