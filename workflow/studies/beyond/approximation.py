"""The error of the large-bag approximation, measured against the exact recursion."""

from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit, rel_entr

from bagwise.bags import Observations
from bagwise.objectives.counts import Counts, probabilities
from studies.seeds import random_of
from studies.summaries.records import markdown_table, write_csv

SIZES, SPREADS, N_BAGS = (8, 32, 257, 2048), (1, 4), 50


def write_errors(*, table_csv: Path, table_md: Path) -> None:
    errors = pd.DataFrame([measure(size, spread) for size, spread in product(SIZES, SPREADS)])
    write_csv(errors, table_csv)
    header = ["Bag size", "Scores' deviation", "Tilted loss alone", "log P", "Posterior"]
    rows = [
        [row[0], row[1], *(f"{error:.2g}" for error in row[2:])] for row in errors.itertuples(False)
    ]
    note = (
        f"The largest absolute error in {N_BAGS} bags; nats, and probability for the posterior.\n\n"
    )
    table_md.write_text(note + markdown_table(header, rows), encoding="utf-8")


def measure(size: int, spread: float) -> dict[str, float]:
    """Bags of normal scores, with counts drawn from the scores' own probabilities."""
    random = random_of("approximation", size, spread)
    scores = random.normal(-1, spread, size=N_BAGS * size)
    index = np.repeat(np.arange(N_BAGS), size)
    shares = np.bincount(index, random.random(len(scores)) < expit(scores)) / size
    counts = Counts(Observations.from_rows(shares[index], index))
    exact = counts.log_likelihoods(scores, exact_up_to=size)
    q = counts.posteriors(scores, exact_up_to=0)
    losses = np.bincount(index, rel_entr(q, probabilities(scores)).sum(axis=1))  # the tilted loss
    return {
        "bag_size": size,
        "spread": spread,
        "tilted_loss": np.abs(losses + exact).max(),
        "log_likelihood": np.abs(counts.log_likelihoods(scores, exact_up_to=0) - exact).max(),
        "posterior": np.abs(q - counts.posteriors(scores, exact_up_to=size)).max(),
    }
