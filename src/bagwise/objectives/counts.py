"""The likelihood of the bags' counts, where a person has outcome k with probability softmax(f)ₖ.

The computation uses exponential tilting. The tilt t of a bag is the shift of its logits under which
the observed counts c are the expected counts. With the tilted probabilities q = softmax(f + t), the
row weights w, and lse for log Σ exp, this identity is exact:

    −log P(c) = Σ w [lse(f) − lse(f + t)] + t · c − log Q(c)

Q is the distribution of the counts under q. Its mean is c, so Q(c) cannot underflow, and in a large
bag Q(c) is close to a normal density at its mode (the saddlepoint approximation).

Everything else that is known changes a part of this formula. docs/methods/count-likelihood.md gives
the details.

- A bag's random intercept u ~ N(0, τ²) shifts f in lse(f) only. It is integrated out by Laplace's
  method.
- People with a known label are left out of lse(f + t) and Q, and their labels are taken from c.
- If a bag's rows are a sample of a larger group, they are weighted up to the group's size, and the
  sampling variance of their mean score is added to τ².
- If a count is interval-censored (known only within bounds), P is a sum over the counts within the
  bounds. With more than two outcomes, the midpoint of the bounds is used instead.
- Survey respondents are additional people with known labels, whose answers are added to c.
- A bag with no total contributes only its people with known labels.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import helmert
from scipy.special import expit, softmax

from bagwise.bags import Observations, midpoints
from bagwise.solvers import lattice
from bagwise.solvers.tilts import tilt

EXACT_UP_TO = 256  # people in a bag; the exact recursion takes time quadratic in their number
MOST_STATES = 3000  # of the exact recursion, with several outcomes
INTEGER_TOLERANCE = 1e-6  # a count that is this close to an integer is rounded to it
QUADRATURE_NODES = 16  # a sum over more counts than this is replaced by Gauss–Legendre quadrature


class VarianceComponents(NamedTuple):
    """A bag's random intercept has the variance `between` + `within` × (1/n − 1/N), in log-odds.

    The bag's rows are n people, sampled from a group of N. Usually n = N.
    """

    between: float = 0.0  # τ², the variance between bags
    within: float = 0.0  # s², the variance of the scores within a group


NO_RANDOM_EFFECTS = VarianceComponents()


def contrasts(n_outcomes: int) -> np.ndarray:
    """The Helmert matrix that maps K − 1 contrasts to K logits, which sum to 0.

    It treats all outcomes alike. With two outcomes, the one contrast is the log-odds. The rows are
    orthogonal with the squared norm ½, so twice the transpose maps logits back to contrasts.
    """
    return -helmert(n_outcomes) / np.sqrt(2)


def as_logits(scores: np.ndarray) -> np.ndarray:
    """Convert contrasts, on the last axis, to the log-odds of two outcomes or to K logits."""
    return scores[..., 0] if scores.shape[-1] == 1 else scores @ contrasts(scores.shape[-1] + 1)


def as_contrasts(scores: np.ndarray) -> np.ndarray:
    """The inverse of `as_logits`, for the scores of some rows."""
    return scores[:, None] if scores.ndim == 1 else 2 * scores @ contrasts(scores.shape[1]).T


def probabilities(scores: np.ndarray) -> np.ndarray:
    """Each row's probability of each outcome, from its log-odds or its K logits."""
    return expit(np.outer(scores, [-1, 1])) if scores.ndim == 1 else softmax(scores, axis=1)


@dataclass(frozen=True)
class CountLoss:
    """The negative log-likelihood at some scores, and the moments of the counts under them."""

    losses: np.ndarray  # −log P, for each bag
    gradient: np.ndarray  # of the sum of the losses, with respect to the scores
    counts: np.ndarray  # as observed; for a censored count, its expectation within the bounds
    count_variances: np.ndarray  # 0; for a censored count, its variance within the bounds


class _Tilt(NamedTuple):
    """The results of `bagwise.solvers.tilts.tilt`."""

    minima: np.ndarray
    shifts: np.ndarray
    q: np.ndarray
    half_log_dets: np.ndarray


class _Terms(NamedTuple):
    """The terms of the likelihood, evaluated at some scores."""

    counts: np.ndarray
    losses: np.ndarray
    unlabelled: _Tilt  # the tilt of the people whose label is unknown
    gradients: np.ndarray  # of the losses with respect to the logits: outcomes × repeated rows


class Counts:
    """The likelihood of the observations, as a function of the rows' scores.

    Scores have the shape (rows, contrasts). With two outcomes they may also be a vector.

    A bag's likelihood is a sum of terms, one for each count that the bag may have. So a bag has one
    term unless its count is censored. The rows of a bag are repeated once for each of its terms.
    """

    # For each row:
    weights: np.ndarray  # the people it represents in its whole group, and any respondents
    known: np.ndarray  # for each outcome, those of them who are known to have it
    unlabelled_weights: np.ndarray  # the rest of them
    # For each bag:
    sizes: np.ndarray  # the people whom its counts cover; `bags.sizes` is its number of rows
    low: np.ndarray  # for each outcome, the least count
    high: np.ndarray  # and the greatest
    labelled_counts: np.ndarray  # the known labels, which are included in those counts
    respondent_counts: np.ndarray  # the respondents' answers, which are not
    sampling_factors: np.ndarray  # 1/n − 1/N, which is 0 unless the rows are a sample
    is_censored: np.ndarray  # whether its likelihood is a sum over the counts within its bounds

    def __init__(self, bags: Observations) -> None:
        self.bags, self.contrasts = bags, contrasts(bags.n_outcomes)
        self._weight_rows()
        self._add_respondents()
        self._find_censored_bags()
        self._repeat_rows_by_term()

    def _weight_rows(self) -> None:
        """Weight each bag's rows up to its group. A bag with no total keeps its labelled rows."""
        bags, people, has_total = self.bags, self.bags.people, self.bags.has_total
        sizes = bags.group_sizes * has_total
        with np.errstate(all="ignore"):
            self.sampling_factors = np.nan_to_num(1 / people - 1 / sizes, neginf=0)
            expanded = bags.row_weights * np.nan_to_num(sizes / people)[bags.index]
        self.known, self.labelled_counts = bags.known, bags.known_counts
        self.weights = np.where(has_total[bags.index], expanded, self.known.sum(axis=1))
        self.unlabelled_weights = self.weights - self.known.sum(axis=1)
        self.sizes = np.where(has_total, sizes, self.labelled_counts.sum(axis=1))
        self.low, self.high = (
            _round_near_integers(np.where(has_total[:, None], limits, self.labelled_counts))
            for limits in bags.count_limits
        )

    def _add_respondents(self) -> None:
        """Respondents are labelled people who are not included in `sizes`, `low` and `high`."""
        answers = self.bags.answers
        self.respondent_counts = np.zeros(self.low.shape)
        if answers is not None:
            self.respondent_counts = self.bags.sums(answers)
            self.known = self.known + answers
            self.weights = self.weights + answers.sum(axis=1)

    def _find_censored_bags(self) -> None:
        """Find the range of the positive count that both the bounds and the labels allow."""
        low, high, labelled = self.low[:, -1], self.high[:, -1], self.labelled_counts
        self._least = np.ceil(np.maximum(low, labelled[:, -1]) - INTEGER_TOLERANCE)
        self._most = np.floor(np.minimum(high, self.sizes - labelled[:, 0]) + INTEGER_TOLERANCE)
        self.is_censored = (high > low) & (self._most >= self._least) & (self.bags.n_outcomes == 2)

    def _repeat_rows_by_term(self) -> None:
        """Lay the rows out term by term, as the compiled loops need them."""
        bags = self.bags
        n_counts = (self._most - self._least + 1).clip(1, QUADRATURE_NODES)
        self._n_terms = np.where(self.is_censored, n_counts, 1).astype(int)
        self._first_terms = self._n_terms.cumsum() - self._n_terms
        self._bag_of_term = np.repeat(np.arange(len(bags)), self._n_terms)
        lengths = bags.sizes[self._bag_of_term]
        self._ends = lengths.cumsum()
        self._term_of_row = np.repeat(np.arange(len(lengths)), lengths)
        offsets = bags.sizes.cumsum()[self._bag_of_term] - self._ends
        sorted_rows = np.argsort(bags.index, kind="stable")
        self._rows = sorted_rows[np.arange(self._ends[-1]) + offsets[self._term_of_row]]

    def __call__(
        self,
        scores: np.ndarray,
        components: VarianceComponents = NO_RANDOM_EFFECTS,
        used: np.ndarray | None = None,
    ) -> CountLoss:
        """The loss that is minimised, which uses the saddlepoint approximation for Q(c).

        Bags outside the mask `used` are skipped, so the results for them are meaningless.
        """
        terms = self._evaluate_terms(scores, components, used)
        losses, term_weights = self._sum_terms(terms.losses, scores)
        gradient = self._average_terms(self.contrasts @ terms.gradients, term_weights)
        if self.bags.labels is not None:
            gradient -= self._known_contrasts
        means, variances = self._count_moments(terms.counts, term_weights)
        return CountLoss(losses, gradient.reshape(np.shape(scores)), means, variances)

    def log_likelihoods(
        self,
        scores: np.ndarray,
        components: VarianceComponents = NO_RANDOM_EFFECTS,
        exact_up_to: int = EXACT_UP_TO,
    ) -> np.ndarray:
        """Each bag's log-likelihood. Q(c) is exact for a small bag with integer counts."""
        return -self._with_exact_q(scores, components, exact_up_to, posteriors=False)[0]

    def posteriors(
        self,
        scores: np.ndarray,
        components: VarianceComponents = NO_RANDOM_EFFECTS,
        exact_up_to: int = EXACT_UP_TO,
    ) -> np.ndarray:
        """Each row's probabilities given its bag's counts. They are 0 or 1 for a labelled row."""
        q = self.unlabelled_posteriors(scores, components, exact_up_to)
        labelled = self.known.any(axis=1)
        q[labelled] = self.known[labelled] > 0
        return q

    def unlabelled_posteriors(
        self,
        scores: np.ndarray,
        components: VarianceComponents = NO_RANDOM_EFFECTS,
        exact_up_to: int = EXACT_UP_TO,
    ) -> np.ndarray:
        """For each row, the posterior probabilities of an unlabelled person with its score.

        They are exact in a small bag. In a large bag they are the tilted probabilities q.
        """
        _, q, term_weights = self._with_exact_q(scores, components, exact_up_to, posteriors=True)
        return self._average_terms(q, term_weights).clip(0, 1)

    def conditional_modes(
        self, scores: np.ndarray, components: VarianceComponents, counts: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The mode of each bag's random intercept given `counts`; and the rows' probabilities."""
        bag = self._bag_of_term
        logits, precisions = self._logits(scores, self._rows), self._precisions(components)[bag]
        modes = self._tilt(logits, self._repeated_weights, self._ends, counts[bag], precisions)
        p = self._average_terms(modes.q, 1 / self._n_terms[bag])
        return 2 * modes.shifts[self._first_terms] @ self.contrasts.T, p

    def calibrating_shift(self, scores: np.ndarray, components: VarianceComponents) -> np.ndarray:
        """The shift of all scores that makes the expected overall counts equal those observed."""
        counts = self(scores, components).counts.sum(axis=0, keepdims=True)
        counts = counts.clip(min(0.1, counts.sum() / 1000))  # finite for an outcome that nobody has
        counts *= self.weights.sum() / counts.sum()
        one_bag, no_prior = np.array([len(scores)]), np.zeros(1)
        overall = self._tilt(self._logits(scores), self.weights, one_bag, counts, no_prior)
        return 2 * self.contrasts @ overall.shifts[0]

    @cached_property
    def midpoint_counts(self) -> np.ndarray:
        """Each bag's counts, or the midpoints of their bounds, plus its respondents' answers."""
        return midpoints(self.low, self.high, self.sizes) + self.respondent_counts

    @cached_property
    def is_group(self) -> np.ndarray:
        """Whether each bag is a group of people, and so is informative about τ.

        One person is not. Nor is a single weighted row with one outcome, which is just a label.
        """
        has_one_outcome = (self.bags.count_limits[1] > 0).sum(axis=1) <= 1
        is_a_label = (self.bags.sizes == 1) & has_one_outcome & (self.sampling_factors == 0)
        return (self.bags.group_sizes > 1) & ~is_a_label

    @property
    def has_samples(self) -> bool:
        """Whether the rows of any bag are only a sample of its group."""
        return bool(self.sampling_factors.any())

    def _with_exact_q(
        self, scores: np.ndarray, components: VarianceComponents, limit: int, *, posteriors: bool
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Replace the saddlepoint approximation by the exact Q(c) wherever that is feasible.

        Return each bag's loss, the repeated rows' probabilities and the terms' posterior weights.
        """
        counts, losses, unlabelled, _ = self._evaluate_terms(scores, components)
        counts, weights = self._unlabelled_counts(counts), self._repeated_unlabelled_weights
        is_small = (counts.sum(axis=1) <= limit) & (lattice.n_states(counts) <= MOST_STATES)
        is_feasible = is_small & (counts % 1 == 0).all(axis=1) & ((counts > 0).sum(axis=1) > 1)
        if is_feasible.any():
            has_integer_weights = np.bincount(self._term_of_row, weights % 1) == 0
            exact = np.flatnonzero(is_feasible & has_integer_weights)
            log_q = lattice.condition(unlabelled.q, weights, self._ends, counts, exact, posteriors)
            # Take out the approximation to −log Q(c), and put in the exact value.
            losses[exact] -= log_q + unlabelled.half_log_dets[exact]
        losses, term_weights = self._sum_terms(losses, scores)
        return losses, unlabelled.q, term_weights

    def _evaluate_terms(
        self, scores: np.ndarray, components: VarianceComponents, used: np.ndarray | None = None
    ) -> _Terms:
        """Each term needs two shifts of the logits: the random intercept's mode, and the tilt."""
        logits = self._logits(scores, self._rows)
        counts, log_quadrature_weights = self._counts_of_terms(scores, components)
        gradients = np.zeros(logits.shape)
        # An infinite precision fixes the shift at 0, so a bag that is not used costs no search.
        skip_precisions = np.zeros(len(counts))
        if used is not None:
            skip_precisions[~used[self._bag_of_term]] = np.inf

        precisions = self._precisions(components)[self._bag_of_term] + skip_precisions
        modes = self._tilt(
            logits, self._repeated_weights, self._ends, counts, precisions, gradients
        )
        weights, remaining = self._repeated_unlabelled_weights, self._unlabelled_counts(counts)
        tilted = self._tilt(
            logits, weights, self._ends, remaining, skip_precisions, gradients, sign=-1.0
        )
        # In the module's identity, `modes` gives Σ w lse(f) with the intercept integrated out. In
        # `tilted`, the minimum is Σ w lse(f + t) − t · c, and the log-determinant is for −log Q(c).
        losses = modes.minima + modes.half_log_dets - tilted.minima + tilted.half_log_dets
        return _Terms(counts, losses - log_quadrature_weights, tilted, gradients)

    def _counts_of_terms(
        self, scores: np.ndarray, components: VarianceComponents
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each term's counts, and the log of its quadrature weight (0 in an exact sum)."""
        bag = self._bag_of_term
        counts, log_weights = self.midpoint_counts[bag], np.zeros(len(bag))
        if not self.is_censored.any():
            return counts, log_weights
        positives = self._least[bag] + self._place_of_term
        is_wide = (self.is_censored & (self._most - self._least >= QUADRATURE_NODES))[bag]
        if is_wide.any():
            nodes, weights = self._quadrature(scores, components)
            positives[is_wide], log_weights[is_wide] = nodes[is_wide], np.log(weights[is_wide])
        censored = np.column_stack([self.sizes[bag] - positives, positives])
        censored = censored + self.respondent_counts[bag]
        return np.where(self.is_censored[bag, None], censored, counts), log_weights

    def _quadrature(
        self, scores: np.ndarray, components: VarianceComponents
    ) -> tuple[np.ndarray, np.ndarray]:
        """Gauss–Legendre nodes and weights, within five standard deviations of the modal count."""
        bag, (mode, radius) = self._bag_of_term, self._likely_counts(scores, components)
        start = np.maximum(mode - radius, self._least - 0.5)[bag]
        half_width = (np.minimum(mode + radius, self._most + 0.5)[bag] - start) / 2
        nodes, weights = np.polynomial.legendre.leggauss(QUADRATURE_NODES)
        positives = start + half_width * (nodes[self._place_of_term] + 1)
        least, most = self.labelled_counts[bag, 1], (self.sizes - self.labelled_counts[:, 0])[bag]
        return positives.clip(least, most), half_width * weights[self._place_of_term]

    def _likely_counts(
        self, scores: np.ndarray, components: VarianceComponents
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each bag's modal count within its bounds, and a radius that holds nearly all the mass."""
        index, p = self.bags.index, expit(np.ravel(scores))
        mean = np.bincount(index, self.weights * p) - self.respondent_counts[:, 1]
        mode = mean.clip(self._least, self._most)
        variance = np.bincount(index, self.weights * (p * (1 - p)))
        # If the mean is outside the bounds, the binomial variance at the nearer one may be larger.
        variance_at_bound = mode * (1 - mode / self.sizes.clip(1)) * (mode != mean)
        variance = np.maximum(variance, variance_at_bound)
        overdispersion = 1 + 2 / self._precisions(components) * variance
        return mode, 2 + 5 * np.sqrt(variance * overdispersion)

    def _unlabelled_counts(self, counts: np.ndarray) -> np.ndarray:
        """Each term's counts without the labelled people and the respondents."""
        if self.bags.labels is None:
            return counts
        known = (self.labelled_counts + self.respondent_counts)[self._bag_of_term]
        # A rounded share can give a count that is slightly below the number of labels.
        remaining = _round_near_integers(counts - known).clip(0)
        rescaling = self._unlabelled_by_term / remaining.sum(axis=1).clip(1e-300)
        return _round_near_integers(remaining * rescaling[:, None])

    def _sum_terms(self, losses: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each bag's loss, from its terms and its labels; and each term's posterior weight."""
        by_bag = losses
        if len(losses) > len(self.bags):
            by_bag = -np.logaddexp.reduceat(-losses, self._first_terms)
        term_weights = np.exp(by_bag[self._bag_of_term] - losses)
        if self.bags.labels is not None:
            rows = self._labelled_rows
            labelled_scores = np.reshape(scores, (len(self.weights), -1))[rows]
            label_logits = np.einsum("ij,ij->i", self._known_contrasts[rows], labelled_scores)
            by_bag = by_bag - np.bincount(self.bags.index[rows], label_logits, len(self.bags))
        return by_bag, term_weights

    def _count_moments(
        self, counts: np.ndarray, term_weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The mean of each bag's counts over its terms, and the variance of the positive count."""
        if len(counts) == len(self.bags):
            return counts, np.zeros(len(self.bags))
        means = np.add.reduceat(counts * term_weights[:, None], self._first_terms)
        squares = (counts - means[self._bag_of_term])[:, 1] ** 2
        return means, np.bincount(self._bag_of_term, squares * term_weights)

    def _average_terms(self, values: np.ndarray, term_weights: np.ndarray) -> np.ndarray:
        """Average (columns, repeated rows) over each bag's terms, to give (rows, columns)."""
        if len(term_weights) > len(self.bags):
            values = values * term_weights[self._term_of_row]
        return np.array([np.bincount(self._rows, column) for column in values]).T

    def _logits(self, scores: np.ndarray, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """The logits of these rows, with the shape (outcomes, rows)."""
        if len(self.contrasts) == 1:
            return np.multiply.outer(self.contrasts[0], np.ravel(scores)[rows])
        return self.contrasts.T @ np.reshape(scores, (len(self.weights), -1))[rows].T

    def _precisions(self, components: VarianceComponents) -> np.ndarray:
        """The precision of each bag's random intercept on one logit. A log-odds has two logits."""
        with np.errstate(divide="ignore"):
            return 2 / (components.between + components.within * self.sampling_factors)

    def _tilt(
        self,
        logits: np.ndarray,
        weights: np.ndarray,
        ends: np.ndarray,
        counts: np.ndarray,
        precisions: np.ndarray,
        gradients: np.ndarray | None = None,
        sign: float = 1.0,
    ) -> _Tilt:
        if gradients is None:
            gradients = np.zeros(logits.shape)
        outcomes = (0, 1) if self.bags.n_outcomes == 2 else np.arange(self.bags.n_outcomes)
        return _Tilt(*tilt(logits, weights, ends, counts, precisions, sign, gradients, outcomes))

    @cached_property
    def _known_contrasts(self) -> np.ndarray:
        return self.known @ self.contrasts.T

    @cached_property
    def _repeated_weights(self) -> np.ndarray:
        return self.weights[self._rows]

    @cached_property
    def _repeated_unlabelled_weights(self) -> np.ndarray:
        return _round_near_integers(self.unlabelled_weights[self._rows])

    @cached_property
    def _unlabelled_by_term(self) -> np.ndarray:
        return np.bincount(self._term_of_row, self._repeated_unlabelled_weights)

    @cached_property
    def _labelled_rows(self) -> np.ndarray:
        return np.flatnonzero(self.known.any(axis=1))

    @cached_property
    def _place_of_term(self) -> np.ndarray:
        """Each term's number within its bag."""
        return np.arange(len(self._bag_of_term)) - self._first_terms[self._bag_of_term]


def _round_near_integers(values: np.ndarray) -> np.ndarray:
    return np.where(np.abs(values - values.round()) < INTEGER_TOLERANCE, values.round(), values)
