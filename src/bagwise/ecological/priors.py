"""The priors that `TableModel` and `estimate_rates` share, with the evidence for each value.

Numerical tolerances and iteration counts are not here: each is in the module that uses it.
"""

from dataclasses import dataclass

import numpy as np
from numpy.polynomial.hermite_e import hermegauss

QUADRATURE_POINTS = 5


@dataclass(frozen=True)
class LogNormal:
    median: float
    log_deviation: float  # the standard deviation of the logarithm

    def quadrature(self) -> tuple[np.ndarray, np.ndarray]:
        """The nodes and the normalised weights of the Gauss–Hermite rule for this distribution."""
        nodes, weights = hermegauss(QUADRATURE_POINTS)
        return self.median * np.exp(self.log_deviation * nodes), weights / weights.sum()


@dataclass(frozen=True)
class Priors:
    """The hyperparameters. A "deviation" is a standard deviation on the logit scale.

    The symbols are those of docs/methods/table-model.md, whose section "The priors" has the figures
    behind each value.
    """

    # Measured on real tables whose true cells are known in every unit, by the study `demographic`.
    # results/reference/demographic/prior.csv has each table's values, and a test recomputes these
    # from it. The source `surveys` is left out, because `estimate_rates` is evaluated on its rows.

    # κ: the standard deviation of the contextual effect on a unit's outcome shares, divided by that
    # of the random effects.
    context_ratio: LogNormal = LogNormal(0.42, 0.77)
    # s: the standard deviation of the group × outcome interaction terms in the log-rates.
    association: LogNormal = LogNormal(0.42, 0.83)
    # ρ: the standard deviation of a cell's random effect, divided by that of a unit's.
    cell_ratio: float = 1.31
    # τ₀: the prior guess of the standard deviation of a unit's random effect.
    unit_deviation: float = 0.17

    # Chosen on the districts of 2002 and 2008 in the study `elections`.

    # λ: with the given probability, a contextual effect in the direction of the groups' own
    # differences inflates the between-unit slopes by this fraction. Without it, the error index and
    # the interval score on those districts are about a tenth worse.
    amplification: float = 0.25
    amplification_probability: float = 0.3
    # The prior of s is truncated at this × (1 + 2 / the number of free odds ratios). Without the
    # limit, both figures are worse by over a half. Its square is also the prior variance of each
    # group's logits while the variance components are estimated.
    largest_association: float = 1.0
    # The weight, as a number of units, with which the covariance T of the random effects is shrunk
    # toward a multiple of the identity. It gained nothing on those districts, and is kept so that T
    # is invertible when there are fewer units than outcomes.
    covariance_shrinkage: float = 3.0

    # Conventional values, which were not tuned.

    degrees_of_freedom: float = 4.0  # of the t distribution of a unit's random effects
    unit_deviation_weight: float = 1.0  # of τ₀ in the estimate of τ, as a number of units
    common_logit_variance: float = 25.0  # a diffuse prior on the logits that all groups share
    covariate_deviation: float = 0.5  # of a covariate's main effect
    covariate_group_deviation: float = 0.25  # of its interaction with each group

    def context_mixture(self, context: float) -> tuple[list[tuple[float, float]], np.ndarray]:
        """The discretised prior of (κ, λ), both multiplied by `context`: points and weights."""
        ratios, ratio_weights = self.context_ratio.quadrature()
        points = [
            (context * ratio, context * amplification)
            for ratio in ratios
            for amplification in (0.0, self.amplification)
        ]
        amplification_weights = [1 - self.amplification_probability, self.amplification_probability]
        return points, np.outer(ratio_weights, amplification_weights).ravel()

    def association_limit(self, n_groups: int, n_outcomes: int) -> float:
        """The upper limit of s, for a table of this shape."""
        n_odds_ratios = (n_groups - 1) * (n_outcomes - 1)
        return self.largest_association * (1 + 2 / n_odds_ratios)


PRIORS = Priors()
