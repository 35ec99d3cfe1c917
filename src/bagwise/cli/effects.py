"""The partial dependence of a model's output on each column."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bagwise._support.progress import tracked
from bagwise._support.threads import pieces

# Modified rows for all columns together, so the time is linear in the number of columns.
TRIALS = 12_000
TRIALS_AT_ONCE = 1_000
MOST_VALUES = 12
# Quantiles that bound the bins of a number.
EDGES = np.array([0, 0.04, 0.2, 0.4, 0.6, 0.8, 0.96, 1])


@dataclass(frozen=True)
class Effect:
    name: str
    effect: float  # the mean absolute difference of a row's outputs at two random values
    changes: list[tuple[str, list[float]]]  # for each value, each output minus its average
    shares: np.ndarray  # the share of the people who have each value
    partial: bool  # whether rare categories are omitted


def column_effects(
    outputs: Callable[[pd.DataFrame], np.ndarray],
    frame: pd.DataFrame,
    names: Sequence[str],
    weights: np.ndarray | None = None,
) -> list[Effect]:
    """Compute each column's partial dependence, and sort the columns by decreasing effect.

    Each typical value of a column is substituted in turn into a random sample of the rows.
    `outputs` returns either one column or the probabilities of all the outcomes.
    """
    weights = np.ones(len(frame)) if weights is None else weights
    typical = {name: _typical(frame[name], weights) for name in names}
    n_values = sum(len(rows) for rows, _ in typical.values())
    size = max(1, TRIALS // n_values)
    people = np.random.default_rng(0).choice(len(frame), size, p=weights / weights.sum())

    # A trial takes its column `altered` from the row `donors`, and all others from `bases`.
    donors = np.concatenate([rows for rows, _ in typical.values()]).repeat(size)
    altered = np.repeat(range(len(names)), [size * len(rows) for rows, _ in typical.values()])
    bases, columns, found = np.tile(people, n_values), [frame[name].array for name in names], []
    for part in tracked("Computing partial dependence", pieces(len(bases), TRIALS_AT_ONCE)):
        trials = {
            name: columns[at].take(np.where(altered[part] == at, donors[part], bases[part]))
            for at, name in enumerate(names)
        }
        found.append(outputs(pd.DataFrame(trials)))
    results, effects = np.concatenate(found), []
    for at, (name, (rows, shares)) in enumerate(typical.items()):
        own = results[altered == at].reshape(len(rows), size, -1)
        distances = np.abs(own[:, None] - own).sum(axis=3).mean(axis=2) / min(2, own.shape[2])
        means, values = own.mean(axis=1), frame[name]
        changes = zip(
            map(_shown, values.iloc[rows]), (means - shares @ means).tolist(), strict=True
        )
        partial = not _is_ordered(values) and values.nunique() > MOST_VALUES
        effects.append(Effect(name, shares @ distances @ shares, list(changes), shares, partial))
    return sorted(effects, key=lambda column: -column.effect)


def _typical(values: pd.Series, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return a row with each typical value, and the share of people that the value represents."""
    codes = pd.factorize(values if _is_ordered(values) else values.astype(object), sort=True)[0]
    people = np.bincount(codes[codes >= 0], weights[codes >= 0])
    if len(people) > MOST_VALUES and _is_ordered(values):
        middles = np.searchsorted(people.cumsum(), people.sum() * (EDGES[1:] + EDGES[:-1]) / 2)
        people = np.bincount(middles, np.diff(EDGES) * people.sum())
    kept = np.sort(np.argsort(-people, kind="stable")[:MOST_VALUES])
    people = np.append(people, weights[codes < 0].sum())  # a missing value has the code −1
    kept = np.array([code for code in (*kept, -1) if people[code] > 0])
    return (codes == kept[:, None]).argmax(axis=1), people[kept] / people[kept].sum()


def _is_ordered(values: pd.Series) -> bool:
    return values.dtype.kind in "iufmM"


def _shown(value: object) -> str:
    if pd.isna(value):
        return "(missing)"
    if isinstance(value, float):
        return f"{value:,.0f}" if 1e4 <= abs(value) < 1e15 else f"{value:.4g}"
    return str(value).removesuffix(" 00:00:00")
