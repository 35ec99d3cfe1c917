"""The methods of `survey`. Each gives `rate`, `low` and `high`, indexed by `area` and `group`."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, hstack
from scipy.special import expit, ndtri

from bagwise.methods.count_likelihood import CountLikelihood
from bagwise.rates import estimate_rates
from studies.ecological.common import LEVEL
from studies.ecological.survey.multilevel import coefficient_draws, shifted
from studies.ecological.survey.samples import Known, Rows

DRAWS = 400


def fit_bagwise(known: Known) -> pd.DataFrame:
    given, by = stacked(known)
    model = CountLikelihood(random_state=known.seed).fit(**given)
    rates = estimate_rates(model, by=by, level=LEVEL, **given)
    return rates[rates["outcome"] == 1].set_index(list(by))[["rate", "low", "high"]]


def stacked(known: Known) -> tuple[dict[str, Any], pd.DataFrame]:
    """The arguments of `fit`, with the cells' rows and then the respondents'; and their keys."""
    parts, missing = (known.cells, known.respondents), np.full(len(known.people), np.nan)
    keys = pd.concat([part.keys for part in parts], ignore_index=True)
    bags = keys["area"].to_numpy()
    given = {
        "X": pd.concat([part.X for part in parts], ignore_index=True),
        "y": known.shares[bags],
        "bags": bags,
        "labels": np.concatenate([missing, known.answers]),
        "survey_weight": np.concatenate([missing, known.weights]),
        "sample_weight": np.concatenate([known.people, np.ones(len(known.answers))]),
    }
    return given, keys


def direct(known: Known) -> pd.DataFrame:
    """The respondents' weighted mean, with Wilson's interval for Kish's effective sample size."""
    weights = known.weights
    terms = known.respondents.keys.assign(
        all=weights, yes=weights * known.answers, square=weights**2
    )
    sums = terms.groupby(["area", "group"]).sum()
    rate, size, z = (
        sums["yes"] / sums["all"],
        sums["all"] ** 2 / sums["square"],
        ndtri((1 + LEVEL) / 2),
    )
    centre = (size * rate + z**2 / 2) / (size + z**2)
    reach = z * np.sqrt(size * rate * (1 - rate) + z**2 / 4) / (size + z**2)
    return pd.DataFrame({"rate": rate, "low": centre - reach, "high": centre + reach})


def mrp(known: Known, *, shift: bool = False) -> pd.DataFrame:
    """Multilevel regression and poststratification.

    It needs no weights, as the feature that sets them is in the model. The truth is the rate of
    these very people, so the intervals are quantiles of drawn counts, and not of probabilities.
    """
    random, n_areas = np.random.default_rng(known.seed), len(known.shares)
    sample = _design(known.respondents, n_areas)
    coefficients = coefficient_draws(sample, known.answers, n_areas, DRAWS, random)
    scores = _design(known.cells, n_areas) @ coefficients
    p = shifted(scores, known.cells.areas, known.people, known.shares) if shift else expit(scores)

    subgroup, index = pd.MultiIndex.from_frame(known.cells.keys).factorize()
    summing, people = _indicators(subgroup, len(index)).T, known.people[:, None]
    sizes, expected = summing @ people, summing @ (people * p)
    counts = summing @ random.binomial(people, p)
    if shift:
        areas, variances = index.get_level_values(0).to_numpy(), summing @ (people * p * (1 - p))
        excess = _excess(counts - expected, variances, _indicators(areas, n_areas))
        counts -= np.where(np.isnan(known.shares[areas, None]), 0, excess)
    low, high = np.quantile(counts / sizes, [(1 - LEVEL) / 2, (1 + LEVEL) / 2], axis=1).clip(0, 1)
    found = {"rate": (expected / sizes).mean(axis=1), "low": low, "high": high}
    return pd.DataFrame(found, index.set_names(["area", "group"]))


def _excess(residuals: np.ndarray, variances: np.ndarray, in_area: csr_array) -> np.ndarray:
    """Each subgroup's part of what its area's drawn count has over the total.

    Parts in proportion to the variances condition the counts on the total, if they are normal.
    """
    return variances * (in_area @ ((in_area.T @ residuals) / (in_area.T @ variances)))


def _design(rows: Rows, n_areas: int) -> csr_array:
    features = [
        _indicators(own.cat.codes.to_numpy(), len(own.cat.categories)) for _, own in rows.X.items()
    ]
    intercept = csr_array(np.ones((len(rows.areas), 1)))
    return hstack([intercept, *features, _indicators(rows.areas, n_areas)], format="csr")


def _indicators(codes: np.ndarray, count: int) -> csr_array:
    return csr_array((np.ones(len(codes)), (np.arange(len(codes)), codes)), (len(codes), count))


METHODS: dict[str, Callable[[Known], pd.DataFrame]] = {
    "bagwise": fit_bagwise,
    "mrp_shifted": partial(mrp, shift=True),
    "mrp": mrp,
    "direct": direct,
}
