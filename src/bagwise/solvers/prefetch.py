"""Asking for memory before a loop needs it, so that waiting and arithmetic overlap."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from bagwise.solvers.compiled import compiled

LINE = 16  # float32 values in a line of the processor's cache
BLOCK = 256  # values that a loop takes between requests: LLVM vectorises no loop that makes one
AHEAD = 4 * BLOCK


@compiled
def block_of(kernel: np.ndarray, row: int, start: int, guess: int) -> tuple[np.uint64, np.uint64]:
    """The ends of a row's block at `start`.

    It also asks for the values that come a little later. Near the row's end, those are the first
    of `guess`, the row that is likely to be read next.
    """
    width = len(kernel)
    if width > AHEAD:  # or else the whole matrix stays in the cache
        for first in range(start + AHEAD if start else 0, start + AHEAD + BLOCK, BLOCK):
            at = row * width + first if first < width else (guess - 1) * width + first
            for line in range(0, BLOCK, LINE):
                _request(kernel, at + line)  # harmless past the end, as nothing is read
    # Unsigned places need no check for counting from the end.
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
