"""Software prefetching of kernel rows, so that memory latency overlaps with arithmetic."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from bagwise.solvers.compiled import compiled

LINE = 16  # float32 values in a line of the processor's cache
BLOCK = 256  # values between prefetches; LLVM does not vectorise a loop that contains one
AHEAD = 4 * BLOCK


@compiled
def block_of(kernel: np.ndarray, row: int, start: int, guess: int) -> tuple[np.uint64, np.uint64]:
    """Return the limits of the row's block that begins at `start`, and prefetch later values.

    Near the end of the row, it prefetches the first values of the row `guess`, which is likely to
    be read next.
    """
    width = len(kernel)
    if width > AHEAD:  # or else the whole matrix stays in the cache
        for first in range(start + AHEAD if start else 0, start + AHEAD + BLOCK, BLOCK):
            at = row * width + first if first < width else (guess - 1) * width + first
            for line in range(0, BLOCK, LINE):
                _request(kernel, at + line)  # harmless past the end, as nothing is read
    # Numba does not check an unsigned index for being negative.
    return np.uint64(start), np.uint64(min(start + BLOCK, width))


def _request_in_llvm(_: Any, values: Any, place: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        array = context.make_array(signature.args[0])(context, builder, arguments[0])
        pointer, whole = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer, whole, whole, whole])
        prefetch = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
        address = builder.bitcast(builder.gep(array.data, [arguments[1]]), pointer)
        builder.call(prefetch, [address, whole(0), whole(2), whole(1)])  # to read, into L2, data

    return types.void(values, place), emit


_request: Any = intrinsic(_request_in_llvm)
