import numpy as np
import pytest
from conftest import make_bags
from scipy.optimize import approx_fprime

from bagwise import corrected_risk, share_error
from bagwise.bags import Bags
from bagwise.pairing import sort_and_fold
from bagwise.risk import CorrectedRisk
from benchmarks import plain


def risk_of(bagged):
    bags = Bags.from_rows(bagged.y, bagged.bags)
    return CorrectedRisk.of(bags, sort_and_fold(bags))


def balanced_risk(positive_scores, negative_scores):
    return (np.logaddexp(0, -positive_scores).mean() + np.logaddexp(0, negative_scores).mean()) / 2


def test_corrected_risk_equals_the_clean_risk_on_exact_mixtures():
    positives, negatives = np.array([2.0, 0.3, -1.0]), np.array([-2.5, 0.1, 0.7])
    copies = [(1, 4), (3, 1), (2, 2), (0, 1), (7, 2)]  # of the positives, of the negatives
    scores = np.concatenate([[*np.tile(positives, p), *np.tile(negatives, n)] for p, n in copies])
    bags = np.repeat(np.arange(5), [3 * (p + n) for p, n in copies])
    shares = np.array([p / (p + n) for p, n in copies])[bags]
    expected = balanced_risk(positives, negatives)
    assert corrected_risk(shares, scores, bags=bags) == pytest.approx(expected)


def test_corrected_risk_estimates_the_clean_risk_on_random_bags():
    bagged = make_bags([20_000, 5_000] * 5, columns=1)
    scores = bagged.X[:, 0] - 0.75
    clean = balanced_risk(scores[bagged.labels == 1], scores[bagged.labels == 0])
    assert corrected_risk(bagged.y, scores, bags=bagged.bags) == pytest.approx(clean, abs=0.005)


def test_criteria_equal_their_plain_forms(bagged):
    scores = bagged.X[:, 0] - 0.5
    for ours, theirs in [(corrected_risk, plain.corrected_risk), (share_error, plain.share_error)]:
        expected = theirs(bagged.y, bagged.bags, scores)
        assert ours(bagged.y, scores, bags=bagged.bags) == pytest.approx(expected)


def test_gradient_equals_finite_differences(bagged):
    risk, scores = risk_of(bagged), 3 * bagged.X[:, 0]
    expected = approx_fprime(scores, lambda t: risk(t)[0], 1e-7)
    np.testing.assert_allclose(risk(scores)[1], expected, atol=1e-7)


def test_huge_scores_do_not_overflow(bagged):
    scores = 1e8 * bagged.X[:, 0]
    value, gradient = risk_of(bagged)(scores)
    assert value == pytest.approx(plain.corrected_risk(bagged.y, bagged.bags, scores))
    assert np.isfinite(gradient).all()


def test_pairs_fold_the_sorted_shares_and_drop_equal_ones():
    sizes, shares = [2, 4, 6, 2, 2, 4], np.array([0.5, 0.0, 0.5, 1.0, 0.5, 0.75])
    ids = np.repeat(np.arange(6), sizes)
    pairs = sort_and_fold(Bags.from_rows(shares[ids], ids))
    assert (pairs.higher.tolist(), pairs.lower.tolist()) == ([3, 5], [1, 0])
    np.testing.assert_allclose(pairs.weights, [16 / 17, 1 / 17])  # equal HM; gaps of 1 and ¼


def test_corrected_risk_is_undefined_for_equal_shares():
    assert np.isnan(corrected_risk([0.5] * 4, [1, 2, 3, 4], bags=[0, 0, 1, 1]))


@pytest.mark.parametrize(("scores", "cause"), [([1, 2], "shape"), ([1, np.nan, 2], "NaN")])
def test_bad_scores(scores, cause):
    with pytest.raises(ValueError, match=cause):
        share_error([0, 0, 1], scores, bags=[0, 0, 1])
