"""What a fit of many outcomes leaves out for speed must not change what it finds."""

import numpy as np
import pytest
from scipy.special import softmax

from bagwise import CountLikelihood
from bagwise.bags import Observations
from bagwise.functions import preconditioners
from bagwise.functions.held_out import HeldOut
from bagwise.objectives.counts import Counts, VarianceComponents
from bagwise.solvers.exponential import exp


def bagged(n_bags, size, n_outcomes):
    """The rows, their bags' shares, the bags and the labels."""
    random, bags = np.random.default_rng(0), np.arange(n_bags).repeat(size)
    X = random.normal(size=(len(bags), 4)) + random.normal(size=(n_bags, 4))[bags]
    ones = random.multinomial(1, softmax(X @ random.normal(size=(4, n_outcomes)), axis=1))
    return X, ones.reshape(n_bags, size, -1).mean(axis=1)[bags], bags, ones.argmax(axis=1)


def test_the_exponential_is_numpys():
    x = np.append(-np.geomspace(1e-9, 708, 2000), 0)
    np.testing.assert_allclose([exp(value) for value in x], np.exp(x), rtol=1e-15)
    assert exp(-750.0) == exp(-np.inf) == 0


@pytest.mark.parametrize(
    ("n_bags", "n_outcomes", "n_folds"), [(5000, 2, 5), (1000, 3, 3), (300, 10, 1), (50, 10, 5)]
)
def test_the_folds_that_choose_hold_out_enough_counts(n_bags, n_outcomes, n_folds):
    _, shares, bags, _ = bagged(n_bags, 2, n_outcomes)
    splits = [(np.flatnonzero(bags % 5 != k), np.flatnonzero(bags % 5 == k)) for k in range(5)]
    held_out = HeldOut(Counts(Observations.from_rows(shares, bags)), splits, VarianceComponents())
    assert len(held_out.for_selection().splits) == n_folds


@pytest.mark.parametrize("learner", ["linear", "boost"])
def test_every_fold_gives_held_out_scores_though_only_some_choose(learner):
    X, shares, bags, labels = bagged(250, 4, 6)
    model = CountLikelihood(learner=learner).fit(X, shares, bags)
    right = model.held_out_scores_.argmax(axis=1) == labels
    by_fold = np.bincount(model.folds_, right) / np.bincount(model.folds_)
    assert len(by_fold) == 5
    assert by_fold.min() > np.bincount(labels).max() / len(labels) + 0.15


def test_the_leading_preconditioner_finds_the_same_fit(monkeypatch):
    X, shares, bags, _ = bagged(60, 50, 5)
    model = CountLikelihood(penalty=0.3, rank=60, bag_effects=False)
    whole = model.fit(X, shares, bags).predict_proba(X)
    monkeypatch.setattr(preconditioners, "MOST_JOINT_COEFFICIENTS", 40)
    assert (model.fit(X, shares, bags).predict_proba(X) == whole).all()  # these bags differ much
    monkeypatch.setattr(preconditioners, "MOST_DESIGN_EFFECT", np.inf)
    leading = model.fit(X, shares, bags).predict_proba(X)
    assert 0 < np.abs(leading - whole).max() < 2e-3


@pytest.mark.parametrize("components", [VarianceComponents(), VarianceComponents(0.3)])
def test_bags_that_are_not_used_change_nothing_for_the_others(components):
    X, shares, bags, _ = bagged(10, 8, 5)
    counts, used = Counts(Observations.from_rows(shares, bags)), np.arange(10) % 2 == 0
    some, every = counts(X, components, used), counts(X, components)
    np.testing.assert_allclose(some.losses[used], every.losses[used])
    np.testing.assert_allclose(some.gradient[used[bags]], every.gradient[used[bags]], atol=1e-12)
