"""S2.1 and S3: the corrected loss undoes contamination, and a symmetric loss needs none."""

from functools import partial

import numpy as np
import pandas as pd
from scipy.stats import sem

from bagwise.objectives.losses import LOSSES, Loss
from bagwise.objectives.risk import corrected_loss
from studies.seeds import random_of
from studies.theory.claims import Claim, Findings
from studies.theory.models import GRID, triangle_risk, triangle_rows

HIGH, LOW = 0.45, 0.1  # κ⁺ = 0.55 and κ⁻ = 0.1
ROWS_A_REPEAT, SLOPE = 5000, 4
THRESHOLDS = np.linspace(0.3, 0.8, 21)
SYMMETRIC = ("sigmoid", "ramp", "zero_one")


def simulate(repeats: int) -> Findings:
    random, size = random_of("correction"), ROWS_A_REPEAT * repeats
    bags = [triangle_rows(random.random(size) < share, random) for share in (HIGH, LOW)]
    table = pd.DataFrame(
        {"loss": name, "threshold": threshold}
        | _risks(loss, *(SLOPE * (rows - threshold) for rows in (*bags, GRID)))
        for name, loss in LOSSES.items()
        for threshold in THRESHOLDS
    )
    bias = (table["corrected"] - table["clean"]) / table["corrected_error"]
    line = (HIGH - LOW) * table["clean"] + (1 - HIGH + LOW) / 2
    off_line = ((table["uncorrected"] - line) / table["uncorrected_error"]).abs()
    least = table.set_index("threshold").groupby("loss")[["clean", "uncorrected"]].idxmin()
    return table, [
        Claim(
            "corrected_risk_is_unbiased",
            "the largest bias over six losses and 21 classifiers, in standard errors",
            bias.abs().max(),
            "≤",
            4,
        ),
        Claim(
            "symmetric_losses_need_no_correction",
            "the largest distance of their uncorrected risk from (1 − κ⁺ − κ⁻) × clean risk + "
            "(κ⁺ + κ⁻)/2, in standard errors",
            off_line[table["loss"].isin(SYMMETRIC)].max(),
            "≤",
            4,
        ),
        Claim(
            "other_losses_need_correction",
            "the least that contamination moves the best threshold, for the three other losses",
            (least["clean"] - least["uncorrected"]).abs().drop([*SYMMETRIC]).min(),
            ">",
            0,
        ),
    ]


def _risks(loss: Loss, higher: np.ndarray, lower: np.ndarray, grid: np.ndarray) -> dict[str, float]:
    corrected = partial(corrected_loss, loss, high=HIGH, low=LOW)
    risks = {"clean": triangle_risk(loss(grid, 1), loss(grid, -1))}
    for name, costs in {
        "corrected": corrected(higher)[0] + corrected(lower)[1],
        "uncorrected": loss(higher, 1) + loss(lower, -1),
    }.items():
        risks[name], risks[f"{name}_error"] = costs.mean() / 2, sem(costs) / 2
    return risks
