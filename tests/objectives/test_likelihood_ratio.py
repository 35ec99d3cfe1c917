"""SVR-SVM's mathematics and its solver, against cvxpy, quadrature and closed forms."""

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import rbf_kernel

from bagwise.objectives.likelihood_ratio import (
    RATIO_LOSSES,
    bag_targets,
    calibration_transform,
    project,
    ranked,
    ratio_sum_bound,
)
from bagwise.solvers import group_svr
from bagwise.solvers.group_svr import solve_group_svr


def problem(seed, sizes=(1, 2, 3, 9, 14), others=25, columns=3, gamma=0.3, rounded=False):
    random = np.random.default_rng(seed)
    groups = random.permutation(np.repeat(np.arange(-1, len(sizes)), [others, *sizes]))
    X = random.normal(size=(len(groups), columns))
    X[(groups >= 0) & (random.random(len(groups)) < 0.4)] += 1.5
    kernel = rbf_kernel(X.round() if rounded else X, gamma=gamma)
    return kernel.astype(np.float32), groups, bag_targets(np.array(sizes), 2, 0.05)


def root_of(kernel):
    values, vectors = np.linalg.eigh(kernel.astype(float))
    return vectors * np.sqrt(values.clip(0))


def least_loss(f, groups, totals, cost, epsilon, penalty=0):
    """The paper's primal, with its targets as variables."""
    y = cp.Variable(len(groups), nonneg=True)
    bags = [cp.sum(y[groups == group]) >= total for group, total in enumerate(totals)]
    objective = penalty + cost * cp.sum(cp.pos(cp.abs(f - y) - epsilon))
    return cp.Problem(cp.Minimize(objective), [y[groups < 0] == 0, *bags]).solve(cp.CLARABEL)


def best_dual(kernel, groups, totals, cost, epsilon):
    """The supplement's dual, in its own variables."""
    up, down = (cp.Variable(len(groups), bounds=[0, cost]) for _ in range(2))
    eta, coef, inside = cp.Variable(len(totals), nonneg=True), up - down, groups >= 0
    value = totals @ eta - cp.sum_squares(coef @ root_of(kernel)) / 2 - epsilon * cp.sum(up + down)
    constraints = [cp.sum(coef) == 0, eta[groups[inside]] <= coef[inside]]
    return cp.Problem(cp.Maximize(value), constraints).solve(cp.CLARABEL)


SHAPES = {
    "mixed sizes": {},
    "single rows": {"sizes": (1,) * 12},
    "one large bag": {"sizes": (40,), "others": 8},
    "one negative row": {"others": 1},
    "duplicate rows": {"columns": 2, "rounded": True},
    "narrow kernel": {"gamma": 30},
    "wide kernel": {"gamma": 0.01},
}


@pytest.mark.parametrize(("cost", "epsilon"), [(0.01, 0.1), (1, 0), (30, 0.1)])
@pytest.mark.parametrize("shape", SHAPES)
def test_the_solver_reaches_cvxpys_primal_and_dual(shape, cost, epsilon):
    kernel, groups, totals = problem(0, **SHAPES[shape])
    solution = solve_group_svr(kernel, groups, totals, cost, epsilon, tol=1e-3)
    coef = solution.coef
    assert abs(coef.sum()) < 1e-8 * cost
    assert np.abs(coef).max() <= cost
    assert coef[groups >= 0].min() >= 0

    half_norm, f = coef @ kernel @ coef / 2, kernel @ coef + solution.offset
    primal = half_norm + least_loss(f, groups, totals, cost, epsilon)
    eta = [coef[groups == group].min() for group in range(len(totals))]
    dual = totals @ eta - half_norm - epsilon * np.abs(coef).sum()
    assert (solution.primal, solution.dual) == pytest.approx((primal, dual), rel=2e-4)

    w, b = cp.Variable(len(groups)), cp.Variable()
    best = least_loss(root_of(kernel) @ w + b, groups, totals, cost, epsilon, cp.sum_squares(w) / 2)
    assert primal == pytest.approx(best, rel=1e-3)
    assert dual == pytest.approx(best_dual(kernel, groups, totals, cost, epsilon), rel=1e-3)


@given(
    seed=st.integers(0, 1000),
    sizes=st.lists(st.integers(1, 12), min_size=1, max_size=6),
    others=st.integers(1, 30),
    rounded=st.booleans(),
    cost=st.sampled_from([1e-3, 0.1, 1, 10]),
)
def test_the_solver_never_stalls(seed, sizes, others, rounded, cost):
    kernel, groups, totals = problem(seed, sizes, others, columns=2, rounded=rounded)
    solution = solve_group_svr(kernel, groups, totals, cost, 0.1, tol=1e-3)
    assert solution.primal == pytest.approx(solution.dual, rel=1e-3)


def test_a_tube_that_holds_every_target_gives_a_constant():
    kernel, groups, totals = problem(0)
    solution = solve_group_svr(kernel, groups, totals, 1, epsilon=0.6, tol=1e-3)
    assert not solution.coef.any()
    assert solution.primal == 0


def test_the_solver_says_when_it_gives_up(monkeypatch):
    monkeypatch.setattr(group_svr, "MAX_STEPS", 3)
    with pytest.warns(ConvergenceWarning, match="after 3 steps"):
        solve_group_svr(*problem(0), 10, 0.1, tol=1e-3)


@pytest.mark.parametrize("factor", [0.003, 7])
def test_proposition_1_scaling_d_c_and_epsilon_scales_f(factor):
    kernel, groups, totals = problem(1)
    plain = solve_group_svr(kernel, groups, totals, 2, 0.1, tol=1e-6)
    scaled = solve_group_svr(kernel, groups, factor * totals, factor * 2, factor * 0.1, tol=1e-6)
    np.testing.assert_allclose(scaled.values / factor, plain.values, atol=1e-4)
    assert scaled.primal == pytest.approx(factor**2 * plain.primal, rel=1e-4)
    only_d = solve_group_svr(kernel, groups, factor * totals, 2, 0.1, tol=1e-6)
    assert np.abs(only_d.values / factor - plain.values).max() > 0.05


@pytest.mark.parametrize("shift", [-3, 0, 0.5, 3])
def test_the_projection_is_that_of_a_generic_qp(shift):
    _, groups, totals = problem(2, others=0)
    values = np.random.default_rng(0).normal(shift, 1, len(groups)).round(1)
    y = cp.Variable(len(values), nonneg=True)
    bags = [cp.sum(y[groups == group]) >= total for group, total in enumerate(totals)]
    cp.Problem(cp.Minimize(cp.sum_squares(y - values)), bags).solve(
        cp.OSQP, eps_abs=1e-9, eps_rel=0
    )
    np.testing.assert_allclose(project(values, groups, totals), y.value, atol=1e-6)


def test_the_projection_only_clips_where_that_reaches_the_total():
    """The supplement's procedure gives (1, 0) here."""
    assert project(np.array([3, -2.5]), np.array([0, 0]), np.array([1])).tolist() == [3, 0]


def test_bags_are_sorted_and_padded():
    table = ranked(np.array([1.0, -5, 3, 2]), np.array([0, 1, 0, 0]))
    assert table.tolist() == [[3, 2, 1], [-5, 0, 0]]


def test_the_default_target_is_the_papers():
    sizes = np.array([3, 10, 1000])
    expected = sizes / 4 + np.sqrt(3 * sizes / 14) + 1
    np.testing.assert_allclose(bag_targets(sizes, 2, 0.05), expected, rtol=1e-3)
    assert bag_targets(np.array([1, 2]), 2, 0.05).tolist() == [1, 2]


@pytest.mark.parametrize("beta", [0.5, 2, 6])
def test_the_bound_has_the_mean_of_the_sandwich(beta):
    mean = stats.beta(1, beta, scale=0.5).expect(lambda eta: 2 * eta**2 + eta)
    assert ratio_sum_bound(1e12, beta, 0.05) / 1e12 == pytest.approx(mean, rel=1e-4)


def test_psi_for_the_l1_loss_is_a_chord_and_then_the_loss():
    theta, _, psi = calibration_transform(RATIO_LOSSES["L1"])
    np.testing.assert_allclose(psi, np.where(theta < 0, -theta, 2 * theta / (1 - theta)), atol=1e-9)


def test_psi_for_the_kl_loss_is_the_best_chord_under_the_least_wrong_loss():
    theta, excess, psi = calibration_transform(RATIO_LOSSES["KL"], points=15)
    ratios, guesses = (1 + theta[1:, None]) / (1 - theta[1:, None]), np.arange(1, 200) / 50
    losses = ratios * np.log(ratios / guesses) - ratios + guesses
    wrong = np.where((guesses - 1) * theta[1:, None] <= 0, losses, np.inf)
    np.testing.assert_allclose(excess[1:], wrong.min(axis=1), atol=1e-12)
    for k, at in enumerate(theta[1:-1], start=1):
        ends = [[i, j] for i in range(k + 1) for j in range(k + 1, len(theta))]
        assert psi[k] == pytest.approx(min(np.interp(at, theta[e], excess[e]) for e in ends))
