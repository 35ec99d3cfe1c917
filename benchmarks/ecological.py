"""Ecological inference in simulation: a large table, samples of groups, and honest intervals."""

from itertools import product

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from bagwise import CountLikelihood, estimate_rates, estimate_table
from benchmarks.common import Verdicts, in_a_new_process, timed
from studies.jobs.machine import peak_megabytes

UNITS, PEOPLE, SIDE = 50_000, 1000, 8
GROUPS, GROUP_SIZE = 200, 2000
RATES, SAMPLES = (0.003, 0.03, 0.3, 0.97), (5, 20, 100)
SLOPES = np.array([1.0, -0.6, 0.3, 0.0])
SEEDS, TRIALS = 5, 40  # of `totals`, and of `coverage`
COVERAGE = 0.87  # of 90% intervals
AUC_NOISE = 0.01  # by which two equally good fits may differ


def table() -> Verdicts:
    seconds, megabytes = in_a_new_process(_table, UNITS)
    tenth, _ = in_a_new_process(_table, UNITS // 10)
    yield f"{UNITS:,} units in {seconds:.1f} s (target: 60)", seconds <= 60
    yield f"{megabytes / 1000:.2f} GB (target: 2)", megabytes <= 2000
    report = f"ten times the units take {seconds / tenth:.1f} times as long (target: 12)"
    yield report, seconds <= 12 * tenth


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
        "tables": lambda seed: _with_truth(_cells(60, 4, seed)),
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


def _table(n_units: int) -> tuple[float, float]:
    """The seconds, and the process's peak megabytes."""
    cells = _cells(n_units, SIDE, seed=0)
    found, seconds = timed(lambda: _with_truth(cells), repeats=3)
    error = (found["rate"] - found["truth"]).abs().mean()
    print(f"  {cells.sum():,} people: {seconds:.2f} s, rates off by {error:.4f}", flush=True)
    return seconds, peak_megabytes()


def _cells(n_units: int, side: int, seed: int) -> np.ndarray:
    """Counts of shape (units, groups, outcomes). A unit and each of its cells has an effect."""
    random = np.random.default_rng(seed)
    groups = random.multinomial(PEOPLE, random.dirichlet(np.full(side, 2), n_units))
    logits = 2 * np.eye(side) + random.normal(0, 0.7, (side, side))
    logits = logits + random.normal(0, 0.15, (n_units, 1, side))
    odds = np.exp(logits + random.normal(0, 0.15, logits.shape))
    return random.multinomial(groups, odds / odds.sum(axis=2, keepdims=True))


def _with_truth(cells: np.ndarray) -> pd.DataFrame:
    truth = cells.sum(axis=0) / cells.sum(axis=(0, 2))[:, None]
    return estimate_table(cells.sum(axis=2), cells.sum(axis=1)).assign(truth=truth.ravel())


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
