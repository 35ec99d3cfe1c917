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
def block_of(values: np.ndarray, start: int) -> tuple[np.uint64, np.uint64]:
    """The ends of the block at `start`. It also asks for the values that come a little later."""
    first, last = start + AHEAD if start else 0, min(start + AHEAD + BLOCK, len(values))
    for place in range(first, last, LINE):
        _request(values, place)
    # Unsigned places need no check for counting from the end.
    return np.uint64(start), np.uint64(min(start + BLOCK, len(values)))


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
