"""Decode the text of a file, which may be gzipped."""

import gzip
import io
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import chardet

from bagwise._support.memory import available_bytes, require_memory
from bagwise.io.errors import InputError, flag, warn
from bagwise.io.table import BYTES_A_VALUE, TOO_LARGE

ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
LONGEST_LINE = 10_000_000
BYTES_A_ROW = 100  # the memory for a row's line number, bag and share during the join
BLOCK = 2**19  # characters
# The detector expects prose and ignores digits, so they are replaced by letters.
_AS_LETTERS = bytes.maketrans(b"0123456789", b"abcdefghij")


def encoding_of(path: Path) -> str:
    """Detect the encoding from the start of the file and its first blocks that are not ASCII."""
    with _opened(path) as file:
        blocks = _short_of_a_long_line(file)
        sample = next(blocks, b"") + b"".join(islice((b for b in blocks if not b.isascii()), 40))
    found = chardet.detect(
        sample.translate(_AS_LETTERS), include_encodings=ENCODINGS, compat_names=False
    )["encoding"]
    if not found:
        raise InputError(f"{path} is not a table in a known format. If it is text: {_hint()}")
    if found == "cp1252":
        warn(
            f"{path} is not all UTF-8, so it is read as Windows-1252. If letters are wrong: "
            f"{_hint()}"
        )
    return found


def _hint() -> str:
    return f"Name its encoding with {flag('encoding')}, or save it again as CSV UTF-8."


def _short_of_a_long_line(file: Any) -> Iterator[bytes]:
    """Yield small blocks until the end, or until a line is too long in any encoding."""
    length = 0
    while length <= 4 * LONGEST_LINE and (block := file.read(4096)):
        length = 0 if b"\n" in block or b"\r" in block else length + len(block)
        yield block


def blocks_of(path: Path, encoding: str) -> Iterator[str]:
    """Yield blocks of whole lines. Each but the last has at least BLOCK characters."""
    with _opened(path) as file, io.TextIOWrapper(file, encoding, newline="") as text:
        while start := text.read(BLOCK):
            room = LONGEST_LINE - (len(start) - 1 - max(start.rfind("\n"), start.rfind("\r")))
            if len(rest := text.readline(room)) == room:
                raise InputError(
                    f"{path} has a line of over {LONGEST_LINE:,} characters, so it cannot be read "
                    "as a table."
                )
            yield start + rest


def require_room(path: Path) -> None:
    """Refuse a file that will not fit in memory, estimating its needs from its first blocks."""
    free, size, needed = available_bytes(), path.stat().st_size, 0
    with _opened(path) as file:
        while needed <= free / 4 and (block := file.read(BLOCK)):
            some = block[: BLOCK // 16]
            held = BYTES_A_VALUE * max(map(some.count, b",;\t|")) + BYTES_A_ROW * some.count(b"\n")
            needed += len(block) + held * len(block) // len(some)
        # Bytes of the stored, perhaps compressed, file.
        so_far = os.lseek(file.fileno(), 0, os.SEEK_CUR)
    require_memory(needed * size // max(so_far, 1), f"Reading {path}", TOO_LARGE)


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        with path.open("rb") as file:
            yield gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file
    except UnicodeError as error:
        raise InputError(
            f"{path} is damaged, or in another encoding ({error}). {_hint()}"
        ) from None
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise InputError(f"{path} is damaged or cut off: {error}. Copy it again.") from None
