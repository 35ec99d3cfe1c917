from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import kstest

from bagwise.studies.errors import StudyError
from bagwise.studies.sampling import Trial
from bagwise.studies.trial import run_trial

LABELS = np.arange(5000) % 2
ALL = np.full(len(LABELS), "all")
FIXED = np.where(np.arange(len(LABELS)) < 4000, "train", "test")
TRIAL = Trial("synthetic", "low", n_bags=12, bag_size=32, seed=0)


@pytest.mark.parametrize("splits", [ALL, FIXED])
def test_bags_hold_distinct_training_rows_and_show_their_true_share(splits):
    sample = TRIAL.sample(splits, LABELS)
    assert len(set(sample.rows)) == 12 * 32
    assert len(sample.test_rows) == 1000
    assert not set(sample.rows) & set(sample.test_rows)
    for bag in range(12):
        inside = sample.bags == bag
        assert set(sample.shares[inside]) == {LABELS[sample.rows[inside]].mean()}


def test_only_a_data_set_with_no_split_gets_a_new_one_in_each_trial():
    for splits, same in [(ALL, False), (FIXED, True)]:
        first, second = (replace(TRIAL, seed=s).sample(splits, LABELS).test_rows for s in (0, 1))
        assert np.array_equal(first, second) == same


@pytest.mark.parametrize(("name", "start"), [("low", 0), ("high", 0.5)])
def test_shares_are_uniform_on_the_range_and_position_tells_nothing(name, start):
    labels = np.arange(2_000_000) % 2
    trial = Trial("synthetic", name, n_bags=400, bag_size=2000, seed=0)
    sample = trial.sample(np.full(len(labels), "train"), labels)
    assert kstest(sample.shares[::2000], "uniform", args=(start, 0.5)).pvalue > 0.01
    by_half = labels[sample.rows].reshape(400, 2, 1000).mean(axis=(0, 2))
    assert by_half[0] == pytest.approx(by_half[1], abs=0.005)


def test_counts_are_drawn_again_when_a_class_runs_out():
    labels = (np.arange(5000) < 70).astype(int)  # the expected need is 96
    for seed in range(5):
        sample = replace(TRIAL, seed=seed).sample(FIXED, labels)
        assert len(set(sample.rows)) == 12 * 32
        assert labels[sample.rows].sum() == pytest.approx(sample.shares.sum())
    with pytest.raises(StudyError, match="70 positive"):
        replace(TRIAL, range="high").sample(FIXED, labels)


def test_the_test_labels_reach_nothing_but_the_auc():
    X = np.random.default_rng(0).normal(size=(len(LABELS), 2)) + LABELS[:, None]
    recipe = {"estimator": "bagwise.LMMCM"}
    true = run_trial(TRIAL, X, FIXED, LABELS, recipe, folds=5)
    flipped = run_trial(TRIAL, X, FIXED, LABELS ^ (FIXED == "test"), recipe, folds=5)
    assert true["auc"] > 0.7
    assert flipped["auc"] == pytest.approx(1 - true["auc"])
    assert flipped["settings"] == true["settings"]
