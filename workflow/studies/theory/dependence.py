"""S5: correlated labels leave each row's law, and the corrected risk's mean, as they were."""

import numpy as np
import pandas as pd
from scipy.stats import kstest

from bagwise.bags import Observations
from bagwise.objectives.losses import LOGISTIC
from bagwise.objectives.risk import CorrectedRisk
from bagwise.pairing import sorted_pairs
from studies.seeds import random_of
from studies.theory.claims import Claim, Findings
from studies.theory.models import GRID, draw_bags, triangle_risk, triangle_rows

CORRELATIONS = (0.0, 0.1, 0.25, 0.5, 0.75, 1.0)
SHARES, BAG_SIZE = (0.8, 0.3), 20
PAIRS_A_REPEAT = 500


def simulate(repeats: int) -> Findings:
    n_pairs = PAIRS_A_REPEAT * repeats
    table = pd.DataFrame(_measure(correlation, n_pairs) for correlation in CORRELATIONS)
    bias = (table["corrected"] - table["clean"]) / table["corrected_error"]
    return table, [
        Claim(
            "labels_are_correlated",
            "the largest miss of the correlation asked for",
            (table["measured_correlation"] - table["correlation"]).abs().max(),
            "=",
            0,
            5 / np.sqrt(n_pairs),
        ),
        Claim(
            "dependent_rows_follow_the_mixture",
            "the largest Kolmogorov distance of a bag's first row from the mixture, against the "
            "limit that chance passes once in 1,000",
            table["distance"].max(),
            "≤",
            np.sqrt(np.log(2000 * len(table)) / (2 * n_pairs)),
        ),
        Claim(
            "dependent_corrected_risk_is_unbiased",
            "the largest bias over six correlations, in standard errors",
            bias.abs().max(),
            "≤",
            4,
        ),
    ]


def _measure(correlation: float, n_pairs: int) -> dict[str, float]:
    random = random_of("dependence", correlation)
    sizes = np.full(2 * n_pairs, BAG_SIZE)
    _, labels = draw_bags(np.tile(SHARES, n_pairs), sizes, random, correlation)
    rows, labels = triangle_rows(labels, random).reshape(n_pairs, -1), labels.reshape(n_pairs, -1)
    pair = Observations(
        np.repeat([0, 1], BAG_SIZE), sizes[:2], np.array(SHARES)
    )  # with the true shares
    risk = CorrectedRisk.of(pair, sorted_pairs(pair))
    risks = np.array([risk(scores)[0] for scores in _score(rows)])
    return {
        "correlation": correlation,
        "measured_correlation": np.corrcoef(labels[:, 0], labels[:, 1])[0, 1],
        "distance": kstest(rows[:, 0], lambda x: SHARES[0] * x**2 + (1 - SHARES[0]) * x).statistic,
        "clean": triangle_risk(LOGISTIC(_score(GRID), 1), LOGISTIC(_score(GRID), -1)),
        "corrected": risks.mean(),
        "corrected_error": risks.std(ddof=1) / np.sqrt(n_pairs),
        "spread": risks.std(ddof=1),
    }


def _score(rows: np.ndarray) -> np.ndarray:
    return 4 * (rows - 0.5)
