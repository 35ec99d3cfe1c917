import numpy as np
import pytest
from conftest import make_bags
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.special import expit
from scipy.stats import poisson_binom
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from bagwise import BagKFold, BagSearchCV, CountLikelihood
from bagwise.functions import posterior_mode
from bagwise.functions.design import Design


def logistic_bags(n_bags, size, score, seed=0):
    """Bags that differ in their features, as real groups do. One rule gives all the labels."""
    random = np.random.default_rng(seed)
    bags = np.repeat(np.arange(n_bags), size)
    X = random.normal(size=(len(bags), 3)) + 0.7 * random.normal(size=(n_bags, 3))[bags]
    labels = random.random(len(X)) < expit(score(X))
    return X, (np.bincount(bags, labels) / size)[bags], bags, labels


def linear(X):
    return X @ [2.0, -1.0, 0.0] - 0.5


def test_with_bags_of_one_it_is_logistic_regression(bagged):
    X = bagged.X - bagged.X.mean(axis=0)
    reference = LogisticRegression(C=1 / (0.3 * X.var(axis=0).sum()), tol=1e-10)
    reference.fit(X, bagged.labels)
    model = CountLikelihood(learner="linear", penalty=0.3, scaling=None).fit(X, bagged.labels)
    np.testing.assert_allclose(model.predict_proba(X), reference.predict_proba(X), atol=1e-3)


def test_it_finds_the_maximum_of_the_exact_likelihood():
    X, y, bags, _ = logistic_bags(60, 20, linear)

    def objective(w):
        p = expit(X @ w[1:] + w[0]).reshape(60, 20)
        log_p = poisson_binom(p).logpmf((20 * y[::20]).round())
        return 0.5 * 0.1 * X.var(axis=0).sum() * w[1:] @ w[1:] - log_p.sum()

    model = CountLikelihood(learner="linear", penalty=0.1, scaling=None).fit(X, y, bags)
    expected = minimize(objective, np.zeros(4)).x
    np.testing.assert_allclose([model.intercept_, *model.coef_], expected, atol=0.03)


def test_linear_coefficients_are_recovered_from_groups():
    X, y, bags, _ = logistic_bags(1000, 20, linear)
    model = CountLikelihood(learner="linear", scaling=None).fit(X, y, bags)
    np.testing.assert_allclose([*model.coef_, model.intercept_], [2, -1, 0, -0.5], atol=0.2)


@pytest.mark.parametrize("learner", ["kernel", "boost"])
def test_an_interaction_is_learnt_and_calibrated(learner):
    def score(X):
        return 2 * X[:, 0] * X[:, 1]

    X, y, bags, _ = logistic_bags(500, 6, score)
    new, _, _, labels = logistic_bags(1000, 5, score, seed=1)
    model = CountLikelihood(learner=learner, rank=100, cv=3).fit(X, y, bags)
    p = model.predict_proba(new)[:, 1]
    assert roc_auc_score(labels, p) > roc_auc_score(labels, score(new)) - 0.04
    assert np.abs(p - expit(score(new))).mean() < 0.12


def test_held_out_scores_never_saw_their_bag():
    X, y, bags, _ = logistic_bags(40, 10, linear)
    for learner in ("linear", "boost"):
        noise = np.random.default_rng(0).normal(size=(len(X), 60))
        model = CountLikelihood(learner=learner).fit(noise, y, bags)
        fitted, held_out = (
            np.corrcoef(np.bincount(bags, scores), y[::10])[0, 1]
            for scores in (model.decision_function(noise), model.held_out_scores_)
        )
        assert held_out < 0.4 < 0.7 < fitted


def test_probabilities_given_the_share_average_to_it_and_know_more():
    X, y, bags, labels = logistic_bags(200, 5, linear)
    model = CountLikelihood(learner="linear").fit(X, y, bags)
    given = model.predict_proba_given_share(X, y, bags)[:, 1]
    np.testing.assert_allclose(np.bincount(bags, given) / 5, y[::5], atol=1e-9)
    assert (
        np.square(given - labels).mean()
        < 0.9 * np.square(model.predict_proba(X)[:, 1] - labels).mean()
    )


def test_totals_equal_to_the_sizes_change_nothing(bagged):
    plain, whole = (
        CountLikelihood(learner="linear", penalty=1).fit(*bagged.data, totals=totals).coef_
        for totals in (None, np.bincount(bagged.bags)[bagged.bags])
    )
    np.testing.assert_array_equal(plain, whole)


@pytest.mark.parametrize(
    ("totals", "cause"),
    [
        (np.full(3, 99), "shape"),
        (np.full(220, np.nan), "NaN"),
        (np.arange(220) + 99, "varies"),
        (np.full(220, 5), "less than the number of rows"),
    ],
)
def test_bad_totals(bagged, totals, cause):
    with pytest.raises(ValueError, match=cause):
        CountLikelihood().fit(*bagged.data, totals=totals)


@pytest.mark.parametrize(("n_bags", "message"), [(2, "default settings"), (4, "only 4 folds")])
def test_few_bags_give_a_warning_and_a_model(n_bags, message):
    bagged = make_bags([60] * n_bags)
    with pytest.warns(UserWarning, match=message):
        model = CountLikelihood().fit(*bagged.data)
    assert roc_auc_score(bagged.labels, model.decision_function(bagged.X)) > 0.9


def test_a_refit_forgets_the_earlier_learner(bagged):
    model = CountLikelihood(cv=BagKFold()).fit(*bagged.data)
    model.set_params(learner="linear", penalty=1).fit(*bagged.data)
    fresh = CountLikelihood(learner="linear", penalty=1).fit(*bagged.data)
    assert vars(model).keys() == vars(fresh).keys()
    np.testing.assert_array_equal(model.predict_proba(bagged.X), fresh.predict_proba(bagged.X))


def test_a_search_picks_the_learner_that_fits():
    X, y, bags, _ = logistic_bags(150, 6, lambda X: 3 * X[:, 0] * X[:, 1])
    model = CountLikelihood(penalty=0.1, rank=60)
    search = BagSearchCV(model, {"learner": ["linear", "kernel"]}, cv=2).fit(X, y, bags)
    assert search.best_params_ == {"learner": "kernel"}


def test_kernel_features_and_scores_agree(bagged):
    given = bagged.X, csr_array((220, 0)), np.ones(220)
    design = Design.of_kernel(*given, gamma=0.2, rank=50, most=50, random=np.random.RandomState(0))
    coefs = np.random.default_rng(0).normal(size=(2, design.n_dense))
    found = design.function(coefs).scores(design.kernel, bagged.X, None)
    np.testing.assert_allclose(found.T, design.scores(coefs), atol=2e-3)


def test_trees_grow_on_few_small_bags():
    """Held-out rows have no curvature, and a leaf of those alone stops LightGBM."""
    for seed in range(12):
        bagged = make_bags([10] * 24, seed)
        model = CountLikelihood(learner="boost").fit(*bagged.data)
        assert roc_auc_score(bagged.labels, model.decision_function(bagged.X)) > 0.8
    with pytest.raises(ValueError, match="Every feature is constant"):
        model.fit(0 * bagged.X, bagged.y, bagged.bags)


def test_totals_reach_the_score_and_the_search(bagged):
    X, y, bags = bagged.data
    totals, model = np.full(len(y), 500), CountLikelihood(learner="linear", penalty=1)
    search = BagSearchCV(model, {"penalty": [1]}, cv=2).fit(X, y, bags, totals=totals)
    train, test = next(BagKFold(2).split(X, bags=bags))
    model.fit(X[train], y[train], bags[train], totals[train])
    expected = model.score(X[test], y[test], bags=bags[test], totals=totals[test])
    assert search.cv_results_["split0_test_score"][0] == pytest.approx(expected)
    assert expected != model.score(X[test], y[test], bags=bags[test])
    model.fit(X, y, bags, totals)
    assert search.score(X, y, bags=bags, totals=totals) == model.score(
        X, y, bags=bags, totals=totals
    )


def test_a_fit_that_has_not_converged_says_so(bagged, monkeypatch):
    monkeypatch.setattr(posterior_mode, "MAX_ITER", 1)
    with pytest.warns(ConvergenceWarning, match="has not converged"):
        CountLikelihood(penalty=0.01).fit(*bagged.data)


def test_predictions_follow_the_fitted_attributes(bagged):
    """A user may shift the intercept, as for a population with another base rate."""
    model = CountLikelihood(learner="linear", scaling=None, penalty=1.0).fit(*bagged.data)
    model.coef_, model.intercept_ = np.array([1.0, 0.0, -2.0]), 0.5
    np.testing.assert_allclose(
        model.decision_function(bagged.X), bagged.X @ [1, 0, -2] + 0.5, atol=1e-5
    )
