"""The adapter for a user's method that is written for release 0.1, with `_solve`."""

from collections.abc import Sequence
from copy import copy
from typing import Any

import numpy as np


def solve_on_copies(rows: np.ndarray, observed: Any, path: Sequence[Any]) -> list[dict[str, Any]]:
    """`_solve` writes to every model of a path, so it gets copies."""
    models = [copy(model) for model in path]
    models[0]._solve(models, rows, observed)
    return [vars(model) for model in models]
