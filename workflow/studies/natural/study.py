"""The study's jobs."""

from collections.abc import Iterator

from studies.study import unknown
from studies.trials.plan import AS_COSTLY_AS_LOW_RANK, Cell, TrialStudy

ESTIMATE = "results/jobs/natural/estimates/{grouping}.json"
SIMULATION = "results/jobs/natural/simulation.json"


class Natural(TrialStudy):
    def problems(self) -> Iterator[str]:
        yield from super().problems()
        block = self.block
        yield from unknown("natural.groupings", "grouping", block["groupings"], block["group_by"])
        yield from unknown("natural.dataset", "data set", [block["dataset"]], self.datasets)
        dataset = self.datasets.get(block["dataset"], {})
        for name in block["groupings"] if "train_rows" in dataset else []:
            by, place = block["group_by"].get(name, []), f"natural.group_by.{name}"
            if isinstance(by, list):
                yield from unknown(place, "column", by, dataset["columns"])
            elif dataset["train_rows"] / by < 2 * block["folds"]:
                yield f"{place}: bags of {by} are too few for {block['folds']} folds."

    def cell(self, name: str) -> Cell:
        block, by = self.block, self.block["group_by"][name]
        design = {"group_by" if isinstance(by, list) else "random": by}
        return Cell(
            block["dataset"], name, design, block["folds"], block["rank"], {"grouping": name}
        )

    def cells(self) -> Iterator[tuple[Cell, str, int]]:
        for name in self.block["groupings"]:
            yield (
                self.cell(name),
                f"natural/{name}/{self.block['folds']}-fold",
                AS_COSTLY_AS_LOW_RANK,
            )

    def estimates(self) -> list[str]:
        return [ESTIMATE.format(grouping=grouping) for grouping in self.block["groupings"]]

    def records(self) -> list[str]:
        return [*super().records(), *self.estimates(), SIMULATION]
