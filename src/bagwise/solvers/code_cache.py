"""Keeping the machine code of compiled loops for the next process."""

import hashlib
import inspect
import pickle
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.serialize import dumps
from numba.extending import is_jitted

from bagwise._support.files import written_whole


class Cache(FunctionCache):
    """Numba's cache, in the folder that Numba chooses, but stored in files with checksums."""

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        self._cache_file: Any = _CodeFiles(function, Path(self.cache_path))

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):  # such as a full disk
            super().save_overload(sig, data)


class _CodeFiles:
    """One file for each signature and processor, which is used only if its checksum is right.

    Numba's own cache consists of an index and numbered files, with no lock and no checksum. If two
    processes compile at the same time, the index of one can point to the code of the other, and a
    damaged file is run without a check.
    """

    def __init__(self, function: Any, folder: Path) -> None:
        self.function, self.folder = function, folder
        self.sources = _sources_of(function)

    def load(self, key: Any) -> Any:
        with suppress(OSError):
            content = self.path_of(key).read_bytes()
            if content == self._with_checksum(code := content[hashlib.sha256().digest_size :]):
                return pickle.loads(code)
        return None

    def save(self, key: Any, data: Any) -> None:
        with written_whole(self.path_of(key)) as draft:
            draft.write_bytes(self._with_checksum(dumps(data)))

    def path_of(self, key: Any) -> Path:
        identity = repr((key, numba.__version__, sys.version)).encode()
        name = f"{self.function.__module__}.{self.function.__name__}"
        return self.folder / f"{name}-{hashlib.sha256(identity).hexdigest()[:16]}.nbc"

    def _with_checksum(self, code: bytes) -> bytes:
        """Prefix the code with a checksum that includes the sources, so stale code is rejected."""
        return hashlib.sha256(self.sources + code).digest() + code


def _sources_of(function: Any) -> bytes:
    """A digest of the compiler options, the function's source file and the loops that it imports.

    The imported loops are included because their machine code is linked into the function's own.
    """
    own = inspect.getfile(function)
    compiled_functions = [
        value.py_func for value in function.__globals__.values() if is_jitted(value)
    ]
    imported = {_sources_of(other) for other in compiled_functions if inspect.getfile(other) != own}
    options = Path(__file__).with_name("compiled.py")
    parts = [options.read_bytes(), Path(own).read_bytes(), *sorted(imported)]
    return hashlib.sha256(b"".join(parts)).digest()
