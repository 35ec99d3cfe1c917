"""S8: the excess risk vanishes as the pairs N and the block size K grow.

K = N^⅓ and λ = 0.01 √(K/N) meet Theorem 11's conditions. The population is section S1's, whose
best score is log 2x.
"""

from itertools import product

import numpy as np
import pandas as pd

from bagwise.methods.lmmcm import LMMCM
from bagwise.objectives.losses import LOGISTIC, ZERO_ONE
from bagwise.solvers.merging import SCHEMES
from studies.seeds import random_of
from studies.theory.claims import Claim, Findings, means_and_errors
from studies.theory.models import GRID, draw_bags, triangle_risk, triangle_rows

BLOCK_SIZES = (2, 4, 8, 16)
BAG_SIZE, CORRELATION, RANK = 4, 0.3, 32
MEASURES = {"excess_error": ZERO_ONE, "excess_risk": LOGISTIC}


def simulate(repeats: int) -> Findings:
    runs = []
    for size, repeat in product(BLOCK_SIZES, range(repeats)):
        n_pairs, random = size**3, random_of("consistency", size, repeat)
        shares, sizes = random.random(2 * n_pairs), np.full(2 * n_pairs, BAG_SIZE)
        bags, labels = draw_bags(shares, sizes, random, CORRELATION)
        rows = triangle_rows(labels, random)[:, None]
        penalty = 0.01 * np.sqrt(size / n_pairs)
        for scheme in SCHEMES:
            model = LMMCM(
                penalty=penalty, merging=scheme, block_size=size, rank=RANK, random_state=repeat
            ).fit(rows, bags.shares[bags.index], bags.index)
            excess = _excess(model.decision_function(GRID[:, None]))
            runs.append({"merging": scheme, "pairs": n_pairs, "block_size": size, **excess})
    table = means_and_errors(pd.DataFrame(runs), ["merging", "pairs", "block_size"])
    errors = table.pivot(index="pairs", columns="merging", values="excess_error").to_numpy()
    return table, [
        Claim(
            "excess_error_falls",
            "the largest ratio of the mean excess balanced error to that at the N before",
            (errors[1:] / errors[:-1]).max(),
            "<",
            1,
        ),
        Claim(
            "excess_error_vanishes",
            "the larger of BP's and BM's mean excess balanced error at the largest N",
            errors[-1].max(),
            "=",
            0,
            0.005,
        ),
    ]


def _excess(scores: np.ndarray) -> dict[str, float]:
    best = np.log(2 * GRID)
    return {
        name: triangle_risk(loss(scores, 1) - loss(best, 1), loss(scores, -1) - loss(best, -1))
        for name, loss in MEASURES.items()
    }
