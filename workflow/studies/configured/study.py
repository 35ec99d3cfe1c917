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
# A study with no block `table` may be from a release whose tables needed no LaTeX package.
PLAIN_TABLE = {"booktabs": False, "marks": False}
TWO_CLASS_METRICS = ("f1_at_share",)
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

    @property
    def names(self) -> dict[str, dict[str, str]]:
        """What tables and figures call each data set, design and method. No trial depends on it."""
        own, datasets = self.config.get("datasets", {}), self.datasets
        return {
            "dataset": {
                name: own.get(name, datasets.get(name, {})).get("title", name)
                for name in self.block["datasets"]
            },
            "design": {
                name: str(design.get("label", name)) for name, design in self.designs.items()
            },
            "method": {
                name: self.config["methods"].get(name, {}).get("label", name)
                for name in self.method_names
            },
        }

    @property
    def series(self) -> dict[str, dict[str, int]]:
        """Each kind of design that the study has in several bag sizes, with each one's size."""
        found: dict[str, dict[str, int]] = {}
        for name, design in self.designs.items():
            if isinstance(size := design.get("random", design.get("size")), int):
                found.setdefault(_kind_of(design), {})[name] = size
        return {
            kind: sizes
            for kind, sizes in found.items()
            if len(set(sizes.values())) == len(sizes) > 1
        }

    def cells(self) -> Iterator[tuple[Cell, str, None]]:
        options = {key: self.block.get(key) for key in ("folds", "rank", "test_fraction", "split")}
        protocol = "{folds}-fold-{split}-{test_fraction}".format(**options)
        protocol += f"-rank-{options['rank']}" if options["rank"] else ""
        for dataset, (name, design) in product(self.block["datasets"], self.designs.items()):
            keys = {"dataset": dataset, "design": name}
            unlabelled = {key: value for key, value in design.items() if key != "label"}
            yield Cell(dataset, name, unlabelled, keys=keys, **options), f"{name}/{protocol}", None

    def wildcards(self) -> dict[str, list[str]]:
        return {"dataset": self.block["datasets"]}

    def tables(self) -> list[str]:
        return [f"results/data/{name}.csv" for name in self.block["datasets"]]

    def bag_ids(self) -> list[str]:
        given = [name for name, design in self.designs.items() if "bag_file" in design]
        return [BAG_IDS.format(design=name) for name in given]

    def check_settings(self) -> dict[str, Any]:
        metrics = [self.block["metric"], *self.block.get("more_metrics", [])]
        return {
            "cells": [asdict(cell) for cell, *_ in self.cells()],
            "seeds": self.block["seeds"],
            "recipes": {name: self.recipe(name) for name in self.method_names},
            "two_class_metrics": [name for name in TWO_CLASS_METRICS if name in metrics],
        }

    def table_settings(self) -> dict[str, Any]:
        table, more = self.block.get("table", PLAIN_TABLE), self.block.get("more_metrics")
        return {**self._shown, "table": table, "more_metrics": more}

    def bag_size_settings(self) -> dict[str, Any]:
        return {**self._shown, "series": self.series}

    @property
    def _shown(self) -> dict[str, Any]:
        return {"names": self.names, "ceilings": self.ceilings, "metric": self.block["metric"]}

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
        yield from self._repeated_labels(place)
        files = [self.datasets.get(name, {}).get("file") for name in self.block["datasets"]]
        files += [design.get("bag_file") for design in self.designs.values()]
        for file in filter(None, files):
            if not Path(file).is_file():
                yield f"{place}: there is no file {file} in {Path.cwd()}."
        for name, design in self.designs.items():
            for key in ("shares", "size"):
                if isinstance(ends := design.get(key), list) and ends[0] > ends[1]:
                    yield f"designs.{name}.{key}: give the lower end first."
            if "group_by" in design and isinstance(design.get("size"), list):
                yield f"designs.{name}.size: with `group_by`, give one number."
            if (bags := design.get("bags") or design.get("clusters")) and bags < 2 * self.block[
                "folds"
            ]:
                yield f"{place}: {name} has {bags} bags, and each fold needs two."

    def _repeated_labels(self, place: str) -> Iterator[str]:
        for kind, names in self.names.items():
            labels = list(names.values())
            for label in labels:
                if labels.count(label) > 1:
                    yield f"{place}: two {kind}s have the label {label!r}. Change one."

    def settings(self) -> dict[str, Any]:
        own = self.config.get("datasets", {})
        datasets = {name: own[name] for name in self.block["datasets"] if name in own}
        return {**super().settings(), "designs": self.designs, "datasets": datasets}


class Classes(ConfiguredStudy):
    """The study `classes`. Its designs come from its `bag_sizes`, so they take no user's name."""

    def __init__(self, name: str, config: Any) -> None:
        super().__init__(name, config)
        self.known_designs = {
            f"random/{size}": {"random": size, "label": f"Bags of {size}"}
            for size in self.block["bag_sizes"]
        }
        self.block["designs"] = list(self.known_designs)


def _kind_of(design: dict[str, Any]) -> str:
    if "group_by" in design:
        return f"sorted by {', '.join(design['group_by'])}"
    if "dirichlet" in design:
        return f"Dirichlet({design['dirichlet']:g})"
    return (
        "shares from {:g} to {:g}".format(*design["shares"])
        if "shares" in design
        else "random bags"
    )
