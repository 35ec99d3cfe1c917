"""The model file: a zip of JSON and arrays. Loading one runs no code."""

import hashlib
import io
import json
import os
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from bagwise._support.files import written_whole
from bagwise._support.memory import require_memory
from bagwise.features.columns import Encoder
from bagwise.persistence.model_state import UnknownClassError, flatten, migrate, rebuild

FORMAT = "bagwise model"
VERSION = 3
MANIFEST = "manifest.json"
JSON_GROWTH = 20  # the memory of parsed JSON, relative to its text
DEVIATIONS = 3  # standard deviations from the mean, which cover nearly all training values
# What zipfile, json, NumPy and the constructors raise for content that they cannot take.
_FAULTS = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError),
    *(ValueError, TypeError, LookupError, AttributeError),
)


class ModelFileError(ValueError):
    """The file is damaged, of another kind or from a newer release."""


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted bagwise estimator to a file. The file is replaced atomically.

    The file contains no pickle. The attributes `held_out_scores_`, `folds_`, `labels_` and
    `targets_` are not saved. If the model was fitted on a DataFrame, `bagwise predict` can use the
    file too.

    Parameters
    ----------
    model : estimator
        A fitted bagwise estimator or `BagSearchCV`.
    path : str or path
        The file to write.
    """
    write_model(Path(path), model, {})


def load(path: str | os.PathLike[str]) -> Any:
    """Read an estimator that `save` or `bagwise fit` wrote.

    Parameters
    ----------
    path : str or path
        The model file.

    Returns
    -------
    model : estimator
        The fitted estimator.

    Raises
    ------
    ValueError
        If the file is damaged, is not a model file, or was written by a newer release.
    """
    return read_model(Path(path))[0]


def write_model(path: Path, model: Any, summary: Mapping[str, Any]) -> None:
    arrays: list[np.ndarray] = []
    state = flatten(model, arrays)
    check_is_fitted(model, "classes_")
    members = {"model.json": _json(state), "summary.json": _json(summary)}
    for place, array in enumerate(arrays):
        np.save(buffer := io.BytesIO(), array, allow_pickle=False)
        members[f"arrays/{place}.npy"] = buffer.getvalue()
    manifest = {"format": FORMAT, "version": VERSION, "sha256": _digests(members)}
    with written_whole(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        for name, content in {MANIFEST: _json(manifest), **members}.items():
            # A ZipInfo has a fixed date, so that the same model gives the same bytes.
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)


def read_model(path: Path) -> tuple[Any, dict[str, Any]]:
    """Return the estimator and the summary of its fit. After `save`, that holds only ranges."""
    foreign = ModelFileError(
        f"{path} is not a bagwise model. Give a file that `bagwise fit` or bagwise.save wrote."
    )
    with path.open("rb") as file:
        if file.read(2) != b"PK":
            raise foreign
        try:
            with zipfile.ZipFile(file) as archive:
                names = [name for name in archive.namelist() if not name.endswith("/")]
                size = sum(
                    member.file_size * (2 if member.filename.endswith(".npy") else JSON_GROWTH)
                    for member in archive.infolist()
                )
                require_memory(size, f"Loading {path}", "Use a machine with more memory.")
                manifest = json.loads(_member(archive, MANIFEST)) if MANIFEST in names else {}
                if manifest.get("format") != FORMAT:
                    raise foreign
                if manifest["version"] > VERSION:
                    raise _newer(path, f"has format version {manifest['version']}")
                members = {name: _member(archive, name) for name in names if name != MANIFEST}
            if manifest["version"] < 1 or _digests(members) != manifest["sha256"]:
                raise ValueError("its content does not match its checksums")
            model = rebuild(
                json.loads(members["model.json"]),
                lambda at: np.load(io.BytesIO(members[f"arrays/{at}.npy"]), allow_pickle=False),
            )
            check_is_fitted(model, "classes_")
            migrate(model, manifest["version"])
            return model, dict(json.loads(members["summary.json"])) or _summary_of(model)
        except ModelFileError:
            raise
        except UnknownClassError as error:
            raise _newer(path, f"holds a {str(error)!r}") from None
        except _FAULTS as error:
            raise ModelFileError(
                f"{path} is damaged, cut off or altered ({error}). Copy it again, or fit again."
            ) from None


def _member(archive: zipfile.ZipFile, name: str) -> bytes:
    """Read at most the member's declared size, which was checked against the free memory."""
    with archive.open(name) as member:
        return member.read(archive.getinfo(name).file_size)


def _summary_of(model: Any) -> dict[str, Any]:
    """Estimate each column's range in the training data from its scaling."""
    estimator = getattr(model, "best_estimator_", model)
    if not isinstance(estimator.encoder_, Encoder) or estimator.scaling is None:
        return {}
    scaler = estimator.scaler_
    ends = scaler.mean[:, None] + np.outer(scaler.scale, [-DEVIATIONS, DEVIATIONS])
    for curve in scaler.curves:
        ends[curve.feature] = curve.values[[0, -1]]
    return {"ranges": dict(zip(estimator.encoder_.features, ends.tolist(), strict=False))}


def _newer(path: Path, sign: str) -> ModelFileError:
    return ModelFileError(f"{path} {sign}, which only a newer bagwise can read. Upgrade bagwise.")


def _digests(members: Mapping[str, bytes]) -> dict[str, str]:
    return {name: hashlib.sha256(content).hexdigest() for name, content in members.items()}


def _json(value: Any) -> bytes:
    return json.dumps(value, indent=1, allow_nan=False).encode()
