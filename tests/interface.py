"""The public interface as plain data. `python tests/interface.py` prints it, to pin a release."""

import inspect
import json
import re
from pathlib import Path
from pkgutil import resolve_name
from typing import get_args

from typer.main import get_command

import bagwise
from bagwise.cli.app import app

ROOT = Path(__file__).parents[1]


def signature(function):
    return [
        [each.name, each.kind.name, None if each.default is each.empty else repr(each.default)]
        for each in inspect.signature(function).parameters.values()
    ]


def describe(name):
    """Where a function or a class lives, its arguments, and those of its own public methods."""
    found = resolve_name(name)
    members = inspect.getmembers(found, inspect.isfunction) if inspect.isclass(found) else []
    methods = {
        key: signature(method)
        for key, method in members
        if method.__module__.startswith("bagwise") and (key[0] != "_" or key == "__call__")
    }
    return {"module": found.__module__, "arguments": signature(found), "methods": methods}


def choices(hint):
    """The values of a Literal, however deep in a type it is."""
    return (
        [hint] if isinstance(hint, str) else [c for part in get_args(hint) for c in choices(part)]
    )


def commands():
    """For each command, its arguments and flags, with their defaults and choices."""
    root = get_command(app)
    return {
        name: {
            flag: {
                "required": option.required,
                "default": None if option.required else option.default,
                "choices": choices(parameters[option.name].annotation),
            }
            for parameters in [inspect.signature(command.callback).parameters]
            for option in command.params
            for flag in option.opts
        }
        for name, command in {"": root, **root.commands}.items()
    }


def documented_names():
    """Those in `__all__`, and the dotted names in the docs and config.yaml."""
    pages = [ROOT / "README.md", ROOT / "config.yaml", *ROOT.glob("docs/**/*.md")]
    text = "".join(page.read_text(encoding="utf-8") for page in pages)
    dotted = re.findall(r"\bbagwise\.(\w[\w.]*\w)|`(bounds\.\w+_\w+)`", text)
    names = {*bagwise.__all__, *map("".join, dotted)} - {"__all__", "methods.mine.Mine"}
    names = {name for name in names if name.split(".")[0] != "torch"}  # tests/torch/ pins those
    return sorted(f"bagwise.{name}" for name in names)


if __name__ == "__main__":
    names = {name: describe(name) for name in documented_names()}
    text = json.dumps({"names": names, "commands": commands()}, indent=1)
    print(re.sub(r"\[\s+(\"[^][]*?)\s+\]", lambda row: f"[{' '.join(row[1].split())}]", text))
