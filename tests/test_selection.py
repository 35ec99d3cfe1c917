import warnings

import numpy as np
import pandas as pd
import pytest
from conftest import make_bags
from sklearn import config_context
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from bagwise import LMMCM, SVRSVM, AlterSVM, BagKFold, BagScorer, BagSearchCV, InvCal, share_error


@pytest.fixture
def routing():
    with config_context(enable_metadata_routing=True):
        yield


@pytest.mark.parametrize(
    ("n_bags", "expected"), [(16, [4, 4, 4, 2, 2]), (12, [4, 2, 2, 2, 2]), (11, [3, 2, 2, 2, 2])]
)
def test_folds_hold_whole_bags_in_pairs(n_bags, expected):
    X, y, bags = make_bags(np.arange(1, n_bags + 1)).data
    folds = list(BagKFold().split(X, y, bags))
    assert [len(set(bags[held_out])) for _, held_out in folds] == expected
    assert sorted(np.concatenate([held_out for _, held_out in folds])) == list(range(len(X)))
    for train, held_out in folds:
        assert not set(bags[train]) & set(bags[held_out])
        assert len(train) + len(held_out) == len(X)


@pytest.mark.usefixtures("routing")
@pytest.mark.parametrize(
    ("estimator", "grid"),
    [
        (LMMCM(), {"gamma": ["scale", 0.1], "penalty": [1e-4, 1, 0.003, 0.01]}),
        (InvCal(), {"epsilon": [0, 0.1], "gamma": [1, 0.01], "scaling": ["standard", None]}),
        (AlterSVM(random_state=0), {"cost": [1, 10], "share_cost": [0.1, 1, 10, 100]}),
    ],
)
def test_sharing_work_changes_no_score(estimator, grid, bagged):
    X, y, bags = bagged.data
    shared = BagSearchCV(estimator, grid, cv=3).fit(X, y, bags)
    apart = GridSearchCV(estimator, grid, cv=BagKFold(3), error_score="raise").fit(X, y, bags=bags)
    assert shared.cv_results_["params"] == apart.cv_results_["params"]
    for key in ["mean_test_score", "split0_test_score", "split2_test_score"]:
        np.testing.assert_allclose(shared.cv_results_[key], apart.cv_results_[key], rtol=1e-9)
    np.testing.assert_array_equal(shared.decision_function(X), apart.decision_function(X))


@pytest.mark.usefixtures("routing")
def test_pipeline_with_our_splitter_and_scorer(bagged):
    X, y, bags = bagged.data
    pipeline = make_pipeline(StandardScaler(), LMMCM(scaling=None))
    scores = cross_val_score(
        pipeline, X, y, cv=BagKFold(), scoring=BagScorer("share_error"), params={"bags": bags}
    )
    for score, (a, b) in zip(scores, BagKFold().split(X, bags=bags), strict=True):
        held_out = LMMCM().fit(X[a], y[a], bags[a]).decision_function(X[b])
        assert score == pytest.approx(-share_error(y[b], held_out, bags=bags[b]))
    expected = LMMCM().fit(X, y, bags).score(X, y, bags=bags)
    assert pipeline.fit(X, y, bags=bags).score(X, y, bags=bags) == pytest.approx(expected)


def test_without_routing_the_error_gives_the_cure(bagged):
    X, y, bags = bagged.data
    search = GridSearchCV(LMMCM(), {"penalty": [1]}, cv=BagKFold(), error_score="raise")
    for groups in (None, bags):
        with pytest.raises(ValueError, match="enable_metadata_routing"):
            search.fit(X, y, bags=bags, groups=groups)


def test_the_first_of_equal_settings_wins(bagged):
    for values in ([5.0, 9.0], [9.0, 5.0]):  # tubes so wide that the model is constant
        search = BagSearchCV(InvCal(), {"epsilon": values}).fit(*bagged.data)
        assert search.best_params_ == {"epsilon": values[0]}


def test_the_first_key_of_the_grid_is_outermost(bagged):
    search = BagSearchCV(InvCal(), {"gamma": [1, 2], "epsilon": [0, 3]}).fit(*bagged.data)
    order = [tuple(settings.values()) for settings in search.cv_results_["params"]]
    assert order == [(1, 0), (1, 3), (2, 0), (2, 3)]


def test_a_fold_with_no_usable_pair_is_skipped(bagged):
    X, y, bags = bagged.data
    _, held_out = list(BagKFold().split(X, y, bags))[1]
    y[held_out] = 0.5
    results = BagSearchCV(LMMCM(), {"penalty": [1, 0.1]}).fit(X, y, bags).cv_results_
    assert np.isnan(results["split1_test_score"]).all()
    others = [results[f"split{fold}_test_score"] for fold in (0, 2, 3, 4)]
    np.testing.assert_allclose(results["mean_test_score"], np.mean(others, axis=0))


def test_no_usable_fold_is_an_error(bagged):
    X, _, bags = bagged.data
    with pytest.raises(ValueError, match="No fold can compare"):
        BagSearchCV(LMMCM()).fit(X, np.where(bags == 0, 0.9, 0.5), bags)


def test_a_data_frame_and_another_splitter(bagged):
    X, y, bags = bagged.data
    frame = pd.DataFrame(X, columns=["a", "b", "c"], index=np.arange(len(X))[::-1])
    search = BagSearchCV(InvCal(), cv=GroupKFold(3), criterion="corrected_risk")
    expected = search.fit(X, y, bags).decision_function(X)
    search.fit(frame, pd.Series(y, index=frame.index), bags)
    np.testing.assert_allclose(search.decision_function(frame), expected)


@pytest.mark.parametrize(
    ("search", "cause"),
    [
        (BagSearchCV(LMMCM(), cv=6), "6 folds need at least 12 bags.* there are 11"),
        (BagSearchCV(LMMCM(), cv=1), "cv must be a whole number from 2 up"),
        (BagSearchCV(LMMCM(), cv=None), "or a splitter, not None"),
        (BagSearchCV(LMMCM(), cv=BagKFold(1)), "n_splits must be a whole number from 2 up"),
        (BagSearchCV(LMMCM(), cv=KFold()), "rows of one bag on both sides"),
        (BagSearchCV(LMMCM(), {"penalti": [1]}), "penalti"),
        (BagSearchCV(LMMCM(), {"penalty": 1}), "must be a list"),
        (BagSearchCV(LMMCM(), {"penalty": [1, -1]}), "not -1"),
        (BagSearchCV(LMMCM(), criterion="auc"), "criterion must be"),
        (BagSearchCV(StandardScaler()), "needs a bagwise estimator"),
    ],
)
@pytest.mark.filterwarnings("ignore:The groups parameter is ignored")
def test_a_bad_search_names_its_cause(search, cause, bagged):
    with pytest.raises(ValueError, match=cause):
        search.fit(*bagged.data)


@pytest.mark.parametrize("model", [LMMCM(), SVRSVM()])
def test_without_routing_whole_shares_and_labels_get_a_warning(model, bagged):
    X, y, bags = bagged.X, (bagged.y > 0.5).astype(int), bagged.bags
    with pytest.warns(UserWarning, match="passed the bags to fit but not to score"):
        GridSearchCV(model, {"gamma": [1]}, cv=GroupKFold(2)).fit(X, y, bags=bags, groups=bags)
    with warnings.catch_warnings(action="error"):  # a user's own accuracy on row labels
        assert model.fit(X, y, bags).score(X, bagged.labels) > 0.5


@pytest.mark.usefixtures("routing")
@pytest.mark.parametrize("scoring", [None, BagScorer("corrected_risk")])
def test_an_undefined_fold_scores_zero_with_a_warning(scoring, bagged):
    X, y, bags = bagged.data
    y[list(BagKFold().split(X, y, bags))[1][1]] = 0.5
    with pytest.warns(UndefinedMetricWarning, match="not a measure of error"):
        scores = cross_val_score(
            LMMCM(), X, y, cv=BagKFold(), scoring=scoring, params={"bags": bags}
        )
    assert (scores == 0).tolist() == [False, True, False, False, False]


def test_a_search_in_which_each_setting_fails_on_some_fold_chooses_none(bagged):
    class Unreliable(InvCal):
        def _criterion(self, bags, scores):
            has_the_largest_bag = 40 in bags.sizes
            return np.nan if has_the_largest_bag == (self.gamma == 1) else 0.0

    with pytest.raises(ValueError, match="no setting has a fit in every fold"):
        BagSearchCV(Unreliable(), {"gamma": [1, 0.1]}).fit(*bagged.data)
