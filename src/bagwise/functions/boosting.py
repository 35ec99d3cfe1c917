"""Gradient-boosted trees on the count likelihood, grown by LightGBM."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_matrix, hstack
from scipy.special import softmax

from bagwise._support.progress import tracked
from bagwise.functions.held_out import HeldOut
from bagwise.functions.priors import Priors
from bagwise.objectives.counts import Counts, VarianceComponents

FIXED_SETTINGS = {
    "objective": "none",
    "min_sum_hessian_in_leaf": 1e-3,  # otherwise a leaf could hold only held-out rows
    "feature_pre_filter": False,
    "deterministic": True,
    "force_row_wise": True,
    "verbosity": -1,
}
# Fewer and cheaper rounds, for trees that only correct a kernel fit of many outcomes.
QUICK_SETTINGS = {
    "learning_rate": 0.2,
    "max_bin": 63,
    "feature_fraction": 0.35,
    "feature_fraction_bynode": 1,
    "force_row_wise": False,
    "force_col_wise": True,
}


@dataclass(frozen=True)
class Trees:
    text: str  # LightGBM's own model format

    def scores(self, rows: np.ndarray, codes: Any) -> np.ndarray:
        """Scores of shape (rows, contrasts)."""
        scores = _booster(self.text).predict(_side_by_side(rows, codes), raw_score=True)
        return scores.reshape(len(rows), -1)


class EarlyStopping(NamedTuple):
    """The result of cross-validating the number of trees."""

    n_trees: int
    log_likelihoods: dict[int, float]  # of the held-out bags, for each number that was tried
    held_out_scores: np.ndarray  # with `n_trees` trees


class Boosting:
    """Trees that are added to an offset, which has the shape (rows, contrasts)."""

    def __init__(
        self,
        rows: np.ndarray,
        codes: Any,
        counts: Counts,
        components: VarianceComponents,
        priors: Priors,
        seed: int,
        *,
        quick: bool = False,
    ) -> None:
        if not (codes.nnz or np.ptp(rows, axis=0).any()):
            raise ValueError("Every feature is constant, so trees have nothing to split on.")
        self.counts, self.components = counts, components
        table = _side_by_side(rows, codes)
        self.settings = _settings(counts, table.shape[1], priors) | {"seed": seed}
        if quick:
            self.settings |= QUICK_SETTINGS
        self.data = _lightgbm().Dataset(table, np.zeros(len(rows)), params=self.settings)
        self.data.construct()

    def fit(self, offset: np.ndarray, n_trees: int) -> Trees:
        """Grow this many trees on all the bags."""
        ensemble = _Ensemble(self, offset, np.ones(len(self.counts.bags), dtype=bool))
        for _ in tracked("Fitting", range(n_trees)):
            ensemble.add_tree()
        return Trees(ensemble.booster.model_to_string())

    def cross_validate(
        self, offsets: Sequence[np.ndarray], held_out: HeldOut, sizes: Sequence[int], patience: int
    ) -> EarlyStopping:
        """Try each number of trees in `sizes`, until `patience` in a row bring no improvement.

        Each fold has its own offset. Folds that selection does not need are grown at the end.
        """
        folds = [_Ensemble(self, *pair) for pair in zip(offsets, held_out.training, strict=True)]
        selection = held_out.for_selection()
        selecting, remaining = folds[: len(selection.splits)], folds[len(selection.splits) :]
        log_likelihoods: dict[int, float] = {}
        for n_trees in tracked("Growing trees", sizes):
            by_fold = [ensemble.grow_to(n_trees).T for ensemble in selecting]
            scores = selection.out_of_fold(np.array(by_fold))
            log_likelihoods[n_trees] = selection.profile_log_likelihood(scores)
            since_best = len(log_likelihoods) - 1 - np.argmax(list(log_likelihoods.values()))
            if since_best == 0:
                best, best_by_fold = n_trees, by_fold
            elif since_best >= patience:
                break
        best_by_fold += [ensemble.grow_to(best).T for ensemble in remaining]
        return EarlyStopping(best, log_likelihoods, held_out.out_of_fold(np.array(best_by_fold)))


def _settings(counts: Counts, n_features: int, priors: Priors) -> dict[str, Any]:
    rows_in_leaf = round(priors.fewest_people_in_leaf / counts.bags.row_weights.mean())
    return {
        **FIXED_SETTINGS,
        "num_class": len(counts.contrasts),
        "num_leaves": priors.tree_leaves,
        "learning_rate": priors.tree_learning_rate,
        "lambda_l2": priors.leaf_penalty,
        "min_data_in_leaf": max(1, rows_in_leaf),
        # LightGBM samples from two features strictly in turn, so a node might never get one.
        "feature_fraction_bynode": priors.features_per_split if n_features > 2 else 1,
    }


class _Ensemble:
    """The trees of one fold. Rows outside its training bags get scores, but have no gradient."""

    def __init__(self, boosting: Boosting, offset: np.ndarray, training_bags: np.ndarray) -> None:
        self.counts, self.components = boosting.counts, boosting.components
        self.training_bags = training_bags
        self.training_rows = training_bags[self.counts.bags.index, None]
        self.booster = _lightgbm().Booster(boosting.settings, boosting.data)
        self.offset = self.scores = offset
        self.n_trees = 0
        self.hessian_scale = 1.0

    def grow_to(self, n_trees: int) -> np.ndarray:
        """Add trees until there are this many, and return the scores."""
        while self.n_trees < n_trees:
            self.add_tree()
        return self.scores

    def add_tree(self) -> None:
        """Take one step of Newton boosting, which grows a tree for each contrast."""
        loss = self.counts(self.scores, self.components, self.training_bags)
        gradients, hessians = loss.gradient * self.training_rows, self._labelled_hessians()
        derivatives = gradients.squeeze(), self.hessian_scale * hessians.squeeze()
        self.booster.update(fobj=lambda *_: derivatives)
        self.n_trees += 1
        previous, self.scores = self.scores, self._current_scores()
        self._rescale_hessians(hessians, self.scores - previous)

    def _labelled_hessians(self) -> np.ndarray:
        """The diagonal of the Hessian that the loss would have if every row were labelled."""
        contrasts = self.counts.contrasts
        p = softmax(contrasts.T @ self.scores.T, axis=0).T  # NumPy is slow along a short last axis
        hessians = (p @ contrasts.T**2 - (p @ contrasts.T) ** 2).clip(0)
        hessians *= self.counts.weights[:, None] * self.training_rows
        return hessians

    def _current_scores(self) -> np.ndarray:
        """Read LightGBM's training scores. It shows them only to an evaluation callback."""
        scores = []

        def keep(raw: np.ndarray, _: Any) -> tuple[str, float, bool]:
            scores.append(self.offset + raw.reshape(self.offset.shape))
            return "", 0.0, False

        self.booster.eval_train(keep)
        return scores[-1]

    def _rescale_hessians(self, hessians: np.ndarray, step: np.ndarray) -> None:
        """Estimate the ratio of the count loss's curvature to that of the labelled loss.

        A tree's positive and negative steps cancel within a bag, so the ratio is far below 1. It is
        measured along the last tree, and averaged geometrically with the previous estimate.
        For row Hessians h and a step d, the labelled loss has the curvature Σ h d². A bag's total
        has (Σ h d)² / (V (1 + τ² V)), where V = Σ h is the variance of its count.
        """
        counts, components = self.counts, self.components
        row_curvatures = hessians * step**2
        labelled_curvature = np.sum(row_curvatures)
        if not labelled_curvature > 0:
            return
        count_changes = counts.bags.sums(hessians * step)
        count_variances = counts.bags.sums(hessians) + 1e-12
        intercept_variances = components.between + components.within * counts.sampling_factors
        overdispersion = 1 + intercept_variances[:, None] * count_variances
        labelled_fraction = 1 - counts.unlabelled_weights / counts.weights.clip(1e-300)
        curvature = np.sum(count_changes**2 / (count_variances * overdispersion))
        curvature += np.sum(row_curvatures.T * labelled_fraction)  # that of any labels
        self.hessian_scale = float(np.sqrt(self.hessian_scale * curvature / labelled_curvature))


def _side_by_side(rows: np.ndarray, codes: Any) -> Any:
    return csr_matrix(hstack([csr_matrix(rows), codes])) if codes.shape[1] else rows


@lru_cache(maxsize=1)
def _booster(text: str) -> Any:
    return _lightgbm().Booster(model_str=text)


def _lightgbm() -> Any:
    """Import LightGBM on first use, since that is slow and only the trees need it."""
    try:
        import lightgbm
    except OSError as error:  # from loading its shared library
        raise ImportError(
            "The learner 'boost' needs LightGBM, as does 'auto' when there are many bags, and it "
            "cannot be loaded. Its wheels leave out the OpenMP library: run `brew install libomp` "
            "on macOS, or `apt install libgomp1` on Debian or Ubuntu. The learners 'kernel' and "
            f"'linear' work without it. The system said: {error}"
        ) from error
    return lightgbm
