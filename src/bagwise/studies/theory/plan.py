"""The parts of the study, and what each leaves."""

from collections.abc import Iterator
from pkgutil import resolve_name

from bagwise.studies.plan import GridStudy, TrialJob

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

    def class_inputs(self) -> list[str]:
        return [f"results/data/{self.cells[0].dataset}.csv", *self.trials()]

    def class_megabytes(self) -> int:
        """That part refits the first trial."""
        return TrialJob(self.cells[0], [], self.block["folds"], "", {}).megabytes()

    def records(self) -> list[str]:
        return super().records() + self.part_records()

    def files(self) -> list[str]:
        parts = [f"{part}.{kind}" for part in PARTS for kind in ("csv", "png")]
        return ["claims.csv", "claims.md", *parts, *super().files()]

    def _estimators(self) -> list[str]:
        try:
            return [resolve_name(recipe["estimator"]).__name__ for recipe in self.methods.values()]
        except (AttributeError, ImportError, ValueError):
            return []
