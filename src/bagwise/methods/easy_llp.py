"""EasyLLP (Busa-Fekete and others, 2023)."""

from bagwise.bags import Observations
from bagwise.methods.penalised import PenalisedClassifier, penalties_from
from bagwise.objectives.proportions import TargetLoss, easy_targets


class EasyLLP(PenalisedClassifier):
    """Minimise an unbiased estimate of the logistic risk, for bags drawn at random, + (λ/2)‖f‖².

    In a bag of k rows with the share α, each row has the positive loss with the weight
    k(α − p) + p, and the negative loss with one minus that. p is the overall share. If the
    bags differ in size, the weights are shifted to have the mean p, as they do otherwise.
    """

    default_grid = penalties_from(100)

    def _objective(self, bags: Observations) -> TargetLoss:
        targets = easy_targets(bags, overall := bags.y.mean())
        return TargetLoss(targets - targets.mean() + overall)
