"""One kernel fit of the count likelihood at scale, beside a fully supervised one of equal rank."""

from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
from scipy.special import expit
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits

from bagwise import CountLikelihood
from benchmarks.common import Verdicts, timed
from studies.jobs.machine import peak_megabytes

ROWS, COLUMNS, BAG_SIZE, RANK = 1_000_000, 30, 100, 500


def count() -> Verdicts:
    ours, megabytes = _in_a_new_process("count likelihood", ROWS)
    tenth, _ = _in_a_new_process("count likelihood", ROWS // 10)
    theirs, _ = _in_a_new_process("supervised", ROWS)
    yield f"{ours / theirs:.2f} times the supervised time (target: 3)", ours <= 3 * theirs
    yield f"{megabytes / 1000:.2f} GB (target: 4)", megabytes <= 4000
    yield (
        f"ten times the rows take {ours / tenth:.1f} times as long (target: 12)",
        ours <= 12 * tenth,
    )


def _in_a_new_process(name: str, n_rows: int) -> tuple[float, float]:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_fit, name, n_rows).result()


def _fit(name: str, n_rows: int) -> tuple[float, float]:
    """The seconds on one thread, and the process's peak megabytes."""
    X, shares, bags, labels = _data(n_rows, seed=0)
    X_new, new_shares, new_bags, new_labels = _data(20_000, seed=1)
    with threadpool_limits(1):
        if name == "supervised":
            nystroem = Nystroem(gamma=0.5 / X.var(axis=0).sum(), n_components=RANK, random_state=0)
            model = make_pipeline(nystroem, LogisticRegression())
            _, seconds = timed(lambda: model.fit(X, labels))
        else:
            model = CountLikelihood(penalty=0.3, rank=RANK).fit(
                X_new, new_shares, new_bags
            )  # compile
            _, seconds = timed(lambda: model.fit(X, shares, bags))
    auc = roc_auc_score(new_labels, model.decision_function(X_new))
    print(f"  {name}, {n_rows:,} rows: {seconds:.1f} s, test AUC {auc:.4f}", flush=True)
    return seconds, peak_megabytes()


def _data(n_rows: int, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Bags with centres of their own, and labels from one nonlinear rule."""
    random = np.random.default_rng(seed)
    bags = random.permutation(n_rows) // BAG_SIZE
    X = random.normal(size=(n_rows, COLUMNS))
    X += 0.5 * random.normal(size=(n_rows // BAG_SIZE, COLUMNS))[bags]
    scores = X[:, :8] @ np.linspace(1, -0.5, 8) + np.sin(2 * X[:, 8]) + X[:, 9] * X[:, 10] / 2 - 1
    labels = random.random(n_rows) < expit(scores)
    return X, (np.bincount(bags, labels) / BAG_SIZE)[bags], bags, labels
