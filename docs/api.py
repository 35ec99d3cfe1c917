"""Print docs/reference/api.md from the docstrings: `make api`."""

import ast
import inspect
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path

import bagwise

INTRODUCTION = """# API reference

This page lists every public name of `bagwise` and `bagwise.torch`. `make api` writes it from the
docstrings. [The library's guide](../guides/python-library.md) shows how the parts fit together.
"""
SECTION_HEADING = re.compile(r"^(\w[\w ]*)\n-{3,}\n", re.MULTILINE)
# In these sections of a NumPy-style docstring, each unindented line names an item.
LISTS = {"Parameters", "Attributes", "Returns", "Yields", "Raises", "See Also"}


def page() -> str:
    torch_nodes = _public_torch_nodes()
    parts = [INTRODUCTION, _contents("bagwise", bagwise.__all__)]
    parts.append(_contents("bagwise.torch", list(torch_nodes)))
    parts.extend(_library_entries())
    parts.extend(_torch_entry(name, node) for name, node in torch_nodes.items())
    return "\n".join(parts)


def _contents(module: str, names: list[str]) -> str:
    return f"In `{module}`: " + ", ".join(f"[`{name}`](#{name.lower()})" for name in names) + ".\n"


def _library_entries() -> Iterator[str]:
    """A method that several classes share is described under the first of them."""
    first_owner: dict[object, str] = {}
    for name in bagwise.__all__:
        public = getattr(bagwise, name)
        yield _entry("##", name, _arguments(public), inspect.getdoc(public))
        own, shared = [], []
        for key, method in inspect.getmembers(public, inspect.isfunction):
            if key[0] == "_" or not method.__module__.startswith("bagwise") or not method.__doc__:
                continue
            owner = first_owner.setdefault(method, name)
            if owner == name:
                own.append(_entry("###", f"{name}.{key}", _arguments(method), method.__doc__))
            else:
                shared.append(f"[`{key}`](#{owner.lower()}{key})")
        if shared:
            yield f"**Methods shared with other estimators:** {', '.join(shared)}.\n"
        yield from own


def _arguments(function: object) -> str:
    assert callable(function)
    parameters = inspect.signature(function).parameters.values()
    bare = [each.replace(annotation=each.empty) for each in parameters if each.name != "self"]
    return str(inspect.Signature(bare))[1:-1]


def _public_torch_nodes() -> dict[str, ast.FunctionDef | ast.ClassDef]:
    """Read bagwise.torch from its source, so that the page can be written without PyTorch."""
    nodes, public = {}, []
    for path in (Path(bagwise.__file__).parent / "torch").glob("*.py"):
        for node in ast.parse(path.read_text(encoding="utf-8")).body:
            if isinstance(node, ast.FunctionDef | ast.ClassDef):
                nodes[node.name] = node
            elif path.name == "__init__.py" and ast.unparse(node).startswith("__all__ ="):
                public = ast.literal_eval(node.value)
    return {name: nodes[name] for name in public}


def _torch_entry(name: str, node: ast.FunctionDef | ast.ClassDef) -> str:
    function = node
    if isinstance(node, ast.ClassDef):
        function = next(each for each in node.body if getattr(each, "name", "") == "__init__")
    for argument in [*function.args.args, *function.args.kwonlyargs]:
        argument.annotation = None
    arguments = ast.unparse(function.args).removeprefix("self, ")
    return _entry("##", name, arguments, ast.get_docstring(node), prefix="bagwise.torch.")


def _entry(level: str, name: str, arguments: str, docstring: str, prefix: str = "") -> str:
    call = textwrap.fill(f"{prefix}{name}({arguments})", 88, subsequent_indent="    ")
    summary, *sections = SECTION_HEADING.split(inspect.cleandoc(docstring))
    parts = [f"{level} {name}", f"```text\n{call}\n```", _prose(summary)]
    for heading, body in zip(sections[::2], sections[1::2], strict=True):
        parts += [f"**{heading}**", _items(body) if heading in LISTS else _prose(body)]
    return "\n\n".join(parts) + "\n"


def _prose(text: str) -> str:
    """Indented paragraphs, which hold formulas or examples, keep their layout."""
    paragraphs = []
    for paragraph in text.strip("\n").split("\n\n"):
        if paragraph.startswith(("    ", ">>>")):
            paragraphs.append(f"```text\n{textwrap.dedent(paragraph)}\n```")
        else:
            paragraphs.append(_escaped(paragraph))
    return "\n\n".join(paragraphs)


def _items(section: str) -> str:
    """A list item for each description. Names that stand directly above it share it."""
    items = []
    for heads, description in re.findall(r"((?:^\S.*\n)+)((?:^ .*\n|^\n)*)", section + "\n", re.M):
        lines = [_head(head) for head in heads.splitlines()]
        if description.strip():
            lines.append(re.sub(r"\n\s*", "\n  ", description.strip()))
        items.append("- " + _escaped("<br>\n  ".join(lines)))
    return "\n".join(items)


def _head(line: str) -> str:
    names, _, kind = line.partition(" : ")
    return f"`{names}`: {kind}" if kind else f"`{names}`"


def _escaped(text: str) -> str:
    """Escape what Markdown would take for markup, except between backticks."""
    pieces = text.split("`")
    pieces[::2] = [re.sub(r"[*$]|(?<!\w)_", r"\\\g<0>", piece) for piece in pieces[::2]]
    return "`".join(pieces)


if __name__ == "__main__":
    print(page(), end="")
