"""Checking config.yaml, so that a mistake is a clear error before any job starts."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml
from jsonschema import Draft202012Validator, ValidationError, validators

from bagwise.selection import BagSearchCV
from bagwise.studies.errors import StudyError
from bagwise.studies.recipes import build
from bagwise.studies.registry import studies_in
from bagwise.studies.study import unknown

SOURCES = ("folder", "openml", "uci", "package", "github")
# YAML 1.1 reads 1e-5 as text, because it has no dot.
EXPONENT_FORM = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+")

# JSON Schema takes 8.0 for an integer, but it would name another file than 8 does.
Validator = validators.extend(
    Draft202012Validator,
    type_checker=Draft202012Validator.TYPE_CHECKER.redefine(
        "integer", lambda _, value: type(value) is int
    ),
)


def checked_config(config: Mapping[str, Any], schema: Path) -> dict[str, Any]:
    """The configuration with its defaults and the environment's overrides, or a StudyError."""
    config = {"sources": list(SOURCES), "data_dir": "data", **config}
    if "methods" in config:
        config["methods"] = _with_numbers(config["methods"])
    validator = Validator(yaml.safe_load(schema.read_text(encoding="utf-8")))
    problems = [line for error in validator.iter_errors(config) for line in _explain(error)]
    if not problems:
        problems += _method_problems(config["methods"])
        for study in studies_in(config).values():
            problems += study.problems()
    if chosen := os.environ.get("BAGWISE_SOURCES", "").strip():
        config["sources"] = [source.strip() for source in chosen.split(",")]
        problems += unknown("BAGWISE_SOURCES", "source", config["sources"], SOURCES)
    config["data_dir"] = os.environ.get("BAGWISE_DATA_DIR") or config["data_dir"]
    if problems:
        raise StudyError(
            "\n  ".join(["The configuration cannot be used:", *dict.fromkeys(problems)])
        )
    return config


def _with_numbers(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _with_numbers(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_numbers(item) for item in value]
    return float(value) if isinstance(value, str) and EXPONENT_FORM.fullmatch(value) else value


def _explain(error: ValidationError) -> Iterable[str]:
    place = ".".join(map(str, error.absolute_path)) or "top level"
    if error.validator == "additionalProperties" and isinstance(error.schema, dict):
        return unknown(place, "key", error.instance, error.schema["properties"])
    return [f"{place}: {error.message}"]


def _method_problems(methods: Mapping[str, Any]) -> Iterator[str]:
    for name, recipe in methods.items():
        try:
            model = build(recipe, cv=2, seed=0)
            if not isinstance(model, BagSearchCV):
                model._check_settings()
                for key in {"criterion", "cv"} & {*recipe, *recipe.get("settings", {})}:
                    yield f"methods.{name}: {key!r} has no effect, as the method tunes itself."
                continue
            for key in recipe.get("settings", {}).keys() & model._candidates()[0].keys():
                yield f"methods.{name}.settings: {key!r} is in the grid too. Set it there."
        except (AttributeError, ImportError, TypeError, ValueError) as error:
            yield f"methods.{name}: {error}"
