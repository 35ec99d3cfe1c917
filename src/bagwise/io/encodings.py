"""Opening a text file in the encoding that it has."""

import codecs
import gzip
import io
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from bagwise.io.errors import InputError, warn

BLOCK = 2**20
LONGEST_LINE = 10_000_000
CURE = "Save it again as CSV UTF-8."
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}
_BROKEN_GZIP = (EOFError, gzip.BadGzipFile, zlib.error)
_CONTROLS = bytes([*range(1, 9), *range(14, 26)])


def encoding_of(path: Path) -> str:
    try:
        with _open(path) as file:
            start = file.read(4096)
            for mark, encoding in _MARKS.items():
                if start.startswith(mark):
                    return encoding
            even, odd = start[::2].count(0), start[1::2].count(0)
            if abs(even - odd) > len(start) / 5:
                return "utf-16-be" if even > odd else "utf-16-le"
            if len(start.translate(None, _CONTROLS)) < 0.98 * len(start):
                raise InputError(f"{path} is not a table. Save it as CSV, TSV, Parquet or xlsx.")
            file.seek(0)
            return _utf8_or_windows(path, file)
    except _BROKEN_GZIP as error:
        raise InputError(f"{path} is damaged or cut off: {error}. Copy it again.") from None


def lines_of(path: Path, encoding: str) -> Iterator[str]:
    try:
        with io.TextIOWrapper(_open(path), encoding, newline="") as file:
            while line := file.readline(LONGEST_LINE):
                if len(line) == LONGEST_LINE:
                    raise InputError(
                        f"{path} has a line of over {LONGEST_LINE:,} characters, so it is no table."
                    )
                yield line
    except UnicodeError as error:
        raise InputError(
            f"{path} is damaged, or in an unknown encoding ({error}). {CURE}"
        ) from None
    except _BROKEN_GZIP as error:
        raise InputError(f"{path} is damaged or cut off: {error}. Copy it again.") from None


def _utf8_or_windows(path: Path, file: IO[bytes]) -> str:
    """Text in another encoding is seldom valid UTF-8 by chance, so count what is and what isn't."""
    valid = invalid = lines = first_invalid = 0
    decoder = codecs.getincrementaldecoder("utf-8")("surrogateescape")
    while block := file.read(BLOCK):
        text = decoder.decode(block, final=len(block) < BLOCK)
        if not text.isascii():
            sound = text.encode("utf-8", "ignore").decode()
            valid += len(sound) - len(sound.encode("ascii", "ignore"))
            invalid += len(text) - len(sound)
            if invalid and not first_invalid:
                at = next(at for at, letter in enumerate(text) if "\udc80" <= letter <= "\udcff")
                first_invalid = lines + text.count("\n", 0, at) + 1
        lines += block.count(b"\n")
    if not invalid:
        return "utf-8"
    if valid >= invalid:
        raise InputError(f"{path}, line {first_invalid} is not UTF-8, as other lines are. {CURE}")
    warn(f"{path} is not UTF-8, so it is read as Windows-1252. Wrong letters? {CURE}")
    return "cp1252"


def _open(path: Path) -> Any:
    with path.open("rb") as file:
        is_gzip = file.read(2) == b"\x1f\x8b"
    return gzip.open(path) if is_gzip else path.open("rb")
