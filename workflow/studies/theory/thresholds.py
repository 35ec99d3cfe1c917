"""The best threshold on one score, by the proportion risk and by the corrected risk.

Each risk is given at every cut of the sorted scores, from all rows positive to none.
"""

import numpy as np

from bagwise.bags import Observations
from bagwise.objectives.risk import CorrectedRisk
from bagwise.pairing import sorted_pairs


def proportion_risks(bags: Observations, order: np.ndarray, power: float = 1) -> np.ndarray:
    """The mean over bags of |share of rows above the cut − true share|ᵖ."""
    index = bags.index[order]
    passed = np.empty(len(index))  # how many rows of its own bag come before each row
    starts = np.repeat(np.cumsum(bags.sizes) - bags.sizes, bags.sizes)
    passed[np.argsort(index, kind="stable")] = np.arange(len(index)) - starts
    step = 1 / bags.sizes[index]
    miss = 1 - passed * step - bags.shares[index]
    changes = np.abs(miss - step) ** power - np.abs(miss) ** power
    return np.cumsum(np.append(((1 - bags.shares) ** power).sum(), changes)) / len(bags)


def corrected_errors(bags: Observations, order: np.ndarray) -> np.ndarray:
    """The corrected risk for the 0-1 loss, which estimates the balanced error."""
    bags.require_informative()
    risk = CorrectedRisk.of(bags, sorted_pairs(bags))
    return np.cumsum(np.append(risk.negative.sum(), (risk.positive - risk.negative)[order]))


def best_threshold(sorted_scores: np.ndarray, risks: np.ndarray) -> float:
    """The t for which "positive if score > t" has the least risk. No cut parts equal scores."""
    thresholds = np.append(-np.inf, sorted_scores)
    possible = thresholds < np.append(sorted_scores, np.inf)
    return float(thresholds[possible][risks[possible].argmin()])
