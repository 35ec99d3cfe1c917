"""A test of the mutual contamination model: each class has one distribution in all bags.

Under that model, the mean features of a bag with n rows and the share s are μ₋ + s(μ₊ − μ₋), apart
from sampling noise. We regress the features on the share by least squares, and call a row's vector
of residuals e. The statistic is

    T = Σ_bags (1/n) Σ_{i ≠ j in the bag} eᵢ · eⱼ

It is the between-bag sum of squares Σ n|ē|², without each row's product with itself. If the rows
were independent and the regression line were known, the terms would be uncorrelated with mean 0.
So T would have mean 0 and variance 2 Σ (1/n²) Σ_{i ≠ j} E(eᵢ · eⱼ)². The same products estimate
that variance, whatever the covariance matrices of the two classes are. Two things bias T:

- The line is estimated. In a bag with the leverage h, two residuals have the mean product −h|e|²/n.
- The bag's count is fixed. Two labels drawn without replacement have the covariance
  −s(1 − s)/(n − 1), which adds −s(1 − s)|μ₊ − μ₋|² to the bag's term.

T is corrected for both. The fixed count also changes the variance: it removes the part of e along
μ₊ − μ₋ that the label explains, and its correction adds the error in the estimate of |μ₊ − μ₋|².
T is a quadratic form, so it is compared with a scaled χ² distribution that has the same mean and
variance (Satterthwaite's approximation). The study `natural` measures the level of the test.
"""

from typing import NamedTuple

import numpy as np
from scipy.stats import chi2

from bagwise.bags import Observations


class _ResidualMoments(NamedTuple):
    """Summaries of the residuals e, with an entry for each bag."""

    mean_squares: np.ndarray  # the mean of |e|²
    slope_squares: np.ndarray  # the mean of (e · slope)²
    products: np.ndarray  # the sum of eᵢ · eⱼ over i ≠ j
    squared_products: np.ndarray  # the sum of (eᵢ · eⱼ)² over i ≠ j


def contamination_p_value(rows: np.ndarray, bags: Observations) -> float:
    """The p-value, or NaN if the bags are too few or too small. The features should be bounded."""
    sizes, has_pairs = bags.sizes, bags.sizes > 1
    if has_pairs.sum() < 3 or not bags.informative:
        return np.nan

    # The regression of the features on the share. Its slope estimates μ₊ − μ₋.
    centred = bags.shares - np.average(bags.shares, weights=sizes)
    bag_squares, sum_of_squares = sizes * centred**2, sizes @ centred**2
    sums = bags.sums(rows).astype(np.float64)
    mean, slope = sums.sum(axis=0) / len(rows), centred @ sums / sum_of_squares
    leverages = sizes / len(rows) + bag_squares / sum_of_squares
    moments = _residual_moments(rows, bags, mean, slope, centred)

    # The separation is |μ₊ − μ₋|², estimated by |slope|² minus its sampling variance.
    separation = max(slope @ slope - bag_squares @ moments.mean_squares / sum_of_squares**2, 0.0)
    along_separation = moments.slope_squares * (separation / (slope @ slope) if separation else 0.0)
    label_variances = _fixed_label_variances(bags)
    distinct_pairs = 1 - 1 / sizes  # the fraction of a bag's n² pairs that have i ≠ j

    leverage_bias = (leverages * distinct_pairs) @ moments.mean_squares
    fixed_count_bias = separation * (label_variances @ (1 - leverages))
    statistic = moments.products @ (1 / sizes) + leverage_bias + fixed_count_bias

    variance = 2 * moments.squared_products @ sizes**-2.0
    due_to_labels = 2 * label_variances * along_separation - (label_variances * separation) ** 2
    variance = max(variance - 2 * distinct_pairs @ due_to_labels, variance / 4)
    variance *= np.average(1 - leverages, weights=has_pairs)
    # The error in the estimated separation enters through `fixed_count_bias`.
    variance += 4 * bag_squares @ along_separation * (label_variances.sum() / sum_of_squares) ** 2
    if not variance > 0:
        return np.nan

    between_bags = has_pairs * moments.mean_squares - label_variances * separation
    return _satterthwaite_p_value(statistic, (1 - leverages) @ between_bags, variance)


def _residual_moments(
    rows: np.ndarray, bags: Observations, mean: np.ndarray, slope: np.ndarray, centred: np.ndarray
) -> _ResidualMoments:
    moments = _ResidualMoments(*np.zeros((4, len(bags))))
    rows_by_bag = np.split(np.argsort(bags.index, kind="stable"), bags.sizes.cumsum()[:-1])
    for bag, members in enumerate(rows_by_bag):
        residuals = rows[members] - mean - centred[bag] * slope
        squared_norms = np.einsum("ij,ij->i", residuals, residuals)
        # Both Gram matrices have the same sum of squares, so the smaller one is used.
        gram = residuals @ residuals.T if len(members) < len(mean) else residuals.T @ residuals
        moments.mean_squares[bag] = squared_norms.mean()
        moments.slope_squares[bag] = np.square(residuals @ slope).mean()
        moments.products[bag] = np.square(residuals.sum(axis=0)).sum() - squared_norms.sum()
        moments.squared_products[bag] = np.square(gram).sum() - squared_norms @ squared_norms
    return moments


def _fixed_label_variances(bags: Observations) -> np.ndarray:
    """The part of each bag's label variance s(1 − s) that its fixed count removes from its mean.

    If the rows are a sample of a larger group, their own count is not fixed, and less is removed.
    """
    sizes, shares = bags.sizes, bags.shares
    finite_population = (bags.group_sizes - sizes) / np.maximum(bags.group_sizes - 1, 1)
    return (sizes > 1) * shares * (1 - shares) * (1 - finite_population)


def _satterthwaite_p_value(excess: float, mean: float, variance: float) -> float:
    """The probability that a scaled χ² with these moments exceeds its mean by `excess` or more."""
    degrees_of_freedom = 2 * mean**2 / variance
    value = degrees_of_freedom + excess * np.sqrt(2 * degrees_of_freedom / variance)
    return float(chi2.sf(value, degrees_of_freedom))
