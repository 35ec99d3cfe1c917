import numpy as np
import pandas as pd
import pytest
from conftest import make_bags
from scipy.stats import kstest, norm
from sklearn.base import BaseEstimator

from bagwise import LMMCM, SVRSVM, BagSearchCV, CountLikelihood, estimate_quality
from bagwise.assumption import contamination_p_value
from bagwise.bags import Observations


class FirstColumn(BaseEstimator):
    """A model of known quality, whose folds differ in their offset."""

    def __init__(self, wobble=0.0):
        self.wobble = wobble

    def fit(self, X, y, bags):
        self.offset_ = self.wobble * (X[:, 1].sum() % 1) - 0.75
        return self

    def decision_function(self, X):
        return X[:, 0] + self.offset_


TRUE_AUC = norm.cdf(1.5 / np.sqrt(2))


def judge(model, bagged):
    return estimate_quality(model, bagged.X, bagged.y, bags=bagged.bags)


def test_estimates_match_the_closed_forms():
    quality = judge(FirstColumn(), make_bags([5000] * 60, seed=1))
    assert quality.auc == pytest.approx(TRUE_AUC, abs=0.01)
    assert quality.balanced_error == pytest.approx(norm.cdf(-0.75), abs=0.01)
    false, true = (rates[8:-8] for rates in quality.roc)
    np.testing.assert_allclose(true, norm.cdf(norm.ppf(false) + 1.5), atol=0.03)
    assert quality.constant_share_error == pytest.approx(0.2, abs=0.02)
    assert f"{quality.auc:.3f}" in str(quality)


def test_the_interval_covers_although_the_folds_models_differ():
    results = [judge(FirstColumn(wobble=50), make_bags([40] * 30, seed)) for seed in range(200)]
    intervals = np.array([quality.auc_interval for quality in results if quality.auc])
    assert len(intervals) > 180
    assert 0.85 <= np.mean((intervals[:, 0] < TRUE_AUC) & (intervals[:, 1] > TRUE_AUC)) <= 0.97


@pytest.mark.parametrize(
    "sizes", [[100] * 12, [4] * 150, [*range(1, 60, 2)]], ids=["few", "small", "unequal"]
)
def test_p_values_are_uniform_under_the_assumption(sizes):
    def p_value(bagged):
        return contamination_p_value(bagged.X, Observations.from_rows(bagged.y, bagged.bags))

    p_values = np.array([p_value(make_bags(sizes, seed, shift=1)) for seed in range(300)])
    assert kstest(p_values, "uniform").statistic < 0.12
    assert 0.02 <= (p_values < 0.05).mean() <= 0.09


def test_bags_that_differ_in_more_than_their_share_get_no_auc():
    bagged = make_bags([100] * 20)
    bagged.X[:, 2] += np.random.default_rng(1).normal(0, 0.4, 20)[bagged.bags]
    quality = judge(FirstColumn(), bagged)
    assert quality.assumption_holds is False
    assert quality.auc is quality.auc_interval is quality.roc is quality.balanced_error is None
    assert "differ in more than their shares" in str(quality)
    assert quality.share_error < quality.constant_share_error


@pytest.mark.parametrize("model", [CountLikelihood(rank=50), BagSearchCV(LMMCM()), LMMCM()])
def test_real_models_on_a_data_frame(model):
    bagged = make_bags([30] * 20)
    frame = pd.DataFrame(bagged.X, columns=["a", "b", "c"]).assign(d=["u", "v"] * 300)
    model.fit(frame, bagged.y, bags=bagged.bags)
    quality = estimate_quality(model, frame, bagged.y, bags=bagged.bags)
    assert quality.auc == pytest.approx(norm.cdf(1.5 * np.sqrt(1.5)), abs=0.1)


def test_other_data_than_the_models_is_refused(bagged):
    model = CountLikelihood(rank=20).fit(*bagged.data)
    for X, y in [(bagged.X[::-1], bagged.y), (bagged.X, 1 - bagged.y)]:
        with pytest.raises(ValueError, match="not the rows and bags"):
            estimate_quality(model, X, y, bags=bagged.bags)


def test_totals_reach_the_test_but_not_a_method_that_takes_none(bagged):
    whole, sampled = (
        estimate_quality(LMMCM(), bagged.X, bagged.y, bags=bagged.bags, totals=totals)
        for totals in (None, np.full(220, 1000))
    )
    assert sampled.share_error == whole.share_error
    assert sampled.assumption_p_value > whole.assumption_p_value


def test_two_bags_cannot_be_judged():
    quality = judge(LMMCM(), make_bags([30, 30]))
    assert quality.assumption_holds is quality.auc is None
    assert "nan" not in str(quality)


@pytest.mark.parametrize("model", [SVRSVM(), BagSearchCV(SVRSVM())])
def test_labels_of_bags_are_not_read_as_shares(model, bagged):
    with pytest.raises(ValueError, match="learns from their labels"):
        estimate_quality(model, bagged.X, bagged.y > 0.5, bags=bagged.bags)
