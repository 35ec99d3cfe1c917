"""A fitted estimator as JSON and arrays, and back. Only the classes listed here can be built."""

from collections.abc import Callable
from dataclasses import fields, is_dataclass
from importlib import import_module
from math import isfinite
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from bagwise.folds import BagKFold

# The names are part of the file format. A class may move, but it keeps its name here.
MODULES = {
    "AlterSVM": "methods.alter_svm",
    "BagKFold": "folds",
    "BagSearchCV": "selection",
    "BlendedKernel": "functions.blended_kernel",
    "Column": "features.columns",
    "Context": "functions.posterior",
    "CountLikelihood": "methods.count_likelihood",
    "Curve": "features.scaling",
    "Encoder": "features.columns",
    "EasyLLP": "methods.easy_llp",
    "Function": "functions.design",
    "MeanMap": "methods.mean_map",
    "ProportionMatching": "methods.proportion_matching",
    "SparseEncoder": "features.sparse",
    "InvCal": "methods.invcal",
    "LMMCM": "methods.lmmcm",
    "LMMCMNetwork": "methods.network",
    "SVRSVM": "methods.svr_svm",
    "Scaler": "features.scaling",
    "Trees": "functions.boosting",
}
# These describe the training rows, and prediction does not need them.
NOT_SAVED = frozenset(
    {"held_out_scores_", "folds_", "fold_functions_", "data_digest_", "labels_", "targets_"}
)


class UnknownClassError(Exception):
    pass


def flatten(value: Any, arrays: list[np.ndarray]) -> Any:
    """JSON for the value. Its numeric arrays are appended to `arrays`, and referred to by place."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not isfinite(value):
        return {"float": repr(value)}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list):
        return [flatten(item, arrays) for item in value]
    if isinstance(value, tuple | range):
        return {"tuple": flatten(list(value), arrays)}
    if isinstance(value, dict):
        return {"dict": [flatten([key, item], arrays) for key, item in value.items()]}
    if isinstance(value, np.ndarray):
        if value.dtype.hasobject:
            return {"objects": flatten(value.tolist(), arrays)}
        arrays.append(value)
        return {"array": len(arrays) - 1}
    name = type(value).__name__
    if name not in MODULES or type(value) is not _class(name):
        raise TypeError(f"A model file holds only bagwise's own estimators, not a {name}.")
    settings, fitted = _parts(value)
    return {
        "class": name,
        "settings": {key: flatten(item, arrays) for key, item in settings.items()},
        "fitted": {key: flatten(item, arrays) for key, item in fitted.items()},
    }


def rebuild(state: Any, array: Callable[[int], np.ndarray]) -> Any:
    """The inverse of `flatten`."""
    match state:
        case list():
            return [rebuild(item, array) for item in state]
        case {"float": text}:
            return float(text)
        case {"tuple": items}:
            return tuple(rebuild(items, array))
        case {"dict": pairs}:
            return dict(rebuild(pairs, array))
        case {"objects": items}:
            return np.array(rebuild(items, array), dtype=object)
        case {"array": place}:
            return array(place)
        case {"class": name, "settings": settings, "fitted": fitted}:
            built = _class(name)(**{key: rebuild(item, array) for key, item in settings.items()})
            for key, item in fitted.items():
                if not _is_fitted_name(key):
                    raise ValueError(f"{key!r} is not a fitted attribute")
                setattr(built, key, rebuild(item, array))
            return built
        case dict():
            raise ValueError(f"unknown entry {list(state)}")
    return state


def _parts(value: Any) -> tuple[dict[str, Any], dict[str, Any]]:
    """The arguments of its constructor, and the attributes that a fit set."""
    if is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in fields(value)}, {}
    is_estimator = isinstance(value, BaseEstimator)
    settings = value.get_params(deep=False) if is_estimator else dict(vars(value))
    # Predictions depend neither on a generator's state nor on another library's splitter.
    if isinstance(settings.get("random_state"), np.random.RandomState):
        settings["random_state"] = None
    splitter = settings.get("cv")
    if isinstance(splitter, list) or (
        hasattr(splitter, "split") and type(splitter) is not BagKFold
    ):
        settings["cv"] = getattr(splitter, "n_splits", 5)
    kept = (key for key in vars(value) if _is_fitted_name(key) and key not in NOT_SAVED)
    return settings, {key: getattr(value, key) for key in kept}


def _is_fitted_name(name: str) -> bool:
    return name.endswith("_") and not name.startswith("_")


def _class(name: str) -> Any:
    if name not in MODULES:
        raise UnknownClassError(name)
    return getattr(import_module(f"bagwise.{MODULES[name]}"), name)


def migrate(model: Any, version: int) -> None:
    """Give a model from an earlier format the attributes that later formats added."""
    for part in (model, getattr(model, "estimator", None), getattr(model, "best_estimator_", None)):
        if version < 2 and type(part).__name__ == "CountLikelihood":
            vars(part).update(bag_effects=False)
            if hasattr(part, "classes_"):
                vars(part).update(bag_effect_=0.0, sampling_variance_=0.0)
