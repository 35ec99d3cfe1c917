"""Matching each bag's share with its rows' mean probability."""

from bagwise.bags import Observations
from bagwise.methods.penalised import PenalisedClassifier
from bagwise.objectives.proportions import ProportionLoss


class ProportionMatching(PenalisedClassifier):
    """Minimise  cross-entropy(share, mean of σ(f) in the bag) + (λ/2)‖f‖²,  weighted by bag size.

    This is the loss of DLLP, and a smooth relative of the proportion risk in section S1 of Scott
    and Zhang (2020). It is not convex.
    """

    def _objective(self, bags: Observations) -> ProportionLoss:
        return ProportionLoss(bags)
