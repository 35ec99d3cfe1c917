"""The trials of `real_groups`: each method's rates for kinds of people, beside the true ones."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss, roc_auc_score
from threadpoolctl import threadpool_limits

from bagwise.methods.count_likelihood import CountLikelihood
from bagwise.rates import estimate_rates
from studies.datasets.canonical import Table, read_table
from studies.ecological.common import LEVEL, goodman, interval_measures
from studies.jobs.machine import write_record
from studies.seeds import random_of, seed_of

LABELLED = 200
MOST_VALUES = 8  # a number with more is cut into thirds
FEWEST_ROWS, LARGEST_SHARE = 200, 0.95  # of a subgroup
LEAST_PROBABILITY = 0.001  # where Goodman's straight line is cut, for its log loss

# Each person's probability; and a `rate`, with any `low` and `high`, for each feature and value.
Estimate = tuple[np.ndarray, pd.DataFrame]


@dataclass(frozen=True)
class Known:
    """All that a method may see, with an entry a row."""

    X: pd.DataFrame
    kinds: pd.DataFrame  # the features, cut into subgroups
    bags: np.ndarray
    shares: np.ndarray
    labels: np.ndarray  # NaN but for 200 rows
    seed: int


def write_trials(
    *,
    table: Path,
    grouping: str,
    column: str,
    seeds: Sequence[int],
    methods: Sequence[str],
    sample: Mapping[str, int],
    record: Path,
) -> None:
    data, trials = read_table(table), []
    with threadpool_limits(1):
        for seed in seeds:
            known, truth = draw(data, column, sample, grouping, seed)
            for method in methods:
                keys = {"grouping": grouping, "method": method, "seed": seed}
                trials.append({**keys, **judge(METHODS[method](known), known, truth)})
    write_record(record, trials=trials)


def draw(
    data: Table, column: str, sample: Mapping[str, int], *names: object
) -> tuple[Known, np.ndarray]:
    """What is known in a trial, and every label. The shares are those of the sampled rows."""
    random, rows = random_of("real_groups", *names), np.arange(len(data.labels))
    if len(rows) > sample["above"]:
        rows = np.sort(random.permutation(rows)[: sample["rows"]])
    frame, truth = data.columns.iloc[rows].reset_index(drop=True), data.labels[rows]
    X, bags = frame.drop(columns=data.ignored), pd.factorize(frame[column])[0]
    shares = (np.bincount(bags, truth) / np.bincount(bags))[bags]
    labels = np.where(random.permutation(len(rows)) < LABELLED, truth, np.nan)
    return Known(X, X.apply(_kinds), bags, shares, labels, seed_of(*names)), truth


def judge(estimate: Estimate, known: Known, truth: np.ndarray) -> dict[str, Any]:
    """The probabilities are judged on the rows whose labels no method saw."""
    (probabilities, rates), unseen = estimate, np.isnan(known.labels)
    true = _by_kind(known, truth, truth="mean", rows="size")
    subgroups = true[(true["rows"] >= FEWEST_ROWS) & (true["rows"] < LARGEST_SHARE * len(truth))]
    rates = subgroups.assign(**rates.loc[subgroups.index])
    return {
        "auc": roc_auc_score(truth[unseen], probabilities[unseen]),
        "log_loss": log_loss(truth[unseen], probabilities[unseen]),
        "rate_error": (rates["rate"] - rates["truth"]).abs().mean(skipna=False),
        **interval_measures(rates),
        "rates": rates.to_dict("list"),
    }


def _kinds(feature: pd.Series) -> np.ndarray:
    if pd.api.types.is_numeric_dtype(feature) and feature.nunique() > MOST_VALUES:
        feature = pd.qcut(feature, 3, duplicates="drop")
    return pd.factorize(feature)[0]


def _by_kind(known: Known, values: np.ndarray, **summaries: str) -> pd.DataFrame:
    column = pd.Series(values)
    return pd.concat(
        {name: column.groupby(own).agg(**summaries) for name, own in known.kinds.items()}
    )


def _count(known: Known, *, labelled: bool = False, **settings: Any) -> Estimate:
    data = {"X": known.X, "y": known.shares, "bags": known.bags}
    given: dict[str, Any] = {**data, "labels": known.labels if labelled else None}
    model, rates = CountLikelihood(random_state=known.seed, **settings).fit(**given), {}
    for name, kinds in known.kinds.items():
        found = estimate_rates(model, by=kinds.rename("kind"), level=LEVEL, **given)
        rates[name] = found[found["outcome"] == 1].set_index("kind")[["rate", "low", "high"]]
    return model.predict_proba(known.X)[:, 1], pd.concat(rates)


def _labels_alone(known: Known) -> Estimate:
    seen = ~np.isnan(known.labels)
    model = CountLikelihood(random_state=known.seed).fit(known.X[seen], known.labels[seen])
    probabilities = model.predict_proba(known.X)[:, 1]
    return probabilities, _by_kind(known, np.where(seen, known.labels, probabilities), rate="mean")


def _goodman(known: Known) -> Estimate:
    """A rate sets its subgroup against the rest. A probability is from all features at once."""

    def split(values: Any) -> np.ndarray:
        return np.column_stack([np.bincount(known.bags, part) for part in (values, 1 - values)])

    rates = {
        (name, kind): goodman(split(kinds == kind), split(known.shares)).iloc[0]
        for name, kinds in known.kinds.items()
        for kind in kinds.unique()
    }
    X = pd.get_dummies(known.X, drop_first=True).astype(float).assign(intercept=1.0)
    line = np.linalg.lstsq(X.groupby(known.bags).transform("mean"), known.shares)[0]
    return (X.to_numpy() @ line).clip(LEAST_PROBABILITY, 1 - LEAST_PROBABILITY), pd.DataFrame(
        rates
    ).T


def _bag_share(known: Known) -> Estimate:
    return known.shares, _by_kind(known, known.shares, rate="mean")


METHODS: dict[str, Callable[[Known], Estimate]] = {
    "count": _count,
    "count_200": partial(_count, labelled=True),
    "labels_200": _labels_alone,
    "count_no_effects": partial(_count, bag_effects=False),
    "goodman": _goodman,
    "bag_share": _bag_share,
}
