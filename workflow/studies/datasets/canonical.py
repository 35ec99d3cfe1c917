"""The one table in which every source ends: CSV with `split`, `label` and the other columns."""

import csv
import hashlib
import io
import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from studies.errors import StudyError

TWO_CLASSES = ("negative", "positive")


@dataclass(frozen=True)
class Table:
    splits: np.ndarray  # "train", "test", or "all" if each trial draws its own
    labels: np.ndarray  # each row's class, from 0; of two, 1 is the positive
    columns: pd.DataFrame
    ignored: list[str]  # the columns that may make bags, but are no features
    classes: Sequence[str] = TWO_CLASSES

    @property
    def is_multi_class(self) -> bool:
        return len(self.classes) > 2

    def one_hot(self, train: np.ndarray | slice = slice(None)) -> np.ndarray:
        """The features as numbers, with a column for each category. `?` is a category too.

        A missing number gets the median of the training rows, and a column that marks it.
        """
        X = self._numbers
        gaps = np.isnan(X[:, incomplete := np.isnan(X.sum(axis=0))])
        if not gaps.size:
            return X
        X = np.hstack([X, gaps])
        medians = pd.DataFrame(X[train][:, np.flatnonzero(incomplete)]).median().fillna(0)
        X[np.isnan(X)] = np.broadcast_to(medians, gaps.shape)[gaps]
        return X

    @cached_property
    def _numbers(self) -> np.ndarray:
        return pd.get_dummies(self.columns.drop(columns=self.ignored)).to_numpy(dtype=np.float64)


def canonical(
    frame: pd.DataFrame, labels: Any, splits: Any = "all", *, sort: bool = False
) -> tuple[bytes, dict[str, Any]]:
    """The text, with each value spelt one way; and the record that `read_table` needs.

    `labels` says which rows are positive, or is a `Categorical` of over two classes.
    """
    is_multi_class = isinstance(labels, pd.Categorical)
    codes = labels.codes.astype(str) if is_multi_class else np.where(labels, "1", "0")
    categorical = frame.select_dtypes(exclude=["number", "bool"]).columns.tolist()
    columns = [np.broadcast_to(splits, len(frame)).tolist(), codes.tolist()]
    for name, values in frame.items():
        if name in categorical:
            columns.append(values.astype(object).fillna("?").tolist())
        else:
            numbers = values.astype(float) + 0.0  # which turns −0 into 0
            form = ".17g" if numbers.abs().max() >= 1e12 else ".12g"  # a long id keeps its digits
            columns.append([format(number, form) for number in numbers.tolist()])
    rows = list(zip(*columns, strict=True))
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    writer.writerows([["split", "label", *frame], *(sorted(rows, key=",".join) if sort else rows)])
    content = text.getvalue().encode()
    record = {"fingerprint": fingerprint(content), "rows": len(frame), "columns": list(frame)}
    if is_multi_class:
        record["classes"] = labels.categories.tolist()
    return content, {**record, "categorical": categorical}


def fingerprint(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def read_table(path: Path, *, multi_class: bool = False) -> Table:
    """Read a canonical table back, if it is still what was fetched."""
    text, record = path.read_bytes(), json.loads(path.with_suffix(".json").read_text())
    if fingerprint(text) != record["fingerprint"]:
        raise StudyError(f"{path} is not the table that was fetched. Delete it and run again.")
    names, classes = record["columns"], record.get("classes", TWO_CLASSES)
    if len(classes) > 2 and not multi_class:
        raise StudyError(
            f"{path.stem} has {len(classes)} classes, and this study takes two. "
            "Say which are `positive`."
        )
    types = {
        at: str if name in record["categorical"] else float for at, name in enumerate(names, 2)
    }
    frame = pd.read_csv(
        io.BytesIO(text),
        header=0,
        lineterminator="\n",  # a category may hold a carriage return
        names=range(len(names) + 2),  # a column of the user's may be called `label` too
        dtype=types,
        keep_default_na=False,
        na_values={at: ["nan"] for at in types if types[at] is float},
    )
    splits, labels = frame.pop(0).to_numpy(), frame.pop(1).to_numpy()
    return Table(splits, labels, frame.set_axis(names, axis=1), record["ignored"], classes)
