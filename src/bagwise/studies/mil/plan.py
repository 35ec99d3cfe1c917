"""The jobs of the study."""

import json
from collections.abc import Iterator
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from bagwise.studies.dependencies import source_files
from bagwise.studies.mil.catalogue import DATASETS
from bagwise.studies.study import MethodStudy, unknown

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
        yield from unknown("mil.datasets", "data set", block["datasets"], DATASETS)
        yield from unknown("mil.repeats", "data set", block["repeats"], DATASETS)
        for name in block["datasets"]:
            if name in DATASETS and name not in block["repeats"]:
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

    def files(self) -> list[str]:
        return [
            *("trials.csv", "table.csv", "table.md"),
            *("witness_trials.csv", "witness.md", "witness.png"),
            *("theorem1.csv", "theorem1.png", "theorem2.png"),
        ]

    def code(self, module: str, method: str) -> list[str]:
        estimator = resolve_name(self.config["methods"][method]["estimator"])
        return source_files(f"bagwise.studies.mil.{module}", estimator.__module__)

    def classic_settings(self, dataset: str, method: str) -> str:
        repeats, folds = self.block["repeats"][dataset], self.block["folds"]
        return self._job(method, dataset=dataset, repeats=repeats, folds=folds)

    def synthetic_settings(self, witnesses: str, method: str) -> str:
        design = {key: self.block["synthetic"][key] for key in ("runs", "bags", "bag_size")}
        return self._job(method, witnesses=int(witnesses), **design)

    def table_settings(self) -> str:
        return json.dumps({"labels": self.labels, "datasets": self.block["datasets"]})

    def forget_missing(self) -> None:
        """Fetch again a data set that no source had, once its file is in the folder."""
        folder = Path(self.config["data_dir"]).expanduser()
        for name in self.block["datasets"]:
            table = Path(f"{DATA}.csv".format(dataset=name))
            was_missing = table.exists() and not table.stat().st_size
            if was_missing and (folder / DATASETS[name].file).exists():
                table.unlink()
                table.with_suffix(".json").unlink(missing_ok=True)
                # Snakemake remakes a missing input only for an output that is missing too.
                Path(f"results/{self.name}/provenance.json").unlink(missing_ok=True)

    def _job(self, method: str, **settings: Any) -> str:
        recipe = {k: v for k, v in self.config["methods"][method].items() if k != "label"}
        shared = {"method": method, "recipe": recipe, "inner_folds": self.block["inner_folds"]}
        return json.dumps({**shared, **settings})
