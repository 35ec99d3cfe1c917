"""Tables of whole counts for small units, where raking a draw understates the association.

Given both margins, multinomial counts have Fisher's noncentral hypergeometric distribution.
Raked gamma variables miss its mean by a fraction of a person in each unit. That is nothing in a
precinct, but over thousands of households it is several times the width of an interval.
"""

import numpy as np

from bagwise.ecological.sampler import two_of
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
                g, h = two_of(len(rows), random)
                k, m = two_of(len(columns), random)
                g, h, k, m = rows[g], rows[h], columns[k], columns[m]
                if min(table[g, k], table[h, m]) + min(table[g, m], table[h, k]) > 0:
                    _redraw(table, odds[unit, draw], (g, h, k, m), weights, random)
            for g in range(table.shape[0]):
                for k in range(table.shape[1]):
                    tables[unit, draw, g, k] = table[g, k]
    return tables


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
def _redraw(
    table: np.ndarray,
    odds: np.ndarray,
    part: tuple[int, int, int, int],
    weights: np.ndarray,
    random: np.random.Generator,
) -> None:
    """Empty the part's diagonal as far as it goes, and draw how many people come back to it."""
    g, h, k, m = part
    fewer = min(table[g, k], table[h, m])
    a, b, c, d = table[g, k] - fewer, table[g, m] + fewer, table[h, k] + fewer, table[h, m] - fewer
    ratio = min(odds[g, k] / odds[g, m] * odds[h, m] / odds[h, k], LARGE)
    most, total = int(min(b, c)), 1.0
    weights[0] = 1.0
    for n in range(most):
        weights[n + 1] = weights[n] * (ratio * (b - n) * (c - n) / ((a + n + 1) * (d + n + 1)))
        total += weights[n + 1]
        if total > LARGE:
            for earlier in range(n + 2):
                weights[earlier] /= total
            total = 1.0
    back, left = 0, total * random.random() - weights[0]
    while left > 0 and back < most:
        back += 1
        left -= weights[back]
    table[g, k], table[g, m], table[h, k], table[h, m] = a + back, b - back, c - back, d + back
