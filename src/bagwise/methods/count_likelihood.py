"""Maximum likelihood on the bags' counts."""

import warnings
from collections.abc import Sequence
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit
from sklearn.utils import check_random_state

from bagwise.bags import Bags
from bagwise.counts import Counts, totals_by_bag
from bagwise.folds import check_split
from bagwise.kernels import scale_gamma
from bagwise.learners.blended_kernel import BlendedKernel
from bagwise.learners.boosting import DEFAULT_TREES, Boosting, Trees
from bagwise.learners.ridge import PRIOR_MEDIAN, Ridge
from bagwise.methods.base import BagClassifier
from bagwise.nystroem import choose_landmarks
from bagwise.preparation import digest
from bagwise.settings import POSITIVE, SPLITTER, one_of, whole_from

FEWEST_BAGS_TO_TUNE = 4

Splits = list[tuple[np.ndarray, np.ndarray]]


class CountLikelihood(BagClassifier):
    """Maximise  Σ_bags log P(count of positives) − (α/2)‖f‖²,  with P(row is positive) = σ(f(x)).

    It gives probabilities, takes bags of any sizes, and does not assume that a class looks the same
    in every bag. It does assume that the features explain the bags' shares: that two people alike
    in them have the same chance in any bag. It tunes itself on held-out bags, and its time and
    memory grow in proportion to the rows.

    Parameters
    ----------
    learner : "kernel", "linear" or "boost", default="kernel"
        The form of f: a Gaussian plus an additive kernel; a linear function, with readable
        coefficients; or boosted trees, which need many bags.
    penalty : float or "auto", default="auto"
        α, for "kernel" and "linear". "auto" averages the fits for a range of values, each weighted
        by the likelihood of held-out bags.
    gamma : float or "auto", default="auto"
        γ in exp(−γ‖x − x′‖²), for "kernel". "auto" is 0.5 / the scaled features' total variance.
    rank : int, default=500
        The number of random rows that carry the kernel.
    n_trees : int or "auto", default="auto"
        For "boost". "auto" takes the number under which held-out bags are likeliest.
    scaling : "standard", "rank" or None, default="rank"
        Standardise each column on the training rows, or map it to normal scores by rank.
    cv : int or splitter, default=5
        The number of folds of whole bags, lowered with a warning if there are fewer bags; or a
        splitter that takes the bags as its groups.
    random_state : int, RandomState or None, default=0
        Seeds the folds, the kernel's rows and the trees.

    Attributes
    ----------
    best_params_ : dict
        The `penalty` with most weight, or `n_trees`.
    cv_results_ : dict
        If it tuned: `params`, and `mean_test_score`, the mean log-likelihood of a held-out bag.
    held_out_scores_, folds_ : arrays of shape (n_rows,)
        If it tuned: each row's score when its bag was held out, and that fold.
    coef_, intercept_
        For "linear": the log-odds per unit of each scaled feature, and at their means.
    """

    __metadata_request__fit: ClassVar = {"bags": True, "totals": True}

    default_grid: ClassVar = {"learner": ("kernel", "linear", "boost")}
    _compact = True
    _allowed: ClassVar = {
        **BagClassifier._allowed,
        "learner": one_of("kernel", "linear", "boost"),
        "penalty": POSITIVE | one_of("auto"),
        "gamma": POSITIVE | one_of("auto"),
        "rank": whole_from(1),
        "n_trees": whole_from(1) | one_of("auto"),
        "cv": whole_from(2) | SPLITTER,
    }
    _totals: ArrayLike | None = None

    kernel_: BlendedKernel
    trees_: Trees
    best_params_: dict[str, Any]

    def __init__(
        self,
        *,
        learner: str = "kernel",
        penalty: float | str = "auto",
        gamma: float | str = "auto",
        rank: int = 500,
        n_trees: int | str = "auto",
        scaling: str | None = "rank",
        cv: Any = 5,
        random_state: Any = 0,
    ) -> None:
        self.learner = learner
        self.penalty = penalty
        self.gamma = gamma
        self.rank = rank
        self.n_trees = n_trees
        self.scaling = scaling
        self.cv = cv
        self.random_state = random_state

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        bags: ArrayLike | None = None,
        totals: ArrayLike | None = None,
    ) -> Self:
        """Learn from one row of features, one share and one bag id for each individual.

        Parameters
        ----------
        X, y, bags
            As for every estimator: `y` is the share of positives in the row's bag.
        totals : array of shape (n_rows,), optional
            If a bag's rows are only a random sample of the group that has the share: the size of
            that group.
        """
        self._totals = totals
        try:
            super().fit(X, y, bags)
        finally:
            del self._totals
        if hasattr(self, "held_out_scores_"):
            self.data_digest_ = digest(X, self._read_targets(y, bags, len(self.folds_))[1])
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Each row's probabilities of the two classes, from its features alone."""
        scores = self.decision_function(X)
        return np.column_stack([expit(-scores), expit(scores)])

    def predict_proba_given_share(self, X: ArrayLike, y: ArrayLike, bags: ArrayLike) -> np.ndarray:
        """As `predict_proba`, given also each bag's share `y`. `X` must hold whole bags.

        Within a bag, the second column averages to the share.
        """
        scores, grouped = self.decision_function(X), Bags.from_rows(y, bags)
        if len(grouped.index) != len(scores):
            raise ValueError(f"y has length {len(grouped.index)}, but X has {len(scores)} rows.")
        positive = Counts.of(grouped).posteriors(scores)
        return np.column_stack([1 - positive, positive])

    def _solve(self, models: Sequence[Self], rows: np.ndarray, bags: Bags) -> None:
        for name in ("kernel_", "dual_coef_", "coef_", "trees_", *_TUNING):
            self.__dict__.pop(name, None)  # left by a fit with other settings
        counts = Counts.of(bags, totals_by_bag(self._totals, bags))
        random = check_random_state(self.random_state)
        if self.learner == "boost":
            self._boost(Boosting(rows, counts, random.randint(2**31)), random)
        elif self.learner == "linear":
            # A total variance of 1, so that α means what it does for the kernel.
            length = np.sqrt(rows.shape[1] * rows.var(axis=0).mean(dtype=np.float64)) or 1.0
            rows /= length
            self.coef_ = self._regress(Ridge(rows, counts), random) / length
        else:
            landmarks = choose_landmarks(rows, self.rank, random)
            centred = landmarks - landmarks.mean(axis=0)
            gamma = scale_gamma(centred) / 2 if self.gamma == "auto" else float(self.gamma)
            self.kernel_ = BlendedKernel.on(landmarks, gamma)
            features, basis = self.kernel_.features(rows)
            self.dual_coef_ = basis @ self._regress(Ridge(features, counts), random)

    def _regress(self, ridge: Ridge, random: np.random.RandomState) -> np.ndarray:
        """Set the intercept, and return the weights."""
        if self.penalty == "auto" and (splits := self._splits(ridge.counts.bags, random)):
            tuned = ridge.tune(splits)
            coef, penalty = tuned.coef, tuned.penalties[tuned.weights.argmax()]
            self._record("penalty", tuned.penalties, tuned.log_likelihoods, tuned.held_out_scores)
        else:
            penalty = PRIOR_MEDIAN if self.penalty == "auto" else float(self.penalty)
            coef = ridge.fit(penalty)
        self.best_params_, self.intercept_ = {"penalty": penalty}, float(coef[-1])
        return coef[:-1]

    def _boost(self, boosting: Boosting, random: np.random.RandomState) -> None:
        if self.n_trees == "auto" and (splits := self._splits(boosting.counts.bags, random)):
            tried, results, held_out_scores = boosting.tune(splits)
            n_trees = tried[results.argmax()]
            self._record("n_trees", tried, results, held_out_scores)
        else:
            n_trees = DEFAULT_TREES if self.n_trees == "auto" else int(self.n_trees)
        self.trees_ = boosting.fit(n_trees)
        self.best_params_, self.intercept_ = {"n_trees": n_trees}, boosting.intercept

    def _splits(self, bags: Bags, random: np.random.RandomState) -> Splits:
        """Masks of each fold's training and held-out bags; none if the bags are too few."""
        if not isinstance(self.cv, Integral):
            by_row = self.cv.split(bags.index[:, None], bags.shares[bags.index], bags.index)
        elif len(bags) < FEWEST_BAGS_TO_TUNE:
            message = f"{len(bags)} bags are too few to tune on, so default settings are used."
            warnings.warn(message, stacklevel=6)
            return []
        else:
            if (n_folds := min(int(self.cv), len(bags))) < int(self.cv):
                warnings.warn(f"{len(bags)} bags allow only {n_folds} folds.", stacklevel=6)
            folds = (random.permutation(len(bags)) % n_folds)[bags.index]
            by_row = ((folds != fold, folds == fold) for fold in range(n_folds))
        splits, self.folds_ = [], np.full(len(bags.index), -1)
        for fold, (train, held_out) in enumerate(by_row):
            check_split(bags.index, train, held_out)
            self.folds_[held_out] = fold
            masks = np.zeros((2, len(bags)), dtype=bool)
            masks[0, bags.index[train]] = masks[1, bags.index[held_out]] = True
            splits.append((masks[0], masks[1]))
        return splits

    def _record(
        self, name: str, tried: Sequence[float], results: np.ndarray, scores: np.ndarray
    ) -> None:
        self.cv_results_ = {"params": [{name: v} for v in tried], "mean_test_score": results}
        self.held_out_scores_ = scores

    def _decide(self, models: Sequence[Self], rows: np.ndarray) -> np.ndarray:
        if hasattr(self, "trees_"):
            scores = self.trees_.scores(rows)
        elif hasattr(self, "kernel_"):
            scores = self.kernel_.scores(rows, self.dual_coef_)
        else:
            scores = rows @ self.coef_
        return scores[None] + self.intercept_

    def _criterion(self, bags: Bags, scores: np.ndarray) -> float:
        return -float(Counts.of(bags).log_likelihoods(scores).mean())


_TUNING = ("cv_results_", "held_out_scores_", "folds_", "data_digest_")
