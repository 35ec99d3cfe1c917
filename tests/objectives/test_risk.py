import numpy as np
import pytest
from conftest import make_bags
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import approx_fprime

from bagwise import corrected_risk, share_error
from bagwise.bags import Observations
from bagwise.objectives.losses import LOSSES, TRAINABLE, Loss
from bagwise.objectives.risk import CorrectedRisk, corrected_loss
from bagwise.pairing import pair_bags, sorted_pairs
from benchmarks import plain

PLAIN_LOSSES = {
    "logistic": lambda z: np.log(1 + np.exp(-z)),
    "squared": lambda z: (1 - z) ** 2,
    "huber": lambda z: -4 * z if z < -1 else max(0, 1 - z) ** 2,
    "sigmoid": lambda z: 1 / (1 + np.exp(z)),
    "ramp": lambda z: min(1, max(0, (1 - z) / 2)),
    "zero_one": lambda z: 0.5 if z == 0 else float(z < 0),
}
SCORES = np.linspace(-3, 3, 61)


def risk_of(bagged, loss="logistic"):
    bags = Observations.from_rows(bagged.y, bagged.bags)
    return CorrectedRisk.of(bags, sorted_pairs(bags), LOSSES[loss])


def numbers(low, high, count):
    return st.lists(st.floats(low, high), min_size=count, max_size=count).map(np.array)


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


@pytest.mark.parametrize("loss", TRAINABLE)
def test_gradient_equals_finite_differences(bagged, loss):
    risk, scores = risk_of(bagged, loss), 3 * bagged.X[:, 0]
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
    pairs = sorted_pairs(Observations.from_rows(shares[ids], ids))
    assert (pairs.higher.tolist(), pairs.lower.tolist()) == ([3, 5], [1, 0])
    np.testing.assert_allclose(pairs.weights, [16 / 17, 1 / 17])  # equal HM; gaps of 1 and ¼


def test_corrected_risk_is_undefined_for_equal_shares():
    assert np.isnan(corrected_risk([0.5] * 4, [1, 2, 3, 4], bags=[0, 0, 1, 1]))


@pytest.mark.parametrize(("scores", "cause"), [([1, 2], "shape"), ([1, np.nan, 2], "NaN")])
def test_bad_scores(scores, cause):
    with pytest.raises(ValueError, match=cause):
        share_error([0, 0, 1], scores, bags=[0, 0, 1])


@pytest.mark.parametrize("name", LOSSES)
def test_losses_equal_their_definitions(name):
    for label in (1, -1):
        expected = [PLAIN_LOSSES[name](label * score) for score in SCORES]
        np.testing.assert_allclose(LOSSES[name](SCORES, label), expected)


@pytest.mark.parametrize("name", TRAINABLE)
@pytest.mark.parametrize("reach", [0.5, 30])
def test_lipschitz_constants_are_the_steepest_slopes(name, reach):
    scores, step = np.linspace(-reach, reach, 20_001, retstep=True)
    steepest = np.abs(np.diff(LOSSES[name](scores, 1))).max() / step
    if name == "logistic" and reach < 1:  # its constant is the one for the whole line
        assert steepest < LOSSES[name].lipschitz(reach)
    else:
        assert steepest == pytest.approx(LOSSES[name].lipschitz(reach), rel=1e-3)


@given(numbers(-9, 9, 7), numbers(0.01, 1, 6), st.floats(0, 0.99), st.floats(0, 0.99))
def test_corrected_loss_is_unbiased_for_any_loss_and_kappa(table, masses, kappa_plus, part):
    """The loss is any table of the margins −3 to 3, and each class any law on three scores."""
    loss = Loss(lambda margins: (table[margins + 3], None), None)
    scores, laws = np.array([-3, 1, 2]), masses.reshape(2, 3)
    positives, negatives = laws / laws.sum(axis=1, keepdims=True)
    kappa_minus = part * (1 - kappa_plus)
    higher, lower = corrected_loss(loss, scores, 1 - kappa_plus, kappa_minus)
    contaminated = ((1 - kappa_plus) * positives + kappa_plus * negatives) @ higher
    contaminated += ((1 - kappa_minus) * negatives + kappa_minus * positives) @ lower
    clean = positives @ table[3 + scores] + negatives @ table[3 - scores]
    assert contaminated == pytest.approx(clean, abs=1e-8)


@given(
    st.lists(st.tuples(st.integers(1, 4), st.integers(0, 4)), max_size=9),
    st.sampled_from(list(LOSSES)),
    st.sampled_from(["optimal", "sorted", "random"]),
    st.sampled_from(["optimal", "uniform"]),
    st.sampled_from([None, "BP", "BM"]),
)
def test_every_pairing_gives_the_clean_risk_on_exact_mixtures(
    copies, loss, pairing, weights, merging
):
    copies = [(0, 2), (3, 1), *copies]
    positives, negatives = np.array([2.0, 0.3, -1.5]), np.array([-2.5, 0.0, 0.7])
    scores = np.concatenate([[*np.tile(positives, p), *np.tile(negatives, n)] for p, n in copies])
    ids = np.repeat(np.arange(len(copies)), [3 * (p + n) for p, n in copies])
    bags = Observations.from_rows(np.array([p / (p + n) for p, n in copies])[ids], ids)
    settings = {"pairing": pairing, "weights": weights, "merging": merging, "block_size": 2}
    pairs = pair_bags(bags.shares, bags.sizes, **settings, random_state=0)
    expected = np.mean([PLAIN_LOSSES[loss](margin) for margin in [*positives, *-negatives]])
    assert CorrectedRisk.of(bags, pairs, LOSSES[loss])(scores)[0] == pytest.approx(expected)
    assert corrected_risk(bags.shares[ids], scores, bags=ids, loss=loss) == pytest.approx(expected)


@pytest.mark.parametrize("name", ["sigmoid", "ramp", "zero_one"])
def test_correcting_a_symmetric_loss_only_scales_and_shifts_it(name):
    loss, (kappa_plus, kappa_minus) = LOSSES[name], (0.6, 0.15)
    expected = np.array([loss(SCORES, 1) - kappa_minus, loss(SCORES, -1) - kappa_plus]) / 0.25
    corrected = corrected_loss(loss, SCORES, 1 - kappa_plus, kappa_minus)
    np.testing.assert_allclose(corrected, expected, atol=1e-12)


@pytest.mark.parametrize("name", ["logistic", "squared", "huber"])
@pytest.mark.parametrize("kappas", [(0.5, 0.3), (0.1, 0.5), (0.51, 0.3), (0.1, 0.51)])
def test_corrected_loss_is_convex_just_when_both_kappas_are_at_most_half(name, kappas):
    costs = corrected_loss(LOSSES[name], SCORES, 1 - kappas[0], kappas[1])
    assert (np.diff(costs, 2).min() > -1e-10) == (max(kappas) <= 0.5)


def test_an_unknown_loss_is_named():
    with pytest.raises(ValueError, match=r"loss must be 'logistic' or .*, not 'hinge'"):
        corrected_risk([0, 1], [1, 2], bags=[0, 1], loss="hinge")
