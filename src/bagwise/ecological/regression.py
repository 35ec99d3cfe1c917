"""The ecological regression of the units' outcome shares on their group shares, as a mixed model.

Linearised in the effects, the outcome shares y of a unit with n people, group shares x and centred
covariates v are

    y = x P + λ x̃ P + z C + Σ_g x_g v B_g + ε

P holds each group's outcome rates in a unit of the mean composition. x̃ is x centred, and shrunk by
its reliability to remove multinomial sampling noise. z is the composition, whitened. The terms in λ
and C are the contextual effect. They are linear in x, as x P is, so the data alone do not identify
P however many units there are. C and the covariates' coefficients B have normal priors and are
integrated out, which leaves a normal likelihood for P.

Let W_g = diag P_g − P_g P_gᵀ, the Jacobian of the softmax at group g's rates, and V = Σ x_g W_g.
The residual ε has the covariance

    V / n + (V T V + ρ² Σ x_g² W_g T W_g) / w

The three terms come from multinomial sampling, the unit's random effect with the covariance T, and
its cells' random effects with the covariance ρ² T. The unit's weight w is the latent precision in
the scale-mixture form of the t distribution. The K shares sum to 1, so the responses and the
covariances are expressed in K − 1 orthonormal (Helmert) contrasts.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag, cholesky, helmert, solve_triangular
from scipy.special import softmax

from bagwise.ecological.priors import Priors
from bagwise.functions.composition import composition_axes

SCORING_STEPS = 14  # further steps change the variance components by only a few percent
STEPS_BEFORE_VARIANCES = 2  # until then, the residuals mostly reflect the starting values
MAX_LOGIT_STEP = 1.5
MIN_RATE = 1e-9
MIN_RELATIVE_EIGENVALUE = 1e-15


class CompositionMaps(NamedTuple):
    """Matrices that map a unit's group shares x to the regressors of the contextual effect."""

    centred: np.ndarray  # x̃ = x @ centred
    whitened: np.ndarray  # z = x @ whitened; its total variance is at most 1


class NormalLikelihood(NamedTuple):
    """exp(constant + linear · p − p · precision · p / 2), where p is P flattened."""

    precision: np.ndarray
    linear: np.ndarray
    constant: float


class _Parametrisation(NamedTuple):
    """The design's coefficients as `from_rates` @ p + `from_latent` @ u.

    The latent vector u has a standard normal prior. It is C and B in standardised form.
    """

    from_rates: np.ndarray
    from_latent: np.ndarray
    cholesky: np.ndarray  # the lower Cholesky factor of u's posterior precision


@dataclass(frozen=True)
class RegressionData:
    """The margins and covariates, with a row for each unit. No unit, group or outcome is empty."""

    groups: np.ndarray
    outcomes: np.ndarray
    covariates: np.ndarray

    @cached_property
    def people(self) -> np.ndarray:
        """n, for each unit."""
        return self.groups.sum(axis=1)

    @cached_property
    def shares(self) -> np.ndarray:
        """x, for each unit."""
        return self.groups / self.people[:, None]

    @cached_property
    def overall_shares(self) -> np.ndarray:
        """Each group's share of all people."""
        return self.groups.sum(axis=0) / self.people.sum()

    @cached_property
    def contrasts(self) -> np.ndarray:
        return helmert(self.outcomes.shape[1])

    @cached_property
    def response(self) -> np.ndarray:
        """y in contrasts, for each unit."""
        return self.outcomes / self.people[:, None] @ self.contrasts.T

    @cached_property
    def covariate_means(self) -> np.ndarray:
        """Covariates × groups: the mean over each group's people."""
        return self.covariates.T @ self.groups / self.groups.sum(axis=0)

    @cached_property
    def design(self) -> np.ndarray:
        """The group shares, followed by their products with each centred covariate."""
        centred = self.covariates[:, :, None] - self.covariate_means
        products = centred * self.shares[:, None]
        return np.hstack([self.shares, products.reshape(len(products), -1)])

    @cached_property
    def composition_maps(self) -> CompositionMaps:
        root_shares = np.sqrt(self.overall_shares)
        # This centres a person's group indicators, and whitens their covariance over people.
        standardising = np.diag(1 / root_shares) - root_shares
        axes = composition_axes(self.shares @ standardising, self.people)
        to_axes = standardising @ axes.directions
        centred = to_axes * axes.reliabilities @ axes.directions.T * root_shares
        return CompositionMaps(centred, whitened=to_axes * axes.scales)


@dataclass(frozen=True)
class Regression:
    """The regression, with its residual covariances evaluated at fixed values of P, T and w."""

    data: RegressionData
    priors: Priors
    rates: np.ndarray  # P, as groups × outcomes
    unit_covariance: np.ndarray  # T
    weights: np.ndarray  # w, for each unit

    def likelihood(self, context_ratio: float, amplification: float) -> NormalLikelihood:
        """The marginal likelihood of the rates given κ and λ, with C and B integrated out."""
        information, score = self._normal_equations
        from_rates, from_latent, factor = self._parametrisation(context_ratio, amplification)
        cross_information = from_latent.T @ (information @ from_rates)
        whitened_cross = solve_triangular(factor, cross_information, lower=True)
        whitened_score = solve_triangular(factor, from_latent.T @ score, lower=True)
        return NormalLikelihood(
            precision=from_rates.T @ information @ from_rates - whitened_cross.T @ whitened_cross,
            linear=from_rates.T @ score - whitened_cross.T @ whitened_score,
            constant=whitened_score @ whitened_score / 2 - np.log(factor.diagonal()).sum(),
        )

    def coefficients(
        self,
        rates: np.ndarray,
        context_ratio: float,
        amplification: float,
        random: np.random.Generator | None = None,
    ) -> np.ndarray:
        """The design's coefficients given each table in `rates`, as tables × columns × contrasts.

        They are the conditional posterior means, or conditional draws if `random` is given.
        """
        information, score = self._normal_equations
        from_rates, from_latent, factor = self._parametrisation(context_ratio, amplification)
        due_to_rates = from_rates @ rates.reshape(len(rates), -1).T
        latent_score = from_latent.T @ (score[:, None] - information @ due_to_rates)
        whitened = solve_triangular(factor, latent_score, lower=True)
        if random is not None:
            whitened += random.standard_normal(whitened.shape)
        latent = solve_triangular(factor.T, whitened)
        coefficients = due_to_rates + from_latent @ latent
        return coefficients.T.reshape(len(rates), self.data.design.shape[1], -1)

    @cached_property
    def unexplained_covariance(self) -> np.ndarray:
        """R: the covariance that random effects give to a unit's shares, averaged over people."""
        people = self.data.people
        return np.tensordot(people / people.sum(), self._random_effect_covariances, 1)

    def with_updated_variances(self, residuals: np.ndarray) -> "Regression":
        """After one update of the weights w, and one of the covariance T."""
        precisions = self._residual_precisions(self.weights)
        scaled_residuals = np.einsum("ukl,ul->uk", precisions, residuals)
        return replace(
            self,
            weights=self._updated_weights(precisions, scaled_residuals),
            unit_covariance=self._updated_covariance(precisions, scaled_residuals),
        )

    def _updated_weights(self, precisions: np.ndarray, scaled_residuals: np.ndarray) -> np.ndarray:
        """The EM update for a t distribution: (ν + d) / (ν + the squared Mahalanobis distance).

        The distance is the posterior expectation of that of the random effects, and not that of the
        whole residual. So multinomial noise in a rare outcome does not make a unit an outlier.
        """
        n_contrasts, degrees_of_freedom = len(self.unit_covariance), self.priors.degrees_of_freedom
        covariances = self._random_effect_covariances / self.weights[:, None, None]
        from_mean = np.einsum("uk,ukl,ul->u", scaled_residuals, covariances, scaled_residuals)
        from_variance = n_contrasts - np.einsum("ukl,ukl->u", precisions, covariances)
        squared_distances = (from_mean + from_variance) / self.weights
        return (degrees_of_freedom + n_contrasts) / (degrees_of_freedom + squared_distances)

    def _updated_covariance(
        self, precisions: np.ndarray, scaled_residuals: np.ndarray
    ) -> np.ndarray:
        """A minorisation–maximisation step for T (Zhou and others, 2019), with shrinkage.

        The log-likelihood's gradient in T is half of `observed` − `expected`. Without shrinkage,
        the new T solves T · expected · T = T_old · observed · T_old.
        """
        current, (n_units, n_groups) = self.unit_covariance, self.data.groups.shape
        outer_products = scaled_residuals[:, :, None] * scaled_residuals[:, None]
        observed = self._gradient_in_covariance(outer_products)
        expected = self._gradient_in_covariance(precisions)
        expected *= n_units / (n_units + n_groups)  # for the degrees of freedom of the rates

        shrinkage = self.priors.covariance_shrinkage
        target_variance = self._isotropic_variance(observed, expected)
        right = current @ observed @ current + shrinkage * target_variance * np.eye(len(current))
        middle = expected + shrinkage * np.linalg.inv(current)
        return _solve_riccati(middle, right)

    def _isotropic_variance(self, observed: np.ndarray, expected: np.ndarray) -> float:
        """τ², the mean of T's diagonal, after a fixed-point update that includes its prior."""
        current, prior_weight = self.unit_covariance, self.priors.unit_deviation_weight
        mean_variance = current.trace() / len(current)
        sum_of_squares = mean_variance * (current * observed).sum()
        degrees_of_freedom = (current * expected).sum()
        prior_squares = prior_weight * self.priors.unit_deviation**2
        return (sum_of_squares + prior_squares) / (degrees_of_freedom + prior_weight)

    def _gradient_in_covariance(self, matrices: np.ndarray) -> np.ndarray:
        """The gradient in T of Σ_u trace(M_u Cov ε_u), given one matrix M_u for each unit."""
        matrices = matrices / self.weights[:, None, None]
        by_group = np.tensordot(self.data.shares.T**2, matrices, 1)
        of_units = (self._unit_jacobians @ matrices @ self._unit_jacobians).sum(axis=0)
        of_cells = (self._group_jacobians @ by_group @ self._group_jacobians).sum(axis=0)
        return of_units + self.priors.cell_ratio**2 * of_cells

    @cached_property
    def _group_jacobians(self) -> np.ndarray:
        """W_g in contrasts, for each group."""
        contrasts = self.data.contrasts
        return contrasts @ softmax_jacobians(self.rates) @ contrasts.T

    @cached_property
    def _unit_jacobians(self) -> np.ndarray:
        """V, for each unit."""
        return np.tensordot(self.data.shares, self._group_jacobians, 1)

    @cached_property
    def _random_effect_covariances(self) -> np.ndarray:
        """V T V + ρ² Σ x_g² W_g T W_g, for each unit."""
        of_units = self._unit_jacobians @ self.unit_covariance @ self._unit_jacobians
        by_group = self._group_jacobians @ self.unit_covariance @ self._group_jacobians
        of_cells = np.tensordot(self.data.shares**2, by_group, 1)
        return of_units + self.priors.cell_ratio**2 * of_cells

    def _residual_precisions(self, weights: np.ndarray) -> np.ndarray:
        """The inverse of Cov ε, for each unit."""
        multinomial = self._unit_jacobians / self.data.people[:, None, None]
        return np.linalg.inv(multinomial + self._random_effect_covariances / weights[:, None, None])

    @cached_property
    def _normal_equations(self) -> tuple[np.ndarray, np.ndarray]:
        """The Fisher information of the design's coefficients, and their score at 0."""
        design, n_contrasts = self.data.design, len(self.unit_covariance)
        # A t distribution has (ν + d) / (ν + d + 2) of the normal's information on its location.
        degrees = self.priors.degrees_of_freedom + n_contrasts
        precisions = self._residual_precisions(self.weights * degrees / (degrees + 2))
        information = np.empty((design.shape[1], n_contrasts, design.shape[1], n_contrasts))
        for one, other in combinations_with_replacement(range(n_contrasts), 2):
            block = design.T * precisions[:, one, other] @ design
            information[:, one, :, other] = information[:, other, :, one] = block
        score = design.T @ np.einsum("ukl,ul->uk", precisions, self.data.response)
        return information.reshape(score.size, -1), score.ravel()

    def _parametrisation(self, context_ratio: float, amplification: float) -> _Parametrisation:
        (centred, whitened), (information, _) = self.data.composition_maps, self._normal_equations
        n_groups, n_covariates = len(self.rates), self.data.covariates.shape[1]

        # The rates enter only the coefficients of the group shares, through x P + λ x̃ P.
        of_shares = np.kron(np.eye(n_groups) + amplification * centred, self.data.contrasts)
        from_rates = np.zeros((len(information), self.rates.size))
        from_rates[: len(of_shares)] = of_shares

        # Each row of C has the prior covariance κ² R.
        unexplained_root = matrix_power(self.unexplained_covariance, 0.5)
        contextual_root = context_ratio * np.kron(whitened, unexplained_root)
        from_latent = block_diag(contextual_root, *[self._covariate_prior_root] * n_covariates)

        latent_precision = from_latent.T @ information @ from_latent + np.eye(from_latent.shape[1])
        return _Parametrisation(from_rates, from_latent, cholesky(latent_precision, lower=True))

    @cached_property
    def _covariate_prior_root(self) -> np.ndarray:
        """A square root of the prior covariance of one covariate's effects on the rates.

        The prior is stated on the logits, and carried to the rates by the delta method.
        """
        n_groups, n_contrasts = len(self.rates), len(self.unit_covariance)
        between_groups = self.priors.covariate_group_deviation**2 * np.eye(n_groups)
        between_groups += self.priors.covariate_deviation**2
        on_logits = np.kron(matrix_power(between_groups, 0.5), np.eye(n_contrasts))
        return block_diag(*self._group_jacobians) @ on_logits


def fit_regression(data: RegressionData, priors: Priors, context: float) -> Regression:
    """Estimate T and w, by alternating their updates with Fisher scoring for the groups' logits.

    Meanwhile κ is held at its prior median, and λ at 0.
    """
    (n_units, n_groups), n_outcomes = data.groups.shape, data.outcomes.shape[1]
    context_ratio = context * priors.context_ratio.median
    prior_mean = np.tile(np.log(data.outcomes.sum(axis=0)), (n_groups, 1))  # the pooled logits
    between_groups = priors.largest_association**2 * np.eye(n_groups) + priors.common_logit_variance
    prior_precision = np.kron(np.linalg.inv(between_groups), np.eye(n_outcomes))

    logits, covariance = prior_mean, priors.unit_deviation**2 * np.eye(n_outcomes - 1)
    regression = Regression(data, priors, _rates(logits), covariance, weights=np.ones(n_units))
    for step in range(SCORING_STEPS):
        likelihood = regression.likelihood(context_ratio, amplification=0.0)
        logits = logits + _scoring_step(likelihood, logits, prior_mean, prior_precision)
        rates = _rates(logits)
        if step >= STEPS_BEFORE_VARIANCES:
            (coefficients,) = regression.coefficients(rates[None], context_ratio, amplification=0.0)
            residuals = data.response - data.design @ coefficients
            regression = regression.with_updated_variances(residuals)
        regression = replace(regression, rates=rates)
    return regression


def _scoring_step(
    likelihood: NormalLikelihood,
    logits: np.ndarray,
    prior_mean: np.ndarray,
    prior_precision: np.ndarray,
) -> np.ndarray:
    """The Fisher scoring step for the log-posterior of the logits, shortened if it is too long."""
    rates = _rates(logits)
    jacobian = block_diag(*softmax_jacobians(rates))
    gradient = jacobian @ (likelihood.linear - likelihood.precision @ rates.ravel())
    gradient -= prior_precision @ (logits - prior_mean).ravel()
    information = jacobian @ likelihood.precision @ jacobian + prior_precision
    step = np.linalg.solve(information, gradient)
    return step.reshape(logits.shape) / max(1, np.abs(step).max() / MAX_LOGIT_STEP)


def softmax_jacobians(rates: np.ndarray) -> np.ndarray:
    """diag p − p pᵀ for each row p: the derivative of the rates with respect to the logits."""
    return rates[:, :, None] * (np.eye(rates.shape[1]) - rates[:, None])


def matrix_power(matrix: np.ndarray, exponent: float) -> np.ndarray:
    """A power of a positive definite matrix. Eigenvalues below rounding error are raised to it."""
    values, vectors = np.linalg.eigh(matrix)
    return vectors * values.clip(MIN_RELATIVE_EIGENVALUE * values.max()) ** exponent @ vectors.T


def _solve_riccati(middle: np.ndarray, right: np.ndarray) -> np.ndarray:
    """The positive definite X for which X · middle · X = right."""
    root, inverse_root = matrix_power(middle, 0.5), matrix_power(middle, -0.5)
    return inverse_root @ matrix_power(root @ right @ root, 0.5) @ inverse_root


def _rates(logits: np.ndarray) -> np.ndarray:
    rates = softmax(logits, axis=1) + MIN_RATE
    return rates / rates.sum(axis=1, keepdims=True)
