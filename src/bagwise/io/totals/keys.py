"""Group rows by a key of one or more columns."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bagwise.io.errors import listed
from bagwise.io.table import Chunk, Table
from bagwise.io.values.cells import Cells


@dataclass(frozen=True)
class Keys:
    ids: list[tuple[str, ...]]  # distinct, in order of first appearance
    codes: np.ndarray  # each row's id

    @classmethod
    def of(cls, table: Table, chunk: Chunk, columns: Sequence[int]) -> "Keys":
        parts = [Cells.of(table, chunk, column) for column in columns]
        codes = combined(*(part.codes for part in parts))
        texts = (part.texts.take(part.codes[firsts(codes)]).to_pylist() for part in parts)
        return cls(list(zip(*texts, strict=True)), codes)

    @property
    def names(self) -> list[str]:
        return [name_of(parts) for parts in self.ids]

    @property
    def blank(self) -> np.ndarray:
        return np.array([not any(parts) for parts in self.ids])

    def listed(self, chosen: np.ndarray, most: int = 10) -> str:
        return listed([name_of(self.ids[at]) for at in np.flatnonzero(chosen)], most)


def name_of(parts: tuple[str, ...]) -> str:
    return " / ".join(parts) if any(parts) else "(no id)"


def combined(*columns: np.ndarray) -> np.ndarray:
    """Number the combinations of codes from 0, in order of first appearance."""
    codes = np.zeros(len(columns[0]), dtype=np.intp)
    for column in columns:
        codes = pd.factorize(codes * (int(column.max(initial=0)) + 1) + column)[0]
    return codes


def firsts(codes: np.ndarray) -> np.ndarray:
    """Return the index at which each number from `combined` first appears."""
    return np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))


def n_combined(*columns: np.ndarray) -> int:
    return int(combined(*columns).max(initial=-1)) + 1


def within(groups: np.ndarray, values: np.ndarray | None = None) -> np.ndarray:
    """For each row, the sum of the values in its group, or else the group's size."""
    return np.bincount(groups, values)[groups]


def splits(codes: np.ndarray, groups: np.ndarray) -> bool:
    """Whether the rows of some group differ in these codes."""
    return n_combined(groups, codes) > n_combined(groups)
