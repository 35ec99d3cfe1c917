"""An SVM on a precomputed kernel matrix, in which the two classes have equal total weight."""

import numpy as np
from sklearn import config_context
from sklearn.svm import SVC


def solve_balanced_svm(
    kernel: np.ndarray, positive: np.ndarray, cost: float
) -> tuple[np.ndarray, float]:
    """Return the coefficients c and the offset b of the decision function f = Kc + b.

    The classes are balanced because otherwise, at a small cost, every point would be assigned to
    the larger class.
    """
    labels = positive.astype(int)
    weights = len(labels) / (2 * np.bincount(labels))
    with config_context(assume_finite=True, skip_parameter_validation=True):
        svm = SVC(kernel="precomputed", C=cost, random_state=0).fit(kernel, labels, weights[labels])
    coef = np.zeros(len(labels))
    coef[svm.support_] = svm.dual_coef_[0]
    return coef, _best_offset(kernel @ coef, labels)


def _best_offset(scores: np.ndarray, labels: np.ndarray) -> float:
    """The offset that minimises the hinge loss, and is nearest the midpoint of the class means.

    At a small cost, the loss is constant for offsets from about −1 to 1, which is far wider than
    the range of the scores. LIBSVM may return an end of that interval, and so put every point in
    the same class.
    """
    counts = np.bincount(labels)
    # The loss is piecewise linear in the offset, and is least where its slope changes sign.
    kinks = 2 * labels - 1 - scores
    order = np.argsort(kinks)
    slopes = np.cumsum(counts[1 - labels[order]]) - counts.prod()  # whole numbers, so 0 is exact
    low, high = kinks[order[[np.argmax(slopes >= 0), np.argmax(slopes > 0)]]]
    return float(np.clip(-np.mean(np.bincount(labels, scores) / counts), low, high))
