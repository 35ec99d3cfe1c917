"""S7: merging small bags by blocks of K pairs, and whether BM dominates BP."""

from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from bagwise.methods.lmmcm import LMMCM
from bagwise.pairing import pair_bags
from bagwise.solvers.merging import SCHEMES, merge, pooled
from studies.seeds import random_of
from studies.theory.claims import Claim, Findings, means_and_errors
from studies.theory.models import GaussianTrial

N_BAGS, BAG_SIZE = 128, 4
BLOCK_SIZES = (1, 2, 4, 8, 16, 32, 64)
BLOCKS_A_REPEAT = 250


def simulate(repeats: int) -> Findings:
    runs = []
    for repeat in range(repeats):
        trial = GaussianTrial(np.full(N_BAGS, BAG_SIZE), random_of("merging", repeat))
        for scheme, size in [(None, 1), *product(SCHEMES, BLOCK_SIZES)]:
            settings: dict[str, Any] = {"merging": scheme, "block_size": size}
            pairs = pair_bags(trial.bags.shares, BAG_SIZE, **settings, random_state=repeat)
            auc = trial.auc(LMMCM(**settings, random_state=repeat))
            results = {"auc": auc, "gap": pairs.gaps.mean()}
            runs.append({"merging": scheme or "none", "block_size": size, **results})
    table = means_and_errors(pd.DataFrame(runs), ["merging", "block_size"])
    auc = table[table["block_size"] > 1].groupby("merging")["auc"].mean()
    random, n_bags = random_of("dominance"), 8 * BLOCKS_A_REPEAT * repeats
    measure = "the least lead of BM's gap over BP's, in any block of four pairs"
    equal = _least_lead(np.full(n_bags, BAG_SIZE), random)
    unequal = _least_lead(random.integers(1, 50, n_bags), random)
    reason = "A big bag's share weighs its bags by size, but BM ranks them by share alone."
    return table, [
        Claim("bm_dominates_bp_for_equal_sizes", measure, equal, "≥", 0, 1e-12),
        Claim("bm_dominates_bp_for_unequal_sizes", measure, unequal, "≥", 0, 1e-12, reason),
        Claim("bm_beats_bp", "the mean gain in AUC for K > 1", auc["BM"] - auc["BP"], ">", 0),
    ]


def _least_lead(sizes: np.ndarray, random: np.random.Generator) -> float:
    shares = random.binomial(sizes, random.random(len(sizes))) / sizes
    big = {scheme: pooled(shares, sizes, merge(shares, scheme, 4))[0] for scheme in SCHEMES}
    gaps = {scheme: np.abs(values[1::2] - values[::2]) for scheme, values in big.items()}
    return float((gaps["BM"] - gaps["BP"]).min())
