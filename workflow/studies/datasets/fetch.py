"""Fetching a data set from the first source that has it whole."""

import json
import logging
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from studies.datasets import formats, sources
from studies.datasets.canonical import canonical
from studies.datasets.catalogue import Dataset
from studies.errors import StudyError

log = logging.getLogger(__name__)


def write_table(*, dataset: Dataset, table: Path, record: Path, file: Path | None = None) -> None:
    """Write the canonical table and its record. An optional set that no source has is empty.

    The sources come from the environment and are no setting of the job: all give the same table,
    so a change of source must rerun nothing.
    """
    chosen, folder = os.environ["BAGWISE_SOURCES"].split(","), Path(os.environ["BAGWISE_DATA_DIR"])
    try:
        text, facts = _from_file(dataset, file) if file else fetch(dataset, chosen, folder)
    except StudyError as error:
        if not dataset.get("optional"):
            raise
        log.warning("%s\nThe study goes on without it.", error)
        text, facts = b"", {"source": None, "fingerprint": None}
    table.write_bytes(text)
    record.write_text(json.dumps(facts))


def fetch(dataset: Dataset, chosen: Sequence[str], folder: Path) -> tuple[bytes, dict[str, Any]]:
    title, copies, reasons = dataset["title"], dataset["copies"], []
    for source in [source for source in (*chosen, "generated") if source in copies]:
        try:
            copy = copies[source]
            frame = getattr(formats, copy["form"])(dataset, *sources.contents(source, copy, folder))
            text, facts = (_users_table if copy["form"] == "as_is" else _table)(dataset, frame)
        except Exception as error:  # whatever is wrong with one source, the next may do
            reasons.append(f"  {source}: {error or type(error).__name__}")
            log.warning("%s: skipping %s", title, reasons[-1].strip())
        else:
            log.info("%s: read from %s", title, source)
            return text, {"source": source, **facts}
    lines = [f"No source gave {title}.", *reasons]
    if untried := [source for source in copies if source not in chosen]:
        lines.append(f"Not among the sources, but may have it: {', '.join(untried)}.")
    if "folder" in copies:
        names, under = ", ".join(copies["folder"]["files"]), copies["folder"].get("under", "")
        lines.append(f"Put {names} into {folder / under}/, and keep `folder` among the sources.")
        lines += [
            f"  {c['url']}/{name}" for c in copies.values() if "url" in c for name in c["files"]
        ]
    raise StudyError("\n".join(lines))


def _table(dataset: Dataset, frame: pd.DataFrame) -> tuple[bytes, dict[str, Any]]:
    classes = frame.pop("class").astype(str)
    labels = classes.isin(dataset["positive"]) if "positive" in dataset else pd.Categorical(classes)
    columns = frame[dataset["columns"]] if "columns" in dataset else frame
    text, facts = canonical(
        columns, labels, frame.get("split", "all"), sort=dataset.get("sort", False)
    )
    if dataset.get("fingerprint") not in (None, facts["fingerprint"]):
        raise ValueError(f"its {len(frame):,} rows do not match the pinned fingerprint")
    return text, {**facts, "ignored": dataset.get("ignore", [])}


def _users_table(dataset: Dataset, frame: pd.DataFrame) -> tuple[bytes, dict[str, Any]]:
    from studies.datasets.users import labelled  # it imports the library's reader

    columns, labels, ignored = labelled(dataset, frame)
    text, facts = canonical(columns, labels)
    return text, {**facts, "ignored": ignored}


def _from_file(dataset: Dataset, path: Path) -> tuple[bytes, dict[str, Any]]:
    from studies.datasets.users import read_file

    try:
        text, facts = _users_table(dataset, read_file(dataset, path))
    except ValueError as error:
        raise StudyError(f"datasets.{dataset['title']}: {error}") from None
    return text, {"source": "file", **facts}
