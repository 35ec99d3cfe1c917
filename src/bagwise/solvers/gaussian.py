"""Bayesian linear regression, solved in whichever is fewer: its readings or its coefficients."""

import numpy as np
from scipy.linalg import cho_solve, cholesky, solve_triangular


class Regression:
    """z = A w + e, for independent normal w and e with the variances `prior` and `noise`."""

    def __init__(self, design: np.ndarray, prior: np.ndarray, noise: np.ndarray) -> None:
        self.prior, self.noise = np.sqrt(prior), np.sqrt(noise)  # as deviations
        self.scaled = design * self.prior
        self.scaled /= self.noise[:, None]
        self.wide = len(noise) < len(prior)
        gram = self.scaled @ self.scaled.T if self.wide else self.scaled.T @ self.scaled
        gram[np.diag_indices(len(gram))] += 1 + 1e-15 * gram.trace()
        self.factor = cholesky(gram, lower=True, overwrite_a=True, check_finite=False)

    def covariance_times(self, vectors: np.ndarray) -> np.ndarray:
        """Of the posterior. Each vector lies along the last axis."""
        vectors = (vectors * self.prior).T
        if self.wide:
            return (vectors - self.scaled.T @ self._solve(self.scaled @ vectors)).T * self.prior
        return self._solve(vectors).T * self.prior

    def mean(self, seen: np.ndarray) -> np.ndarray:
        """Of the posterior. Each set of responses lies along the last axis."""
        if self.wide:
            return self._solve((seen / self.noise).T).T @ self.scaled * self.prior
        return self._solve((seen / self.noise @ self.scaled).T).T * self.prior

    def draws(self, count: int, random: np.random.Generator) -> np.ndarray:
        """Departures from the posterior mean."""
        from_prior = random.standard_normal((count, len(self.prior)))
        from_noise = random.standard_normal((count, len(self.noise)))
        return self.covariance_times((from_prior + from_noise @ self.scaled) / self.prior)

    def evidence(self, seen: np.ndarray) -> tuple[float, np.ndarray]:
        """The log-density of the readings, and its gradient in the noise variances."""
        standard = seen / self.noise
        residuals = standard - self.scaled @ (self.mean(seen) / self.prior)
        right = np.eye(len(seen)) if self.wide else self.scaled.T
        squares = np.square(solve_triangular(self.factor, right, lower=True)).sum(axis=0)
        unexplained = squares if self.wide else 1 - squares  # one less each reading's leverage
        value = -standard @ residuals / 2 - np.log(self.factor.diagonal()).sum()
        return value - np.log(self.noise).sum(), (residuals**2 - unexplained) / (2 * self.noise**2)

    def _solve(self, vectors: np.ndarray) -> np.ndarray:
        return cho_solve((self.factor, True), vectors, check_finite=False)
