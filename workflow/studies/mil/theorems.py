"""The paper's two theorems, drawn."""

from pathlib import Path

import numpy as np
import pandas as pd

from bagwise.objectives.likelihood_ratio import RATIO_LOSSES, calibration_transform, ratio_sum_bound
from studies.seeds import random_of
from studies.summaries.figures import PALETTE, panels, save
from studies.summaries.records import write_csv

BETAS, DELTA = (1.0, 2.0, 5.0), 0.05
LARGEST_BAG, DRAWS = 50, 20_000


def write_bound(*, table: Path, plot: Path) -> None:
    simulated = [simulate_sums(beta, DELTA) for beta in BETAS]
    write_csv(pd.concat(simulated), table)
    figure, axes = panels(len(BETAS), "Rows in a negative bag", "Sum of likelihood ratios")
    for axis, beta, sums in zip(axes, BETAS, simulated, strict=True):
        axis.plot("size", "bound", data=sums, color=PALETTE[3], label="Theorem 1's bound")
        axis.plot(
            "size", "quantile", data=sums, color=PALETTE[2], label=f"{1 - DELTA:.0%} quantile"
        )
        axis.plot("size", "mean", data=sums, color=PALETTE[2], linestyle=":", label="Mean")
        axis.set_title(f"β = {beta:g}")
    save(figure, plot, f"Theorem 1 at δ = {DELTA:g}, beside {DRAWS:,} simulated bags of each size")


def simulate_sums(beta: float, delta: float) -> pd.DataFrame:
    """Negative bags in the theorem's worst case, where 2η has the distribution Beta(1, β)."""
    eta = random_of("mil", "theorem1", beta).beta(1, beta, (DRAWS, LARGEST_BAG)) / 2
    sums, sizes = np.cumsum(eta / (1 - eta), axis=1), np.arange(1, LARGEST_BAG + 1)
    bound = ratio_sum_bound(sizes, beta, delta)
    return pd.DataFrame(
        {
            "beta": beta,
            "size": sizes,
            "mean": sums.mean(axis=0),
            "quantile": np.quantile(sums, 1 - delta, axis=0),
            "bound": bound,
            "share_above": (sums > bound).mean(axis=0),
        }
    )


def write_transform(*, plot: Path) -> None:
    figure, axes = panels(len(RATIO_LOSSES), "θ = 2η − 1", "Excess ratio loss")
    for axis, (name, loss) in zip(axes, RATIO_LOSSES.items(), strict=True):
        theta, excess, envelope = calibration_transform(loss)
        axis.plot(theta, envelope, color=PALETTE[3], label="ψ")
        axis.plot(theta, excess, color="0.2", linestyle=":", label="H⁻ − H")
        axis.set(title=f"{name} loss", xlim=(-1, 1), ylim=(0, 2))
    save(figure, plot, "Theorem 2: the transform from excess 0-1 risk to excess ratio loss")
