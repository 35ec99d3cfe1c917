"""Every study, by the name of its block in config.yaml."""

from collections.abc import Mapping
from typing import Any

from bagwise.studies.beyond.study import Beyond
from bagwise.studies.mil.plan import MultipleInstanceStudy
from bagwise.studies.natural.study import Natural
from bagwise.studies.plan import FixedTotal, TableS1
from bagwise.studies.study import Study
from bagwise.studies.theory.plan import Theory

STUDY_TYPES: dict[str, type[Study]] = {
    "table_s1": TableS1,
    "fixed_total": FixedTotal,
    "beyond": Beyond,
    "natural": Natural,
    "theory": Theory,
    "mil": MultipleInstanceStudy,
}


def studies_in(config: Mapping[str, Any]) -> dict[str, Study]:
    """A study with no block is left out, so a config.yaml from before it existed still works."""
    return {name: kind(name, config) for name, kind in STUDY_TYPES.items() if name in config}
