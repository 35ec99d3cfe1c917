"""Each method against an independent solution of its own problem."""

import cvxpy as cp
import numpy as np
import pytest
from conftest import make_bags
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from scipy.special import expit
from sklearn.exceptions import ConvergenceWarning

from bagwise import LMMCM, AlterSVM, InvCal
from benchmarks import plain


@pytest.mark.parametrize("penalty", [1, 0.03, 1e-3])
def test_lmmcm_reaches_the_minimum_that_scipy_finds(bagged, penalty):
    X = (bagged.X - bagged.X.mean(axis=0)) / bagged.X.std(axis=0)
    values, vectors = np.linalg.eigh(np.exp(-cdist(X, X, "sqeuclidean") / 3))
    features = vectors * np.sqrt(values.clip(0))
    plus, minus = plain.loss_weights(bagged.y, bagged.bags)

    def objective(w):
        t = features @ w
        value = plus @ np.logaddexp(0, -t) + minus @ np.logaddexp(0, t) + penalty * w @ w
        return value, features.T @ (minus * expit(t) - plus * expit(-t)) + 2 * penalty * w

    best = minimize(objective, np.zeros(len(X)), jac=True, method="L-BFGS-B", tol=1e-14)
    model = LMMCM(penalty=penalty, pairing="sorted", tol=1e-12).fit(*bagged.data)
    np.testing.assert_allclose(model.decision_function(bagged.X), features @ best.x, atol=1e-3)


@pytest.mark.parametrize("method", [LMMCM, InvCal])
def test_the_low_rank_form_tends_to_the_dense_one(method, bagged):
    dense = method().fit(*bagged.data).decision_function(bagged.X)
    errors = [
        np.abs(
            method(rank=rank, random_state=0).fit(*bagged.data).decision_function(bagged.X) - dense
        )
        for rank in (10, 60, 1000)
    ]
    assert errors[0].mean() > errors[1].mean() > errors[2].mean()
    assert errors[2].max() < 0.01 * dense.std()


def test_lmmcm_stays_finite_at_a_tiny_penalty(bagged):
    scores = LMMCM(penalty=1e-9, tol=1e-4).fit(*bagged.data).decision_function(bagged.X)
    assert np.isfinite(scores).all()
    assert np.abs(scores).max() > 1000  # where exp would overflow


def test_lmmcm_warns_when_it_runs_out_of_steps(bagged):
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        LMMCM(max_iter=2).fit(*bagged.data)


@pytest.mark.parametrize(("share_cost", "epsilon"), [(0.1, 0), (10, 0.01), (100, 0.1)])
def test_invcal_solves_its_primal(bagged, share_cost, epsilon):
    X, y, bags = bagged.data
    values, vectors = np.linalg.eigh(np.exp(-0.3 * cdist(X, X)))
    features = vectors * np.sqrt(values.clip(0))
    means = np.array([features[bags == bag].mean(axis=0) for bag in range(11)])
    p = np.array([y[bags == bag][0] for bag in range(11)]).clip(1 / len(X), 1 - 1 / len(X))
    targets = np.log(p / (1 - p))
    w, b = cp.Variable(len(X)), cp.Variable()
    misses = cp.pos(cp.abs(means @ w + b - targets) - epsilon / (p * (1 - p)))
    cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + share_cost * cp.sum(misses))).solve("CLARABEL")
    expected = features @ w.value + np.mean(targets - means @ w.value)

    for solver in ("smo", "cvxpy"):
        model = InvCal(
            share_cost=share_cost, epsilon=epsilon, gamma=0.3, scaling=None, solver=solver
        )
        np.testing.assert_allclose(model.fit(X, y, bags).decision_function(X), expected, atol=1e-4)


@pytest.mark.parametrize(("cost", "share_cost"), [(1, 10), (10, 1)])
def test_alter_svm_follows_the_same_loop_on_libsvm(cost, share_cost):
    X, y, bags = make_bags([12, 20, 7, 16, 25, 10], shift=3).data
    grid = {"gamma": [0.1], "cost": [cost], "share_cost": [share_cost]}
    expected = next(plain.alter_svm(X, y, bags, X, grid, seed=1))
    model = AlterSVM(cost=cost, share_cost=share_cost, scaling=None, random_state=1).fit(X, y, bags)
    np.testing.assert_allclose(model.decision_function(X), expected, atol=0.01)


def test_alter_svm_reports_its_objective(bagged):
    X, y, bags = bagged.data
    model = AlterSVM(cost=10, share_cost=1, scaling=None, random_state=0).fit(X, y, bags)
    norm = model.dual_coef_ @ np.exp(-0.1 * cdist(X, X)) @ model.dual_coef_
    hinge = np.maximum(0, 1 - (2 * model.labels_ - 1) * model.decision_function(X)).sum()
    miss = np.abs(np.bincount(bags, model.labels_ - y)).sum()
    assert model.objective_ == pytest.approx(norm / 2 + 10 * hinge + miss, rel=1e-4)


def test_alter_svm_keeps_the_best_start(bagged):
    random = np.random.RandomState(0)
    singles = [AlterSVM(random_state=random).fit(*bagged.data).objective_ for _ in range(5)]
    assert len(set(singles)) > 1
    assert AlterSVM(n_init=5, random_state=0).fit(*bagged.data).objective_ == min(singles)


def test_alter_svm_keeps_its_model_when_one_class_is_left(bagged):
    shares = np.where(bagged.bags == 0, 0.01, 0.0)  # the nearest count is 0 in every bag
    model = AlterSVM(random_state=0).fit(bagged.X, shares, bagged.bags)
    assert not model.labels_.any()
    assert np.abs(model.dual_coef_).max() == pytest.approx(1.5e-4)  # the first stage's cost
