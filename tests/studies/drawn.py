"""Digests of the splits, bags and folds of a configuration's trials, on a generated table.

Run with a release's code, `python tests/studies/drawn.py` prints its tests/released/trials-*.json.
"""

import hashlib
import json
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

from studies.datasets.canonical import Table
from studies.registry import studies_in
from studies.trials.designs import draw
from studies.trials.plan import TrialStudy

CONFIG = Path(__file__).parents[1] / "released/config-0.2.yaml"
N_ROWS, N_CLUSTERS = 20_000, 40
# What a user could ask for, and config.yaml does not.
DESIGNS = {
    "ranged": {"shares": [0.2, 0.7], "bags": 14, "size": [5, 30]},
    "by_two": {"group_by": ["ward", "kind"]},
}
STUDY = {"datasets": ["own"], "designs": list(DESIGNS), "methods": ["count"], "test_fraction": 0.3}


def table_for(cell):
    """`place` has as many values as there are clusters, so no rounding can move k-means."""
    row = np.arange(N_ROWS)
    groups = {name: (row % 11).astype(str) for name in cell.design.get("group_by", [])}
    columns = pd.DataFrame({**groups, "kind": row % 3, "place": row // 7 % N_CLUSTERS})
    splits = (
        np.where(row < 18_000, "train", "test") if cell.dataset == "adult" else ["all"] * N_ROWS
    )
    return Table(np.array(splits), row * 7 % 13 % 2, columns, ["kind", *groups])


def digests():
    config = yaml.safe_load(CONFIG.read_bytes())
    config["designs"] |= DESIGNS
    config["studies"]["own"] = STUDY
    config["studies"]["suite"]["datasets"] = ["adult", "heart"]
    found = {}
    for name, study in studies_in(config).items():
        if isinstance(study, TrialStudy) and name != "beyond":  # its cells are those of table_s1
            digest = hashlib.sha256(" ".join(study.trials()).encode())
            for cell, *_ in study.cells():
                trial = draw(cell, study.block["seeds"][-1], table_for(cell))
                folds = [test for _, test in trial.cv.split(trial.rows, bags=trial.bags)]
                parts = [trial.test_rows, trial.rows, trial.bags, trial.shares, *folds]
                digest.update(repr([trial.method_seed, *(own.tolist() for own in parts)]).encode())
            found[name] = digest.hexdigest()
    return found


if __name__ == "__main__":
    print(json.dumps(digests(), indent=1))
