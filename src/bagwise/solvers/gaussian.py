"""Bayesian linear regression with known variances."""

import numpy as np
from scipy.linalg import cho_solve, cholesky, solve_triangular


class Regression:
    """z = A w + e, where all entries of w and e are independent and normal with mean 0.

    `prior` holds the variances of w, and `noise` those of e. If there are fewer observations than
    coefficients, the dual form is solved, by the Woodbury identity.
    """

    def __init__(self, design: np.ndarray, prior: np.ndarray, noise: np.ndarray) -> None:
        self.prior_sd, self.noise_sd = np.sqrt(prior), np.sqrt(noise)
        self.whitened = design * self.prior_sd
        self.whitened /= self.noise_sd[:, None]
        self.is_dual = len(noise) < len(prior)
        A = self.whitened
        gram = A @ A.T if self.is_dual else A.T @ A
        gram[np.diag_indices(len(gram))] += 1 + 1e-15 * gram.trace()  # I, and a jitter
        self.factor = cholesky(gram, lower=True, overwrite_a=True, check_finite=False)

    def covariance_times(self, vectors: np.ndarray) -> np.ndarray:
        """Multiply vectors, which lie along the last axis, by the posterior covariance of w."""
        vectors, A = (vectors * self.prior_sd).T, self.whitened
        if self.is_dual:
            return (vectors - A.T @ self._solve(A @ vectors)).T * self.prior_sd
        return self._solve(vectors).T * self.prior_sd

    def mean(self, responses: np.ndarray) -> np.ndarray:
        """The posterior mean of w, for each vector of responses along the last axis."""
        standardised = responses / self.noise_sd
        if self.is_dual:
            return self._solve(standardised.T).T @ self.whitened * self.prior_sd
        return self._solve((standardised @ self.whitened).T).T * self.prior_sd

    def centred_draws(self, count: int, random: np.random.Generator) -> np.ndarray:
        """Draws from the posterior of w, less its mean.

        A normal vector whose covariance is the posterior precision is the sum of a part from the
        prior and one from the noise. Multiplying it by the posterior covariance gives a draw.
        """
        from_prior = random.standard_normal((count, len(self.prior_sd)))
        from_noise = random.standard_normal((count, len(self.noise_sd)))
        return self.covariance_times((from_prior + from_noise @ self.whitened) / self.prior_sd)

    def log_marginal_likelihood(self, responses: np.ndarray) -> tuple[float, np.ndarray]:
        """Its value, up to a constant, and its gradient with respect to the noise variances."""
        standardised = responses / self.noise_sd
        residuals = standardised - self.whitened @ (self.mean(responses) / self.prior_sd)
        value = -standardised @ residuals / 2 - np.log(self.factor.diagonal()).sum()
        gradient = (residuals**2 - self._one_less_leverages()) / (2 * self.noise_sd**2)
        return value - np.log(self.noise_sd).sum(), gradient

    def _one_less_leverages(self) -> np.ndarray:
        right = np.eye(len(self.noise_sd)) if self.is_dual else self.whitened.T
        squares = np.square(solve_triangular(self.factor, right, lower=True)).sum(axis=0)
        return squares if self.is_dual else 1 - squares

    def _solve(self, vectors: np.ndarray) -> np.ndarray:
        return cho_solve((self.factor, True), vectors, check_finite=False)
