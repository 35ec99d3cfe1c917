"""Model averaging over hyperparameters, with weights from cross-validation.

A candidate's weight is proportional to the likelihood of the held-out bags times the hyperprior.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import softmax

from bagwise._support.progress import tracked
from bagwise.functions.held_out import HeldOut
from bagwise.functions.mixed_model import MixedModel
from bagwise.functions.posterior_mode import posterior_mode, posterior_modes
from bagwise.functions.priors import Hyperparameters
from bagwise.objectives.counts import VarianceComponents

FOLD_TOLERANCE_FACTOR = 30  # for each contrast; a fold's fit needs less precision than a final one

Grid = Mapping[str, Sequence[Any]]  # the ordered values of each field of `Hyperparameters`


@dataclass(frozen=True)
class Average:
    coefs: np.ndarray
    fold_coefs: np.ndarray  # the same average of the fits to each fold's training bags
    best: Hyperparameters  # the candidate with the largest weight
    log_likelihoods: dict[Hyperparameters, float]  # each candidate's mean over held-out bags


def components_under(
    hyperparameters: Hyperparameters, components: VarianceComponents
) -> VarianceComponents:
    """Set τ² to 0 for a candidate that has no random intercepts."""
    return components if hyperparameters.bag_effects else components._replace(between=0.0)


class ModelAveraging:
    """A local search of the grid, from the hyperprior's median, and the average of the best fits.

    If τ is fixed by the user, `log_likelihoods` are reported at that τ, not at the profiled one.
    """

    def __init__(
        self,
        model: MixedModel,
        held_out: HeldOut,
        grid: Grid,
        median: Hyperparameters,
        *,
        is_tau_fixed: bool,
    ) -> None:
        self.model, self.held_out, self.grid, self.median = model, held_out, grid, median
        self.is_tau_fixed = is_tau_fixed
        self.selection = held_out.for_selection()
        self.fold_coefs: dict[Hyperparameters, np.ndarray] = {}
        self.log_weights: dict[Hyperparameters, float] = {}
        self.log_likelihoods: dict[Hyperparameters, float] = {}
        self.warm_starts: dict[Hyperparameters, Hyperparameters] = {}  # whose fit each starts from

    def run(self) -> Average:
        best = self._search()
        if self.selection is self.held_out:
            least = self.log_weights[best] + np.log(self.model.priors.least_relative_weight)
            kept = [candidate for candidate, value in self.log_weights.items() if value > least]
        else:  # there are so many counts that the best candidate is used alone
            kept = [best]
            self._fit_remaining_folds(best)
        weights = softmax([self.log_weights[candidate] for candidate in kept])
        fits = [self._fit_all_bags(*pair) for pair in zip(kept, weights, strict=True)]
        return Average(
            coefs=np.tensordot(weights, fits, 1),
            fold_coefs=np.tensordot(weights, [self.fold_coefs[candidate] for candidate in kept], 1),
            best=best,
            log_likelihoods=self.log_likelihoods,
        )

    def _search(self) -> Hyperparameters:
        """Try the neighbours of the best candidate so far, until it has no untried neighbour."""
        best = candidate = self.median._replace(bag_effects=self.grid["bag_effects"][0])
        for _ in tracked("Tuning", range(self.model.priors.most_candidates)):
            self._cross_validate(candidate)
            best = max(self.log_weights, key=self.log_weights.__getitem__)
            untried = [near for near in self._neighbours(best) if near not in self.log_weights]
            if not untried:
                break
            candidate = untried[0]
            self.warm_starts[candidate] = best
        return best

    def _neighbours(self, candidate: Hyperparameters) -> Iterator[Hyperparameters]:
        for name, values in self.grid.items():
            place = values.index(getattr(candidate, name))
            for near in (place + 1, place - 1):
                if 0 <= near < len(values):
                    yield candidate._replace(**{name: values[near]})

    def _cross_validate(self, candidate: Hyperparameters) -> None:
        selection = self.selection
        coefs = self._fit_folds(candidate, selection.training, self.fold_coefs)
        scores = selection.out_of_fold(self.model.design.scores(coefs))
        log_likelihood = selection.profile_log_likelihood(scores)
        log_hyperprior = self.model.priors.log_hyperprior(candidate, self.median)
        self.log_weights[candidate] = log_likelihood + log_hyperprior
        if self.is_tau_fixed:
            log_likelihood = selection.log_likelihood(scores, selection.components.between)
        self.log_likelihoods[candidate] = log_likelihood / selection.n_bags

    def _fit_folds(
        self,
        candidate: Hyperparameters,
        training: np.ndarray,
        fitted: dict[Hyperparameters, np.ndarray],
    ) -> np.ndarray:
        """Fit each mask of `training` bags, and keep the result in `fitted`.

        A fold starts from its own fit for another candidate, so its held-out bags cannot leak in.
        """
        if candidate not in fitted:
            if candidate in self.warm_starts:
                starts = self._fit_folds(self.warm_starts[candidate], training, fitted)
            else:
                starts = np.array([self.model.null_coefs] * len(training))
            prior = self.model.prior_variances(candidate)
            components = components_under(candidate, self.held_out.components)
            factor = FOLD_TOLERANCE_FACTOR * self.model.n_contrasts
            fitted[candidate] = posterior_modes(
                self.model, starts, training, prior, components, factor
            )
        return fitted[candidate]

    def _fit_remaining_folds(self, candidate: Hyperparameters) -> None:
        """Fit the folds that selection did not need, so that every row gets a held-out score."""
        remaining = self._fit_folds(
            candidate, self.held_out.training[len(self.selection.splits) :], {}
        )
        self.fold_coefs[candidate] = np.concatenate([self.fold_coefs[candidate], remaining])

    def _fit_all_bags(self, candidate: Hyperparameters, weight: float) -> np.ndarray:
        """A fit that has little weight in the average needs less precision."""
        start, prior = (
            self.fold_coefs[candidate].mean(axis=0),
            self.model.prior_variances(candidate),
        )
        components = components_under(candidate, self.held_out.components)
        return posterior_mode(self.model, start, prior, components, self.model.n_contrasts / weight)
