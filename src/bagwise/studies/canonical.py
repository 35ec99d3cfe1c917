"""The one table in which every source ends: CSV text with `split`, `label` and the features."""

import hashlib
import io
from pathlib import Path

import numpy as np
import pandas as pd

from bagwise.studies.catalogue import Dataset
from bagwise.studies.errors import StudyError


def canonical_text(dataset: Dataset, frame: pd.DataFrame) -> bytes:
    """Spell each value one way and sort the rows. `frame` has the features, `class` and `split`."""
    # adult.test ends its labels with a dot.
    classes = frame["class"].astype(str).str.rstrip(".")
    if unknown := set(classes) - set(dataset.classes):
        raise ValueError(
            f"a row has the class {unknown.pop()!r}, so the file is cut off or foreign"
        )
    columns = [frame["split"].tolist(), np.where(classes == dataset.classes[1], "1", "0").tolist()]
    for name in dataset.columns:
        if name in dataset.categorical:
            columns.append(frame[name].astype(object).fillna("?").tolist())
        else:
            # Adding zero turns −0 into 0.
            columns.append([f"{value + 0.0:.12g}" for value in frame[name].astype(float)])
    header = ",".join(["split", "label", *dataset.columns])
    return "\n".join([header, *sorted(map(",".join, zip(*columns, strict=True))), ""]).encode()


def fingerprint(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def matches(dataset: Dataset, text: bytes) -> bool:
    return dataset.fingerprint in (None, fingerprint(text))


def read_table(dataset: Dataset, path: Path) -> pd.DataFrame:
    """Read a canonical table back, if it is still what was fetched."""
    text = path.read_bytes()
    if not matches(dataset, text):
        raise StudyError(f"{path} is not the {dataset.title} data set. Delete it and run again.")
    return pd.read_csv(io.BytesIO(text), na_filter=False)


def one_hot(dataset: Dataset, table: pd.DataFrame) -> np.ndarray:
    """The features as numbers, with a column for each category. `?` is a category too."""
    return pd.get_dummies(table[list(dataset.columns)]).to_numpy(dtype=np.float64)
