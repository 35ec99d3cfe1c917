"""The errors and warnings about a user's files, and helpers for their wording."""

import json
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from shlex import quote

LONGEST_QUOTE = 60
_is_yaml = ContextVar("is_yaml", default=False)


class InputError(ValueError):
    """A file cannot be used. The message names the location, the value and the remedy."""


class InputWarning(UserWarning):
    """Something in a file was left out, or read in one of two possible ways."""


class InputNote(InputWarning):
    """Something in a file is worth knowing, but needs no correction."""

    heading = "Note"


def warn(message: str) -> None:
    warnings.warn(message, InputWarning, stacklevel=2)


def note(message: str) -> None:
    warnings.warn(message, InputNote, stacklevel=2)


def flag(name: str, *values: str) -> str:
    """Format an option as the user would type it: once for each value, or as a key in YAML."""
    if _is_yaml.get():
        given = json.dumps(values if values[1:] else "".join(values), ensure_ascii=False)
        return f"`{name}: {given}`" if values else f"`{name}`"
    option = f"--{name.replace('_', '-')}"
    shown = (quote(value) if value.isprintable() else quoted(value) for value in values)
    return " ".join(f"{option} {value}" for value in shown) or option


@contextmanager
def naming_keys() -> Iterator[None]:
    """Make messages name the keys of a study's YAML in place of command-line options."""
    token = _is_yaml.set(True)
    try:
        yield
    finally:
        _is_yaml.reset(token)


def quoted(text: str) -> str:
    """Quote a user's text, shortened and with control characters escaped."""
    return repr(text if len(text) <= LONGEST_QUOTE else text[:LONGEST_QUOTE] + "...")


def listed(texts: Sequence[str], most: int = 10) -> str:
    more = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(map(quoted, texts[:most])) + more


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
