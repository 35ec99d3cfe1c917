"""Reading results/reference/."""

import json
from pathlib import Path
from typing import Any

import pandas as pd

ROOT = Path(__file__).parents[2]
REFERENCE = ROOT / "results/reference"
STUDIES = sorted(path.parent.name for path in REFERENCE.glob("*/provenance.json"))


def read(name: str) -> pd.DataFrame:
    return pd.read_csv(REFERENCE / f"{name}.csv")


def provenance(study: str) -> dict[str, Any]:
    return json.loads((REFERENCE / study / "provenance.json").read_text(encoding="utf-8"))
