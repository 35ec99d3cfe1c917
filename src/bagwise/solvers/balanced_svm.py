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
    return coef, float(svm.intercept_[0])
