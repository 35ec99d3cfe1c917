"""What the benchmarks share."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

Result = TypeVar("Result")
Verdicts = Iterator[tuple[str, bool]]  # a target with its measured figure, and whether it is met


def timed(work: Callable[[], Result], repeats: int = 1) -> tuple[Result, float]:
    """The result, and the median of the seconds taken."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return result, sorted(seconds)[repeats // 2]


def fetched(name: str) -> Path:
    """A file under results/data/, which the workflow fetches if need be."""
    path = Path("results/data") / name
    if not path.exists():
        subprocess.run([sys.executable, "-m", "snakemake", path, "--cores", "1"], check=True)
    return path
