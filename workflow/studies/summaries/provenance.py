"""Where a study's results came from: code, versions, data, machine and cost."""

import json
import subprocess
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from studies.jobs.launch import LIBRARY


def write_provenance(
    *,
    records: Sequence[Path],
    results: Sequence[Path],
    config: Mapping[str, Any],
    versions: Mapping[str, str],
    own_methods: Mapping[str, Mapping[str, str]],
    provenance: Path,
) -> None:
    """`records` are those of the data sets and of the costly jobs.

    `own_methods` has, for each method that is not ours, the digest of each of its modules.
    """
    read = {path: json.loads(path.read_text()) for path in records}
    jobs = [record["job"] for record in read.values() if "job" in record]
    for package in jobs[0]["versions"]:
        used = sorted({job["versions"][package] for job in jobs})
        versions = {**versions, package: ", ".join(used)}
    facts = {
        "finished": datetime.now(UTC).isoformat(timespec="seconds"),
        **_commit(),
        "versions": versions,
        "data": {
            path.stem: {key: record[key] for key in ("source", "fingerprint")}
            for path, record in read.items()
            if "source" in record
        },
        **({"own_methods": own_methods} if own_methods else {}),
        "processor": ", ".join(sorted({job["processor"] for job in jobs})),
        "jobs": len(jobs),
        "core_minutes": round(sum(job["cpu_seconds"] for job in jobs) / 60, 2),
        "longest_job_seconds": round(max(job["wall_seconds"] for job in jobs), 1),
        "peak_megabytes": round(max(job["peak_megabytes"] for job in jobs)),
        "config": config,
        "files": [path.name for path in results],
    }
    text = json.dumps(facts, indent=2, ensure_ascii=False)
    provenance.write_text(text + "\n", encoding="utf-8")


def _commit() -> dict[str, Any]:
    """The commit that the package runs from. An installed copy has only its version."""

    def git(*arguments: str) -> str:
        command = ["git", "-C", str(LIBRARY), *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()

    try:
        git("ls-files", "--error-unmatch", "__init__.py")
        changes = git("status", "--porcelain", "--", ".", ":/workflow", ":/Snakefile")
        return {"commit": git("rev-parse", "HEAD"), "uncommitted_changes": bool(changes)}
    except (OSError, subprocess.CalledProcessError):
        return {"commit": None, "uncommitted_changes": None}
