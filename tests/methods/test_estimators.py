"""What every estimator promises."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from conftest import make_bags
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import roc_auc_score
from sklearn.utils.estimator_checks import parametrize_with_checks

import bagwise
from bagwise import (
    LMMCM,
    AlterSVM,
    BagSearchCV,
    CountLikelihood,
    EasyLLP,
    InvCal,
    LMMCMNetwork,
    MeanMap,
    ProportionMatching,
)

ESTIMATORS = [
    LMMCM(),
    LMMCMNetwork(width=8, n_steps=30, random_state=0),
    InvCal(),
    InvCal(solver="cvxpy"),
    AlterSVM(n_init=5, random_state=0),
    CountLikelihood(rank=30, cv=2),
    CountLikelihood(learner="linear", penalty=0.1),
    CountLikelihood(learner="boost", n_trees=20),
    ProportionMatching(rank=30),
    EasyLLP(learner="linear", penalty=0.1),
    MeanMap(rank=30, penalty=0.01),
    LMMCM(rank=30, random_state=0),
    InvCal(rank=30, random_state=0),
    BagSearchCV(LMMCM(), {"penalty": [0.1, 0.01]}, cv=2),
]
CANNOT_APPLY = {
    "check_classifiers_regression_target": "a continuous y is the bags' shares",
    "check_sample_weight_equivalence_on_dense_data": "it repeats a row as new bags",
    "check_sample_weight_equivalence_on_sparse_data": "the same",
}


@pytest.fixture(params=ESTIMATORS, ids=lambda estimator: type(estimator).__name__)
def estimator(request):
    return clone(request.param)


@parametrize_with_checks(ESTIMATORS, expected_failed_checks=lambda _: CANNOT_APPLY)
def test_scikit_learn_contract(estimator, check):
    check(estimator)


def test_learns_individuals_from_shares(estimator, bagged):
    new = make_bags([500, 500], seed=1)
    estimator.fit(*bagged.data)
    assert estimator.classes_.tolist() == [0, 1]
    assert roc_auc_score(new.labels, estimator.decision_function(new.X)) > 0.9
    if not isinstance(estimator, EasyLLP):  # its offset is right only for bags drawn at random
        assert (estimator.predict(new.X) == new.labels).mean() > 0.8


@pytest.mark.parametrize(
    "rename",
    [
        lambda bags: bags * 7 + 1,
        lambda bags: -bags / 2,
        lambda bags: [f"ward {bag}" for bag in bags],
        lambda bags: [bag if bag % 2 else str(bag + 1) for bag in bags],  # 1 is not "1"
        lambda bags: [(bag // 3, bag % 3) for bag in bags],
        lambda bags: pd.Series(
            bags.astype(str), index=np.arange(len(bags))[::-1], dtype="category"
        ),
        lambda bags: np.datetime64("2020-01-01") + bags,
    ],
)
def test_bag_ids_may_be_anything(estimator, bagged, rename):
    X, y, bags = bagged.data
    expected = clone(estimator).fit(X, y, bags).decision_function(X)
    np.testing.assert_array_equal(estimator.fit(X, y, rename(bags)).decision_function(X), expected)


def test_without_bags_each_row_is_its_own(estimator, bagged):
    X, y, _ = bagged.data
    expected = clone(estimator).fit(X, y, np.arange(len(X))).decision_function(X)
    np.testing.assert_array_equal(estimator.fit(X, y).decision_function(X), expected)


def test_the_model_does_not_alias_the_input(bagged):
    model = InvCal(scaling=None).fit(*bagged.data)
    X = bagged.X.copy()
    expected = model.decision_function(X)
    bagged.X[:] = 0
    np.testing.assert_array_equal(model.decision_function(X), expected)


def with_first(array, value):
    array = array.astype(type(value) if isinstance(value, float) else object)
    array[0] = value
    return array


BAD_INPUT = {
    "X contains NaN": lambda X, y, b: (with_first(X, np.nan), y, b),
    "X contains infinity": lambda X, y, b: (with_first(X, np.inf), y, b),
    "y contains NaN for bag": lambda X, y, b: (X, with_first(y, np.nan), b),
    "y contains NaN for row 0": lambda X, y, b: (X, with_first(y, np.nan), None),
    "shares, which are numbers": lambda X, y, b: (X, with_first(y, "37%"), b),
    "y has length 219, but X has 220": lambda X, y, b: (X, y[1:], b),
    "y has length 11, .* every row": lambda X, y, b: (X, y[:11], b),
    "bags has length 219, but there are 220": lambda X, y, b: (X, y, b[1:]),
    r"missing id \(nan\) in row 0": lambda X, y, b: (X, y, with_first(b, np.nan)),
    r"missing id \(None\)": lambda X, y, b: (X, y, with_first(b, None)),
    r"missing id \(<NA>\)": lambda X, y, b: (X, y, with_first(b, pd.NA)),
    "one id a row": lambda X, y, b: (X, y, np.c_[b, b]),
    "between 0 and 1, but bag 4 has -0.1": lambda X, y, b: (X, np.where(b == 4, -0.1, y), b),
    "between 0 and 1.*percentages": lambda X, y, b: (X, 100 * y, b),
    "between 0 and 1, but bag .* has [28]0": lambda X, y, b: (X, np.where(b % 2, 20, 80), b),
    "varies within bag": lambda X, y, b: (X, with_first(y, 0.123), b),
    r"All shares are equal \(0.3\)": lambda X, y, b: (X, 0 * y + 0.3, b),
    "one bag": lambda X, y, b: (X, 0 * y + 0.3, 0 * b),
}


@pytest.mark.parametrize("cause", BAD_INPUT)
def test_bad_input_names_its_cause(estimator, bagged, cause):
    with pytest.raises(ValueError, match=cause):
        estimator.fit(*BAD_INPUT[cause](*bagged.data))
    with pytest.raises(NotFittedError):
        estimator.predict(bagged.X)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (LMMCM(penalty=0), "LMMCM's penalty must be a number above 0, not 0"),
        (LMMCM(gamma="auto"), "gamma must be a number above 0 or 'scale', not 'auto'"),
        (InvCal(epsilon=-1), "epsilon must be a number from 0 up"),
        (InvCal(scaling=True), "scaling must be 'standard'"),
        (AlterSVM(cost=np.inf), "cost must be a number above 0, not inf"),
        (AlterSVM(n_init=1.5), "n_init must be a whole number from 1 up"),
    ],
)
def test_bad_settings_name_the_argument(model, message, bagged):
    with pytest.raises(ValueError, match=message):
        model.fit(*bagged.data)


def test_every_public_name_loads():
    for name in bagwise.__all__:
        assert getattr(bagwise, name).__name__ == name
    assert not hasattr(bagwise, "LMCM")


def test_the_library_imports_nothing_of_the_workflow():
    code = "from bagwise import *; import sys; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"snakemake", "openml", "matplotlib", "studies"} & set(loaded)


@pytest.mark.parametrize("model", [LMMCM(), LMMCMNetwork(), InvCal(), AlterSVM(), bagwise.SVRSVM()])
def test_what_a_method_cannot_use_is_refused_by_name(model, bagged):
    with pytest.raises(ValueError, match=f"{type(model).__name__} cannot use totals"):
        BagSearchCV(model).fit(*bagged.data, totals=np.full(220, 100))
