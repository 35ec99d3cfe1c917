"""The default `CountLikelihood` with ten outcomes, beside that of release 0.2 in the same run.

It needs git's history, and Fashion-MNIST (Xiao, Rasul and Vollgraf, 2017) from Debian's package
`dataset-fashion-mnist`.
"""

import gzip
import subprocess
import sys
from pathlib import Path
from shutil import unpack_archive
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.decomposition import PCA
from sklearn.metrics import log_loss

from benchmarks.common import Verdicts, in_a_new_process, timed

RELEASE = "105f6e9"
FOLDER = Path("/usr/share/datasets/fashion-mnist")
ROWS, COMPONENTS, BAG_SIZE = 20_000, 50, 64

Data = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]  # rows and labels: training, then test


def outcomes() -> Verdicts:
    if not FOLDER.exists():
        yield "not run, since it needs `apt install dataset-fashion-mnist`", False
        return
    data = _principal_components()
    with TemporaryDirectory() as folder:
        archive = Path(folder, "release.zip")
        subprocess.run(["git", "archive", "--output", archive, RELEASE, "src"], check=True)
        unpack_archive(archive, folder)
        their_seconds, theirs = in_a_new_process(_fit, "0.2", str(Path(folder, "src")), data)
    seconds, ours = in_a_new_process(_fit, "now", "src", data)
    ratio, lost = seconds / their_seconds, 100 * (theirs - ours)
    yield f"{ratio:.2f} times the time of release 0.2 (target: a third)", ratio <= 1 / 3
    yield f"{lost:.2f} points less accurate (target: at most 0.3)", lost <= 0.3


def _fit(name: str, source: str, data: Data) -> tuple[float, float]:
    """The seconds and the test accuracy, with the package that is in the folder `source`."""
    for module in [module for module in sys.modules if module.partition(".")[0] == "bagwise"]:
        del sys.modules[module]  # a new process has imported what its parent's main module does
    sys.path.insert(0, source)
    from bagwise import CountLikelihood

    X, labels, X_test, truth = data
    CountLikelihood(rank=20).fit(X[:320], *_in_random_bags(labels[:320], 8))  # compile
    shares, bags = _in_random_bags(labels, BAG_SIZE)
    model, seconds = timed(lambda: CountLikelihood().fit(X, shares, bags))
    accuracy = float(np.mean(model.predict(X_test) == truth))
    loss = log_loss(truth, model.predict_proba(X_test))
    print(f"  {name}: {seconds:.1f} s, accuracy {accuracy:.4f}, log loss {loss:.3f}", flush=True)
    return seconds, accuracy


def _in_random_bags(labels: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    bags = np.random.default_rng(0).permutation(len(labels)) // size
    counts = np.zeros((bags.max() + 1, labels.max() + 1))
    np.add.at(counts, (bags, labels), 1)
    return (counts / counts.sum(axis=1, keepdims=True))[bags], bags


def _principal_components() -> Data:
    (images, labels), (test_images, truth) = _read("train"), _read("t10k")
    pca = PCA(COMPONENTS, svd_solver="covariance_eigh").fit(images[:ROWS])
    return pca.transform(images[:ROWS]), labels[:ROWS], pca.transform(test_images), truth


def _read(part: str) -> tuple[np.ndarray, np.ndarray]:
    def content(name: str, header: int) -> np.ndarray:
        packed = (FOLDER / f"{part}-{name}-ubyte.gz").read_bytes()
        return np.frombuffer(gzip.decompress(packed), np.uint8, offset=header)

    labels = content("labels-idx1", 8).astype(int)
    return content("images-idx3", 16).reshape(len(labels), -1) / 255, labels
