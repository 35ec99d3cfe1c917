"""Maximum likelihood on the bags' counts."""

import warnings
from collections.abc import Sequence
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit
from sklearn.utils import check_random_state

from bagwise._support.settings import POSITIVE, SPLITTER, one_of, whole_from
from bagwise.bags import Observations
from bagwise.features.preparation import digest
from bagwise.folds import Splits, dealt, fold_numbers, split_by
from bagwise.functions.blended_kernel import BlendedKernel
from bagwise.functions.boosting import DEFAULT_TREES, Boosting, Trees
from bagwise.functions.kernels import scale_gamma
from bagwise.functions.nystroem import choose_landmarks
from bagwise.functions.ridge import PRIOR_MEDIAN, Ridge, Tuning
from bagwise.methods.base import BagClassifier, Fitted
from bagwise.objectives.counts import Counts

FEWEST_BAGS_TO_TUNE = 4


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
    __metadata_request__score: ClassVar = __metadata_request__fit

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
        observed = self._fit(X, y, bags, totals=totals)
        if hasattr(self, "held_out_scores_"):
            self.data_digest_ = digest(X, observed)
        return self

    def score(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        bags: ArrayLike | None = None,
        totals: ArrayLike | None = None,
    ) -> float:
        """The mean log-likelihood of these bags; without `bags`, the accuracy on labels."""
        return self._score(X, y, sample_weight, bags, totals=totals)

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Each row's probabilities of the two classes, from its features alone."""
        scores = self.decision_function(X)
        return np.column_stack([expit(-scores), expit(scores)])

    def predict_proba_given_share(self, X: ArrayLike, y: ArrayLike, bags: ArrayLike) -> np.ndarray:
        """As `predict_proba`, given also each bag's share `y`. `X` must hold whole bags.

        Within a bag, the second column averages to the share.
        """
        scores, grouped = self.decision_function(X), Observations.from_rows(y, bags)
        if len(grouped.index) != len(scores):
            raise ValueError(f"y has length {len(grouped.index)}, but X has {len(scores)} rows.")
        positive = Counts.of(grouped).posteriors(scores)
        return np.column_stack([1 - positive, positive])

    def _fit_path(self, rows: np.ndarray, bags: Observations, path: Sequence[Self]) -> list[Fitted]:
        counts, random = Counts.of(bags), check_random_state(self.random_state)
        if self.learner == "boost":
            return [self._boost(Boosting(rows, counts, random.randint(2**31)), random)]
        if self.learner == "linear":
            # A total variance of 1, so that α means what it does for the kernel.
            length = np.sqrt(rows.shape[1] * rows.var(axis=0).mean(dtype=np.float64)) or 1.0
            rows /= length
            weights, fitted = self._regress(Ridge(rows, counts), random)
            return [{"coef_": weights / length, **fitted}]
        landmarks = choose_landmarks(rows, self.rank, random)
        centred = landmarks - landmarks.mean(axis=0)
        gamma = scale_gamma(centred) / 2 if self.gamma == "auto" else float(self.gamma)
        kernel = BlendedKernel.on(landmarks, gamma)
        features, basis = kernel.features(rows)
        weights, fitted = self._regress(Ridge(features, counts), random)
        return [{"kernel_": kernel, "dual_coef_": basis @ weights, **fitted}]

    def _regress(self, ridge: Ridge, random: Any) -> tuple[np.ndarray, dict[str, Any]]:
        """The weights, and the other fitted attributes."""
        fitted: dict[str, Any] = {}
        if self.penalty == "auto" and (splits := self._splits(ridge.counts.bags, random)):
            coef, penalty, tuning, fitted["fold_coefs_"] = ridge.tune(splits)
            fitted |= _record("penalty", tuning, splits)
        else:
            penalty = PRIOR_MEDIAN if self.penalty == "auto" else float(self.penalty)
            coef = ridge.fit(penalty)
        fitted |= {"best_params_": {"penalty": penalty}, "intercept_": float(coef[-1])}
        return coef[:-1], fitted

    def _boost(self, boosting: Boosting, random: Any) -> dict[str, Any]:
        fitted: dict[str, Any] = {"intercept_": boosting.intercept}
        if self.n_trees == "auto" and (splits := self._splits(boosting.counts.bags, random)):
            n_trees, tuning = boosting.tune(splits)
            fitted |= _record("n_trees", tuning, splits)
        else:
            n_trees = DEFAULT_TREES if self.n_trees == "auto" else int(self.n_trees)
        return {"trees_": boosting.fit(n_trees), "best_params_": {"n_trees": n_trees}, **fitted}

    def _splits(self, bags: Observations, random: Any) -> Splits:
        """The folds; none if the bags are too few."""
        if not isinstance(self.cv, Integral):
            return split_by(self.cv, bags.index[:, None], bags)
        if len(bags) < FEWEST_BAGS_TO_TUNE:
            message = f"{len(bags)} bags are too few to tune on, so default settings are used."
            warnings.warn(message, stacklevel=6)
            return []
        if (n_folds := min(int(self.cv), len(bags))) < int(self.cv):
            warnings.warn(f"{len(bags)} bags allow only {n_folds} folds.", stacklevel=6)
        return dealt(bags.index, random.permutation(len(bags)), n_folds)

    def _decide(self, models: Sequence[Self], rows: np.ndarray) -> np.ndarray:
        if hasattr(self, "trees_"):
            scores = self.trees_.scores(rows)
        elif hasattr(self, "kernel_"):
            scores = self.kernel_.scores(rows, self.dual_coef_)
        else:
            scores = rows @ self.coef_
        return scores[None] + self.intercept_

    def _criterion(self, bags: Observations, scores: np.ndarray) -> float:
        return -float(Counts.of(bags).log_likelihoods(scores).mean())


def _record(name: str, tuning: Tuning, splits: Splits) -> dict[str, Any]:
    tried, results, scores = tuning
    return {
        "cv_results_": {"params": [{name: value} for value in tried], "mean_test_score": results},
        "held_out_scores_": scores,
        "folds_": fold_numbers(splits, len(scores)),
    }


def fold_scores(model: CountLikelihood, X: ArrayLike) -> np.ndarray:
    """The scores that each fold's model gives to new rows. It is for a kernel that tuned itself."""
    return model.fold_coefs_[:, :-1] @ model.kernel_.features(model._prepare(X))[0].T
