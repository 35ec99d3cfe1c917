"""The likelihood of held-out bags, by which cross-validation compares fits."""

import numpy as np

from bagwise._support.threads import shared
from bagwise.folds import Splits
from bagwise.functions.priors import PRIORS, Priors
from bagwise.objectives.counts import Counts, VarianceComponents

ENOUGH_COUNTS = 500  # held-out counts that suffice for selection; a bag has one for each contrast


class HeldOut:
    """Folds of whole bags, and the likelihood of scores that were fitted without those bags."""

    def __init__(
        self,
        counts: Counts,
        splits: Splits,
        components: VarianceComponents,
        priors: Priors = PRIORS,
    ) -> None:
        self.counts, self.splits, self.components, self.priors = counts, splits, components, priors
        self.training = np.array([self._bags_of(rows) for rows, _ in splits])  # folds × bags
        self.is_held_out = np.any([self._bags_of(rows) for _, rows in splits], axis=0)
        self.n_bags = int(self.is_held_out.sum())
        # The place of τ on its grid. Each profile likelihood starts from the last one's maximum.
        self._place = int(np.searchsorted(priors.profiled_deviations[:-1], components.between**0.5))

    def for_selection(self) -> "HeldOut":
        """The first folds that together hold out `ENOUGH_COUNTS`, and one count for every bag.

        With two outcomes these are all the folds. With many outcomes a bag has many counts, so one
        fold can be as informative as all folds are with two.
        """
        index = self.counts.bags.index
        n_bags = np.cumsum([len(np.unique(index[rows])) for _, rows in self.splits])
        is_too_few = n_bags * len(self.counts.contrasts) < max(n_bags[-1], ENOUGH_COUNTS)
        splits = self.splits[: is_too_few.sum() + 1]
        if len(splits) == len(self.splits):
            return self
        return HeldOut(self.counts, splits, self.components, self.priors)

    def out_of_fold(self, by_fold: np.ndarray) -> np.ndarray:
        """Take each row's scores from the fold that held it out, or NaN if none did.

        `by_fold` has the shape (folds, contrasts, rows), and the result (rows, contrasts).
        """
        _, n_contrasts, n_rows = by_fold.shape
        scores = np.full((n_rows, n_contrasts), np.nan)
        for of_fold, (_, rows) in zip(by_fold, self.splits, strict=True):
            scores[rows] = of_fold.T[rows]
        return scores

    def log_likelihood(self, scores: np.ndarray, between: float) -> float:
        """The log-likelihood of the held-out bags, at τ² = `between`."""
        components = self.components._replace(between=between)
        by_bag = self.counts.log_likelihoods(np.nan_to_num(scores), components)
        return float(by_bag @ self.is_held_out)

    def profile_log_likelihood(self, scores: np.ndarray) -> float:
        """The log-likelihood of the held-out bags, maximised over τ by hill climbing on a grid.

        Held-out counts are overdispersed even without random intercepts, because the fitted
        function has errors of its own. If τ did not absorb that, a few large bags would dominate.
        """
        if not self.counts.is_group.any():
            return self.log_likelihood(scores, 0.0)
        grid = self.priors.profiled_deviations
        values: dict[int, float] = {}

        def at(place: int) -> float:
            return self.log_likelihood(scores, grid[place] ** 2)

        while True:
            near = (self._place, self._place - 1, self._place + 1)
            untried = [place for place in near if place not in values and 0 <= place < len(grid)]
            if not untried:
                return values[self._place]
            values.update(zip(untried, shared(at, untried, len(scores)), strict=True))
            self._place = max(values, key=values.__getitem__)

    def _bags_of(self, rows: np.ndarray) -> np.ndarray:
        return np.bincount(self.counts.bags.index[rows], minlength=len(self.counts.bags)) > 0
