"""Mean Map (Quadrianto and others, 2009)."""

from bagwise.bags import Observations
from bagwise.methods.penalised import PenalisedClassifier, penalties_from
from bagwise.objectives.proportions import TargetLoss, mean_map_targets


class MeanMap(PenalisedClassifier):
    """Minimise  mean log 2cosh(f/2) − ½⟨w, pμ₊ − (1 − p)μ₋⟩ + (λ/2)‖w‖²,  for f = ⟨w, φ(x)⟩.

    With the classes' true mean features μ₊ and μ₋, that is logistic regression. They are estimated
    by least squares of the bags' means on their shares, which assumes that each class looks the
    same in every bag. p is the overall share.
    """

    default_grid = penalties_from(10)

    def _objective(self, bags: Observations) -> TargetLoss:
        return TargetLoss(mean_map_targets(bags))
