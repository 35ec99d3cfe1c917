"""Columns of very many codes, as in advertising: accuracy beside a sparse baseline, and scale."""

import warnings

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.sparse import vstack
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import OneHotEncoder

from bagwise import CountLikelihood
from bagwise.features.columns import NewCategoryWarning
from benchmarks.common import Verdicts, in_a_new_process, timed
from studies.jobs.machine import peak_megabytes

BAG_SIZE, RATE, TEST_ROWS = 10, 0.01, 100_000
COSTS = (0.1, 0.3, 1, 3, 10)  # the baseline gets whichever is best on the test rows


def codes() -> Verdicts:
    yield from _accuracy()
    seconds, megabytes = in_a_new_process(_million)
    yield f"a million rows with 100,000 codes: {seconds:.0f} s (target: 120)", seconds <= 120
    yield f"{megabytes / 1000:.2f} GB (target: 4)", megabytes <= 4000


def _accuracy() -> Verdicts:
    """Over the seeds 0 to 9. The defaults were chosen on 100 to 104."""
    ours, theirs = [], []
    for seed in range(10):
        X, shares, bags, X_new, labels = advertising(30_000, (2000, 400), seed)
        ours.append(_fit(X, shares, bags, X_new, labels))
        theirs.append([roc_auc_score(labels, baseline(X, shares, X_new, cost)) for cost in COSTS])
    (aucs, seconds), best = np.transpose(ours), np.mean(theirs, axis=0).max()
    auc = aucs.mean()
    print(f"  30,000 rows with 2,400 codes: {np.median(seconds):.1f} s a fit")
    yield (
        f"AUC {auc:.3f}, against the baseline's {best:.3f} (target: 0.01 more)",
        auc >= best + 0.01,
    )


def advertising(
    n_rows: int, n_codes: tuple[int, ...], seed: int
) -> tuple[pd.DataFrame, np.ndarray, np.ndarray, pd.DataFrame, np.ndarray]:
    """Rows, shares and bags; then new rows and their labels. Most codes are rare."""
    random, size = np.random.default_rng(seed), n_rows + TEST_ROWS
    columns, scores = {}, np.zeros(size)
    for name, count in zip(("site", "advert", "device", "hour"), (*n_codes, 4, 24), strict=True):
        chances = np.arange(1, count + 1) ** -0.8
        values = random.choice(count, size, p=chances / chances.sum())
        scores += random.normal(0, 1.0 if count > 100 else 0.3, count)[values]
        columns[name] = pd.Categorical.from_codes(values, [f"c{code}" for code in range(count)])
    scores += brentq(lambda shift: expit(scores + shift).mean() - RATE, -20, 20)
    X, labels = pd.DataFrame(columns), random.random(size) < expit(scores)
    bags = np.arange(n_rows) // BAG_SIZE
    shares = (np.bincount(bags, labels[:n_rows]) / BAG_SIZE)[bags]
    return X[:n_rows], shares, bags, X[n_rows:], labels[n_rows:]


def baseline(X: pd.DataFrame, shares: np.ndarray, X_new: pd.DataFrame, cost: float) -> np.ndarray:
    """Sparse logistic regression, with each row's share as its soft label."""
    encoder = OneHotEncoder(handle_unknown="ignore")
    rows, weights = encoder.fit_transform(X), np.append(shares, 1 - shares)
    model = LogisticRegression(C=cost, max_iter=1000)
    model.fit(vstack([rows, rows]), np.repeat([1, 0], len(shares)), weights)
    return model.decision_function(encoder.transform(X_new))


def _fit(
    X: pd.DataFrame, shares: np.ndarray, bags: np.ndarray, X_new: pd.DataFrame, labels: np.ndarray
) -> tuple[float, float]:
    """The default model's AUC on the new rows, some of whose codes are new; and its seconds."""
    model, seconds = timed(lambda: CountLikelihood().fit(X, shares, bags))
    with warnings.catch_warnings(action="ignore", category=NewCategoryWarning):
        return roc_auc_score(labels, model.decision_function(X_new)), seconds


def _million() -> tuple[float, float]:
    auc, seconds = _fit(*advertising(1_000_000, (80_000, 20_000), seed=0))
    print(f"  test AUC {auc:.3f}", flush=True)
    return seconds, peak_megabytes()
