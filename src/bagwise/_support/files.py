"""Writing a file whole or not at all."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

DESCRIPTORS = (Path("/dev"), Path("/dev/fd"), Path("/proc/self/fd"))


def is_standard_output(path: Path) -> bool:
    """Whether it is `-`, or /dev/stdout under any of its names."""
    with suppress(OSError):
        return str(path) == "-" or os.path.samestat(path.stat(), os.fstat(1))
    return False


def is_stream(path: Path) -> bool:
    """Whether it is standard output, a pipe or a device, which are added to and never replaced."""
    is_open = path.parent in DESCRIPTORS and path.is_file()
    return is_standard_output(path) or is_open or path.is_fifo() or path.is_char_device()


@contextmanager
def written_whole(path: Path) -> Iterator[Path]:
    """Yield a draft of the same name, which goes to `path` only if the block succeeds.

    A link stays a link, and a file that is replaced keeps its permissions.
    """
    target = None if is_stream(path) else path.resolve()
    try:
        with (
            _folder_in(target.parent)
            if target
            else TemporaryDirectory(prefix=".partial-") as folder
        ):
            yield (draft := Path(folder) / path.name)
            if target:
                _replace(target, draft)
            else:
                _append(path, draft)
    except OSError as error:
        if error.errno and ".partial-" in str(error.filename or ".partial-"):
            raise OSError(error.errno, error.strerror, str(path)) from None
        raise


@contextmanager
def _folder_in(parent: Path) -> Iterator[Path]:
    """A plain one. On Windows, a file from a temporary folder keeps its owner-only permissions."""
    folder = parent / f".partial-{uuid4().hex[:12]}"
    try:
        folder.mkdir()
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _replace(target: Path, draft: Path) -> None:
    with draft.open("r+b") as file:
        os.fsync(file.fileno())
    if target.exists():
        with suppress(PermissionError, AttributeError):  # a group of others; Windows
            os.chown(draft, -1, target.stat().st_gid)
        shutil.copymode(target, draft)
    draft.replace(target)


def _append(path: Path, draft: Path) -> None:
    with draft.open("rb") as content:
        if is_standard_output(path):
            sys.stdout.flush()
            shutil.copyfileobj(content, sys.stdout.buffer)
            sys.stdout.flush()
        else:
            with path.open("ab") as stream:
                shutil.copyfileobj(content, stream)
