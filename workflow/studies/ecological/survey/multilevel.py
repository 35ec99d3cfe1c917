"""Bayesian logistic regression with a random intercept for each area.

Given the intercepts' standard deviation, the posterior is Laplace's approximation. That deviation
is integrated out on a grid, so its uncertainty is in the draws.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve, solve_triangular
from scipy.sparse import csr_array, diags_array
from scipy.special import expit, logit, softmax

# Standard deviations of the normal priors, in log-odds. These are usual weakly informative ones.
INTERCEPT_PRIOR, FEATURE_PRIOR = 5.0, 1.0
DEVIATION_PRIOR = 1.0  # half-normal, of the areas' standard deviation
DEVIATIONS = np.arange(0.05, 3, 0.1)
TOLERANCE, MOST_STEPS = 1e-6, 200
EXTREME = 1e-9  # stands in for a share of 0, whose shift is infinite


@dataclass(frozen=True)
class Laplace:
    mode: np.ndarray
    root: np.ndarray  # the upper Cholesky factor of the precision
    log_evidence: float

    def draws(self, count: int, random: np.random.Generator) -> np.ndarray:
        noise = random.standard_normal((len(self.mode), count))
        return self.mode[:, None] + solve_triangular(self.root, noise)


def coefficient_draws(
    design: csr_array, answers: np.ndarray, n_areas: int, count: int, random: np.random.Generator
) -> np.ndarray:
    """Coefficients × draws. The design's columns are the intercept, the features and the areas."""
    fixed = [INTERCEPT_PRIOR, *[FEATURE_PRIOR] * (design.shape[1] - 1 - n_areas)]
    fits, start = [], np.zeros(design.shape[1])
    for deviation in DEVIATIONS:
        fits.append(laplace(design, answers, np.array(fixed + [deviation] * n_areas), start))
        start = fits[-1].mode
    log_prior = -0.5 * np.square(DEVIATIONS / DEVIATION_PRIOR)
    counts = random.multinomial(count, softmax(log_prior + [fit.log_evidence for fit in fits]))
    return np.hstack([fit.draws(n, random) for fit, n in zip(fits, counts, strict=True) if n])


def laplace(
    design: csr_array, answers: np.ndarray, deviations: np.ndarray, start: np.ndarray
) -> Laplace:
    """Newton's method, under independent normal priors with these standard deviations."""
    mode, precisions = start, deviations**-2.0
    for _ in range(MOST_STEPS):
        scores = design @ mode
        p = expit(scores)
        hessian = (design.T @ diags_array(p * (1 - p)) @ design).toarray() + np.diag(precisions)
        factor = cho_factor(hessian)
        step = cho_solve(factor, design.T @ (answers - p) - precisions * mode)
        if np.abs(step).max() < TOLERANCE:
            break
        mode = mode + step / max(1, np.abs(step).max())
    else:
        raise RuntimeError("The multilevel regression did not converge.")
    log_likelihood = answers @ scores - np.logaddexp(0, scores).sum()
    log_prior = -0.5 * precisions @ mode**2 - np.log(deviations).sum()
    return Laplace(mode, factor[0], log_likelihood + log_prior - np.log(np.diag(factor[0])).sum())


def shifted(
    scores: np.ndarray, areas: np.ndarray, people: np.ndarray, shares: np.ndarray
) -> np.ndarray:
    """Cells × draws of probabilities, with each area's logits shifted to give its share.

    An area whose share is NaN is not shifted. The logit of an area's mean moves no faster than
    the shift, so a step of the remaining gap never overshoots.
    """
    parts = people / np.bincount(areas, people)[areas]
    averaging = csr_array((parts, (areas, np.arange(len(areas)))))
    odds, targets = np.exp(scores), logit(shares.clip(EXTREME, 1 - EXTREME))[:, None]
    for _ in range(MOST_STEPS):
        probabilities = odds / (1 + odds)
        means = averaging @ probabilities
        if not (np.abs(means - shares[:, None]) > TOLERANCE).any():
            return probabilities
        odds *= np.exp(np.nan_to_num(targets - logit(means)))[areas]
    raise RuntimeError("The shift to the totals did not converge.")
