"""Every study, by the name of its block in config.yaml."""

from collections.abc import Mapping
from typing import Any

from studies.configured.study import Classes, ConfiguredStudy
from studies.ecological.study import Demographic, Elections, RealGroups, Survey
from studies.images.study import Images
from studies.mil.study import MultipleInstanceStudy
from studies.names import is_users, replaced_datasets
from studies.natural.study import Natural
from studies.study import Study
from studies.table_s1.study import GridStudy
from studies.theory.study import Theory

STUDY_TYPES: dict[str, type[Study]] = {
    "table_s1": GridStudy,
    "table_s1_long": GridStudy,
    "fixed_total": GridStudy,
    "beyond": GridStudy,
    "natural": Natural,
    "theory": Theory,
    "classes": Classes,
    "mil": MultipleInstanceStudy,
    "real_groups": RealGroups,
    "elections": Elections,
    "demographic": Demographic,
    "survey": Survey,
    "images": Images,
}


def studies_in(config: Mapping[str, Any]) -> dict[str, Study]:
    """A study with no block is left out, so a config.yaml from before it existed still works.

    So is one whose name, or that of one of its data sets, a user has given to their own.
    """
    built_in = {
        name: kind(name, config)
        for name, kind in STUDY_TYPES.items()
        if name in config and not is_users(name, config)
    }
    for dataset in replaced_datasets(config):
        record = f"results/data/{dataset}.json"
        built_in = {name: own for name, own in built_in.items() if record not in own.records()}
    return built_in | {name: ConfiguredStudy(name, config) for name in config.get("studies", {})}
