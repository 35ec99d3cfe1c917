"""Subgroup rates from a fitted model of individuals. docs/methods/rates.md gives the method."""

import warnings
from collections.abc import Hashable, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bagwise._support.settings import NOT_NEGATIVE
from bagwise.bags import Observations, number_bags, require_ids
from bagwise.ecological.bounds import CountBounds
from bagwise.ecological.cells import Cells
from bagwise.ecological.expectations import expectations
from bagwise.ecological.priors import PRIORS
from bagwise.ecological.score_draws import draw_scores
from bagwise.ecological.subgroups import draw_subgroups
from bagwise.ecological.summary import DIFFERENCES, RATES, Estimands
from bagwise.features.preparation import as_table
from bagwise.functions.posterior import DRAWS
from bagwise.methods.count_likelihood import (
    CountLikelihood,
    observations_for,
    prepared,
    variance_components_of,
)
from bagwise.objectives.counts import as_contrasts

DRAW_BUDGET = 6_000_000  # cells × pairs of draws × outcomes; a larger problem gets fewer draws
MIN_PAIRS = 25  # of antithetic draws
# The types that `by` accepts besides column names.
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
    """Estimate each subgroup's rate of each outcome, given the bags' totals.

    This is ecological inference from a model of individuals. The rates describe the people in these
    bags, and they agree with every bag's total. With `totals` they describe the whole groups that
    the rows were sampled from. Survey respondents inform the rates, but are not counted in them.

    Parameters
    ----------
    model : CountLikelihood, or a search over one
        The fitted model. With the learner "boost" there are no intervals.
    X : DataFrame or array-like of shape (n_rows, n_features)
        The features, as for `CountLikelihood.fit`. It must contain all the rows of each bag.
    y : array-like of shape (n_rows,) or (n_rows, n_outcomes)
        The outcome shares of each row's bag. NaN means that the bag has no total, and its rates
        then come from the model and from any respondents.
    bags : array-like of shape (n_rows,)
        The id of each row's bag. It is required.
    by : column name, Series, DataFrame or array, or a list of these, optional
        The variables that define the subgroups: columns of `X`, or values with an entry for each
        row. Each combination of values is a subgroup, and a missing value counts as a value. By
        default, everyone is in one subgroup.
    level : float, default=0.9
        The probability of the equal-tailed credible intervals.
    totals : array-like of shape (n_rows,), optional
        The size of the group that the share describes, if the bag's rows are a random sample of it.
    sample_weight : array-like of shape (n_rows,), optional
        The number of people that each row represents.
    labels : array-like of shape (n_rows,), optional
        The row's own outcome where it is known, and a missing value elsewhere.
    y_upper : array-like with the shape of `y`, optional
        Upper limits for shares that are known only to lie between `y` and this.
    survey_weight : array-like of shape (n_rows,), optional
        The design weight of each survey respondent, and NaN for the population's rows.
    context : float, default=1.0
        The prior scale of the contextual effect, as a multiple of the scale that was measured on
        real tables. 0 assumes that there is no contextual effect.
    among : outcome name or list of outcome names, optional
        Restrict the denominator to the people with one of these outcomes. The other outcomes get no
        row.
    versus : subgroup, optional
        A reference subgroup: its value, or a tuple of values if `by` has several columns. This adds
        the columns `difference`, `difference_low` and `difference_high`: each rate minus the
        reference subgroup's, and its interval.

    Returns
    -------
    DataFrame
        One row for each subgroup and outcome, with the `by` columns, `outcome`, and the subgroup's
        size in `people`. `rate` is the estimate. `low` and `high` are the ends of its credible
        interval, which includes the uncertainty of the coefficients, the contextual effect and the
        random effects, and sampling noise. `least` and `most` are the Duncan–Davis bounds, which
        follow from the totals and labels alone. If the rows are a sample, the subgroups' sizes are
        unknown, so the bounds are 0 and 1.

    See Also
    --------
    TableModel
        Estimates the rates if there is only a row of counts for each unit.
    """
    model = _checked_model(model, context)
    scores = as_contrasts(model.decision_function(X))
    observed = observations_for(
        model,
        len(scores),
        y,
        require_ids(bags),
        totals=totals,
        sample_weight=sample_weight,
        labels=labels,
        y_upper=y_upper,
        survey_weight=survey_weight,
    )
    _warn_of_unmatched_respondents(observed, bags)
    _warn_of_columns_missing_from_survey(observed, X)

    result_names = RATES if versus is None else RATES + DIFFERENCES
    subgroups, subgroup_of_row = _subgroups(X, by, len(scores), result_names)
    reported = _in_the_population(observed, subgroup_of_row)
    subgroups = subgroups.iloc[reported]
    estimands = Estimands.checked(level, among, versus, _names(subgroups), model.classes_.tolist())

    cells = Cells.of(observed, subgroup_of_row)
    estimates, draws = _draw_counts(model, X, scores, cells, context)
    # If the rows are a sample, only the size of the whole population is known.
    sizes_known = not cells.unsampled_fraction.any() or subgroups.columns.empty
    bounds = cells.bounds(estimands.among, sizes_known=sizes_known)
    bounds = CountBounds(*(part[reported] for part in bounds))
    columns = estimands.columns(
        draws[:, reported], estimates[reported], bounds, integers=cells.have_integer_sizes
    )
    if not hasattr(model, "draws_"):
        _drop_intervals(columns)
    outcomes = model.classes_[estimands.among]
    return _long_frame(subgroups, outcomes, cells.subgroup_sizes[reported], columns)


def _draw_counts(
    model: CountLikelihood, X: Any, scores: np.ndarray, cells: Cells, context: float
) -> tuple[np.ndarray, np.ndarray]:
    """Each subgroup's estimated outcome counts, and posterior draws of them. The seed is fixed."""
    rows, random = prepared(model, X), np.random.default_rng(0)
    values_per_pair = (len(cells.bag) + rows.codes.shape[1]) * len(model.classes_)
    n_pairs = int(np.clip(DRAW_BUDGET // values_per_pair, MIN_PAIRS, DRAWS))
    score_draws = draw_scores(model, PRIORS, context, n_pairs, random)
    kernel = getattr(model, "kernel_", None)
    expected = expectations(cells, rows, scores, score_draws, kernel, variance_components_of(model))
    return draw_subgroups(cells, expected, score_draws.effect_variance, PRIORS.cell_ratio, random)


def _long_frame(
    subgroups: pd.DataFrame, outcomes: np.ndarray, sizes: np.ndarray, columns: dict[str, np.ndarray]
) -> pd.DataFrame:
    """One row for each subgroup and outcome."""
    keys = subgroups.iloc[np.arange(len(subgroups)).repeat(len(outcomes))].reset_index(drop=True)
    return keys.assign(
        outcome=np.tile(outcomes, len(subgroups)),
        people=sizes.repeat(len(outcomes)),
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
            "`context` cannot be changed, because this model did not store the likelihood of the "
            "contextual effect. Fit it again with this release, and with the learner 'auto', "
            "'kernel' or 'linear'."
        )
    return model


def _warn_of_unmatched_respondents(observed: Observations, bags: Any) -> None:
    if observed.answers is None:
        return
    is_respondent = observed.answers.any(axis=1)
    rows = np.flatnonzero(is_respondent & (observed.people == 0)[observed.index])
    if len(rows):
        name = number_bags(bags, len(observed.index))[1][observed.index[rows[0]]]
        warnings.warn(
            f"Row {rows[0]}, of bag {name!r}, is a respondent in no bag of the population. This is "
            f"true of {len(rows):,} of {is_respondent.sum():,} respondents, whose answers cannot "
            "inform the rates of their own bags. Give them the bag ids that the population has.",
            stacklevel=3,
        )


def _warn_of_columns_missing_from_survey(observed: Observations, X: Any) -> None:
    """Concatenating a survey with a population fills any column that it lacks with NaN."""
    if observed.answers is None or not isinstance(X, pd.DataFrame):
        return
    has_value, is_respondent = X.notna(), observed.answers.any(axis=1)
    for name in X.columns[has_value.any() & ~has_value[is_respondent].any()]:
        warnings.warn(
            f"No respondent has a value of {name!r}. The model then attributes its effect to the "
            "bags, and can understate the differences between its groups by more than the "
            "intervals show. Give the respondents' values, or fit without the survey.",
            stacklevel=3,
        )


def _drop_intervals(columns: dict[str, np.ndarray]) -> None:
    """Set the intervals to NaN, for a model that has no posterior draws."""
    message = "There are no intervals: they need the learner 'auto', 'kernel' or 'linear', "
    warnings.warn(message + "and a model fitted by release 0.2 or later.", stacklevel=3)
    for name, values in columns.items():
        if name.endswith(("low", "high")):
            values[:] = np.nan


def _subgroups(
    X: Any, by: Any, n_rows: int, results: Sequence[str]
) -> tuple[pd.DataFrame, np.ndarray]:
    """The subgroups' values, sorted, and the index of each row's subgroup."""
    keys = _keys(X, by, n_rows)
    if reserved := [name for name in keys if name in ("outcome", "people", *results)]:
        raise ValueError(
            f"by has the column {reserved[0]!r}, which is the name of a result. Rename it."
        )
    numbers = np.zeros(n_rows)
    if keys.size:
        numbers = keys.groupby(list(keys), dropna=False, observed=True).ngroup().to_numpy()
    _, first_rows, subgroup_of_row = np.unique(numbers, return_index=True, return_inverse=True)
    return keys.iloc[first_rows], subgroup_of_row


def _keys(X: Any, by: Any, n_rows: int) -> pd.DataFrame:
    """The columns that `by` names or gives."""
    parts = [] if by is None else list(by) if isinstance(by, list | tuple | pd.Index) else [by]
    has_names = not all(isinstance(part, Values) for part in parts)
    table = pd.DataFrame(as_table(X)) if has_names else pd.DataFrame()
    frames = [pd.DataFrame(index=range(n_rows))]
    for part in parts:
        if isinstance(part, Values):
            _check_same_row_order(X, part)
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


def _check_same_row_order(X: Any, by: Any) -> None:
    if not isinstance(X, pd.DataFrame) or not isinstance(by, pd.Series | pd.DataFrame):
        return
    if len(by) == len(X) and not by.index.equals(X.index) and by.index.isin(X.index).all():
        raise ValueError(
            "by has the index of X in another order. Pass by.loc[X.index] to match them by index, "
            "or by.set_axis(X.index) to match them by position."
        )


def _in_the_population(observed: Observations, subgroup_of_row: np.ndarray) -> np.ndarray:
    """The indices of the subgroups that do not consist only of survey respondents."""
    counted = np.ones(len(subgroup_of_row), dtype=bool)
    if observed.answers is not None:
        counted = observed.row_weights > 0
    return np.unique(subgroup_of_row[counted])


def _names(subgroups: pd.DataFrame) -> list[Any]:
    """The subgroups' names in the form that `versus` takes."""
    names = list(subgroups.itertuples(index=False, name=None))
    return [name[0] for name in names] if subgroups.shape[1] == 1 else names
