from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import approx_fprime
from scipy.special import expit, log_expit, logsumexp
from scipy.stats import binom, hypergeom, norm

from bagwise.bags import Observations
from bagwise.objectives.counts import Counts


def one_bag(size, count, total=None):
    totals = total and np.full(size, total)
    return Counts.of(Observations.from_rows(np.full(size, count / size), np.zeros(size), totals))


@given(
    st.lists(
        st.tuples(st.integers(0, 1), st.floats(-50, 50), st.booleans()), min_size=1, max_size=10
    )
)
def test_likelihoods_and_posteriors_equal_enumeration(rows):
    ids, scores, labels = map(np.array, zip(*rows, strict=True))
    bags = Observations.from_rows([labels[ids == bag].mean() for bag in ids], ids)
    counts = Counts.of(bags)
    log_likelihoods, posteriors = counts.log_likelihoods(scores), counts.posteriors(scores)
    for bag in range(len(bags)):
        inside = bags.index == bag
        labellings = np.array(list(product([0, 1], repeat=inside.sum())))
        labellings = labellings[labellings.sum(axis=1) == labels[inside].sum()]
        log_p = log_expit((2 * labellings - 1) * scores[inside]).sum(axis=1)
        assert log_likelihoods[bag] == pytest.approx(logsumexp(log_p), abs=1e-8)
        expected = np.exp(log_p - logsumexp(log_p)) @ labellings
        np.testing.assert_allclose(posteriors[inside], expected, atol=1e-8)


@pytest.mark.parametrize("count", [0, 1, 0.25, 37_000, 50_000, 99_999, 100_000])
@pytest.mark.parametrize("values", [(-50,), (50,), (-50, 50), (-800, 0, 800)])
def test_huge_bags_and_extreme_scores_stay_finite(count, values):
    counts, scores = one_bag(100_000, count), np.resize(values, 100_000).astype(float)
    (log_likelihood,), posteriors = counts.log_likelihoods(scores), counts.posteriors(scores)
    assert -np.inf < log_likelihood <= 1e-6
    assert ((posteriors >= 0) & (posteriors <= 1)).all()
    assert posteriors.sum() == pytest.approx(count, abs=1e-4)


@pytest.mark.parametrize(("count", "score"), [(30_000, -0.85), (30_000, 50), (0, -3), (100, -50)])
def test_a_large_bag_of_equal_scores_is_binomial(count, score):
    expected = binom.logpmf(count, 100_000, 0.5) + 100_000 * np.log(2)
    expected += count * log_expit(score) + (100_000 - count) * log_expit(-score)
    found = one_bag(100_000, count).log_likelihoods(np.full(100_000, float(score)))
    assert found[0] == pytest.approx(expected, abs=2e-3)


def test_the_approximation_is_near_the_recursion_where_it_takes_over():
    counts, scores = one_bag(257, 60), np.random.default_rng(0).normal(0, 2, 257)
    for measure in (counts.log_likelihoods, counts.posteriors):
        error = np.abs(measure(scores) - measure(scores, exact_up_to=257)).max()
        assert 0 < error < 0.01


@pytest.mark.parametrize("totals", [None, 100])
def test_gradients_equal_finite_differences(bagged, totals):
    shares = np.where(bagged.bags == 0, 0.123, bagged.y)  # a fractional count too
    counts = Counts.of(Observations.from_rows(shares, bagged.bags, totals and np.full(220, totals)))
    scores = bagged.X[:, 0]
    expected = approx_fprime(scores, lambda f: counts.tilt(f)[0].sum(), 1e-6)
    np.testing.assert_allclose(expit(scores) - counts.tilt(scores)[1], expected, atol=1e-5)
    expected = approx_fprime(scores, lambda f: counts.smooth_losses(f)[0].sum(), 1e-6)
    np.testing.assert_allclose(counts.smooth_losses(scores)[1], expected, atol=1e-5)


def test_a_sampled_bag_adds_the_hypergeometric_variance():
    counts = one_bag(2000, 600, total=5000)
    assert counts.noise[0] == pytest.approx(hypergeom(5000, 1500, 2000).var())
    p = 0.31
    expected = norm.logpdf(600, 2000 * p, np.sqrt(2000 * p * (1 - p) + counts.noise[0]))
    found = counts.log_likelihoods(np.full(2000, np.log(p / (1 - p))))
    assert found[0] == pytest.approx(expected, abs=0.01)
    assert one_bag(2000, 600, total=2000).noise[0] == 0
