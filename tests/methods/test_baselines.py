"""What defines each of the three baselines, against other solvers and exact expectations."""

from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from conftest import make_bags
from scipy.optimize import minimize
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression

from bagwise import BagSearchCV, EasyLLP, MeanMap, ProportionMatching, load, save, share_error

PENALTY = 0.05
LINEAR = {"learner": "linear", "scaling": None, "penalty": PENALTY}


def ridge(X):
    """The linear learner penalises the weights of features that have a total variance of 1."""
    return PENALTY * X.var(axis=0).sum()


def logistic_regression(X, labels):
    return LogisticRegression(C=1 / (ridge(X) * len(X)), tol=1e-10).fit(X, labels)


def assert_minimises(model, X, loss):
    """`loss` takes the scores, and the intercept with the weights."""

    def objective(coefs):
        return loss(X @ coefs[1:] + coefs[0], coefs) + ridge(X) / 2 * coefs[1:] @ coefs[1:]

    best = minimize(objective, np.zeros(X.shape[1] + 1), tol=1e-9).x
    np.testing.assert_allclose(model.decision_function(X), X @ best[1:] + best[0], atol=5e-3)


def test_proportion_matching_minimises_the_cross_entropy_of_the_bags_means(bagged):
    X, y, bags = bagged.data

    def loss(scores, _):
        means = np.array([expit(scores[bags == bag]).mean() for bag in range(11)])[bags]
        return -np.mean(y * np.log(means) + (1 - y) * np.log(1 - means))

    assert_minimises(ProportionMatching(**LINEAR).fit(X, y, bags), X, loss)


@pytest.mark.parametrize("size", [2, 3])
def test_easy_llp_on_every_possible_bag_is_logistic_regression_on_the_labels(size):
    """They are the whole distribution of a random bag, so an unbiased risk is the true one."""
    X, labels = np.random.default_rng(0).normal(size=(5, 2)), np.array([1, 0, 0, 1, 0])
    rows = np.array(list(product(range(5), repeat=size)))
    shares, bags = labels[rows].mean(axis=1).repeat(size), np.arange(len(rows)).repeat(size)
    found = EasyLLP(**LINEAR).fit(X[rows.ravel()], shares, bags).decision_function(X)
    np.testing.assert_allclose(
        found, logistic_regression(X, labels).decision_function(X), atol=5e-3
    )


def test_mean_map_is_logistic_regression_if_each_class_is_the_same_in_every_bag():
    random = np.random.default_rng(0)
    negatives, positives = random.normal(size=(2, 4, 3)) + np.array([0, 1])[:, None, None]
    copies = [(1, 3), (2, 1), (5, 2)]
    parts = [np.vstack([*[negatives] * n, *[positives] * p]) for n, p in copies]
    labels = np.concatenate([np.repeat([0, 1], [4 * n, 4 * p]) for n, p in copies])
    X, bags = np.vstack(parts), np.repeat(range(3), list(map(len, parts)))
    shares = np.array([p / (n + p) for n, p in copies])[bags]
    found = MeanMap(**LINEAR).fit(X, shares, bags).decision_function(X)
    np.testing.assert_allclose(
        found, logistic_regression(X, labels).decision_function(X), atol=5e-3
    )


def test_mean_map_estimates_the_class_means_by_least_squares():
    X, y, bags = make_bags([30, 12, 25, 18, 40, 22]).data
    features, p = np.c_[np.ones(len(X)), X], y.mean()
    means = [features[bags == bag].mean(axis=0) for bag in range(6)]
    shares = np.array([y[bags == bag][0] for bag in range(6)])
    positive, negative = np.linalg.lstsq(np.c_[shares, 1 - shares], means, rcond=None)[0]

    def loss(scores, coefs):
        return (
            np.log(2 * np.cosh(scores / 2)).mean() - coefs @ (p * positive - (1 - p) * negative) / 2
        )

    assert_minimises(MeanMap(**LINEAR).fit(X, y, bags), X, loss)


def three_classes():
    """The rows, their bags' shares under the classes' names, and the bags."""
    random, bags = np.random.default_rng(0), np.arange(20).repeat(range(5, 25))
    labels = np.array(["a", "b", "c"])[random.integers(3, size=len(bags))]
    ones = pd.get_dummies(labels)
    X = random.normal(size=ones.shape) + 2 * ones.to_numpy()
    return X, ones.groupby(bags).transform("mean"), bags


def test_proportion_matching_minimises_the_cross_entropy_of_three_classes():
    X, y, bags = three_classes()

    def cross_entropy(logits):
        means = pd.DataFrame(softmax(logits, axis=1)).groupby(bags).transform("mean")
        return -np.sum(y.to_numpy() * np.log(means.to_numpy())) / len(X)

    def objective(coefs):
        weights, intercepts = coefs[3:].reshape(3, 3), coefs[:3]
        norms = [np.sum((one - other) ** 2) for one, other in combinations(weights, 2)]
        return cross_entropy(X @ weights.T + intercepts) + ridge(X) / 2 * np.mean(norms)

    best = minimize(objective, np.zeros(12), tol=1e-8).x
    expected = X @ best[3:].reshape(3, 3).T + best[:3]
    model = ProportionMatching(**LINEAR).fit(X, y, bags)
    np.testing.assert_allclose(model.predict_proba(X), softmax(expected, axis=1), atol=3e-3)
    score = model.score(X, y[["c", "a", "b"]], bags=bags)
    assert score == pytest.approx(-cross_entropy(model.decision_function(X)))


@pytest.mark.parametrize("criterion", [None, "share_error"])
@pytest.mark.parametrize("learner", ["kernel", "linear"])
def test_three_classes_are_tuned_and_saved(learner, criterion, tmp_path):
    X, y, bags = three_classes()
    estimator, grid = ProportionMatching(learner=learner, rank=30), {"penalty": [100, 1e-3]}
    search = BagSearchCV(estimator, grid, cv=2, criterion=criterion).fit(X, y, bags)
    assert search.best_params_ == {"penalty": 1e-3}
    save(search, tmp_path / "model.bagwise")
    loaded = load(tmp_path / "model.bagwise")
    assert loaded.predict(2 * np.eye(3)).tolist() == ["a", "b", "c"]
    np.testing.assert_array_equal(loaded.predict_proba(X), search.predict_proba(X))


def test_the_share_error_of_three_classes_is_half_the_sum_of_their_errors():
    y, predicted = np.array([[0.5, 0.5, 0]] * 2 + [[0, 0, 1]] * 3), [0, 2, 2, 2, 2]
    assert share_error(y, np.eye(3)[predicted], bags=[0, 0, 1, 1, 1]) == pytest.approx(1 / 5)


def test_a_criterion_of_two_classes_refuses_three():
    search = BagSearchCV(ProportionMatching(**LINEAR), {}, cv=2, criterion="corrected_risk")
    with pytest.raises(ValueError, match="takes two classes, and y has 3"):
        search.fit(*three_classes())
