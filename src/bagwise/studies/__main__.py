"""Run one step of a study: `python -m bagwise.studies MODULE.FUNCTION JSON -i IN... -o OUT...`.

The function is called as `function(inputs, outputs, **settings)`. Every rule runs through here,
so every output appears whole or not at all.
"""

import argparse
import json
import logging
import sys
from contextlib import ExitStack
from pathlib import Path
from pkgutil import resolve_name

from bagwise.files import written_whole
from bagwise.studies.errors import StudyError
from bagwise.studies.numba_cache import private_numba_cache


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bagwise.studies", description=__doc__)
    parser.add_argument("step")
    parser.add_argument("settings", type=json.loads)
    parser.add_argument("-i", "--inputs", nargs="*", type=Path, default=[])
    parser.add_argument("-o", "--outputs", nargs="+", type=Path, required=True)
    job = parser.parse_args()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("bagwise").setLevel(logging.INFO)
    try:
        with ExitStack() as stack:
            stack.enter_context(private_numba_cache())
            drafts = [stack.enter_context(written_whole(path)) for path in job.outputs]
            resolve_name(f"bagwise.studies.{job.step}")(job.inputs, drafts, **job.settings)
    except StudyError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
