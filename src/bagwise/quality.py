"""How good a model is, judged by held-out bags with no labels."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import isotonic_regression
from scipy.special import expit
from scipy.stats import rankdata
from scipy.stats import t as student
from sklearn.base import clone
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import has_fit_parameter

from bagwise._support.progress import tracked
from bagwise.assumption import contamination_p_value
from bagwise.bags import Observations, require_ids
from bagwise.features.preparation import digest, prepare
from bagwise.folds import dealt, fold_numbers
from bagwise.objectives.counts import Counts

TEST_LEVEL = 0.05
CONFIDENCE = 0.9
FOLDS = 5
ROC_POINTS = 50


@dataclass(frozen=True)
class Quality:
    """What held-out bags say of a model. Print it for the same in plain words.

    Attributes
    ----------
    share_error, constant_share_error : float
        The mean |predicted − true share| of a held-out bag, weighted by size; and the same for
        guessing the other folds' overall share. These need no assumption.
    true_shares, predicted_shares, bag_sizes : arrays of shape (n_bags,)
        In order of first appearance.
    assumption_p_value : float, assumption_holds : bool or None
        The test that each class looks the same in every bag, at the 5% level. NaN and None if the
        bags are too few or too small to test.
    auc, auc_interval, balanced_error, roc
        The fold models' mean AUC with a 90% interval, their balanced error, and their ROC curve as
        (false, true) positive rates. All None unless the assumption holds and the bags suffice.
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

    def __str__(self) -> str:
        shares = (
            f"The share of a held-out bag is missed by {100 * self.share_error:.1f} points on "
            f"average; one guess for all bags misses by {100 * self.constant_share_error:.1f}."
        )
        if np.isnan(self.share_error):
            return "The bags are too few to hold any out, so the model cannot be judged."
        p = self.assumption_p_value
        test = "p < 0.001" if p < 0.001 else f"p = {p:.2g}"
        if self.auc_interval:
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
            verdict = "No AUC can be estimated: the bags are too few, too small or too alike."
        return f"{shares}\n{verdict}"


def estimate_quality(
    model: Any, X: ArrayLike, y: ArrayLike, *, bags: ArrayLike, totals: ArrayLike | None = None
) -> Quality:
    """Judge a model by held-out bags. The other arguments are those that it was fitted on.

    A model that tuned itself has the held-out scores already. Any other is refitted on five folds.
    """
    if hasattr(model, "predict_bags"):
        raise ValueError(
            "estimate_quality needs the bags' shares, but this model learns from their labels, "
            "which are no shares. Judge it by its own `score` on other bags."
        )
    grouped = Observations.from_rows(y, require_ids(bags), totals)
    grouped.require_informative()
    rows = prepare(X, "rank", compact=True, warn=False)[2]
    if len(rows) != len(grouped.index):
        raise ValueError(f"y has length {len(grouped.index)}, but X has {len(rows)} rows.")
    p_value = contamination_p_value(rows, Counts.of(grouped))
    del rows
    holds = None if np.isnan(p_value) else p_value > TEST_LEVEL

    scores, folds = _held_out(model, X, grouped, totals)
    predicted = grouped.means(expit(scores) if hasattr(model, "predict_proba") else scores > 0)
    predicted[np.isnan(grouped.means(scores))] = np.nan
    fold_of_bag = grouped.means(folds).round()
    constant = np.full(len(grouped), np.nan)
    for fold in np.unique(fold_of_bag[~np.isnan(predicted)]):
        others = fold_of_bag != fold
        constant[~others] = np.average(grouped.shares[others], weights=grouped.sizes[others])
    return Quality(
        _mean_miss(predicted, grouped),
        _mean_miss(constant, grouped),
        grouped.shares,
        predicted,
        grouped.sizes,
        p_value,
        holds,
        **(_for_individuals(scores, folds, grouped) if holds else {}),
    )


def _mean_miss(predicted: np.ndarray, bags: Observations) -> float:
    known = ~np.isnan(predicted)
    if not known.any():
        return np.nan
    return float(np.average(np.abs(predicted - bags.shares)[known], weights=bags.sizes[known]))


def _held_out(
    model: Any, X: ArrayLike, bags: Observations, totals: ArrayLike | None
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
    scores = np.full(len(bags.index), np.nan)
    for train, held_out in tracked("Cross-validating", splits):
        if (seen := bags.subset(train)).informative:
            takes_totals = totals is not None and has_fit_parameter(model, "totals")
            more = {"totals": np.asarray(totals)[train]} if takes_totals else {}
            refit = clone(model).fit(_safe_indexing(X, train), seen.y, bags=seen.index, **more)
            scores[held_out] = refit.decision_function(_safe_indexing(X, held_out))
    return scores, fold_numbers(splits, len(scores))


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
