from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import quad
from scipy.optimize import approx_fprime
from scipy.special import expit, log_expit, log_softmax, logsumexp
from scipy.stats import binom, multinomial, norm, poisson_binom

from bagwise.bags import Observations
from bagwise.objectives.counts import Counts, VarianceComponents, contrasts


def counts_of(*given, **known):
    return Counts(Observations.from_rows(*given, **known))


def one_bag(size, count, **known):
    known = {name: np.broadcast_to(value, size) for name, value in known.items()}
    return counts_of(np.full(size, count / size), np.zeros(size), **known)


def shares_of(outcomes, bags, size, weights=None):
    weights = np.ones(len(bags)) if weights is None else weights
    table = np.zeros((bags.max() + 1, size))
    np.add.at(table, (bags, outcomes), weights)
    return table[bags] / table[bags].sum(axis=1, keepdims=True)


def enumerated(log_p, allowed):
    """log P of the labellings that are `allowed`, and each row's probabilities among them."""
    labellings = np.array(list(product(range(log_p.shape[1]), repeat=len(log_p))))
    labellings = labellings[[allowed(labelling) for labelling in labellings]]
    each = np.take_along_axis(log_p.T, labellings, 0).sum(axis=1)
    chances = np.exp(each - logsumexp(each))
    return logsumexp(each), np.einsum("l,lik->ik", chances, np.eye(log_p.shape[1])[labellings])


@pytest.mark.parametrize("size", [2, 3, 4])
@given(data=st.data())
def test_likelihoods_and_posteriors_equal_enumeration(size, data):
    logits = st.lists(st.floats(-25, 25), min_size=size, max_size=size)
    row = st.tuples(st.integers(0, 1), logits, st.integers(0, size - 1), st.sampled_from("??!"))
    rows = data.draw(st.lists(row, min_size=1, max_size=10 - size))
    ids, logits, outcomes, marks = map(np.array, zip(*rows, strict=True))
    labels = np.where(marks == "!", outcomes, np.nan)
    counts = counts_of(shares_of(outcomes, ids, size), ids, labels=labels)
    scores = 2 * logits @ contrasts(size).T
    log_likelihoods, posteriors = counts.log_likelihoods(scores), counts.posteriors(scores)
    for bag, found in enumerate(log_likelihoods):
        inside = counts.bags.index == bag
        own, known = outcomes[inside], marks[inside] == "!"
        expected = enumerated(
            log_softmax(logits[inside], axis=1),
            lambda y, own=own, known=known: sorted(y) == sorted(own) and (y == own)[known].all(),
        )
        assert found == pytest.approx(expected[0], abs=1e-7)
        np.testing.assert_allclose(posteriors[inside], expected[1], atol=1e-7)


@pytest.mark.parametrize(("low", "high"), [(0, 2), (1, 4), (5, 8), (0, 8), (2.5, 4.2)])
def test_a_count_within_bounds_equals_enumeration(low, high):
    scores, labels = np.random.default_rng(0).normal(size=8), [1, *[np.nan] * 7]
    counts = one_bag(8, low, y_upper=high / 8, labels=labels)
    log_p = np.column_stack([log_expit(-scores), log_expit(scores)])
    expected = enumerated(log_p, lambda y: low <= y.sum() <= high and y[0] == 1)
    assert counts.log_likelihoods(scores)[0] == pytest.approx(expected[0])
    np.testing.assert_allclose(counts.posteriors(scores), expected[1], atol=1e-9)


@pytest.mark.parametrize(("low", "high"), [(0, 250), (0, 300), (290, 330), (400, 1000), (1, 999)])
def test_wide_bounds_are_near_the_binomial_sum(low, high):
    expected = logsumexp(binom.logpmf(np.arange(low, high + 1), 1000, 0.3))
    found = one_bag(1000, low, y_upper=high / 1000).log_likelihoods(np.full(1000, np.log(3 / 7)))
    assert found[0] == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("count", [0, 1, 0.25, 37_000, 50_000, 99_999, 100_000])
@pytest.mark.parametrize("values", [(-50,), (50,), (-50, 50), (-800, 0, 800)])
def test_huge_bags_and_extreme_scores_stay_finite(count, values):
    counts, scores = one_bag(100_000, count), np.resize(values, 100_000).astype(float)
    (log_likelihood,), posteriors = counts.log_likelihoods(scores), counts.posteriors(scores)
    assert -np.inf < log_likelihood <= 1e-6
    assert ((posteriors >= 0) & (posteriors <= 1)).all()
    assert posteriors[:, 1].sum() == pytest.approx(count, abs=1e-4)
    assert np.isfinite(counts(scores, VarianceComponents(0.3)).gradient).all()


@pytest.mark.parametrize(("count", "score"), [(30_000, -0.85), (30_000, 50), (0, -3), (100, -50)])
def test_a_large_bag_of_equal_scores_is_binomial(count, score):
    expected = binom.logpmf(count, 100_000, 0.5) + 100_000 * np.log(2)
    expected += count * log_expit(score) + (100_000 - count) * log_expit(-score)
    found = one_bag(100_000, count).log_likelihoods(np.full(100_000, float(score)))
    assert found[0] == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize("seen", [[3e6, 5e6, 2e6, 400], [300, 0, 500, 200]])
def test_one_row_of_many_people_is_multinomial(seen):
    p, people = np.array(seen) / sum(seen) * 0.9999 + 0.000025, sum(seen)
    counts = counts_of([np.divide(seen, people)], [0], sample_weight=[people])
    found = counts.log_likelihoods(2 * np.log([p]) @ contrasts(4).T)
    assert found[0] == pytest.approx(multinomial.logpmf(seen, people, p), abs=2e-3)


def test_the_approximation_is_near_the_recursion_where_it_takes_over():
    counts, scores = one_bag(257, 60), np.random.default_rng(0).normal(0, 2, 257)
    for measure in (counts.log_likelihoods, counts.posteriors):
        error = np.abs(measure(scores) - measure(scores, exact_up_to=257)).max()
        assert 0 < error < 0.01


@pytest.mark.parametrize(("size", "count", "deviation"), [(40, 25, 0.5), (40, 0, 1), (3, 1, 0.7)])
def test_a_bags_effect_is_integrated_out(size, count, deviation):
    scores = np.random.default_rng(0).normal(-1, 1, size)

    def density(u):
        return poisson_binom(expit(scores + u)).pmf(count) * norm.pdf(u, scale=deviation)

    found = one_bag(size, count).log_likelihoods(scores, VarianceComponents(deviation**2))
    assert found[0] == pytest.approx(np.log(quad(density, -8, 8)[0]), abs=0.02)


def test_a_sample_gives_the_likelihood_of_the_whole_groups_count():
    """Five alike people stand for 1,000, whose count is then binomial, however rare the outcome."""
    for p in (0.003, 0.03, 0.3):
        found = one_bag(5, 0.15, totals=1000).log_likelihoods(np.full(5, np.log(p / (1 - p))))
        assert found[0] == pytest.approx(binom.logpmf(30, 1000, p), abs=0.01)


def mixed_case(size, bounds=False):
    random = np.random.default_rng(size)
    bags = random.permutation(np.repeat(np.arange(6), [1, 2, 5, 9, 14, 30]))
    outcomes, weights = random.integers(size, size=61), random.integers(1, 4, 61)
    y = shares_of(outcomes, bags, size, weights)
    known = {"labels": np.where(random.random(61) < 0.2, outcomes, np.nan)}
    if bounds:
        y, known["y_upper"] = (y[:, 1] - 0.2 * (bags > 2)).clip(0), (y[:, 1] + 0.1).clip(0, 1)
    return y, bags, weights, known, random.normal(size=(61, size - 1))


CASES = pytest.mark.parametrize(("size", "bounds"), [(2, False), (2, True), (3, False), (5, False)])


@CASES
@pytest.mark.parametrize(
    "components", [VarianceComponents(), VarianceComponents(0.4), VarianceComponents(0.1, 2)]
)
def test_gradients_equal_finite_differences(size, bounds, components):
    y, bags, weights, known, scores = mixed_case(size, bounds)
    totals = np.full(61, 100) if components.within else None
    counts = counts_of(y, bags, totals=totals, sample_weight=weights, **known)
    expected = approx_fprime(scores.ravel(), lambda f: counts(f, components).losses.sum(), 1e-6)
    found = counts(scores, components).gradient.ravel()
    np.testing.assert_allclose(found, expected, atol=5e-3 if bounds else 1e-4)


@CASES
def test_weights_equal_repeated_rows(size, bounds):
    y, bags, weights, known, scores = mixed_case(size, bounds)
    again, components = np.repeat(np.arange(61), weights), VarianceComponents(0.3)
    once = counts_of(y, bags, sample_weight=weights, **known)
    repeated = counts_of(y[again], bags[again], **{k: v[again] for k, v in known.items()})
    for measure, rows in [("log_likelihoods", slice(None)), ("posteriors", again)]:
        expected = getattr(repeated, measure)(scores[again], components)
        np.testing.assert_allclose(
            getattr(once, measure)(scores, components)[rows], expected, atol=1e-8
        )


def test_several_outcomes_of_which_two_can_happen_give_the_binary_form():
    y, bags, weights, known, scores = mixed_case(2)
    logits = np.column_stack([0 * scores, scores, np.full(61, -60)])
    two = counts_of(y[:, 1], bags, sample_weight=weights, **known)
    three = counts_of(np.column_stack([y, np.zeros(61)]), bags, sample_weight=weights, **known)
    found = three(2 * logits @ contrasts(3).T, VarianceComponents(0.3)).losses
    np.testing.assert_allclose(found, two(scores, VarianceComponents(0.3)).losses, atol=1e-8)
