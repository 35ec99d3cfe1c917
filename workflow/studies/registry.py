"""Every study, by the name of its block in config.yaml."""

from collections.abc import Mapping
from typing import Any

from studies.configured.study import ConfiguredStudy
from studies.ecological.study import Demographic, Elections, RealGroups, Survey
from studies.images.study import Images
from studies.mil.study import MultipleInstanceStudy
from studies.natural.study import Natural
from studies.study import Study
from studies.table_s1.study import GridStudy
from studies.theory.study import Theory

STUDY_TYPES: dict[str, type[Study]] = {
    "table_s1": GridStudy,
    "fixed_total": GridStudy,
    "beyond": GridStudy,
    "natural": Natural,
    "theory": Theory,
    "mil": MultipleInstanceStudy,
    "real_groups": RealGroups,
    "elections": Elections,
    "demographic": Demographic,
    "survey": Survey,
    "images": Images,
}


def studies_in(config: Mapping[str, Any]) -> dict[str, Study]:
    """A study with no block is left out, so a config.yaml from before it existed still works."""
    kinds = {name: kind for name, kind in STUDY_TYPES.items() if name in config}
    kinds |= dict.fromkeys(config.get("studies", {}), ConfiguredStudy)
    return {name: kind(name, config) for name, kind in kinds.items()}
