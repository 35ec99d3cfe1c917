"""A trial's split, bags and folds. Every method meets the same ones."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import ShuffleSplit
from threadpoolctl import threadpool_limits

from bagwise.folds import BagKFold
from studies.datasets.canonical import Table
from studies.errors import StudyError
from studies.seeds import random_of, seed_of
from studies.study import unknown
from studies.trials.plan import Cell

LARGEST_UNSTATED_SIZE = 256  # with no `size`, drawn bags take half the training rows, up to this
MAX_DRAWS = 1000


@dataclass(frozen=True)
class Trial:
    rows: np.ndarray  # the rows in bags
    bags: np.ndarray  # the number of each such row's bag
    shares: np.ndarray  # the share of its bag; with over two classes, a column for each
    test_rows: np.ndarray
    cv: BagKFold
    method_seed: int

    @property
    def n_bags(self) -> int:
        return int(self.bags.max()) + 1


def draw(cell: Cell, seed: int, table: Table, bag_ids: Path | None = None) -> Trial:
    names = (cell.dataset, cell.name, seed)
    random = random_of(seed_of(*names, "sample"))
    is_test, design = _test_rows(cell, seed, table, random), dict(cell.design)
    (kind,) = design.keys() & DESIGNS.keys()
    if bag_ids:
        design["bag_file"] = json.loads(bag_ids.read_text())
    try:
        rows, bags = DESIGNS[kind](table, np.flatnonzero(~is_test), random, **design)
        if (n_bags := bags.max() + 1) < 2 * cell.folds:
            raise StudyError(
                f"{n_bags} bags are too few for {cell.folds} folds, which need two each."
            )
    except StudyError as error:
        raise StudyError(f"{cell.dataset} cannot fill the design {cell.name}: {error}") from None
    shares = _shares(table, rows, bags)[bags]
    cv = BagKFold(cell.folds, random_state=seed_of(*names, "folds"))
    return Trial(rows, bags, shares, np.flatnonzero(is_test), cv, seed_of(*names, "method"))


def _shares(table: Table, rows: np.ndarray, bags: np.ndarray) -> np.ndarray:
    counts = np.zeros((bags.max() + 1, len(table.classes)))
    np.add.at(counts, (bags, table.labels[rows]), 1)
    shares = counts / counts.sum(axis=1, keepdims=True)
    return shares if table.is_multi_class else shares[:, 1]


def _test_rows(cell: Cell, seed: int, table: Table, random: np.random.Generator) -> np.ndarray:
    n_rows = len(table.labels)
    if table.splits[0] != "all":
        return table.splits == "test"
    if cell.split == "shuffle_split":
        splitter = ShuffleSplit(1, test_size=cell.test_fraction, random_state=seed)
        return np.isin(np.arange(n_rows), next(splitter.split(table.labels))[1])
    if cell.split == "common":
        random = random_of(cell.dataset, seed, "common split")
    return random.permutation(n_rows) < round(cell.test_fraction * n_rows)


Bagged = tuple[np.ndarray, np.ndarray]  # rows, and their bags


def _drawn(
    table: Table, train: np.ndarray, rng: Any, *, shares: list[float], bags: int, size: Any = None
) -> Bagged:
    """Draw each bag's share and a binomial count, and fill it without replacement."""
    if table.is_multi_class:
        raise StudyError(
            f"it has {len(table.classes)} classes, and `shares` takes two. Use `dirichlet`."
        )
    negatives, positives = (rng.permutation(train[table.labels[train] == y]) for y in (0, 1))
    size = size or _unstated_size(train, bags)
    for _ in range(MAX_DRAWS):
        sizes = _sizes(size, bags, rng)
        counts = rng.binomial(sizes, rng.uniform(*shares, bags))
        if sizes.sum() - len(negatives) <= counts.sum() <= len(positives):
            break
    else:
        raise StudyError(
            f"its {len(positives):,} positive and {len(negatives):,} negative training rows are "
            f"too few for {bags} bags of {size} with shares in {shares}. Use fewer or smaller bags."
        )
    is_positive = np.concatenate(
        [rng.permuted(np.arange(n) < count) for n, count in zip(sizes, counts, strict=True)]
    )
    rows = np.empty(len(is_positive), dtype=np.intp)
    rows[is_positive] = positives[: is_positive.sum()]
    rows[~is_positive] = negatives[: (~is_positive).sum()]
    return rows, np.repeat(np.arange(bags), sizes)


def _dirichlet(
    table: Table, train: np.ndarray, rng: Any, *, dirichlet: float, bags: int, size: Any = None
) -> Bagged:
    """Draw each bag's class shares and multinomial counts, and fill it without replacement."""
    n_classes, size = len(table.classes), size or _unstated_size(train, bags)
    available = np.bincount(table.labels[train], minlength=n_classes)
    for _ in range(MAX_DRAWS):
        sizes = _sizes(size, bags, rng)
        counts = rng.multinomial(sizes, rng.dirichlet(np.full(n_classes, dirichlet), bags))
        if (counts.sum(axis=0) <= available).all():
            break
    else:
        raise StudyError(
            f"{bags} bags of {size} need about {sizes.sum() // n_classes:,} rows of each class, "
            f"and {table.classes[int(available.argmin())]!r} has {available.min():,} training "
            "rows. Use fewer or smaller bags."
        )
    labels = np.concatenate([rng.permutation(np.arange(n_classes).repeat(own)) for own in counts])
    rows = np.empty(len(labels), dtype=np.intp)
    for label, needed in enumerate(counts.sum(axis=0)):
        rows[labels == label] = rng.permutation(train[table.labels[train] == label])[:needed]
    return rows, np.repeat(np.arange(bags), sizes)


def _unstated_size(train: np.ndarray, n_bags: int) -> int:
    return int(np.clip(len(train) // 2 // n_bags, 1, LARGEST_UNSTATED_SIZE))


def _sizes(size: int | list[int], n_bags: int, rng: Any) -> np.ndarray:
    if isinstance(size, int):
        return np.full(n_bags, size)
    return rng.integers(*size, n_bags, endpoint=True)


def _random(table: Table, train: np.ndarray, rng: Any, *, random: int) -> Bagged:
    return rng.permutation(train), np.arange(len(train)) // random


def _grouped(
    table: Table, train: np.ndarray, rng: Any, *, group_by: list[str], size: int | None = None
) -> Bagged:
    """A bag for each combination; or with a size, the rows in their order, cut into bags."""
    for problem in unknown("group_by", "column", group_by, list(table.columns)):
        raise StudyError(problem)
    rows = rng.permutation(train)  # the table may be sorted by label
    keys = table.columns[group_by].iloc[rows]
    if size is None:
        return rows, keys.groupby(group_by, dropna=False).ngroup().to_numpy()
    in_order = keys.apply(_as_numbers_if_possible).sort_values(group_by, kind="stable")
    return in_order.index.to_numpy(), np.arange(len(rows)) // size


def _as_numbers_if_possible(column: pd.Series) -> pd.Series:
    """An ignored column is read as text, in which 10 would sort before 9."""
    try:
        return pd.to_numeric(column.mask(column == "?"))
    except ValueError:
        return column


def _clustered(table: Table, train: np.ndarray, rng: Any, *, clusters: int) -> Bagged:
    """k-means on standardised columns. One of two values stays 0 and 1, lest rare ones rule."""
    from sklearn.cluster import KMeans

    if clusters > len(train):
        raise StudyError(f"its {len(train):,} training rows are too few for {clusters} clusters.")
    rows = rng.permutation(train)
    X = table.one_hot(rows)[rows]
    two_valued = ((X.min(axis=0) == X) | (X.max(axis=0) == X)).all(axis=0)
    X /= np.where(two_valued, np.ptp(X, axis=0), X.std(axis=0)) + (np.ptp(X, axis=0) == 0)
    with threadpool_limits(1):
        found = KMeans(clusters, n_init=1, random_state=rng.integers(2**31)).fit_predict(X)
    return rows, np.unique(found, return_inverse=True)[1]


def _given(table: Table, train: np.ndarray, rng: Any, *, bag_file: list[str]) -> Bagged:
    if len(bag_file) != len(table.labels):
        raise StudyError(
            f"it has {len(table.labels):,} rows, and its bag_file {len(bag_file):,} ids. That file "
            "needs the header `bag`, and then an id for each row."
        )
    rows = rng.permutation(train)
    return rows, np.unique(np.array(bag_file)[rows], return_inverse=True)[1]


DESIGNS: dict[str, Any] = {
    "shares": _drawn,
    "dirichlet": _dirichlet,
    "random": _random,
    "group_by": _grouped,
    "clusters": _clustered,
    "bag_file": _given,
}
