"""What is worth knowing about a file, but needs no mending."""

import warnings

from bagwise.io.errors import InputWarning


class InputNote(InputWarning):
    heading = "Note"


def note(message: str) -> None:
    warnings.warn(message, InputNote, stacklevel=2)
