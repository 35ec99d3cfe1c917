"""Estimating the quality of a model from held-out bags, without labels."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import isotonic_regression
from scipy.stats import rankdata
from scipy.stats import t as student
from sklearn.base import clone
from sklearn.metrics import roc_auc_score
from sklearn.utils import _safe_indexing, indexable
from sklearn.utils.validation import has_fit_parameter

from bagwise._support.progress import tracked
from bagwise.assumption import contamination_p_value
from bagwise.bags import Observations, midpoints, require_ids
from bagwise.features.preparation import as_table, digest, n_rows_of, prepare
from bagwise.folds import fold_numbers, round_robin_splits
from bagwise.objectives.counts import probabilities

TEST_LEVEL = 0.05
CONFIDENCE = 0.9
FOLDS = 5
ROC_POINTS = 50
CALIBRATION_BINS = 5
# The test of the assumption uses a sample of about this many rows, and at least this many bags.
MOST_TESTED_ROWS, FEWEST_TESTED_BAGS = 100_000, 1_000
MOST_REPEATED = 1_000_000  # people; up to this many, the test repeats rows by their weights


@dataclass(frozen=True)
class Quality:
    """The result of `estimate_quality`. Printing it gives a summary in words.

    Attributes
    ----------
    share_error, constant_share_error : float
        The mean absolute error of a held-out bag's predicted share, weighted by size; and the same
        for a constant prediction, which is the overall share in the other folds. They need no
        assumption. With several outcomes, the error is the total variation distance. For a share
        that is known only within bounds, it is the distance to the nearer bound, or 0 between them.
    true_shares, predicted_shares, bag_sizes : arrays of shape (n_bags,)
        The bags are in order of first appearance. With more than two outcomes, the shares have a
        column for each outcome.
    assumption_p_value : float
        The p-value of the test that each class has the same distribution of features in every bag
        (mutual contamination). It is NaN if the bags are too few or too small for the test.
    assumption_holds : bool or None
        False if that test rejects at the 5% level, True if it does not, and None without a test.
    auc : float or None
        The estimated AUC for individuals, averaged over the models of the folds. It is None unless
        the assumption holds and there are enough bags. It is also None if the model predicts shares
        worse than the constant does, unless the interval for the AUC lies above 0.5.
    auc_interval : tuple of two floats, or None
        A 90% confidence interval for `auc`.
    balanced_error : float or None
        The estimated balanced error rate for individuals, under the same conditions as `auc`.
    roc : tuple of two arrays, or None
        The estimated ROC curve as false and true positive rates, under the same conditions.
    label_auc : float or None
        Only with `labels`. The AUC of the held-out labels, averaged over the outcomes.
    label_calibration : array of shape (5, 3), or None
        Only with `labels`. For each fifth of the labelled rows, by predicted probability: the mean
        prediction, the observed rate and the number of people.
    """

    share_error: float
    constant_share_error: float
    true_shares: np.ndarray
    predicted_shares: np.ndarray
    bag_sizes: np.ndarray
    assumption_p_value: float
    assumption_holds: bool | None
    auc: float | None = None
    auc_interval: tuple[float, float] | None = None
    balanced_error: float | None = None
    roc: tuple[np.ndarray, np.ndarray] | None = None
    label_auc: float | None = None
    label_calibration: np.ndarray | None = None

    @property
    def is_worse_than_constant(self) -> bool:
        """Whether a constant prediction has a smaller error in the shares than the model."""
        return self.share_error > self.constant_share_error

    def __str__(self) -> str:
        shares = (
            f"The mean error in the share of a held-out bag is {100 * self.share_error:.1f} "
            f"points. That of a constant prediction is {100 * self.constant_share_error:.1f}."
        )
        if np.isnan(self.share_error):
            return "There are too few bags to hold any out, so the model cannot be evaluated."
        p = self.assumption_p_value
        test = "p < 0.001" if p < 0.001 else f"p = {p:.2g}"
        if self.label_calibration is not None:
            pairs = ", ".join(
                f"{predicted:.0%} (observed {seen:.0%})"
                for predicted, seen, _ in self.label_calibration
            )
            verdict = (
                f"The known labels have an AUC of {self.label_auc:.3f} when held out. By "
                f"quintile of predicted probability, the model predicts {pairs}."
            )
        elif self.is_worse_than_constant and not self.auc_interval:
            verdict = "No AUC is estimated, because the constant prediction has the smaller error."
        elif self.auc_interval:
            low, high = self.auc_interval
            verdict = (
                f"Estimated AUC for individuals: {self.auc:.3f} (90% interval {low:.3f} to "
                f"{high:.3f}). This assumes that each class has the same distribution of features "
                f"in every bag, which the data do not contradict ({test})."
            )
        elif self.assumption_holds is False:
            verdict = (
                f"No AUC can be estimated: the bags differ in more than their shares ({test}), as "
                "real groups often do. The model may still be good, but only labels can show it."
            )
        else:
            verdict = (
                "No AUC can be estimated: that needs two outcomes with exact shares, no "
                "fractional weights, and enough bags, which must not be very small and whose "
                "shares must differ. The estimate must also be compatible with a value from 0 to 1."
            )
        return f"{shares}\n{verdict}"


def estimate_quality(
    model: Any,
    X: ArrayLike,
    y: ArrayLike,
    *,
    bags: ArrayLike,
    totals: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    labels: ArrayLike | None = None,
    y_upper: ArrayLike | None = None,
    survey_weight: ArrayLike | None = None,
) -> Quality:
    """Estimate the quality of a model from held-out bags, without needing any labels.

    A model that was tuned by cross-validation already has held-out scores, which are used. They
    also chose its settings, so the result is slightly optimistic. Any other model is refitted on
    five folds.

    Parameters
    ----------
    model : estimator
        A bagwise estimator or `BagSearchCV` that learns from shares.
    X, y, bags, totals, sample_weight, labels, y_upper, survey_weight
        The data on which the model was fitted, as `CountLikelihood.fit` describes them.

    Returns
    -------
    quality : Quality
        The error in the bags' shares and, where the data allow it, estimates for individuals.
    """
    if hasattr(model, "predict_bags"):
        raise ValueError(
            "estimate_quality needs the bags' shares, but this model learns from their labels, "
            "not from shares. Use its own `score` on other bags."
        )
    given = {"totals": totals, "sample_weight": sample_weight, "labels": labels, "y_upper": y_upper}
    given["survey_weight"] = survey_weight
    known = {name: value for name, value in given.items() if value is not None}
    columns = getattr(y, "columns", ())
    observed = Observations.from_rows(
        y,
        require_ids(bags),
        classes=columns if len(columns) > 1 else None,
        may_lack_total=has_fit_parameter(getattr(model, "estimator", model), "survey_weight"),
        **known,
    )
    observed.require_informative()
    if n_rows_of(X) != len(observed.index):
        raise ValueError(f"y has length {len(observed.index)}, but X has {n_rows_of(X)} rows.")

    scores, folds = _held_out_scores(model, X, y, observed, known)
    by_row = _class_probabilities(model, scores)
    quality = _share_errors(by_row, folds, observed)
    quality = _with_assumption_test(quality, X, scores, folds, observed)
    quality = _with_label_measures(quality, by_row, observed)
    # A wrong intercept spoils the predicted shares, but not the ranking that the AUC measures.
    ranks_well = quality.auc_interval is not None and quality.auc_interval[0] > 0.5
    if quality.is_worse_than_constant and not ranks_well:
        return replace(quality, auc=None, auc_interval=None, balanced_error=None, roc=None)
    return quality


def _held_out_scores(
    model: Any, X: Any, y: Any, bags: Observations, known: dict[str, Any]
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's score from a model that did not see its bag, or NaN; and its fold."""
    if hasattr(model, "held_out_scores_"):
        if model.data_digest_ != digest(X, bags):
            raise ValueError(
                "These are not the rows and bags that the model was fitted on. To evaluate it on "
                "other bags, use its `score`, or `share_error`."
            )
        return model.held_out_scores_.astype(np.float64), model.folds_
    positions = np.random.default_rng(0).permutation(len(bags))
    splits = round_robin_splits(bags.index, positions, min(FOLDS, len(bags)))
    scores, fitted = np.full(bags.y.shape, np.nan), getattr(model, "estimator", model)
    accepted = {name: value for name, value in known.items() if has_fit_parameter(fitted, name)}
    for train, held_out in tracked("Cross-validating", splits):
        if bags.subset(train).informative:
            X_train, y_train, *optional = (
                _safe_indexing(v, train) for v in indexable(X, y, *accepted.values())
            )
            refit = clone(model).fit(
                X_train,
                y_train,
                bags=bags.index[train],
                **dict(zip(accepted, optional, strict=True)),
            )
            scores[held_out] = refit.decision_function(_safe_indexing(*indexable(X), held_out))
    return scores, fold_numbers(splits, len(scores))


def _class_probabilities(model: Any, scores: np.ndarray) -> np.ndarray:
    """Each row's class probabilities, or NaN if its score is NaN.

    For a model without `predict_proba`, the predicted class has the probability 1.
    """
    if hasattr(model, "predict_proba"):
        by_row = probabilities(scores)
    else:
        by_row = np.column_stack([scores <= 0, scores > 0])
    return np.where(np.isnan(scores).reshape(len(scores), -1)[:, :1], np.nan, by_row)


def _share_errors(by_row: np.ndarray, folds: np.ndarray, bags: Observations) -> Quality:
    """The errors in the held-out bags' shares, which need no assumption about the bags."""
    with np.errstate(invalid="ignore"):  # a bag may have nobody in it
        predicted = bags.sums(bags.row_weights[:, None] * by_row) / bags.people[:, None]
        low, high = (limits / bags.group_sizes[:, None] for limits in bags.count_limits)
    predicted[~bags.has_total] = np.nan
    true_shares = midpoints(low, high, np.ones(len(bags)))
    constant = _constant_predictions(true_shares, ~np.isnan(predicted[:, 0]), folds, bags)

    def mean_error(shares: np.ndarray) -> float:
        errors = np.abs(shares - shares.clip(low, high)).sum(axis=1) / 2
        known = ~np.isnan(errors)
        if not known.any():
            return np.nan
        return float(np.average(errors[known], weights=bags.people[known]))

    shown = 1 if bags.n_outcomes == 2 else slice(None)
    return Quality(
        share_error=mean_error(predicted),
        constant_share_error=mean_error(constant),
        true_shares=np.where(bags.has_total[:, None], true_shares, np.nan)[:, shown],
        predicted_shares=predicted[:, shown],
        bag_sizes=bags.sizes if bags.weights is None else bags.people,
        assumption_p_value=np.nan,
        assumption_holds=None,
    )


def _constant_predictions(
    shares: np.ndarray, is_predicted: np.ndarray, folds: np.ndarray, bags: Observations
) -> np.ndarray:
    """For each bag in a fold that has predictions, the overall shares of the other folds."""
    fold_of_bag, constant = bags.means(folds).round(), np.full(shares.shape, np.nan)
    for fold in np.unique(fold_of_bag[is_predicted]):
        training = (fold_of_bag != fold) & (bags.people > 0) & bags.has_total
        if training.any():
            held_out = (fold_of_bag == fold) & bags.has_total
            constant[held_out] = np.average(shares[training], 0, bags.people[training])
    return constant


def _with_label_measures(quality: Quality, by_row: np.ndarray, bags: Observations) -> Quality:
    """Add the AUC and calibration of the known labels, each of which was held out with its bag."""
    known = bags.known if bags.answers is None else bags.known + bags.answers
    known = known * ~np.isnan(by_row[:, :1])
    present = np.flatnonzero(known.any(axis=0))
    if len(present) < 2:
        return quality
    rows = known.any(axis=1)
    weights, truth, p = known[rows].sum(axis=1), known[rows] > 0, by_row[rows]
    auc = np.mean([roc_auc_score(truth[:, k], p[:, k], sample_weight=weights) for k in present])
    # Calibration is of the positive class, or of all outcomes pooled if there are more than two.
    calibrated_outcomes = slice(-1 if bags.n_outcomes == 2 else 0, None)
    table = np.column_stack(
        [p[:, calibrated_outcomes].ravel(), truth[:, calibrated_outcomes].ravel()]
    )
    weights = weights.repeat(len(table) // len(weights))
    bins = np.array_split(np.argsort(table[:, 0], kind="stable"), min(CALIBRATION_BINS, len(table)))
    means = [
        [*np.average(table[members], 0, weights[members]), weights[members].sum()]
        for members in bins
    ]
    return replace(quality, label_auc=float(auc), label_calibration=np.array(means))


def _with_assumption_test(
    quality: Quality, X: Any, scores: np.ndarray, folds: np.ndarray, bags: Observations
) -> Quality:
    """Test for mutual contamination and, unless it is rejected, add estimates for individuals."""
    n_tested = max(FEWEST_TESTED_BAGS, len(bags) * MOST_TESTED_ROWS // len(scores))
    # Large data are tested on a random sample of whole bags.
    if n_tested < len(bags):
        order = np.random.default_rng(0).permutation(len(bags))
        sample = np.flatnonzero(order[bags.index] < n_tested)
        X = _safe_indexing(*indexable(X), sample)
        scores, folds, bags = scores[sample], folds[sample], bags.subset(sample)
    if not _can_be_tested(bags):
        return quality

    *_, prepared = prepare(as_table(X, sparse=True), "rank", bags.weights, large=True, warn=False)
    rows = prepared.dense
    if bags.weights is not None:  # the test needs a row for each person
        repeated = np.arange(len(rows)).repeat(bags.weights.astype(int))
        rows, scores, folds = rows[repeated], scores[repeated], folds[repeated]
        totals = None if bags.totals is None else bags.totals[bags.index][repeated]
        bags = Observations.from_rows(bags.y[repeated], bags.index[repeated], totals)
    p_value = contamination_p_value(rows, bags) if rows.size else np.nan
    if np.isnan(p_value):
        return quality
    quality = replace(quality, assumption_p_value=p_value, assumption_holds=p_value > TEST_LEVEL)
    if not quality.assumption_holds:
        return quality
    return _with_individual_measures(quality, scores, folds, bags)


def _can_be_tested(bags: Observations) -> bool:
    """The test needs two outcomes, exact shares, and any weights to be integer frequencies."""
    has_exact_shares = bags.upper is None or (bags.upper == bags.shares).all()
    weights = bags.weights
    can_repeat = weights is None or (not (weights % 1).any() and weights.sum() <= MOST_REPEATED)
    return bool(bags.n_outcomes == 2 and has_exact_shares and can_repeat)


def _with_individual_measures(
    quality: Quality, scores: np.ndarray, folds: np.ndarray, bags: Observations
) -> Quality:
    """Add the AUC, the balanced error and the ROC curve, by regression on the bags' shares.

    Under mutual contamination, a bag's mean of any function of the score is linear in its share.
    The slope is the difference between the two classes' means, which is AUC − ½ for the rank. The
    folds have different models, so ranks are computed and shares are centred within each fold.
    """
    has_score = ~np.isnan(scores)
    scores, folds, shares = scores[has_score], folds[has_score], bags.shares[bags.index][has_score]
    bags = Observations.from_rows(shares, bags.index[has_score])
    ranks, centred = np.empty((2, len(scores)))
    for fold in (fold_ids := np.unique(folds)):
        inside = folds == fold
        ranks[inside] = (rankdata(scores[inside]) - 0.5) / inside.sum() - 0.5
        centred[inside] = shares[inside] - shares[inside].mean()
    sum_of_squares, degrees_of_freedom = centred @ centred, len(bags) - len(fold_ids) - 1
    if degrees_of_freedom < 1 or sum_of_squares < 1e-12:
        return quality

    # The AUC is ½ plus the slope. Its standard error comes from the bags' mean residuals.
    auc = 0.5 + centred @ ranks / sum_of_squares
    residuals = bags.means(ranks - (auc - 0.5) * centred)
    standard_error = np.sqrt(bags.sizes @ residuals**2 / degrees_of_freedom / sum_of_squares)
    margin = student.ppf((1 + CONFIDENCE) / 2, degrees_of_freedom) * standard_error
    if not -margin <= auc <= 1 + margin:  # no AUC is compatible, so the assumption must be false
        return quality

    low, high = np.clip([auc - margin, auc + margin], 0, 1).tolist()
    balanced_error = 0.5 - 0.5 * centred @ (scores > 0) / sum_of_squares
    return replace(
        quality,
        auc=float(np.clip(auc, 0, 1)),
        auc_interval=(low, high),
        balanced_error=float(np.clip(balanced_error, 0, 1)),
        roc=_roc_curve(scores, centred, shares.mean()),
    )


def _roc_curve(
    scores: np.ndarray, centred_shares: np.ndarray, overall_share: float
) -> tuple[np.ndarray, np.ndarray]:
    """At each threshold, the slope on the shares is the true minus the false positive rate."""
    sum_of_squares = centred_shares @ centred_shares
    above = [scores > cut for cut in np.quantile(scores, np.linspace(1, 0, ROC_POINTS + 1)[1:-1])]
    slopes = np.array([centred_shares @ flags / sum_of_squares for flags in above])
    false_positive_rates = np.array([flags.mean() for flags in above]) - overall_share * slopes
    return _monotone_rates(false_positive_rates), _monotone_rates(false_positive_rates + slopes)


def _monotone_rates(estimates: np.ndarray) -> np.ndarray:
    """One coordinate of the ROC curve: the estimates, made to increase from 0 to 1."""
    return np.concatenate([[0], isotonic_regression(estimates).x.clip(0, 1), [1]])
