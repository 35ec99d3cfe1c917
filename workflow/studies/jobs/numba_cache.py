"""A cache of compiled code that any number of jobs can share.

Numba updates its cache as two files with no lock, so jobs that compile at the same time can pair
one job's index with another's code. Here each job works on a private copy. A job that compiled
something new publishes its copy by one atomic rename, and nothing published is ever changed.
"""

import hashlib
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from llvmlite.binding import get_host_cpu_features, get_host_cpu_name

from studies.jobs.launch import LIBRARY

VARIABLE = "NUMBA_CACHE_DIR"
DEFAULT_ROOT = ".snakemake/numba"


@contextmanager
def private_numba_cache() -> Iterator[None]:
    """Point Numba at a private cache. Enter this before Numba is imported."""
    shared = Path(os.environ.get(VARIABLE) or DEFAULT_ROOT) / _key()
    with TemporaryDirectory(prefix="bagwise-numba-") as private:
        snapshots = sorted(shared.glob("[0-9]*"))
        if snapshots:
            shutil.copytree(snapshots[-1], private, dirs_exist_ok=True)
        before = _count(private)
        os.environ[VARIABLE] = private
        yield
        if (after := _count(private)) > before:
            # If another job published as much first, the rename fails and theirs stands.
            with suppress(OSError):
                shared.mkdir(parents=True, exist_ok=True)
                with TemporaryDirectory(prefix=".partial-", dir=shared) as staging:
                    shutil.copytree(private, Path(staging) / "cache").rename(shared / f"{after:05}")


def _count(folder: str) -> int:
    return sum(1 for _ in Path(folder).rglob("*.nbc"))


def _key() -> str:
    """A digest of all that would make Numba compile again."""
    facts = [sys.version, version("numba"), get_host_cpu_name(), get_host_cpu_features().flatten()]
    for path in sorted(LIBRARY.rglob("*.py")):
        if "solvers.compiled import" in (code := path.read_text(encoding="utf-8")):
            facts += [str(path), str(path.stat().st_mtime_ns), code]
    return hashlib.sha256("\n".join(facts).encode()).hexdigest()[:16]
