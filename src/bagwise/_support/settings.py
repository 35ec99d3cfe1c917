"""What values a setting may take, and the error for one that it may not."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Allowed:
    description: str
    accepts: Callable[[Any], bool]

    def __or__(self, other: "Allowed") -> "Allowed":
        return Allowed(
            f"{self.description} or {other.description}",
            lambda value: self.accepts(value) or other.accepts(value),
        )

    def check(self, name: str, value: Any) -> None:
        if not self.accepts(value):
            raise ValueError(f"{name} must be {self.description}, not {value!r}.")


def one_of(*options: str | None) -> Allowed:
    return Allowed(
        " or ".join(map(repr, options)),
        lambda value: isinstance(value, str | None) and value in options,
    )


def whole_from(least: int) -> Allowed:
    return Allowed(
        f"a whole number from {least} up",
        lambda value: _is_number(value) and isinstance(value, Integral) and int(value) >= least,
    )


def check_settings(owner: object, allowed: Mapping[str, Allowed]) -> None:
    for name, values in allowed.items():
        values.check(f"{type(owner).__name__}'s {name}", getattr(owner, name))


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


POSITIVE = Allowed("a number above 0", lambda value: _is_number(value) and value > 0)
NOT_NEGATIVE = Allowed("a number from 0 up", lambda value: _is_number(value) and value >= 0)
SPLITTER = Allowed("a splitter", lambda value: hasattr(value, "get_n_splits"))
SEED = (
    whole_from(0)
    | Allowed("a RandomState", lambda value: isinstance(value, np.random.RandomState))
    | one_of(None)
)
