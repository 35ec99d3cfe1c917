"""What a job ran on and what it used."""

import json
import platform
import resource
import sys
import time
from importlib.metadata import version
from pathlib import Path
from typing import Any

import psutil

PACKAGES = ("numba", "numpy", "pandas", "scikit-learn", "scipy")


def write_record(path: Path, *packages: str, **content: Any) -> None:
    """A job's findings, and for the provenance what it ran on and used."""
    versions = {package: version(package) for package in (*PACKAGES, *packages)}
    job = {
        "processor": processor(),
        "versions": {"python": platform.python_version(), **versions},
        "cpu_seconds": time.process_time(),
        "wall_seconds": time.time() - psutil.Process().create_time(),
        "peak_megabytes": peak_megabytes(),
    }
    path.write_text(json.dumps({**content, "job": job}))


def peak_megabytes() -> float:
    # Linux's getrusage counts the peak of the parent before the fork as well.
    if peak := _field("/proc/self/status", "VmHWM"):
        return int(peak.split()[0]) * 1024 / 1e6
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6


def processor() -> str:
    return _field("/proc/cpuinfo", "model name") or platform.processor() or platform.machine()


def _field(file: str, name: str) -> str | None:
    lines = Path(file).read_text().splitlines() if Path(file).exists() else []
    return next((line.partition(":")[2].strip() for line in lines if line.startswith(name)), None)
