"""The parts of the study, and what each leaves."""

from collections.abc import Iterator
from dataclasses import asdict
from pkgutil import resolve_name
from typing import Any

from studies.table_s1.study import GridStudy

RECORD = "results/theory/records/{part}.json"
# In the supplement's order. Each is a module of this package, and a function in drawings.py.
PARTS = (
    "proportion",
    "correction",
    "classes",
    "bounds",
    "losses",
    "dependence",
    "pairing",
    "merging",
    "consistency",
)


class Theory(GridStudy):
    """Simulations, and a grid of trials like Table S1's for the two function classes."""

    def problems(self) -> Iterator[str]:
        if problems := list(super().problems()):
            yield from problems
        elif self._estimators() != ["LMMCM", "LMMCMNetwork"]:
            yield f"{self.name}.methods: name one LMMCM and then one LMMCMNetwork."

    def part_records(self) -> list[str]:
        return [RECORD.format(part=part) for part in PARTS]

    def wildcards(self) -> dict[str, list[str]]:
        return {**super().wildcards(), "part": list(PARTS)}

    def class_settings(self) -> dict[str, Any]:
        return {"cell": asdict(next(self.jobs()).cell), "methods": self.methods}

    def records(self) -> list[str]:
        return super().records() + self.part_records()

    def _estimators(self) -> list[str]:
        try:
            return [resolve_name(recipe["estimator"]).__name__ for recipe in self.methods.values()]
        except (AttributeError, ImportError, ValueError):
            return []
