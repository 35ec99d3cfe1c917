"""The coefficients of a linear `CountLikelihood`, as tables with standard errors."""

from typing import Any

import numpy as np
import pandas as pd

from bagwise.features.columns import Encoder
from bagwise.features.sparse import SparseEncoder


def table(model: Any) -> pd.DataFrame:
    coef, errors = np.atleast_2d(model.coef_, model.coef_errors_)
    scale = _scale(model)
    named = isinstance(model.encoder_, Encoder)
    names = model.encoder_.features if named else [f"x{at}" for at in range(len(scale))]
    return pd.DataFrame(
        {
            "feature": names * len(coef),
            "outcome": model.classes_[-len(coef) :].repeat(len(scale)),
            "coefficient": (coef / scale).ravel(),
            "standard_error": (errors / scale).ravel(),
        }
    )


def contrasts(model: Any) -> pd.DataFrame:
    """Treatment contrasts. Model files before format 3 have no standard errors for them."""
    plain, references = table(model), _references(model)
    coef = plain["coefficient"].to_numpy().reshape(-1, len(references))
    is_level = np.tile(references >= 0, len(coef))
    is_reference = np.tile(references == np.arange(len(references)), len(coef))
    errors = np.ravel(getattr(model, "contrast_errors_", np.full(coef.shape, np.nan)))
    names = np.tile(plain["feature"].to_numpy()[references], len(coef))
    result = plain.assign(
        coefficient=np.where(is_level, (coef - coef[:, references]).ravel(), coef.ravel()),
        standard_error=np.where(is_level, errors, plain["standard_error"]),
    )
    result.insert(1, "reference", np.where(is_level, names, np.array(None)))
    return result[~is_reference].reset_index(drop=True)


def contrast_errors(model: Any, covariance: np.ndarray) -> np.ndarray:
    """The treatment contrasts' standard errors (outcomes × features); NaN for other features."""
    references, scale = _references(model), _scale(model)
    levels = np.flatnonzero(references >= 0)
    reference_levels = references[levels]

    def covariance_of(one: np.ndarray, other: np.ndarray) -> np.ndarray:
        return covariance[:, one, other] / (scale[one] * scale[other])

    errors = np.full((len(covariance), len(references)), np.nan)
    variances = (
        covariance_of(levels, levels)
        + covariance_of(reference_levels, reference_levels)
        - 2 * covariance_of(levels, reference_levels)
    )
    errors[:, levels] = np.sqrt(variances.clip(0))
    return errors


def _references(model: Any) -> np.ndarray:
    """For each level of a category, the position of its reference level; otherwise −1.

    A category with very many levels has no reference, since its effects are shrunk toward 0.
    """
    references, start = np.full(np.shape(model.coef_)[-1], -1), 0
    columns = model.encoder_.columns if isinstance(model.encoder_, Encoder) else ()
    for column in [column for column in columns if not column.sparse]:
        if column.kind == "category":
            references[start : start + column.width] = start
        start += column.width
    return references


def _scale(model: Any) -> np.ndarray:
    scale = np.ones(np.shape(model.coef_)[-1])
    if isinstance(model.encoder_, SparseEncoder):
        scale[model.encoder_.dense] = model.scaler_.scale
        scale[model.encoder_.rest] = model.encoder_.scale
    else:
        scale[: len(model.scaler_.scale)] = model.scaler_.scale
    return scale
