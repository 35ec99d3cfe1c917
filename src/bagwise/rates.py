"""What share of each kind of person had each outcome: ecological inference from a fitted model."""

import warnings
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from bagwise._support.progress import tracked
from bagwise.bags import require_ids
from bagwise.features.preparation import as_table
from bagwise.methods.count_likelihood import CountLikelihood, observations_for, prepared, spread_of
from bagwise.objectives.counts import Counts, as_contrasts
from bagwise.objectives.limits import LEVEL, certain_limits, rate_columns

RESULTS = ("outcome", "people", "rate", "low", "high", "least", "most")
LOCAL_DEVIATION = 0.3  # of a kind of person's log-odds, from one bag to another
SCORES_AT_ONCE, FEWEST_DRAWS = 20_000_000, 24


def estimate_rates(
    model: Any,
    X: Any,
    y: ArrayLike,
    bags: ArrayLike | None = None,
    *,
    by: Hashable | Sequence[Hashable] | pd.DataFrame | pd.Series = (),
    level: float = 0.9,
    totals: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    labels: ArrayLike | None = None,
    y_upper: ArrayLike | None = None,
) -> pd.DataFrame:
    """The rate of each outcome among each kind of these very people, given their bags' totals.

    Parameters
    ----------
    model : CountLikelihood, or a search of one
        Fitted. With the learner "boost" there are no intervals.
    X, y, bags, totals, sample_weight, labels, y_upper
        As for its `fit`. `X` must hold whole bags.
    by : column names of X, or a Series or DataFrame with an entry a row
        Each combination of values is a kind of person, and a missing value is one too. Without it,
        everyone is of one kind.
    level : float, default=0.9
        Of the intervals.

    Returns
    -------
    DataFrame
        A row for each kind and outcome: the `by` columns, `outcome`, `people`, and then these.
        `rate` adds up to the totals. `low` and `high` carry the doubt in the coefficients, in the
        bags' effects, and in whether a difference belongs to people or to their surroundings.
        `least` and `most` are what the totals and labels alone allow, and hold for certain.
    """
    LEVEL.check("level", level)
    model = getattr(model, "best_estimator_", model)
    if not isinstance(model, CountLikelihood):
        raise ValueError(
            f"Rates need the probabilities of a CountLikelihood, not a {type(model).__name__}."
        )
    scores = as_contrasts(model.decision_function(X))
    known = {"totals": totals, "sample_weight": sample_weight, "labels": labels, "y_upper": y_upper}
    counts = Counts(observations_for(model, len(scores), y, require_ids(bags), **known))
    kinds, kind_of_row = _kinds(X, by, len(scores))
    weights, spread = counts.bags.row_weights, spread_of(model)
    summing = csr_array((weights, (kind_of_row, np.arange(len(scores)))))

    departures = _departures(model, X, scores.shape)
    q = counts.posteriors(scores if departures is None else scores + departures[0], spread)
    variances, limits = _within_bags(counts, kind_of_row, q, counts(scores, spread).doubt)
    if departures is not None:
        draws = tracked("Weighing the doubt", list(departures[1:]))
        variances += np.var(
            [summing @ counts.posteriors(scores + d, spread, 0) for d in draws], axis=0
        )
    people, classes = summing.sum(axis=1), model.classes_
    columns = rate_columns(people[:, None], summing @ q, variances, limits, level)
    if departures is None:
        message = "There are no intervals: they need the learner 'auto', 'kernel' or 'linear', "
        warnings.warn(message + "and a model that this release has fitted.", stacklevel=2)
        columns["low"][:] = columns["high"][:] = np.nan
    table = kinds.iloc[np.arange(len(kinds)).repeat(len(classes))].reset_index(drop=True)
    return table.assign(
        outcome=np.tile(classes, len(kinds)), people=people.repeat(len(classes)), **columns
    )


def _kinds(X: Any, by: Any, n_rows: int) -> tuple[pd.DataFrame, np.ndarray]:
    """The kinds, sorted; and each row's."""
    if isinstance(by, pd.Series | pd.DataFrame | pd.Categorical | np.ndarray):
        keys = pd.DataFrame(by)
    else:
        names = [] if by is None else list(by) if isinstance(by, list | tuple) else [by]
        table = pd.DataFrame(as_table(X)) if names else pd.DataFrame(index=range(n_rows))
        if absent := [name for name in names if name not in table]:
            raise ValueError(f"by names {absent[0]!r}, but X has only {list(table)[:30]}.")
        keys = table[list(dict.fromkeys(names))]
    if len(keys) != n_rows:
        raise ValueError(f"by has length {len(keys)}, but X has {n_rows} rows.")
    if taken := [name for name in keys if name in RESULTS]:
        raise ValueError(
            f"by has the column {taken[0]!r}, which is the name of a result. Rename it."
        )
    numbers = (
        keys.groupby(list(keys), dropna=False, observed=True).ngroup().to_numpy()
        if keys.size
        else np.zeros(n_rows)
    )
    _, firsts, kind_of_row = np.unique(numbers, return_index=True, return_inverse=True)
    return keys.iloc[firsts], kind_of_row


def _departures(model: Any, X: Any, shape: tuple[int, ...]) -> np.ndarray | None:
    """What to add to the scores: first for the estimate, and then for each draw."""
    if not hasattr(model, "draws_"):
        return None
    draws = model.draws_[: 1 + max(FEWEST_DRAWS, SCORES_AT_ONCE // int(np.prod(shape)))]
    rows = prepared(model, X)
    found = draws.scores(getattr(model, "kernel_", None), *rows).swapaxes(0, 1)
    random = np.random.default_rng(0)
    for own in found[1:] if rows.codes.shape[1] else ():
        own += rows.codes @ random.normal(0, model.code_deviations_).T
    return found


def _within_bags(
    counts: Counts, kind_of_row: np.ndarray, q: np.ndarray, doubt: np.ndarray
) -> tuple[np.ndarray, tuple[np.ndarray, np.ndarray]]:
    """For each kind and outcome: the variance that a known model would leave, and the limits.

    A cell is the people of one kind in one bag. What it gains, the rest of the bag must lose.
    """
    bags, n_kinds = counts.bags, kind_of_row.max() + 1
    cells, cell_of_row = np.unique(bags.index * n_kinds + kind_of_row, return_inverse=True)
    bag, kind = np.divmod(cells, n_kinds)
    by_cell = csr_array((np.ones(len(q)), (cell_of_row, np.arange(len(q)))))
    by_kind = csr_array((np.ones(len(cells)), (kind, np.arange(len(cells)))))
    unlabelled = (bags.row_weights - counts.known.sum(axis=1))[:, None]

    own = by_cell @ (unlabelled * q * (1 - q))
    part = own / bags.sums(counts.unknown[:, None] * q * (1 - q))[bag].clip(1e-300)
    free = own * (1 - part).clip(0)
    variances = free + (LOCAL_DEVIATION * free) ** 2 + part**2 * doubt[bag, None]

    people = np.bincount(bags.index, counts.unknown)[bag, None]
    low, high = ((ends - counts.known_counts).clip(0)[bag] for ends in (counts.low, counts.high))
    least, most = certain_limits(by_cell @ unlabelled, people, low, high)
    known = by_cell @ counts.known
    return by_kind @ variances, (by_kind @ (known + least), by_kind @ (known + most))
