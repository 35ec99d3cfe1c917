from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bagwise.bags import Observations
from bagwise.objectives.relabel import best_labels


@given(
    st.lists(st.tuples(st.integers(0, 2), st.floats(-3, 3)), min_size=1, max_size=9),
    st.lists(st.floats(0, 1), min_size=3, max_size=3),
    st.sampled_from([1e-4, 0.3, 10]),
)
def test_best_labels_equal_brute_force(rows, shares, cost):
    ids, scores = map(np.array, zip(*rows, strict=True))
    share_costs = [0.01, 1, 100]
    found = best_labels(
        scores, Observations.from_rows(np.array(shares)[ids], ids), cost, share_costs
    )

    def miss(labels):
        return sum(abs(((labels > 0) - shares[bag])[ids == bag].sum()) for bag in set(ids))

    def objective(labels, share_cost):
        return cost * np.maximum(0, 1 - labels * scores).sum() + share_cost * miss(labels)

    everything = np.array(list(product([-1, 1], repeat=len(rows))))
    for share_cost, (labels, paid) in zip(share_costs, found, strict=True):
        least = min(objective(candidate, share_cost) for candidate in everything)
        assert objective(labels, share_cost) == pytest.approx(least, abs=1e-9)
        assert paid == pytest.approx(share_cost * miss(labels), abs=1e-9)


@pytest.mark.parametrize("decimals", [0, 1, 9], ids=["mostly ties", "some ties", "no ties"])
def test_best_labels_of_large_bags_equal_the_best_cut_of_their_sorted_rows(decimals):
    random = np.random.default_rng(0)
    shares = np.array([0, 0.013, 0.25, 0.5, 0.777, 1])
    ids, scores = random.integers(6, size=3000), random.normal(size=3000).round(decimals)
    ((labels, paid),) = best_labels(scores, Observations.from_rows(shares[ids], ids), 1.0, [1.5])

    least = 0
    for bag, share in enumerate(shares):
        falling = np.sort(scores[ids == bag])[::-1]
        taken = np.arange(len(falling) + 1)
        cuts = np.where(taken[:-1] < taken[:, None], 1, -1)
        hinges = np.maximum(0, 1 - cuts * falling).sum(axis=1)
        least += min(hinges + 1.5 * abs(taken - share * len(falling)))
    assert np.maximum(0, 1 - labels * scores).sum() + paid == pytest.approx(least, abs=1e-9)
