"""Call one function for a rule: `python -m studies MODULE.FUNCTION JSON -i FILES -o FILES`.

Its keyword arguments are the JSON's settings and the rule's named files, each given as NAME=PATH,
or as NAME[]=PATH in a list. It writes to drafts, so every output appears whole or not at all.
"""

import argparse
import gc
import json
import logging
import os
import sys
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from pkgutil import resolve_name

from bagwise._support.files import written_whole
from bagwise.io.errors import InputError
from studies.errors import StudyError


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m studies", description=__doc__)
    parser.add_argument("function")
    parser.add_argument("settings", type=json.loads)
    parser.add_argument("-i", "--inputs", nargs="*", default=[])
    parser.add_argument("-o", "--outputs", nargs="+", required=True)
    job = parser.parse_args()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("studies").setLevel(logging.INFO)
    sys.path.append(str(Path.cwd()))  # for a user's own method
    os.environ.setdefault("NUMBA_CACHE_DIR", str(Path.cwd() / ".snakemake/numba"))
    try:
        with ExitStack() as stack:
            for file in [*job.inputs, *job.outputs]:
                name, path = file.split("=", 1)
                path = (
                    stack.enter_context(written_whole(Path(path)))
                    if file in job.outputs
                    else Path(path)
                )
                if name.endswith("[]"):
                    job.settings.setdefault(name[:-2], []).append(path)
                else:
                    job.settings[name] = path
            imported(f"studies.{job.function}")(**job.settings)
    except (StudyError, InputError) as error:
        sys.exit(str(error))
    except ModuleNotFoundError as error:
        error.add_note("`make ARGS=STUDY` installs what our studies need: bagwise[workflow].")
        raise


def imported(name: str) -> Callable[..., None]:
    """Keep the garbage collector away from the modules. It would add a third to a job's start."""
    gc.disable()
    function = resolve_name(name)
    gc.freeze()
    gc.enable()
    return function


if __name__ == "__main__":
    main()
