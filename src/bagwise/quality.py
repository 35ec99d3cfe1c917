"""How good a model is, judged by held-out bags with no labels."""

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
from bagwise.folds import dealt, fold_numbers
from bagwise.objectives.counts import probabilities

TEST_LEVEL = 0.05
CONFIDENCE = 0.9
FOLDS = 5
ROC_POINTS = 50
CALIBRATION_BINS = 5
MOST_TESTED, FEWEST_TESTED = 100_000, 1_000  # rows, and bags: more add time, and little else
MOST_REPEATED = 1_000_000  # people, for whom weighted rows are written out


@dataclass(frozen=True)
class Quality:
    """What held-out bags say of a model. Print it for the same in plain words.

    Attributes
    ----------
    share_error, constant_share_error : float
        The mean |predicted − true share| of a held-out bag, weighted by size; and the same for
        guessing the other folds' overall share. These need no assumption. With several outcomes it
        is the share of people misplaced, and with bounds the distance to the nearer one.
    true_shares, predicted_shares, bag_sizes : arrays of shape (n_bags,)
        In order of first appearance. Shares have a column for each of over two outcomes.
    assumption_p_value : float, assumption_holds : bool or None
        The test that each class looks the same in every bag, at the 5% level. NaN and None if the
        bags are too few or too small to test.
    auc, auc_interval, balanced_error, roc
        The fold models' mean AUC with a 90% interval, their balanced error, and their ROC curve as
        (false, true) positive rates. All None unless the assumption holds, the bags suffice, and
        the model beats one guess for all bags or clearly ranks better than chance.
    label_auc, label_calibration
        With known `labels`: their AUC when held out, as the mean over the outcomes; and for each
        fifth of them by probability, its mean probability, its observed rate and its people.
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
        """Whether one guess for all bags misses by less."""
        return self.share_error > self.constant_share_error

    def __str__(self) -> str:
        shares = (
            f"The share of a held-out bag is missed by {100 * self.share_error:.1f} points on "
            f"average; one guess for all bags misses by {100 * self.constant_share_error:.1f}."
        )
        if np.isnan(self.share_error):
            return "The bags are too few to hold any out, so the model cannot be judged."
        p = self.assumption_p_value
        test = "p < 0.001" if p < 0.001 else f"p = {p:.2g}"
        if self.label_calibration is not None:
            pairs = ", ".join(f"{p:.0%} for {seen:.0%}" for p, seen, _ in self.label_calibration)
            verdict = (
                f"The known labels have an AUC of {self.label_auc:.3f} when held out. By "
                f"fifths, it predicts {pairs}."
            )
        elif self.is_worse_than_constant and not self.auc_interval:
            verdict = "No AUC is estimated, since the model does not beat that guess."
        elif self.auc_interval:
            low, high = self.auc_interval
            verdict = (
                f"Estimated AUC for individuals: {self.auc:.3f} (90% interval {low:.3f} to "
                f"{high:.3f}). This assumes that each class looks the same in every bag, which the "
                f"data do not contradict ({test})."
            )
        elif self.assumption_holds is False:
            verdict = (
                f"No AUC can be estimated: the bags differ in more than their shares ({test}), as "
                "real groups often do. The model may still be good, but only labels can show it."
            )
        else:
            verdict = (
                "No AUC can be estimated: that needs two outcomes with exact shares, and "
                "bags that are not too few, too small or too alike."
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
    """Judge a model by held-out bags. The other arguments are those that it was fitted on.

    A model that tuned itself has the held-out scores already. Any other is refitted on five folds.
    """
    if hasattr(model, "predict_bags"):
        raise ValueError(
            "estimate_quality needs the bags' shares, but this model learns from their labels, "
            "which are no shares. Judge it by its own `score` on other bags."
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

    scores, folds = _held_out(model, X, y, observed, known)
    has_probabilities = hasattr(model, "predict_proba")
    by_row = (
        probabilities(scores) if has_probabilities else np.column_stack([scores <= 0, scores > 0])
    )
    by_row = np.where(np.isnan(scores).reshape(len(scores), -1)[:, :1], np.nan, by_row)
    with np.errstate(invalid="ignore"):  # a bag may have nobody in it
        predicted = observed.sums(observed.row_weights[:, None] * by_row) / observed.people[:, None]
        low, high = (ends / observed.group_sizes[:, None] for ends in observed.count_limits)
    predicted[~observed.has_total] = np.nan
    middles = midpoints(low, high, np.ones(len(observed)))
    fold_of_bag, constant = observed.means(folds).round(), np.full(predicted.shape, np.nan)
    for fold in np.unique(fold_of_bag[~np.isnan(predicted[:, 0])]):
        others = (fold_of_bag != fold) & (observed.people > 0) & observed.has_total
        if others.any():
            own = (fold_of_bag == fold) & observed.has_total
            constant[own] = np.average(middles[others], 0, observed.people[others])

    def mean_miss(shares: np.ndarray) -> float:
        misses = np.abs(shares - shares.clip(low, high)).sum(axis=1) / 2
        judged = ~np.isnan(misses)
        return (
            float(np.average(misses[judged], weights=observed.people[judged]))
            if judged.any()
            else np.nan
        )

    shown = 1 if observed.n_outcomes == 2 else slice(None)
    quality = Quality(
        mean_miss(predicted),
        mean_miss(constant),
        np.where(observed.has_total[:, None], middles, np.nan)[:, shown],
        predicted[:, shown],
        observed.sizes if observed.weights is None else observed.people,
        **_under_the_assumption(X, scores, folds, observed),
        **_on_labels(by_row, observed),
    )
    # A wrong offset spoils the predicted shares but not the ranking, on which AUC rests.
    ranks_well = quality.auc_interval is not None and quality.auc_interval[0] > 0.5
    if quality.is_worse_than_constant and not ranks_well:
        return replace(quality, auc=None, auc_interval=None, balanced_error=None, roc=None)
    return quality


def _held_out(
    model: Any, X: Any, y: Any, bags: Observations, known: dict[str, Any]
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's score from a model that did not see its bag, or NaN; and its fold."""
    if hasattr(model, "held_out_scores_"):
        if model.data_digest_ != digest(X, bags):
            raise ValueError(
                "These are not the rows and bags that the model was fitted on. To judge it on "
                "other bags, use its `score`, or `share_error`."
            )
        return model.held_out_scores_.astype(np.float64), model.folds_
    places = np.random.default_rng(0).permutation(len(bags))
    splits = dealt(bags.index, places, min(FOLDS, len(bags)))
    scores, fitted = np.full(bags.y.shape, np.nan), getattr(model, "estimator", model)
    taken = {name: value for name, value in known.items() if has_fit_parameter(fitted, name)}
    for train, held_out in tracked("Cross-validating", splits):
        if bags.subset(train).informative:
            X_train, y_train, *more = (
                _safe_indexing(v, train) for v in indexable(X, y, *taken.values())
            )
            refit = clone(model).fit(
                X_train, y_train, bags=bags.index[train], **dict(zip(taken, more, strict=True))
            )
            scores[held_out] = refit.decision_function(_safe_indexing(*indexable(X), held_out))
    return scores, fold_numbers(splits, len(scores))


def _on_labels(by_row: np.ndarray, bags: Observations) -> dict[str, Any]:
    """A label's bag was held out, and so was the label."""
    known = bags.known if bags.answers is None else bags.known + bags.answers
    known = known * ~np.isnan(by_row[:, :1])
    present = np.flatnonzero(known.any(axis=0))
    if len(present) < 2:
        return {}
    rows = known.any(axis=1)
    weights, truth, p = known[rows].sum(axis=1), known[rows] > 0, by_row[rows]
    auc = np.mean([roc_auc_score(truth[:, k], p[:, k], sample_weight=weights) for k in present])
    shown = slice(-1 if bags.n_outcomes == 2 else 0, None)
    table = np.column_stack([p[:, shown].ravel(), truth[:, shown].ravel()])
    weights = weights.repeat(len(table) // len(weights))
    parts = np.array_split(
        np.argsort(table[:, 0], kind="stable"), min(CALIBRATION_BINS, len(table))
    )
    means = [[*np.average(table[part], 0, weights[part]), weights[part].sum()] for part in parts]
    return {"label_auc": float(auc), "label_calibration": np.array(means)}


def _under_the_assumption(
    X: Any, scores: np.ndarray, folds: np.ndarray, bags: Observations
) -> dict[str, Any]:
    """The test, and if it passes the estimates. They need two outcomes, exact shares, and a row for
    each person. Of very many bags, a random sample is taken.
    """
    if (n_tested := max(FEWEST_TESTED, len(bags) * MOST_TESTED // len(scores))) < len(bags):
        some = np.flatnonzero(
            np.random.default_rng(0).permutation(len(bags))[bags.index] < n_tested
        )
        X = _safe_indexing(*indexable(X), some)
        scores, folds, bags = scores[some], folds[some], bags.subset(some)
    weights = bags.row_weights
    is_plain = bags.n_outcomes == 2 and (bags.upper is None or (bags.upper == bags.shares).all())
    p_value = np.nan
    if is_plain and (
        bags.weights is None or (not (weights % 1).any() and weights.sum() <= MOST_REPEATED)
    ):
        rows = prepare(as_table(X, sparse=True), "rank", bags.weights, large=True, warn=False)[
            2
        ].dense
        if bags.weights is not None:
            again = np.arange(len(rows)).repeat(weights.astype(int))
            rows, scores, folds = rows[again], scores[again], folds[again]
            totals = None if bags.totals is None else bags.totals[bags.index][again]
            bags = Observations.from_rows(bags.y[again], bags.index[again], totals)
        p_value = contamination_p_value(rows, bags) if rows.size else np.nan
    holds = None if np.isnan(p_value) else p_value > TEST_LEVEL
    estimates = _for_individuals(scores, folds, bags) if holds else {}
    return {"assumption_p_value": p_value, "assumption_holds": holds, **estimates}


def _for_individuals(scores: np.ndarray, folds: np.ndarray, bags: Observations) -> dict[str, Any]:
    """Under mutual contamination, a bag's mean of any function of the score is linear in its share,
    and the slope is the difference between the classes' means. For the rank, that is AUC − ½.

    The folds' models differ, so ranks are taken and shares are centred within each fold.
    """
    known = ~np.isnan(scores)
    scores, folds, shares = scores[known], folds[known], bags.shares[bags.index][known]
    bags = Observations.from_rows(shares, bags.index[known])
    ranks, centred = np.empty((2, len(scores)))
    for fold in (names := np.unique(folds)):
        inside = folds == fold
        ranks[inside] = (rankdata(scores[inside]) - 0.5) / inside.sum() - 0.5
        centred[inside] = shares[inside] - shares[inside].mean()
    spread, freedom = centred @ centred, len(bags) - len(names) - 1
    if freedom < 1 or spread < 1e-12:
        return {}

    auc = 0.5 + centred @ ranks / spread
    residuals = bags.means(ranks - (auc - 0.5) * centred)
    error = np.sqrt(bags.sizes @ residuals**2 / freedom / spread)
    margin = student.ppf((1 + CONFIDENCE) / 2, freedom) * error
    if not -margin <= auc <= 1 + margin:  # no AUC fits, so the assumption fails after all
        return {}

    above = [scores > cut for cut in np.quantile(scores, np.linspace(1, 0, ROC_POINTS + 1)[1:-1])]
    gaps = np.array([centred @ flags / spread for flags in above])
    false = np.array([flags.mean() for flags in above]) - shares.mean() * gaps
    low, high = np.clip([auc - margin, auc + margin], 0, 1).tolist()
    return {
        "auc": float(np.clip(auc, 0, 1)),
        "auc_interval": (low, high),
        "balanced_error": float(np.clip(0.5 - 0.5 * centred @ (scores > 0) / spread, 0, 1)),
        "roc": (_as_rates(false), _as_rates(false + gaps)),
    }


def _as_rates(estimates: np.ndarray) -> np.ndarray:
    return np.concatenate([[0], isotonic_regression(estimates).x.clip(0, 1), [1]])
