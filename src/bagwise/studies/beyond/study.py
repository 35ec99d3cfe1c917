"""The study's files."""

from collections.abc import Iterator

from bagwise.studies.plan import GridStudy
from bagwise.studies.study import unknown


class Beyond(GridStudy):
    def problems(self) -> Iterator[str]:
        yield from super().problems()
        names = [name for pair in self.block["differences"] for name in pair]
        yield from unknown(f"{self.name}.differences", "method", names, self.config["methods"])

    def files(self) -> list[str]:
        differences = ["differences.csv", "differences.md", "differences.png"]
        return [*super().files(), *differences, "approximation.csv", "approximation.md"]
