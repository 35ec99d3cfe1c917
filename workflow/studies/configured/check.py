"""Drawing every trial of a study before any is fitted, so that a fault shows at once."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from studies.datasets.canonical import read_table
from studies.errors import StudyError
from studies.trials.designs import draw
from studies.trials.plan import Cell


def write_check(
    *,
    tables: Sequence[Path],
    cells: Sequence[Mapping[str, Any]],
    seeds: Sequence[int],
    record: Path,
    bag_ids: Sequence[Path] = (),
) -> None:
    """The record has the number of bags in each trial."""
    ids, n_bags = {path.stem: path for path in bag_ids}, {}
    for path in tables:
        table = read_table(path)
        for cell in (Cell(**fields) for fields in cells if fields["dataset"] == path.stem):
            for seed in seeds:
                trial = draw(cell, seed, table, ids.get(cell.name))
                place = f"{cell.dataset} in the design {cell.name}, seed {seed}"
                if not np.ptp(trial.shares):
                    raise StudyError(f"{place}: all bags have one share, so nothing can be learnt.")
                if len(set(table.labels[trial.test_rows])) < 2:
                    raise StudyError(f"{place}: the test rows lack a class. Raise test_fraction.")
                n_bags[place] = trial.n_bags
    record.write_text(json.dumps(n_bags))
