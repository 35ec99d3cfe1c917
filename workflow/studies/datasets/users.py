"""A user's own files: a data set, read by bagwise's reader, and a file of bag ids."""

import json
import logging
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bagwise._support.by_key import grouped
from bagwise.features.columns import Encoder
from bagwise.io.errors import InputError, listed, naming_keys
from bagwise.io.features import training_frame
from bagwise.io.formats import open_table
from bagwise.io.names import column_key, value_key
from bagwise.io.values import words
from bagwise.io.values.cells import Cells
from bagwise.io.values.reader import Conventions, Reader
from studies.datasets.catalogue import Dataset

# YAML reads a bare yes as true.
WORDS = {"True": ("true", "yes", "on", "1"), "False": ("false", "no", "off", "0")}

log = logging.getLogger(__name__)


@naming_keys()
def read_file(dataset: Dataset, path: Path) -> pd.DataFrame:
    """The label and the ignored columns stay the text that they are."""
    keys = dataset.get("reading", {})
    given = Conventions(
        keys.get("decimal"),
        keys.get("date_order"),
        encoding=keys.get("encoding"),
        missing=_texts(keys, "missing"),
    )
    ignored = _texts(dataset, "ignore")
    expected = [dataset["label"], *ignored]
    table = open_table(path, expected, given.encoding, columns=keys.get("columns", ""))
    for name in ignored:
        table.named_by("ignore", name)
    reader, piece, label = Reader(table, given), table.whole(), table.named_by("label", expected[0])
    columns = [place for place, name in enumerate(table.names) if name and place != label]
    cells = reader.cells(piece, label)
    if (missing := cells.among(words.MISSING)).any():
        raise InputError(f"{cells.first(missing)}. Every row needs a label. Remove the others.")
    frame = training_frame(
        reader,
        piece,
        columns,
        categories=[*ignored, *_texts(keys, "category")],
        numbers=_texts(keys, "number"),
    )
    return frame.assign(**{dataset["label"]: np.array(cells.texts.to_pylist())[cells.codes]})


def _texts(block: dict[str, Any], key: str) -> tuple[str, ...]:
    """A key may have one value, or a list."""
    values = block.get(key, [])
    return tuple(map(str, values if isinstance(values, list) else [values]))


def labelled(dataset: Dataset, frame: pd.DataFrame) -> tuple[pd.DataFrame, Any, list[str]]:
    """The other columns, the labels for `canonical`, and the columns that are no features."""
    label = dataset.get("label") or frame.attrs.get("target")
    names = {column_key(name): name for name in frame}
    for name in [label, *dataset.get("ignore", [])]:
        if column_key(str(name)) not in names:
            raise InputError(
                f"It has no column {name!r}. Its columns are {listed(list(frame), 30)}."
            )
    classes = frame.pop(names[column_key(label)])
    if classes.isna().any():
        raise InputError(f"Column {label!r} is empty in {classes.isna().sum():,} rows.")
    classes, positive = classes.astype(str), dataset.get("positive")
    is_multi_class = positive is None and classes.nunique() > 2
    labels = _classes(classes, label) if is_multi_class else _positives(classes, positive, label)
    for name, dates in frame.select_dtypes("datetime").items():
        frame[name] = (dates - pd.Timestamp(0)) / pd.Timedelta(days=1)
    ignored = [names[column_key(name)] for name in dataset.get("ignore", [])]
    left_out = Encoder.fit(frame.drop(columns=ignored, errors="ignore"), warn=False).left_out
    for name, reason in left_out.items():
        log.warning("Column %r is no feature: %s.", name, reason)
    return frame, labels, [name for name in frame if name in ignored or name in left_out]


def _classes(classes: pd.Series, label: str) -> pd.Categorical:
    """Refuse what is more likely a slip, or a column of measurements, than a class."""
    counts = classes.value_counts().sort_index()
    for alike in grouped(counts.index, value_key).values():
        if len(alike) > 1:
            raise InputError(
                f"Column {label!r} has the classes {listed(alike)}. Spell them alike if they are "
                "one class, and rename one if they are not."
            )
    if lone := counts.index[counts == 1].tolist():
        raise InputError(
            f"Column {label!r} has {len(counts):,} classes, and only one row of {listed(lone)}. "
            "A class needs rows to train and to test on. Remove those, or say which are `positive`."
        )
    return pd.Categorical(classes)


def _positives(classes: pd.Series, positive: Any, label: str) -> np.ndarray:
    found = sorted(classes.unique())
    about = f"Column {label!r} has the classes {listed(found)}."
    if len(found) < 2:
        raise InputError(f"Column {label!r} has only one class, {found[0]!r}.")
    chosen = []
    for wanted in (
        positive if isinstance(positive, list) else [found[-1] if positive is None else positive]
    ):
        keys = WORDS[str(wanted)] if isinstance(wanted, bool) else [value_key(str(wanted))]
        if not (alike := [name for name in found if value_key(name) in keys]):
            raise InputError(f"{about} None is {wanted!r}, which `positive` names.")
        chosen += alike
    if set(chosen) == set(found):
        raise InputError(f"{about} All are `positive`, so only one class is left.")
    return classes.isin(chosen).to_numpy()


def write_bag_ids(*, file: Path, ids: Path) -> None:
    """The column `bag`, or the only one."""
    table = open_table(file, ["bag"])
    column = 0 if len(table.names) == 1 else table.require("bag", "which holds the bag ids")
    cells = Cells.of(table, table.whole(), column)
    if (missing := cells.among(("",))).any():
        raise InputError(f"{cells.first(missing)}. Every row needs a bag.")
    texts = cells.texts.to_pylist()
    ids.write_text(json.dumps([texts[code] for code in cells.codes]))
