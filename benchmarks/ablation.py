"""What each prior and special case of `CountLikelihood` contributes.

A variant changes one of them. It is fitted on the same trials as the default, and the table gives
the mean paired difference. The trials are a slice of the studies `beyond`, `suite` and
`real_groups`, with other seeds, and simulations of what that slice lacks. There is no target.
"""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd

from bagwise import CountLikelihood
from bagwise.folds import round_robin_splits
from bagwise.functions import posterior, variance_components
from bagwise.functions.held_out import HeldOut
from bagwise.functions.priors import PRIORS
from bagwise.methods import count_fit
from benchmarks.ablation_trials import Outcome, Trial, trials
from benchmarks.common import Verdicts
from studies.summaries.records import markdown_table, write_csv

RECORD = Path("results/ablation/trials.csv")
MEASURES = {
    "auc": "AUC",
    "log_loss": "Log loss",
    "rate_error": "Error of a rate",
    "interval_score": "Interval score",
}
SCALES = {"auc": 100, "log_loss": 100, "rate_error": 100, "interval_score": 1}


@dataclass(frozen=True)
class Variant:
    name: str
    change: AbstractContextManager[Any]
    slices: Sequence[str]
    # Whether the change can alter this fit of the default. Other fits are not repeated.
    applies: Callable[[Outcome], bool] = lambda _: True


def with_priors(**changes: Any) -> AbstractContextManager[Any]:
    return patch.object(CountLikelihood, "_priors", replace(PRIORS, **changes))


def _tries_effects(default: Outcome) -> bool:
    return default.model.bag_effect_ > 0


def _has_trees(default: Outcome) -> bool:
    return hasattr(default.model, "trees_")


def _tries_trees(default: Outcome) -> bool:
    return len(default.group_sizes) >= PRIORS.fewest_bags_for_trees


def _at_the_estimated_tau(held_out: HeldOut, scores: np.ndarray) -> float:
    return held_out.log_likelihood(scores, held_out.components.between)


def _random_folds(bags: Any, _: np.ndarray, n_folds: int) -> Any:
    return round_robin_splits(bags.index, np.random.default_rng(0).permutation(len(bags)), n_folds)


def _without_mixture(draws: np.ndarray, *_: Any) -> np.ndarray:
    return np.vstack([np.zeros(draws.shape[1]), draws])


STUDIES = ("beyond", "suite", "real_groups")
VARIANTS = (
    Variant("No additive kernel", with_priors(additive_variance=0.0), STUDIES),
    Variant(
        "Flat priors on τ and s",
        with_priors(between_scale=np.inf, within_scale=np.inf),
        (*STUDIES, "samples", "codes"),
    ),
    Variant(
        "No refit of the intercepts before REML",
        patch.object(variance_components, "_refit_intercepts", lambda _, coefs, __: coefs),
        ("real_groups", "samples", "codes"),
    ),
    Variant("No tuning", with_priors(most_candidates=1), STUDIES),
    Variant("The power fixed at 1", with_priors(powers=(1.0,)), (*STUDIES, "many bags")),
    Variant("The codes' variance fixed at 1", with_priors(code_variances=(1.0,)), ("codes",)),
    Variant(
        "A flat hyperprior", with_priors(log_penalty_scale=np.inf, log_power_scale=np.inf), STUDIES
    ),
    Variant("A normal hyperprior", with_priors(degrees_of_freedom=1e6), (*STUDIES, "many bags")),
    Variant(
        "The usual median for samples", with_priors(median_for_samples=PRIORS.median), ("samples",)
    ),
    Variant("The usual median for codes", with_priors(median_for_codes=PRIORS.median), ("codes",)),
    Variant(
        "Even prior odds of bag effects",
        with_priors(log_odds_against_effects=0.0),
        STUDIES,
        _tries_effects,
    ),
    Variant(
        "τ not profiled in cross-validation",
        patch.object(HeldOut, "profile_log_likelihood", _at_the_estimated_tau),
        (*STUDIES, "unequal bags", "one large bag"),
    ),
    Variant("The best candidate alone", with_priors(least_relative_weight=1 - 1e-9), STUDIES),
    Variant(  # the other two studies give the estimator their own folds
        "Random folds",
        patch.object(count_fit, "_stratified_folds", _random_folds),
        ("real_groups",),
    ),
    Variant(
        "No trees", with_priors(fewest_bags_for_trees=np.inf), (*STUDIES, "many bags"), _has_trees
    ),
    Variant(
        "Trees tried however few the bags",
        with_priors(fewest_bags_for_trees=0),
        STUDIES,
        lambda default: not _tries_trees(default),
    ),
    Variant(
        "Trees kept for any gain",
        with_priors(least_gain_for_trees=1e-9),
        STUDIES,
        lambda default: _tries_trees(default) and not _has_trees(default),
    ),
    Variant(
        "The trees' Hessian not rescaled",
        patch("bagwise.functions.boosting._Ensemble._rescale_hessians", lambda *_: None),
        (*STUDIES, "many bags", "boost"),
        _tries_trees,
    ),
    Variant(
        "No calibration of the intercept",
        patch.object(count_fit.CountFit, "_calibrating_shift", lambda *_: 0.0),
        (*STUDIES, "samples", "rare outcome"),
        lambda default: _tries_effects(default) or default.model.sampling_variance_ > 0,
    ),
    Variant(
        "No multipliers in the posterior",
        patch.object(
            posterior,
            "_multiplied_directions",
            lambda _, __, fitted, ___: np.empty((len(fitted), 0)),
        ),
        ("real_groups",),
    ),
    Variant(
        "No mixture with the posterior mean",
        patch.object(posterior, "_mixture_offsets", _without_mixture),
        ("200 labels",),
    ),
)


def ablation() -> Verdicts:
    records: list[dict[str, Any]] = []
    RECORD.parent.mkdir(parents=True, exist_ok=True)
    for trial in trials():
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            records += _differences(trial)
        write_csv(pd.DataFrame(records), RECORD)
    print(table(pd.DataFrame(records)))
    yield from ()


def _differences(trial: Trial) -> Iterator[dict[str, Any]]:
    """The default's measures, and then each variant's less the default's."""
    default = trial.run()
    keys = {"slice": trial.slice, "case": trial.case, "seed": trial.seed, "cluster": trial.cluster}
    yield {**keys, "variant": "default", **default.measures}
    for variant in VARIANTS:
        if trial.slice in variant.slices and variant.applies(default):
            with variant.change:
                measures = trial.run().measures
            gaps = {name: value - default.measures[name] for name, value in measures.items()}
            yield {**keys, "variant": variant.name, **gaps}


def table(records: pd.DataFrame) -> str:
    """A row for each variant and slice, with the mean over the trials to which it applies."""
    n_trials = records[records["variant"] == "default"].value_counts("slice")
    rows = []
    for variant in VARIANTS:
        own = records[records["variant"] == variant.name]
        for place, (name, gaps) in enumerate(own.groupby("slice", sort=False)):
            cells = [_mean_and_error(gaps[m] * SCALES[m], gaps["cluster"]) for m in MEASURES]
            title = "" if place else variant.name
            rows.append([title, name, f"{len(gaps)} of {n_trials[name]}", *cells])
    return markdown_table(["Variant", "Slice", "Trials", *MEASURES.values()], rows)


def _mean_and_error(gaps: pd.Series, clusters: pd.Series) -> str:
    """The mean with its cluster-robust standard error, in bold if it is over two of them from 0."""
    if gaps.isna().all():
        return ""
    if not gaps.any():
        return "0"
    mean, sums = gaps.mean(), (gaps - gaps.mean()).groupby(clusters).sum()
    if len(sums) < 2:
        return f"{mean:+.2f}".replace("-", "−")
    error = np.sqrt((sums**2).sum() * len(sums) / (len(sums) - 1)) / len(gaps)
    text = f"{mean:+.2f} ± {error:.2f}".replace("-", "−")
    return f"**{text}**" if abs(mean) > max(2 * error, 0.005) else text
