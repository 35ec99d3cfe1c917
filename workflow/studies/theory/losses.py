"""S4: when the corrected loss is convex, and which Huber loss the condition admits."""

import numpy as np
import pandas as pd

from bagwise.objectives.losses import LOSSES, Loss, ValueAndSlope
from bagwise.objectives.risk import corrected_loss
from studies.theory.claims import Claim, Findings

STEP = 1 / 64
SCORES = np.arange(-4, 4, STEP)
KAPPAS, OTHER_KAPPA = np.arange(0, 76) / 100, 0.1
ROUNDING = 1e-8
CONVEX = ("logistic", "squared", "huber")


def _huberised_hinge(margins: np.ndarray) -> ValueAndSlope:
    """The other loss that goes by Huber's name: squared only for margins from 0 to 1."""
    miss = 1 - margins.clip(0, 1)
    return np.where(margins < 0, 1 - 2 * margins, miss**2), -2 * miss


COMPARED = {name: LOSSES[name] for name in CONVEX} | {
    "huberised_hinge": Loss(_huberised_hinge, lambda _: 2.0)
}


def simulate(repeats: int) -> Findings:
    """Nothing here is random, so `repeats` is unused."""
    table = pd.DataFrame(
        {"loss": name, "kappa": kappa, "least_curvature": _least_curvature(loss, kappa)}
        for name, loss in COMPARED.items()
        for kappa in KAPPAS
    )
    limits = table[table["least_curvature"] > -ROUNDING].groupby("loss")["kappa"].max()
    measure = "the largest κ at which the corrected loss is convex"
    claims = [Claim(f"{name}_convex_up_to", measure, limits[name], "=", 0.5) for name in CONVEX]
    measure = "the largest difference of ℓ″(t, +1) and ℓ″(t, −1)"
    for name, reason in {
        "huber": "",
        "huberised_hinge": "It bends on (0, 1) for one label and on (−1, 0) for the other, so the "
        "supplement's Huber loss must be the modified one, which is `huber`.",
    }.items():
        difference = _curvature(COMPARED[name](SCORES, 1) - COMPARED[name](SCORES, -1))
        largest = np.abs(difference).max()
        claims.append(Claim(f"{name}_bends_alike", measure, largest, "=", 0, ROUNDING, reason))
    return table, claims


def _least_curvature(loss: Loss, kappa: float) -> float:
    """Over both bags, with either of κ⁺ and κ⁻ at `kappa`."""
    shares = [(1 - kappa, OTHER_KAPPA), (1 - OTHER_KAPPA, kappa)]
    costs = np.array([corrected_loss(loss, SCORES, high, low) for high, low in shares])
    return float(_curvature(costs).min())


def _curvature(values: np.ndarray) -> np.ndarray:
    return np.diff(values, 2) / STEP**2
