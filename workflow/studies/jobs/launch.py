"""What every job gets from the run that starts it."""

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
# What the smallest fit asks for: Python, the data and Numba's compiler, and a quarter more.
LEAST_MEGABYTES, LEAST_MINUTES = 900, 5
SNAKEMAKE_MEGABYTES = 750  # the same for the two Snakemake processes inside a cluster job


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
