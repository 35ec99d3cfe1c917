"""Fetching a data set from the first source that has it whole."""

import json
import logging
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from studies.datasets import formats, sources
from studies.datasets.canonical import canonical
from studies.datasets.catalogue import Dataset
from studies.errors import StudyError

log = logging.getLogger(__name__)


def write_table(*, dataset: Dataset, table: Path, record: Path) -> None:
    """Write the canonical table and its record. An optional set that no source has is empty.

    The sources come from the environment and are no setting of the job: all give the same table,
    so a change of source must rerun nothing.
    """
    chosen, folder = os.environ["BAGWISE_SOURCES"].split(","), Path(os.environ["BAGWISE_DATA_DIR"])
    try:
        text, facts = fetch(dataset, chosen, folder)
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
            text, facts = _read(dataset, source, folder)
        except Exception as error:  # whatever is wrong with one source, the next may do
            reasons.append(f"  {source}: {error or type(error).__name__}")
            log.warning("%s: skipping %s", title, reasons[-1].strip())
        else:
            log.info("%s: read from %s", title, source)
            return text, {"source": source, **facts, "ignored": dataset.get("ignore", [])}
    lines = [f"No source gave {title}. These have it: {', '.join(copies)}.", *reasons]
    if "folder" in copies:
        names = ", ".join(copies["folder"]["files"])
        lines.append(f"Put {names} into {folder}/, and keep `folder` among the sources. See:")
        lines += [
            f"  {c['url']}/{name}" for c in copies.values() if "url" in c for name in c["files"]
        ]
    raise StudyError("\n".join(lines))


def _read(dataset: Dataset, source: str, folder: Path) -> tuple[bytes, dict[str, Any]]:
    copy = dataset["copies"][source]
    frame = getattr(formats, copy["form"])(dataset, *sources.contents(source, copy, folder))
    labels, splits = (
        frame.pop("class").astype(str).isin(dataset["positive"]),
        frame.get("split", "all"),
    )
    columns = frame[dataset["columns"]] if "columns" in dataset else frame
    text, facts = canonical(columns, labels, splits, sort=dataset.get("sort", False))
    if dataset.get("fingerprint") not in (None, facts["fingerprint"]):
        raise ValueError(f"its {len(frame):,} rows do not match the pinned fingerprint")
    return text, facts
