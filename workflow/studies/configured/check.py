"""Drawing every trial of a study before any is fitted, so that a fault shows at once."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from studies.datasets.canonical import Table, read_table
from studies.errors import StudyError
from studies.trials.designs import Trial, draw
from studies.trials.plan import Cell
from studies.trials.recipes import Recipe, two_class_part


def write_check(
    *,
    tables: Sequence[Path],
    cells: Sequence[Mapping[str, Any]],
    seeds: Sequence[int],
    recipes: Mapping[str, Recipe],
    two_class_metrics: Sequence[str],
    record: Path,
    bag_ids: Sequence[Path] = (),
) -> None:
    """The record has the number of bags in each trial."""
    ids, n_bags = {path.stem: path for path in bag_ids}, {}
    for path in tables:
        table = read_table(path, multi_class=True)
        if table.is_multi_class:
            _require_multi_class(path.stem, table, recipes, two_class_metrics)
        for cell in (Cell(**fields) for fields in cells if fields["dataset"] == path.stem):
            for seed in seeds:
                trial = draw(cell, seed, table, ids.get(cell.name))
                place = f"{cell.dataset} in the design {cell.name}, seed {seed}"
                _require_usable(place, trial, table)
                n_bags[place] = trial.n_bags
    record.write_text(json.dumps(n_bags))


def _require_multi_class(
    dataset: str, table: Table, recipes: Mapping[str, Recipe], two_class_metrics: Sequence[str]
) -> None:
    parts = {name: two_class_part(recipe) for name, recipe in recipes.items()}
    refused = [f"the method {name!r} ({part})" for name, part in parts.items() if part]
    refused += [f"the metric {name}" for name in two_class_metrics]
    if refused:
        raise StudyError(
            f"{dataset} has {len(table.classes)} classes, but these take only two: "
            f"{', '.join(refused)}. Leave them out, or say which classes are `positive`."
        )


def _require_usable(place: str, trial: Trial, table: Table) -> None:
    if not np.ptp(trial.shares, axis=0).any():
        raise StudyError(f"{place}: all bags have one share, so nothing can be learnt.")
    for part, rows, cure in [
        ("test rows", trial.test_rows, "Raise test_fraction"),
        ("bags", trial.rows, "Put more rows in them"),
    ]:
        counts = np.bincount(table.labels[rows], minlength=len(table.classes))
        if not counts.all():
            absent = table.classes[int(counts.argmin())]
            raise StudyError(f"{place}: the {part} lack a class, {absent!r}. {cure}.")
