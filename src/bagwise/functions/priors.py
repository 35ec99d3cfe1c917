"""The priors of `CountLikelihood`, and the other constants that were chosen for its accuracy.

Numerical tolerances and limits on computing time are not here, but beside the code that uses them.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np


class Hyperparameters(NamedTuple):
    """One choice of the prior on the score function f. Cross-validation compares such choices."""

    penalty: float = 0.3  # α, the prior precision of f
    power: float = 1.0  # to which the eigenvalues of the kernel are raised
    code_variance: float = 1.0  # the prior variance of the part of f that is due to sparse codes
    bag_effects: bool = True  # whether the model has random intercepts


MEDIAN = Hyperparameters()
# A small sample's mean along a minor principal component is mostly sampling error.
MEDIAN_FOR_SAMPLES = Hyperparameters(penalty=3.0, power=2.2)
# Weakly penalised dense features would overfit, and hide the signal in the codes.
MEDIAN_FOR_CODES = Hyperparameters(penalty=3.0)


@dataclass(frozen=True)
class Priors:
    """The values were chosen on the development data that docs/results/beyond-table-s1.md lists.

    Each comment gives the evidence for a value. A name in quotation marks is a variant in the
    ablation (docs/results/ablation.md), which measures what the value contributes.
    """

    # The kernel.
    additive_variance: float = 0.25  # the Gaussian part has the variance 1; "No additive kernel"
    gamma_factor: float = 0.5  # γ × the features' total variance; not ablated

    # The intercept's prior is nearly flat, and is centred on the overall log-odds. Not tuned.
    intercept_variance: float = 1e3

    # The scales of the half-normal priors on τ and on s; "Flat priors on τ and s".
    between_scale: float = 1.0
    within_scale: float = 4.0

    # The grids of the hyperparameters; "No tuning".
    penalties: tuple[float, ...] = (
        *(300.0, 100.0, 30.0, 10.0, 3.0, 1.0),
        *(0.3, 0.1, 0.03, 0.01, 0.003, 0.001),
    )
    powers: tuple[float, ...] = (0.4, 0.7, 1.0, 1.5, 2.2)  # "The power fixed at 1"
    # "The codes' variance fixed at 1"
    code_variances: tuple[float, ...] = (0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0)

    # The hyperprior is Student's t on the logarithm of each hyperparameter; "A flat hyperprior".
    median: Hyperparameters = MEDIAN
    median_for_samples: Hyperparameters = MEDIAN_FOR_SAMPLES  # "The usual median for samples"
    median_for_codes: Hyperparameters = MEDIAN_FOR_CODES  # "The usual median for codes"
    log_penalty_scale: float = math.log(2.5)  # also for the variance of the codes
    log_power_scale: float = 0.3
    degrees_of_freedom: float = 4  # "A normal hyperprior"

    # Random intercepts cost accuracy where the bags have none.
    log_odds_against_effects: float = 2.0  # "Even prior odds of bag effects"

    # The grid of τ for the likelihood of held-out bags; "τ not profiled in cross-validation".
    profiled_deviations: tuple[float, ...] = (
        *(0.0, 0.05, 0.1, 0.15, 0.22, 0.32),
        *(0.45, 0.65, 0.9, 1.3, 1.8, 2.6),
    )

    most_candidates: int = 30  # that the search tries
    least_relative_weight: float = 0.02  # of a fit in the average; "The best candidate alone"

    # When the learner "auto" adds trees to the kernel; "No trees".
    fewest_bags_for_trees: int = 100  # "Trees tried however few the bags"
    least_gain_for_trees: float = 2.0  # in held-out log-likelihood; "Trees kept for any gain"

    # LightGBM's regularisation. It is not ablated.
    tree_leaves: int = 8
    tree_learning_rate: float = 0.1
    leaf_penalty: float = 1.0
    fewest_people_in_leaf: int = 10
    features_per_split: float = 0.7

    # The shape and rate of the gamma prior on an outcome's relative response rate, whose standard
    # deviation is then 0.5. It is not ablated; the study `survey` measures the correction's errors.
    prior_respondents: float = 4.0

    def log_hyperprior(self, candidate: Hyperparameters, median: Hyperparameters) -> float:
        """The log-density of the hyperprior that has this median, up to a constant."""
        ratios = [
            candidate.penalty / median.penalty,
            candidate.power / median.power,
            candidate.code_variance / median.code_variance,
        ]
        scales = [self.log_penalty_scale, self.log_power_scale, self.log_penalty_scale]
        t = np.log(ratios) / scales
        df = self.degrees_of_freedom
        log_density = -((df + 1) / 2 * np.log1p(t**2 / df)).sum()
        return log_density - self.log_odds_against_effects if candidate.bag_effects else log_density


PRIORS = Priors()
