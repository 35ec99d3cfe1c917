"""EasyLLP (Busa-Fekete and others, 2023)."""

from bagwise.bags import Observations
from bagwise.methods.penalised import PenalisedClassifier, penalties_from
from bagwise.objectives.proportions import TargetLoss, easy_targets


class EasyLLP(PenalisedClassifier):
    """EasyLLP, which minimises an unbiased estimate of the logistic risk for random bags.

    In a bag of k rows with the share α, each row's loss for a positive label has the weight
    k(α − p) + p, where p is the overall share. Its loss for a negative label has one minus that
    weight. If the bags differ in size, the weights are shifted to have the mean p, as they do for
    equal sizes. The ridge penalty (λ/2)‖f‖² is added. The method is that of Busa-Fekete and others
    (2023).
    """

    default_grid = penalties_from(100)

    def _objective(self, bags: Observations) -> TargetLoss:
        targets = easy_targets(bags, overall := bags.y.mean())
        return TargetLoss(targets - targets.mean() + overall)
