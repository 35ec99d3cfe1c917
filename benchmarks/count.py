"""The count likelihood at scale, beside a fully supervised kernel fit of equal rank."""

from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline

from bagwise import CountLikelihood
from benchmarks.common import Verdicts, in_a_new_process, timed
from studies.jobs.machine import peak_megabytes

ROWS, COLUMNS, BAG_SIZE, RANK = 1_000_000, 30, 100, 500
# The shape of Franco and others' Adult: its training rows, and 179 columns in all.
FRANCO_ROWS, FRANCO_BAGS, NUMBERS = 36_631, (5, 10), 3
CATEGORIES = (2, 5, 6, 7, 9, 15, 16, 42, 74)

Data = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]  # rows, shares, bags and labels


def count() -> Verdicts:
    ours, megabytes = in_a_new_process(_fit, "count likelihood", ROWS)
    tenth, _ = in_a_new_process(_fit, "count likelihood", ROWS // 10)
    theirs, _ = in_a_new_process(_fit, "supervised", ROWS)
    yield f"{ours / theirs:.2f} times the supervised time (target: 3)", ours <= 3 * theirs
    yield f"{megabytes / 1000:.2f} GB (target: 4)", megabytes <= 4000
    yield (
        f"ten times the rows take {ours / tenth:.1f} times as long (target: 12)",
        ours <= 12 * tenth,
    )


def huge_bags() -> Verdicts:
    """The default model, with its tuning, on a few huge bags of mostly one-hot rows."""
    for n_bags in FRANCO_BAGS:
        ours, theirs = in_a_new_process(_fit_census, n_bags)
        yield f"{ours / theirs:.2f} times the supervised time (target: 3)", ours <= 3 * theirs


def _fit_census(n_bags: int) -> tuple[float, float]:
    """Our seconds, and the supervised fit's."""
    X, shares, bags, labels = _census(FRANCO_ROWS, n_bags)
    # The median of three leaves out the first run's compiling.
    model, ours = timed(lambda: CountLikelihood().fit(X, shares, bags), repeats=3)
    auc = roc_auc_score(labels, model.decision_function(X))
    shape = f"{X.shape[0]:,} rows of {X.shape[1]} columns in {n_bags} bags"
    print(f"  {shape}: {ours:.1f} s, {peak_megabytes() / 1000:.2f} GB, AUC {auc:.4f}", flush=True)
    return ours, timed(lambda: _supervised(X).fit(X, labels))[1]


def _fit(name: str, n_rows: int) -> tuple[float, float]:
    """The seconds, and the process's peak megabytes."""
    X, shares, bags, labels = _data(n_rows, seed=0)
    X_new, new_shares, new_bags, new_labels = _data(20_000, seed=1)
    if name == "supervised":
        model = _supervised(X)
        _, seconds = timed(lambda: model.fit(X, labels))
    else:
        model = CountLikelihood(penalty=0.3, rank=RANK)
        model.fit(X_new, new_shares, new_bags)  # compile
        _, seconds = timed(lambda: model.fit(X, shares, bags))
    auc = roc_auc_score(new_labels, model.decision_function(X_new))
    print(f"  {name}, {n_rows:,} rows: {seconds:.1f} s, test AUC {auc:.4f}", flush=True)
    return seconds, peak_megabytes()


def _supervised(X: np.ndarray) -> Any:
    nystroem = Nystroem(gamma=0.5 / X.var(axis=0).sum(), n_components=RANK, random_state=0)
    return make_pipeline(nystroem, LogisticRegression())


def _data(n_rows: int, seed: int) -> Data:
    """Bags with centres of their own, and labels from one nonlinear rule."""
    random = np.random.default_rng(seed)
    bags = random.permutation(n_rows) // BAG_SIZE
    X = random.normal(size=(n_rows, COLUMNS))
    X += 0.5 * random.normal(size=(n_rows // BAG_SIZE, COLUMNS))[bags]
    scores = X[:, :8] @ np.linspace(1, -0.5, 8) + np.sin(2 * X[:, 8]) + X[:, 9] * X[:, 10] / 2 - 1
    labels = random.random(n_rows) < expit(scores)
    return X, (np.bincount(bags, labels) / BAG_SIZE)[bags], bags, labels


def _census(n_rows: int, n_bags: int) -> Data:
    """Each bag has its own means and its own mix of every category."""
    random, bags = np.random.default_rng(0), np.arange(n_rows) % n_bags
    centres = random.normal(0, 0.5, (n_bags, NUMBERS))
    columns = [centres[bags] + random.normal(size=(n_rows, NUMBERS))]
    for size in CATEGORIES:
        mixes = random.dirichlet(10 / np.arange(1, size + 1), n_bags)
        columns.append(random.multinomial(1, mixes[bags]))
    X = np.hstack(columns)
    labels = random.random(n_rows) < expit(X @ random.normal(0, 0.6, X.shape[1]) - 1)
    return X, (np.bincount(bags, labels) / np.bincount(bags))[bags], bags, labels
