"""What a run needs of its process: the jobs' environment, and a folder free of stale locks."""

import fcntl
import hashlib
import os
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import bagwise

STATE = Path(".snakemake")
LIBRARY, WORKFLOW = Path(bagwise.__file__).parent, Path(__file__).parents[2]


def export_environment(config: Mapping[str, Any]) -> None:
    """Make `python` in a job this Python, whether or not its environment is active."""
    for name, folder in {"PATH": Path(sys.executable).parent, "PYTHONPATH": WORKFLOW}.items():
        folders = dict.fromkeys([str(folder), *os.environ.get(name, "").split(os.pathsep)])
        os.environ[name] = os.pathsep.join(filter(None, folders))
    os.environ["BAGWISE_SOURCES"] = ",".join(config["sources"])
    os.environ["BAGWISE_DATA_DIR"] = str(Path(config["data_dir"]).expanduser())


def package_folder() -> Path:
    """A folder from which a conda environment can import this bagwise, and nothing else of ours."""
    folder, package = STATE.resolve() / "python", LIBRARY.resolve()
    folder /= hashlib.sha256(bytes(package)).hexdigest()[:12]
    folder.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError):
        (folder / "bagwise").symlink_to(package)
    return folder


def clear_stale_lock() -> None:
    """Remove the lock that a killed Snakemake leaves, so that the same command resumes.

    Each run holds a shared lock of the operating system, which ends with its process. Whoever can
    take it alone knows that no run is alive. Some cluster file systems have no such locks; there
    Snakemake's lock stays, and `snakemake --unlock` removes it.
    """
    with suppress(OSError):
        STATE.mkdir(exist_ok=True)
        descriptor = os.open(STATE / "alive", os.O_RDWR | os.O_CREAT)
        with suppress(BlockingIOError):
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            for lock in STATE.glob("locks/*.lock"):
                lock.unlink()
        fcntl.flock(descriptor, fcntl.LOCK_SH)
