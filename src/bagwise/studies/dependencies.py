"""The source files that a job runs. They are its inputs, so an edit reruns what it touches."""

import ast
from functools import cache
from importlib.util import find_spec
from pathlib import Path

PACKAGE = Path(__file__).parents[1]


def source_files(*modules: str) -> list[str]:
    """The modules' files, and those of every bagwise module that they import in turn."""
    files: set[Path] = set()
    waiting = [path for module in modules if (path := _file_of(module))]
    while waiting:
        if (path := waiting.pop()) not in files:
            files.add(path)
            waiting += _imports(path)
    here = Path.cwd()
    return sorted(str(p.relative_to(here) if p.is_relative_to(here) else p) for p in files)


def _file_of(module: str) -> Path | None:
    """None for a package, whose __init__.py only lists names, and for what is no module."""
    package, *parts = module.split(".")
    if package == "bagwise":
        path = PACKAGE.joinpath(*parts).with_suffix(".py")
        return path if path.is_file() else None
    spec = find_spec(module)
    return Path(spec.origin) if spec and spec.origin else None


@cache
def _imports(path: Path) -> list[Path]:
    names = []
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module:
            names += [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
    return [file for name in names if name.startswith("bagwise.") and (file := _file_of(name))]
