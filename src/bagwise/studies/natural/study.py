"""The study's jobs and files."""

import json
from collections.abc import Iterator
from pkgutil import resolve_name
from typing import Any

from bagwise.studies.catalogue import DATASETS
from bagwise.studies.dependencies import source_files
from bagwise.studies.study import MethodStudy, unknown

JOBS = "results/jobs/natural"


class Natural(MethodStudy):
    def problems(self) -> Iterator[str]:
        yield from super().problems()
        block = self.block
        yield from unknown("natural.groupings", "grouping", block["groupings"], block["group_by"])
        if block["dataset"] not in DATASETS:
            yield from unknown("natural.dataset", "data set", [block["dataset"]], DATASETS)
            return
        dataset = DATASETS[block["dataset"]]
        for name in block["groupings"]:
            by, place = block["group_by"].get(name, []), f"natural.group_by.{name}"
            if isinstance(by, list):
                yield from unknown(place, "column", by, dataset.columns)
            elif dataset.train_rows / by < 2 * block["folds"]:
                yield f"{place}: bags of {by} are too few for {block['folds']} folds."

    def trials(self) -> list[str]:
        return [
            f"{JOBS}/trials/{grouping}/{method}/{seed}.json"
            for grouping in self.block["groupings"]
            for method in self.methods
            for seed in self.block["seeds"]
        ]

    def estimates(self) -> list[str]:
        return [f"{JOBS}/estimates/{grouping}.json" for grouping in self.block["groupings"]]

    def records(self) -> list[str]:
        data = f"results/data/{self.block['dataset']}.json"
        return [data, *self.trials(), *self.estimates(), f"{JOBS}/simulation.json"]

    def files(self) -> list[str]:
        tables = ["trials.csv", "table.csv", "table.md", "quality.csv", "quality.md"]
        return [*tables, "simulation.csv", "scores.png", "calibration.png"]

    def grouping(self, name: str, seed: int) -> dict[str, Any]:
        """The fields of a `Grouping`."""
        by = self.block["group_by"][name]
        return {"dataset": self.block["dataset"], "name": name, "by": by, "seed": seed}

    def trial_settings(self, grouping: str, method: str, seed: str) -> str:
        recipe = {key: value for key, value in self.methods[method].items() if key != "label"}
        settings = recipe.get("settings", {})
        if "rank" in resolve_name(recipe["estimator"])().get_params():
            settings = {"rank": self.block["rank"], **settings}
        return json.dumps(
            {
                "grouping": self.grouping(grouping, int(seed)),
                "folds": self.block["folds"],
                "method": method,
                "recipe": {**recipe, "settings": settings},
            }
        )

    def trial_code(self, method: str) -> list[str]:
        estimator = resolve_name(self.methods[method]["estimator"])
        return source_files("bagwise.studies.natural.trial", estimator.__module__)
