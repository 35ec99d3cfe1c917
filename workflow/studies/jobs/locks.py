"""Removing the lock that a killed Snakemake leaves, so that the same command resumes.

While a run holds Snakemake's lock it keeps a mark, named after its host, under a lock of the
operating system that ends with its process. On some cluster file systems that lock is seen by one
node only. So a run counts as dead only on its own host, and in any doubt Snakemake's lock stays.
"""

import atexit
import fcntl
import os
import socket
from contextlib import suppress
from pathlib import Path
from tempfile import mkstemp

LOCKS, MARKS = Path(".snakemake/locks"), Path(".snakemake/runs")


def mark_run() -> None:
    """Call it once Snakemake has taken its lock."""
    MARKS.mkdir(exist_ok=True)
    descriptor, name = mkstemp(f"@{socket.gethostname()}", dir=MARKS)
    atexit.register(Path(name).unlink, missing_ok=True)
    with suppress(OSError):  # a file system with no such locks
        fcntl.flock(descriptor, fcntl.LOCK_EX)


def clear_stale_lock() -> list[str]:
    """Return the other hosts on which a run may be alive."""
    marks, locks = list(MARKS.glob("*@*")), list(LOCKS.glob("*.lock"))
    if marks and (not locks or all(map(_is_dead, marks))):
        for path in [*locks, *marks]:
            path.unlink(missing_ok=True)
        return []
    return sorted(set(map(_host, marks)) - {socket.gethostname()})


def _host(mark: Path) -> str:
    return mark.name.partition("@")[2]


def _is_dead(mark: Path) -> bool:
    with suppress(OSError), os.fdopen(os.open(mark, os.O_RDWR)) as file:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return _host(mark) == socket.gethostname()
    return False
