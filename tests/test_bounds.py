"""The bounds against their derivations, and their constants against simulation."""

from itertools import product

import numpy as np
import pytest

from bagwise.bounds import (
    deviation_bound,
    epsilon_limit,
    kernel_constants,
    merging_bound,
    network_constants,
)
from bagwise.pairing import pair_bags

SETTINGS = {"loss": "sigmoid", "max_score": 3, "complexity": 5, "delta": 0.1}
A, B, L, DELTA = 3, 5, 0.25, 0.1


def mcdiarmid(differences):
    return np.sqrt(np.sum(np.square(differences)) * np.log(2 / DELTA) / 2)


@pytest.mark.parametrize("weights", ["optimal", "uniform"])
def test_theorem_5_is_bounded_differences_plus_a_rademacher_average(weights):
    pairs = pair_bags([0.1, 0.9, 0.4, 0.7], [3, 8, 20, 5], weights=weights)
    by_pair = pairs.weights / pairs.gaps
    by_row = [
        scale / (2 * pairs.sizes[bag])
        for side in (pairs.higher, pairs.lower)
        for scale, bag in zip(by_pair, side, strict=True)
        for _ in range(pairs.sizes[bag])
    ]
    for independent, scales in {"rows": np.array(by_row), "bags": by_pair}.items():
        expected = 2 * B * L * np.linalg.norm(scales) + mcdiarmid(2 * (1 + A * L) * scales)
        bound = deviation_bound(pairs, independent=independent, **SETTINGS)
        assert bound == pytest.approx(expected)


@pytest.mark.parametrize(("independent", "n"), [("rows", 7), ("bags", 1)])
def test_theorem_10_equals_its_printed_form(independent, n):
    n_pairs, k, epsilon = 900, 300, 0.1
    shares = np.random.default_rng(0).random(2 * n_pairs)
    pairs = pair_bags(shares, 7, merging="BP", block_size=k, random_state=0)
    harmonic_mean = 1 / np.mean(1 / (pairs.gaps - epsilon) ** -2)
    d = 2 * B * L + (1 + A * L) * np.sqrt(np.log(2 / DELTA))
    bound, probability = merging_bound(pairs, epsilon, independent=independent, **SETTINGS)
    assert bound == pytest.approx(d * np.sqrt(harmonic_mean / (n_pairs / k * n)))
    assert probability == pytest.approx(1 - DELTA - 2 * n_pairs / k * np.exp(-2 * k * epsilon**2))


def test_at_the_limit_of_epsilon_no_gap_is_left():
    epsilon = epsilon_limit(0.4, 0.3)
    assert 0.4 * (1 - 0.3 - epsilon) - epsilon == pytest.approx(0)  # Lemma 6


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
