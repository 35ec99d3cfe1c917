"""The studies in the design of Table S1: bags with drawn shares, in a grid of cells."""

from collections.abc import Iterator
from itertools import product

from studies.study import unknown
from studies.trials.plan import Cell, TrialStudy

RANGES = {"low": [0.0, 0.5], "high": [0.5, 1.0]}  # from which a bag's expected share is drawn


class GridStudy(TrialStudy):
    """Data sets × ranges × bag sizes. The block gives each data set's `bags`, or its `rows`."""

    def cells(self) -> Iterator[tuple[Cell, str, int]]:
        block, folds = self.block, self.block["folds"]
        for dataset, name, size in product(block["datasets"], block["ranges"], block["bag_sizes"]):
            n_bags = block["bags"][dataset] if "bags" in block else block["rows"][dataset] // size
            design = {"shares": RANGES[name], "bags": n_bags, "size": size}
            keys = {"dataset": dataset, "range": name, "bag_size": size}
            cell = Cell(dataset, f"{name}/{size}", design, folds, keys=keys)
            yield cell, f"{name}/{n_bags}x{size}/{folds}-fold", n_bags * size

    def wildcards(self) -> dict[str, list[str]]:
        return {"dataset": self.block["datasets"], "range": self.block["ranges"]}

    def problems(self) -> Iterator[str]:
        counted_by = "bags" if "bags" in self.block else "rows"
        place, counts = f"{self.name}.{counted_by}", self.block[counted_by]
        datasets = self.block["datasets"]
        misnamed = [
            *super().problems(),
            *unknown(f"{self.name}.datasets", "data set", datasets, self.datasets),
            *unknown(place, "data set", counts, self.datasets),
        ] or [f"{place}: no entry for {name!r}." for name in datasets if name not in counts]
        if misnamed:
            yield from misnamed
            return
        for cell, _, rows in self.cells():
            n_bags, most = cell.design["bags"], self.datasets[cell.dataset].get("train_rows", rows)
            start = f"{place}.{cell.dataset}: {n_bags} bags"
            if n_bags < 2 * cell.folds:
                yield f"{start} are too few for {cell.folds} folds, which need two bags each."
            elif rows > most:
                yield f"{start} of {cell.design['size']} need more than the {most:,} training rows."
