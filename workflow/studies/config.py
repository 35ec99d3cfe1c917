"""Checking config.yaml, so that a mistake is a clear error before any job starts."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml
from jsonschema import Draft202012Validator, ValidationError, validators

from studies.datasets.catalogue import CATALOGUE, GIVEN_DESIGNS
from studies.errors import StudyError
from studies.registry import STUDY_TYPES, studies_in
from studies.study import unknown

SCHEMA = Path(__file__).parents[1] / "schemas/config.schema.yaml"
FOLDERS = ("reference", "trials", "data", "pages", "jobs", "checks", "mil_trials")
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


def checked_config(config: Mapping[str, Any], *, thorough: bool = True) -> dict[str, Any]:
    """The configuration with its defaults and the environment's overrides, or a StudyError.

    A cluster job need not be `thorough`, since the run that started it was.
    """
    config = {"sources": list(SOURCES), "data_dir": "data", **config}
    if "methods" in config:
        config["methods"] = _with_numbers(config["methods"])
    validator = Validator(yaml.safe_load(SCHEMA.read_text(encoding="utf-8")))
    problems = [line for error in validator.iter_errors(config) for line in _explain(error)]
    problems = problems or list(_taken_names(config))
    if thorough and not problems:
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


def _taken_names(config: Mapping[str, Any]) -> Iterator[str]:
    for block, taken, owner in [
        ("datasets", tuple(CATALOGUE), "a built-in data set"),
        ("designs", tuple(GIVEN_DESIGNS), "a built-in design"),
        ("studies", STUDY_TYPES.keys() - {"demographic", "survey", "images"}, "a built-in study"),
        ("studies", FOLDERS, "a folder of results/"),
    ]:
        for name in config.get(block, {}):
            if name.lower() in taken:  # some file systems ignore letter case
                yield f"{block}.{name}: the name is taken by {owner}. Choose another."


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
    if error.validator == "oneOf" and isinstance(error.schema, dict):
        return [f"{place}: {error.schema['description']}"]
    return [f"{place}: {error.message}"]


def _method_problems(methods: Mapping[str, Any]) -> Iterator[str]:
    from bagwise.methods.paths import configured  # slow to import
    from bagwise.selection import BagSearchCV, candidates_of
    from studies.trials.plain import PlainSearch
    from studies.trials.recipes import build

    for name, recipe in methods.items():
        try:
            model = build(recipe, cv=2, seed=0)
            if isinstance(model, PlainSearch):
                needs_bags = recipe.get("target", "bag_shares") == "bag_shares"
                yield from (f"methods.{name}: {problem}" for problem in model.problems(needs_bags))
                continue
            if not isinstance(model, BagSearchCV):
                configured(model, {})
                for key in {"criterion", "cv"} & {*recipe, *recipe.get("settings", {})}:
                    yield f"methods.{name}: {key!r} has no effect, as the method tunes itself."
                continue
            for key in recipe.get("settings", {}).keys() & candidates_of(model)[0].keys():
                yield f"methods.{name}.settings: {key!r} is in the grid too. Set it there."
        except Exception as error:  # a user's module can fail in any way
            yield f"methods.{name}: {error}"
