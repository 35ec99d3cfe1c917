"""The study's tables: the margins that a method may see, and the true cells that it may not."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from studies.datasets.canonical import read_table


@dataclass(frozen=True)
class Margins:
    """Each frame has a row a unit."""

    source: str
    table: str
    groups: pd.DataFrame
    outcomes: pd.DataFrame
    covariates: pd.DataFrame | None  # the column `region`, if the units lie in several


def tables_in(path: Path, source: str) -> Iterator[tuple[Margins, np.ndarray]]:
    """Each table of a source, with its true cells as units × groups × outcomes."""
    for name, rows in read_table(path).columns.groupby("table", sort=False):
        unit = rows["unit"].to_numpy(dtype=int)
        (group, groups), (outcome, outcomes) = (
            rows["group"].factorize(),
            rows["outcome"].factorize(),
        )
        cells = np.zeros((unit.max() + 1, len(groups), len(outcomes)))
        cells[unit, group, outcome] = rows["people"]
        regions = rows.groupby(unit)[["region"]].first()
        margins = Margins(
            source,
            name,
            groups=pd.DataFrame(cells.sum(axis=2), columns=groups),
            outcomes=pd.DataFrame(cells.sum(axis=1), columns=outcomes),
            covariates=regions if regions["region"].nunique() > 1 else None,
        )
        yield margins, cells
