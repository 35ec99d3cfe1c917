"""The data sets of catalogue.yaml and demographic.yaml."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

Dataset = dict[str, Any]


def _read(file: str) -> dict[str, Dataset]:
    """Every job reads these files, and the parser in C is ten times as fast as the default."""
    return yaml.load(Path(__file__).with_name(file).read_bytes(), yaml.CSafeLoader)


CATALOGUE: dict[str, Dataset] = {
    name: dataset
    for file in ("catalogue.yaml", "demographic.yaml")
    for name, dataset in _read(file).items()
}

# Designs that come with a data set, each as a column that is no feature.
_FRANCO = [Path(name).stem for name in CATALOGUE["franco_adult"]["copies"]["folder"]["files"]][1:]
CATALOGUE["franco_adult"]["ignore"] = _FRANCO
GIVEN_DESIGNS = {name: {"group_by": [name]} for name in _FRANCO}


def datasets_in(config: Mapping[str, Any]) -> dict[str, Dataset]:
    """A user's own replaces a built-in one of its name."""
    own = config.get("datasets", {})
    return {**CATALOGUE, **{name: _users_entry(name, block) for name, block in own.items()}}


def _users_entry(name: str, block: Mapping[str, Any]) -> Dataset:
    """An entry under `datasets:`, in the catalogue's form."""
    known = {key: block[key] for key in ("label", "positive", "ignore") if key in block}
    if "file" in block:
        reading = {key: value for key, value in block.items() if key not in ("file", *known)}
        return {"title": name, "file": block["file"], **known, "reading": reading}
    return {"title": name, "copies": {"openml": {"form": "as_is", "id": block["openml"]}}, **known}


def title_of(name: object) -> str:
    return CATALOGUE.get(str(name), {}).get("title", name)
