"""S2.3, S2.4 and S7: each bound beside the largest deviation of the corrected logistic risk.

Section S1's population is rounded to a few points, so that the largest deviation over the unit
ball of the Gaussian kernel is a small problem. That ball has A = B = 1.
"""

from collections.abc import Callable
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import expit

from bagwise.bags import Observations
from bagwise.bounds import deviation_bound, epsilon_limit, merging_bound
from bagwise.objectives.losses import LOGISTIC, TRAINABLE
from bagwise.objectives.risk import CorrectedRisk, corrected_loss
from bagwise.pairing import Pairs, pair_bags, sorted_pairs
from studies.seeds import random_of
from studies.theory.claims import Claim, Findings
from studies.theory.models import draw_bags, triangle_rows

N_POINTS, GAMMA = 8, 10
POINTS = (np.arange(N_POINTS) + 0.5) / N_POINTS
CLEAN = np.array([2 * POINTS, np.ones(N_POINTS)]) / (2 * N_POINTS)  # the true risk's weights
FEATURES = np.linalg.cholesky(np.exp(-GAMMA * (POINTS[:, None] - POINTS) ** 2))
DELTA, DRAWS_A_REPEAT = 0.05, 5
BAG_SIZE, CORRELATION = 16, 0.9
# For shares uniform on [0, 1], a pair is within Δ = ⅓ with τ = 5/9. K must be large for this ε.
EPSILON, BLOCK_SIZE, SMALL_BAG = 0.9 * epsilon_limit(1 / 3, 5 / 9), 400, 4

Draw = Callable[[int, np.random.Generator], dict[str, float]]


def simulate(repeats: int) -> Findings:
    many, merged = (8, 32, 128, 512, 2048), [2 * BLOCK_SIZE * blocks for blocks in (1, 2, 4, 8)]
    cases: dict[str, tuple[Draw, list[int]]] = {
        "theorem_5_rows": (partial(_known_shares, "rows"), [*many]),
        "theorem_5_bags": (partial(_known_shares, "bags"), [*many]),
        "theorem_10_rows": (partial(_counted_shares, "rows"), merged),
        "theorem_10_bags": (partial(_counted_shares, "bags"), merged),
    }
    runs = pd.DataFrame(
        {"case": case, "bags": n_bags, **draw(n_bags, random_of(case, n_bags, repeat))}
        for case, (draw, counts) in cases.items()
        for n_bags in counts
        for repeat in range(DRAWS_A_REPEAT * repeats)
    )
    groups = runs.groupby(["case", "bags"], sort=False)
    table = groups[["bound", "printed_bound", "probability"]].mean()
    table["deviation"] = groups["deviation"].quantile(1 - DELTA)
    table = table.reset_index()

    def holds(name: str, case: str, bound: str) -> Claim:
        own = runs[runs["case"] == case]
        ratios = (own["deviation"] / own[bound]).groupby(own["bags"]).quantile(1 - DELTA)
        measure = "the 95th percentile of deviation / bound, at the worst number of bags"
        return Claim(name, measure, ratios.max(), "≤", 1)

    own = table[table["case"] == "theorem_5_rows"]
    rate = np.polyfit(np.log(own["bags"]), np.log(own["deviation"]), 1)[0]
    return table, [
        *(holds(case, case, "bound") for case in cases),
        holds("theorem_5_bags_as_printed", "theorem_5_bags", "printed_bound"),
        _printed_difference(),
        Claim("deviation_falls_as_the_bound", "its power of the bags", rate, "=", -0.5, 0.1),
    ]


def largest_deviation(excess: np.ndarray) -> float:
    """sup |Σ excess[0] ℓ(f, +1) + excess[1] ℓ(f, −1)| over ‖f‖ ≤ 1, for f on POINTS.

    It climbs in both directions, from 0 and from each kernel function and its negative.
    """
    starts = np.vstack([np.zeros(N_POINTS), FEATURES, -FEATURES])
    signs = np.repeat([[1], [-1]], len(starts), axis=0)
    functions = np.tile(starts, (2, 1))
    for _ in range(25):
        ascent = signs * (excess.sum(axis=0) * expit(functions @ FEATURES.T) - excess[0]) @ FEATURES
        functions += ascent / (np.linalg.norm(ascent, axis=1, keepdims=True) + 1e-300)
        functions /= np.maximum(np.linalg.norm(functions, axis=1, keepdims=True), 1)
    scores = functions @ FEATURES.T
    return float(np.abs(LOGISTIC(scores, 1) @ excess[0] + LOGISTIC(scores, -1) @ excess[1]).max())


def _known_shares(independent: str, n_bags: int, random: np.random.Generator) -> dict[str, float]:
    shares = random.random(n_bags)
    counted, labels = _draw(shares, BAG_SIZE, independent, random)
    bags = Observations(counted.index, counted.sizes, shares)
    pairs = sorted_pairs(bags)
    results = {
        "deviation": _deviation(bags, pairs, labels, random),
        "bound": deviation_bound(pairs, independent=independent, delta=DELTA),
        "probability": 1 - DELTA,
    }
    if independent == "bags":
        factor = 2 + 2 * np.sqrt(np.log(2 / DELTA) / 2)  # 2BL + (1 + AL) √(log(2/δ) / 2)
        results["printed_bound"] = factor * np.linalg.norm(pairs.weights / pairs.gaps)
    return results


def _counted_shares(independent: str, n_bags: int, random: np.random.Generator) -> dict[str, float]:
    shares = random.random(n_bags)
    bags, labels = _draw(shares, SMALL_BAG, independent, random)
    seed = int(random.integers(2**31))
    merged = partial(pair_bags, merging="BP", block_size=BLOCK_SIZE, random_state=seed)
    true_pairs = merged(shares, SMALL_BAG)
    bound, probability = merging_bound(true_pairs, EPSILON, independent=independent, delta=DELTA)
    deviation = _deviation(bags, merged(bags.shares, SMALL_BAG), labels, random)
    return {"deviation": deviation, "bound": bound, "probability": probability}


def _draw(
    shares: np.ndarray, size: int, independent: str, random: np.random.Generator
) -> tuple[Observations, np.ndarray]:
    correlation = CORRELATION if independent == "bags" else 0.0
    return draw_bags(shares, np.full(len(shares), size), random, correlation)


def _deviation(
    bags: Observations, pairs: Pairs, labels: np.ndarray, random: np.random.Generator
) -> float:
    points = (N_POINTS * triangle_rows(labels, random)).astype(int)
    risk = CorrectedRisk.of(bags, pairs)
    weights = [np.bincount(points, side, N_POINTS) for side in (risk.positive, risk.negative)]
    return largest_deviation(weights - CLEAN)


def _printed_difference() -> Claim:
    """The printed constant needs that redrawing a pair moves its risk by at most (1 + AL)/Δ.

    The text shows only twice that. But a loss that is never negative has a range within 1 + AL.
    """
    high, low, ratios = 0.9, 0.1, []
    for loss, reach in product(TRAINABLE.values(), (0.1, 0.5, 1, 2, 10, 100)):
        costs = corrected_loss(loss, np.linspace(-reach, reach, 201), high, low)
        needed = (1 + reach * loss.lipschitz(reach)) / (high - low)
        ratios.append(np.ptp(costs, axis=1).mean() / needed)
    measure = "how far a pair's risk can move, over (1 + AL)/Δ, for five losses and A up to 100"
    return Claim("printed_constant_suffices", measure, max(ratios), "≤", 1)
