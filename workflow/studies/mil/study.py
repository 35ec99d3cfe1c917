"""The jobs of the study."""

from collections.abc import Iterator
from typing import Any

from studies.study import MethodStudy, unknown

DATA = "results/data/mil/{dataset}"
CLASSIC = "mil_trials/{dataset}/{method}"
SYNTHETIC = "mil_trials/witnesses-{witnesses}/{method}"
FEWEST_BAGS_OF_A_CLASS = 39  # in any data set: Musk2's positive ones


class MultipleInstanceStudy(MethodStudy):
    """Nested cross-validation on the classic data sets, and a sweep of the witness rate."""

    learns_from = "labels"

    @property
    def method_names(self) -> list[str]:
        return [*self.block["methods"], *self.block["synthetic"]["methods"]]

    def problems(self) -> Iterator[str]:
        block, synthetic = self.block, self.block["synthetic"]
        yield from super().problems()
        yield from unknown("mil.datasets", "data set", block["datasets"], self.datasets)
        yield from unknown("mil.repeats", "data set", block["repeats"], self.datasets)
        for name in block["datasets"]:
            if name in self.datasets and name not in block["repeats"]:
                yield f"mil.repeats: no entry for {name!r}."
        if block["folds"] > FEWEST_BAGS_OF_A_CLASS:
            yield f"mil.folds: at most {FEWEST_BAGS_OF_A_CLASS}, so that each has both classes."
        if max(synthetic["witnesses"]) > synthetic["bag_size"]:
            yield f"mil.synthetic.witnesses: a bag has only {synthetic['bag_size']} rows."
        if synthetic["bags"] < block["inner_folds"]:
            yield f"mil.synthetic.bags: too few for {block['inner_folds']} inner folds."

    def classic_trials(self) -> list[str]:
        return [
            f"results/{CLASSIC}.json".format(dataset=dataset, method=method)
            for dataset in self.block["datasets"]
            for method in self.block["methods"]
        ]

    def synthetic_trials(self) -> list[str]:
        return [
            f"results/{SYNTHETIC}.json".format(witnesses=witnesses, method=method)
            for witnesses in self.block["synthetic"]["witnesses"]
            for method in self.block["synthetic"]["methods"]
        ]

    def records(self) -> list[str]:
        data = [f"{DATA}.json".format(dataset=name) for name in self.block["datasets"]]
        return data + self.classic_trials() + self.synthetic_trials()

    def job(self, method: str, **settings: Any) -> dict[str, Any]:
        recipe, folds = self.recipe(method), self.block["inner_folds"]
        return {"method": method, "recipe": recipe, "inner_folds": folds, **settings}

    def classic_settings(self, dataset: str, method: str) -> dict[str, Any]:
        repeats, folds = self.block["repeats"][dataset], self.block["folds"]
        return self.job(method, dataset=dataset, repeats=repeats, folds=folds)

    def synthetic_settings(self, witnesses: str, method: str) -> dict[str, Any]:
        design = {key: self.block["synthetic"][key] for key in ("runs", "bags", "bag_size")}
        return self.job(method, witnesses=int(witnesses), **design)
