"""The data sets of catalogue.yaml."""

from pathlib import Path
from typing import Any

import yaml

Dataset = dict[str, Any]

CATALOGUE: dict[str, Dataset] = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_bytes())


def title_of(name: object) -> str:
    return CATALOGUE.get(str(name), {}).get("title", name)
