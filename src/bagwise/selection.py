"""Choosing settings by cross-validation over bags."""

from collections.abc import Mapping, Sequence
from itertools import product
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin
from sklearn.utils import Tags, _safe_indexing, get_tags, indexable
from sklearn.utils.metadata_routing import MetadataRequest
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, validate_data

from bagwise._support.progress import tracked
from bagwise._support.settings import SPLITTER, check_settings, one_of, whole_from
from bagwise.bags import Observations, require_ids
from bagwise.features.preparation import digest, n_rows_of
from bagwise.folds import BagKFold, fold_numbers, split_by
from bagwise.methods.base import BagClassifier
from bagwise.methods.paths import configured, criterion_of, fit_and_apply, observe, score_of
from bagwise.metrics import CRITERIA, FOR_MANY_CLASSES, as_score, as_scores

TIE_TOLERANCE = 1e-12  # mean losses that differ by less than this count as equal

Grid = Mapping[str, Sequence[Any]]


class NoUsableFoldError(ValueError):
    pass


class BagSearchCV(MetaEstimatorMixin, ClassifierMixin, BaseEstimator):
    """Choose an estimator's settings on held-out bags, then refit it on all bags.

    It evaluates the same models as `GridSearchCV` would, but within a fold it reuses kernel
    matrices and warm starts between candidates. The folds have equal weight. If several candidates
    have the same mean criterion, the first in the grid is chosen.

    Parameters
    ----------
    estimator : a bagwise estimator
        The estimator whose settings are to be chosen.
    grid : dict of lists, optional
        The values to try for each setting. All combinations are tried, and the first key varies
        most slowly. The default is `estimator.default_grid`.
    cv : int or splitter, default=5
        A number of folds for `BagKFold`, or a splitter that takes the bags as its groups. A fold
        is skipped if its training bags all have the same share, or if the criterion is undefined
        on its held-out bags.
    criterion : "corrected_risk", "balanced_error", "share_error" or None, default=None
        The loss on held-out bags that is minimised. None selects the estimator's own loss. A named
        criterion uses only the bags' shares, and not `totals` or `labels`.

    Attributes
    ----------
    best_estimator_, best_params_, best_index_
        The best candidate refitted on all bags, its settings, and its index in `cv_results_`.
    best_score_ : float
        The negative of its mean criterion, so that higher is better, as in scikit-learn.
    cv_results_ : dict
        The keys are `params`, `mean_test_score`, and `split0_test_score` and so on for the folds.
        The scores of a skipped fold are NaN.
    held_out_scores_, folds_ : arrays of shape (n_rows,)
        Each row's score under the best settings when its bag was held out, and the number of the
        fold that held it out.
    """

    __metadata_request__score: ClassVar = dict.fromkeys(
        ("bags", "totals", "labels", "y_upper", "survey_weight"), True
    )
    __metadata_request__fit: ClassVar = {**__metadata_request__score, "sample_weight": True}

    def __init__(
        self,
        estimator: BagClassifier,
        grid: Grid | None = None,
        *,
        cv: Any = 5,
        criterion: str | None = None,
    ) -> None:
        self.estimator = estimator
        self.grid = grid
        self.cv = cv
        self.criterion = criterion

    def fit(self, X: ArrayLike, y: ArrayLike, bags: ArrayLike | None = None, **known: Any) -> Self:
        """Search and refit. The arguments are those of the estimator's `fit`, such as `totals`."""
        candidates, known = candidates_of(self), {k: v for k, v in known.items() if v is not None}
        validate_data(self, X, y, skip_check_array=True)
        (rows,) = indexable(X)
        observed = observe(self.estimator, y, bags, n_rows_of(rows), **known)
        splitter = BagKFold(int(self.cv)) if isinstance(self.cv, Integral) else self.cv
        splits = split_by(splitter, rows, observed)
        losses = np.full((len(splits), len(candidates)), np.nan)
        scores = np.full((len(candidates), *observed.y.shape), np.nan, dtype=np.float32)
        for fold, (train, test) in enumerate(tracked("Cross-validating", splits)):
            training, held_out = observed.subset(train), observed.subset(test)
            if not training.informative:
                continue
            X_train, X_test = _safe_indexing(rows, train), _safe_indexing(rows, test)
            fits = fit_and_apply(self.estimator, candidates, X_train, training, X_test)
            for candidate, (model, test_scores) in fits.items():
                losses[fold, candidate] = self._loss(model, held_out, test_scores)
                scores[candidate, test] = test_scores
        usable = ~np.isnan(losses).all(axis=1)
        is_comparable = usable.any() & ~np.isnan(losses[usable]).any(axis=0)
        if not is_comparable.any():
            raise NoUsableFoldError(
                "No fold can compare the settings: in each, the training bags or the held-out bags "
                "all have the same share, or no setting has a fit in every fold. Use fewer folds "
                "or another grid, or fit without a search."
            )
        means = losses[usable].mean(axis=0)
        self.best_index_ = int(np.argmax(means <= np.nanmin(means) + TIE_TOLERANCE))
        self.best_params_ = candidates[self.best_index_]
        self.best_score_ = -float(means[self.best_index_])
        self.cv_results_ = {
            "params": candidates,
            "mean_test_score": -means,
            **{f"split{fold}_test_score": -loss for fold, loss in enumerate(losses)},
        }
        self.data_digest_, self.folds_ = digest(X, observed), fold_numbers(splits, n_rows_of(rows))
        self.held_out_scores_ = scores[self.best_index_].copy()
        self.best_estimator_ = configured(self.estimator, self.best_params_).fit(
            X, y, bags, **known
        )
        self.classes_ = self.best_estimator_.classes_
        return self

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        return self._best().decision_function(X)

    def predict(self, X: ArrayLike) -> np.ndarray:
        return self._best().predict(X)

    @available_if(lambda self: hasattr(self.estimator, "predict_proba"))
    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        return self._best().predict_proba(X)

    @available_if(lambda self: hasattr(self.estimator, "predict_proba_given_share"))
    def predict_proba_given_share(
        self, X: ArrayLike, y: ArrayLike, bags: ArrayLike, **known: Any
    ) -> np.ndarray:
        return self._best().predict_proba_given_share(X, y, bags, **known)

    @available_if(lambda self: hasattr(self.estimator, "bag_decision_function"))
    def bag_decision_function(self, X: ArrayLike, bags: ArrayLike) -> np.ndarray:
        return self._best().bag_decision_function(X, bags)

    @available_if(lambda self: hasattr(self.estimator, "predict_bags"))
    def predict_bags(self, X: ArrayLike, bags: ArrayLike) -> np.ndarray:
        return self._best().predict_bags(X, bags)

    def score(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        bags: ArrayLike | None = None,
        totals: ArrayLike | None = None,
        labels: ArrayLike | None = None,
        y_upper: ArrayLike | None = None,
        survey_weight: ArrayLike | None = None,
    ) -> float:
        """The best estimator's `score`."""
        known = {"totals": totals, "labels": labels, "y_upper": y_upper}
        return score_of(
            self._best(), X, y, sample_weight, bags, survey_weight=survey_weight, **known
        )

    def _loss(self, model: BagClassifier, held_out: Any, scores: np.ndarray) -> float:
        """One candidate's criterion on the held-out bags of one fold, or NaN if undefined."""
        if self.criterion is None:
            return criterion_of(model, held_out, scores)
        if any(getattr(held_out, name, None) is not None for name in ("weights", "upper")):
            raise ValueError(
                f"criterion={self.criterion!r} cannot be used with weights, or with shares that "
                "are known only within bounds. Use criterion=None."
            )
        _check_class_count(self.criterion, scores)
        return CRITERIA[self.criterion](Observations.from_rows(held_out.y, held_out.index), scores)

    def _best(self) -> BagClassifier:
        check_is_fitted(self, "best_estimator_")
        return self.best_estimator_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags = get_tags(self.estimator).classifier_tags
        tags.input_tags = get_tags(self.estimator).input_tags
        return tags


def candidates_of(search: BagSearchCV) -> list[dict[str, Any]]:
    """Check the search's settings, and return every combination of the values in its grid."""
    if not isinstance(search.estimator, BagClassifier):
        raise ValueError(
            f"BagSearchCV needs a bagwise estimator, not {search.estimator!r}. Make the search "
            "the last step of a Pipeline, or use GridSearchCV with BagKFold."
        )
    check_settings(search, {"criterion": one_of(*CRITERIA, None), "cv": whole_from(2) | SPLITTER})
    grid = search.estimator.default_grid if search.grid is None else search.grid
    if not isinstance(grid, Mapping):
        raise ValueError(f"grid must be a dict of lists, not {grid!r}.")
    for name, values in grid.items():
        if not isinstance(values, list | tuple | range | np.ndarray) or not len(values):
            raise ValueError(f"grid[{name!r}] must be a list of values, not {values!r}.")
    candidates = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
    for settings in candidates:
        configured(search.estimator, settings)
    return candidates


def _check_class_count(criterion: str, scores: np.ndarray) -> None:
    if scores.ndim > 1 and criterion not in FOR_MANY_CLASSES:
        raise ValueError(
            f"criterion={criterion!r} takes two classes, and y has {scores.shape[1]}. "
            "Use 'share_error'."
        )


class BagScorer:
    """A scorer for `GridSearchCV` and `cross_val_score`: the negative of a loss on held-out bags.

    If the criterion is undefined on a fold, there is a warning and every model gets the score 0,
    so that the fold does not affect which model is chosen.

    Parameters
    ----------
    criterion : "corrected_risk", "balanced_error" or "share_error"
        The loss, which is computed from the shares of the held-out bags.
    """

    def __init__(self, criterion: str) -> None:
        self.criterion = criterion
        check_settings(self, {"criterion": one_of(*CRITERIA)})

    def __call__(
        self, estimator: Any, X: ArrayLike, y: ArrayLike, *, bags: ArrayLike | None = None
    ) -> float:
        observed = Observations.from_rows(y, require_ids(bags))
        scores = as_scores(estimator.decision_function(X), observed, observed.n_outcomes)
        _check_class_count(self.criterion, scores)
        return as_score(CRITERIA[self.criterion](observed, scores))

    def get_metadata_routing(self) -> MetadataRequest:
        request = MetadataRequest(owner=type(self).__name__)
        request.score.add_request(param="bags", alias=True)
        return request

    def __repr__(self) -> str:
        return f"BagScorer({self.criterion!r})"
