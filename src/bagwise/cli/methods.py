"""Fit each method as the command line does: tuned by bag, and low-rank on large data."""

import warnings
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold

import bagwise
from bagwise._support.memory import require_memory
from bagwise.io.training import Training
from bagwise.methods.kernel_machine import KernelMachine
from bagwise.selection import NoUsableFoldError

ESTIMATORS = {
    "count": "CountLikelihood",
    "lmmcm": "LMMCM",
    "network": "LMMCMNetwork",
    "invcal": "InvCal",
    "alter_svm": "AlterSVM",
    "svr_svm": "SVRSVM",
}
FOLDS = 5
RANK = 500
MOST_DENSE_ROWS = 5_000  # with more rows, the low-rank form is much faster
MOST_ROWS = 20_000  # for a method with no low-rank form


def fitted(method: str, learner: str | None, data: Training, seed: int) -> Any:
    estimator = getattr(bagwise, ESTIMATORS[method])(random_state=seed, scaling="rank")
    if method == "count":
        if learner == "linear":  # so that its coefficients are in the columns' own units
            estimator.set_params(scaling="standard")
        return estimator.set_params(learner=learner or "auto").fit(data.frame, **data.arguments)
    if data.arguments["y_upper"] is not None:
        raise ValueError(
            f"Some counts or shares are known only as ranges, which --method {method} cannot use. "
            "Leave --method out."
        )
    _adapt_to_size(estimator, method, len(data.frame))
    folds = min(FOLDS, data.n_bags // 2)
    splitter: Any = bagwise.BagKFold
    if method == "svr_svm":  # a fold can be scored only if it has bags of both labels
        positive = len(np.unique(data.bags[data.shares > 0]))
        folds = min(FOLDS, positive, data.n_bags - positive)
        splitter = partial(StratifiedGroupKFold, shuffle=True)
    if folds >= 2:
        search = bagwise.BagSearchCV(estimator, cv=splitter(folds, random_state=seed))
        with suppress(NoUsableFoldError):
            search.fit(data.frame, data.shares, bags=data.bags)
            if folds < FOLDS:
                warnings.warn(f"{data.n_bags} bags allow only {folds} folds.", stacklevel=2)
            return search
    warnings.warn(
        f"{data.n_bags} bags are too few or too alike for cross-validation, so default settings "
        "are used.",
        stacklevel=2,
    )
    return estimator.fit(data.frame, data.shares, bags=data.bags)


def _adapt_to_size(estimator: Any, method: str, n_rows: int) -> None:
    if not isinstance(estimator, KernelMachine):
        return
    if "rank" in estimator.get_params():
        estimator.set_params(rank=RANK if n_rows > MOST_DENSE_ROWS else None)
        return
    other = "fewer bags" if method == "svr_svm" else "--method count, lmmcm or invcal"
    hint = f"It has no low-rank form. Use {other}."
    if n_rows > MOST_ROWS:
        raise ValueError(f"{method} takes at most {MOST_ROWS:,} rows, not {n_rows:,}. {hint}")
    require_memory(8 * n_rows**2, f"{method} on {n_rows:,} rows", hint)
