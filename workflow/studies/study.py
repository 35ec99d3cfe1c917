"""What the workflow needs to know of any study."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from difflib import get_close_matches
from itertools import combinations
from pkgutil import resolve_name
from typing import Any

from studies.datasets.catalogue import Dataset, datasets_in


class Study(ABC):
    """A block of config.yaml, and a Snakemake target of the same name."""

    def __init__(self, name: str, config: Mapping[str, Any]) -> None:
        self.name, self.config = name, config
        self.block = config.get("studies", {}).get(name) or config[name]

    @abstractmethod
    def problems(self) -> Iterator[str]:
        """What is wrong with the block, beyond what the schema finds."""

    @abstractmethod
    def records(self) -> list[str]:
        """The JSON files that say where the data came from, and what the costly jobs used."""

    def wildcards(self) -> dict[str, Any]:
        """The values of the wildcards in the names of its tables and figures."""
        return {}

    def settings(self) -> dict[str, Any]:
        """The part of the configuration that the results depend on."""
        return {self.name: self.block}


class MethodStudy(Study):
    """A study that compares entries under `methods:`."""

    learns_from = "shares"  # of the bags, or their "labels"

    @property
    def method_names(self) -> list[str]:
        return self.block["methods"]

    @property
    def methods(self) -> dict[str, Any]:
        return {method: self.config["methods"][method] for method in self.method_names}

    @property
    def datasets(self) -> dict[str, Dataset]:
        """Those that it could use."""
        wanted = self.learns_from == "labels"
        return {
            k: v
            for k, v in datasets_in(self.config).items()
            if v.get("multiple_instance", False) == wanted and not v.get("counts")
        }

    def recipe(self, method: str) -> dict[str, Any]:
        """All of the method that its results depend on."""
        return {key: value for key, value in self.methods[method].items() if key != "label"}

    @property
    def labels(self) -> dict[str, str]:
        return {method: recipe.get("label", method) for method, recipe in self.methods.items()}

    @property
    def ceilings(self) -> list[str]:
        """The methods that see row labels."""
        return [key for key, recipe in self.methods.items() if recipe.get("target") == "row_labels"]

    @property
    def pairs(self) -> list[list[str]]:
        """The listed `differences`, or else all. A method in none is set beside the first."""
        if "differences" not in self.block:
            return [list(pair) for pair in combinations(self.method_names, 2)]
        first, *others = self.method_names
        listed = [pair for pair in self.block["differences"] if set(pair) <= {first, *others}]
        added = [[name, first] for name in self.unpaired if name != first]
        return listed + (added or [[first, name] for name in others[:1] if first in self.unpaired])

    @property
    def unpaired(self) -> list[str]:
        pairs = self.block.get("differences", [self.method_names])
        paired = {name for pair in pairs if set(pair) <= set(self.method_names) for name in pair}
        return [name for name in self.method_names if name not in paired]

    def problems(self) -> Iterator[str]:
        known = self.config["methods"]
        yield from unknown(f"{self.name}.methods", "method", self.method_names, known)
        for pair in self.block.get("differences", []):
            yield from unknown(f"{self.name}.differences", "method", pair, known)
        for name in self.method_names:
            with suppress(Exception):  # reported elsewhere
                takes_labels = hasattr(resolve_name(known[name]["estimator"]), "predict_bags")
                if takes_labels != (self.learns_from == "labels"):
                    yield f"{self.name}: {name!r} does not learn from the bags' {self.learns_from}."

    def settings(self) -> dict[str, Any]:
        return {**super().settings(), "methods": self.methods}


def unknown(place: str, kind: str, names: Iterable[Any], known: Collection[str]) -> Iterator[str]:
    """A line for each name that is not known, with the likely cure."""
    for name in names:
        if name not in known:
            close = get_close_matches(str(name), known, n=1)
            hint = f"Did you mean {close[0]!r}?" if close else f"Choose from {', '.join(known)}."
            yield f"{place}: unknown {kind} {name!r}. {hint}"
