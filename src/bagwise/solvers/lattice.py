"""The exact distribution of a group's counts, by a forward-backward recursion over its people.

A state is a vector of counts, each no larger than the observed count. It leaves out the commonest
outcome, whose count follows from the number of people so far. With two outcomes, this is the
recursion for the Poisson-binomial distribution.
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
    """Return log Q(counts) for each chosen group. Its weights and counts must be integers.

    q has the shape (outcomes, rows). With `posteriors`, the chosen groups' entries of q are
    overwritten with each row's probabilities given the counts.
    """
    log_q, size = np.zeros(len(chosen)), len(q)
    strides, limits, prior = np.zeros(size, np.intp), np.zeros(size, np.intp), np.zeros(size)
    for place in range(len(chosen)):
        group, implied, states, people = chosen[place], 0, 1, 0
        start, end = ends[group - 1] if group else 0, ends[group]
        for k in range(size):
            implied = k if counts[group, k] > counts[group, implied] else implied
            people += int(counts[group, k])
        for k in range(size):
            strides[k], limits[k] = (0, 1) if k == implied else (states, int(counts[group, k]) + 1)
            states *= limits[k]
        # forward[n] is the distribution for the first n people, and backward[n] for the others.
        forward, person = np.zeros((people + 1, states)), 0
        forward[0, 0] = 1
        for row in range(start, end):
            for _ in range(int(weights[row])):
                for k in range(size):
                    _add(forward, person, person + 1, q[k, row], strides[k], limits[k])
                person += 1
        log_q[place] = math.log(forward[people, states - 1])
        if not posteriors:
            continue
        backward = np.zeros((people + 1, states))
        backward[people, 0] = 1
        for row in range(end - 1, start - 1, -1):
            for k in range(size):
                prior[k] = q[k, row]
            for _ in range(int(weights[row])):
                person, before = person - 1, 0.0
                for k in range(size):  # each outcome adds its part of Q(counts) to the total
                    _add(backward, person + 1, person, prior[k], strides[k], limits[k])
                    total = 0.0
                    for state in range(states):
                        total += forward[person, state] * backward[person, states - 1 - state]
                    q[k, row], before = (total - before) / forward[people, states - 1], total
    return log_q


@compiled
def _add(
    table: np.ndarray, old: int, new: int, probability: float, stride: int, limit: int
) -> None:
    """Add the event that the next person has one outcome. The implied outcome has the stride 0."""
    block = stride * limit if stride else table.shape[1]
    for first in range(0, table.shape[1], block):
        for state in range(np.uint64(first + stride), np.uint64(first + block)):
            table[new, state] += probability * table[old, state - np.uint64(stride)]
