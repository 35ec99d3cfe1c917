"""Where a study's results came from: code, versions, data, machine and cost."""

import json
import subprocess
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

PACKAGE = Path(__file__).parents[1]


def write_provenance(
    inputs: Sequence[Path],
    outputs: Sequence[Path],
    *,
    config: Mapping[str, Any],
    versions: Mapping[str, str],
    files: Sequence[str],
) -> None:
    """`inputs` are the records of the data sets and of the trial jobs."""
    records = {path: json.loads(path.read_text()) for path in inputs}
    jobs = [record["job"] for record in records.values() if "job" in record]
    for package in jobs[0]["versions"]:
        used = sorted({job["versions"][package] for job in jobs})
        versions = {**versions, package: ", ".join(used)}
    provenance = {
        "finished": datetime.now(UTC).isoformat(timespec="seconds"),
        **_commit(),
        "versions": versions,
        "data": {path.stem: record for path, record in records.items() if "source" in record},
        "processor": ", ".join(sorted({job["processor"] for job in jobs})),
        "jobs": len(jobs),
        "core_minutes": round(sum(job["cpu_seconds"] for job in jobs) / 60, 2),
        "longest_job_seconds": round(max(job["wall_seconds"] for job in jobs), 1),
        "peak_megabytes": round(max(job["peak_megabytes"] for job in jobs)),
        "config": config,
        "files": files,
    }
    text = json.dumps(provenance, indent=2, ensure_ascii=False)
    outputs[0].write_text(text + "\n", encoding="utf-8")


def _commit() -> dict[str, Any]:
    """The commit that the package runs from. An installed copy has only its version."""

    def git(*arguments: str) -> str:
        command = ["git", "-C", str(PACKAGE), *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()

    try:
        git("ls-files", "--error-unmatch", "__init__.py")
        changes = git("status", "--porcelain", "--", ".")
        return {"commit": git("rev-parse", "HEAD"), "uncommitted_changes": bool(changes)}
    except (OSError, subprocess.CalledProcessError):
        return {"commit": None, "uncommitted_changes": None}
