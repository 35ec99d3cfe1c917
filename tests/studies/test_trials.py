import numpy as np
import pandas as pd
import pytest
from scipy.stats import kstest
from sklearn.metrics import roc_auc_score

from studies.datasets.canonical import Table
from studies.errors import StudyError
from studies.trials import recipes
from studies.trials.designs import draw
from studies.trials.plan import Cell

LABELS = np.arange(5000) % 2
ALL = np.full(len(LABELS), "all")
FIXED = np.where(np.arange(len(LABELS)) < 4000, "train", "test")
DRAWN = {"shares": [0, 0.5], "bags": 12, "size": 32}


def trial_of(splits=FIXED, labels=LABELS, design=DRAWN, seed=0, columns=None, **more):
    table = Table(splits, labels, pd.DataFrame(columns), [])
    return draw(Cell("synthetic", "a design", design, 5, **more), seed, table)


@pytest.mark.parametrize("splits", [ALL, FIXED])
def test_bags_hold_distinct_training_rows_and_show_their_true_share(splits):
    trial = trial_of(splits)
    assert len(set(trial.rows)) == 12 * 32
    assert len(trial.test_rows) == 1000
    assert not set(trial.rows) & set(trial.test_rows)
    for bag in range(12):
        inside = trial.bags == bag
        assert set(trial.shares[inside]) == {LABELS[trial.rows[inside]].mean()}


def test_only_a_data_set_with_no_split_gets_a_new_one_in_each_trial():
    for splits, same in [(ALL, False), (FIXED, True)]:
        first, second = (trial_of(splits, seed=seed).test_rows for seed in (0, 1))
        assert np.array_equal(first, second) == same


@pytest.mark.parametrize("start", [0, 0.5])
def test_shares_are_uniform_on_the_range_and_position_tells_nothing(start):
    labels = np.arange(2_000_000) % 2
    design = {"shares": [start, start + 0.5], "bags": 400, "size": 2000}
    trial = trial_of(np.full(len(labels), "train"), labels, design)
    assert kstest(trial.shares[::2000], "uniform", args=(start, 0.5)).pvalue > 0.01
    by_half = labels[trial.rows].reshape(400, 2, 1000).mean(axis=(0, 2))
    assert by_half[0] == pytest.approx(by_half[1], abs=0.005)


def test_counts_are_drawn_again_when_a_class_runs_out():
    labels = (np.arange(5000) < 70).astype(int)  # the expected need is 96
    for seed in range(5):
        trial = trial_of(labels=labels, seed=seed)
        assert len(set(trial.rows)) == 12 * 32
        assert labels[trial.rows].sum() == pytest.approx(trial.shares.sum())
    with pytest.raises(StudyError, match="70 positive"):
        trial_of(labels=labels, design={**DRAWN, "shares": [0.5, 1]})


def test_the_test_labels_reach_no_method():
    X = np.random.default_rng(0).normal(size=(len(LABELS), 2)) + 2 * LABELS[:, None]
    true, flipped = (
        recipes.fit({"estimator": "bagwise.LMMCM"}, X, labels, trial_of(labels=labels), None)
        for labels in (LABELS, LABELS ^ (FIXED == "test"))
    )
    assert roc_auc_score(LABELS, true.decision_function(X)) > 0.7
    np.testing.assert_array_equal(true.decision_function(X), flipped.decision_function(X))
