"""A matrix product that skips the zeros of its left factor."""

import numpy as np

from bagwise.solvers.compiled import compiled


@compiled
def sparse_product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """left @ right, summed in float64 and rounded to float32. SciPy's is not vectorised."""
    depth, width = right.shape
    result, sums = np.empty((len(left), width), dtype=np.float32), np.zeros(width)
    places, factors = np.zeros(depth + 4, dtype=np.uint64), np.zeros(depth + 4)
    for row in range(len(left)):
        count = 0
        for place in range(depth):
            places[count], factors[count] = place, left[row, place]
            count += left[row, place] != 0
        factors[count : count + 4] = 0.0
        for at in range(0, count, 4):  # four terms at a time, as storing the sums is the slow part
            a, b, c, d = factors[at], factors[at + 1], factors[at + 2], factors[at + 3]
            i, j, k, m = places[at], places[at + 1], places[at + 2], places[at + 3]
            for z in range(width):
                sums[z] += a * right[i, z] + b * right[j, z] + c * right[k, z] + d * right[m, z]
        for z in range(width):
            result[row, z], sums[z] = sums[z], 0.0
    return result
