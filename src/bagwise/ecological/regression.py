"""The ecological regression of the units' outcomes on their composition, with contextual effects.

To first order in the effects, a unit with n people, the composition x and the covariates v has the
outcome shares

    y = x P + λ x̃ P + z C + Σ_g x_g v B_g + ε

P holds the groups' rates in a unit of the mean composition. x̃ is the unit's departure from that
composition, less what chance explains, and z is x̃ whitened. Both are linear in x, so no number of
units separates P from the contextual effect. C and B are normal and are integrated out, which
leaves a normal likelihood of P. With W_g = diag P_g − P_g P_gᵀ and V = Σ x_g W_g, the residual ε
has the covariance

    V / n + (V T V + ρ² Σ x_g² W_g T W_g) / w

from multinomial chance, the unit's effect and its cells' effects. The weight w gives those effects
Student's tails. Shares sum to 1, so everything is in their K − 1 orthonormal contrasts.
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

STEPS = 14  # of Fisher scoring; the variance components then move by a few percent
SETTLING_STEPS = 2  # before which the residuals say nothing of the variance components
LARGEST_STEP = 1.5  # in a logit
LEAST_RATE = 1e-9
FLAT = 25.0  # the variance of the logits that all groups share


class Composition(NamedTuple):
    """Matrices that turn a unit's shares of the groups into x̃ and z."""

    departure: np.ndarray
    whitened: np.ndarray  # z has a total variance of 1, or less if some of it is chance


class Likelihood(NamedTuple):
    """exp(constant + linear · p − p · precision · p / 2), for the rates p, flattened."""

    precision: np.ndarray
    linear: np.ndarray
    constant: float


@dataclass(frozen=True)
class Units:
    """The regression's data. No unit, group or outcome is empty."""

    groups: np.ndarray
    outcomes: np.ndarray
    covariates: np.ndarray

    @cached_property
    def people(self) -> np.ndarray:
        return self.groups.sum(axis=1)

    @cached_property
    def shares(self) -> np.ndarray:
        return self.groups / self.people[:, None]

    @cached_property
    def contrasts(self) -> np.ndarray:
        return helmert(self.outcomes.shape[1])

    @cached_property
    def response(self) -> np.ndarray:
        return self.outcomes / self.people[:, None] @ self.contrasts.T

    @cached_property
    def covariate_means(self) -> np.ndarray:
        """Covariates × groups: the mean over each group's people."""
        return self.covariates.T @ self.groups / self.groups.sum(axis=0)

    @cached_property
    def design(self) -> np.ndarray:
        """The groups' shares, and then their products with each centred covariate."""
        centred = self.covariates[:, :, None] - self.covariate_means
        products = centred * self.shares[:, None]
        return np.hstack([self.shares, products.reshape(len(products), -1)])

    @cached_property
    def composition(self) -> Composition:
        root = np.sqrt(self.groups.sum(axis=0) / self.people.sum())
        standardising = np.diag(1 / root) - root
        axes = composition_axes(self.shares @ standardising, self.people)
        scores = standardising @ axes.directions
        departure = scores * axes.reliabilities @ axes.directions.T * root
        return Composition(departure, scores * axes.scales)


@dataclass(frozen=True)
class Regression:
    """The regression with its covariances held at some rates and variance components."""

    units: Units
    priors: Priors
    rates: np.ndarray  # groups × outcomes
    unit_covariance: np.ndarray  # T
    weights: np.ndarray  # w

    def likelihood(self, context_ratio: float, amplification: float) -> Likelihood:
        information, score = self._normal_equations
        by_rates, factor, effects = self._terms(context_ratio, amplification)
        cross = solve_triangular(factor, effects.T @ (information @ by_rates), lower=True)
        explained = solve_triangular(factor, effects.T @ score, lower=True)
        return Likelihood(
            by_rates.T @ information @ by_rates - cross.T @ cross,
            by_rates.T @ score - cross.T @ explained,
            explained @ explained / 2 - np.log(factor.diagonal()).sum(),
        )

    def coefficients(
        self,
        rates: np.ndarray,
        context_ratio: float,
        amplification: float,
        random: np.random.Generator | None = None,
    ) -> np.ndarray:
        """Those of the design, given each of several `rates`: their mean, or a `random` draw."""
        information, score = self._normal_equations
        by_rates, factor, effects = self._terms(context_ratio, amplification)
        direct = by_rates @ rates.reshape(len(rates), -1).T
        gradient = effects.T @ (score[:, None] - information @ direct)
        standard = solve_triangular(factor, gradient, lower=True)
        if random is not None:
            standard += random.standard_normal(standard.shape)
        found = direct + effects @ solve_triangular(factor.T, standard)
        return found.T.reshape(len(rates), self.units.design.shape[1], -1)

    @cached_property
    def unexplained(self) -> np.ndarray:
        """R: the covariance of a unit's shares that is due to its effects, averaged over people."""
        people = self.units.people
        return np.tensordot(people / people.sum(), self._from_effects, 1)

    def with_variance_components(self, residuals: np.ndarray) -> "Regression":
        """One step for the Student weights, and one minorisation–maximisation step for T."""
        precisions = self._precisions(self.weights)
        scaled = np.einsum("ukl,ul->uk", precisions, residuals)
        return replace(
            self,
            weights=self._next_weights(precisions, scaled),
            unit_covariance=self._next_covariance(precisions, scaled),
        )

    def _next_weights(self, precisions: np.ndarray, scaled: np.ndarray) -> np.ndarray:
        """They follow the unit's effects, and so not a rare outcome's multinomial chance."""
        size, degrees = len(self.unit_covariance), self.priors.degrees_of_freedom
        covariances = self._from_effects / self.weights[:, None, None]
        of_mean = np.einsum("uk,ukl,ul->u", scaled, covariances, scaled)
        of_variance = size - np.einsum("ukl,ukl->u", precisions, covariances)
        return (degrees + size) / (degrees + (of_mean + of_variance) / self.weights)

    def _next_covariance(self, precisions: np.ndarray, scaled: np.ndarray) -> np.ndarray:
        """The T at which the residuals' squares meet their expectation (Zhou and others, 2019)."""
        old, (n_units, n_groups) = self.unit_covariance, self.units.groups.shape
        observed = self._gradient_in_covariance(scaled[:, :, None] * scaled[:, None])
        expected = self._gradient_in_covariance(precisions)
        expected *= n_units / (n_units + n_groups)  # the fit has used up degrees of freedom
        mean_variance = old.trace() / len(old)
        common = mean_variance * (old * observed).sum() + self.priors.unit_deviation**2
        common /= (old * expected).sum() + 1
        target = old @ observed @ old + self.priors.isotropy * common * np.eye(len(old))
        metric = expected + self.priors.isotropy * np.linalg.inv(old)
        root, inverse_root = matrix_power(metric, 0.5), matrix_power(metric, -0.5)
        return inverse_root @ matrix_power(root @ target @ root, 0.5) @ inverse_root

    def _gradient_in_covariance(self, matrices: np.ndarray) -> np.ndarray:
        """Of Σ_units ⟨matrix, the covariance of ε⟩, in T."""
        matrices = matrices / self.weights[:, None, None]
        by_group = np.tensordot(self.units.shares.T**2, matrices, 1)
        of_units = (self._unit_slopes @ matrices @ self._unit_slopes).sum(axis=0)
        of_cells = (self._slopes @ by_group @ self._slopes).sum(axis=0)
        return of_units + self.priors.cell_ratio**2 * of_cells

    @cached_property
    def _slopes(self) -> np.ndarray:
        """W, for each group."""
        contrasts = self.units.contrasts
        return contrasts @ softmax_slopes(self.rates) @ contrasts.T

    @cached_property
    def _unit_slopes(self) -> np.ndarray:
        """V, for each unit."""
        return np.tensordot(self.units.shares, self._slopes, 1)

    @cached_property
    def _from_effects(self) -> np.ndarray:
        of_units = self._unit_slopes @ self.unit_covariance @ self._unit_slopes
        by_group = self._slopes @ self.unit_covariance @ self._slopes
        return of_units + self.priors.cell_ratio**2 * np.tensordot(
            self.units.shares**2, by_group, 1
        )

    def _precisions(self, weights: np.ndarray) -> np.ndarray:
        multinomial = self._unit_slopes / self.units.people[:, None, None]
        return np.linalg.inv(multinomial + self._from_effects / weights[:, None, None])

    @cached_property
    def _normal_equations(self) -> tuple[np.ndarray, np.ndarray]:
        """The Fisher information and the score at 0, of the design's coefficients."""
        design, size = self.units.design, len(self.unit_covariance)
        degrees = self.priors.degrees_of_freedom + size
        precisions = self._precisions(self.weights * degrees / (degrees + 2))  # Student's
        information = np.empty((design.shape[1], size, design.shape[1], size))
        for one, other in combinations_with_replacement(range(size), 2):
            block = design.T * precisions[:, one, other] @ design
            information[:, one, :, other] = information[:, other, :, one] = block
        score = design.T @ np.einsum("ukl,ul->uk", precisions, self.units.response)
        return information.reshape(score.size, -1), score.ravel()

    def _terms(
        self, context_ratio: float, amplification: float
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The design's coefficients are `by_rates` @ p + `effects` @ a standard normal vector.

        `factor` is Cholesky's, of that vector's posterior precision.
        """
        (departure, whitened), information = self.units.composition, self._normal_equations[0]
        amplified = np.eye(len(departure)) + amplification * departure
        by_rates = np.zeros((len(information), self.rates.size))
        by_rates[: self.rates.size - len(departure)] = np.kron(amplified, self.units.contrasts)
        contextual = context_ratio * np.kron(whitened, matrix_power(self.unexplained, 0.5))
        effects = block_diag(contextual, *[self._covariate_root] * self.units.covariates.shape[1])
        precision = effects.T @ information @ effects + np.eye(effects.shape[1])
        return by_rates, cholesky(precision, lower=True), effects

    @cached_property
    def _covariate_root(self) -> np.ndarray:
        """The root of one covariate's prior covariance: on the logits, carried to the rates."""
        n_groups, size = len(self.rates), len(self.unit_covariance)
        between_groups = self.priors.covariate_group_deviation**2 * np.eye(n_groups)
        between_groups += self.priors.covariate_deviation**2
        on_logits = np.kron(matrix_power(between_groups, 0.5), np.eye(size))
        return block_diag(*self._slopes) @ on_logits


def fit_regression(units: Units, priors: Priors, context: float) -> Regression:
    """Alternate Fisher scoring for the groups' logits with steps for the variance components."""
    (n_units, n_groups), n_outcomes = units.groups.shape, units.outcomes.shape[1]
    origin = np.tile(np.log(units.outcomes.sum(axis=0)), (n_groups, 1))
    between_groups = priors.largest_association**2 * np.eye(n_groups) + FLAT
    penalty = np.kron(np.linalg.inv(between_groups), np.eye(n_outcomes))
    context_ratio = context * priors.context_ratio.median

    logits, covariance = origin, priors.unit_deviation**2 * np.eye(n_outcomes - 1)
    regression = Regression(units, priors, _rates(logits), covariance, np.ones(n_units))
    for step in range(STEPS):
        precision, linear, _ = regression.likelihood(context_ratio, 0.0)
        slopes = block_diag(*softmax_slopes(regression.rates))
        gradient = slopes @ (linear - precision @ regression.rates.ravel())
        gradient -= penalty @ (logits - origin).ravel()
        move = np.linalg.solve(slopes @ precision @ slopes + penalty, gradient)
        logits = logits + move.reshape(logits.shape) / max(1, np.abs(move).max() / LARGEST_STEP)
        if step >= SETTLING_STEPS:
            coefficients = regression.coefficients(_rates(logits)[None], context_ratio, 0.0)[0]
            residuals = units.response - units.design @ coefficients
            regression = regression.with_variance_components(residuals)
        regression = replace(regression, rates=_rates(logits))
    return regression


def softmax_slopes(rates: np.ndarray) -> np.ndarray:
    """diag p − p pᵀ for each row p: the derivative of the rates in the logits."""
    return rates[:, :, None] * (np.eye(rates.shape[1]) - rates[:, None])


def matrix_power(matrix: np.ndarray, exponent: float) -> np.ndarray:
    """Of a symmetric positive matrix, whose least eigenvalues may be lost in rounding."""
    values, vectors = np.linalg.eigh(matrix)
    return vectors * values.clip(1e-15 * values.max()) ** exponent @ vectors.T


def _rates(logits: np.ndarray) -> np.ndarray:
    rates = softmax(logits, axis=1) + LEAST_RATE
    return rates / rates.sum(axis=1, keepdims=True)
