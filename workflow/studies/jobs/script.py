"""What every script of workflow/scripts/ does around its work."""

import gc
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from bagwise._support.files import written_whole
from bagwise.io.errors import InputError
from studies.errors import StudyError

# New objects between collections. At Python's default, they add a third to the time of the imports.
COLLECTION_THRESHOLD = 100_000


@contextmanager
def job(snakemake: Any) -> Iterator[tuple[SimpleNamespace, SimpleNamespace]]:
    """Send all messages to the rule's log, and yield its named inputs and outputs as paths.

    The outputs are temporary files, which take their places only if the block succeeds. A script
    imports its work inside the block, so that a missing package is logged too.
    """
    with Path(snakemake.log[0]).open("wb") as log:
        os.dup2(log.fileno(), sys.stdout.fileno())
        os.dup2(log.fileno(), sys.stderr.fileno())
    inputs = {name: _paths(files) for name, files in snakemake.input.items()}
    with job_process() as stack:
        outputs = {
            name: stack.enter_context(written_whole(Path(file)))
            for name, file in snakemake.output.items()
        }
        yield SimpleNamespace(**inputs), SimpleNamespace(**outputs)


@contextmanager
def job_process() -> Iterator[ExitStack]:
    """Set the process up for one job. A user's mistake ends it with a message, and no traceback."""
    logging.basicConfig(format="%(message)s")
    logging.getLogger("studies").setLevel(logging.INFO)
    sys.path.append(str(Path.cwd()))  # for a user's own method
    gc.set_threshold(COLLECTION_THRESHOLD)
    try:
        with ExitStack() as stack:
            yield stack
    except (StudyError, InputError) as error:
        sys.exit(str(error))
    except ModuleNotFoundError as error:
        error.add_note("`make ARGS=STUDY` installs what our studies need: bagwise[workflow].")
        raise
    gc.freeze()  # or Python would search every object for cycles as it exits


def _paths(files: str | list[str]) -> Path | list[Path]:
    return Path(files) if isinstance(files, str) else [Path(file) for file in files]
