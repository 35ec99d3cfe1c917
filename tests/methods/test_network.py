import numpy as np
import pandas as pd
import pytest
from conftest import make_bags
from scipy.optimize import approx_fprime
from sklearn.metrics import roc_auc_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from bagwise.bags import Observations
from bagwise.methods.network import LMMCMNetwork
from bagwise.objectives.losses import TRAINABLE
from bagwise.objectives.risk import CorrectedRisk
from bagwise.pairing import sorted_pairs
from bagwise.selection import BagSearchCV
from bagwise.solvers import relu

CANNOT_APPLY = {"check_classifiers_regression_target": "a continuous y is the bags' shares"}


@parametrize_with_checks([LMMCMNetwork()], expected_failed_checks=lambda _: CANNOT_APPLY)
def test_scikit_learn_contract(estimator, check):
    check(estimator)


@pytest.mark.parametrize("loss", TRAINABLE)
def test_gradients_equal_finite_differences(bagged, loss):
    bags = Observations.from_rows(bagged.y, bagged.bags)
    risk = CorrectedRisk.of(bags, sorted_pairs(bags), TRAINABLE[loss])
    weights = np.random.default_rng(0).normal(size=(4, 5))

    def plain(flat):
        inner, outer = flat[:15].reshape(3, 5), flat[15:]
        return risk(0.7 * np.maximum(bagged.X @ inner, 0) @ outer)[0]

    value, gradient = relu.risk_and_gradient(weights, bagged.X, 0.7, risk)
    assert value == pytest.approx(plain(weights.ravel()))
    expected = approx_fprime(weights.ravel(), plain, 1e-7)
    np.testing.assert_allclose(gradient.ravel(), expected, atol=1e-5)


def test_the_solver_reaches_a_known_minimum_on_the_boundary():
    """For the risk f(−x) − f(x), each unit is best at ±x/‖x‖ with v = ±1, and gains ‖x‖."""
    x = np.array([3.0, 0.4, -0.1])
    slope, start = np.array([-1.0, 1.0]), relu.random_start(3, 4, np.random.RandomState(0))
    _, least = relu.minimise(np.array([x, -x]), 0.5, lambda t: (slope @ t, slope), start, 100)
    assert least == pytest.approx(-0.5 * 4 * np.linalg.norm(x), rel=1e-4)


def test_weights_and_scores_keep_their_bounds(bagged):
    model = LMMCMNetwork(norm=3, width=6, scaling=None, random_state=0).fit(*bagged.data)
    lengths = np.linalg.norm(np.vstack([model.hidden_coef_, model.hidden_intercept_]), axis=0)
    assert (lengths.max(), np.abs(model.output_coef_).max()) == pytest.approx((1, 0.5))
    reach = np.sqrt(1 + (bagged.X**2).sum(axis=1).max())
    assert (model.max_score_, model.complexity_) == pytest.approx((3 * reach, 6 * reach))
    assert np.abs(model.decision_function(bagged.X)).max() <= model.max_score_


@pytest.mark.parametrize("loss", TRAINABLE)
def test_learns_what_no_line_can(loss):
    def crossed(bagged):
        X = np.random.default_rng(len(bagged.X)).normal(size=(len(bagged.X), 2))
        X[:, 1] = np.abs(X[:, 1]) * np.sign(X[:, 0]) * (2 * bagged.labels - 1)
        return X

    old, new = make_bags([80] * 10), make_bags([200, 200], seed=1)
    model = LMMCMNetwork(norm=16, loss=loss, random_state=0).fit(crossed(old), old.y, old.bags)
    assert roc_auc_score(new.labels, model.decision_function(crossed(new))) > 0.9


def test_a_search_on_a_data_frame_scores_as_plain_fits_do(bagged):
    frame = pd.DataFrame({"x": bagged.X[:, 0], "side": np.where(bagged.X[:, 1] > 1, "a", "b")})
    search = BagSearchCV(LMMCMNetwork(n_steps=20, random_state=0), cv=2)
    held_out = search.fit(frame, bagged.y, bagged.bags).folds_ == 0
    assert search.best_index_ > 0
    model = LMMCMNetwork(n_steps=20, random_state=0, **search.best_params_)
    model.fit(frame[~held_out], bagged.y[~held_out], bagged.bags[~held_out])
    scores = model.decision_function(frame[held_out])
    np.testing.assert_allclose(search.held_out_scores_[held_out], scores, rtol=1e-6)


@pytest.mark.parametrize("setting", [{"norm": 0}, {"width": 1}, {"n_steps": 0}, {"merging": "bp"}])
def test_bad_settings_are_named(bagged, setting):
    with pytest.raises(ValueError, match=f"LMMCMNetwork's {next(iter(setting))} must be"):
        LMMCMNetwork(**setting).fit(*bagged.data)
