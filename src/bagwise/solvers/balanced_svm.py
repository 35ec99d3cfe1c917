"""An SVM on any kernel matrix, in which the two classes weigh the same."""

import numpy as np
from sklearn import config_context
from sklearn.svm import SVC


def solve_balanced_svm(
    kernel: np.ndarray, positive: np.ndarray, cost: float
) -> tuple[np.ndarray, float]:
    """The c and b of f = Kc + b.

    With equal weights for all points, a small cost would give them all to the larger class.
    """
    labels = positive.astype(int)
    weights = len(labels) / (2 * np.bincount(labels))
    with config_context(assume_finite=True, skip_parameter_validation=True):
        svm = SVC(kernel="precomputed", C=cost, random_state=0).fit(kernel, labels, weights[labels])
    coef = np.zeros(len(labels))
    coef[svm.support_] = svm.dual_coef_[0]
    return coef, _best_offset(kernel @ coef, labels)


def _best_offset(scores: np.ndarray, labels: np.ndarray) -> float:
    """Of the offsets with the least hinge loss, the nearest to halfway between the classes.

    At a small cost the loss is flat from about −1 to 1, far wider than the scores spread. LIBSVM
    may then return an end of that range, which gives every point one sign.
    """
    counts = np.bincount(labels)
    kinks = 2 * labels - 1 - scores
    order = np.argsort(kinks)
    slopes = np.cumsum(counts[1 - labels[order]]) - counts.prod()  # whole numbers, so 0 is exact
    low, high = kinks[order[[np.argmax(slopes >= 0), np.argmax(slopes > 0)]]]
    return float(np.clip(-np.mean(np.bincount(labels, scores) / counts), low, high))
