"""SVRSVM and its two baselines, as their users meet them."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from conftest import Bagged
from sklearn import config_context
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from bagwise import SVRSVM, BagKFold, BagSearchCV
from bagwise._support import memory
from bagwise.methods.mi_svm import MiSVM
from bagwise.methods.set_kernel import SetKernelSVM
from bagwise.objectives.likelihood_ratio import bag_targets
from bagwise.solvers.balanced_svm import solve_balanced_svm

ESTIMATORS = [SVRSVM(), MiSVM(), SetKernelSVM()]
SEARCH = BagSearchCV(SVRSVM(), {"cost": [1, 10]}, cv=2)


def labelled_bags(positive=20, negative=20, columns=3, seed=0, sizes=(4, 12)):
    """A third or so of the rows of a positive bag are positive, and always one."""
    random = np.random.default_rng(seed)
    bags = np.repeat(np.arange(positive + negative), random.integers(*sizes, positive + negative))
    y = (bags < positive).astype(int)
    labels = y * ((random.random(len(bags)) < 0.3) | (np.diff(bags, prepend=-1) > 0))
    X = random.normal(size=(len(bags), columns)) + 5 / np.sqrt(columns) * labels[:, None]
    order = random.permutation(len(bags))
    return Bagged(X[order], y[order], bags[order], labels[order])


def bag_labels(data):
    return pd.Series(data.y).groupby(data.bags, sort=False).first().to_numpy()


def bag_accuracy(model, data):
    return np.mean(model.predict_bags(data.X, data.bags) == bag_labels(data))


@pytest.fixture(params=[*ESTIMATORS, SEARCH], ids=lambda estimator: type(estimator).__name__)
def estimator(request):
    return clone(request.param)


@parametrize_with_checks(ESTIMATORS)
def test_scikit_learn_contract(estimator, check):
    check(estimator)


def test_learns_rows_and_bags_from_bag_labels(estimator):
    new = labelled_bags(50, 50, seed=1)
    estimator.fit(*labelled_bags().data)
    assert bag_accuracy(estimator, new) > 0.85
    assert roc_auc_score(new.labels, estimator.decision_function(new.X)) > 0.95


def test_the_witness_rate_is_the_share_of_rows_classified_positive():
    data = labelled_bags()
    model, inside = SVRSVM().fit(*data.data), data.y == 1
    assert model.witness_rate_ == model.predict(data.X[inside]).mean()
    assert model.witness_rate_ == pytest.approx(data.labels[inside].mean(), abs=0.1)


def test_the_targets_are_feasible_and_reach_the_objective():
    data = labelled_bags()
    model = SVRSVM(cost=0.3, beta=1, delta=0.01, scaling=None, gamma=0.2).fit(*data.data)
    assert model.targets_.min() >= 0
    assert not model.targets_[data.y == 0].any()
    totals = bag_targets(np.bincount(data.bags)[:20], 1, 0.01)
    assert (np.bincount(data.bags, model.targets_)[:20] > totals - 1e-9).all()
    misses = np.abs(model.decision_function(data.X) + model.threshold_ - model.targets_) - 0.1
    norm = model.dual_coef_ @ rbf_kernel(data.X, gamma=0.2) @ model.dual_coef_
    assert model.objective_ == pytest.approx(norm / 2 + 0.3 * misses.clip(0).sum(), rel=1e-5)


def test_a_bag_is_scored_by_a_linear_svm_on_its_sorted_ratios():
    train, new = labelled_bags(25, 15), labelled_bags(seed=1, sizes=(1, 30))
    model, width = SVRSVM().fit(*train.data), np.bincount(train.bags).max()

    def vectors(data):
        ratios = model.decision_function(data.X) + model.threshold_
        lines = [sorted(ratios[data.bags == bag], reverse=True) for bag in pd.unique(data.bags)]
        return [(line + [0] * width)[:width] for line in lines]

    svm = SVC(kernel="linear", class_weight="balanced").fit(vectors(train), bag_labels(train))
    scores = model.bag_decision_function(new.X, new.bags)
    np.testing.assert_allclose(scores, svm.decision_function(vectors(new)), atol=0.01)
    typical = int(np.median(np.bincount(train.bags)))
    on_the_edge = [model.threshold_] * typical + [0] * (width - typical)
    assert svm.decision_function([on_the_edge]) == pytest.approx(0, abs=0.01)


def test_mi_svm_ends_at_an_svm_whose_best_labels_are_its_own():
    data = labelled_bags()
    model = MiSVM(gamma=0.2, scaling=None).fit(*data.data)
    scores = SVC(gamma=0.2).fit(data.X, model.labels_).decision_function(data.X)
    np.testing.assert_allclose(model.decision_function(data.X), scores, atol=0.01)
    tops = pd.Series(scores).groupby(data.bags).transform("max")
    np.testing.assert_array_equal(model.labels_, data.y * ((scores > 0) | (scores == tops)))
    assert model.labels_.sum() < data.y.sum()


def test_the_set_kernel_is_the_mean_over_pairs_of_rows():
    data = labelled_bags(8, 12)
    parts = [data.X[data.bags == bag] for bag in pd.unique(data.bags)]
    kernel = np.reshape([rbf_kernel(*two, 0.2).mean() for two in product(parts, parts)], (20, 20))
    svm = SVC(kernel="precomputed", C=10, class_weight="balanced").fit(kernel, bag_labels(data))
    model = SetKernelSVM(gamma=0.1, gamma_factor=2, scaling=None).fit(*data.data)
    scores = model.bag_decision_function(data.X, data.bags)
    np.testing.assert_allclose(scores, svm.decision_function(kernel), atol=0.01)


@pytest.mark.parametrize("cost", [1e-4, 0.1, 10])
def test_the_offset_has_the_least_balanced_hinge_loss(cost):
    positive = np.arange(23) < 5
    X = np.random.default_rng(0).normal(size=(23, 2)) + positive[:, None]
    coef, offset = solve_balanced_svm(X @ X.T, positive, cost)
    offsets = np.append(offset, np.linspace(-5, 5, 2001))[:, None]
    hinge = (1 - np.where(positive, 1, -1) * (X @ X.T @ coef + offsets)).clip(0)
    losses = hinge[:, positive].mean(axis=1) + hinge[:, ~positive].mean(axis=1)
    assert losses[0] < losses.min() + 1e-12


@pytest.mark.parametrize("counts", [(20, 20), (5, 60), (60, 5)])
@pytest.mark.parametrize(
    ("model", "columns"),
    [
        (SVRSVM(), 3),
        (SVRSVM(bag_cost=1e-3), 3),
        (SVRSVM(cost=100), 3),
        (SVRSVM(gamma_factor=0.01), 3),
        (BagSearchCV(SVRSVM(), cv=3), 100),
    ],
)
def test_a_good_auc_never_comes_with_one_sign(model, columns, counts):
    model = clone(model).fit(*labelled_bags(*counts, columns).data)
    new = labelled_bags(50, 50, columns, seed=1)
    for truth, scores in [
        (bag_labels(new), model.bag_decision_function(new.X, new.bags)),
        (new.labels, model.decision_function(new.X)),
    ]:
        assert roc_auc_score(truth, scores) > 0.8
        assert balanced_accuracy_score(truth, scores > 0) > 0.65  # one sign gives 0.5


AWKWARD = {
    "bags of one row": lambda seed: labelled_bags(seed=seed, sizes=(1, 2)),
    "some bags of one row": lambda seed: labelled_bags(seed=seed, sizes=(1, 5)),
    "larger test bags": lambda seed: labelled_bags(seed=seed, sizes=(20, 25) if seed else (4, 12)),
    "duplicate rows": lambda seed: Bagged(
        *(np.repeat(part, 2, axis=0) for part in vars(labelled_bags(seed=seed)).values())
    ),
    "constant columns": lambda seed: Bagged(
        np.pad((data := labelled_bags(seed=seed)).X, [(0, 0), (0, 9)]), data.y, data.bags, None
    ),
}


@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_data_works(estimator, case):
    assert bag_accuracy(estimator.fit(*AWKWARD[case](0).data), AWKWARD[case](1)) > 0.7


def test_rows_that_are_all_the_same_get_one_finite_score(estimator):
    X, y, bags = labelled_bags().data
    scores = estimator.fit(0 * X, y, bags).decision_function(0 * X)
    assert np.ptp(scores) < 1e-9
    assert np.isfinite(estimator.bag_decision_function(X, bags)).all()


@pytest.mark.parametrize("classes", [[-1, 1], ["no", "yes"], [False, True], [1.0, 2.0]])
def test_labels_ids_and_frames_of_any_kind(estimator, classes):
    X, y, bags = labelled_bags().data
    plain = clone(estimator).fit(X, y, bags)
    frame, named = pd.DataFrame(X, columns=list("abc")), np.array(classes)[y]
    ids = [f"slide {bag}" for bag in bags]
    estimator.fit(frame, named, ids)
    expected = np.array(classes)[plain.predict_bags(X, bags)]
    np.testing.assert_array_equal(estimator.predict_bags(frame[list("cab")], ids), expected)
    assert estimator.score(frame, named, bags=ids) == plain.score(X, y, bags=bags)


def test_the_score_is_minus_the_balanced_error_on_bags():
    model, new = SVRSVM().fit(*labelled_bags(columns=30).data), labelled_bags(30, 10, 30, seed=1)
    expected = balanced_accuracy_score(bag_labels(new), model.predict_bags(new.X, new.bags)) - 1
    assert model.score(new.X, new.y, bags=new.bags) == pytest.approx(expected)
    assert expected < 0
    with pytest.raises(ValueError, match=r"label 2, not one of \[0, 1\]"):
        model.score(new.X, new.y + 1, bags=new.bags)


def test_the_search_scores_the_models_that_grid_search_would():
    X, y, bags = labelled_bags(columns=30).data
    grid = {"bag_cost": [0.1, 10], "cost": [0.1, 1], "gamma_factor": [0.25, 4]}
    ours = BagSearchCV(SVRSVM(), grid, cv=3).fit(X, y, bags).cv_results_["mean_test_score"]
    with config_context(enable_metadata_routing=True):
        theirs = GridSearchCV(SVRSVM(), grid, cv=BagKFold(3)).fit(X, y, bags=bags)
    np.testing.assert_allclose(ours, theirs.cv_results_["mean_test_score"])
    assert np.ptp(ours) > 0


BAD_LABELS = {
    "no positive bag: every label is 0": lambda y, bags: 0 * y,
    "no negative bag: every label is 1": lambda y, bags: 0 * y + 1,
    "no other bag: every label is 'ill'": lambda y, bags: ["ill"] * len(y),
    "Bag 7 has two labels": lambda y, bags: np.where(bags == 7, np.cumsum(bags == 7) % 2, y),
    "y has 3 labels": lambda y, bags: bags % 3,
    "continuous.*shares": lambda y, bags: y / 2,
    "NaN in row": lambda y, bags: np.where(bags == 7, None, y),
    "mixes text and numbers": lambda y, bags: pd.Series(y).map({0: 0, 1: "yes"}),
    "y has length 40.* label of its bag": lambda y, bags: y[:40],
}


@pytest.mark.parametrize("cause", BAD_LABELS)
def test_bad_labels_name_their_cause(estimator, cause):
    X, y, bags = labelled_bags().data
    with pytest.raises(ValueError, match=cause):
        estimator.fit(X, BAD_LABELS[cause](y, bags), bags)
    with pytest.raises(NotFittedError):
        estimator.predict_bags(X, bags)


@pytest.mark.parametrize("setting", [{"delta": 1}, {"beta": 0}, {"bag_cost": -1}, {"tol": None}])
def test_bad_settings_name_the_argument(setting):
    with pytest.raises(ValueError, match=f"SVRSVM's {next(iter(setting))} must be a number"):
        SVRSVM(**setting).fit(*labelled_bags().data)


@pytest.mark.parametrize("model", [SVRSVM(), MiSVM()])
def test_a_kernel_too_large_for_memory_is_refused(model, monkeypatch):
    monkeypatch.setattr(memory, "available_bytes", lambda: 10**9)
    data = labelled_bags(sizes=(1000, 1001))
    with pytest.raises(MemoryError, match=r"40,000 rows needs 6.4 GB.*fewer bags"):
        model.fit(*data.data)
