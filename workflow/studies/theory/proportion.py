"""S1: matching the bags' shares picks the wrong threshold, and the corrected risk does not."""

import numpy as np
import pandas as pd

from studies.seeds import random_of
from studies.theory.claims import Claim, Findings
from studies.theory.models import draw_bags, triangle_rows
from studies.theory.thresholds import best_threshold, corrected_errors, proportion_risks

BAG_SIZE = 250_000
THRESHOLDS = np.linspace(0, 1, 101)
RISKS = {  # each with its bags' shares, and the threshold that it should pick
    "proportion_risk": (proportion_risks, [0.5], (np.sqrt(5) - 1) / 2),
    "corrected_risk": (corrected_errors, [0.1, 0.9], 0.5),
}


def simulate(repeats: int) -> Findings:
    table = pd.DataFrame({"threshold": THRESHOLDS})
    table["balanced_error"] = (THRESHOLDS**2 + 1 - THRESHOLDS) / 2
    claims = []
    for name, (risks_of, shares, expected) in RISKS.items():
        picks, curves = [], []
        for repeat in range(repeats):
            random = random_of("proportion", name, repeat)
            bags, labels = draw_bags(np.array(shares), np.full(len(shares), BAG_SIZE), random)
            scores = triangle_rows(labels, random)
            order = np.argsort(scores)
            scores, risks = scores[order], risks_of(bags, order)
            picks.append(best_threshold(scores, risks))
            curves.append(risks[np.searchsorted(scores, THRESHOLDS)])
        table[name] = np.mean(curves, axis=0)
        measure, pick = "the mean threshold picked", float(np.mean(picks))
        claims.append(Claim(f"{name}_threshold", measure, pick, "=", expected, 0.01))
    return table, claims
