"""The exact distribution of a group's counts, by adding one person at a time.

A state is a vector of counts, up to those seen, of every outcome but the commonest, which the
number of people so far implies. With two outcomes this is the Poisson-binomial recursion.
"""

import math

import numpy as np

from bagwise.solvers.compiled import compiled


def n_states(counts: np.ndarray) -> np.ndarray:
    return np.exp(np.log1p(counts).sum(axis=1) - np.log1p(counts.max(axis=1))).round()


@compiled
def condition(
    q: np.ndarray,
    weights: np.ndarray,
    ends: np.ndarray,
    counts: np.ndarray,
    chosen: np.ndarray,
    posteriors: bool,
) -> np.ndarray:
    """log Q(counts) for each chosen group, whose weights and counts are whole. q has a line for
    each outcome.

    With `posteriors`, also replace its q by each row's probabilities given the counts.
    """
    log_q, size = np.zeros(len(chosen)), len(q)
    strides, limits, own = np.zeros(size, np.intp), np.zeros(size, np.intp), np.zeros(size)
    for place in range(len(chosen)):
        group, implied, states, people = chosen[place], 0, 1, 0
        start, end = ends[group - 1] if group else 0, ends[group]
        for k in range(size):
            implied = k if counts[group, k] > counts[group, implied] else implied
            people += int(counts[group, k])
        for k in range(size):
            strides[k], limits[k] = (0, 1) if k == implied else (states, int(counts[group, k]) + 1)
            states *= limits[k]
        # Line n of `earlier` is the distribution of the first n people, and of `later` of the rest.
        earlier, person = np.zeros((people + 1, states)), 0
        earlier[0, 0] = 1
        for row in range(start, end):
            for _ in range(int(weights[row])):
                for k in range(size):
                    _add(earlier, person, person + 1, q[k, row], strides[k], limits[k])
                person += 1
        log_q[place] = math.log(earlier[people, states - 1])
        if not posteriors:
            continue
        later = np.zeros((people + 1, states))
        later[people, 0] = 1
        for row in range(end - 1, start - 1, -1):
            for k in range(size):
                own[k] = q[k, row]
            for _ in range(int(weights[row])):
                person, before = person - 1, 0.0
                for k in range(size):  # each outcome adds its part of the chance of the counts
                    _add(later, person + 1, person, own[k], strides[k], limits[k])
                    total = 0.0
                    for state in range(states):
                        total += earlier[person, state] * later[person, states - 1 - state]
                    q[k, row], before = (total - before) / earlier[people, states - 1], total
    return log_q


@compiled
def _add(lines: np.ndarray, old: int, new: int, chance: float, stride: int, limit: int) -> None:
    """Add the case that one more person has an outcome. The implied one has a stride of 0."""
    block = stride * limit if stride else lines.shape[1]
    for first in range(0, lines.shape[1], block):
        for state in range(np.uint64(first + stride), np.uint64(first + block)):
            lines[new, state] += chance * lines[old, state - np.uint64(stride)]
