"""Call a job's function by hand: `python -m studies MODULE.FUNCTION JSON -i FILES -o FILES`.

The rules run workflow/scripts/ instead. This command stays because release 0.2 documented it.
The function's keyword arguments are the JSON's settings and the files, each given as NAME=PATH, or
as NAME[]=PATH in a list.
"""

import argparse
import json
from pathlib import Path
from pkgutil import resolve_name

from bagwise._support.files import written_whole
from studies.jobs.script import job_process


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m studies", description=__doc__)
    parser.add_argument("function")
    parser.add_argument("settings", type=json.loads)
    parser.add_argument("-i", "--inputs", nargs="*", default=[])
    parser.add_argument("-o", "--outputs", nargs="+", required=True)
    job = parser.parse_args()
    with job_process() as stack:
        for file in [*job.inputs, *job.outputs]:
            name, _, text = file.partition("=")
            path = Path(text)
            if file in job.outputs:
                path = stack.enter_context(written_whole(path))
            if name.endswith("[]"):
                job.settings.setdefault(name[:-2], []).append(path)
            else:
                job.settings[name] = path
        resolve_name(f"studies.{job.function}")(**job.settings)


if __name__ == "__main__":
    main()
