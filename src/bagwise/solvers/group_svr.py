"""Support vector regression in which some targets are known only through a bound on their sum.

A row outside every group has the target 0. The targets of a group's rows are unknown, but are
nonnegative and sum to at least the group's total D.

With the targets eliminated, the problem and its dual, in signed coefficients c, are

    minimise  ½‖w‖² + C Σ_others (|f| − ε)₊ + C Σ_groups [Σ (−f − ε)₊ + (D − Σ (f + ε)₊)₊]
    maximise  Σ_groups D η − ½ cᵀKc − ε Σ |c|   subject to   Σ c = 0,  |c| ≤ C,  c ≥ η ≥ 0

where η is the least coefficient of a group. Sequential minimal optimisation on pairs of rows stalls
here, since η rises only if all the rows that are tied at it do. So the tied rows of each group
form one more variable, a block, whose kernel column is the mean of theirs. A step moves weight
between two variables, rows or blocks, chosen as in smo.py. These moves span every feasible
direction, so the solution is optimal when none of them increases the dual.
"""

import warnings
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from bagwise.solvers.compiled import compiled
from bagwise.solvers.keys import LEAST, ROW, key

MAX_STEPS = 10_000_000
LEAST_CURVATURE = 1e-9
RESOLUTION = 1e-10  # of a slope, relative to the targets
ROUNDING = 1e-12  # of a coefficient, relative to C


@dataclass(frozen=True)
class Solution:
    """f = Kc + offset. The optimum lies between `dual` and `primal`."""

    coef: np.ndarray
    offset: float
    values: np.ndarray  # f at each row
    primal: float
    dual: float


class _State(NamedTuple):
    """The variables are numbered rows first, then blocks."""

    groups: np.ndarray  # each row's group, or −1
    members: np.ndarray  # the rows, group by group
    starts: np.ndarray  # where each group starts in `members`
    totals: np.ndarray  # D
    cost: float
    epsilon: float
    coef: np.ndarray  # c for a row, η for a block
    tied: np.ndarray  # whether a row is in its group's block
    counts: np.ndarray  # the rows in each block
    links: np.ndarray  # K summed over a block and a variable
    diagonal: np.ndarray  # K averaged over a variable and itself
    product: np.ndarray  # Kc averaged over a variable
    rising: np.ndarray  # the dual's slope plus `product` as a variable rises, or −∞ if it cannot
    falling: np.ndarray  # the same as it falls, or ∞


def solve_group_svr(
    kernel: np.ndarray,
    groups: np.ndarray,
    totals: np.ndarray,
    cost: float,
    epsilon: float,
    tol: float,
) -> Solution:
    """Solve to a relative duality gap of `tol`.

    `kernel` is a C-ordered float32 matrix with ones on its diagonal. `groups` numbers each row's
    group from 0, and is −1 where the target is 0. Both kinds of row must be present.
    """
    state = _start(kernel, groups, totals, float(cost), float(epsilon))
    scale = float(np.max(totals / state.counts))
    tolerance, steps = 0.01 * scale, 0
    while True:
        steps += _ascend(kernel, state, tolerance, MAX_STEPS - steps)
        solution = _solution(state)
        gap = solution.primal - solution.dual
        if gap <= tol * solution.dual or tolerance <= RESOLUTION * scale:
            return solution
        if steps >= MAX_STEPS:
            message = f"The SVR solver stopped after {MAX_STEPS:,} steps. Try a smaller cost."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
            return solution
        # The gap shrinks about in proportion to the tolerance.
        factor = np.clip(0.7 * tol * solution.dual / gap, 0.05, 0.7)
        tolerance = max(factor * tolerance, RESOLUTION * scale)


def working_bytes(n_rows: int, n_groups: int) -> int:
    """The memory that a solve takes beside the kernel."""
    return 8 * n_groups * (n_rows + n_groups)


def _start(
    kernel: np.ndarray, groups: np.ndarray, totals: np.ndarray, cost: float, epsilon: float
) -> _State:
    n_rows, n_groups = len(groups), len(totals)
    members = np.argsort(groups, kind="stable")
    state = _State(
        groups,
        members,
        np.searchsorted(groups[members], np.arange(n_groups + 1)),
        totals,
        cost,
        epsilon,
        coef=np.zeros(n_rows + n_groups),
        tied=np.zeros(n_rows, dtype=bool),
        counts=np.zeros(n_groups, dtype=np.intp),
        links=np.zeros((n_groups, n_rows + n_groups)),
        diagonal=np.ones(n_rows + n_groups),
        product=np.zeros(n_rows + n_groups),
        rising=np.full(n_rows + n_groups, -epsilon),
        falling=np.full(n_rows + n_groups, epsilon),
    )
    _tie_all(kernel, state)
    return state


def _solution(state: _State) -> Solution:
    """Compute the offset, the fitted values, and the primal and dual objectives."""
    n_rows, inside, epsilon = len(state.groups), state.groups >= 0, state.epsilon
    coef, product = state.coef[:n_rows].copy(), state.product[:n_rows]
    offset = float(np.max(state.rising - state.product) + np.min(state.falling - state.product)) / 2
    values = product + offset
    upper_edges = values[inside] + epsilon
    shortfalls = state.totals - np.bincount(state.groups[inside], upper_edges.clip(0))
    violations = (np.abs(values[~inside]) - epsilon, -upper_edges, shortfalls)
    half_norm = coef @ product / 2
    primal = half_norm + state.cost * sum(violation.clip(0).sum() for violation in violations)
    dual = state.totals @ state.coef[n_rows:] - half_norm - epsilon * np.abs(coef).sum()
    return Solution(coef, offset, values, float(primal), float(dual))


@compiled
def _ascend(kernel: np.ndarray, state: _State, tolerance: float, max_steps: int) -> int:
    """Step until no two slopes differ by `tolerance`. Return the number of steps."""
    product, rising, falling, diagonal = state.product, state.rising, state.falling, state.diagonal
    up, down = np.zeros_like(product), np.zeros_like(product)
    i = int(np.argmax(rising - product))
    for steps in range(max_steps):
        top = rising[i] - product[i]
        _fill_column(kernel, state, i, up)
        j, gap = _find_partner(state, i, up, top)
        if gap < tolerance:
            return steps
        _fill_column(kernel, state, j, down)
        curvature = max(diagonal[i] + diagonal[j] - 2 * up[j], LEAST_CURVATURE)
        step = min((top - (falling[j] - product[j])) / curvature, _largest_step(state, i, j))
        _move(state, j, -step)
        _move(state, i, step)
        _update_slopes(state, i)
        _update_slopes(state, j)
        next_i = _advance(state, up, down, step, top)
        if _update_blocks(kernel, state, i, j):
            next_i = _advance(state, up, down, 0.0, top)
        i = next_i
    return max_steps


@compiled
def _fill_column(kernel: np.ndarray, state: _State, variable: int, column: np.ndarray) -> None:
    """Write the kernel column of a row or a block, with an entry for every variable."""
    n_rows, links, counts = len(kernel), state.links, state.counts
    if variable < n_rows:
        share = 1.0
        for row in range(n_rows):
            column[row] = kernel[variable, row]
    else:
        share, sums = 1.0 / counts[variable - n_rows], links[variable - n_rows]
        for row in range(n_rows):
            column[row] = share * sums[row]
    for group in range(len(counts)):
        column[n_rows + group] = share * links[group, variable] / max(counts[group], 1)


@compiled
def _advance(state: _State, up: np.ndarray, down: np.ndarray, step: float, level: float) -> int:
    """Apply a step to Kc, and find the steepest variable that can rise.

    The search compares in float32, as in smo.py. To keep precision, a `level` near the largest
    slope is subtracted first.
    """
    product, rising, best = state.product, state.rising, LEAST
    for other in range(len(product)):
        product[other] += step * (up[other] - down[other])
        best = max(best, key(np.float32(rising[other] - product[other] - level), other))
    return best & ROW


@compiled
def _find_partner(state: _State, i: int, column: np.ndarray, top: float) -> tuple[int, float]:
    """Choose the variable j to decrease as i increases, and return it with the optimality gap.

    j gives the largest increase of the dual. The gap is the largest difference in slopes.
    """
    product, falling, diagonal = state.product, state.falling, state.diagonal
    own, best, widest = diagonal[i], LEAST, LEAST
    for other in range(len(product)):
        gap = np.float32(max(top - (falling[other] - product[other]), 0.0))
        curvature = np.float32(max(own + diagonal[other] - 2 * column[other], LEAST_CURVATURE))
        best = max(best, key(gap * gap / curvature, other))
        widest = max(widest, key(gap, other))
    return best & ROW, top - (falling[widest & ROW] - product[widest & ROW])


@compiled
def _largest_step(state: _State, i: int, j: int) -> float:
    """The largest step from j to i before a variable reaches a bound or a kink of the dual."""
    n_rows, coef = len(state.groups), state.coef
    if i < n_rows:
        rise = -coef[i] if coef[i] < 0 else state.cost - coef[i]
    else:
        ceiling = state.cost
        for row in _members(state, i - n_rows):
            if not state.tied[row]:
                ceiling = min(ceiling, coef[row])
        rise = (ceiling - coef[i]) * state.counts[i - n_rows]
    if j >= n_rows:
        fall = coef[j] * state.counts[j - n_rows]
    elif state.groups[j] < 0:
        fall = coef[j] if coef[j] > 0 else coef[j] + state.cost
    else:
        group = state.groups[j]
        fall = coef[j] - coef[n_rows + group]
        if i == n_rows + group:  # the block rises to meet the row
            fall *= state.counts[group] / (state.counts[group] + 1)
    return min(rise, fall)


@compiled
def _move(state: _State, variable: int, weight: float) -> None:
    """Add weight to a variable. The tied rows of a block share it equally."""
    group = variable - len(state.groups)
    value = state.coef[variable] + (weight if group < 0 else weight / state.counts[group])
    for bound in (-state.cost, 0.0, state.cost):
        value = bound if abs(value - bound) <= ROUNDING * state.cost else value
    state.coef[variable] = value
    if group >= 0:
        for row in _members(state, group):
            if state.tied[row]:
                state.coef[row] = value


@compiled
def _update_blocks(kernel: np.ndarray, state: _State, i: int, j: int) -> bool:
    """After i rose and j fell, let rows leave and join the blocks. Return whether any did.

    If η = C, a step has the length zero and only moves row i out of its block. The rows that remain
    in the block can then be decreased without it.
    """
    n_rows, coef, changed = len(kernel), state.coef, False
    slack = ROUNDING * state.cost
    if j < n_rows and state.groups[j] >= 0 and coef[j] <= coef[n_rows + state.groups[j]] + slack:
        _toggle_tied(kernel, state, j)
        changed = True
    if i >= n_rows:
        for row in _members(state, i - n_rows):
            if not state.tied[row] and coef[row] <= coef[i] + slack:
                _toggle_tied(kernel, state, row)
                changed = True
    elif state.tied[i] and (coef[i] > coef[n_rows + state.groups[i]] or coef[i] == state.cost):
        _toggle_tied(kernel, state, i)
        changed = True
    return changed


@compiled
def _tie_all(kernel: np.ndarray, state: _State) -> None:
    for row in state.members[state.starts[0] :]:
        _toggle_tied(kernel, state, row)


@compiled
def _toggle_tied(kernel: np.ndarray, state: _State, row: int) -> None:
    """Put a row into its group's block, or take it out."""
    n_rows, group, links = len(kernel), state.groups[row], state.links
    block, sign, sums = n_rows + group, -1 if state.tied[row] else 1, links[group]
    state.tied[row] = sign > 0
    if sign > 0:
        state.coef[row] = state.coef[block]
    sums[block] += sign * sums[row] + 1.0
    for other in range(len(links)):
        sums[n_rows + other] += sign * links[other, row]
        links[other, block] = sums[n_rows + other]
    for other in range(n_rows):
        sums[other] += sign * kernel[row, other]
    state.counts[group] += sign
    count, total = max(state.counts[group], 1), 0.0
    for member in _members(state, group):
        total += state.product[member] if state.tied[member] else 0.0
    state.product[block], state.diagonal[block] = total / count, sums[block] / count**2
    _update_slopes(state, row)
    _update_slopes(state, block)


@compiled
def _update_slopes(state: _State, variable: int) -> None:
    """Set a variable's entries of `rising` and `falling` from its current coefficient."""
    value, cost, epsilon = state.coef[variable], state.cost, state.epsilon
    group = variable - len(state.groups)
    if group >= 0:
        count = state.counts[group]
        rise = fall = state.totals[group] / max(count, 1) - epsilon
        can_rise, can_fall = count > 0 and value < cost, count > 0 and value > 0
    elif state.groups[variable] >= 0:
        rise = fall = -epsilon
        can_rise, can_fall = state.tied[variable] or value < cost, not state.tied[variable]
    else:
        rise, fall = epsilon if value < 0 else -epsilon, -epsilon if value > 0 else epsilon
        can_rise, can_fall = value < cost, value > -cost
    state.rising[variable] = rise if can_rise else -np.inf
    state.falling[variable] = fall if can_fall else np.inf


@compiled
def _members(state: _State, group: int) -> np.ndarray:
    return state.members[state.starts[group] : state.starts[group + 1]]
