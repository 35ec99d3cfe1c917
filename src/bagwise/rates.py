"""What share of each subgroup had each outcome: ecological inference from a fitted model."""

import warnings
from collections.abc import Hashable, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bagwise._support.settings import NOT_NEGATIVE
from bagwise.bags import Observations, number_bags, require_ids
from bagwise.ecological.bounds import CountBounds
from bagwise.ecological.expectations import expectations
from bagwise.ecological.priors import PRIORS
from bagwise.ecological.score_draws import draw_scores
from bagwise.ecological.subgroups import Cells, draw_subgroups
from bagwise.ecological.summary import DIFFERENCES, RATES, Question
from bagwise.features.preparation import as_table
from bagwise.functions.posterior import DRAWS
from bagwise.methods.count_likelihood import (
    CountLikelihood,
    observations_for,
    prepared,
    variance_components_of,
)
from bagwise.objectives.counts import as_contrasts

VALUES_AT_ONCE = 6_000_000  # cells × pairs of draws × outcomes, beyond which there are fewer draws
FEWEST_PAIRS = 25
# What `by` may hold, besides column names.
Values: TypeAlias = pd.Series | pd.DataFrame | pd.Categorical | np.ndarray


def estimate_rates(
    model: Any,
    X: Any,
    y: ArrayLike,
    bags: ArrayLike | None = None,
    *,
    by: Hashable | Values | Sequence[Hashable | Values] = (),
    level: float = 0.9,
    totals: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    labels: ArrayLike | None = None,
    y_upper: ArrayLike | None = None,
    survey_weight: ArrayLike | None = None,
    context: float = 1.0,
    among: Hashable | Sequence[Hashable] | None = None,
    versus: Hashable | None = None,
) -> pd.DataFrame:
    """The rate of each outcome in each subgroup of the bags' people, given their totals.

    Parameters
    ----------
    model : CountLikelihood, or a search of one
        Fitted. With the learner "boost" there are no intervals.
    X, y, bags, totals, sample_weight, labels, y_upper, survey_weight
        As for its `fit`. `X` must hold whole bags. The rates are for the population: with `totals`
        for the whole groups, and not for a survey's respondents. A bag with no total gets its
        rates from the model and any respondents.
    by : column names of X, or a Series or DataFrame with an entry a row, or a list of both
        Each combination of values is a subgroup, and a missing value is one too. Without it, there
        is one subgroup of everyone.
    level : float, default=0.9
        Of the intervals.
    context : float, default=1.0
        As for `TableModel`: the prior scale of the contextual effect, where 0 is none.
    among : names of outcomes, optional
        Give rates among the people with one of these outcomes. Other outcomes get no row.
    versus : a subgroup, optional
        Its value, or a tuple of values for several columns of `by`. Adds `difference`,
        `difference_low` and `difference_high`: each rate less this subgroup's.

    Returns
    -------
    DataFrame
        A row for each subgroup and outcome: the `by` columns, `outcome`, `people`, and then these.
        `rate` adds up to the totals. `low` and `high` are its interval, from draws of the
        coefficients, the contextual effect, the effects of bags and cells, and chance. `least` and
        `most` are what the totals and labels alone allow, and hold for certain. Where the rows are
        a sample, a subgroup's size is unknown, so they are 0 and 1.
    """
    model = _checked_model(model, context)
    scores = as_contrasts(model.decision_function(X))
    known = {"totals": totals, "sample_weight": sample_weight, "labels": labels, "y_upper": y_upper}
    known["survey_weight"] = survey_weight
    observed = observations_for(model, len(scores), y, require_ids(bags), **known)
    _warn_of_strangers(observed, bags)
    _warn_of_unasked(observed, X)
    subgroups, subgroup_of_row = _subgroups(
        X, by, len(scores), RATES + DIFFERENCES if versus is not None else RATES
    )
    shown = _in_the_population(observed, subgroup_of_row)
    subgroups = subgroups.iloc[shown]
    question = Question.checked(level, among, versus, _names(subgroups), model.classes_.tolist())

    cells = Cells.of(observed, subgroup_of_row)
    rows, random = prepared(model, X), np.random.default_rng(0)
    n_values = (len(cells.bag) + rows.codes.shape[1]) * len(model.classes_)
    n_pairs = int(np.clip(VALUES_AT_ONCE // n_values, FEWEST_PAIRS, DRAWS))
    function = draw_scores(model, PRIORS, context, n_pairs, random)
    kernel = getattr(model, "kernel_", None)
    expected = expectations(cells, rows, scores, function, kernel, variance_components_of(model))
    means, draws = draw_subgroups(
        cells, expected, function.effect_variance, PRIORS.cell_ratio, random
    )

    sizes_known = not (cells.unsampled.any() and subgroups.shape[1])
    bounds = cells.bounds(question.among, sizes_known=sizes_known)
    bounds = CountBounds(*(part[shown] for part in bounds))
    columns = question.columns(draws[:, shown], means[shown], bounds, whole=cells.are_whole)
    if not hasattr(model, "draws_"):
        _drop_intervals(columns)
    outcomes = model.classes_[question.among]
    people = np.bincount(cells.subgroup, cells.unlabelled + cells.known.sum(axis=1))[shown]
    table = subgroups.iloc[np.arange(len(subgroups)).repeat(len(outcomes))].reset_index(drop=True)
    return table.assign(
        outcome=np.tile(outcomes, len(subgroups)),
        people=people.repeat(len(outcomes)),
        **{name: values.ravel() for name, values in columns.items()},
    )


def _checked_model(model: Any, context: float) -> CountLikelihood:
    NOT_NEGATIVE.check("context", context)
    model = getattr(model, "best_estimator_", model)
    if not isinstance(model, CountLikelihood):
        raise ValueError(
            f"Rates need the probabilities of a CountLikelihood, not a {type(model).__name__}."
        )
    if context != 1 and hasattr(model, "classes_") and not hasattr(model, "context_"):
        raise ValueError(
            "This model does not hold what `context` needs. Fit it again with this release, and "
            "with the learner 'auto', 'kernel' or 'linear'."
        )
    return model


def _warn_of_strangers(observed: Observations, bags: Any) -> None:
    if observed.answers is None:
        return
    is_respondent = observed.answers.any(axis=1)
    rows = np.flatnonzero(is_respondent & (observed.people == 0)[observed.index])
    if len(rows):
        name = number_bags(bags, len(observed.index))[1][observed.index[rows[0]]]
        warnings.warn(
            f"Row {rows[0]}, of bag {name!r}, is a respondent in no bag of the population: "
            f"{len(rows):,} of {is_respondent.sum():,}. Their answers cannot inform their own "
            "bags' rates. Use the population's ids.",
            stacklevel=3,
        )


def _warn_of_unasked(observed: Observations, X: Any) -> None:
    """Stacking a survey under a population fills a column that it lacks with NaN."""
    if observed.answers is None or not isinstance(X, pd.DataFrame):
        return
    has_value, is_respondent = X.notna(), observed.answers.any(axis=1)
    for name in X.columns[has_value.any() & ~has_value[is_respondent].any()]:
        warnings.warn(
            f"No respondent has a value of {name!r}. The model then takes its effect for that of "
            "the bags, and can understate the gaps between its groups by more than the intervals "
            "say. Give the respondents' values, or fit without the survey.",
            stacklevel=3,
        )


def _drop_intervals(columns: dict[str, np.ndarray]) -> None:
    message = "There are no intervals: they need the learner 'auto', 'kernel' or 'linear', "
    warnings.warn(message + "and a model fitted by release 0.2 or later.", stacklevel=3)
    for name, values in columns.items():
        if name.endswith(("low", "high")):
            values[:] = np.nan


def _subgroups(
    X: Any, by: Any, n_rows: int, results: Sequence[str]
) -> tuple[pd.DataFrame, np.ndarray]:
    """The subgroups, sorted; and each row's."""
    keys = _keys(X, by, n_rows)
    if taken := [name for name in keys if name in ("outcome", "people", *results)]:
        raise ValueError(
            f"by has the column {taken[0]!r}, which is the name of a result. Rename it."
        )
    numbers = np.zeros(n_rows)
    if keys.size:
        numbers = keys.groupby(list(keys), dropna=False, observed=True).ngroup().to_numpy()
    _, firsts, subgroup_of_row = np.unique(numbers, return_index=True, return_inverse=True)
    return keys.iloc[firsts], subgroup_of_row


def _keys(X: Any, by: Any, n_rows: int) -> pd.DataFrame:
    """The columns that `by` names or gives."""
    parts = [] if by is None else list(by) if isinstance(by, list | tuple | pd.Index) else [by]
    has_names = not all(isinstance(part, Values) for part in parts)
    table = pd.DataFrame(as_table(X)) if has_names else pd.DataFrame()
    frames = [pd.DataFrame(index=range(n_rows))]
    for part in parts:
        if isinstance(part, Values):
            _refuse_another_order(X, part)
        elif not isinstance(part, Hashable) or part not in table:
            raise ValueError(f"by names {part!r}, but X has only {list(table)[:30]}.")
        frame = pd.DataFrame(part) if isinstance(part, Values) else table[[part]]
        if len(frame) != n_rows:
            raise ValueError(f"by has length {len(frame)}, but X has {n_rows} rows.")
        frame = frame.reset_index(drop=True)
        if not any(frame.equals(earlier) for earlier in frames):
            frames.append(frame)
    keys = pd.concat(frames[1:] or frames, axis=1)
    if keys.columns.has_duplicates:
        repeated = keys.columns[keys.columns.duplicated()].tolist()[0]
        raise ValueError(f"by has two columns named {repeated!r}. Give each a name of its own.")
    return keys


def _refuse_another_order(X: Any, by: Any) -> None:
    if not isinstance(X, pd.DataFrame) or not isinstance(by, pd.Series | pd.DataFrame):
        return
    if len(by) == len(X) and not by.index.equals(X.index) and by.index.isin(X.index).all():
        raise ValueError(
            "by has the index of X in another order. Pass by.loc[X.index] to match them by index, "
            "or by.set_axis(X.index) to match them by position."
        )


def _in_the_population(observed: Observations, subgroup_of_row: np.ndarray) -> np.ndarray:
    """The subgroups that have a row besides those of mere respondents."""
    counted = np.ones(len(subgroup_of_row), dtype=bool)
    if observed.answers is not None:
        counted = observed.row_weights > 0
    return np.unique(subgroup_of_row[counted])


def _names(subgroups: pd.DataFrame) -> list[Any]:
    """As `versus` gives them."""
    names = list(subgroups.itertuples(index=False, name=None))
    return [name[0] for name in names] if subgroups.shape[1] == 1 else names
