"""The simulated populations."""

import numpy as np
from sklearn.metrics import roc_auc_score

from bagwise.bags import Observations
from bagwise.methods.lmmcm import LMMCM
from studies.theory.correlated import draw_labels

COLUMNS, SHIFT, TEST_ROWS = 10, 0.5, 1000
PENALTY = 0.01
GRID = (np.arange(2000) + 0.5) / 2000  # for integrals over [0, 1]


def triangle_rows(labels: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Section S1's population on [0, 1]: negatives are uniform, and positives have density 2x."""
    uniform = random.random(len(labels))
    return np.where(labels, np.sqrt(uniform), uniform)


def triangle_risk(if_positive: np.ndarray, if_negative: np.ndarray) -> float:
    """Its balanced risk, from the losses on GRID."""
    return float(np.mean(2 * GRID * if_positive + if_negative) / 2)


def gaussian_rows(labels: np.ndarray, random: np.random.Generator) -> np.ndarray:
    return random.normal(size=(len(labels), COLUMNS)) + SHIFT * labels[:, None]


def draw_bags(
    shares: np.ndarray, sizes: np.ndarray, random: np.random.Generator, correlation: float = 0.0
) -> tuple[Observations, np.ndarray]:
    """Bags with their counted shares, and the rows' labels."""
    labels = draw_labels(shares, sizes, correlation, random)
    index = np.repeat(np.arange(len(sizes)), sizes)
    return Observations(index, sizes, np.bincount(index, labels) / sizes), labels


class GaussianTrial:
    """Bags of two Gaussian classes, with expected shares uniform on [0, 1], and test rows."""

    def __init__(self, sizes: np.ndarray, random: np.random.Generator) -> None:
        self.bags, labels = draw_bags(random.random(len(sizes)), sizes, random)
        self.rows = gaussian_rows(labels, random)
        self.test_labels = np.arange(TEST_ROWS) % 2
        self.test_rows = gaussian_rows(self.test_labels, random)

    def auc(self, model: LMMCM) -> float:
        index = self.bags.index
        model.set_params(penalty=PENALTY).fit(self.rows, self.bags.shares[index], index)
        return roc_auc_score(self.test_labels, model.decision_function(self.test_rows))
