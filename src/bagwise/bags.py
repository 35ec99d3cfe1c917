"""The assignment of rows to bags, and the observations of each bag's outcome."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csc_array

from bagwise._support.row_checks import SHARE_TOLERANCE, RowChecks, as_shares, is_missing

SUM_TOLERANCE = 1e-3  # shares that are rounded to four places still sum to 1
ROUNDED_SHARE = 1e-4  # of a bag's size: labels may exceed a rounded share's count by this much
DESIGN_WEIGHTS = (
    "Every row is labelled, and the weights cannot be numbers of sampled people. So the rows are "
    "taken for a survey, and the weights for its design weights. Say so with survey_weight, or "
    "--survey-weight on the command line."
)
BY_ROW = ("index", "weights", "labels", "answers")  # the other fields have an entry for each bag


@dataclass(frozen=True)
class Partition:
    """Rows in bags, which are numbered from 0 in order of first appearance."""

    index: np.ndarray  # each row's bag
    sizes: np.ndarray  # each bag's number of rows

    def __len__(self) -> int:
        return len(self.sizes)

    def sums(self, rows: np.ndarray) -> np.ndarray:
        """Each bag's sum of the rows of a matrix, in the matrix's own precision."""
        n_rows = len(self.index)
        entries = (np.ones(n_rows, rows.dtype), self.index, np.arange(n_rows + 1))
        return csc_array(entries, shape=(len(self), n_rows)) @ rows

    def means(self, values: np.ndarray) -> np.ndarray:
        """Each bag's mean of a vector with one value for each row."""
        return np.bincount(self.index, weights=values, minlength=len(self)) / self.sizes

    def subset(self, rows: np.ndarray) -> Self:
        """Keep only these rows, which must be whole bags, and renumber the bags."""
        index, kept = number_bags(self.index[rows], len(rows))
        known = {name: value for name, value in vars(self).items() if value is not None}
        cut = {name: value[rows if name in BY_ROW else kept] for name, value in known.items()}
        return replace(self, **{**cut, "index": index})


@dataclass(frozen=True)
class BagLabels(Partition):
    """Multiple-instance labels: a bag is positive if any of its rows is."""

    positive: np.ndarray  # for each bag

    @property
    def y(self) -> np.ndarray:
        return self.positive[self.index].astype(float)

    @property
    def informative(self) -> bool:
        return bool(self.positive.any() and not self.positive.all())


@dataclass(frozen=True)
class Observations(Partition):
    """Everything that is known about the outcome. Fitting, splitting and scoring all take it.

    A bag has three sizes. `sizes` counts its rows, and `people` sums their weights. `group_sizes`
    counts the people to whom its shares refer, who are more than that if the rows are a sample.

    The field `totals` holds those group sizes, as the argument of `fit` does. Elsewhere, as in
    `has_total`, a bag's total is its count of each outcome.
    """

    shares: np.ndarray  # each bag's label proportion; (bags, K) for more than two outcomes
    totals: np.ndarray | None = None  # the size of each whole group, if its rows are a sample
    upper: np.ndarray | None = None  # the share is known only to lie between `shares` and this
    weights: np.ndarray | None = None  # frequency weights: the people that each row represents
    labels: np.ndarray | None = None  # each row's own outcome, from 0, or −1 if it is unknown
    answers: np.ndarray | None = None  # rows × K: a respondent's weight in their outcome's column

    @classmethod
    def from_rows(
        cls,
        y: ArrayLike,
        bags: ArrayLike | None,
        totals: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        labels: ArrayLike | None = None,
        y_upper: ArrayLike | None = None,
        classes: Sequence[Any] | None = None,
        survey_weight: ArrayLike | None = None,
        may_lack_total: bool = False,
    ) -> Self:
        """Validate arguments that have one entry for each row, and group them by bag.

        Without `bags`, each row is a bag. `classes` names the outcomes as `labels` does, and its
        default is 0, 1 and so on. With `may_lack_total`, a bag's y may be NaN, which is stored as
        the bounds 0 and 1.
        """
        shares = as_shares("y", y)
        index, names = (
            number_bags(bags, len(shares)) if bags is not None else (np.arange(len(shares)), None)
        )
        rows = RowChecks(index, names)
        low, high = _share_ranges(rows, shares, y_upper, may_lack_total and bags is not None)
        observed = cls(index, np.bincount(index), low, upper=high)
        classes = list(range(observed.n_outcomes) if classes is None else classes)
        design_weights = None if survey_weight is None else _design_weights(rows, survey_weight)
        if sample_weight is not None:
            is_respondent = design_weights is not None and ~np.isnan(design_weights)
            weights = rows.numbers("sample_weight", sample_weight, is_respondent)
            rows.refuse(weights < 0, "sample_weight is negative in {bag}: {0:g}.", weights)
            observed = replace(observed, weights=weights)
        if labels is not None:
            observed = replace(observed, labels=rows.labels(labels, classes))
        if totals is not None:
            observed = observed._with_totals(rows, totals)
        if design_weights is None and observed._has_design_weights:
            warnings.warn(DESIGN_WEIGHTS, stacklevel=2)
            design_weights = observed.weights
        if design_weights is not None:
            observed = observed._with_survey(rows, design_weights)
        return observed._checked(rows, classes)

    def _with_totals(self, rows: RowChecks, totals: ArrayLike) -> Self:
        """A bag with no total may also lack a size. `_checked` replaces that NaN."""
        values = rows.numbers("totals", totals, ~self.has_total[self.index])
        by_bag = self.means(values)
        varies = ~np.isclose(values, by_bag[self.index], equal_nan=True)
        rows.refuse(varies, "totals varies within {bag}.")
        return replace(self, totals=by_bag)

    @property
    def _has_design_weights(self) -> bool:
        """Whether every row of a sample is labelled, with weights that cannot be frequencies."""
        if self.totals is None or self.weights is None or self.labels is None:
            return False
        if (self.labels < 0).any():
            return False
        exceed = self._labels_exceed_counts.any() or (self.people > self.totals + 0.5).any()
        return bool(exceed or (self.weights % 1).any())

    def _with_survey(self, rows: RowChecks, design_weights: np.ndarray) -> Self:
        """Separate the respondents from the population, and normalise their design weights.

        The weights are scaled to sum to Kish's effective sample size. If a bag has a size in
        `totals` but no rows except respondents, they also serve as its sample of the population.
        """
        is_respondent = ~np.isnan(design_weights)
        if not is_respondent.any():
            return self
        labels = np.full(len(design_weights), -1) if self.labels is None else self.labels
        message = "Row {row}, of {bag}, has a survey_weight but no answer. Give it in `labels`."
        rows.refuse(is_respondent & (labels < 0), message)
        if not design_weights[is_respondent].any():
            raise ValueError("Every survey_weight is zero.")
        effective = _kish_scaled(np.nan_to_num(design_weights))
        weights = np.where(is_respondent, 0, self.row_weights)
        if self.totals is not None:
            has_no_rows = np.bincount(self.index, weights) == 0
            sampled = np.bincount(self.index, effective).clip(1e-300)
            # As a sample, the respondents are scaled down if they would outnumber their group.
            scale = has_no_rows * np.nan_to_num(self.totals / sampled).clip(max=1)
            weights = weights + effective * scale[self.index]
        answers = (labels[:, None] == np.arange(self.n_outcomes)) * effective[:, None]
        labels = np.where(is_respondent, -1, labels)
        return replace(self, weights=weights, labels=labels, answers=answers)

    def _checked(self, rows: RowChecks, classes: Sequence[Any]) -> Self:
        """Check that no bag has more people than its size, or more labels than its counts."""
        if self.answers is not None and not self.people.any():
            raise ValueError(
                "Every row is a respondent, so there is no population. Add the population's rows, "
                "with NaN as their survey_weight, or give each bag's size in `totals`."
            )
        if not self.people.any():
            raise ValueError("Every sample_weight is zero, so there is nobody to learn from.")
        checked, index = self, self.index
        if self.totals is not None:
            too_few = "The total of {bag} is less than the number of rows in it, or of people."
            rows.refuse((self.totals + 0.5 < self.people)[index], too_few)
            checked = replace(self, totals=np.fmax(self.totals, self.people))
        if self.labels is not None:
            known, (_, most) = checked.known_counts, checked.count_limits
            exceeds = checked._labels_exceed_counts
            message = "The {bag} has {0:g} people labelled {2!r}, but a count of only {1:g}."
            for k, name in enumerate(classes):
                shown = (known[index, k], most[index, k], [name] * len(index))
                rows.refuse(exceeds[index, k], message, *shown)
        return checked

    @property
    def _labels_exceed_counts(self) -> np.ndarray:
        allowed = self.count_limits[1] + ROUNDED_SHARE * self.group_sizes[:, None]
        return self.known_counts > allowed

    def with_response_rates(self, rates: np.ndarray) -> Self:
        """Divide each respondent's weight by the response rate of their outcome."""
        if self.answers is None:
            return self
        weights = _kish_scaled(self.answers @ (1 / rates))
        return replace(self, answers=(self.answers > 0) * weights[:, None])

    def weighted_means(self, values: np.ndarray) -> np.ndarray:
        """Each bag's weighted mean of the rows of a matrix, or 0 for a bag with no people."""
        shares = (self.row_weights / self.people.clip(1e-300)[self.index]).astype(values.dtype)
        entries = (shares, self.index, np.arange(len(shares) + 1))
        return csc_array(entries, shape=(len(self), len(shares))) @ values

    @property
    def has_total(self) -> np.ndarray:
        """For each bag, whether anything is known of its shares."""
        if self.upper is None:
            return np.ones(len(self), dtype=bool)
        return ((self.upper - self.shares) < 1).reshape(len(self), -1).any(axis=1)

    @property
    def y(self) -> np.ndarray:
        return self.shares[self.index]

    @property
    def n_outcomes(self) -> int:
        return 2 if self.shares.ndim == 1 else self.shares.shape[1]

    @property
    def row_weights(self) -> np.ndarray:
        return np.ones(len(self.index)) if self.weights is None else self.weights

    @property
    def people(self) -> np.ndarray:
        """The number of people that each bag's rows represent."""
        return np.bincount(self.index, self.weights).astype(float)

    @property
    def group_sizes(self) -> np.ndarray:
        """The size of the group to which each bag's share refers."""
        return self.people if self.totals is None else self.totals * (self.people > 0)

    @property
    def count_limits(self) -> tuple[np.ndarray, np.ndarray]:
        """The least and the greatest count of each outcome in each group."""
        low, high = self.shares, self.shares if self.upper is None else self.upper
        if low.ndim == 1:
            low, high = np.column_stack([1 - high, low]), np.column_stack([1 - low, high])
        return low * self.group_sizes[:, None], high * self.group_sizes[:, None]

    @property
    def known(self) -> np.ndarray:
        """For each row and outcome, the people who are known to have it."""
        labels = np.full(len(self.index), -1) if self.labels is None else self.labels
        return (labels[:, None] == np.arange(self.n_outcomes)) * self.row_weights[:, None]

    @property
    def known_counts(self) -> np.ndarray:
        return self.sums(self.known)

    @property
    def informative(self) -> bool:
        """Whether any two shares differ, or any two labels."""
        is_observed = (self.people > 0) & self.has_total
        ends = [self.shares] if self.upper is None else [self.shares, self.upper]
        differ = is_observed.any() and any(
            np.ptp(end[is_observed], axis=0).max() > SHARE_TOLERANCE for end in ends
        )
        if differ or self.labels is None:
            return bool(differ)
        labelled = self.known if self.answers is None else self.known + self.answers
        return bool(labelled.any(axis=0).sum() > 1)

    def require_informative(self) -> None:
        if len(self) < 2:
            raise ValueError("Nothing can be learnt from one bag or 1 sample: give at least two.")
        if not self.informative and not self.has_total.any():
            raise ValueError("y is NaN for every bag, and no labels differ, so nothing is known.")
        if not self.informative:
            shown = ", ".join(
                f"{share:g}" for share in np.atleast_1d(self.shares[self.has_total][0])
            )
            raise ValueError(
                f"All shares are equal ({shown}), so, as with only one class, nothing "
                "can be learnt. At least two bags must have different shares."
            )


Bags = Observations  # its name in release 0.1, which users' methods import


def _share_ranges(
    rows: RowChecks, y: np.ndarray, y_upper: ArrayLike | None, may_lack_total: bool
) -> tuple[np.ndarray, np.ndarray | None]:
    """The lower bounds on each bag's shares, and the upper bounds or None if all are exact.

    With two outcomes, only the share of the second is returned.
    """
    low = high = rows.shares("y", y, may_lack=may_lack_total)
    if y_upper is not None:
        upper = as_shares("y_upper", y_upper)
        if upper.shape != y.shape:
            raise ValueError(f"y_upper has the shape {upper.shape}, but y has {y.shape}.")
        high = rows.shares("y_upper", np.where(np.isnan(upper), y, upper), may_lack=may_lack_total)
        is_below = (high < low - SHARE_TOLERANCE).reshape(len(low), -1).any(axis=1)
        rows.refuse(is_below[rows.index], "y_upper is below y for {bag}.")
    has_ranges = y_upper is not None or np.isnan(low).any()
    low = np.nan_to_num(low, nan=0)  # an unknown share lies between 0 and 1
    high = np.nan_to_num(np.maximum(high, low), nan=1)
    if low.ndim == 2:
        sums = np.clip(1, low.sum(axis=1), high.sum(axis=1))
        message = "The shares of {bag} sum to {0:.6g}, not 1. Add a column for the rest."
        rows.refuse((np.abs(sums - 1) > SUM_TOLERANCE)[rows.index], message, sums[rows.index])
        low, high = low / sums[:, None], high / sums[:, None]
        if has_ranges:
            low, high = tightened(low, high, np.ones(len(low)))
        if low.shape[1] == 2:
            low, high = low[:, 1], high[:, 1]
    return low, high if has_ranges else None


def tightened(low: np.ndarray, high: np.ndarray, sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Tighten the bounds on each entry, given that its row has the given sum."""
    high = np.minimum(high, low + (sums - low.sum(axis=1)).clip(0)[:, None])
    return np.maximum(low, high - (high.sum(axis=1) - sums).clip(0)[:, None]), high


def midpoints(low: np.ndarray, high: np.ndarray, sums: np.ndarray) -> np.ndarray:
    """Interpolate between the bounds, by one fraction in each row, to reach the given sums."""
    widths = (high - low).sum(axis=1)
    part = np.divide(sums - low.sum(axis=1), widths, out=np.zeros(len(widths)), where=widths > 0)
    return low + (high - low) * part.clip(0, 1)[:, None]


def _design_weights(rows: RowChecks, survey_weight: ArrayLike) -> np.ndarray:
    """The checked survey weights, which are NaN in the population's rows."""
    design = rows.numbers("survey_weight", survey_weight, may_lack=True)
    rows.refuse(design < 0, "survey_weight is negative in row {row}, of {bag}: {0:g}.", design)
    return design


def _kish_scaled(weights: np.ndarray) -> np.ndarray:
    """Scale the weights to sum to Kish's effective sample size."""
    weights = weights / (weights.max() or 1.0)
    return weights * weights.sum() / (weights @ weights or 1.0)


def require_ids(bags: ArrayLike | None) -> ArrayLike:
    """Refuse to split or score without bags. scikit-learn drops them without metadata routing."""
    if bags is None:
        raise ValueError(
            "The bags are needed here. Pass bags=...; inside GridSearchCV or cross_val_score, "
            "also call sklearn.set_config(enable_metadata_routing=True)."
        )
    return bags


def number_bags(bags: ArrayLike, n_rows: int) -> tuple[np.ndarray, list[Any]]:
    """Each row's bag as a number, in order of first appearance, and the id behind each number."""
    if isinstance(bags, list | tuple) and all(isinstance(name, tuple) for name in bags):
        ids = np.fromiter(bags, dtype=object, count=len(bags))  # ids of several parts
    else:
        ids = np.asarray(bags, dtype=object)
    if ids.ndim == 2 and ids.shape[1] == 1:
        ids = ids[:, 0]
    if ids.ndim != 1:
        raise ValueError(f"bags must hold one id a row, but has shape {ids.shape}.")
    if len(ids) != n_rows:
        raise ValueError(
            f"bags has length {len(ids)}, but there are {n_rows} rows. Give one id a row."
        )
    numbers: dict[Any, int] = {}
    try:
        index = np.array([numbers.setdefault(name, len(numbers)) for name in ids], dtype=np.intp)
    except TypeError as error:
        raise ValueError(f"bags must hold ids such as numbers or text: {error}.") from None
    for name, number in numbers.items():
        if is_missing(name):
            row = (index == number).argmax()
            raise ValueError(f"bags has a missing id ({name}) in row {row}. Every row needs a bag.")
    return index, list(numbers)
