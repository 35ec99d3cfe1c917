"""Mean Map (Quadrianto and others, 2009)."""

from bagwise.bags import Observations
from bagwise.methods.penalised import PenalisedClassifier, penalties_from
from bagwise.objectives.proportions import TargetLoss, mean_map_targets


class MeanMap(PenalisedClassifier):
    """Mean Map, which is logistic regression with class means that are estimated from the bags.

    For f = ⟨w, φ(x)⟩ and the overall share p, it minimises

        mean log 2cosh(f/2) − ½⟨w, pμ₊ − (1 − p)μ₋⟩ + (λ/2)‖w‖²

    With the true mean features μ₊ and μ₋ of the two classes, this is logistic regression. They are
    estimated by regressing the bags' mean features on their shares, which assumes that each class
    has the same distribution in every bag. The method is that of Quadrianto and others (2009).
    """

    default_grid = penalties_from(10)

    def _objective(self, bags: Observations) -> TargetLoss:
        return TargetLoss(mean_map_targets(bags))
