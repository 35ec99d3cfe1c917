"""The two studies' jobs."""

from collections.abc import Iterator
from typing import Any, ClassVar

from studies.datasets.catalogue import CATALOGUE, datasets_in
from studies.study import Study, unknown

GROUPING = "results/jobs/real_groups/{grouping}.json"
DISTRICTS = "results/jobs/elections/districts.json"
VOTES = "ei_datasets"


class EcologicalStudy(Study):
    """Its methods are its own, as they give rates where those under `methods:` give scores."""

    known_labels: ClassVar[dict[str, str]]

    @property
    def labels(self) -> dict[str, str]:
        return {method: self.known_labels[method] for method in self.block["methods"]}

    def problems(self) -> Iterator[str]:
        yield from unknown(
            f"{self.name}.methods", "method", self.block["methods"], self.known_labels
        )


class RealGroups(EcologicalStudy):
    known_labels: ClassVar = {
        "count": "Totals",
        "count_200": "Totals and 200 labels",
        "labels_200": "200 labels alone",
        "count_no_effects": "Totals, no bag effects",
        "goodman": "Goodman's regression",
        "bag_share": "The bag's share",
    }

    def problems(self) -> Iterator[str]:
        yield from super().problems()
        names, group_by = self.block["groupings"], self.block["group_by"]
        yield from unknown("real_groups.groupings", "grouping", names, group_by)
        datasets = {k: v["ignore"] for k, v in datasets_in(self.config).items() if "ignore" in v}
        for name, (dataset, column) in group_by.items():
            place = f"real_groups.group_by.{name}"
            yield from unknown(place, "data set with groups", [dataset], datasets)
            yield from unknown(place, "column of groups", [column], datasets.get(dataset, [column]))

    def table(self, grouping: str, suffix: str = "csv") -> str:
        return f"results/data/{self.block['group_by'][grouping][0]}.{suffix}"

    def job(self, grouping: str) -> dict[str, Any]:
        shared = {key: self.block[key] for key in ("seeds", "methods", "sample")}
        return {"grouping": grouping, "column": self.block["group_by"][grouping][1], **shared}

    def trials(self) -> list[str]:
        return [GROUPING.format(grouping=name) for name in self.block["groupings"]]

    def records(self) -> list[str]:
        data = dict.fromkeys(self.table(name, "json") for name in self.block["groupings"])
        return [*data, *self.trials()]


class Elections(EcologicalStudy):
    known_labels: ClassVar = {
        "count": "bagwise",
        "goodman": "Goodman's regression",
        "independence": "Independence",
    }

    def problems(self) -> Iterator[str]:
        yield from super().problems()
        files = CATALOGUE[VOTES]["copies"]["folder"]["files"]
        years = [name.removeprefix("ei_").removesuffix(".RData") for name in files]
        yield from unknown("elections.years", "year", self.block["years"], years)

    def records(self) -> list[str]:
        return [f"results/data/{VOTES}.json", DISTRICTS]
