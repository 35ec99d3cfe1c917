"""Sharing long work among as many threads as BLAS may use, so that one setting limits both."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

from bagwise._support.progress import tracked

Item = TypeVar("Item")
Result = TypeVar("Result")

LONG = 65_536  # rows; fewer do not repay starting the threads


def pieces(length: int, size: int) -> list[slice]:
    """They do not depend on the number of threads, and so no sum over them does."""
    return [slice(start, start + size) for start in range(0, length, size)]


def shared(
    work: Callable[[Item], Result], items: Sequence[Item], n_rows: int, task: str = ""
) -> list[Result]:
    """The result for each item, where all the work is on `n_rows` rows. A `task` shows progress."""
    steps = tracked(task, items) if task else items
    n_threads = max([1, *(own["num_threads"] for own in _pools().info())]) if n_rows > LONG else 1
    if min(n_threads, len(items)) <= 1:
        return list(map(work, steps))
    with _pools().limit(limits=1), ThreadPoolExecutor(n_threads) as pool:
        results = pool.map(work, items)
        return [next(results) for _ in steps]


@cache
def _pools() -> ThreadpoolController:
    """threadpoolctl cannot see Apple's BLAS, Accelerate. There OpenMP's limit stands in for it."""
    pools = ThreadpoolController()
    blas = pools.select(user_api="blas")
    return blas if blas.info() else pools
