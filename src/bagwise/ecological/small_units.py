"""Tables of integer counts for small units, in which raking would understate the association.

Conditional on both margins, multinomial counts have Fisher's noncentral hypergeometric
distribution. Raked gamma variables miss its mean by a fraction of a person in each unit. That bias
is negligible in a precinct, but summed over thousands of households it is several times the width
of an interval.
"""

import numpy as np

from bagwise.solvers.compiled import compiled

MAX_PEOPLE = 100  # in a unit that counts as small
STEPS = 4  # Gibbs steps between two draws, for each free odds ratio of the unit's table
BURN_IN = 20  # this many times as many steps precede the first draw
LARGE = 1e100  # unnormalised probabilities are rescaled above this, so that they do not overflow


def are_small(groups: np.ndarray, outcomes: np.ndarray) -> np.ndarray:
    """Which units have few people, and integer margins."""
    are_integers = ~(groups % 1).any(axis=1) & ~(outcomes % 1).any(axis=1)
    people = groups.sum(axis=1)
    return are_integers & (people <= MAX_PEOPLE) & (people == outcomes.sum(axis=1))


@compiled
def draw_integer_tables(
    odds: np.ndarray, groups: np.ndarray, outcomes: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """Draw a table with the unit's margins for each of units × draws × groups × outcomes `odds`.

    Each step of the Gibbs sampler redraws a random 2 × 2 subtable, given that subtable's margins.
    A unit has one chain, which continues from each draw to the next.
    """
    tables, weights = np.empty(odds.shape), np.empty(MAX_PEOPLE + 1)
    for unit in range(len(odds)):
        table = _north_west_corner(groups[unit], outcomes[unit])
        rows, columns = _occupied(groups[unit]), _occupied(outcomes[unit])
        n_steps = STEPS * (len(rows) - 1) * (len(columns) - 1)
        for draw in range(odds.shape[1]):
            for _ in range(n_steps if draw else BURN_IN * n_steps):
                g, h, remainder = _pair_from(len(rows), random.random())
                k, m, _ = _pair_from(len(columns), remainder)
                g, h, k, m = rows[g], rows[h], columns[k], columns[m]
                a, b, c, d = table[g, k], table[g, m], table[h, k], table[h, m]
                if min(a, d) + min(b, c) > 0:
                    ratio = odds[unit, draw, g, k] / odds[unit, draw, g, m]
                    ratio *= odds[unit, draw, h, m] / odds[unit, draw, h, k]
                    shift = _draw_shift((a, b, c, d), min(ratio, LARGE), weights, random.random())
                    table[g, k], table[g, m] = a + shift, b - shift
                    table[h, k], table[h, m] = c - shift, d + shift
            for g in range(table.shape[0]):
                for k in range(table.shape[1]):
                    tables[unit, draw, g, k] = table[g, k]
    return tables


@compiled
def _pair_from(count: int, uniform: float) -> tuple[int, int, float]:
    """Two different indices from one uniform number, and its remainder as a new uniform one."""
    uniform *= count
    first = int(uniform)
    uniform = (uniform - first) * (count - 1)
    second = int(uniform)
    return first, second + (second >= first), uniform - second


@compiled
def _occupied(margin: np.ndarray) -> np.ndarray:
    """The indices of the positive entries."""
    indices, count = np.empty(len(margin), np.int64), 0
    for index in range(len(margin)):
        indices[count] = index
        count += margin[index] > 0
    return indices[:count]


@compiled
def _north_west_corner(groups: np.ndarray, outcomes: np.ndarray) -> np.ndarray:
    """A starting table with these margins, by the north-west corner rule."""
    table, left = np.empty((len(groups), len(outcomes))), outcomes.copy()
    for g in range(len(groups)):
        members = groups[g]
        for k in range(len(outcomes)):
            table[g, k] = min(members, left[k])
            members -= table[g, k]
            left[k] -= table[g, k]
    return table


@compiled
def _draw_shift(
    subtable: tuple[float, float, float, float], ratio: float, weights: np.ndarray, uniform: float
) -> float:
    """Draw the change in the diagonal cells of a 2 × 2 table whose odds ratio is `ratio`.

    This inverts the distribution function of Fisher's noncentral hypergeometric distribution,
    counting up from the table with the smallest possible diagonal. `weights` is a work array.
    """
    removed = min(subtable[0], subtable[3])
    a, d = subtable[0] - removed, subtable[3] - removed
    b, c = subtable[1] + removed, subtable[2] + removed
    most, total = int(min(b, c)), 1.0
    weights[0] = 1.0
    for n in range(most):
        weights[n + 1] = weights[n] * (ratio * (b - n) * (c - n) / ((a + n + 1) * (d + n + 1)))
        total += weights[n + 1]
        if total > LARGE:
            for earlier in range(n + 2):
                weights[earlier] /= total
            total = 1.0
    added, remaining = 0, total * uniform - weights[0]
    while remaining > 0 and added < most:
        added += 1
        remaining -= weights[added]
    return added - removed
