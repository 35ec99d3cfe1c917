"""The priors of ecological inference. docs/methods/table-model.md gives the evidence for each."""

from dataclasses import dataclass

import numpy as np
from numpy.polynomial.hermite_e import hermegauss

QUADRATURE_POINTS = 5


@dataclass(frozen=True)
class LogNormal:
    median: float
    log_deviation: float

    def quadrature(self) -> tuple[np.ndarray, np.ndarray]:
        """Values and probabilities that stand for the distribution (Gauss and Hermite's rule)."""
        nodes, weights = hermegauss(QUADRATURE_POINTS)
        return self.median * np.exp(self.log_deviation * nodes), weights / weights.sum()


@dataclass(frozen=True)
class Priors:
    """Effects are on the logits of the outcomes, unless they are ratios."""

    # Measured on the true cells of real tables, by the study `demographic`. Its source `surveys`
    # is left out, since it shares its rows with the studies of rates.
    context_ratio: LogNormal = LogNormal(0.42, 0.77)  # κ: contextual over unexplained deviation
    association: LogNormal = LogNormal(0.42, 0.83)  # s: the deviation of the groups' logits
    cell_ratio: float = 1.31  # ρ: the deviation of a cell's effect over that of its unit's
    unit_deviation: float = 0.17  # τ, where the units are too few to tell it

    # Chosen on the districts of 2002 and 2008 in the study `elections`.
    amplification: float = 0.25  # λ: by this share, context may widen the gaps between groups
    amplification_probability: float = 0.3
    largest_association: float = 1.0  # s is below this × (1 + 2 / the number of odds ratios)
    isotropy: float = 3.0  # the weight, in units, of equal and uncorrelated effects on outcomes

    # Conventional values, which were not tuned.
    degrees_of_freedom: float = 4.0  # of the Student distribution of a unit's effects
    covariate_deviation: float = 0.5  # of a covariate's effect on all groups alike
    covariate_group_deviation: float = 0.25  # and of its further effect on each group

    def contextual_effects(self, context: float) -> tuple[list[tuple[float, float]], np.ndarray]:
        """The pairs of κ and λ that stand for their prior, and the probability of each."""
        ratios, probabilities = self.context_ratio.quadrature()
        pairs = [(context * k, context * a) for k in ratios for a in (0.0, self.amplification)]
        amplified = self.amplification_probability
        return pairs, np.outer(probabilities, [1 - amplified, amplified]).ravel()


PRIORS = Priors()
