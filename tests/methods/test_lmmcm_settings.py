"""LMMCM's losses, pairings and merging."""

import numpy as np
import pytest
from conftest import make_bags
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from sklearn.exceptions import FitFailedWarning, NotFittedError

from bagwise import LMMCM, BagSearchCV, corrected_risk
from bagwise.bags import Observations
from bagwise.metrics import CRITERIA
from bagwise.objectives.losses import LOSSES
from bagwise.objectives.risk import CorrectedRisk
from bagwise.pairing import pair_bags
from bagwise.solvers import lbfgs
from benchmarks import plain

PLAIN = {"gamma": 0.3, "scaling": None, "tol": 1e-12, "random_state": 0}


def features_of(X):
    values, vectors = np.linalg.eigh(np.exp(-0.3 * cdist(X, X, "sqeuclidean")))
    return vectors * np.sqrt(values.clip(0))


@pytest.fixture
def low():
    """Bags of one size with all shares below ½, and the penalty below which they have no fit."""
    bagged = make_bags([20] * 10)
    bagged.y = 0.45 * bagged.y
    features, weights = features_of(bagged.X), sum(plain.loss_weights(bagged.y, bagged.bags))
    return bagged, -np.linalg.eigvalsh(features.T * weights @ features)[0]


@pytest.mark.parametrize(
    ("loss", "settings"),
    [
        ("logistic", {}),
        ("squared", {"weights": "uniform"}),
        ("huber", {"pairing": "random"}),
        ("sigmoid", {"merging": "BP", "block_size": 2}),
        ("ramp", {"merging": "BM", "block_size": 3}),
    ],
)
def test_each_setting_reaches_the_minimum_that_scipy_finds(bagged, loss, settings):
    bags, features = Observations.from_rows(bagged.y, bagged.bags), features_of(bagged.X)
    pairs = pair_bags(bags.shares, bags.sizes, **settings, random_state=0)
    risk = CorrectedRisk.of(bags, pairs, LOSSES[loss])

    def objective(w):
        value, slope = risk(features @ w)
        return value + 0.03 * w @ w, slope @ features + 0.06 * w

    best = minimize(objective, np.zeros(len(features)), jac=True, method="L-BFGS-B", tol=1e-14)
    model = LMMCM(penalty=0.03, loss=loss, **settings, **PLAIN).fit(*bagged.data)
    tolerance = 0.02 if loss == "ramp" else 1e-3  # both solvers stop at a kink
    np.testing.assert_allclose(model.decision_function(bagged.X), features @ best.x, atol=tolerance)


def test_squared_loss_has_its_closed_form_while_it_is_bounded(low):
    bagged, least = low
    plus, minus = plain.loss_weights(bagged.y, bagged.bags)
    features, penalty = features_of(bagged.X), 1.2 * least
    hessian = features.T * (plus + minus) @ features + penalty * np.eye(len(plus))
    expected = features @ np.linalg.solve(hessian, (plus - minus) @ features)
    model = LMMCM(loss="squared", penalty=penalty, **PLAIN).fit(*bagged.data)
    assert model.least_penalty_ == pytest.approx(least, rel=1e-4)
    np.testing.assert_allclose(model.decision_function(bagged.X), expected, atol=1e-2)


@pytest.mark.parametrize("rank", [None, 200])
def test_an_unbounded_objective_is_refused(low, rank):
    bagged, least = low
    model = LMMCM(loss="squared", penalty=0.99 * least, rank=rank, **PLAIN)
    with pytest.raises(ValueError, match=f"unbounded below .* above {least:.3g}"):
        model.fit(*bagged.data)
    with pytest.raises(NotFittedError):
        model.predict(bagged.X)


def test_the_descent_itself_notices_an_unbounded_objective(low, monkeypatch):
    monkeypatch.setattr(lbfgs, "LANCZOS_STEPS", 0)
    with pytest.raises(ValueError, match="unbounded below"):
        LMMCM(loss="squared", penalty=low[1] / 2, **PLAIN).fit(*low[0].data)


@pytest.mark.parametrize("criterion", CRITERIA)
def test_a_search_passes_over_unbounded_settings(low, criterion):
    grid = {"penalty": [1e-5, 10]}
    search = BagSearchCV(LMMCM(loss="squared"), grid, cv=2, criterion=criterion)
    with pytest.warns(FitFailedWarning, match="unbounded below at penalty=1e-05"):
        search.fit(*low[0].data)
    assert np.isnan(search.cv_results_["mean_test_score"]).tolist() == [True, False]
    assert search.best_params_ == {"penalty": 10}


@pytest.mark.parametrize(
    ("criterion", "loss"), [(None, "logistic"), ("balanced_error", "zero_one")]
)
def test_every_setting_is_tuned_by_one_yardstick(bagged, criterion, loss):
    X, y, bags = bagged.data
    grid = {
        "loss": ["huber", "ramp"],
        "pairing": ["optimal", "random"],
        "weights": ["uniform"],
        "merging": [None, "BM"],
        "block_size": [2],
    }
    search = BagSearchCV(LMMCM(penalty=0.1, random_state=0), grid, cv=2, criterion=criterion)
    results, new = search.fit(X, y, bags).cv_results_, search.folds_ == 0
    for settings, score in zip(results["params"], results["split0_test_score"], strict=True):
        model = LMMCM(penalty=0.1, random_state=0, **settings).fit(X[~new], y[~new], bags[~new])
        expected = corrected_risk(
            y[new], model.decision_function(X[new]), bags=bags[new], loss=loss
        )
        assert -score == pytest.approx(expected)


def test_equal_sizes_are_folded_with_ties_in_order():
    bagged = make_bags([4] * 16)
    default, folded = (LMMCM(**s).fit(*bagged.data) for s in ({}, {"pairing": "sorted"}))
    np.testing.assert_array_equal(default.dual_coef_, folded.dual_coef_)
