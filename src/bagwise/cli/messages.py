"""Warnings and errors, on standard error."""

import sys
from typing import NoReturn

BAD_INPUT = 2


def warn(message: str) -> None:
    print(f"Warning: {message}", file=sys.stderr)


def fail(message: str) -> NoReturn:
    print(f"Error: {message}", file=sys.stderr)
    sys.exit(BAD_INPUT)
