"""A user's method, written as docs/development.md of release 0.1 describes."""

from typing import ClassVar

import numpy as np

from bagwise.methods.base import BagClassifier
from bagwise.metrics import share_error_of


class MeanRegression(BagClassifier):
    """Ridge regression of the bags' shares on their mean rows."""

    default_grid: ClassVar = {"ridge": (1e6, 0.01)}
    _shared = frozenset({"ridge"})

    def __init__(self, *, ridge=1.0, scaling="standard", random_state=None):
        self.ridge = ridge
        self.scaling = scaling
        self.random_state = random_state

    def _solve(self, models, rows, bags):
        assert models[0] is self
        means = bags.sums(rows) / bags.sizes[:, None]
        for model in models:
            gram = means.T @ means + model.ridge * np.eye(rows.shape[1])
            model.coef_ = np.linalg.solve(gram, means.T @ (bags.shares - 0.5))
            model._offset = -1 / len(bags)

    def _decide(self, models, rows):
        return np.array([rows @ model.coef_ + model._offset for model in models])

    def _criterion(self, bags, scores):
        return share_error_of(bags, scores)
