"""A digest of the code that a job runs. It is a setting of the job, so an edit reruns it."""

import hashlib
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from pkgutil import resolve_name

import grimp


@cache
def digest(function: str, estimator: str | None = None) -> str:
    """Of a function of `studies`, an estimator that it fits, and all that they import in turn."""
    modules = {f"studies.{function.rpartition('.')[0]}"}
    if estimator:
        modules.add(resolve_name(estimator).__module__)
    graph = _graph("bagwise", "studies")
    ours = modules & graph.modules
    files = {_file_of(name) for name in modules.union(*map(graph.find_upstream_modules, ours))}
    return hashlib.sha256(b"\0".join(sorted(map(Path.read_bytes, files)))).hexdigest()[:16]


@cache
def _graph(*packages: str) -> grimp.ImportGraph:
    return grimp.build_graph(*packages, cache_dir=None)


def _file_of(module: str) -> Path:
    return Path(getattr(find_spec(module), "origin", ""))
