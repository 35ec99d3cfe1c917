"""A vectorised argmax.

LLVM vectorises the maximum of integers but not an argmax of floats. So a search packs each value
and its row into one integer that sorts as the value does, and reads the row back with `& ROW`.
"""

import numpy as np

from bagwise.solvers.compiled import compiled

LEAST = np.iinfo(np.int64).min
ROW = 0xFFFFFFFF


@compiled
def ordered(value: np.float32) -> np.int32:
    """An integer that sorts as the value does."""
    bits = np.float32(value).view(np.int32)
    return np.int32(bits ^ ((bits >> 31) & 0x7FFFFFFF))


@compiled
def key(value: np.float32, row: int | np.integer) -> int:
    return (np.int64(ordered(value)) << 32) | row  # type: ignore[return-value]
