"""Which names a user may give to their own studies, data sets and designs.

Release 0.2 let users name things, and refused the names below. A stored configuration may have any
other name, so these lists never grow: a user's own wins over a built-in name that came later.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from studies.datasets.catalogue import CATALOGUE, GIVEN_DESIGNS

STUDIES = "table_s1 fixed_total beyond natural theory mil real_groups elections"
FOLDERS = "reference trials data pages jobs checks mil_trials"
DATASETS = """
    adult magic synthetic musk1 musk2 elephant fox tiger letter satimage optdigits penbased splice
    chess mushroom ring twonorm heart wisconsin pima ionosphere franco_adult tv16 chem97 hsb82
    mpls_stops gu_immun contraception gss_wages ei_datasets
"""


def taken_names(config: Mapping[str, Any]) -> Iterator[str]:
    for block, taken, owner in [
        ("datasets", DATASETS.split(), "a built-in data set"),
        ("designs", list(GIVEN_DESIGNS), "a built-in design"),
        ("studies", STUDIES.split(), "a built-in study"),
        ("studies", FOLDERS.split(), "a folder of results/"),
    ]:
        for name in config.get(block, {}):
            if name.lower() in taken:  # some file systems ignore letter case
                yield f"{block}.{name}: the name is taken by {owner}. Choose another."


def is_users(study: str, config: Mapping[str, Any]) -> bool:
    """Whether an entry under `studies:` has this built-in study's name, and so its folder."""
    return study in map(str.lower, config.get("studies", {}))


def replaced_datasets(config: Mapping[str, Any]) -> list[str]:
    """The built-in data sets whose names, and so whose files, are those of a user's own."""
    return [name for name in map(str.lower, config.get("datasets", {})) if name in CATALOGUE]
