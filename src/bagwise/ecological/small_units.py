"""Tables of whole counts for small units, where raking a draw understates the association.

Given both margins, multinomial counts have Fisher's noncentral hypergeometric distribution.
Raked gamma variables miss its mean by a fraction of a person in each unit. That is nothing in a
precinct, but over thousands of households it is several times the width of an interval.
"""

import numpy as np

from bagwise.solvers.compiled import compiled

MOST_PEOPLE = 100  # of a small unit
STEPS = 4  # between two draws, for each odds ratio of the unit's table
WARM_UP = 20  # times as many come before the first draw
LARGE = 1e100  # keeps the weights of the counts within floating point


def are_small(groups: np.ndarray, outcomes: np.ndarray) -> np.ndarray:
    """Which units have few people, and margins that are whole numbers."""
    are_whole = ~(groups % 1).any(axis=1) & ~(outcomes % 1).any(axis=1)
    people = groups.sum(axis=1)
    return are_whole & (people <= MOST_PEOPLE) & (people == outcomes.sum(axis=1))


@compiled
def whole_tables(
    odds: np.ndarray, groups: np.ndarray, outcomes: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """For the `odds` of units × draws × groups × outcomes, tables that meet the units' margins.

    A Gibbs sampler redraws 2 × 2 parts of a unit's table, going on from one draw to the next.
    """
    tables, weights = np.empty(odds.shape), np.empty(MOST_PEOPLE + 1)
    for unit in range(len(odds)):
        table = _north_west_corner(groups[unit], outcomes[unit])
        rows, columns = _occupied(groups[unit]), _occupied(outcomes[unit])
        n_steps = STEPS * (len(rows) - 1) * (len(columns) - 1)
        for draw in range(odds.shape[1]):
            for _ in range(n_steps if draw else WARM_UP * n_steps):
                g, h, unused = _two_of(len(rows), random.random())
                k, m, _ = _two_of(len(columns), unused)
                g, h, k, m = rows[g], rows[h], columns[k], columns[m]
                a, b, c, d = table[g, k], table[g, m], table[h, k], table[h, m]
                if min(a, d) + min(b, c) > 0:
                    ratio = odds[unit, draw, g, k] / odds[unit, draw, g, m]
                    ratio *= odds[unit, draw, h, m] / odds[unit, draw, h, k]
                    gain = _diagonal_gain((a, b, c, d), min(ratio, LARGE), weights, random.random())
                    table[g, k], table[g, m] = a + gain, b - gain
                    table[h, k], table[h, m] = c - gain, d + gain
            for g in range(table.shape[0]):
                for k in range(table.shape[1]):
                    tables[unit, draw, g, k] = table[g, k]
    return tables


@compiled
def _two_of(count: int, uniform: float) -> tuple[int, int, float]:
    """Two different places, chosen by a uniform number; and its unused digits, as another."""
    uniform *= count
    first = int(uniform)
    uniform = (uniform - first) * (count - 1)
    second = int(uniform)
    return first, second + (second >= first), uniform - second


@compiled
def _occupied(margin: np.ndarray) -> np.ndarray:
    places, count = np.empty(len(margin), np.int64), 0
    for place in range(len(margin)):
        places[count] = place
        count += margin[place] > 0
    return places[:count]


@compiled
def _north_west_corner(groups: np.ndarray, outcomes: np.ndarray) -> np.ndarray:
    table, left = np.empty((len(groups), len(outcomes))), outcomes.copy()
    for g in range(len(groups)):
        members = groups[g]
        for k in range(len(outcomes)):
            table[g, k] = min(members, left[k])
            members -= table[g, k]
            left[k] -= table[g, k]
    return table


@compiled
def _diagonal_gain(
    part: tuple[float, float, float, float], ratio: float, weights: np.ndarray, uniform: float
) -> float:
    """Empty a 2 × 2 table's diagonal as far as it goes, and draw how many come back to it."""
    fewer = min(part[0], part[3])
    a, b, c, d = part[0] - fewer, part[1] + fewer, part[2] + fewer, part[3] - fewer
    most, total = int(min(b, c)), 1.0
    weights[0] = 1.0
    for n in range(most):
        weights[n + 1] = weights[n] * (ratio * (b - n) * (c - n) / ((a + n + 1) * (d + n + 1)))
        total += weights[n + 1]
        if total > LARGE:
            for earlier in range(n + 2):
                weights[earlier] /= total
            total = 1.0
    back, left = 0, total * uniform - weights[0]
    while left > 0 and back < most:
        back += 1
        left -= weights[back]
    return back - fewer
