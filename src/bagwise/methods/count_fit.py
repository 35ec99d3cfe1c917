"""How `CountLikelihood` turns its settings into a fit: the features, the tuning and the trees."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np

from bagwise.features.preparation import Rows
from bagwise.folds import Splits, dealt, fold_numbers, split_by
from bagwise.functions import averaging, posterior
from bagwise.functions.averaging import Candidate, HeldOut
from bagwise.functions.boosting import Boosting
from bagwise.functions.design import Design
from bagwise.functions.ridge import Ridge
from bagwise.objectives.counts import Counts, VarianceComponents, as_logits

FEWEST_BAGS_TO_TUNE = 4
FEWEST_COMPONENTS = 256  # of the kernel; few bags could not use more
NOTICEABLE = 0.3  # τ² × a typical bag's people, below which its effect is lost in its count's noise
DEFAULT_TREES = 100
TREES, PATIENCE = range(10, 1001, 10), 5
ADDED_TREES = range(0, 151, 10)
# Trees are added to the kernel only with this many bags, and only for this gain in nats.
FEWEST_BAGS_FOR_TREES, GAIN_FOR_TREES = 100, 2.0
MOST_CELLS_FOR_TREES = 20_000_000  # rows × features × contrasts; they would double the time beyond
QUICK_TREES_FROM = 200  # features × contrasts, with over two outcomes: a round has a tree for each


@dataclass
class CountFit:
    model: Any  # only its settings are read
    rows: Rows
    counts: Counts
    random: np.random.RandomState

    def run(self) -> dict[str, Any]:
        """The fitted attributes."""
        fitted = self._boost() if self.model.learner == "boost" else self._regress()
        if "held_out_scores_" in fitted:
            fitted["held_out_scores_"] = as_logits(fitted["held_out_scores_"])
            fitted["folds_"] = fold_numbers(self._splits, len(self.rows.dense))
        spread = self._learnt[0]
        return fitted | {"bag_effect_": spread.between**0.5, "sampling_variance_": spread.within}

    def _regress(self) -> dict[str, Any]:
        ridge, (spread, coefs), best = self._ridge, self._learnt, self._given
        fitted: dict[str, Any] = {}
        if self.model.penalty == "auto" and self._splits:
            average = averaging.average(ridge, self._held_out, self._axes(), best)
            coefs, best, tried = average.coefs, average.best, average.log_likelihoods
            along = {c.penalty: tried[c] for c in sorted(tried, reverse=True) if c[1:] == best[1:]}
            by_fold = ridge.design.scores(average.fold_coefs)
            fitted = _record("penalty", along, self._held_out.scores(by_fold))
            fitted["fold_functions_"] = ridge.design.function(average.fold_coefs)
            if self.model.learner == "auto" and not self.counts.sampling.any():
                fitted |= self._added_trees(coefs, by_fold, best.spread(spread))
        else:  # the loss is not convex, so follow its minimum down from larger penalties
            for penalty in [p for p in averaging.PENALTIES[5:] if p > best.penalty]:
                coefs = ridge.fit_all(
                    coefs, best._replace(penalty=penalty).prior(ridge), spread, 1000
                )
            coefs = ridge.fit_all(coefs, best.prior(ridge), spread, looseness=0.01)

        prior, function = best.prior(ridge), ridge.design.function(coefs)
        scores = ridge.design.scores(coefs).T
        if trees := fitted.get("trees_"):
            scores += trees.scores(*self.rows)
        fitted |= self._intercept(function.intercept, scores, best.spread(spread), fitted)
        fitted |= {"best_params_": {"penalty": best.penalty}}
        weights, codes = (as_logits(part.T).T for part in (function.weights, function.codes))
        if ridge.design.kernel:
            fitted |= {"kernel_": ridge.design.kernel, "dual_coef_": weights, "code_coef_": codes}
        else:
            errors, fitted["coef_covariance_"] = posterior.standard_errors(
                ridge, coefs, prior, spread
            )
            fitted["coef_"] = np.concatenate([weights, codes], axis=-1)
            fitted["coef_errors_"] = errors.reshape(fitted["coef_"].shape)
        draws, context = posterior.laplace(ridge, self.rows.dense, coefs, scores, prior, spread)
        return fitted | {
            "draws_": draws,
            "context_": context,
            "code_deviations_": np.sqrt(ridge.code_variances(coefs, prior, spread)),
        }

    def _boost(self) -> dict[str, Any]:
        origin, spread = self._ridge.origin[:, self._ridge.design.n_dense - 1], self._learnt[0]
        boosting = Boosting(*self.rows, self.counts, spread, self.random.randint(2**31))
        start, fitted = np.tile(origin, (len(self.rows.dense), 1)), {}
        n_trees = DEFAULT_TREES if self.model.n_trees == "auto" else int(self.model.n_trees)
        if self.model.n_trees == "auto" and self._splits:
            results, scores = boosting.tune(
                [start] * len(self._splits), self._held_out, TREES, PATIENCE
            )
            n_trees = max(results, key=results.__getitem__)
            n_tested = self._held_out.for_choosing().tested.sum()
            means = {n: total / n_tested for n, total in results.items()}
            fitted = _record("n_trees", means, scores)
        trees = boosting.fit(start, n_trees)
        fitted |= self._intercept(origin, start + trees.scores(*self.rows), spread, fitted)
        return fitted | {"trees_": trees, "best_params_": {"n_trees": n_trees}}

    def _added_trees(
        self, coefs: np.ndarray, by_fold: np.ndarray, spread: VarianceComponents
    ) -> dict[str, Any]:
        dense = self.rows.dense
        if (
            self._held_out.tested.sum() < FEWEST_BAGS_FOR_TREES
            or not 0 < dense.size * len(coefs) <= MOST_CELLS_FOR_TREES
            or not np.ptp(dense, axis=0).any()
        ):
            return {}
        is_wide = len(coefs) > 1 and len(coefs) * dense.shape[1] >= QUICK_TREES_FROM
        seed = self.random.randint(2**31)
        boosting = Boosting(*self.rows, self.counts, spread, seed, quick=is_wide)
        results, scores = boosting.tune(
            list(by_fold.swapaxes(1, 2)), self._held_out, ADDED_TREES, 2
        )
        n_trees = max(results, key=results.__getitem__)
        if results[n_trees] < results[0] + GAIN_FOR_TREES:
            return {}
        trees = boosting.fit(self._ridge.design.scores(coefs).T, n_trees)
        return {"trees_": trees, "held_out_scores_": scores}

    def _intercept(
        self,
        intercept: np.ndarray,
        scores: np.ndarray,
        spread: VarianceComponents,
        fitted: dict[str, Any],
    ) -> dict[str, Any]:
        """With effects, the fit is of a typical bag, where a rare outcome is rarer than overall.
        A prediction knows no bag, so the intercept moves until the overall shares are met.
        """
        is_spread = spread.between or self.counts.sampling.any()
        shift = self.counts.overall_shift(scores, spread) if is_spread else 0.0
        moved = {name: fitted[name] + shift for name in ["held_out_scores_"] if name in fitted}
        found = as_logits(intercept + shift)
        return {"intercept_": found if found.ndim else float(found), **moved}

    def _axes(self) -> dict[str, Any]:
        """What is tuned. A linear model is for inference, so it always allows for the effects."""
        typical = self._learnt[0].between * np.median(self.counts.bags.group_sizes)
        learnt = self._learns_effects and self.model.learner != "linear"
        effects = ((False, True) if typical > NOTICEABLE else (False,)) if learnt else (True,)
        return {
            "penalty": averaging.PENALTIES,
            "codes": averaging.CODE_VARIANCES if self.rows.codes.shape[1] else (Candidate().codes,),
            "effects": effects,
            "power": averaging.POWERS if self._tunes_shape else (1.0,),
        }

    @property
    def _given(self) -> Candidate:
        """The prior that was asked for, or else the median of those that are tried."""
        if self.model.penalty == "auto":
            bags = self.counts.bags
            if np.median(bags.group_sizes - 2 * bags.people) > 0 and self._tunes_shape:
                return averaging.FOR_SAMPLES
            return averaging.FOR_CODES if self.rows.codes.shape[1] else Candidate()
        penalty = float(self.model.penalty)
        return Candidate(penalty, codes=averaging.CODE_MEDIAN * averaging.PRIOR_MEDIAN / penalty)

    @property
    def _tunes_shape(self) -> bool:
        return self.model.learner == "auto" and self._ridge.design.kernel is not None

    @property
    def _learns_effects(self) -> bool:
        wanted = self.model.bag_effects
        is_asked = wanted == "auto" or (isinstance(wanted, bool | np.bool_) and bool(wanted))
        return is_asked and bool(self.counts.are_groups.any())

    @cached_property
    def _ridge(self) -> Ridge:
        model, weights = self.model, self.counts.bags.row_weights
        if model.learner in ("linear", "boost"):  # trees take the bags' spread from a linear fit
            return Ridge(Design.linear(*self.rows, weights), self.counts)
        readings = len(self.counts.bags) + int(np.count_nonzero(self.counts.known))
        settings = {"gamma": model.gamma, "rank": model.rank, "random": self.random}
        most = max(FEWEST_COMPONENTS, 2 * readings)
        design = Design.of_kernel(*self.rows, weights, most=most, **settings)
        return Ridge(design, self.counts)

    @cached_property
    def _learnt(self) -> tuple[VarianceComponents, np.ndarray]:
        """The bags' spread, and a rough fit."""
        wanted, prior = self.model.bag_effects, self._given.prior(self._ridge)
        fixed = 0.0 if isinstance(wanted, str | bool | np.bool_) else float(wanted) ** 2
        return self._ridge.learn_spread(prior, None if self._learns_effects else fixed)

    @cached_property
    def _held_out(self) -> HeldOut:
        return HeldOut(self.counts, self._splits, self._learnt[0], effects=self._learns_effects)

    @cached_property
    def _splits(self) -> Splits:
        """The folds; none if the bags are too few. They do not depend on the order of the rows."""
        bags, cv = self.counts.bags, self.model.cv
        if not isinstance(cv, Integral):
            return split_by(cv, bags.index[:, None], bags)
        if len(bags) < FEWEST_BAGS_TO_TUNE:
            message = f"{len(bags)} bags are too few to tune on, so default settings are used."
            warnings.warn(message, stacklevel=2)
            return []
        if (n_folds := min(int(cv), len(bags))) < int(cv):
            warnings.warn(f"{len(bags)} bags allow only {n_folds} folds.", stacklevel=2)
        content = np.bincount(bags.index, bags.row_weights * self.rows.dense.sum(axis=1))
        keys = np.vstack([content, bags.people, np.atleast_2d(bags.shares.T)]).round(6)
        return dealt(bags.index, np.argsort(np.lexsort(keys)), n_folds)


def _record(name: str, results: dict[Any, float], scores: np.ndarray) -> dict[str, Any]:
    tried = [{name: value} for value in results]
    table = {"params": tried, "mean_test_score": np.array(list(results.values()))}
    return {"cv_results_": table, "held_out_scores_": scores}
