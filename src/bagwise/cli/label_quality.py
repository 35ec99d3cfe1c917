"""How well a multiple-instance model classifies bags that it has not seen."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.metrics import balanced_accuracy_score, roc_auc_score, roc_curve

from bagwise._support.progress import tracked
from bagwise.bags import Observations
from bagwise.io.training import Training


@dataclass(frozen=True)
class LabelQuality:
    """Metrics against the known labels of held-out bags. All are None if none were held out."""

    bag_balanced_error: float | None = None
    bag_auc: float | None = None
    roc: tuple[np.ndarray, np.ndarray] | None = None

    def __str__(self) -> str:
        if self.bag_balanced_error is None:
            return "There are too few bags to hold any out, so the model cannot be evaluated."
        return (
            f"Held-out bags are classified with a balanced error of {self.bag_balanced_error:.1%} "
            f"(random guessing has 50%) and an AUC of {self.bag_auc:.3f}. The same bags were used "
            "for tuning, so these figures are somewhat optimistic. The scores of individual rows "
            "can be evaluated only with labels of rows."
        )


def evaluate_labels(model: Any, data: Training) -> LabelQuality:
    """Evaluate the tuned model on the search's folds.

    It is refitted on each fold, because the rule that pools rows' scores into a bag's score is part
    of the fit.
    """
    if not hasattr(model, "folds_"):
        return LabelQuality()
    labels, scores = [], []
    for fold in tracked("Evaluating held-out bags", np.unique(model.folds_).tolist()):
        held_out, train = model.folds_ == fold, model.folds_ != fold
        if np.ptp(data.shares[train]):
            # The main fit has already given these warnings.
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                refit = clone(model.best_estimator_)
                refit.fit(data.frame[train], data.shares[train], data.bags[train])
            scores.append(refit.bag_decision_function(data.frame[held_out], data.bags[held_out]))
            labels.append(Observations.from_rows(data.shares[held_out], data.bags[held_out]).shares)
    truth, pooled = np.concatenate(labels) > 0, np.concatenate(scores)
    return LabelQuality(
        1 - float(balanced_accuracy_score(truth, pooled > 0)),
        float(roc_auc_score(truth, pooled)),
        roc_curve(truth, pooled)[:2],
    )
