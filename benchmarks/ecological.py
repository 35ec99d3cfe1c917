"""Ecological inference in simulation: samples of groups, and honest intervals."""

from itertools import product

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from bagwise import CountLikelihood, estimate_rates
from benchmarks.common import Verdicts

GROUPS, GROUP_SIZE = 200, 2000
RATES, SAMPLES = (0.003, 0.03, 0.3, 0.97), (5, 20, 100)
SLOPES = np.array([1.0, -0.6, 0.3, 0.0])
SEEDS, TRIALS = 5, 40  # of `totals`, and of `coverage`
COVERAGE = 0.87  # of 90% intervals
AUC_NOISE = 0.01  # by which two equally good fits may differ


def totals() -> Verdicts:
    """The default model, when a bag's rows are a sample of the group that has the share.

    Over the seeds, the error is the worst and the AUC is the mean.
    """
    for rate, size in product(RATES, SAMPLES):
        errors, aucs, plains = np.transpose([_sampled(rate, size, seed) for seed in range(SEEDS)])
        error, auc, plain = max(errors, key=abs), aucs.mean(), plains.mean()
        case = f"rate {rate:.1%}, {size} rows"
        yield f"{case}: the rarer outcome is off by {error:+.1%} (target: 15%)", abs(error) <= 0.15
        report = f"{case}: AUC {auc:.4f}, and {plain:.4f} without totals"
        yield f"{report} (target: at most {AUC_NOISE} less)", auc >= plain - AUC_NOISE


def coverage() -> Verdicts:
    """How often 90% intervals hold the true rates, where the model is true."""
    for name, trial in {
        "rates, linear": lambda seed: _rates(seed, "linear", labelled=0),
        "rates, linear, 200 labels": lambda seed: _rates(seed, "linear", labelled=200),
        "rates, default learner": lambda seed: _rates(seed, "auto", labelled=0),
    }.items():
        found = pd.concat(map(trial, range(TRIALS)))
        covered, width = (found.eval(x).mean() for x in ("low <= truth <= high", "high - low"))
        report = f"{name}: {covered:.1%} of {len(found)} are covered, at a width of {width:.3f}"
        yield f"{report} (target: {COVERAGE:.0%})", covered >= COVERAGE


def _sampled(rate: float, size: int, seed: int) -> tuple[float, float, float]:
    """The relative error of the rarer outcome's rate; and the AUC with totals and without."""
    X, bags, chances, labels = _people(GROUPS, GROUP_SIZE, rate, seed=seed)
    shares, seen = np.bincount(bags, labels) / GROUP_SIZE, np.arange(GROUPS * size)
    known, others = (X[seen], shares[bags[seen]], bags[seen]), slice(-20_000, None)
    with_totals, without = (
        CountLikelihood().fit(*known, totals=sizes).predict_proba(X[others])[:, 1]
        for sizes in (np.full(len(seen), GROUP_SIZE), None)
    )
    error = (with_totals.mean() - rate) / min(rate, 1 - rate) * np.sign(0.5 - rate)
    auc, plain = (_expected_auc(chances[others], p) for p in (with_totals, without))
    return error, auc, plain


def _rates(seed: int, learner: str, labelled: int) -> pd.DataFrame:
    """Among those with each feature above 0, in 50 bags of 40."""
    X, bags, _, labels = _people(50, 40, rate=0.3, effect=0.4, seed=seed)
    known = {"X": X, "y": np.bincount(bags, labels)[bags] / 40, "bags": bags}
    known["labels"] = np.where(np.arange(len(X)) < labelled, labels, np.nan)
    model = CountLikelihood(learner=learner, rank=100).fit(**known)
    return pd.concat(
        estimate_rates(model, by=above, **known).tail(1).assign(truth=labels[above].mean())
        for above in (X > 0).T
    )


def _people(
    n_bags: int, size: int, rate: float, effect: float = 0.0, seed: int = 0
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Features, bags, chances that average to `rate`, and labels. The bags take turns."""
    random, bags = np.random.default_rng(seed), np.tile(np.arange(n_bags), size)
    X = random.normal(size=(len(bags), len(SLOPES)))
    X += 0.5 * random.normal(size=(n_bags, len(SLOPES)))[bags]
    scores = X @ SLOPES + random.normal(0, effect, n_bags)[bags]
    chances = expit(scores + brentq(lambda shift: expit(scores + shift).mean() - rate, -20, 20))
    return X, bags, chances, random.random(len(bags)) < chances


def _expected_auc(chances: np.ndarray, scores: np.ndarray) -> float:
    """Each row counts as both outcomes, by its chances, since few would have a rare one."""
    labels, weights = np.repeat([1, 0], len(scores)), np.append(chances, 1 - chances)
    return float(roc_auc_score(labels, np.tile(scores, 2), sample_weight=weights))
