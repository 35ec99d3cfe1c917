"""Trial jobs: what each does, where it writes, and what it asks of a cluster."""

import json
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from inspect import signature
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from studies.jobs.launch import LEAST_MEGABYTES, LEAST_MINUTES
from studies.study import MethodStudy

# The path says all that a job depends on, so studies that need the same trials share them.
TRIALS = "trials/{dataset}/{design}/{method}/seeds-{seeds}"
SEEDS_IN_A_JOB = 5  # a job takes two seconds to start, which is more than most trials take
AS_COSTLY_AS_LOW_RANK = 9500  # the rows of a dense kernel, beside a low-rank one on all of Adult


@dataclass(frozen=True)
class Cell:
    """A data set in one design of bags. With a seed, it settles a trial's split, bags and folds."""

    dataset: str
    name: str  # from which the random numbers derive
    design: Mapping[str, Any]
    folds: int
    rank: int | None = None  # of each method that has a low-rank form
    keys: Mapping[str, Any] = field(default_factory=dict)  # its columns in the study's tables
    test_fraction: float = 0.2  # of a data set with no split of its own
    split: str = "drawn"


@dataclass(frozen=True)
class TrialJob:
    """Some seeds of one method in one cell."""

    cell: Cell
    folder: str
    known_rows: int | None  # of a dense kernel that is as costly; None until the data are there
    seeds: list[int]
    method: str
    recipe: dict[str, Any]

    @property
    def wildcards(self) -> tuple[str, ...]:
        return self.cell.dataset, self.folder, self.method, "-".join(map(str, self.seeds))

    @property
    def record(self) -> str:
        dataset, design, method, seeds = self.wildcards
        path = TRIALS.format(dataset=dataset, design=design, method=method, seeds=seeds)
        return f"results/{path}.json"

    @property
    def rows(self) -> int:
        if self.known_rows:
            return self.known_rows
        design, record = self.cell.design, Path(f"results/data/{self.cell.dataset}.json")
        rows = json.loads(record.read_text())["rows"] if record.exists() else 0
        if "bags" in design and "size" in design:
            rows = design["bags"] * (
                design["size"] if isinstance(design["size"], int) else design["size"][1]
            )
        return min(rows, AS_COSTLY_AS_LOW_RANK) if self.is_low_rank else rows

    @property
    def is_low_rank(self) -> bool:
        """It imports the method, which is slow."""
        rank = signature(resolve_name(self.recipe["estimator"])).parameters.get("rank")
        settings = {"rank": rank and (self.cell.rank or rank.default)}
        return bool((settings | self.recipe.get("settings", {}))["rank"])

    @property
    def megabytes(self) -> int:
        """The interpreter and the data, and two float32 matrices on the rows with room to spare."""
        return LEAST_MEGABYTES + math.ceil(10 * self.rows**2 / 1e6)

    @property
    def minutes(self) -> int:
        """Room for a slow node: the slowest method needs a tenth of this on a recent one."""
        return LEAST_MINUTES + math.ceil(5 * len(self.seeds) * (self.rows / 8192) ** 2)


class TrialStudy(MethodStudy):
    """Methods × seeds in each of some cells."""

    def cells(self) -> Iterator[tuple[Cell, str, int | None]]:
        """Each cell, the folder of its trials, and the rows of a dense kernel as costly."""
        raise NotImplementedError

    def jobs(self) -> Iterator[TrialJob]:
        seeds = self.block["seeds"]
        for cell, folder, rows in self.cells():
            for method in self.method_names:
                for start in range(0, len(seeds), SEEDS_IN_A_JOB):
                    some = seeds[start : start + SEEDS_IN_A_JOB]
                    yield TrialJob(cell, folder, rows, some, method, self.recipe(method))

    def trials(self, **only: str) -> list[str]:
        """The records of the jobs, of all cells or of those with these keys."""
        return [job.record for job in self.jobs() if only.items() <= job.cell.keys.items()]

    def records(self) -> list[str]:
        datasets = dict.fromkeys(cell.dataset for cell, *_ in self.cells())
        return [f"results/data/{name}.json" for name in datasets] + self.trials()
