"""The bounds against their derivations, and their constants against simulation."""

from itertools import product

import numpy as np
import pytest
from scipy.optimize import brentq

from bagwise.bags import Observations
from bagwise.bounds import (
    deviation_bound,
    epsilon_limit,
    kernel_constants,
    merging_bound,
    network_constants,
)
from bagwise.objectives.risk import CorrectedRisk
from bagwise.pairing import Pairs, pair_bags

SETTINGS = {"loss": "sigmoid", "max_score": 3, "complexity": 5, "delta": 0.1}
A, B, L, DELTA = 3, 5, 0.25, 0.1


def mcdiarmid(differences):
    """The deviation at which his inequality's two-sided tail falls to δ, found numerically."""
    return brentq(lambda t: 2 * np.exp(-2 * t**2 / np.sum(np.square(differences))) - DELTA, 0, 1e3)


def influences(pairs, sizes):
    """How far each row moves the library's corrected risk, per unit of its two losses' ranges."""
    bags = Observations(np.repeat(np.arange(len(sizes)), sizes), np.array(sizes), pairs.shares)
    risk = CorrectedRisk.of(bags, pairs)
    return np.abs(risk.positive) + np.abs(risk.negative)


@pytest.mark.parametrize("weights", ["optimal", "uniform"])
def test_theorem_5_is_bounded_differences_plus_a_rademacher_average(weights):
    """The rows' influences are measured on the risk itself, not taken from the theorem. The theorem
    bounds them, and is tight where a pair's shares sum to 1.
    """
    sizes = [3, 8, 20, 5]
    pairs = pair_bags([0.1, 0.9, 0.3, 0.7], sizes, weights=weights)
    by_row = influences(pairs, sizes)
    by_pair = np.add.reduceat(by_row, np.cumsum(sizes) - sizes)[[pairs.higher, pairs.lower]].sum(0)
    for independent, scales in {"rows": by_row, "bags": by_pair}.items():
        expected = 2 * B * L * np.linalg.norm(scales) + mcdiarmid(2 * (1 + A * L) * scales)
        bound = deviation_bound(pairs, independent=independent, **SETTINGS)
        assert bound == pytest.approx(expected)


def test_theorem_10_by_hand():
    """Two blocks of 200 pairs of bags of 4, with the gaps 0.7 and 0.9. With ε = 0.1, √(4 (0.6² +
    0.8²)) is 2. With L = ¼, A = 4, B = 6 and δ = 2/e⁴, the constant is 3 + 2 × 2 = 7.
    """
    shares = np.array([0.1, 0.8, 0.05, 0.95])
    big = np.repeat(np.arange(4), 200)
    pairs = Pairs(np.array([1, 3]), np.array([0, 2]), np.ones(2) / 2, shares, np.full(4, 800), big)
    settings = {"loss": "sigmoid", "max_score": 4, "complexity": 6, "delta": 0.03663128}
    assert merging_bound(pairs, 0.1, **settings) == pytest.approx((3.5, 0.890106), abs=1e-5)
    assert merging_bound(pairs, 0.1, independent="bags", **settings)[0] == pytest.approx(7)


@pytest.mark.parametrize("independent", ["rows", "bags"])
def test_both_bounds_hold_in_simulation(independent):
    """For f = ±A on each of two kinds of row, whose largest deviation enumeration finds."""
    random, size, n_bags = np.random.default_rng(0), 5, 800
    shares = np.tile([0.2, 0.8], n_bags // 2)
    pairs = pair_bags(shares, size, merging="BP", block_size=200, random_state=0)
    index = np.repeat(np.arange(n_bags), size)
    risk = CorrectedRisk.of(Observations(index, np.full(n_bags, size), shares), pairs)
    deviations = []
    for _ in range(50):
        draws = random.random(len(index)) if independent == "rows" else random.random(n_bags)[index]
        labels = (draws < shares[index]).astype(int)  # the kind of a row is its label
        deviations.append(
            max(
                abs(risk(f[labels])[0] - np.logaddexp(0, [f[0], -f[1]]).mean())
                for f in map(np.array, product([-1.0, 1.0], repeat=2))
            )
        )
    bound = deviation_bound(pairs, independent=independent, complexity=2**0.5)
    assert 0 < np.quantile(deviations, 0.95) < bound
    assert max(deviations) < merging_bound(pairs, 0.1, independent=independent)[0]


def test_the_limit_of_epsilon_by_hand():
    assert epsilon_limit(0.4, 0.3) == pytest.approx(0.2)  # 0.4 × (0.7 − 0.2) leaves just 0.2


def test_kernel_constants_are_met_by_a_diagonal_kernel():
    scales, features = np.array([0.5, 2, 1]), 1.5 * np.eye(3)
    supremum = 4 * np.linalg.norm(scales @ features)  # for any signs
    a, b = kernel_constants(4, 1.5)
    assert (a, b * np.linalg.norm(scales)) == pytest.approx((4 * 1.5, supremum))


def test_network_constants_bound_a_network_in_the_plane():
    outer, inner, reach = np.array([1.0, 3.0]), np.array([2.0, 0.5]), 2.0
    angles = np.linspace(0, 2 * np.pi, 360, endpoint=False)
    circle = np.c_[np.cos(angles), np.sin(angles)]
    units = np.maximum(reach * circle[::60] @ circle.T, 0)
    signs = np.array(list(product([-1, 1], repeat=6)))
    average = outer @ inner * np.abs(signs @ units).max(axis=1).mean() / np.sqrt(6)
    a, b = network_constants(outer, inner, reach)
    assert (a, b) == pytest.approx((2 * np.sqrt(10 * 4.25), 2 * 2 * 3.5))
    assert outer @ inner * units.max() <= a
    assert average <= b


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"loss": "zero_one"}, "loss must be"),
        ({"independent": "pairs"}, "independent must be 'rows' or 'bags'"),
        ({"delta": 5}, "delta must be above 0 and at most 1"),
        ({"max_score": -1}, "max_score must be"),
        ({"complexity": np.nan}, "complexity must be"),
        ({"pairs": [0, 1]}, "must come from pair_bags"),
    ],
)
def test_bad_arguments_are_named(settings, cause):
    with pytest.raises(ValueError, match=cause):
        deviation_bound(**{"pairs": pair_bags([0, 1], 2), **settings})


def test_theorem_10_refuses_what_it_does_not_cover():
    with pytest.raises(ValueError, match="below the least gap"):
        merging_bound(pair_bags([0.2, 0.3], 2, merging="BP"), 0.2)
    with pytest.raises(ValueError, match="bags of one size"):
        merging_bound(pair_bags([0, 1], [2, 3], merging="BP"), 0.2)
