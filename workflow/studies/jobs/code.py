"""A digest of the code that a job runs. It is a setting of the job, so an edit reruns it."""

import ast
import hashlib
import sys
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec
from pathlib import Path
from pkgutil import resolve_name

import grimp

SCRIPTS = Path(__file__).parents[2] / "scripts"
OURS = frozenset({"bagwise", "studies"})


@cache
def digest(script: str, estimator: str | None = None) -> str:
    """Of a rule's script, an estimator that it fits, and all that they import in turn."""
    paths = {SCRIPTS / script, *_files(script, estimator).values()}
    contents = sorted(path.read_bytes() for path in paths)
    return hashlib.sha256(b"\0".join(contents)).hexdigest()[:16]


def users_digests(estimator: str) -> dict[str, str]:
    """The SHA-256 of each module, but for ours, that a user's method is or imports."""
    files = _files("run-trials.py", estimator)
    return {
        module: hashlib.sha256(files[module].read_bytes()).hexdigest()
        for module in sorted(files)
        if _top(module) not in OURS
    }


def imported_by(script: str) -> set[str]:
    """The modules that a script imports from."""
    tree = ast.parse((SCRIPTS / script).read_bytes())
    return {str(node.module) for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)}


def _files(script: str, estimator: str | None) -> dict[str, Path]:
    modules, packages = imported_by(script), OURS
    if estimator:
        modules.add(resolve_name(estimator).__module__)
        if not estimator.startswith("bagwise."):
            modules |= _parents(estimator.replace(":", ".")) & sys.modules.keys()
            packages = _with_users_packages(OURS, modules)
    graph = _graph(packages)
    reached = modules.union(*map(graph.find_upstream_modules, modules & graph.modules))
    while (
        outer := {p for m in reached if _top(m) in packages - OURS for p in _parents(m)} - reached
    ):
        reached = reached.union(outer, *map(graph.find_upstream_modules, outer & graph.modules))
    if any(
        "bagwise" in graph.find_modules_directly_imported_by(name)
        for name in reached & graph.modules
        if _top(name) not in OURS
    ):
        reached |= graph.find_descendants("bagwise")  # its lazy names could be any part of it
    paths = {name: _file_of(name) for name in reached if _top(name) in packages or name in modules}
    return {name: path for name, path in paths.items() if path.is_file()}


def _with_users_packages(packages: frozenset[str], imported: set[str]) -> frozenset[str]:
    """Add each package or module that is not installed, and then those that it imports."""
    while new := {top for top in map(_top, imported) if top not in packages and _is_users(top)}:
        packages |= new
        imported = _graph(packages).modules
    return packages


@cache
def _is_users(package: str) -> bool:
    spec = find_spec(package) if package not in sys.stdlib_module_names | {"__main__"} else None
    places = spec and (spec.submodule_search_locations or [str(spec.origin)])
    return any(not {"site-packages", "dist-packages"} & set(Path(p).parts) for p in places or [])


@cache
def _graph(packages: frozenset[str]) -> grimp.ImportGraph:
    return grimp.build_graph(*packages, include_external_packages=True, cache_dir=None)


def _parents(name: str) -> set[str]:
    """The packages whose __init__.py runs when this name is imported."""
    return {name[:at] for at, character in enumerate(name) if character == "."}


def _top(module: str) -> str:
    return module.partition(".")[0]


def _file_of(module: str) -> Path:
    return Path(getattr(_spec_of(module), "origin", None) or "")


def _spec_of(module: str) -> ModuleSpec | None:
    """Like `find_spec`, but it imports no parent package, since one may need PyTorch."""
    parent, _, name = module.rpartition(".")
    if not parent or module in sys.modules:
        return find_spec(module)
    folders = getattr(_spec_of(parent), "submodule_search_locations", None)
    return PathFinder.find_spec(name, list(folders or []))
