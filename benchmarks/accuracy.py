"""The default estimator's accuracy where the studies do not look: many classes, and few bags."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import KFold, train_test_split

from bagwise import CountLikelihood
from benchmarks.common import Verdicts
from studies.datasets import formats, sources
from studies.datasets.catalogue import CATALOGUE

YU_2013 = {32: 0.809, 64: 0.789}  # the best accuracy on heart in their Table 4, by bag size


def keel(name: str) -> tuple[np.ndarray, np.ndarray]:
    """The features, and all the classes: the studies' tables keep only two."""
    copy = CATALOGUE[name]["copies"]["package"]
    frame = formats.uci(CATALOGUE[name], *sources.contents("package", copy, Path()))
    return frame.drop(columns="class").to_numpy(float), frame["class"].to_numpy(str)


def in_random_bags(labels: np.ndarray, size: int, seed: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Each row's bag's share of each class, and that bag."""
    bags = np.random.default_rng(seed).permutation(len(labels)) // size
    return pd.get_dummies(labels).groupby(bags).transform("mean"), bags


def classes() -> Verdicts:
    for name in ("satimage", "optdigits", "penbased"):
        joint, apart = np.mean([_joint_and_apart(*keel(name), seed) for seed in range(3)], axis=0)
        yield f"{name}: accuracy {joint:.4f} jointly, {apart:.4f} class by class", joint > apart


def few_bags() -> Verdicts:
    X, labels = keel("heart")
    for size, published in YU_2013.items():
        accuracies, gaps = [], []
        for seed in range(5):
            for train, test in KFold(5, shuffle=True, random_state=seed).split(X):
                shares, bags = in_random_bags(labels[train], size, seed)
                with warnings.catch_warnings(action="ignore", category=UserWarning):  # few bags
                    one, two = (
                        CountLikelihood(random_state=own).fit(X[train], shares, bags)
                        for own in (0, 1)
                    )
                accuracies.append(np.mean(one.predict(X[test]) == labels[test]))
                gaps.append(np.abs(one.predict_proba(X[test]) - two.predict_proba(X[test])).mean())
        print(
            f"  heart, bags of {size}: accuracy {np.mean(accuracies):.3f} (published: {published})"
        )
        yield f"two seeds differ by {np.mean(gaps):.4f} (target: 0.03)", np.mean(gaps) <= 0.03


def _joint_and_apart(X: np.ndarray, labels: np.ndarray, seed: int) -> tuple[float, float]:
    X, X_test, labels, truth = train_test_split(X, labels, test_size=0.2, random_state=seed)
    shares, bags = in_random_bags(labels, 32, seed)
    joint = CountLikelihood().fit(X, shares, bags).predict(X_test)
    scores = [CountLikelihood().fit(X, shares[k], bags).decision_function(X_test) for k in shares]
    return np.mean(joint == truth), np.mean(shares.columns[np.argmax(scores, axis=0)] == truth)
