"""Fitting an entry under `methods:` to labelled bags."""

from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Any

import numpy as np

from bagwise.folds import BagKFold
from bagwise.studies.recipes import build


def untuned(recipe: Mapping[str, Any], inner_folds: int, seed: int) -> Any:
    """A model that will choose its settings on the bags that it is fitted to, and no others."""
    return build(recipe, BagKFold(inner_folds, random_state=seed), seed)


def warm_up(recipe: Mapping[str, Any]) -> None:
    """Compile the method's loops on a toy problem, so that no trial's time includes that."""
    bags = np.repeat(np.arange(4), 3)
    resolve_name(recipe["estimator"])().fit(np.eye(len(bags)), bags % 2, bags)
