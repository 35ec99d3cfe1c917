"""What a run needs of its process: the jobs' environment, and a lock on the folder."""

import errno
import fcntl
import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from bagwise.studies.errors import StudyError

STATE = Path(".snakemake")


def export_environment(config: Mapping[str, Any]) -> None:
    """Make `python` in a job this Python, whether or not its environment is active."""
    folder, path = str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)
    if path.split(os.pathsep)[0] != folder:
        os.environ["PATH"] = folder + os.pathsep + path
    os.environ["BAGWISE_SOURCES"] = ",".join(config["sources"])
    os.environ["BAGWISE_DATA_DIR"] = str(Path(config["data_dir"]).expanduser())


def lock_folder() -> None:
    """Refuse a second run here. Unlike Snakemake's own lock, this one ends with a killed process."""
    STATE.mkdir(exist_ok=True)
    descriptor = os.open(STATE / "bagwise.lock", os.O_WRONLY | os.O_CREAT)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        # Some cluster file systems have no locks. Two runs there waste time but spoil nothing.
        if error.errno in (errno.EAGAIN, errno.EACCES):
            raise StudyError("Another run is at work in this folder. Wait, or stop it.") from None
