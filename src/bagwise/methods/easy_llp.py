"""EasyLLP (Busa-Fekete and others, 2023)."""

from bagwise.bags import Observations
from bagwise.methods.penalised import PenalisedClassifier
from bagwise.objectives.proportions import TargetLoss, easy_targets


class EasyLLP(PenalisedClassifier):
    """Minimise an unbiased estimate of the logistic risk, for bags drawn at random, + (λ/2)‖f‖².

    In a bag of k rows with the share α, each row has the positive loss with the weight
    k(α − p) + p, and the negative loss with one minus that. p is the overall share.
    """

    def _objective(self, bags: Observations) -> TargetLoss:
        return TargetLoss(easy_targets(bags, bags.y.mean()))
