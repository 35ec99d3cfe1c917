"""Shifting a group's logits until its expected counts are given ones, for any number of outcomes.

An array has a line for each outcome. Along it the rows lie group by group, and `ends` says where
each group ends. `outcomes` is any sequence with an entry for each outcome: a tuple lets Numba
unroll the loops, and an array serves every length. With over two outcomes, the innermost loop runs
over the rows, since only a long loop is vectorised.
"""

import math
from typing import Any

import numpy as np

from bagwise.solvers.compiled import compiled, in_place, reordered_in_place
from bagwise.solvers.exponential import exp

MAX_STEPS = 300
REACH = 25.0  # how far a shift may move before the exponentials are taken afresh


@compiled
def tilt(
    logits: np.ndarray,
    weights: np.ndarray,
    ends: np.ndarray,
    counts: np.ndarray,
    precisions: np.ndarray,
    sign: float,
    slopes: np.ndarray,
    outcomes: Any,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """For each group, minimise  Σ w log Σ exp(logits + t) − t · counts + ½ρ‖t‖²  over the shift t.

    Return the minimum, t, the rows' probabilities q there, and a *spread*. Add to `slopes` the
    gradient of sign × minimum + spread in the logits. With V = Σ w (diag q − q qᵀ), the spread is
    ½ log |det(I + zV)|:

    - For ρ > 0, z = 1/ρ, as in Laplace's integral over a normal shift. For ρ = ∞, t is 0.
    - For ρ = 0, z is imaginary, and makes it the normal approximation to −log Q(counts), but that
      it falls to 0, and no lower, as V does. An outcome with no count gets q = 0.
    """
    size, n_groups = len(outcomes), len(ends)
    minima, spreads, shifts = np.zeros(n_groups), np.zeros(n_groups), np.zeros((n_groups, size))
    q, spare = np.empty(logits.shape), np.empty(logits.shape[1])
    longest = np.diff(np.append(0, ends)).max() if size > 2 else 0
    block = np.empty((size, longest))  # working space, with a column for each row of one group
    shift, base, factors, expected = np.zeros(size), np.zeros(size), np.ones(size), np.zeros(size)
    step, variance, inverse = np.zeros(size), np.zeros((size, size)), np.zeros((size, size))
    turned = np.zeros((size, size), dtype=np.complex128)
    for group in range(n_groups):
        # Unsigned, so that no index is checked for being negative, which would block vectorising.
        rows = range(np.uint64(ends[group - 1] if group else 0), np.uint64(ends[group]))
        rho, people, chosen, largest = precisions[group], 0.0, 0, int(np.intp(0))
        for k in range(len(outcomes)):
            people += counts[group, k]
            largest = k if counts[group, k] > counts[group, largest] else largest
        for k in range(len(outcomes)):
            absent = rho == 0 and counts[group, k] <= 0 < people
            shift[k], base[k], factors[k] = 0.0, -np.inf if absent else 0.0, 1.0
            chosen += not absent
        # q holds exponentials until the end, so a step of the search needs no more of them.
        offset = _exponentiate(logits, weights, rows, base, q, spare, outcomes)
        searching = rho < np.inf and chosen > 1 and people > 0
        for attempt in range(MAX_STEPS if searching else 0):
            _expect(q, weights, rows, factors, expected, spare, outcomes)
            if rho > 0 or attempt:  # proportional fitting needs no curvature
                _covary(q, weights, rows, factors, expected, variance, spare, block, outcomes)
                _invert_curvature(variance, rho, largest, inverse, outcomes)
            low, high, miss, drift = 0.0, 0.0, 0.0, 0.0
            for k in range(len(outcomes)):
                step[k] = 0.0
                for m in range(len(outcomes)):
                    step[k] += inverse[k, m] * (counts[group, m] - expected[m] - rho * shift[m])
                if rho == 0 and not attempt and counts[group, k] > 0:  # proportional fitting
                    step[k] = math.log(counts[group, k] / (expected[k] + 1e-300))
                low, high = min(low, step[k]), max(high, step[k])
                miss = max(miss, abs(counts[group, k] - expected[k] - rho * shift[k]))
            if miss < 1e-13 * people:
                break
            # This damping of Newton's step cannot overshoot, whatever the logits. A full step
            # still descends up to a span of 1.79, and many outcomes would take longer without it.
            span = high - low
            damped = span > (0.1 if size == 2 else 1.5) and (rho > 0 or attempt > 0)
            length = math.log1p(span) / span if damped else 1.0
            for k in range(len(outcomes)):
                if base[k] > -np.inf:
                    shift[k] += length * step[k]
                    factors[k] = math.exp(shift[k] - base[k])
                    drift = max(drift, abs(shift[k] - base[k]))
            if drift > REACH:
                for k in range(len(outcomes)):
                    base[k], factors[k] = shift[k] if base[k] > -np.inf else -np.inf, 1.0
                offset = _exponentiate(logits, weights, rows, base, q, spare, outcomes)
            if span < 1e-5 and attempt:  # the error after it is of the order of its square
                break
        minima[group] = offset + _normalise(
            q, weights, rows, factors, sign, slopes, spare, outcomes
        )
        if not searching:
            continue
        for k in range(len(outcomes)):
            minima[group] += shift[k] * (0.5 * rho * shift[k] - counts[group, k])
            shifts[group, k], factors[k] = shift[k], 1.0
        _expect(q, weights, rows, factors, expected, spare, outcomes)
        _covary(q, weights, rows, factors, expected, variance, spare, block, outcomes)
        _invert_curvature(variance, rho, largest, inverse, outcomes)
        z = 1 / rho + 0j if rho else 2j * math.pi * chosen ** (-1 / (chosen - 1))
        for k in range(len(outcomes)):
            for m in range(len(outcomes)):
                turned[k, m] = (k == m) + z * variance[k, m]
        spreads[group] = 0.5 * _invert(turned, outcomes, True)
        for k in range(len(outcomes)):
            for m in range(len(outcomes)):
                variance[k, m] = 0.5 * (z * turned[k, m]).real  # now the spread's slope in V
        if size == 2:
            _bend(q, weights, rows, variance, inverse, expected, step, slopes, spare, outcomes)
        else:
            _bend_many(q, weights, rows, variance, inverse, expected, slopes, spare, block)
    return minima, shifts, q, spreads


@in_place
def _exponentiate(
    logits: np.ndarray,
    weights: np.ndarray,
    rows: range,
    base: np.ndarray,
    out: np.ndarray,
    tops: np.ndarray,
    outcomes: Any,
) -> float:
    """exp(logits + base), with each row's largest scaled to 1. Return the log of the scales."""
    for row in rows:
        tops[row] = -np.inf
    for k in range(len(outcomes)):
        own = base[k]
        for row in rows:
            tops[row] = max(tops[row], logits[k, row] + own)
    if len(outcomes) == 2:  # one exponential, and no branch to mispredict
        for row in rows:
            gap = logits[1, row] + base[1] - logits[0, row] - base[0]
            tail = math.exp(-abs(gap))
            out[0, row], out[1, row] = max(tail, gap <= 0), max(tail, gap > 0)
    else:
        for k in range(len(outcomes)):
            own = base[k]
            for row in rows:
                out[k, row] = exp(logits[k, row] + own - tops[row])
    offset = 0.0
    for row in rows:
        offset += weights[row] * tops[row]
    return offset


@reordered_in_place
def _totals(
    exponentials: np.ndarray, rows: range, factors: np.ndarray, out: np.ndarray, outcomes: Any
) -> None:
    """Each row's sum of exponentials, with their factors."""
    if len(outcomes) == 2:
        for row in rows:
            total = 0.0
            for k in range(len(outcomes)):
                total += exponentials[k, row] * factors[k]
            out[row] = total
        return
    for row in rows:
        out[row] = 0.0
    for k in range(len(outcomes)):
        factor = factors[k]
        for row in rows:
            out[row] += exponentials[k, row] * factor


@reordered_in_place
def _expect(
    exponentials: np.ndarray,
    weights: np.ndarray,
    rows: range,
    factors: np.ndarray,
    expected: np.ndarray,
    scales: np.ndarray,
    outcomes: Any,
) -> None:
    """The counts' mean; and in `scales`, what makes each row's probabilities add up to 1."""
    _totals(exponentials, rows, factors, scales, outcomes)
    for row in rows:
        scales[row] = 1 / scales[row]
    for k in range(len(outcomes)):
        total = 0.0
        for row in rows:
            total += weights[row] * scales[row] * exponentials[k, row]
        expected[k] = total * factors[k]


@reordered_in_place
def _covary(
    exponentials: np.ndarray,
    weights: np.ndarray,
    rows: range,
    factors: np.ndarray,
    expected: np.ndarray,
    variance: np.ndarray,
    scales: np.ndarray,
    block: np.ndarray,
    outcomes: Any,
) -> None:
    """The counts' covariance. The diagonal comes from the rest, so nothing cancels."""
    for k in range(len(outcomes)):
        variance[k, k] = 0.0
        if len(outcomes) > 2:  # this part of each product serves every m
            for row in rows:
                block[0, row - rows.start] = weights[row] * scales[row] ** 2 * exponentials[k, row]
        for m in range(k):
            if expected[k] == 0 or expected[m] == 0:  # an outcome that the bag lacks
                variance[k, m] = variance[m, k] = 0.0
                continue
            total = 0.0
            for row in rows:
                if len(outcomes) > 2:
                    part = block[0, row - rows.start]
                else:
                    part = weights[row] * scales[row] ** 2 * exponentials[k, row]
                total += part * exponentials[m, row]
            variance[k, m] = variance[m, k] = -total * factors[k] * factors[m]
            variance[k, k] -= variance[k, m]
            variance[m, m] -= variance[k, m]


@reordered_in_place
def _normalise(
    q: np.ndarray,
    weights: np.ndarray,
    rows: range,
    factors: np.ndarray,
    sign: float,
    slopes: np.ndarray,
    totals: np.ndarray,
    outcomes: Any,
) -> float:
    """Turn exponentials into probabilities. Return the weighted sum of the logs of their sums."""
    _totals(q, rows, factors, totals, outcomes)
    for k in range(len(outcomes)):
        factor = factors[k]
        for row in rows:
            q[k, row] *= factor / totals[row]
            slopes[k, row] += sign * weights[row] * q[k, row]
    logs, product, weight = 0.0, 1.0, 0.0
    for row in rows:  # rows of one weight share a logarithm
        if weights[row] != weight or not 1e-200 < product < 1e200:
            logs, product, weight = logs + weight * math.log(product), 1.0, weights[row]
        product *= totals[row]
    return logs + weight * math.log(product)


@reordered_in_place
def _bend(
    q: np.ndarray,
    weights: np.ndarray,
    rows: range,
    slope: np.ndarray,
    inverse: np.ndarray,
    direct: np.ndarray,
    level: np.ndarray,
    out: np.ndarray,
    means: np.ndarray,
    outcomes: Any,
) -> None:
    """Add the gradient of trace(slope · V) in the logits, with the shift following them.

    For a row it is w q (a − q · a), where a = level − 2 slope q. The first pass finds its sum for a
    fixed shift, and the second takes away what the shift's move undoes.
    """
    for k in range(len(outcomes)):
        level[k] = slope[k, k]
    for last in (False, True):
        for row in rows:
            mean = 0.0
            for k in range(len(outcomes)):
                value = level[k]
                for m in range(len(outcomes)):
                    value -= 2 * slope[k, m] * q[m, row]
                mean += value * q[k, row]
            means[row] = mean
        for k in range(len(outcomes)):
            total = 0.0
            for row in rows:
                value = level[k] - means[row]
                for m in range(len(outcomes)):
                    value -= 2 * slope[k, m] * q[m, row]
                total += weights[row] * q[k, row] * value
                out[k, row] += last * weights[row] * q[k, row] * value
            direct[k] = total
        for k in range(len(outcomes)):
            for m in range(len(outcomes)):
                level[k] -= inverse[k, m] * direct[m]


@reordered_in_place
def _bend_many(
    q: np.ndarray,
    weights: np.ndarray,
    rows: range,
    slope: np.ndarray,
    inverse: np.ndarray,
    direct: np.ndarray,
    out: np.ndarray,
    means: np.ndarray,
    a: np.ndarray,
) -> None:
    """As `_bend`, but it keeps a between the passes, since that takes a product with `slope`."""
    size, first = len(q), rows.start
    for k in range(size):
        level = slope[k, k]
        for row in rows:
            a[k, row - first] = level
        for m in range(size):
            factor = 2 * slope[k, m]
            if factor != 0:
                for row in rows:
                    a[k, row - first] -= factor * q[m, row]
    for last in (False, True):
        for row in rows:
            means[row] = 0.0
        for k in range(size):
            undone = 0.0
            for m in range(size if last else 0):
                undone += inverse[k, m] * direct[m]
            for row in rows:
                a[k, row - first] -= undone
                means[row] += a[k, row - first] * q[k, row]
        for k in range(size):
            total = 0.0
            for row in rows:
                part = weights[row] * q[k, row] * (a[k, row - first] - means[row])
                total += part
                out[k, row] += last * part
            direct[k] = total


@in_place
def _invert_curvature(
    variance: np.ndarray, rho: float, pinned: int, out: np.ndarray, outcomes: Any
) -> None:
    """(V + ρI)⁻¹. With ρ = 0, shifting every outcome alike is free, so one is pinned."""
    for k in range(len(outcomes)):
        for m in range(len(outcomes)):
            out[k, m] = variance[k, m]
        out[k, k] += rho + 1e-30 + variance[k, k] * (1.0 if rho == 0 and k == pinned else 1e-13)
    _invert(out, outcomes, False)


@in_place
def _invert(matrix: np.ndarray, outcomes: Any, measured: bool) -> float:
    """Invert in place, and return log |det| if it is `measured`. No pivot needs to be sought."""
    log_det = 0.0
    for k in range(len(outcomes)):
        log_det += math.log(abs(matrix[k, k])) if measured else 0.0
        pivot, matrix[k, k] = 1 / matrix[k, k], 1
        for m in range(len(outcomes)):
            matrix[k, m] *= pivot
        for other in range(len(outcomes)):
            if other != k and matrix[other, k] != 0:  # it is 0 for an outcome that a bag lacks
                factor, matrix[other, k] = matrix[other, k], 0
                for m in range(len(outcomes)):
                    matrix[other, m] -= factor * matrix[k, m]
    return log_det
