"""S6: with unequal bags, optimal pairs and weights give the least bound. Do they learn best?"""

from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from bagwise.bounds import deviation_bound
from bagwise.methods.lmmcm import LMMCM
from bagwise.pairing import pair_bags
from bagwise.solvers import matching
from studies.seeds import random_of
from studies.theory.claims import Claim, Findings, means_and_errors
from studies.theory.models import GaussianTrial

N_BAGS, SMALLEST, LARGEST = 24, 2, 128
CHOICES = list(product(("optimal", "sorted", "random"), ("optimal", "uniform")))
BEST = ("optimal", "optimal")


def simulate(repeats: int) -> Findings:
    runs = []
    for repeat in range(repeats):
        random = random_of("pairing", repeat)
        trial = GaussianTrial(_sizes(N_BAGS, random), random)
        for pairing, weights in CHOICES:
            settings: dict[str, Any] = {"pairing": pairing, "weights": weights}
            pairs = pair_bags(trial.bags.shares, trial.bags.sizes, **settings, random_state=repeat)
            auc = trial.auc(LMMCM(**settings, random_state=repeat))
            runs.append({**settings, "auc": auc, "bound": deviation_bound(pairs)})
    table = means_and_errors(pd.DataFrame(runs), ["pairing", "weights"])
    bounds = np.reshape([run["bound"] for run in runs], (repeats, len(CHOICES)))
    auc = table.set_index(["pairing", "weights"])["auc"]
    claims = [
        Claim(
            "optimal_pairs_and_weights_minimise_the_bound",
            "the largest ratio of their bound to another choice's, in any repeat",
            (bounds[:, :1] / bounds[:, 1:]).max(),
            "≤",
            1,
            1e-12,
        )
    ]
    for name, other in {
        "optimal_pairs_beat_sorted": ("sorted", "optimal"),
        "optimal_pairs_beat_random": ("random", "optimal"),
        "optimal_weights_beat_uniform": ("optimal", "uniform"),
    }.items():
        claims.append(Claim(name, "the mean gain in AUC", auc[BEST] - auc[other], ">", 0))
    return table, claims + _matching_claims()


def _matching_claims() -> list[Claim]:
    random = random_of("matching")
    sizes = _sizes(matching.EXACT_UP_TO, random)
    shares = random.binomial(sizes, random.random(len(sizes))) / sizes

    def loss(ends: np.ndarray, sizes: np.ndarray) -> float:
        optimum = matching.objective(shares, sizes, matching.exact(shares, sizes))
        return 1 - matching.objective(shares, sizes, ends) / optimum

    measure = f"the part of the exact objective that it loses on {len(sizes):,} bags"
    folding = loss(matching.sorted_matching(shares), np.ones(len(sizes)))
    approximating = loss(matching.approximate(shares, sizes), sizes)
    return [
        Claim("sort_and_fold_is_optimal_for_equal_sizes", measure, folding, "=", 0, 1e-12),
        Claim("approximate_matching_is_close", measure, approximating, "≤", 0.001),
    ]


def _sizes(n_bags: int, random: np.random.Generator) -> np.ndarray:
    return (SMALLEST * (LARGEST / SMALLEST) ** random.random(n_bags)).round().astype(int)
