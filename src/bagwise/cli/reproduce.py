"""`bagwise reproduce`: the packaged workflow in a user's folder."""

import os
import sys
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from bagwise.cli.layout import lay_out
from bagwise.cli.messages import fail, warn

# Options that say how many jobs to run, or where.
PARALLELISM = ("-c", "--cores", "-j", "--jobs", "--profile", "--workflow-profile", "--executor")
CONFIG_FILES = ("--configfile", "--configfiles")


def run(folder: Path, arguments: Sequence[str]) -> None:
    if sys.platform == "win32":
        fail("`reproduce` runs on Linux and macOS. On Windows, use WSL.")
    if not find_spec("snakemake"):
        fail(
            "`reproduce` needs Snakemake. Install bagwise again with its extra: bagwise[workflow]."
        )
    try:
        kept = lay_out(folder)
    except OSError as error:
        fail(f"The workflow cannot be copied into {folder}: {error.strerror}.")
    for path in kept:
        warn(f"{path.with_suffix('')} differed from this release's. It is kept as {path.name}.")
    arguments = _with_absolute_config_files(arguments)
    chosen = any(argument.startswith(PARALLELISM) for argument in arguments)
    if not chosen and "SNAKEMAKE_PROFILE" not in os.environ:
        arguments += ["--cores", "all"]
    if os.environ.get("BAGWISE_PROGRESS", "1") == "1" and "--logger" not in arguments:
        arguments += ["--logger", "bagwise"]
    os.chdir(folder)
    os.execv(sys.executable, [sys.executable, "-m", "snakemake", *arguments])


def _with_absolute_config_files(arguments: Sequence[str]) -> list[str]:
    """Make each --configfile absolute if it exists in the current directory.

    Snakemake looks for any other in the study's folder.
    """
    result, option = [], ""
    for argument in arguments:
        if argument.startswith("-"):
            option, equals, value = argument.partition("=")
            prefix = option + equals
        else:
            prefix, value = "", argument
        is_here = option in CONFIG_FILES and Path(value).is_file()
        result.append(prefix + str(Path(value).resolve()) if is_here else argument)
    return result
