"""Fashion-MNIST (Xiao, Rasul and Vollgraf, 2017; MIT licence), from its four IDX files."""

import gzip
import json
import logging
import os
import zlib
from pathlib import Path

import numpy as np

from studies.datasets import sources
from studies.datasets.canonical import fingerprint
from studies.errors import StudyError

log = logging.getLogger(__name__)

FOLDER = "fashion-mnist"  # under data_dir
URL = (
    "https://raw.githubusercontent.com/zalandoresearch/fashion-mnist/"
    "b2617bb6d3ffa2e429640350f613e3291e10b141/data/fashion"
)
FILES = {
    "train_images": "train-images-idx3-ubyte.gz",
    "train_labels": "train-labels-idx1-ubyte.gz",
    "test_images": "t10k-images-idx3-ubyte.gz",
    "test_labels": "t10k-labels-idx1-ubyte.gz",
}
# Of the four files in turn, unpacked, since Debian compresses them anew.
FINGERPRINT = "14410854cf7a289477dcfc7df3f8ec24741e281cdcc425ede0d9a748ca630214"


def write_images(*, images: Path, record: Path) -> None:
    """Write the four arrays, from the first source that has them whole."""
    folder, files = Path(os.environ["BAGWISE_DATA_DIR"]), dict.fromkeys(FILES.values())
    copies = {"folder": {"under": FOLDER, "files": files}, "github": {"url": URL, "files": files}}
    reasons = []
    for source in os.environ["BAGWISE_SOURCES"].split(","):
        if source not in copies:
            continue
        try:
            arrays = _arrays(sources.contents(source, copies[source], folder))
        except (OSError, EOFError, ValueError, zlib.error) as error:
            reasons.append(f"  {source}: {error}")
            continue
        log.info("Fashion-MNIST: read from %s", source)
        np.savez(images, allow_pickle=False, **arrays)
        record.write_text(json.dumps({"source": source, "fingerprint": FINGERPRINT}))
        return
    cure = [
        f"Add `github` to the sources, or put {', '.join(files)} into {folder / FOLDER}/ and keep "
        "`folder` among them.",
        f"They are at {URL}/, and in Debian's package dataset-fashion-mnist.",
    ]
    raise StudyError("\n".join(["No source gave Fashion-MNIST.", *reasons, *cure]))


def _arrays(compressed: list[bytes]) -> dict[str, np.ndarray]:
    contents = [gzip.decompress(content) for content in compressed]
    if fingerprint(b"".join(contents)) != FINGERPRINT:
        raise ValueError("the files do not match the pinned fingerprint")
    return dict(zip(FILES, map(_read_idx, contents), strict=True))


def _read_idx(content: bytes) -> np.ndarray:
    """The fourth byte is the number of axes. Their lengths follow, and then a byte a value."""
    n_axes = content[3]
    shape = np.frombuffer(content, ">u4", count=n_axes, offset=4)
    return np.frombuffer(content, np.uint8, offset=4 + 4 * n_axes).reshape(shape)
