"""The studies' jobs."""

from collections.abc import Iterator
from typing import Any, ClassVar

from studies.datasets.catalogue import CATALOGUE, datasets_in
from studies.study import Study, unknown

GROUPING = "results/jobs/real_groups/{grouping}.json"
DISTRICTS = "results/jobs/elections/districts.json"
VOTES = "ei_datasets"
SOURCE = "results/jobs/demographic/{source}.json"
CELLS = "results/data/demographic_{source}.csv"
POPULATION = "results/jobs/survey/{population}.json"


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

    def table(self, grouping: str) -> str:
        return f"results/data/{self.block['group_by'][grouping][0]}.csv"

    def job(self, grouping: str) -> dict[str, Any]:
        shared = {key: self.block[key] for key in ("seeds", "methods", "sample")}
        return {"grouping": grouping, "column": self.block["group_by"][grouping][1], **shared}

    def trials(self) -> list[str]:
        return [GROUPING.format(grouping=name) for name in self.block["groupings"]]

    def records(self) -> list[str]:
        data = dict.fromkeys(_record_of(self.table(name)) for name in self.block["groupings"])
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


class Demographic(EcologicalStudy):
    known_labels: ClassVar = {
        "bagwise": "bagwise",
        "goodman": "Goodman's regression",
        "neighbourhood": "Neighbourhood model",
        "regions": "with the region as a covariate",
        "shipped_prior": "with the shipped prior",
        "no_context": "with no contextual effect",
        "fixed_context": "with κ fixed",
        "no_amplification": "with λ = 0",
        "fixed_association": "with s fixed",
        "unlimited_association": "with no limit on s",
        "no_cell_effects": "with no cell effects",
        "normal_tails": "with normal unit effects",
    }

    def problems(self) -> Iterator[str]:
        yield from super().problems()
        known = [dataset["reader"] for dataset in CATALOGUE.values() if "reader" in dataset]
        yield from unknown("demographic.sources", "source", self.block["sources"], known)
        if len(self.block["sources"]) < 2:
            yield "demographic.sources: give at least two, as each one's prior is from the others."

    def tables(self) -> list[str]:
        return [CELLS.format(source=source) for source in self.block["sources"]]

    def job(self, source: str) -> dict[str, Any]:
        return {"source": source, "methods": self.block["methods"]}

    def trials(self) -> list[str]:
        return [SOURCE.format(source=source) for source in self.block["sources"]]

    def records(self) -> list[str]:
        return [*map(_record_of, self.tables()), *self.trials()]


class Survey(EcologicalStudy):
    known_labels: ClassVar = {
        "bagwise": "bagwise",
        "mrp_shifted": "MRP, shifted to the totals",
        "mrp": "MRP",
        "direct": "Direct weighted estimate",
    }

    def problems(self) -> Iterator[str]:
        yield from super().problems()
        designs = self.block["designs"]
        yield from unknown("survey.populations", "population", self.block["populations"], designs)
        surveys = {name: own for name, own in CATALOGUE.items() if "outcome" in own}
        for name, design in designs.items():
            place = f"survey.designs.{name}"
            yield from unknown(place, "survey", [design["dataset"]], surveys)
            if dataset := surveys.get(design["dataset"]):
                areas = dataset["ignore"]
                features = [column for column in dataset["columns"] if column not in areas]
                yield from unknown(place, "column of areas", [design["area"]], areas)
                yield from unknown(place, "feature", [design["group"], design["chance"]], features)

    def table(self, population: str) -> str:
        return f"results/data/{self.block['designs'][population]['dataset']}.csv"

    def job(self, population: str) -> dict[str, Any]:
        shared = {key: self.block[key] for key in ("seeds", "responses", "methods", "sample_size")}
        columns = {
            key: self.block["designs"][population][key] for key in ("area", "group", "chance")
        }
        return {"population": population, **columns, **shared}

    def trials(self) -> list[str]:
        return [POPULATION.format(population=name) for name in self.block["populations"]]

    def records(self) -> list[str]:
        data = dict.fromkeys(_record_of(self.table(name)) for name in self.block["populations"])
        return [*data, *self.trials()]


def _record_of(table: str) -> str:
    return table.removesuffix(".csv") + ".json"
