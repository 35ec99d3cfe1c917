"""The steps by which `CountLikelihood` is fitted.

1. Build the design: linear features, or the principal components of a kernel.
2. Estimate the variance components, at the given penalty or at the median of the hyperprior.
3. Fit the coefficients, either at a given penalty or averaged over hyperparameters.
4. Add boosted trees, if cross-validation supports them.
5. Calibrate the intercept, so that predictions without random intercepts have the right mean.
6. Approximate the posterior, for intervals.

The learner "boost" replaces steps 3 and 4 by trees alone, and has no step 6.
"""

import warnings
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import Any, NamedTuple, Protocol

import numpy as np

from bagwise.bags import Observations
from bagwise.features.preparation import Rows
from bagwise.folds import Splits, fold_numbers, round_robin_splits, split_by
from bagwise.functions.averaging import Grid, ModelAveraging, components_under
from bagwise.functions.boosting import Boosting, Trees
from bagwise.functions.design import Design
from bagwise.functions.fitted import FittedFunction, KernelTerm, LinearTerm, Term, TreeTerm
from bagwise.functions.held_out import HeldOut
from bagwise.functions.mixed_model import MixedModel
from bagwise.functions.posterior import laplace_posterior, standard_errors
from bagwise.functions.posterior_mode import ROUGH, posterior_mode
from bagwise.functions.priors import Hyperparameters, Priors
from bagwise.functions.variance_components import estimate_components
from bagwise.methods.count_result import CountResult, CrossValidation
from bagwise.objectives.counts import Counts, VarianceComponents, as_logits

FEWEST_BAGS_TO_TUNE = 4
# The kernel keeps two principal components for each observation, and at least this many.
FEWEST_COMPONENTS = 256
PATH_START = 1.0  # a fit at a given penalty follows the regularisation path down from this one
FINAL_TOLERANCE_FACTOR = 0.01  # multiplies the convergence tolerance at the end of that path

DEFAULT_TREES = 100  # of the learner "boost", if there are too few bags to tune
TREES, PATIENCE = range(10, 1001, 10), 5  # the numbers of trees that it tries otherwise
ADDED_TREES, ADDED_PATIENCE = range(0, 151, 10), 2  # those that the learner "auto" tries
MOST_VALUES_FOR_TREES = 20_000_000  # rows × features × contrasts; beyond, trees double the time
QUICK_TREES_FROM = 200  # features × contrasts, if there are more than two outcomes


class Settings(Protocol):
    """The parameters of `CountLikelihood` that the fit reads."""

    learner: str
    penalty: float | str
    gamma: float | str
    rank: int
    n_trees: int | str
    bag_effects: bool | float | str
    cv: Any


class _Estimate(NamedTuple):
    """The result of steps 3 and 4."""

    coefs: np.ndarray
    best: Hyperparameters
    cross_validation: CrossValidation | None = None
    trees: Trees | None = None


@dataclass
class CountFit:
    settings: Settings
    rows: Rows
    counts: Counts
    priors: Priors
    random: np.random.RandomState

    def run(self) -> CountResult:
        model = MixedModel(self._design(), self.counts, self.priors)
        median = self._hyperprior_median(model)
        components, start = estimate_components(
            model, model.prior_variances(median), self._fixed_between_variance
        )
        if self.settings.learner == "boost":
            return self._trees_alone(model, components)
        if self.settings.penalty == "auto" and self._splits:
            estimate = self._average_over_hyperparameters(model, median, components)
        else:
            estimate = _Estimate(self._follow_path(model, start, median, components), median)
        return self._result_of(model, estimate, components)

    def _design(self) -> Design:
        settings, weights = self.settings, self.counts.bags.row_weights
        if settings.learner in ("linear", "boost"):  # "boost" needs it for the variance components
            return Design.linear(*self.rows, weights)
        n_observations = len(self.counts.bags) + int(np.count_nonzero(self.counts.known))
        return Design.of_kernel(
            *self.rows,
            weights,
            gamma=settings.gamma,
            rank=settings.rank,
            most=max(FEWEST_COMPONENTS, 2 * n_observations),
            random=self.random,
            priors=self.priors,
        )

    def _hyperprior_median(self, model: MixedModel) -> Hyperparameters:
        """The start of the search, or the hyperparameters that a given penalty implies."""
        priors, bags = self.priors, self.counts.bags
        if self.settings.penalty != "auto":
            penalty, median = float(self.settings.penalty), priors.median
            # The penalty scales the prior precision of the codes, as it does that of the rest.
            code_variance = median.code_variance * median.penalty / penalty
            return median._replace(penalty=penalty, code_variance=code_variance)
        typical_bag_is_a_small_sample = np.median(bags.group_sizes - 2 * bags.people) > 0
        if typical_bag_is_a_small_sample and self._tunes_power(model):
            return priors.median_for_samples
        return priors.median_for_codes if self.rows.codes.shape[1] else priors.median

    def _follow_path(
        self,
        model: MixedModel,
        coefs: np.ndarray,
        target: Hyperparameters,
        components: VarianceComponents,
    ) -> np.ndarray:
        """Fit at one penalty. The loss is not convex, so larger penalties give the warm start."""
        for penalty in self.priors.penalties:
            if target.penalty < penalty <= PATH_START:
                prior = model.prior_variances(target._replace(penalty=penalty))
                coefs = posterior_mode(model, coefs, prior, components, ROUGH)
        prior = model.prior_variances(target)
        return posterior_mode(model, coefs, prior, components, FINAL_TOLERANCE_FACTOR)

    def _average_over_hyperparameters(
        self, model: MixedModel, median: Hyperparameters, components: VarianceComponents
    ) -> _Estimate:
        held_out = HeldOut(self.counts, self._splits, components, self.priors)
        grid, is_tau_fixed = self._grid(model, components), not self._estimates_tau
        average = ModelAveraging(model, held_out, grid, median, is_tau_fixed=is_tau_fixed).run()

        best, tried = average.best, average.log_likelihoods
        along_penalty = {
            candidate.penalty: tried[candidate]
            for candidate in sorted(tried, reverse=True)
            if candidate._replace(penalty=best.penalty) == best
        }
        by_fold = model.design.scores(average.fold_coefs)
        cross_validation = CrossValidation(
            parameter="penalty",
            log_likelihoods=along_penalty,
            scores=held_out.out_of_fold(by_fold),
            folds=fold_numbers(self._splits, len(self.rows.dense)),
            fold_functions=model.design.function(average.fold_coefs),
        )
        trees = None
        if self._may_add_trees(held_out):
            scores = model.design.scores(average.coefs)
            if added := self._added_trees(scores, by_fold, held_out, best):
                trees, held_out_scores = added
                cross_validation = replace(cross_validation, scores=held_out_scores)
        return _Estimate(average.coefs, best, cross_validation, trees)

    def _added_trees(
        self, scores: np.ndarray, by_fold: np.ndarray, held_out: HeldOut, best: Hyperparameters
    ) -> tuple[Trees, np.ndarray] | None:
        """Trees on top of the kernel's scores, with held-out scores; None if they gain little."""
        components = components_under(best, held_out.components)
        boosting = self._boosting(components, quick=self._is_wide)
        offsets = list(by_fold.swapaxes(1, 2))
        stopping = boosting.cross_validate(offsets, held_out, ADDED_TREES, ADDED_PATIENCE)
        required = stopping.log_likelihoods[0] + self.priors.least_gain_for_trees
        if stopping.log_likelihoods[stopping.n_trees] < required:
            return None
        return boosting.fit(scores.T, stopping.n_trees), stopping.held_out_scores

    def _grid(self, model: MixedModel, components: VarianceComponents) -> Grid:
        priors, has_codes = self.priors, self.rows.codes.shape[1] > 0
        return {
            "penalty": priors.penalties,
            "code_variance": priors.code_variances if has_codes else (priors.median.code_variance,),
            "bag_effects": self._choices_of_bag_effects(components),
            "power": priors.powers if self._tunes_power(model) else (priors.median.power,),
        }

    def _choices_of_bag_effects(self, components: VarianceComponents) -> tuple[bool, ...]:
        """A linear model is used for inference, so it always keeps its random intercepts."""
        if not self._estimates_tau or self.settings.learner == "linear":
            return (True,)
        return (False, True) if components.between > 0 else (False,)

    def _may_add_trees(self, held_out: HeldOut) -> bool:
        dense = self.rows.dense
        return bool(
            self.settings.learner == "auto"
            and not self.counts.has_samples
            and held_out.n_bags >= self.priors.fewest_bags_for_trees
            and 0 < dense.size * len(self.counts.contrasts) <= MOST_VALUES_FOR_TREES
            and np.ptp(dense, axis=0).any()
        )

    def _result_of(
        self, model: MixedModel, estimate: _Estimate, components: VarianceComponents
    ) -> CountResult:
        """Calibrate the intercept and approximate the posterior.

        The calibration corrects for the random intercepts only if the best fit has them. The
        posterior always uses the estimated τ, so that the intervals allow for overdispersion.
        """
        coefs, best, cross_validation, trees = estimate
        design, prior = model.design, model.prior_variances(best)
        function, scores = design.function(coefs), design.scores(coefs).T
        weights, code_coef = as_logits(function.weights.T).T, as_logits(function.codes.T).T
        terms: list[Term] = []
        if design.kernel:
            terms.append(KernelTerm(design.kernel, weights, code_coef))
        else:
            terms.append(LinearTerm(weights, code_coef))
        if trees:
            terms.append(TreeTerm(trees))
            scores += trees.scores(*self.rows)

        shift = self._calibrating_shift(scores, components_under(best, components))
        errors = None if design.kernel else standard_errors(model, coefs, prior, components)
        return CountResult(
            function=FittedFunction(_as_intercept(function.intercept + shift), tuple(terms)),
            components=components,
            best_params={"penalty": best.penalty},
            cross_validation=_shifted(cross_validation, shift),
            posterior=laplace_posterior(model, self.rows.dense, coefs, scores, prior, components),
            standard_errors=errors,
        )

    def _trees_alone(self, model: MixedModel, components: VarianceComponents) -> CountResult:
        """Boost from the intercept-only model."""
        intercept = model.null_coefs[:, model.design.intercept_column]
        offset = np.tile(intercept, (len(self.rows.dense), 1))
        boosting, cross_validation = self._boosting(components), None
        if self.settings.n_trees != "auto":
            n_trees = int(self.settings.n_trees)
        elif self._splits:
            n_trees, cross_validation = self._choose_n_trees(boosting, offset)
        else:
            n_trees = DEFAULT_TREES
        trees = boosting.fit(offset, n_trees)
        shift = self._calibrating_shift(offset + trees.scores(*self.rows), components)
        return CountResult(
            function=FittedFunction(_as_intercept(intercept + shift), (TreeTerm(trees),)),
            components=components,
            best_params={"n_trees": n_trees},
            cross_validation=_shifted(cross_validation, shift),
        )

    def _choose_n_trees(
        self, boosting: Boosting, offset: np.ndarray
    ) -> tuple[int, CrossValidation]:
        held_out = HeldOut(self.counts, self._splits, boosting.components, self.priors)
        stopping = boosting.cross_validate([offset] * len(self._splits), held_out, TREES, PATIENCE)
        n_bags = held_out.for_selection().n_bags
        means = {n_trees: total / n_bags for n_trees, total in stopping.log_likelihoods.items()}
        folds = fold_numbers(self._splits, len(offset))
        return stopping.n_trees, CrossValidation("n_trees", means, stopping.held_out_scores, folds)

    def _boosting(self, components: VarianceComponents, *, quick: bool = False) -> Boosting:
        seed = self.random.randint(2**31)
        return Boosting(*self.rows, self.counts, components, self.priors, seed, quick=quick)

    def _calibrating_shift(
        self, scores: np.ndarray, components: VarianceComponents
    ) -> np.ndarray | float:
        """The change of intercept from a conditional prediction to a population-averaged one.

        The fit describes a bag whose random intercept is 0, where a rare outcome is rarer than it
        is overall. Predictions leave out the random intercept, so they are shifted to match the
        overall shares of the training data.
        """
        if components.between or self.counts.has_samples:
            return self.counts.calibrating_shift(scores, components)
        return 0.0

    def _tunes_power(self, model: MixedModel) -> bool:
        return self.settings.learner == "auto" and model.design.kernel is not None

    @property
    def _is_wide(self) -> bool:
        """Whether a round of boosting, which has a tree for each contrast, is expensive."""
        n_contrasts = len(self.counts.contrasts)
        return n_contrasts > 1 and n_contrasts * self.rows.dense.shape[1] >= QUICK_TREES_FROM

    @property
    def _estimates_tau(self) -> bool:
        return self._fixed_between_variance is None

    @property
    def _fixed_between_variance(self) -> float | None:
        """τ² as the setting `bag_effects` fixes it, or None if it is to be estimated."""
        setting = self.settings.bag_effects
        if not isinstance(setting, str | bool | np.bool_):
            return float(setting) ** 2
        return None if setting and self.counts.is_group.any() else 0.0

    @cached_property
    def _splits(self) -> Splits:
        """The folds of cross-validation. There are none if the bags are too few."""
        bags, cv = self.counts.bags, self.settings.cv
        if not isinstance(cv, Integral):
            return split_by(cv, bags.index[:, None], bags)
        if len(bags) < FEWEST_BAGS_TO_TUNE:
            message = f"{len(bags)} bags are too few to tune on, so default settings are used."
            warnings.warn(message, stacklevel=2)
            return []
        if (n_folds := min(int(cv), len(bags))) < int(cv):
            warnings.warn(f"{len(bags)} bags allow only {n_folds} folds.", stacklevel=2)
        return _stratified_folds(bags, self.rows.dense, n_folds)


def _stratified_folds(bags: Observations, features: np.ndarray, n_folds: int) -> Splits:
    """Sort the bags by share, and assign them to the folds in rotation.

    Ties are broken by size and then by features, so the order of the rows does not matter.
    """
    feature_sums = np.bincount(bags.index, bags.row_weights * features.sum(axis=1))
    keys = np.vstack([feature_sums, bags.people, np.atleast_2d(bags.shares.T)]).round(6)
    return round_robin_splits(bags.index, np.argsort(np.lexsort(keys)), n_folds)


def _as_intercept(contrasts: np.ndarray) -> float | np.ndarray:
    logits = as_logits(contrasts)
    return logits if logits.ndim else float(logits)


def _shifted(
    cross_validation: CrossValidation | None, shift: np.ndarray | float
) -> CrossValidation | None:
    if cross_validation is None:
        return None
    return replace(cross_validation, scores=cross_validation.scores + shift)
