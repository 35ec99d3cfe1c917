"""What the benchmarks share."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

Result = TypeVar("Result")
Verdicts = Iterator[tuple[str, bool]]  # a target with its measured figure, and whether it is met


def timed(work: Callable[[], Result], repeats: int = 1) -> tuple[Result, float]:
    """The result, and the median of the processor's seconds, which other work hardly moves."""
    seconds = []
    for _ in range(repeats):
        start = time.process_time()
        result = work()
        seconds.append(time.process_time() - start)
    return result, sorted(seconds)[repeats // 2]


def in_a_new_process(work: Callable[..., Result], *arguments: Any) -> Result:
    """On one thread, and with a peak of memory that is its own."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_on_one_thread, work, *arguments).result()


def _on_one_thread(work: Callable[..., Result], *arguments: Any) -> Result:
    with threadpool_limits(1):
        return work(*arguments)


def fetched(name: str) -> Path:
    """A file under results/data/, which the workflow fetches if need be."""
    path = Path("results/data") / name
    if not path.exists():
        subprocess.run([sys.executable, "-m", "snakemake", path, "--cores", "1"], check=True)
    return path
