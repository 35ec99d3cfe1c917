"""The jobs of a configured study, and what can be wrong with its block."""

from collections.abc import Iterator
from dataclasses import asdict
from fnmatch import filter as matching
from itertools import product
from pathlib import Path
from typing import Any

from studies.datasets.catalogue import GIVEN_DESIGNS
from studies.study import unknown
from studies.trials.plan import Cell, TrialStudy

DEFAULTS = {"seeds": [0, 1, 2], "metric": "auc", "folds": 5, "test_fraction": 0.2, "split": "drawn"}
BAG_IDS = "results/data/bags/{design}.json"


class ConfiguredStudy(TrialStudy):
    """Data sets × designs × methods × seeds."""

    def __init__(self, name: str, config: Any) -> None:
        super().__init__(name, config)
        self.block = {**DEFAULTS, **self.block}
        self.known_designs = {**GIVEN_DESIGNS, **config.get("designs", {})}

    @property
    def designs(self) -> dict[str, Any]:
        """A name with * stands for all that it matches."""
        names = (
            n for pattern in self.block["designs"] for n in matching(self.known_designs, pattern)
        )
        return {name: self.known_designs[name] for name in names}

    def cells(self) -> Iterator[tuple[Cell, str, None]]:
        options = {key: self.block.get(key) for key in ("folds", "rank", "test_fraction", "split")}
        protocol = "{folds}-fold-{split}-{test_fraction}".format(**options)
        protocol += f"-rank-{options['rank']}" if options["rank"] else ""
        for dataset, (name, design) in product(self.block["datasets"], self.designs.items()):
            keys = {"dataset": dataset, "design": name}
            yield Cell(dataset, name, design, keys=keys, **options), f"{name}/{protocol}", None

    def wildcards(self) -> dict[str, list[str]]:
        return {"dataset": self.block["datasets"]}

    def check_inputs(self) -> dict[str, list[str]]:
        given = [name for name, design in self.designs.items() if "bag_file" in design]
        return {
            "tables": [f"results/data/{name}.csv" for name in self.block["datasets"]],
            "bag_ids": [BAG_IDS.format(design=name) for name in given],
        }

    def check_settings(self) -> dict[str, Any]:
        return {"cells": [asdict(cell) for cell, *_ in self.cells()], "seeds": self.block["seeds"]}

    def summary_settings(self) -> dict[str, Any]:
        shown = {key: self.block.get(key) for key in ("metric", "more_metrics")}
        return {"labels": self.labels, "ceilings": self.ceilings, **shown}

    def problems(self) -> Iterator[str]:
        place = f"studies.{self.name}"
        yield from super().problems()
        yield from unknown(f"{place}.datasets", "data set", self.block["datasets"], self.datasets)
        unmatched = [
            name for name in self.block["designs"] if not matching(self.known_designs, name)
        ]
        yield from unknown(
            f"{place}.designs", "design", unmatched, list(self.config.get("designs", {}))
        )
        labels = [
            self.config["methods"].get(name, {}).get("label", name) for name in self.method_names
        ]
        for label in labels:
            if labels.count(label) > 1:
                yield f"{place}: two methods have the label {label!r}. Change one."
        files = [self.datasets.get(name, {}).get("file") for name in self.block["datasets"]]
        files += [design.get("bag_file") for design in self.designs.values()]
        for file in filter(None, files):
            if not Path(file).is_file():
                yield f"{place}: there is no file {file} in {Path.cwd()}."
        for name, design in self.designs.items():
            for key in ("shares", "size"):
                if isinstance(ends := design.get(key), list) and ends[0] > ends[1]:
                    yield f"designs.{name}.{key}: give the lower end first."
            if (bags := design.get("bags") or design.get("clusters")) and bags < 2 * self.block[
                "folds"
            ]:
                yield f"{place}: {name} has {bags} bags, and each fold needs two."

    def settings(self) -> dict[str, Any]:
        own = self.config.get("datasets", {})
        datasets = {name: own[name] for name in self.block["datasets"] if name in own}
        return {**super().settings(), "designs": self.designs, "datasets": datasets}
