"""Each form in which a data set is published, read as a frame with the column `class`."""

import io
import subprocess
import warnings
import zipfile
from pathlib import PurePosixPath
from typing import Any

import numpy as np
import pandas as pd
from scipy.io import loadmat

from bagwise._support.by_key import grouped
from studies.datasets.catalogue import Dataset
from studies.datasets.demographic import long_cells

NAME_COLUMNS = {"parties": 2, "candidates": 2, "truth": 1}  # that open an election's tables


def uci(dataset: Dataset, *contents: bytes) -> pd.DataFrame:
    """No header, and the class last. adult.test opens with a comment, and ends labels in a dot."""
    options: dict[str, Any] = {"comment": "|", "skipinitialspace": True, "na_filter": False}
    parts = [pd.read_csv(io.BytesIO(content), header=None, **options) for content in contents]
    names = dataset.get("columns") or [f"x{place}" for place in range(1, parts[0].shape[1])]
    frame = pd.concat(parts, ignore_index=True).set_axis([*names, "class"], axis=1)
    frame["class"] = frame["class"].astype(str).str.rstrip(".")
    if len(parts) == 1:
        return frame
    return frame.assign(split=np.repeat(["train", "test"], [len(part) for part in parts]))


def openml(dataset: Dataset, frame: pd.DataFrame) -> pd.DataFrame:
    """MAGIC's names end in a colon there, and Adult's test rows come first."""
    frame = frame.rename(columns=lambda name: name.rstrip(":"))
    if len(dataset["copies"]["folder"]["files"]) == 1:
        return frame
    is_test = np.arange(len(frame)) < len(frame) - dataset["train_rows"]
    return frame.assign(split=np.where(is_test, "test", "train"))


def as_is(dataset: Dataset, frame: pd.DataFrame) -> pd.DataFrame:
    return frame


def franco(dataset: Dataset, *contents: bytes) -> pd.DataFrame:
    frame, *groupings = (pd.read_parquet(io.BytesIO(content)) for content in contents)
    bags = {
        name: own["bag"].to_numpy() for name, own in zip(dataset["ignore"], groupings, strict=True)
    }
    return frame.rename(columns={"y": "class"}).join(pd.DataFrame(bags, index=frame.index))


def survey(dataset: Dataset, content: bytes) -> pd.DataFrame:
    """The rows that lack no value. The pickle's hash has been checked."""
    frame = pd.read_pickle(io.BytesIO(content), compression="xz")
    if "hour" in dataset["columns"]:
        frame["hour"] = pd.to_datetime(frame["date"]).dt.hour
    frame = frame[[dataset["outcome"], *dataset["columns"]]].dropna()
    outcome = frame.pop(dataset["outcome"])
    if dataset["positive"] == ["above_median"]:
        outcome = np.where(outcome > outcome.median(), "above_median", "not")
    return frame.assign(**{"class": outcome})


def elections(dataset: Dataset, *contents: bytes) -> pd.DataFrame:
    """Each district's three tables of votes: a row for each cell that has any, and no names."""
    import rdata  # slow to import, and only this form needs it

    parts = []
    for content in contents:
        with warnings.catch_warnings(action="ignore"):  # that it reads tibbles as plain frames
            ((name, districts),) = rdata.read_rda(
                io.BytesIO(content), default_encoding="utf8"
            ).items()
        for number, tables in enumerate(districts.iloc[:, 2:5].to_numpy(), 1):
            election = f"{name.removeprefix('ei_')}_{number:02}"
            for (kind, n_names), table in zip(NAME_COLUMNS.items(), tables, strict=True):
                votes = table.iloc[:, n_names:].to_numpy(dtype=float)
                row, column = votes.nonzero()
                cells = {"row": row, "column": column, "votes": votes[row, column]}
                parts.append(pd.DataFrame({"election": election, "table": kind, **cells}))
    frame = pd.concat(parts, ignore_index=True)
    return frame.assign(**{"class": frame["table"]})


def demographic(dataset: Dataset, *contents: bytes) -> pd.DataFrame:
    """The true cells of a source's tables. They have no class."""
    return long_cells(dataset["reader"], contents).assign(**{"class": ""})


def gaussians(dataset: Dataset) -> pd.DataFrame:
    labels, columns = np.arange(dataset["train_rows"] * 5 // 4) % 2, dataset["columns"]
    features = np.random.default_rng(0).normal(size=(len(labels), len(columns))) + labels[:, None]
    return pd.DataFrame(features.round(4), columns=columns).assign(**{"class": labels})


def mil_csv(dataset: Dataset, content: bytes) -> pd.DataFrame:
    table = np.loadtxt(io.BytesIO(content), delimiter=",")
    return _in_bags(table[:, 0], table[:, 1], table[:, 2:])


def musk(dataset: Dataset, content: bytes) -> pd.DataFrame:
    """Molecule, conformation, features, class. Python's own gzip cannot read a .Z file."""
    run = subprocess.run(["gzip", "-dc"], input=content, capture_output=True)
    if run.returncode:
        raise ValueError(run.stderr.decode(errors="replace").strip())
    frame = pd.read_csv(io.BytesIO(run.stdout), header=None)
    return _in_bags(frame.iloc[:, -1].to_numpy(), frame[0], frame.iloc[:, 2:-1].to_numpy())


def mat(dataset: Dataset, content: bytes) -> pd.DataFrame:
    record = loadmat(io.BytesIO(content), simplify_cells=True)["x"]
    return _in_bags(record["nlab"] == 2, record["ident"]["milbag"], record["data"])


def mat_in_zip(dataset: Dataset, content: bytes) -> pd.DataFrame:
    (file,) = dataset["copies"]["folder"]["files"]
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = {PurePosixPath(name).name.lower(): name for name in archive.namelist()}
        return mat(dataset, archive.read(members[file]))


def _in_bags(labels: np.ndarray, ids: Any, features: np.ndarray) -> pd.DataFrame:
    """The sources name the bags differently, so they are numbered in the order of their content."""
    ids, numbers = list(ids), np.empty(len(labels), dtype=object)
    lines = [
        (label, ",".join(f"{value + 0.0:.12g}" for value in row))
        for label, row in zip(labels.tolist(), features.tolist(), strict=True)
    ]
    bags = grouped(range(len(ids)), ids.__getitem__).values()
    for number, rows in enumerate(sorted(bags, key=lambda bag: sorted(lines[row] for row in bag))):
        numbers[rows] = f"{number:04}"
    known = pd.DataFrame({"class": labels.astype(int), "bag": numbers})
    return known.join(pd.DataFrame(features).add_prefix("x"))
