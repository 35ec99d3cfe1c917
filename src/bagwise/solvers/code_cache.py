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
    """Numba's cache, in Numba's choice of folder, with files of our own."""

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        self._cache_file: Any = _CodeFiles(function, Path(self.cache_path))

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):  # such as a full disk
            super().save_overload(sig, data)


class _CodeFiles:
    """One file for each signature and processor, which is used only if its checksum is right.

    Numba's own are an index and numbered files, with no lock and no checksum. Processes that
    compile at once can pair one's index with another's code, and a damaged file is run as it is.
    """

    def __init__(self, function: Any, folder: Path) -> None:
        self.function, self.folder = function, folder
        self.sources = _sources_of(function)

    def load(self, key: Any) -> Any:
        with suppress(OSError):
            content = self.path_of(key).read_bytes()
            if content == self._sealed(code := content[hashlib.sha256().digest_size :]):
                return pickle.loads(code)
        return None

    def save(self, key: Any, data: Any) -> None:
        with written_whole(self.path_of(key)) as draft:
            draft.write_bytes(self._sealed(dumps(data)))

    def path_of(self, key: Any) -> Path:
        facts = repr((key, numba.__version__, sys.version)).encode()
        name = f"{self.function.__module__}.{self.function.__name__}"
        return self.folder / f"{name}-{hashlib.sha256(facts).hexdigest()[:16]}.nbc"

    def _sealed(self, code: bytes) -> bytes:
        """The checksum covers the sources too, so stale code counts as damaged."""
        return hashlib.sha256(self.sources + code).digest() + code


def _sources_of(function: Any) -> bytes:
    """A digest of the options, the function's file, and those of the loops that it imports.

    Their machine code becomes part of its own.
    """
    own = inspect.getfile(function)
    peers = [value.py_func for value in function.__globals__.values() if is_jitted(value)]
    imported = {_sources_of(peer) for peer in peers if inspect.getfile(peer) != own}
    options = Path(__file__).with_name("compiled.py")
    parts = [options.read_bytes(), Path(own).read_bytes(), *sorted(imported)]
    return hashlib.sha256(b"".join(parts)).digest()
