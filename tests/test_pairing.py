"""Matching, merging, and the pairs that come of them."""

import subprocess
import sys
from itertools import combinations

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from bagwise.bags import Observations
from bagwise.pairing import pair_bags
from bagwise.solvers import matching
from bagwise.solvers.merging import merge

SHARES = st.integers(0, 40).map(lambda count: count / 40)
BAGS = st.lists(st.tuples(SHARES, st.integers(1, 200)), min_size=2, max_size=10)
# The assignment's answer is a triangle here, which no matching can follow.
TRIANGLE = [(0.0, 100), (0.6, 1_000_000), (1.0, 100)]


def gain(one, other):
    return 2 * one[1] * other[1] / (one[1] + other[1]) * (one[0] - other[0]) ** 2


def brute_force(bags):
    if len(bags) < 2:
        return 0
    first, *rest = bags
    paired = [gain(first, b) + brute_force(rest[:i] + rest[i + 1 :]) for i, b in enumerate(rest)]
    return max(*paired, brute_force(rest) if len(bags) % 2 else 0)


def total(bags, ends):
    assert len(np.unique(ends)) == np.size(ends)
    return sum(gain(bags[i], bags[j]) for i, j in ends)


def total_of_pairs(bags, **settings):
    shares, sizes = zip(*bags, strict=True)
    if len(set(shares)) == 1:
        return 0
    pairs = pair_bags(shares, sizes, **settings)
    return total(bags, np.c_[pairs.higher, pairs.lower])


def random_bags(count, seed):
    random = np.random.default_rng(seed)
    sizes = np.exp(random.uniform(0, 7, count)).astype(int)
    shares = random.beta(2, 2, count)
    return shares, sizes, list(zip(shares, sizes, strict=True))


@given(BAGS)
@example(TRIANGLE)
@example([*TRIANGLE, (0.5, 1)])
def test_matching_equals_brute_force(bags):
    assert total_of_pairs(bags) == pytest.approx(brute_force(bags), rel=1e-10)


@given(st.lists(SHARES, min_size=2, max_size=10), st.integers(1, 50))
def test_sort_and_fold_is_optimal_for_equal_sizes(shares, size):
    bags = [(share, size) for share in shares]
    assert total_of_pairs(bags, pairing="sorted") == pytest.approx(brute_force(bags))


def test_matching_solves_the_integer_program(monkeypatch):
    priced, prices = [], matching._prices
    monkeypatch.setattr(matching, "_prices", lambda *given: priced.append(1) or prices(*given))
    edges = list(combinations(range(24), 2))
    incidence = np.array([[bag in edge for edge in edges] for bag in range(24)], dtype=float)
    for seed in range(20):
        bags = random_bags(24, seed)[2]
        chosen = cp.Variable(len(edges), boolean=True)
        gains = np.array([gain(bags[i], bags[j]) for i, j in edges])
        program = cp.Problem(cp.Maximize(gains @ chosen), [incidence @ chosen == 1])
        expected = program.solve("HIGHS", mip_rel_gap=0)
        assert total_of_pairs(bags) == pytest.approx(expected, rel=1e-8)
    assert 0 < len(priced) < 20  # both of the exact method's ways were taken


@pytest.mark.parametrize("count", [2, 3, 200, 201])
def test_approximation_is_near_the_optimum(count):
    shares, sizes, bags = random_bags(count, seed=0)
    optimum = total(bags, matching.exact(shares, sizes))
    ends = matching.approximate(shares, sizes)
    assert len(ends) == count // 2
    assert 0.99 * optimum < total(bags, ends) < optimum + 1e-9
    assert matching.objective(shares, sizes, ends) == pytest.approx(total(bags, ends))


def test_very_many_bags_take_the_approximation(monkeypatch):
    monkeypatch.delattr(matching, "exact")
    bags = random_bags(matching.EXACT_UP_TO + 1, seed=0)[2]
    assert total_of_pairs(bags) > 1.2 * total_of_pairs(bags, pairing="sorted")


@pytest.mark.parametrize(
    "settings",
    [{}, {"pairing": "sorted"}, {"pairing": "random"}, {"merging": "BP"}, {"merging": "BM"}],
)
@given(
    st.lists(st.tuples(SHARES, st.integers(1, 4)), min_size=2, unique_by=lambda bag: bag[0]),
    st.integers(0, 1000),
)
def test_pairs_ignore_the_order_of_rows_and_the_names_of_bags(settings, bags, seed):
    shares, sizes = map(np.array, zip(*bags, strict=True))
    ids, random = np.repeat(np.arange(len(bags)), sizes), np.random.default_rng(seed)

    def described(ids, names):
        grouped = Observations.from_rows(shares[ids], names[ids])
        pairs = pair_bags(grouped.shares, grouped.sizes, **settings, random_state=0)
        return {
            tuple(frozenset(grouped.shares[pairs.merged_into == bag]) for bag in ends): weight
            for *ends, weight in zip(pairs.higher, pairs.lower, pairs.weights, strict=True)
        }

    renamed = random.permutation(len(bags)).astype(str)
    expected = described(ids, np.arange(len(bags)))
    assert described(random.permutation(ids), renamed) == pytest.approx(expected)


def test_weights():
    bags = [0.0, 1.0, 0.5, 0.75], [2, 6, 4, 4]
    np.testing.assert_allclose(pair_bags(*bags, pairing="sorted").weights, [12 / 13, 1 / 13])
    np.testing.assert_allclose(pair_bags(*bags, weights="uniform").weights, [0.5, 0.5])


def test_merging_by_hand():
    shares = np.array([0.1, 0.2, 0.9, 0.8, 0.6, 0.3, 0.5])
    assert merge(shares, "BP", 2).tolist() == [0, 1, 1, 0, 3, 2, 4]
    assert merge(shares, "BM", 2).tolist() == [0, 0, 1, 1, 3, 2, 4]


def test_big_bags_pool_their_rows():
    pairs = pair_bags([0.0, 0.25, 0.5, 1.0], [2, 4, 6, 2], merging="BM", block_size=2)
    assert pairs.merged_into.tolist() == [0, 0, 1, 1]
    assert pairs.sizes.tolist() == [6, 8]
    np.testing.assert_allclose(pairs.gaps, [5 / 8 - 1 / 6])


@given(st.lists(SHARES, min_size=2, max_size=40), st.integers(1, 6))
def test_bm_dominates_bp_for_equal_sizes(shares, block_size):
    shares = np.array(shares[: len(shares) // 2 * 2])
    gaps = {}
    for scheme in ("BP", "BM"):
        big_bags = merge(shares, scheme, block_size)
        counts = np.bincount(big_bags)
        assert (counts[::2] == counts[1::2]).all()
        gaps[scheme] = np.diff(np.bincount(big_bags, shares))[::2]
    assert (gaps["BM"] >= gaps["BP"] - 1e-12).all()
    assert gaps["BP"].sum() == pytest.approx(np.abs(shares[::2] - shares[1::2]).sum())


def test_merging_shuffles_first():
    """On pairs that were folded by share, the two schemes would coincide."""
    shares = np.linspace(0, 1, 400)
    bp, bm = (pair_bags(shares, 4, merging=m, block_size=200, random_state=0) for m in ("BP", "BM"))
    assert [*bp.gaps, *bm.gaps] == pytest.approx([1 / 3, 1 / 2], abs=0.04)


@pytest.mark.parametrize("settings", [{"pairing": "random"}, {"merging": "BP", "block_size": 1}])
def test_an_unlucky_shuffle_is_drawn_again(settings):
    for seed in range(20):
        assert pair_bags([0, 0, 1, 1], 3, **settings, random_state=seed).gaps.tolist() == [1, 1]


@pytest.mark.parametrize(
    ("shares", "sizes", "settings", "cause"),
    [
        ([0.5], 3, {}, "two or more bags"),
        ([0.5, 0.5], 3, {}, "All shares are equal"),
        ([0.5, 30], 3, {}, "between 0 and 1, but bag 1 has 30"),
        ([np.nan, 1], 3, {}, "bag 0 has nan"),
        (["a", 1], 3, {}, "shares must hold numbers"),
        ([0, 1], [3, 0], {}, "whole numbers from 1 up, but bag 1 has 0"),
        ([0, 1], [2.5, np.inf], {}, "bag 0 has 2.5"),
        ([0, 1], [1, 2, 3], {}, "there are 2 shares"),
        ([0, 1], 3, {"pairing": "best"}, "pairing must be 'optimal'"),
        ([0, 1], 3, {"block_size": 0}, "block_size must be a whole number"),
        ([0, 0, 0, 2e-9], 3, {"merging": "BM"}, "no random pair differs"),
    ],
)
def test_bad_bags_name_their_cause(shares, sizes, settings, cause):
    with pytest.raises(ValueError, match=cause):
        pair_bags(shares, sizes, **settings)


def test_equal_sizes_need_no_graph_library():
    code = "from bagwise import *; import sys; pair_bags([0, 1, 1], 2); print(*sys.modules)"
    assert "rustworkx" not in subprocess.check_output([sys.executable, "-c", code], text=True)
