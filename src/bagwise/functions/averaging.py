"""Averaging fits under several priors, each weighted by how well it predicts held-out bags."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from bagwise._support.progress import tracked
from bagwise._support.threads import shared
from bagwise.folds import Splits
from bagwise.functions.ridge import Ridge
from bagwise.objectives.counts import Counts, VarianceComponents

PENALTIES = (300.0, 100.0, 30.0, 10.0, 3.0, 1.0, 0.3, 0.1, 0.03, 0.01, 0.003, 0.001)
# Few bags say little about α, so its logarithm has Student's prior. Its long tails let many bags
# go far from the median.
PRIOR_MEDIAN, PRIOR_FACTOR, FREEDOM = 0.3, 2.5, 4
POWERS = (0.4, 0.7, 1.0, 1.5, 2.2)  # of the kernel's spectrum
CODE_VARIANCES = (0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0)
CODE_MEDIAN = 1.0
POWER_DEVIATION = 0.3  # of its logarithm's prior
AGAINST_EFFECTS = 2.0  # nats, by which held-out bags must favour a fit with effects
# Those tried for a held-out bag's effect.
DEVIATIONS = (0.0, 0.05, 0.1, 0.15, 0.22, 0.32, 0.45, 0.65, 0.9, 1.3, 1.8, 2.6)
NEGLIGIBLE = 0.02  # of a fit's weight, beside the best one's
FEWEST_CANDIDATES, MOST_CANDIDATES = 3, 30
LOOSENESS = 30  # of a fold's tolerance for each contrast, beside a final fit's
ENOUGH_COUNTS = 500  # held out, to choose by; a bag has one for each contrast


class Candidate(NamedTuple):
    penalty: float = PRIOR_MEDIAN
    power: float = 1.0
    codes: float = CODE_MEDIAN  # the prior variance of the sum of a row's codes
    effects: bool = True  # whether the fit allows for the bags' effects

    def prior(self, ridge: Ridge) -> np.ndarray:
        """A power above 1 favours the rows' main directions, and so their clusters."""
        spectrum = ridge.design.variances
        shape = spectrum ** (self.power - 1)
        shape *= spectrum.sum() / (shape @ spectrum) if spectrum.any() else 1
        return ridge.prior(shape / self.penalty, self.codes)

    def spread(self, learnt: VarianceComponents) -> VarianceComponents:
        return learnt if self.effects else learnt._replace(between=0.0)

    def log_prior(self, median: "Candidate") -> float:
        ratios = np.divide(self[:3], median[:3])
        deviations = [np.log(PRIOR_FACTOR), POWER_DEVIATION, np.log(PRIOR_FACTOR)]
        surprise = (FREEDOM + 1) / 2 * np.log1p((np.log(ratios) / deviations) ** 2 / FREEDOM)
        return -surprise.sum() - AGAINST_EFFECTS * self.effects


# A small sample's mean along a minor direction of the rows is mostly chance.
FOR_SAMPLES = Candidate(penalty=3.0, power=2.2)
# Codes hold much of what tells rows apart, and loosely fitted dense features would drown them.
FOR_CODES = Candidate(penalty=3.0)


@dataclass(frozen=True)
class Average:
    coefs: np.ndarray
    fold_coefs: np.ndarray
    best: Candidate  # the one with most weight
    log_likelihoods: dict[Candidate, float]  # the mean over held-out bags


class HeldOut:
    """Judges scores by the bags that were held out."""

    def __init__(
        self, counts: Counts, splits: Splits, spread: VarianceComponents, *, effects: bool
    ) -> None:
        self.counts, self.splits, self.spread, self.effects = counts, splits, spread, effects
        self.step = int(np.searchsorted(DEVIATIONS[:-1], spread.between**0.5))
        masks = [
            [np.bincount(counts.bags.index[rows], minlength=len(counts.bags)) > 0 for rows in split]
            for split in splits
        ]
        self.used, self.tested = np.array(masks)[:, 0], np.array(masks)[:, 1].any(axis=0)

    def for_choosing(self) -> "HeldOut":
        """The first folds that hold out enough counts, and as many as two outcomes have in all.

        With many outcomes, one fold can tell fits apart as well as all of them can with two.
        """
        index = self.counts.bags.index
        n_bags = np.cumsum([len(np.unique(index[rows])) for _, rows in self.splits])
        is_short = n_bags * len(self.counts.contrasts) < max(n_bags[-1], ENOUGH_COUNTS)
        splits = self.splits[: is_short.sum() + 1]
        if len(splits) == len(self.splits):
            return self
        return HeldOut(self.counts, splits, self.spread, effects=self.effects)

    def scores(self, by_fold: np.ndarray) -> np.ndarray:
        """Each row's from its own fold, or NaN. `by_fold` is (folds, contrasts, rows)."""
        scores = np.full(by_fold.shape[:0:-1], np.nan)
        for own, (_, rows) in zip(by_fold, self.splits, strict=True):
            scores[rows] = own.T[rows]
        return scores

    def judge(self, scores: np.ndarray) -> tuple[float, float]:
        """The evidence; and the mean log-likelihood of a bag, with the spread fixed unless it is
        learnt.
        """
        evidence = self._evidence(scores)
        total = evidence if self.effects else self._log_likelihood(scores, self.spread.between)
        return evidence, total / self.tested.sum()

    def _log_likelihood(self, scores: np.ndarray, between: float) -> float:
        spread = self.spread._replace(between=between)
        return float(self.counts.log_likelihoods(np.nan_to_num(scores), spread) @ self.tested)

    def _evidence(self, scores: np.ndarray) -> float:
        """The log-likelihood, with the spread that suits these scores best.

        Held-out bags miss by more than their counts' noise, if only since the fit is uncertain.
        Without that allowance, a few large bags would settle the choice.
        """
        if not self.counts.are_groups.any():
            return self._log_likelihood(scores, 0.0)
        found: dict[int, float] = {}
        best = self.step
        while new := [
            s for s in (best, best - 1, best + 1) if s not in found and 0 <= s < len(DEVIATIONS)
        ]:
            values = shared(
                lambda s: self._log_likelihood(scores, DEVIATIONS[s] ** 2), new, len(scores)
            )
            found.update(zip(new, values, strict=True))
            best = self.step = max(found, key=found.__getitem__)
        return found[best]


def average(
    ridge: Ridge, held_out: HeldOut, axes: dict[str, Sequence[float]], median: Candidate
) -> Average:
    """Walk from the `median` prior to better neighbours, along each axis of `Candidate`.

    A fold's fit starts from that fold's own for the neighbour, so it never meets its held-out bags.
    If the counts are so many that some folds suffice to choose, the best fit alone is kept, and
    the other folds are fitted only on the way to it.
    """
    choosing = held_out.for_choosing()
    n_contrasts = len(ridge.origin)
    folds: dict[Candidate, np.ndarray] = {}
    parents: dict[Candidate, Candidate] = {}
    # A few bags cannot tell many fits apart.
    most = np.clip(held_out.tested.sum() // 2, FEWEST_CANDIDATES, MOST_CANDIDATES)
    merits, results = {}, {}
    best = median._replace(effects=bool(axes["effects"][0]))

    def walk() -> Iterator[Candidate]:
        yield best
        while len(folds) < most and (new := [c for c in _neighbours(best, axes) if c not in folds]):
            yield new[0]

    def fit_folds(
        candidate: Candidate, fitted: dict[Candidate, np.ndarray], used: np.ndarray
    ) -> np.ndarray:
        if candidate not in fitted:
            if (parent := parents[candidate]) == candidate:
                starts = np.array([ridge.origin] * len(used))
            else:
                starts = fit_folds(parent, fitted, used)
            prior, spread = candidate.prior(ridge), candidate.spread(held_out.spread)
            fitted[candidate] = ridge.fit(starts, used, prior, spread, LOOSENESS * n_contrasts)
        return fitted[candidate]

    for candidate, _ in zip(walk(), tracked("Tuning", range(most)), strict=False):
        parents[candidate] = best
        scores = choosing.scores(ridge.design.scores(fit_folds(candidate, folds, choosing.used)))
        evidence, results[candidate] = choosing.judge(scores)
        merits[candidate] = evidence + candidate.log_prior(median)
        best = max(merits, key=merits.__getitem__)

    if choosing is held_out:
        kept = [c for c in merits if merits[c] > merits[best] + np.log(NEGLIGIBLE)]
    else:
        kept, others = [best], fit_folds(best, {}, held_out.used[len(choosing.used) :])
        folds[best] = np.concatenate([folds[best], others])
    weights = softmax([merits[candidate] for candidate in kept])
    fits = [
        ridge.fit_all(
            folds[c].mean(axis=0), c.prior(ridge), c.spread(held_out.spread), n_contrasts / weight
        )
        for c, weight in zip(kept, weights, strict=True)
    ]
    return Average(
        np.tensordot(weights, fits, 1),
        np.tensordot(weights, [folds[candidate] for candidate in kept], 1),
        best,
        results,
    )


def _neighbours(candidate: Candidate, axes: dict[str, Sequence[float]]) -> Iterator[Candidate]:
    for name, values in axes.items():
        place = values.index(getattr(candidate, name))
        for near in (place + 1, place - 1):
            if 0 <= near < len(values):
                yield candidate._replace(**{name: values[near]})  # type: ignore[arg-type]
