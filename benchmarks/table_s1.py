"""One cross-validated trial of Table S1: Adult, 16 bags of 128, one thread."""

from typing import Any

from sklearn.metrics import roc_auc_score

from bagwise import LMMCM, AlterSVM, BagSearchCV
from benchmarks import plain
from benchmarks.common import Verdicts, fetched, timed
from studies.datasets.canonical import read_table
from studies.trials.designs import draw
from studies.trials.plan import Cell

CELL = Cell("adult", "low/128", {"shares": [0, 0.5], "bags": 16, "size": 128}, folds=5)


def lmmcm() -> Verdicts:
    return _race(LMMCM, plain.lmmcm, plain.corrected_risk, "L-BFGS-B on the coefficients", 15)


def alter_svm() -> Verdicts:
    return _race(AlterSVM, plain.alter_svm, plain.share_error, "cold SVC fits", 12)


def _race(
    estimator: Any, method: plain.Method, criterion: plain.Criterion, baseline: str, target: int
) -> Verdicts:
    table = read_table(fetched("adult.csv"))
    X, labels, sample = table.one_hot(), table.labels, draw(CELL, 0, table)
    data, X_test = (X[sample.rows], sample.shares, sample.bags), X[sample.test_rows]
    cv, seed = sample.cv, sample.method_seed
    search = BagSearchCV(estimator(random_state=seed), cv=cv)

    # The median of five leaves out the first run's compiling.
    ours = timed(lambda: search.fit(*data).decision_function(X_test), repeats=5)
    theirs = timed(
        lambda: plain.cross_validated(
            method, criterion, estimator.default_grid, data, cv.split(*data), X_test, seed
        )
    )
    for name, (scores, seconds) in {"bagwise": ours, baseline: theirs}.items():
        auc = roc_auc_score(labels[sample.test_rows], scores)
        print(f"  {name}: {seconds:.2f} s, test AUC {auc:.4f}")
    ratio = theirs[1] / ours[1]
    yield f"{ratio:.1f} times faster (target: {target})", ratio >= target
