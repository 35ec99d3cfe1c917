"""A trial's split, bags and folds. Every method meets the same ones."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bagwise.folds import BagKFold
from studies.datasets.canonical import Table
from studies.errors import StudyError
from studies.seeds import random_of, seed_of
from studies.trials.plan import Cell

TEST_FRACTION = 0.2
MAX_DRAWS = 1000


@dataclass(frozen=True)
class Trial:
    rows: np.ndarray  # the rows in bags
    bags: np.ndarray  # the number of each such row's bag
    shares: np.ndarray  # the share of its bag
    test_rows: np.ndarray
    cv: BagKFold
    method_seed: int

    @property
    def n_bags(self) -> int:
        return int(self.bags.max()) + 1


def draw(cell: Cell, seed: int, table: Table) -> Trial:
    names = (cell.dataset, cell.name, seed)
    random, is_test = random_of(seed_of(*names, "sample")), table.splits == "test"
    if not is_test.any() and (table.splits == "all").all():
        is_test = random.permutation(len(is_test)) < round(TEST_FRACTION * len(is_test))
    (kind,) = cell.design.keys() & DESIGNS.keys()
    try:
        rows, bags = DESIGNS[kind](table, np.flatnonzero(~is_test), random, **cell.design)
        if (n_bags := bags.max() + 1) < 2 * cell.folds:
            raise StudyError(
                f"{n_bags} bags are too few for {cell.folds} folds, which need two each."
            )
    except StudyError as error:
        raise StudyError(f"{cell.dataset} cannot fill the design {cell.name}: {error}") from None
    shares = (np.bincount(bags, table.labels[rows]) / np.bincount(bags))[bags]
    cv = BagKFold(cell.folds, random_state=seed_of(*names, "folds"))
    return Trial(rows, bags, shares, np.flatnonzero(is_test), cv, seed_of(*names, "method"))


Bagged = tuple[np.ndarray, np.ndarray]  # rows, and their bags


def _drawn(
    table: Table, train: np.ndarray, rng: Any, *, shares: list[float], bags: int, size: int
) -> Bagged:
    """Draw each bag's share and a binomial count, and fill it without replacement."""
    negatives, positives = (rng.permutation(train[table.labels[train] == y]) for y in (0, 1))
    for _ in range(MAX_DRAWS):
        counts = rng.binomial(size, rng.uniform(*shares, bags))
        if bags * size - len(negatives) <= counts.sum() <= len(positives):
            break
    else:
        raise StudyError(
            f"its {len(positives):,} positive and {len(negatives):,} negative training rows are "
            f"too few for {bags} bags of {size} with shares in {shares}. Use fewer or smaller bags."
        )
    is_positive = rng.permuted(np.arange(size) < counts[:, None], axis=1).ravel()
    rows = np.empty(len(is_positive), dtype=np.intp)
    rows[is_positive] = positives[: is_positive.sum()]
    rows[~is_positive] = negatives[: (~is_positive).sum()]
    return rows, np.repeat(np.arange(bags), size)


def _random(table: Table, train: np.ndarray, rng: Any, *, random: int) -> Bagged:
    return rng.permutation(train), np.arange(len(train)) // random


def _grouped(table: Table, train: np.ndarray, rng: Any, *, group_by: list[str]) -> Bagged:
    rows = rng.permutation(train)  # the table may be sorted by label
    return rows, table.columns.iloc[rows].groupby(group_by, dropna=False).ngroup().to_numpy()


DESIGNS: dict[str, Any] = {"shares": _drawn, "random": _random, "group_by": _grouped}
