"""The jobs of a study: which there are, where they write, and what they ask of a cluster."""

import json
import math
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from pkgutil import resolve_name
from typing import Any

from bagwise.studies.catalogue import DATASETS
from bagwise.studies.dependencies import source_files
from bagwise.studies.study import MethodStudy, unknown

# A job takes two seconds to start, so the seeds of a smaller trial share one.
ROWS_FOR_A_JOB_A_SEED = 4096

# The path says all that a job depends on, so studies that need the same trials share them.
TRIALS = "trials/{dataset}/{range}/{n_bags}x{bag_size}/{folds}-fold/{method}/seeds-{seeds}"


@dataclass(frozen=True)
class Cell:
    dataset: str
    range: str
    n_bags: int
    bag_size: int


class GridStudy(MethodStudy):
    """Methods × seeds in each cell of data sets × ranges × bag sizes."""

    counted_by = "bags"  # the key that says, for each data set, how many bags there are

    @property
    def cells(self) -> list[Cell]:
        return [
            Cell(dataset, range_name, self._n_bags(dataset, size), size)
            for dataset in self.block["datasets"]
            for range_name in self.block["ranges"]
            for size in self.block["bag_sizes"]
        ]

    def problems(self) -> Iterator[str]:
        place, counts = f"{self.name}.{self.counted_by}", self.block[self.counted_by]
        datasets = self.block["datasets"]
        misnamed = [
            *super().problems(),
            *unknown(f"{self.name}.datasets", "data set", datasets, DATASETS),
            *unknown(place, "data set", counts, DATASETS),
        ] or [f"{place}: no entry for {name!r}." for name in datasets if name not in counts]
        if misnamed:
            yield from misnamed
            return
        for cell in self.cells:
            folds, rows = self.block["folds"], DATASETS[cell.dataset].train_rows
            start = f"{place}.{cell.dataset}: {cell.n_bags} bags"
            if cell.n_bags < 2 * folds:
                yield f"{start} are too few for {folds} folds, which need two bags each."
            elif cell.n_bags * cell.bag_size > rows:
                yield f"{start} of {cell.bag_size} need more than the {rows:,} training rows."

    def trials(self, **only: str) -> list[str]:
        """The files of the trial jobs, of all cells or of those with the given fields."""
        fields = {"folds": self.block["folds"]}
        return [
            f"results/{TRIALS}.json".format(**asdict(cell), **fields, method=method, seeds=seeds)
            for cell in self.cells
            if only.items() <= asdict(cell).items()
            for method in self.methods
            for seeds in self._batches(cell)
        ]

    def records(self) -> list[str]:
        return [f"results/data/{name}.json" for name in self.block["datasets"]] + self.trials()

    def files(self) -> list[str]:
        plots = dict.fromkeys(f"roc_{cell.dataset}_{cell.range}.png" for cell in self.cells)
        return ["trials.csv", "table.csv", "table.md", "table.tex", *plots]

    def _n_bags(self, dataset: str, bag_size: int) -> int:
        return self.block["bags"][dataset]

    def _batches(self, cell: Cell) -> list[str]:
        seeds = [str(seed) for seed in self.block["seeds"]]
        size = 1 if cell.n_bags * cell.bag_size >= ROWS_FOR_A_JOB_A_SEED else 10
        return ["-".join(seeds[start : start + size]) for start in range(0, len(seeds), size)]


class TableS1(GridStudy):
    def files(self) -> list[str]:
        return [*super().files(), "comparison.csv", "comparison.md", "comparison.png"]


class FixedTotal(GridStudy):
    counted_by = "rows"

    def _n_bags(self, dataset: str, bag_size: int) -> int:
        return self.block["rows"][dataset] // bag_size


@dataclass(frozen=True)
class TrialJob:
    """Some seeds of one method in one cell."""

    cell: Cell
    seeds: list[int]
    folds: int
    method: str
    recipe: dict[str, Any]

    @classmethod
    def named(cls, fields: Mapping[str, str], config: Mapping[str, Any]) -> "TrialJob":
        """The job whose path has these fields of TRIALS."""
        n_bags, bag_size = int(fields["n_bags"]), int(fields["bag_size"])
        recipe = config["methods"][fields["method"]]
        return cls(
            Cell(fields["dataset"], fields["range"], n_bags, bag_size),
            [int(seed) for seed in fields["seeds"].split("-")],
            int(fields["folds"]),
            fields["method"],
            {key: value for key, value in recipe.items() if key != "label"},
        )

    def settings(self) -> str:
        return json.dumps(asdict(self))

    def code(self) -> list[str]:
        estimator = resolve_name(self.recipe["estimator"])
        return source_files("bagwise.studies.trial", estimator.__module__)

    def megabytes(self) -> int:
        """The interpreter and the data, and two float32 matrices on the rows with room to spare."""
        return 700 + math.ceil(10 * self._rows**2 / 1e6)

    def minutes(self) -> int:
        """Room for a slow node: the slowest method needs a tenth of this on a recent one."""
        return 5 + math.ceil(5 * len(self.seeds) * (self._rows / 8192) ** 2)

    @property
    def _rows(self) -> int:
        return self.cell.n_bags * self.cell.bag_size
