"""The probability of a bag's count of positives, when row i is positive with probability σ(fᵢ).

The count is Poisson-binomial. Everything here starts from a tilt: the shift t with
Σ σ(fᵢ + t) = count. With qᵢ = σ(fᵢ + t), exactly,

    −log P(count) = Σ [softplus(fᵢ) − softplus(fᵢ + t)] + t · count − log Q(count)

where Q is the distribution of the count under q. The first part is the *tilted loss*. Q has the
count as its mean, so Q(count) cannot underflow, and in a large bag it is near 1 / √(2π Σ q(1 − q)).

If the rows are a sample of a larger group, their own count is uncertain. That is taken as Gaussian
noise of the hypergeometric variance s², which adds s²t to the sum and −½s²t² to the loss.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from bagwise.bags import Observations
from bagwise.solvers.compiled import compiled

EXACT_UP_TO = 256  # rows in a bag; the recursion's time grows with their square
WHOLE = 1e-6  # how near a count must be to a whole number to be taken as one


@dataclass(frozen=True)
class Counts:
    """The bags' counts, and their rows in a form that the loops can walk."""

    bags: Observations
    counts: np.ndarray
    noise: np.ndarray  # s² for each bag
    order: np.ndarray  # the rows, sorted by bag
    ends: np.ndarray  # where each bag ends among them

    @classmethod
    def of(cls, bags: Observations) -> "Counts":
        counts, noise = bags.sizes * bags.shares, np.zeros(len(bags))
        counts = np.where(np.abs(counts - counts.round()) < WHOLE, counts.round(), counts)
        if bags.totals is not None:
            unseen = np.clip((bags.totals - bags.sizes) / np.maximum(bags.totals - 1, 1), 0, 1)
            noise = counts * (1 - bags.shares) * unseen
        return cls(bags, counts, noise, np.argsort(bags.index, kind="stable"), bags.sizes.cumsum())

    def tilt(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each bag's tilted loss, and each row's q. The loss has the gradient σ(f) − q."""
        scores = np.asarray(scores, dtype=np.float64)
        return _tilt(scores, self.order, self.ends, self.counts, self.noise)

    def smooth_losses(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each bag's approximate −log P(count), and the gradient of their sum.

        The tilted loss alone will not do for a fit: it favours scores near 0, and so shrinks them
        by a part that does not vanish with more bags.
        """
        losses, q = self.tilt(scores)
        return losses, expit(scores) - q + _add_log_q(losses, q, self.bags.index, self.noise)

    def curvature(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The Fisher information in the scores is v vᵀ / V for each bag. Return v and V."""
        p = expit(scores)
        return p * (1 - p), np.bincount(self.bags.index, p * (1 - p)) + self.noise + 1e-12

    def log_likelihoods(self, scores: np.ndarray, exact_up_to: int = EXACT_UP_TO) -> np.ndarray:
        """Each bag's log P(count): exact for a small bag with a whole count."""
        losses, q = self.tilt(scores)
        minus_log_q = np.zeros(len(losses))
        _add_log_q(minus_log_q, q, self.bags.index, self.noise)
        log_q = -minus_log_q
        _exact_log_q(q, self.order, self.ends, self.counts, self._exact(exact_up_to), log_q)
        return log_q - losses

    def posteriors(self, scores: np.ndarray, exact_up_to: int = EXACT_UP_TO) -> np.ndarray:
        """Each row's probability given its bag's count: exact for a small bag, or else q."""
        q = self.tilt(scores)[1]
        _exact_posteriors(q, self.order, self.ends, self.counts, self._exact(exact_up_to))
        return q

    def _exact(self, limit: int) -> np.ndarray:
        whole = (self.counts == self.counts.round()) & (self.noise == 0)
        mixed = (self.counts > 0) & (self.counts < self.bags.sizes)
        return np.flatnonzero(whole & mixed & (self.bags.sizes <= limit))


@compiled
def _tilt(
    scores: np.ndarray, order: np.ndarray, ends: np.ndarray, counts: np.ndarray, noise: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    losses, q, f = np.zeros(len(ends)), np.empty(len(scores)), np.empty(len(scores))
    for place in range(len(order)):
        f[place] = scores[order[place]]
    for bag in range(len(ends)):
        start, end, count = ends[bag - 1] if bag else 0, ends[bag], counts[bag]
        if count <= 0 or count >= end - start:  # every label is known
            for place in range(start, end):
                losses[bag] += _softplus(-f[place] if count > 0 else f[place])
                q[order[place]] = count > 0
            continue
        t = _shift(f[start:end], count, noise[bag])
        losses[bag] = t * count - 0.5 * noise[bag] * t * t
        for place in range(start, end):
            losses[bag] += _softplus(f[place]) - _softplus(f[place] + t)
            q[order[place]] = _sigmoid(f[place] + t)
    return losses, q


@compiled
def _shift(f: np.ndarray, count: float, noise: float) -> float:
    """Solve Σ σ(f + t) + s²t = count by Newton's steps, kept inside a bracket that shrinks."""
    level = math.log(count / (len(f) - count))
    low, high, mean = min(level - f.max(), 0.0), max(level - f.min(), 0.0), f.mean()
    if len(f) == 1 and noise == 0:
        return level - mean
    t = 0.0
    for _ in range(200):
        excess, slope = noise * t - count, noise
        for value in f:
            p = _sigmoid(value + t)
            excess += p
            slope += p * (1 - p)
        if abs(excess) < 1e-12 * len(f):
            break
        low, high = (low, t) if excess > 0 else (t, high)
        step = excess / slope
        if abs(step) < 1e-6:  # the error after it is of the order of its square
            return t - step
        t = (
            t - step
            if low <= t - step <= high and abs(step) < 0.9 * (high - low)
            else (low + high) / 2
        )
    return t


@compiled
def _add_log_q(
    losses: np.ndarray, q: np.ndarray, index: np.ndarray, noise: np.ndarray
) -> np.ndarray:
    """Add −log Q to the losses, and return its gradient in the scores.

    Q is taken as (1 + (2πV)²)^−¼, which is 1 / √(2πV) for a large variance V and never exceeds 1.
    """
    variances, skews = noise.copy(), np.zeros(len(noise))
    for row in range(len(q)):
        variances[index[row]] += q[row] * (1 - q[row])
        skews[index[row]] += q[row] * (1 - q[row]) * (1 - 2 * q[row])
    for bag in range(len(noise)):
        square = (2 * math.pi * variances[bag]) ** 2
        losses[bag] += math.log1p(square) / 4
        skews[bag] /= variances[bag] + 1e-300
        variances[bag] *= 2 * math.pi**2 / (1 + square)  # now the slope of −log Q in V
    slopes = np.empty(len(q))
    for row in range(len(q)):
        bag = index[row]
        slopes[row] = variances[bag] * q[row] * (1 - q[row]) * (1 - 2 * q[row] - skews[bag])
    return slopes


@compiled
def _sigmoid(value: float) -> float:
    return 1 / (1 + math.exp(-value))


@compiled
def _softplus(value: float) -> float:
    return max(value, 0.0) + math.log1p(math.exp(-abs(value)))


@compiled
def _add_row(before: np.ndarray, q: float, after: np.ndarray) -> None:
    """The distribution of a count, with one more row."""
    for k in range(len(before) - 1, 0, -1):
        after[k] = before[k] * (1 - q) + before[k - 1] * q
    after[0] = before[0] * (1 - q)


@compiled
def _exact_log_q(
    q: np.ndarray,
    order: np.ndarray,
    ends: np.ndarray,
    counts: np.ndarray,
    chosen: np.ndarray,
    out: np.ndarray,
) -> None:
    for bag in chosen:
        distribution = np.zeros(int(counts[bag]) + 1)
        distribution[0] = 1
        for row in order[ends[bag - 1] if bag else 0 : ends[bag]]:
            _add_row(distribution, q[row], distribution)
        out[bag] = math.log(distribution[-1])


@compiled
def _exact_posteriors(
    q: np.ndarray, order: np.ndarray, ends: np.ndarray, counts: np.ndarray, chosen: np.ndarray
) -> None:
    """Replace q in place, by the forward-backward recursion."""
    for bag in chosen:
        rows, count = order[ends[bag - 1] if bag else 0 : ends[bag]], int(counts[bag])
        earlier, later = np.zeros((len(rows) + 1, count + 1)), np.zeros(count + 1)
        earlier[0, 0] = later[0] = 1
        for place in range(len(rows)):
            _add_row(earlier[place], q[rows[place]], earlier[place + 1])
        for place in range(len(rows) - 1, -1, -1):
            others, own = 0.0, q[rows[place]]  # the other rows hold count − 1 positives
            for k in range(count):
                others += earlier[place, k] * later[count - 1 - k]
            q[rows[place]] = min(own * others / earlier[-1, count], 1.0)
            _add_row(later, own, later)
