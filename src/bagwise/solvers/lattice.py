"""The exact distribution of a group's counts, by a forward-backward recursion over its people.

A state is a vector of counts, each no larger than the observed count. It leaves out the commonest
outcome, whose count follows from the number of people so far. With two outcomes, this is the
recursion for the Poisson-binomial distribution.
"""

import math

import numpy as np

from bagwise.solvers.compiled import compiled, inlined


def n_states(counts: np.ndarray) -> np.ndarray:
    """For each group, the product of count + 1 over all outcomes except the commonest."""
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
    log_q, prior = np.zeros(len(chosen)), np.zeros(len(q))
    strides, limits = np.zeros(len(q), np.intp), np.zeros(len(q), np.intp)
    for place in range(len(chosen)):
        group = chosen[place]
        start, end = ends[group - 1] if group else 0, ends[group]
        people, states = _number_states(counts[group], strides, limits)
        forward = np.zeros((people + 1, states))
        _forward_pass(q, weights, start, end, strides, limits, forward)
        log_q[place] = math.log(forward[people, states - 1])
        if posteriors:
            backward = np.zeros((people + 1, states))
            _backward_pass(q, weights, start, end, strides, limits, forward, backward, prior)
    return log_q


@inlined
def _number_states(counts: np.ndarray, strides: np.ndarray, limits: np.ndarray) -> tuple[int, int]:
    """Write the layout of the states, and return the numbers of people and of states.

    A state's index is Σ count × stride, where each count is below its limit. So the first state is
    all zeros, the last is `counts`, and two states add up to `counts` if their indices add up to
    the last. The commonest outcome has the stride 0.
    """
    commonest, people, states = 0, 0, 1
    for k in range(len(counts)):
        commonest = k if counts[k] > counts[commonest] else commonest
        people += int(counts[k])
    for k in range(len(counts)):
        strides[k], limits[k] = (0, 1) if k == commonest else (states, int(counts[k]) + 1)
        states *= limits[k]
    return people, states


@inlined
def _forward_pass(
    q: np.ndarray,
    weights: np.ndarray,
    start: int,
    end: int,
    strides: np.ndarray,
    limits: np.ndarray,
    forward: np.ndarray,
) -> None:
    """Fill forward[n], which starts as zeros, with the distribution for the first n people."""
    forward[0, 0], person = 1, 0
    for row in range(start, end):
        for _ in range(int(weights[row])):
            for k in range(len(q)):
                _add_outcome(forward, person, person + 1, q[k, row], strides[k], limits[k])
            person += 1


@inlined
def _backward_pass(
    q: np.ndarray,
    weights: np.ndarray,
    start: int,
    end: int,
    strides: np.ndarray,
    limits: np.ndarray,
    forward: np.ndarray,
    backward: np.ndarray,
    prior: np.ndarray,
) -> None:
    """Overwrite q with each row's probabilities given the counts. `prior` is scratch space.

    backward[n] is the distribution for all but the first n people, and its convolution with
    forward[n] gives Q(counts). It is built up one outcome k of the next person at a time. Each
    raises the convolution by the joint probability of the counts and of that person having k.
    """
    people, states = len(forward) - 1, forward.shape[1]
    backward[people, 0], person = 1, people
    for row in range(end - 1, start - 1, -1):
        for k in range(len(q)):
            prior[k] = q[k, row]
        for _ in range(int(weights[row])):
            person, before = person - 1, 0.0
            for k in range(len(q)):
                _add_outcome(backward, person + 1, person, prior[k], strides[k], limits[k])
                convolution = 0.0
                for state in range(states):
                    convolution += forward[person, state] * backward[person, states - 1 - state]
                q[k, row] = (convolution - before) / forward[people, states - 1]
                before = convolution


@inlined
def _add_outcome(
    table: np.ndarray, old: int, new: int, probability: float, stride: int, limit: int
) -> None:
    """Add to table[new] the event that one more person than in table[old] has this outcome."""
    block = stride * limit if stride else table.shape[1]
    for first in range(0, table.shape[1], block):
        for state in range(np.uint64(first + stride), np.uint64(first + block)):
            table[new, state] += probability * table[old, state - np.uint64(stride)]
