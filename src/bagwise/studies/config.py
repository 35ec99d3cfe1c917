"""Checking config.yaml, so that a mistake is a clear error before any job starts."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import yaml
from jsonschema import Draft202012Validator, ValidationError

from bagwise.studies.catalogue import DATASETS
from bagwise.studies.errors import StudyError
from bagwise.studies.plan import GRID_STUDIES, GridStudy
from bagwise.studies.trial import build_search

SOURCES = ("folder", "openml", "uci", "package")
# YAML 1.1 reads 1e-5 as text, because it has no dot.
EXPONENT_FORM = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+")


def checked_config(config: Mapping[str, Any], schema: Path) -> dict[str, Any]:
    """The configuration with its defaults and the environment's overrides, or a StudyError."""
    config = {"sources": list(SOURCES), "data_dir": "data", **config}
    if "methods" in config:
        config["methods"] = _with_numbers(config["methods"])
    validator = Draft202012Validator(yaml.safe_load(schema.read_text(encoding="utf-8")))
    problems = [line for error in validator.iter_errors(config) for line in _explain(error)]
    if not problems:
        problems += _method_problems(config["methods"])
        for name in GRID_STUDIES:
            if name in config:
                problems += _study_problems(name, config)
    if chosen := os.environ.get("BAGWISE_SOURCES", "").strip():
        config["sources"] = [source.strip() for source in chosen.split(",")]
        problems += _unknown("BAGWISE_SOURCES", "source", config["sources"], SOURCES)
    config["data_dir"] = os.environ.get("BAGWISE_DATA_DIR") or config["data_dir"]
    if problems:
        raise StudyError("\n  ".join(["The configuration cannot be used:", *problems]))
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
        return _unknown(place, "key", error.instance, error.schema["properties"])
    return [f"{place}: {error.message}"]


def _unknown(place: str, kind: str, names: Any, known: Iterable[str]) -> Iterator[str]:
    for name in names:
        if name not in known:
            close = get_close_matches(str(name), known, n=1)
            hint = f"Did you mean {close[0]!r}?" if close else f"Choose from {', '.join(known)}."
            yield f"{place}: unknown {kind} {name!r}. {hint}"


def _method_problems(methods: Mapping[str, Any]) -> Iterator[str]:
    for name, recipe in methods.items():
        try:
            build_search(recipe, cv=2, random_state=0)._candidates()
        except (AttributeError, ImportError, TypeError, ValueError) as error:
            yield f"methods.{name}: {error}"


def _study_problems(name: str, config: Mapping[str, Any]) -> Iterator[str]:
    block = config[name]
    key = "bags" if "bags" in block else "rows"
    unknown = [
        *_unknown(f"{name}.methods", "method", block["methods"], config["methods"]),
        *_unknown(f"{name}.datasets", "data set", block["datasets"], DATASETS),
        *_unknown(f"{name}.{key}", "data set", block[key], DATASETS),
    ] or [f"{name}.{key}: no entry for {d!r}." for d in block["datasets"] if d not in block[key]]
    if unknown:
        yield from unknown
        return
    problems = {}  # in order, and each once
    for cell in GridStudy(name, config).cells:
        dataset, folds = DATASETS[cell.dataset], block["folds"]
        if cell.n_bags < 2 * folds:
            problem = f"{cell.n_bags} bags are too few for {folds} folds, which need two bags each."
        elif cell.n_bags * cell.bag_size > dataset.train_rows:
            problem = (
                f"{cell.n_bags} bags of {cell.bag_size} need more than the "
                f"{dataset.train_rows:,} training rows."
            )
        else:
            continue
        problems[f"{name}.{key}.{cell.dataset}: {problem}"] = None
    yield from problems
