"""The generalised linear mixed model behind `CountLikelihood`, and its linearisation."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from bagwise.functions.design import Design
from bagwise.functions.priors import PRIORS, Hyperparameters, Priors
from bagwise.objectives.counts import Counts, VarianceComponents
from bagwise.objectives.working_model import WorkingModel, working_model

# Budgets for one regression on the working model, in multiplications. Where all the bags would
# exceed the budget, a systematic sample of them is used.
FULL_BUDGET, SMALL_BUDGET = 1e10, 1e9


class Linearised(NamedTuple):
    """The working model of every `stride`-th bag, with its design matrix."""

    working: WorkingModel
    regressors: np.ndarray
    stride: int

    def variances_for_all_bags(self, components: VarianceComponents) -> np.ndarray:
        """The responses' variances, scaled so that the sample has the information of all bags."""
        return self.working.variances(components) / self.stride


@dataclass(frozen=True)
class MixedModel:
    """The count likelihood of scores that are linear in a design, plus a random intercept a bag.

    The coefficients have the shape (contrasts, features). They have independent normal priors,
    which are centred on `null_coefs`. An argument `prior` holds the variance for each feature.
    """

    design: Design
    counts: Counts
    priors: Priors = PRIORS
    # The last result of `linearised`. It is reused because many fits start from the same point.
    _cache: dict[Any, Linearised] = field(default_factory=dict, init=False)

    @property
    def n_contrasts(self) -> int:
        return len(self.counts.contrasts)

    @cached_property
    def null_coefs(self) -> np.ndarray:
        """The coefficients of the intercept-only model, which gives everyone the overall shares."""
        totals = self.counts.midpoint_counts.sum(axis=0)
        logs = np.log(totals.clip(min(0.1, totals.sum() / 1000)))
        coefs = np.zeros((self.n_contrasts, self.design.n_dense + self.design.codes.shape[1]))
        coefs[:, self.design.intercept_column] = 2 * self.counts.contrasts @ logs
        return coefs

    def prior_variances(self, hyperparameters: Hyperparameters) -> np.ndarray:
        """The prior variance of the coefficient of each dense feature, the intercept and each code.

        A power above 1 moves prior variance to the leading principal components, and so favours
        smoother functions. The prior variance of f as a whole does not depend on the power.
        """
        eigenvalues = self.design.variances
        relative = eigenvalues ** (hyperparameters.power - 1)
        if eigenvalues.any():
            relative *= eigenvalues.sum() / (relative @ eigenvalues)
        of_dense = relative / hyperparameters.penalty
        of_codes = self._code_prior_variances(hyperparameters.code_variance)
        return np.concatenate([of_dense, [self.priors.intercept_variance], of_codes])

    def _code_prior_variances(self, total: float) -> np.ndarray:
        """Equal variances, such that an average row's codes contribute the variance `total`."""
        codes, weights = self.design.codes, self.counts.weights
        if not codes.shape[1]:
            return np.empty(0)
        sum_of_squares = (weights @ codes.power(2)).sum() or 1.0
        return np.full(codes.shape[1], total * weights.sum() / sum_of_squares)

    def linearised(
        self,
        coefs: np.ndarray,
        components: VarianceComponents,
        budget: float = FULL_BUDGET,
        columns: np.ndarray | None = None,
    ) -> Linearised:
        """Linearise at these coefficients, with the dense features (or `columns`) as regressors."""
        width = self.design.n_dense if columns is None else len(columns)
        stride = self._stride(width, budget)
        key = (coefs.tobytes(), components, stride, None if columns is None else columns.tobytes())
        if key not in self._cache:
            self._cache.clear()
            working = self._working_model(self.design.scores(coefs).T, components, stride)
            dense = (
                self.design.dense if columns is None else self.design.dense.take(columns, axis=1)
            )
            self._cache[key] = Linearised(working, working.regressors(dense), stride)
        return self._cache[key]

    def linearised_at_scores(
        self, scores: np.ndarray, components: VarianceComponents
    ) -> Linearised:
        """Linearise at scores that may include a term outside the design, such as trees."""
        stride = self._stride(self.design.n_dense, FULL_BUDGET)
        working = self._working_model(scores, components, stride)
        return Linearised(working, working.regressors(self.design.dense), stride)

    def dense_part(self, values: np.ndarray) -> np.ndarray:
        """The dense features' coefficients or variances, flattened to match the regressors."""
        return np.broadcast_to(values, self.null_coefs.shape)[:, : self.design.n_dense].ravel()

    def code_variances(
        self, coefs: np.ndarray, prior: np.ndarray, components: VarianceComponents
    ) -> np.ndarray:
        """The posterior variance of each code's coefficient, given all the other coefficients."""
        if not self.design.codes.shape[1]:
            return np.empty((len(coefs), 0))
        working = self._working_model(self.design.scores(coefs).T, components, stride=1)
        squares = working.regressors(self.design.codes).power(2)
        information = (1 / working.variances(components)) @ squares
        return 1 / (information.reshape(len(coefs), -1) + 1 / prior[self.design.n_dense :])

    def _stride(self, n_features: int, budget: float) -> int:
        """The least stride at which a regression, in primal or dual form, is within the budget."""
        n_coefs = self.n_contrasts * n_features
        most_responses = max(budget / n_coefs**2, np.sqrt(budget / n_coefs))
        return int(np.ceil(len(self.counts.bags) * self.n_contrasts / most_responses))

    def _working_model(
        self, scores: np.ndarray, components: VarianceComponents, stride: int
    ) -> WorkingModel:
        used = np.arange(len(self.counts.bags)) % stride == 0
        return working_model(self.counts, scores, components, used)
