"""One cross-validated trial of Table S1: Adult, 16 bags of 128, one thread."""

from typing import Any

from sklearn.metrics import roc_auc_score

from bagwise import LMMCM, AlterSVM, BagKFold, BagSearchCV
from bagwise.studies.canonical import one_hot, read_table
from bagwise.studies.catalogue import ADULT
from bagwise.studies.sampling import Trial
from benchmarks import plain
from benchmarks.common import Verdicts, fetched, timed

TRIAL = Trial("adult", "low", n_bags=16, bag_size=128, seed=0)


def lmmcm() -> Verdicts:
    return _race(LMMCM, plain.lmmcm, plain.corrected_risk, "L-BFGS-B on the coefficients", 15)


def alter_svm() -> Verdicts:
    return _race(AlterSVM, plain.alter_svm, plain.share_error, "cold SVC fits", 12)


def _race(
    estimator: Any, method: plain.Method, criterion: plain.Criterion, baseline: str, target: int
) -> Verdicts:
    table = read_table(ADULT, fetched("adult.csv"))
    X, labels = one_hot(ADULT, table), table["label"].to_numpy()
    sample = TRIAL.sample(table["split"].to_numpy(), labels)
    data, X_test = (X[sample.rows], sample.shares, sample.bags), X[sample.test_rows]
    cv, seed = BagKFold(random_state=TRIAL.seed_for("folds")), TRIAL.seed_for("method")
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
