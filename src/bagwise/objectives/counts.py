"""The probability of a bag's counts, when each person has outcome k with probability softmax(f)ₖ.

Everything starts from a tilt: the shift t of a bag's logits under which the counts c are the
expected ones. With q = softmax(f + t) and lse for log Σ exp, exactly,

    −log P(c) = Σ w [lse(f) − lse(f + t)] + t · c − log Q(c)

where Q is the distribution of the counts under q. The first part is the *tilted loss*. Q has c as
its mean, so Q(c) cannot underflow, and in a large bag it is near a normal density at its peak.

All else that is known enters this formula; docs/methods/count-likelihood.md derives each.

- A bag's own effect u ~ N(0, τ²) shifts f in the first term only, where Laplace's method finds it.
- People with a known label leave the second term, and their labels leave c.
- If the rows are a sample, each stands for its part of the group, and τ² grows by the sampling
  error.
- A count within bounds is a sum over the counts that they allow. With over two outcomes, it is put
  at the middle of them.
- A survey's respondents are further people with known labels, who are added to c.
- A bag with no total has only its people with known labels.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import helmert
from scipy.special import expit, softmax

from bagwise.bags import Observations, midpoints
from bagwise.solvers import lattice
from bagwise.solvers.tilts import tilt

EXACT_UP_TO = 256  # people in a bag; the recursion's time grows with their square
MOST_STATES = 3000  # of that recursion, with several outcomes
WHOLE = 1e-6  # how near a count must be to a whole number to be taken as one
NODES = 16  # wider bounds than this many counts are integrated by Gauss and Legendre's rule


class VarianceComponents(NamedTuple):
    """The variance of a bag's effect on any log-odds is `between` + `within` × (1/n − 1/N)."""

    between: float = 0.0  # τ²
    within: float = 0.0  # of the scores in a group, whose mean a sample of n from N misses


NO_RANDOM_EFFECTS = VarianceComponents()


def contrasts(n_outcomes: int) -> np.ndarray:
    """K − 1 scores times this are K logits. No outcome is special, and two have their log-odds."""
    return -helmert(n_outcomes) / np.sqrt(2)


def as_logits(scores: np.ndarray) -> np.ndarray:
    """From contrasts on the last axis to what a user sees: one log-odds, or a logit an outcome."""
    return scores[..., 0] if scores.shape[-1] == 1 else scores @ contrasts(scores.shape[-1] + 1)


def as_contrasts(scores: np.ndarray) -> np.ndarray:
    """The inverse, for the scores of some rows."""
    return scores[:, None] if scores.ndim == 1 else 2 * scores @ contrasts(scores.shape[1]).T


def probabilities(scores: np.ndarray) -> np.ndarray:
    """From the scores that a user sees."""
    return expit(np.outer(scores, [-1, 1])) if scores.ndim == 1 else softmax(scores, axis=1)


class _Tilted(NamedTuple):
    minima: np.ndarray
    shifts: np.ndarray
    q: np.ndarray
    spreads: np.ndarray


@dataclass(frozen=True)
class Fit:
    """How well some scores explain each bag, and what they make of it."""

    losses: np.ndarray  # −log P, for each bag
    gradient: np.ndarray  # of their sum, in the scores
    counts: np.ndarray  # those seen, or those expected within the bounds
    doubt: np.ndarray  # the variance of a count within its bounds


class Counts:
    """The likelihood of the observations. Scores have a column for each contrast, or one axis."""

    def __init__(self, bags: Observations) -> None:
        self.bags, self.contrasts = bags, contrasts(bags.n_outcomes)
        people, has_total = bags.people, bags.has_total
        sizes = bags.group_sizes * has_total
        with np.errstate(all="ignore"):
            self.sampling = np.nan_to_num(1 / people - 1 / sizes, neginf=0)
            expanded = bags.row_weights * np.nan_to_num(sizes / people)[bags.index]
        self.known, self.labelled_counts = bags.known, bags.known_counts
        self.weights = np.where(has_total[bags.index], expanded, self.known.sum(axis=1))
        self.unknown = self.weights - self.known.sum(axis=1)
        self.sizes = np.where(has_total, sizes, self.labelled_counts.sum(axis=1))
        self.low, self.high = (
            _snapped(np.where(has_total[:, None], ends, self.labelled_counts))
            for ends in bags.count_limits
        )
        self.respondent_counts = np.zeros(
            self.low.shape
        )  # by respondents, who are no part of the above
        if bags.answers is not None:
            self.respondent_counts = bags.sums(bags.answers)
            self.known = self.known + bags.answers
            self.weights = self.weights + bags.answers.sum(axis=1)

        # A case is a bag with one count that it may have. Rows are repeated for each case.
        self.first = np.ceil(np.maximum(self.low[:, -1], self.labelled_counts[:, -1]) - WHOLE)
        self.last = np.floor(
            np.minimum(self.high[:, -1], self.sizes - self.labelled_counts[:, 0]) + WHOLE
        )
        self.is_censored = (self.high[:, -1] > self.low[:, -1]) & (self.last >= self.first)
        self.is_censored &= bags.n_outcomes == 2
        self.n_cases = np.where(
            self.is_censored, (self.last - self.first + 1).clip(1, NODES), 1
        ).astype(int)
        self.bag_of_case = np.repeat(np.arange(len(bags)), self.n_cases)
        lengths = bags.sizes[self.bag_of_case]
        self.ends, self.case_of_row = lengths.cumsum(), np.repeat(np.arange(len(lengths)), lengths)
        gaps = bags.sizes.cumsum()[self.bag_of_case] - self.ends
        self.rows = np.argsort(bags.index, kind="stable")[
            np.arange(self.ends[-1]) + gaps[self.case_of_row]
        ]

    def __call__(
        self,
        scores: np.ndarray,
        spread: VarianceComponents = NO_RANDOM_EFFECTS,
        used: np.ndarray | None = None,
    ) -> Fit:
        """The smooth form, for fitting. The tilted loss alone would shrink the scores.

        No tilt is sought for a bag outside the mask `used`, so its results mean nothing.
        """
        counts, losses, _, slopes = self._tilts(scores, spread, used)
        losses, chances = self._mixed(losses, scores)
        gradient = self._by_row(self.contrasts @ slopes, chances)
        if self.bags.labels is not None:
            gradient -= self._known_contrasts
        means, doubt = counts, np.zeros(len(self.bags))
        if len(counts) > len(self.bags):
            means = np.add.reduceat(counts * chances[:, None], self._first_cases)
            doubt[:] = np.bincount(
                self.bag_of_case, (counts - means[self.bag_of_case])[:, 1] ** 2 * chances
            )
        return Fit(losses, gradient.reshape(np.shape(scores)), means, doubt)

    def log_likelihoods(
        self,
        scores: np.ndarray,
        spread: VarianceComponents = NO_RANDOM_EFFECTS,
        exact_up_to: int = EXACT_UP_TO,
    ) -> np.ndarray:
        """Each bag's log P of all that is known. Q is exact for a small bag with whole counts."""
        return -self._exactly(scores, spread, exact_up_to, posteriors=False)[0]

    def posteriors(
        self,
        scores: np.ndarray,
        spread: VarianceComponents = NO_RANDOM_EFFECTS,
        exact_up_to: int = EXACT_UP_TO,
    ) -> np.ndarray:
        """Each row's probabilities given its bag's counts, or its label if it has one."""
        q = self.unlabelled_posteriors(scores, spread, exact_up_to)
        labelled = self.known.any(axis=1)
        q[labelled] = self.known[labelled] > 0
        return q

    def unlabelled_posteriors(
        self,
        scores: np.ndarray,
        spread: VarianceComponents = NO_RANDOM_EFFECTS,
        exact_up_to: int = EXACT_UP_TO,
    ) -> np.ndarray:
        """Those of a person like each row, whose label is unknown: exact in a small bag, or q."""
        _, q, chances = self._exactly(scores, spread, exact_up_to, posteriors=True)
        return self._by_row(q, chances).clip(0, 1)

    def with_effects(
        self, scores: np.ndarray, spread: VarianceComponents, counts: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each bag's likeliest effect on the scores, and each row's probabilities with it."""
        given = (
            self._by_case[0],
            self.ends,
            counts[self.bag_of_case],
            self._precisions(spread)[self.bag_of_case],
        )
        found = self._tilt(self._logits(scores, self.rows), *given)
        p = self._by_row(found.q, 1 / self.n_cases[self.bag_of_case])
        return 2 * found.shifts[self._first_cases] @ self.contrasts.T, p

    def overall_shift(self, scores: np.ndarray, spread: VarianceComponents) -> np.ndarray:
        """What to add to everyone's scores, for the expected counts to be those of all the bags."""
        counts = self(scores, spread).counts.sum(axis=0, keepdims=True)
        counts = counts.clip(min(0.1, counts.sum() / 1000))  # an outcome that nobody has
        counts *= self.weights.sum() / counts.sum()
        everyone = (self.weights, np.array([len(scores)]), counts, np.zeros(1))
        return 2 * self.contrasts @ self._tilt(self._logits(scores), *everyone).shifts[0]

    def _exactly(
        self, scores: np.ndarray, spread: VarianceComponents, limit: int, *, posteriors: bool
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each bag's loss; and each case's q and chance."""
        counts, losses, rest, _ = self._tilts(scores, spread)
        counts, weights = self._unknown_counts(counts), self._by_case[1]
        small = (counts.sum(axis=1) <= limit) & (lattice.n_states(counts) <= MOST_STATES)
        small &= (counts % 1 == 0).all(axis=1) & ((counts > 0).sum(axis=1) > 1)
        if small.any():
            chosen = np.flatnonzero(small & (np.bincount(self.case_of_row, weights % 1) == 0))
            log_q = lattice.condition(rest.q, weights, self.ends, counts, chosen, posteriors)
            losses[chosen] -= log_q + rest.spreads[chosen]
        losses, chances = self._mixed(losses, scores)
        return losses, rest.q, chances

    def _tilts(
        self, scores: np.ndarray, spread: VarianceComponents, used: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray, _Tilted, np.ndarray]:
        """Each case's counts and loss, the tilt of its unknown people, and the slopes in its
        logits.
        """
        logits, (everyone, unknown) = self._logits(scores, self.rows), self._by_case
        (counts, log_weights), slopes = self._cases(scores, spread), np.zeros(logits.shape)
        skipped = np.zeros(len(counts))  # as a precision, since an infinite one allows no shift
        if used is not None:
            skipped[~used[self.bag_of_case]] = np.inf
        precisions = self._precisions(spread)[self.bag_of_case] + skipped
        whole = self._tilt(logits, everyone, self.ends, counts, precisions, slopes=slopes)
        left = self._unknown_counts(counts), skipped
        rest = self._tilt(logits, unknown, self.ends, *left, sign=-1.0, slopes=slopes)
        losses = whole.minima + whole.spreads - rest.minima + rest.spreads - log_weights
        return counts, losses, rest, slopes

    def _cases(
        self, scores: np.ndarray, spread: VarianceComponents
    ) -> tuple[np.ndarray, np.ndarray]:
        bag, log_weights = self.bag_of_case, np.zeros(len(self.bag_of_case))
        counts = self.middles[bag]
        if not self.is_censored.any():
            return counts, log_weights
        place, sizes = np.arange(len(bag)) - self._first_cases[bag], self.sizes
        positives = self.first[bag] + place
        if (wide := (self.is_censored & (self.last - self.first >= NODES))[bag]).any():
            # Only the counts within a few deviations of the likeliest one matter.
            p = expit(np.ravel(scores))
            expected, variance = (
                np.bincount(self.bags.index, self.weights * x) for x in (p, p * (1 - p))
            )
            mean = expected - self.respondent_counts[:, 1]
            centre = mean.clip(self.first, self.last)
            variance = np.maximum(
                variance, centre * (1 - centre / sizes.clip(1)) * (centre != mean)
            )
            reach = 2 + 5 * np.sqrt(variance * (1 + 2 / self._precisions(spread) * variance))
            start = np.maximum(centre - reach, self.first - 0.5)[bag]
            half = (np.minimum(centre + reach, self.last + 0.5)[bag] - start) / 2
            nodes, weights = (part[place] for part in np.polynomial.legendre.leggauss(NODES))
            least, most = self.labelled_counts[bag, 1], (sizes - self.labelled_counts[:, 0])[bag]
            positives[wide] = (start + half * (nodes + 1)).clip(least, most)[wide]
            log_weights[wide] = np.log((half * weights)[wide])
        within = np.column_stack([sizes[bag] - positives, positives]) + self.respondent_counts[bag]
        return np.where(self.is_censored[bag, None], within, counts), log_weights

    def _unknown_counts(self, counts: np.ndarray) -> np.ndarray:
        if self.bags.labels is None:
            return counts
        left = _snapped(
            counts - (self.labelled_counts + self.respondent_counts)[self.bag_of_case]
        ).clip(0)
        # A rounded share can leave a count a little below the labels.
        return _snapped(left * (self._unknown_by_case / left.sum(axis=1).clip(1e-300))[:, None])

    def _mixed(self, losses: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each bag's loss, from those of its cases and its labels; and the chance of each case."""
        by_bag = (
            losses
            if len(losses) == len(self.bags)
            else -np.logaddexp.reduceat(-losses, self._first_cases)
        )
        chances = np.exp(by_bag[self.bag_of_case] - losses)
        if self.bags.labels is not None:
            rows = self._labelled_rows
            own = np.reshape(scores, (len(self.weights), -1))[rows]
            known = np.einsum("ij,ij->i", self._known_contrasts[rows], own)
            by_bag = by_bag - np.bincount(self.bags.index[rows], known, len(self.bags))
        return by_bag, chances

    def _by_row(self, lines: np.ndarray, chances: np.ndarray) -> np.ndarray:
        """The mean over a bag's cases, with the rows in their own order and a column a line."""
        if len(chances) > len(self.bags):
            lines = lines * chances[self.case_of_row]
        return np.array([np.bincount(self.rows, line) for line in lines]).T

    def _logits(self, scores: np.ndarray, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """With a line for each outcome."""
        if len(self.contrasts) == 1:
            return np.multiply.outer(self.contrasts[0], np.ravel(scores)[rows])
        return self.contrasts.T @ np.reshape(scores, (len(self.weights), -1))[rows].T

    def _precisions(self, spread: VarianceComponents) -> np.ndarray:
        with np.errstate(divide="ignore"):  # a log-odds is the difference of two logits
            return 2 / (spread.between + spread.within * self.sampling)

    def _tilt(self, *given: Any, sign: float = 1.0, slopes: np.ndarray | None = None) -> _Tilted:
        size, slopes = self.bags.n_outcomes, np.zeros(given[0].shape) if slopes is None else slopes
        given += (sign, slopes, (0, 1) if size == 2 else np.arange(size))
        return _Tilted(*tilt(*given))

    @cached_property
    def middles(self) -> np.ndarray:
        """Each bag's counts, at the middle of any bounds, and with its respondents' answers."""
        return midpoints(self.low, self.high, self.sizes) + self.respondent_counts

    @cached_property
    def are_groups(self) -> np.ndarray:
        """The bags that could show an effect of their own: not one person, or one labelled row."""
        is_unanimous = (self.bags.count_limits[1] > 0).sum(axis=1) <= 1
        is_a_label = (self.bags.sizes == 1) & is_unanimous & (self.sampling == 0)
        return (self.bags.group_sizes > 1) & ~is_a_label

    @cached_property
    def _known_contrasts(self) -> np.ndarray:
        return self.known @ self.contrasts.T

    @cached_property
    def _by_case(self) -> tuple[np.ndarray, np.ndarray]:
        return self.weights[self.rows], _snapped(self.unknown[self.rows])

    @cached_property
    def _unknown_by_case(self) -> np.ndarray:
        return np.bincount(self.case_of_row, self._by_case[1])

    @cached_property
    def _labelled_rows(self) -> np.ndarray:
        return np.flatnonzero(self.known.any(axis=1))

    @cached_property
    def _first_cases(self) -> np.ndarray:
        return self.n_cases.cumsum() - self.n_cases


def _snapped(values: np.ndarray) -> np.ndarray:
    return np.where(np.abs(values - values.round()) < WHOLE, values.round(), values)
