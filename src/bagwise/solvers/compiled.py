"""How inner loops are compiled."""

from collections.abc import Callable
from typing import TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., object])


def compiled(function: Function) -> Function:
    """Compile with Numba, and keep the machine code on disk for the next process.

    There is no fast-math, so a loop rounds the same way whatever the processor's vector width.
    NumPy's error model drops the check for division by zero, which would block vectorising.
    """
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))
