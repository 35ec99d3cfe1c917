"""Copy finished studies to results/reference/: `python -m studies.reference [ARGS]`.

The arguments are those that Snakemake was run with, such as `--configfile`.
"""

import json
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

RESULTS = Path("results")


def main(arguments: Sequence[str]) -> None:
    records = sorted(RESULTS.glob("*/provenance.json"))
    if not records:
        sys.exit("No study has finished. Run `make` first.")
    stale = [record.parent.name for record in records if not _is_current(record, arguments)]
    for record in records:
        if record.parent.name not in stale:
            _copy(record)
    if stale:
        sys.exit(f"Not copied, as Snakemake has work left for them: {', '.join(stale)}.")


def _is_current(record: Path, arguments: Sequence[str]) -> bool:
    command = [sys.executable, "-m", "snakemake", record.parent.name, "--dry-run", *arguments]
    run = subprocess.run(command, capture_output=True, text=True)
    return "Nothing to be done" in run.stdout + run.stderr


def _copy(record: Path) -> None:
    target = RESULTS / "reference" / record.parent.name
    shutil.rmtree(target, ignore_errors=True)
    target.mkdir(parents=True)
    for name in [*json.loads(record.read_text(encoding="utf-8"))["files"], record.name]:
        shutil.copyfile(record.parent / name, target / name)
    print(f"Copied {record.parent} to {target}")


if __name__ == "__main__":
    main(sys.argv[1:])
