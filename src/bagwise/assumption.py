"""A test of mutual contamination: does each class look the same in every bag?

If it does, a bag with n rows and the share s has the mean row μ₋ + s(μ₊ − μ₋), up to noise. Fit
that line by least squares, and let e be a row's residual. The statistic is

    T = Σ_bags (1/n) Σ_{i ≠ j in the bag} eᵢ · eⱼ

It is the analysis-of-variance sum Σ n|ē|², less each row's product with itself. If rows were
independent draws about a known line, every term would have mean 0 and no two would be correlated,
so T would have mean 0 and variance 2 Σ (1/n²) Σ_{i ≠ j} E(eᵢ · eⱼ)². The same products estimate
that, whatever the features' correlations and the classes' spreads. Two things shift the mean:

- Fitting the line. With the bag's leverage h, two of its residuals have the mean product −h|e|²/n.
- The count is fixed. Two labels drawn without replacement have the covariance −s(1 − s)/(n − 1),
  which adds −s(1 − s)|μ₊ − μ₋|² to the bag's term.

Both are added back. The second also removes from the variance the part of e along μ₊ − μ₋ that the
label explains, and adds the error in the estimate of |μ₊ − μ₋|². T is a quadratic form, so it is
referred to a scaled χ² with the same two moments. The study `natural` measures the test's level.
"""

import numpy as np
from scipy.stats import chi2

from bagwise.bags import Observations


def contamination_p_value(rows: np.ndarray, bags: Observations) -> float:
    """The p-value, or NaN if the bags are too few or too small. Features should be bounded."""
    sizes, shares = bags.sizes, bags.shares
    if (sizes > 1).sum() < 3 or not bags.informative:
        return np.nan
    centred = shares - np.average(shares, weights=sizes)
    spread = sizes @ centred**2
    sums = bags.sums(rows).astype(np.float64)
    mean, slope = sums.sum(axis=0) / len(rows), centred @ sums / spread

    # For each bag: the means of |e|² and (e · slope)², and pairs' sums of e · e′ and its square.
    squares, along_slope, pairs, pairs_squared = np.zeros((4, len(bags)))
    for bag, members in enumerate(
        np.split(np.argsort(bags.index, kind="stable"), sizes.cumsum()[:-1])
    ):
        residuals = rows[members] - mean - centred[bag] * slope
        lengths = np.einsum("ij,ij->i", residuals, residuals)
        gram = residuals @ residuals.T if len(members) < len(mean) else residuals.T @ residuals
        squares[bag], along_slope[bag] = lengths.mean(), np.square(residuals @ slope).mean()
        pairs[bag] = np.square(residuals.sum(axis=0)).sum() - lengths.sum()
        pairs_squared[bag] = np.square(gram).sum() - lengths @ lengths

    # Fitting the line makes a bag's residuals cancel a little. So does its count, which is fixed:
    # the gap between the classes adds to the rows' spread, but not to that of their mean.
    leverages, paired = sizes / len(rows) + sizes * centred**2 / spread, 1 - 1 / sizes
    unseen = (bags.group_sizes - sizes) / np.maximum(bags.group_sizes - 1, 1)  # its count is free
    fixed = (sizes > 1) * shares * (1 - shares) * (1 - unseen)
    gap = max(slope @ slope - (sizes * centred**2) @ squares / spread**2, 0.0)  # squared
    along_gap = along_slope * (gap / (slope @ slope) if gap else 0.0)
    excess = pairs @ (1 / sizes) + (leverages * paired) @ squares + gap * (fixed @ (1 - leverages))
    variance = 2 * pairs_squared @ sizes**-2.0
    variance = max(
        variance - 2 * paired @ (2 * fixed * along_gap - (fixed * gap) ** 2), variance / 4
    )
    variance *= np.average(1 - leverages, weights=sizes > 1)
    variance += 4 * (sizes * centred**2) @ along_gap * (fixed.sum() / spread) ** 2  # gap's error
    if not variance > 0:
        return np.nan

    # A χ² with the same mean and variance as the bags' squared distances from the line.
    freedom = 2 * ((1 - leverages) @ ((sizes > 1) * squares - fixed * gap)) ** 2 / variance
    return float(chi2.sf(freedom + excess * np.sqrt(2 * freedom / variance), freedom))
