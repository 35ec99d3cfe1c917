"""How inner loops are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., object])
OPTIONS: Any = {"cache": True, "nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def compiled(function: Function) -> Function:
    """Compile with Numba, and keep the machine code on disk for the next process.

    There is no fast-math, so a loop rounds the same way whatever the processor's vector width.
    NumPy's error model drops the check for division by zero, which would block vectorising.
    """
    return cast(Function, numba.njit(**OPTIONS)(function))


def reordered(function: Function) -> Function:
    """The same, but sums may be taken in any order, as in BLAS. That lets them be vectorised."""
    return cast(Function, numba.njit(**OPTIONS, fastmath={"reassoc", "contract"})(function))
