"""Matching each bag's share with its rows' mean probability."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags

from bagwise.bags import Observations
from bagwise.methods.base import outcomes_of
from bagwise.methods.count_likelihood import observations_for
from bagwise.methods.penalised import PenalisedClassifier, penalties_from
from bagwise.objectives.proportions import ProportionLoss


class ProportionMatching(PenalisedClassifier):
    """Proportion matching, which fits each bag's mean predicted probability to its share.

    It minimises this loss, with the bags weighted by their sizes:

        cross-entropy(share, mean of σ(f) in the bag) + (λ/2)‖f‖²

    The loss is that of DLLP, and is a smooth counterpart of the proportion risk in section S1 of
    Scott and Zhang (2020). It is not convex.

    As for `CountLikelihood`, `y` may have a column for each of several classes, and σ is then the
    softmax. With more than two classes, the scores, `coef_` and `intercept_` have a logit for each
    class. ‖f‖² is then the squared norm of the log-odds of two classes, averaged over all pairs, so
    that one grid of λ suits any number of classes.
    """

    default_grid = penalties_from(0.1)

    def _objective(self, bags: Observations) -> ProportionLoss:
        return ProportionLoss(bags)

    def _observe(
        self, y: ArrayLike, bags: ArrayLike | None, n_rows: int, **known: Any
    ) -> tuple[np.ndarray, Observations]:
        classes, shares = outcomes_of(y, bags, n_rows)
        if len(shares) != n_rows:
            raise ValueError(f"y has length {len(shares)}, but X has {n_rows} rows.")
        observed = Observations.from_rows(shares, bags, **self._usable(known))
        observed.require_informative()
        return classes, observed

    def _held_out(self, y: ArrayLike, bags: ArrayLike, **known: Any) -> Observations:
        return observations_for(self, len(np.asarray(y)), y, bags, **self._usable(known))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = True
        return tags
