"""How a fault in a user's file is told."""

import warnings
from collections.abc import Sequence

LONGEST_QUOTE = 60


class InputError(ValueError):
    """A file cannot be used. The message names the place, the value and the cure."""


class InputWarning(UserWarning):
    """Something in a file was left out, or read in one of two possible ways."""


def warn(message: str) -> None:
    warnings.warn(message, InputWarning, stacklevel=2)


def quoted(text: str) -> str:
    """A user's text, short and with no control characters."""
    return repr(text if len(text) <= LONGEST_QUOTE else text[:LONGEST_QUOTE] + "...")


def listed(texts: Sequence[str], most: int = 10) -> str:
    more = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(map(quoted, texts[:most])) + more


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
