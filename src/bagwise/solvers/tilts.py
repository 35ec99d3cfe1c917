"""Exponential tilting: shifting a group's logits until its expected counts equal given counts.

Arrays have the shape (outcomes, rows). The rows are sorted by group, and `ends` gives the end of
each group. `outcomes` is any sequence with one entry for each outcome: a tuple lets Numba unroll
the loops, and an array serves every number of outcomes. With more than two outcomes, the innermost
loop runs over the rows, because only a long loop is vectorised.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from bagwise.solvers.compiled import compiled, in_place, inlined, reordered_in_place
from bagwise.solvers.exponential import exp

MAX_STEPS = 300
LARGEST_DRIFT = 25.0  # how far a shift may move before the exponentials are computed again
GRADIENT_TOLERANCE = 1e-13  # for each person in the group
STEP_TOLERANCE = 1e-5  # the error that remains after a Newton step is about its square
# A Newton step is damped if its span (the range of its entries and 0) is longer than this. A full
# step is sure to descend up to a span of 1.79, and saves iterations with many outcomes.
LONGEST_FULL_STEP, LONGEST_FULL_STEP_MANY = 0.1, 1.5

Results = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]


class _Group(NamedTuple):
    rows: range
    counts: np.ndarray
    rho: float  # the precision of the shift
    people: float
    n_present: int  # the number of outcomes that are not `_is_absent`
    commonest: int  # the outcome with the largest count


class _Workspace(NamedTuple):
    """Arrays that are allocated once, and overwritten for each group."""

    shift: np.ndarray  # t
    base: np.ndarray  # the shift at which the rows' exponentials were computed
    factors: np.ndarray  # exp(shift − base)
    step: np.ndarray
    expected: np.ndarray  # the expected counts
    variance: np.ndarray  # V
    inverse: np.ndarray  # of the Hessian V + ρI
    complex_matrix: np.ndarray  # I + zV
    by_row: np.ndarray  # scratch space, with an entry for each row of all groups
    block: np.ndarray  # scratch space, with a column for each row of one group


@compiled
def tilt(
    logits: np.ndarray,
    weights: np.ndarray,
    ends: np.ndarray,
    counts: np.ndarray,
    precisions: np.ndarray,
    sign: float,
    gradients: np.ndarray,
    outcomes: Any,
) -> Results:
    """For each group, minimise  Σ w log Σ exp(logits + t) − t · counts + ½ρ‖t‖²  over the shift t.

    ρ is the group's entry in `precisions`. Return the minimum, t, the rows' probabilities q at t,
    and ½ log |det(I + zV)|, where V = Σ w (diag q − q qᵀ) is the covariance of the counts. Add the
    gradient of  sign × minimum + ½ log |det(I + zV)|  with respect to the logits to `gradients`.

    - If ρ > 0, then z = 1/ρ. This is Laplace's approximation to the integral over a normal shift
      with the precision ρ. If ρ = ∞, then t = 0.
    - If ρ = 0, then z is imaginary. The log-determinant is then the normal approximation to
      −log Q(counts), modified so that it tends to 0, and not to −∞, as V does. For two outcomes
      whose count has the variance v, it is ¼ log(1 + (2πv)²). An outcome whose count is 0 gets
      q = 0.
    """
    size, n_groups = len(outcomes), len(ends)
    minima, half_log_dets = np.zeros(n_groups), np.zeros(n_groups)
    shifts, q = np.zeros((n_groups, size)), np.empty(logits.shape)
    longest = np.diff(np.append(0, ends)).max() if size > 2 else 0
    work = _Workspace(
        shift=np.zeros(size),
        base=np.zeros(size),
        factors=np.ones(size),
        step=np.zeros(size),
        expected=np.zeros(size),
        variance=np.zeros((size, size)),
        inverse=np.zeros((size, size)),
        complex_matrix=np.zeros((size, size), dtype=np.complex128),
        by_row=np.empty(logits.shape[1]),
        block=np.empty((size, longest)),
    )
    results = (minima, shifts, q, half_log_dets)
    _tilt_groups(
        logits, weights, ends, counts, precisions, sign, gradients, results, work, outcomes
    )
    return results


@in_place
def _tilt_groups(
    logits: np.ndarray,
    weights: np.ndarray,
    ends: np.ndarray,
    counts: np.ndarray,
    precisions: np.ndarray,
    sign: float,
    gradients: np.ndarray,
    results: Results,
    work: _Workspace,
    outcomes: Any,
) -> None:
    """The loop of `tilt`. It is apart from the allocations, so that it counts no references."""
    minima, shifts, q, half_log_dets = results
    for number in range(len(ends)):
        # Unsigned, so that no index is checked for being negative, which would block vectorising.
        rows = range(np.uint64(ends[number - 1] if number else 0), np.uint64(ends[number]))
        observed, rho = counts[number], precisions[number]
        people, n_present, commonest = _summarise_counts(observed, rho, outcomes)
        group = _Group(rows, observed, rho, people, n_present, commonest)
        has_shift = rho < np.inf and n_present > 1 and people > 0

        offset = _find_shift(logits, weights, group, has_shift, q, work, outcomes)
        minima[number] = offset + _normalise(
            q, weights, rows, work.factors, sign, gradients, work.by_row, outcomes
        )
        if has_shift:
            for k in range(len(outcomes)):
                shifts[number, k] = work.shift[k]
                minima[number] += work.shift[k] * (0.5 * rho * work.shift[k] - observed[k])
            half_log_dets[number] = _log_det_term(q, weights, group, gradients, work, outcomes)


@inlined
def _is_absent(count: float, rho: float, people: float) -> bool:
    """Whether an outcome's shift is −∞, because nobody has it and no prior limits the shift."""
    return rho == 0 and count <= 0 < people


@inlined
def _summarise_counts(counts: np.ndarray, rho: float, outcomes: Any) -> tuple[float, int, int]:
    """The number of people, the number of outcomes that are present, and the commonest outcome."""
    people, n_present, commonest = 0.0, 0, 0
    for k in range(len(outcomes)):
        people += counts[k]
        commonest = k if counts[k] > counts[commonest] else commonest
    for k in range(len(outcomes)):
        n_present += not _is_absent(counts[k], rho, people)
    return people, n_present, commonest


@inlined
def _find_shift(
    logits: np.ndarray,
    weights: np.ndarray,
    group: _Group,
    has_shift: bool,
    exponentials: np.ndarray,
    work: _Workspace,
    outcomes: Any,
) -> float:
    """Find `work.shift` by Newton's method, or leave it at 0. Return `_exponentiate`'s offset.

    exp(logits + shift) is kept as the product of `exponentials`, which are exp(logits + base), and
    `work.factors`. So an iteration needs no exponential of a row, unless the shift has moved far.
    """
    rows, counts, rho, people, _, commonest = group
    shift, base, factors, step, expected, variance, inverse, _, by_row, block = work
    for k in range(len(outcomes)):
        shift[k], factors[k] = 0.0, 1.0
        base[k] = -np.inf if _is_absent(counts[k], rho, people) else 0.0
    offset = _exponentiate(logits, weights, rows, base, exponentials, by_row, outcomes)
    for iteration in range(MAX_STEPS if has_shift else 0):
        # Without a prior, the first step is one of iterative scaling, which needs no Hessian.
        is_scaling = rho == 0 and iteration == 0
        _expected_counts(exponentials, weights, rows, factors, expected, by_row, outcomes)
        if not is_scaling:
            _covariance(
                exponentials, weights, rows, factors, expected, variance, by_row, block, outcomes
            )
            _invert_hessian(variance, rho, commonest, inverse, outcomes)
        span, largest_gradient = _choose_step(
            counts, expected, shift, rho, inverse, is_scaling, step, outcomes
        )
        if largest_gradient < GRADIENT_TOLERANCE * people:
            break
        length = 1.0 if is_scaling else _step_length(span, outcomes)
        drift = _take_step(length, step, shift, base, factors, outcomes)
        if drift > LARGEST_DRIFT:
            for k in range(len(outcomes)):
                base[k], factors[k] = shift[k] if base[k] > -np.inf else -np.inf, 1.0
            offset = _exponentiate(logits, weights, rows, base, exponentials, by_row, outcomes)
        if span < STEP_TOLERANCE and iteration > 0:
            break
    return offset


@inlined
def _step_length(span: float, outcomes: Any) -> float:
    """The damping factor of a Newton step. With it, the step cannot overshoot for any logits."""
    longest = LONGEST_FULL_STEP if len(outcomes) == 2 else LONGEST_FULL_STEP_MANY
    return math.log1p(span) / span if span > longest else 1.0


@inlined
def _take_step(
    length: float,
    step: np.ndarray,
    shift: np.ndarray,
    base: np.ndarray,
    factors: np.ndarray,
    outcomes: Any,
) -> float:
    """Update `shift` and `factors`. Return the largest distance of the shift from `base`."""
    drift = 0.0
    for k in range(len(outcomes)):
        if base[k] > -np.inf:
            shift[k] += length * step[k]
            factors[k] = math.exp(shift[k] - base[k])
            drift = max(drift, abs(shift[k] - base[k]))
    return drift


@inlined
def _log_det_term(
    q: np.ndarray,
    weights: np.ndarray,
    group: _Group,
    gradients: np.ndarray,
    work: _Workspace,
    outcomes: Any,
) -> float:
    """Return ½ log |det(I + zV)| at the probabilities q, and add its gradient to `gradients`."""
    rows, _, rho, _, n_present, commonest = group
    _, _, factors, step, expected, variance, inverse, complex_matrix, by_row, block = work
    for k in range(len(outcomes)):
        factors[k] = 1.0  # q already includes the shift
    _expected_counts(q, weights, rows, factors, expected, by_row, outcomes)
    _covariance(q, weights, rows, factors, expected, variance, by_row, block, outcomes)
    _invert_hessian(variance, rho, commonest, inverse, outcomes)
    # n counts have a fixed sum, so the normal density is that of n − 1 of them. The product of V's
    # n − 1 nonzero eigenvalues is n times their determinant, and the power of n cancels that.
    z = 1 / rho + 0j if rho else 2j * math.pi * n_present ** (-1 / (n_present - 1))
    half_log_det = _half_log_det(variance, z, complex_matrix, outcomes)

    derivative = variance  # which `_half_log_det` has overwritten
    direct, level = expected, step  # reused as scratch space
    if len(outcomes) == 2:
        _add_trace_gradient(
            q, weights, rows, derivative, inverse, direct, level, gradients, by_row, outcomes
        )
    else:
        _add_trace_gradient_many(
            q, weights, rows, derivative, inverse, direct, gradients, by_row, block
        )
    return half_log_det


@inlined
def _choose_step(
    counts: np.ndarray,
    expected: np.ndarray,
    shift: np.ndarray,
    rho: float,
    inverse_hessian: np.ndarray,
    scaling: bool,
    step: np.ndarray,
    outcomes: Any,
) -> tuple[float, float]:
    """Write Newton's step to `step`, or with `scaling` a step of iterative scaling.

    Return the span of the step (the range of its entries and 0), and the largest gradient.
    """
    low, high, largest_gradient = 0.0, 0.0, 0.0
    for k in range(len(outcomes)):
        step[k] = 0.0
        for m in range(len(outcomes)):
            step[k] += inverse_hessian[k, m] * (counts[m] - expected[m] - rho * shift[m])
        if scaling and counts[k] > 0:
            step[k] = math.log(counts[k] / (expected[k] + 1e-300))
        low, high = min(low, step[k]), max(high, step[k])
        largest_gradient = max(largest_gradient, abs(counts[k] - expected[k] - rho * shift[k]))
    return high - low, largest_gradient


@in_place
def _half_log_det(variance: np.ndarray, z: complex, matrix: np.ndarray, outcomes: Any) -> float:
    """Return ½ log |det(I + zV)|, and overwrite V with the derivative of that with respect to V."""
    for k in range(len(outcomes)):
        for m in range(len(outcomes)):
            matrix[k, m] = (k == m) + z * variance[k, m]
    log_det = _invert(matrix, outcomes, True)
    for k in range(len(outcomes)):
        for m in range(len(outcomes)):
            variance[k, m] = 0.5 * (z * matrix[k, m]).real
    return 0.5 * log_det


@in_place
def _exponentiate(
    logits: np.ndarray,
    weights: np.ndarray,
    rows: range,
    base: np.ndarray,
    out: np.ndarray,
    maxima: np.ndarray,
    outcomes: Any,
) -> float:
    """Write exp(logits + base), divided by its maximum in each row.

    Return the offset Σ w log maximum, which that division takes out of Σ w log Σ exp.
    """
    for row in rows:
        maxima[row] = -np.inf
    for k in range(len(outcomes)):
        added = base[k]
        for row in rows:
            maxima[row] = max(maxima[row], logits[k, row] + added)
    if len(outcomes) == 2:  # one exponential, and no branch to mispredict
        for row in rows:
            gap = logits[1, row] + base[1] - logits[0, row] - base[0]
            tail = math.exp(-abs(gap))
            out[0, row], out[1, row] = max(tail, gap <= 0), max(tail, gap > 0)
    else:
        for k in range(len(outcomes)):
            added = base[k]
            for row in rows:
                out[k, row] = exp(logits[k, row] + added - maxima[row])
    offset = 0.0
    for row in rows:
        offset += weights[row] * maxima[row]
    return offset


@reordered_in_place
def _denominators(
    exponentials: np.ndarray, rows: range, factors: np.ndarray, out: np.ndarray, outcomes: Any
) -> None:
    """Write each row's softmax denominator, which is Σ exponentials × factors."""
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
def _expected_counts(
    exponentials: np.ndarray,
    weights: np.ndarray,
    rows: range,
    factors: np.ndarray,
    expected: np.ndarray,
    scales: np.ndarray,
    outcomes: Any,
) -> None:
    """Write the expected counts, and to `scales` the inverse of each row's softmax denominator."""
    _denominators(exponentials, rows, factors, scales, outcomes)
    for row in rows:
        scales[row] = 1 / scales[row]
    for k in range(len(outcomes)):
        total = 0.0
        for row in rows:
            total += weights[row] * scales[row] * exponentials[k, row]
        expected[k] = total * factors[k]


@reordered_in_place
def _covariance(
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
    """Write the counts' covariance. The diagonal is summed from the rest, to avoid cancellation."""
    for k in range(len(outcomes)):
        variance[k, k] = 0.0
        if len(outcomes) > 2:  # this factor of the products is the same for every m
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
    gradients: np.ndarray,
    totals: np.ndarray,
    outcomes: Any,
) -> float:
    """Turn exponentials into probabilities. Return the weighted sum of the log denominators."""
    _denominators(q, rows, factors, totals, outcomes)
    for k in range(len(outcomes)):
        factor = factors[k]
        for row in rows:
            q[k, row] *= factor / totals[row]
            gradients[k, row] += sign * weights[row] * q[k, row]
    logs, product, weight = 0.0, 1.0, 0.0
    for row in rows:  # consecutive rows of equal weight need only one logarithm
        if weights[row] != weight or not 1e-200 < product < 1e200:
            logs, product, weight = logs + weight * math.log(product), 1.0, weights[row]
        product *= totals[row]
    return logs + weight * math.log(product)


@reordered_in_place
def _add_trace_gradient(
    q: np.ndarray,
    weights: np.ndarray,
    rows: range,
    derivative: np.ndarray,
    inverse: np.ndarray,
    direct: np.ndarray,
    level: np.ndarray,
    out: np.ndarray,
    means: np.ndarray,
    outcomes: Any,
) -> None:
    """Add the gradient of trace(D V) with respect to the logits, where D is `derivative`.

    For one row it is w q (a − q · a), where a = level − 2 D q. The shift depends on the logits too.
    So the first pass sums the gradient at a fixed shift, and the second pass includes the change of
    the shift, by the implicit function theorem.

    `level` starts as the diagonal of D. The first pass leaves its sum in `direct`, and the product
    of that with `inverse`, the inverse Hessian, is subtracted from `level`. `means` holds q · a.
    """
    for k in range(len(outcomes)):
        level[k] = derivative[k, k]
    for last in (False, True):
        for row in rows:
            mean = 0.0
            for k in range(len(outcomes)):
                value = level[k]
                for m in range(len(outcomes)):
                    value -= 2 * derivative[k, m] * q[m, row]
                mean += value * q[k, row]
            means[row] = mean
        for k in range(len(outcomes)):
            total = 0.0
            for row in rows:
                value = level[k] - means[row]
                for m in range(len(outcomes)):
                    value -= 2 * derivative[k, m] * q[m, row]
                total += weights[row] * q[k, row] * value
                out[k, row] += last * weights[row] * q[k, row] * value
            direct[k] = total
        for k in range(len(outcomes)):
            for m in range(len(outcomes)):
                level[k] -= inverse[k, m] * direct[m]


@reordered_in_place
def _add_trace_gradient_many(
    q: np.ndarray,
    weights: np.ndarray,
    rows: range,
    derivative: np.ndarray,
    inverse: np.ndarray,
    direct: np.ndarray,
    out: np.ndarray,
    means: np.ndarray,
    a: np.ndarray,
) -> None:
    """The same for more than two outcomes. It stores `a`, which is costly to compute twice."""
    size, first = len(q), rows.start
    for k in range(size):
        level = derivative[k, k]
        for row in rows:
            a[k, row - first] = level
        for m in range(size):
            factor = 2 * derivative[k, m]
            if factor != 0:
                for row in rows:
                    a[k, row - first] -= factor * q[m, row]
    for last in (False, True):
        for row in rows:
            means[row] = 0.0
        for k in range(size):
            through_shift = 0.0
            for m in range(size if last else 0):
                through_shift += inverse[k, m] * direct[m]
            for row in rows:
                a[k, row - first] -= through_shift
                means[row] += a[k, row - first] * q[k, row]
        for k in range(size):
            total = 0.0
            for row in rows:
                part = weights[row] * q[k, row] * (a[k, row - first] - means[row])
                total += part
                out[k, row] += last * part
            direct[k] = total


@in_place
def _invert_hessian(
    variance: np.ndarray, rho: float, pinned: int, out: np.ndarray, outcomes: Any
) -> None:
    """(V + ρI)⁻¹. If ρ = 0, a common shift is not identified, so one outcome's shift is pinned.

    Doubling its diagonal entry does that. The other entries get only a ridge against rounding.
    """
    for k in range(len(outcomes)):
        for m in range(len(outcomes)):
            out[k, m] = variance[k, m]
        out[k, k] += rho + 1e-30 + variance[k, k] * (1.0 if rho == 0 and k == pinned else 1e-13)
    _invert(out, outcomes, False)


@in_place
def _invert(matrix: np.ndarray, outcomes: Any, with_log_det: bool) -> float:
    """Gauss–Jordan inversion in place, without pivoting. Return log |det| if that is asked for."""
    log_det = 0.0
    for k in range(len(outcomes)):
        log_det += math.log(abs(matrix[k, k])) if with_log_det else 0.0
        pivot, matrix[k, k] = 1 / matrix[k, k], 1
        for m in range(len(outcomes)):
            matrix[k, m] *= pivot
        for other in range(len(outcomes)):
            if other != k and matrix[other, k] != 0:  # it is 0 for an outcome that a bag lacks
                factor, matrix[other, k] = matrix[other, k], 0
                for m in range(len(outcomes)):
                    matrix[other, m] -= factor * matrix[k, m]
    return log_det
