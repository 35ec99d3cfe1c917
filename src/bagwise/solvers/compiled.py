"""How inner loops are compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import numba

Function = TypeVar("Function", bound=Callable[..., object])
ANY_ORDER = {"fastmath": {"reassoc", "contract"}}


def compiled(function: Function, **options: Any) -> Function:
    """Compile with Numba, and keep the machine code on disk if there is a place for it.

    There is no fast-math, so a loop rounds the same way whatever the processor's vector width.
    NumPy's error model drops the check for division by zero, which would block vectorising.
    """
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    dispatcher: Any = numba.njit(**options)(function)
    # It goes without the cache if no folder can be written or no source read, and if a later Numba
    # lacks the private names that the cache is built on.
    with suppress(RuntimeError, OSError, ImportError, AttributeError):
        from bagwise.solvers.code_cache import Cache

        dispatcher._cache = Cache(function)
    return dispatcher


def reordered(function: Function) -> Function:
    """The same, but sums may be taken in any order, as in BLAS. That lets them be vectorised."""
    return compiled(function, **ANY_ORDER)


def in_place(function: Function, **options: Any) -> Function:
    """`compiled`, for a function that neither makes an array nor returns one.

    It does not count references to its arguments, which can take longer than a short loop does.
    """
    if hasattr(numba.core.cpu.CPUTargetOptions, "_nrt"):
        options["_nrt"] = False
    return compiled(function, **options)


def inlined(function: Function) -> Function:
    """For a step of an `in_place` loop. It is compiled as a part of the loop, so a call is free."""
    return in_place(function, inline="always")


def reordered_in_place(function: Function) -> Function:
    return in_place(function, **ANY_ORDER)
