import cvxpy as cp
import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.special import expit
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

from bagwise.solvers import lbfgs, smo
from bagwise.solvers.prefetch import AHEAD, BLOCK
from bagwise.solvers.smo import SVM
from bagwise.solvers.svr import solve_svr


def problem(n=300, gamma=0.1, share=0.3, seed=0):
    random = np.random.default_rng(seed)
    labels = np.where(random.random(n) < share, 1.0, -1.0)
    X = random.normal(size=(n, 4)) + 0.5 * labels[:, None]
    X[:4] = X[4:8]  # duplicates, some with the other label
    return np.exp(-gamma * cdist(X, X)).astype(np.float32), labels


def assert_matches_libsvm(svm, kernel, labels, cost):
    exact = kernel.astype(float)
    libsvm = SVC(C=cost, kernel="precomputed", tol=1e-9).fit(exact, labels)
    coef = np.zeros(len(labels))
    coef[libsvm.support_] = libsvm.dual_coef_[0]
    optimum = labels @ coef - coef @ exact @ coef / 2

    assert abs(svm.coef.sum()) < 1e-8 * cost
    assert ((labels * svm.coef >= 0) & (labels * svm.coef <= cost)).all()
    assert labels @ svm.coef - svm.coef @ exact @ svm.coef / 2 == pytest.approx(optimum, rel=1e-5)
    assert svm.objective(labels, cost) == pytest.approx(optimum, rel=2e-3)
    # Rounding must stay well below the tolerance of the stopping rule.
    np.testing.assert_allclose(svm.product, exact @ svm.coef, atol=min(1e-3, 0.1 * cost) / 4)
    if (np.abs(coef[libsvm.support_]) < cost).any():  # or else the offset is not unique
        np.testing.assert_allclose(svm.scores, libsvm.decision_function(exact), atol=5e-3)


@pytest.mark.parametrize("gamma", [1, 0.1, 0.01])
@pytest.mark.parametrize("cost", [1e-5, 0.1, 10])
def test_svm_from_cold(gamma, cost):
    kernel, labels = problem(gamma=gamma)
    svm = SVM.zero(len(labels))
    svm.solve(kernel, labels, cost)
    assert_matches_libsvm(svm, kernel, labels, cost)


@pytest.mark.parametrize("n", [BLOCK, AHEAD + BLOCK + 1])
def test_svm_on_whole_blocks_of_rows_and_one_more(n):
    kernel, labels = problem(n)
    svm = SVM.zero(n)
    for _ in ("cold", "warm"):
        svm.solve(kernel, labels, 1.0)
        assert_matches_libsvm(svm, kernel, labels, 1.0)
        labels[::-7] *= -1


def test_svm_warm_started_through_changes_of_cost_and_labels():
    kernel, labels = problem()
    random = np.random.default_rng(1)
    svm = SVM.zero(len(labels))
    for cost in [*np.geomspace(1e-4, 30, 15), 30, 0.5, 0.5]:
        labels = np.where(random.random(len(labels)) < 0.1, -labels, labels)
        svm.solve(kernel, labels, cost)
        assert_matches_libsvm(svm, kernel, labels, cost)
    svm.solve(kernel, -labels, 0.5)
    assert_matches_libsvm(svm, kernel, -labels, 0.5)


def test_svm_on_two_rows_has_the_closed_form():
    svm = SVM.zero(2)
    svm.solve(np.array([[1, 0.5], [0.5, 1]], dtype=np.float32), np.array([1.0, -1.0]), 100)
    np.testing.assert_allclose(svm.coef, [2, -2])  # 1 / (1 − k)
    np.testing.assert_allclose(svm.scores, [1, -1], atol=1e-6)


def test_svm_does_not_swap_weight_between_twin_rows_for_ever(monkeypatch):
    monkeypatch.setattr(smo, "MAX_STEPS", 100)
    kernel, labels = np.eye(4, dtype=np.float32), np.array([-1.0, -1.0, -1.0, 1.0])
    kernel[0, 1] = kernel[1, 0] = 1 - 1e-6
    # At this cost the twins' residuals, about cost − 1, round to neighbouring float32 values.
    cost = 123.5 * 2.0**-24 * (1 + 5e-7)
    coef = cost * np.array([-1.0, 0.0, 0.0, 1.0])
    svm = SVM(cost, coef, (kernel @ coef).astype(np.float32))
    svm.solve(kernel, labels, cost)
    # The twins act as one row, and share the negative weight equally with the third.
    assert svm.coef[:2].sum() == pytest.approx(-cost / 2, rel=0.02)
    assert svm.coef[2] == pytest.approx(-cost / 2, rel=0.02)


def test_svm_warns_when_it_runs_out_of_steps(monkeypatch):
    monkeypatch.setattr(smo, "MAX_STEPS", 3)
    kernel, labels = problem()
    with pytest.warns(ConvergenceWarning):
        SVM.zero(len(labels)).solve(kernel, labels, 1.0)


@pytest.mark.parametrize("cost", [0.1, 10, 1000])
@pytest.mark.parametrize("width", [0, 0.5])
def test_svr_reaches_the_dual_optimum_of_cvxpy(cost, width):
    kernel, labels = problem(n=60)
    kernel = kernel.astype(float)
    random = np.random.default_rng(2)
    targets, tubes = labels + random.normal(size=60), width * random.random(60)
    c = cp.Variable(60)
    value = targets @ c - cp.quad_form(c, cp.psd_wrap(kernel)) / 2 - tubes @ cp.abs(c)
    optimum = cp.Problem(cp.Maximize(value), [cp.sum(c) == 0, cp.abs(c) <= cost]).solve("CLARABEL")

    c.value = solve_svr(kernel, targets, tubes, cost)
    assert abs(c.value.sum()) < 1e-9 * cost
    assert np.abs(c.value).max() <= cost
    assert value.value == pytest.approx(optimum, rel=1e-6)


@pytest.mark.parametrize("penalty", [1, 1e-2, 1e-5])
def test_lbfgs_solves_kernel_logistic_regression(penalty):
    kernel, labels = problem()
    n = len(labels)
    values, vectors = np.linalg.eigh(kernel.astype(float))
    features = vectors * np.sqrt(values.clip(0))
    reference = LogisticRegression(
        C=1 / (2 * n * penalty), fit_intercept=False, solver="newton-cholesky", tol=1e-12
    ).fit(features, labels)

    def risk(t):
        return np.logaddexp(0, -labels * t).mean(), -labels * expit(-labels * t) / n

    (coef, scores), _ = lbfgs.minimise(
        lbfgs.dense(kernel), risk, penalty, np.zeros((2, n)), 1e-13, 1000
    )
    np.testing.assert_allclose(scores, reference.decision_function(features), atol=1e-3)
    np.testing.assert_allclose(scores, kernel @ coef, atol=1e-3)
