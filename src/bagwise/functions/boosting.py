"""Boosted trees on the count likelihood, grown by LightGBM."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from scipy.special import logit

from bagwise._support.progress import tracked
from bagwise.folds import Splits
from bagwise.functions.ridge import Tuning
from bagwise.objectives.counts import Counts

MAX_TREES = 1000
DEFAULT_TREES = 100
STRIDE = 10  # trees between looks at the held-out bags
PATIENCE = 5  # looks with no gain
SETTINGS = {
    "objective": "none",
    "learning_rate": 0.1,
    "num_leaves": 8,
    "lambda_l2": 1.0,
    "min_data_in_leaf": 10,
    "min_sum_hessian_in_leaf": 1e-3,  # or a leaf could hold only rows that are held out
    "feature_fraction": 0.7,
    "feature_pre_filter": False,
    "deterministic": True,
    "force_row_wise": True,
    "verbosity": -1,
}


@dataclass(frozen=True)
class Trees:
    text: str  # LightGBM's own format

    def scores(self, rows: np.ndarray) -> np.ndarray:
        return _booster(self.text).predict(rows, raw_score=True)


class Boosting:
    def __init__(self, rows: np.ndarray, counts: Counts, seed: int) -> None:
        import lightgbm  # slow to import, and only this learner needs it

        if not np.ptp(rows, axis=0).any():
            raise ValueError("Every feature is constant, so trees have nothing to split on.")
        self.counts, self.settings = counts, {**SETTINGS, "seed": seed}
        self.data = lightgbm.Dataset(rows, np.zeros(len(rows)), params=self.settings).construct()
        self.intercept = float(logit(np.average(counts.bags.shares, weights=counts.bags.sizes)))

    def fit(self, n_trees: int) -> Trees:
        grower = _Grower(self, slice(None))
        for _ in tracked("Fitting", range(n_trees)):
            grower.grow()
        return Trees(grower.booster.model_to_string())

    def tune(self, splits: Splits) -> tuple[int, Tuning]:
        """The number of trees under which held-out bags are likeliest, and the record."""
        growers, index = [_Grower(self, train) for train, _ in splits], self.counts.bags.index
        tested = np.unique(index[np.concatenate([test for _, test in splits])])
        tried, results = range(STRIDE, MAX_TREES + 1, STRIDE), []
        for _ in tracked("Tuning", tried):
            scores = np.full(len(index), np.nan)
            for grower, (_, test) in zip(growers, splits, strict=True):
                for _ in range(STRIDE):
                    grower.grow()
                scores[test] = grower.scores[test]
            results.append(self.counts.log_likelihoods(np.nan_to_num(scores))[tested].mean())
            since_best = len(results) - 1 - np.argmax(results)
            if since_best == 0:
                best_scores = scores
            elif since_best >= PATIENCE:
                break
        return tried[np.argmax(results)], (tried[: len(results)], np.array(results), best_scores)


class _Grower:
    """One model. The rows of bags that it does not use have no gradient, and only get scores."""

    def __init__(self, problem: Boosting, train: np.ndarray | slice) -> None:
        import lightgbm

        self.problem, self.used = problem, np.zeros(len(problem.counts.bags.index), dtype=bool)
        self.used[train] = True
        self.booster = lightgbm.Booster(problem.settings, problem.data)
        self.scores = np.full(len(self.used), problem.intercept)
        self.flatness = 1.0

    def grow(self) -> None:
        counts = self.problem.counts
        variances, spreads = counts.curvature(self.scores)
        variances *= self.used
        slopes = counts.smooth_losses(self.scores)[1] * self.used
        self.booster.update(fobj=lambda *_: (slopes, self.flatness * variances))

        def keep(raw: np.ndarray, _: Any) -> tuple[str, float, bool]:
            self.scores = raw + self.problem.intercept
            return "", 0.0, False

        before = self.scores
        self.booster.eval_train(keep)  # the one way to read the training scores without a pass
        # Within a bag, a tree's steps up and down cancel, so the loss curves far less than it would
        # with row labels. Measure by how much along this tree, and use that for the next.
        step = self.scores - before
        if (nominal := variances @ step**2) > 0:
            actual = np.sum(np.bincount(counts.bags.index, variances * step) ** 2 / spreads)
            self.flatness = float(np.sqrt(self.flatness * actual / nominal))


@lru_cache(maxsize=1)
def _booster(text: str) -> Any:
    import lightgbm

    return lightgbm.Booster(model_str=text)
