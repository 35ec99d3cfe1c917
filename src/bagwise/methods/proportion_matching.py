"""Matching each bag's share with its rows' mean probability."""

from bagwise.bags import Observations
from bagwise.methods.penalised import PenalisedClassifier, penalties_from
from bagwise.objectives.proportions import ProportionLoss


class ProportionMatching(PenalisedClassifier):
    """Minimise  cross-entropy(share, mean of σ(f) in the bag) + (λ/2)‖f‖²,  weighted by bag size.

    This is the loss of DLLP, and a smooth relative of the proportion risk in section S1 of Scott
    and Zhang (2020). It is not convex.
    """

    default_grid = penalties_from(0.1)

    def _objective(self, bags: Observations) -> ProportionLoss:
        return ProportionLoss(bags)
