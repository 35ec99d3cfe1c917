"""What import-linter cannot see."""

import ast

from workspace import ROOT

LIBRARY = ROOT / "src/bagwise"


def private_names(path):
    """The private names that a file defines, and those that it takes from something else."""
    defined, used = set(), set()
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            defined.add(node.name)
        elif isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Store):
            defined.add(getattr(node, "id", None) or node.attr)
        elif isinstance(node, ast.Attribute):
            used.add(node.attr)
        elif isinstance(node, ast.ImportFrom) and node.module.startswith(("bagwise", "studies")):
            used.update(alias.name for alias in node.names)
    return [{name for name in names if name[0] == "_" != name[-1]} for names in (defined, used)]


def test_no_package_uses_anothers_private_names():
    files = [*LIBRARY.rglob("*.py"), *ROOT.glob("workflow/**/*.py"), *ROOT.glob("benchmarks/*.py")]
    names = {path: private_names(path) for path in files}
    ours = set().union(*(defined for defined, _ in names.values()))
    ours -= {"_solve", "_replace"}  # a user's, in the adapter; a named tuple's
    for path, (_, used) in names.items():
        own = set().union(*(names[other][0] for other in files if other.parent == path.parent))
        assert not (used & ours) - own, path


def test_the_top_of_the_library_stays_small():
    """A stub that keeps a released name does not count."""
    assert sum(b" import *" not in path.read_bytes() for path in LIBRARY.glob("*.py")) <= 12
