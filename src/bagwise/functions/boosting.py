"""Boosted trees on the count likelihood, grown by LightGBM."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix, hstack
from scipy.special import softmax

from bagwise._support.progress import tracked
from bagwise.functions.averaging import HeldOut
from bagwise.objectives.counts import Counts, VarianceComponents

LEAST_PEOPLE = 10  # in a leaf
SETTINGS = {
    "objective": "none",
    "learning_rate": 0.1,
    "num_leaves": 8,
    "lambda_l2": 1.0,
    "min_sum_hessian_in_leaf": 1e-3,  # or a leaf could hold only rows that are held out
    "feature_fraction_bynode": 0.7,
    "feature_pre_filter": False,
    "deterministic": True,
    "force_row_wise": True,
    "verbosity": -1,
}
# Fewer and shorter rounds, for trees that only correct a kernel's fit of many outcomes.
QUICK = {
    "learning_rate": 0.2,
    "max_bin": 63,
    "feature_fraction": 0.35,
    "feature_fraction_bynode": 1,
    "force_row_wise": False,
    "force_col_wise": True,
}


@dataclass(frozen=True)
class Trees:
    text: str  # LightGBM's own format

    def scores(self, rows: np.ndarray, codes: Any) -> np.ndarray:
        """With a column for each contrast."""
        found = _booster(self.text).predict(_side_by_side(rows, codes), raw_score=True)
        return found.reshape(len(rows), -1)


class Boosting:
    """Trees that add to given scores, which have the shape (rows, contrasts)."""

    def __init__(
        self,
        rows: np.ndarray,
        codes: Any,
        counts: Counts,
        spread: VarianceComponents,
        seed: int,
        *,
        quick: bool = False,
    ) -> None:
        if not (codes.nnz or np.ptp(rows, axis=0).any()):
            raise ValueError("Every feature is constant, so trees have nothing to split on.")
        least = max(1, round(LEAST_PEOPLE / counts.bags.row_weights.mean()))
        own = {"seed": seed, "num_class": len(counts.contrasts), "min_data_in_leaf": least}
        table = _side_by_side(rows, codes)
        # LightGBM draws one of two features strictly in turn, so a node could never get the other.
        own |= {"feature_fraction_bynode": 1} if table.shape[1] <= 2 else {}
        own |= QUICK if quick else {}
        self.counts, self.spread, self.settings = counts, spread, SETTINGS | own
        self.data = _lightgbm().Dataset(table, np.zeros(len(rows)), params=self.settings)
        self.data.construct()

    def fit(self, start: np.ndarray, n_trees: int) -> Trees:
        grower = _Grower(self, start, np.ones(len(self.counts.bags), dtype=bool))
        for _ in tracked("Fitting", range(n_trees)):
            grower.grow()
        return Trees(grower.booster.model_to_string())

    def tune(
        self, starts: Sequence[np.ndarray], held_out: HeldOut, tried: Sequence[int], patience: int
    ) -> tuple[dict[int, float], np.ndarray]:
        """The held-out log-likelihood of each number of trees, until `patience` more gain nothing.
        Also the held-out scores of the best. Each fold has its own start, and those that are not
        needed for choosing grow only that far.
        """
        growers = [_Grower(self, *own) for own in zip(starts, held_out.used, strict=True)]
        choosing = held_out.for_choosing()
        growers, others = growers[: len(choosing.used)], growers[len(choosing.used) :]
        results: dict[int, float] = {}
        for n_trees in tracked("Growing trees", tried):
            for grower in growers * (n_trees - max(results, default=0)):
                grower.grow()
            by_fold = [grower.scores.T for grower in growers]
            results[n_trees] = choosing.judge(choosing.scores(np.array(by_fold)))[0]
            since_best = len(results) - 1 - np.argmax(list(results.values()))
            if since_best == 0:
                best, best_by_fold = n_trees, by_fold
            elif since_best >= patience:
                break
        for grower in others * best:
            grower.grow()
        best_by_fold += [grower.scores.T for grower in others]
        return results, held_out.scores(np.array(best_by_fold))


class _Grower:
    """One model. The rows of bags that it does not use have no gradient, and only get scores."""

    def __init__(self, problem: Boosting, start: np.ndarray, used: np.ndarray) -> None:
        self.problem, self.used_bags = problem, used
        self.used = used[problem.counts.bags.index, None]
        self.booster = _lightgbm().Booster(problem.settings, problem.data)
        self.start = self.scores = start
        self.flatness = 1.0

    def grow(self) -> None:
        counts, spread = self.problem.counts, self.problem.spread
        # With a line for each outcome, since NumPy is slow along a short last axis.
        p = softmax(counts.contrasts.T @ self.scores.T, axis=0).T
        variances = (p @ counts.contrasts.T**2 - (p @ counts.contrasts.T) ** 2).clip(0)
        variances *= counts.weights[:, None] * self.used
        slopes = counts(self.scores, spread, self.used_bags).gradient * self.used
        self.booster.update(fobj=lambda *_: (slopes.squeeze(), self.flatness * variances.squeeze()))

        def keep(raw: np.ndarray, _: Any) -> tuple[str, float, bool]:
            self.scores = self.start + raw.reshape(self.start.shape)
            return "", 0.0, False

        before = self.scores
        self.booster.eval_train(keep)  # the one way to read the training scores without a pass
        # Within a bag, a tree's steps up and down cancel, so the loss curves far less than it would
        # with row labels. Measure by how much along this tree, and use that for the next.
        step = self.scores - before
        if (nominal := np.sum(variances * step**2)) > 0:
            moved, totals = counts.bags.sums(variances * step), counts.bags.sums(variances) + 1e-12
            effect = (spread.between + spread.within * counts.sampling)[:, None]
            actual = np.sum(moved**2 / (totals * (1 + effect * totals)))
            actual += np.sum(
                (variances * step**2).T * (1 - counts.unknown / counts.weights.clip(1e-300))
            )
            self.flatness = float(np.sqrt(self.flatness * actual / nominal))


def _side_by_side(rows: np.ndarray, codes: Any) -> Any:
    return csr_matrix(hstack([csr_matrix(rows), codes])) if codes.shape[1] else rows


@lru_cache(maxsize=1)
def _booster(text: str) -> Any:
    return _lightgbm().Booster(model_str=text)


def _lightgbm() -> Any:
    """It is slow to import, and only this learner needs it."""
    try:
        import lightgbm
    except OSError as error:  # from loading its shared library
        raise ImportError(
            "The learner 'boost' needs LightGBM, which cannot be loaded. Its wheels leave out the "
            "OpenMP library: run `brew install libomp` on macOS, or `apt install libgomp1` on "
            f"Debian or Ubuntu. The other learners work without it. The system said: {error}"
        ) from error
    return lightgbm
