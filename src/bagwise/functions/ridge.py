"""The count likelihood on a design, with a normal prior on each coefficient."""

import warnings
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from scipy.optimize import minimize
from sklearn.exceptions import ConvergenceWarning

from bagwise._support.threads import shared
from bagwise.functions.design import Design
from bagwise.objectives.counts import Counts, VarianceComponents
from bagwise.objectives.curvature import Readings, readings
from bagwise.solvers.descent import Product, minimise
from bagwise.solvers.gaussian import Regression

INTERCEPT_VARIANCE = 1e3  # about the overall log-odds, and so nearly free
TOLERANCE = 1e-6  # in nats, for each bag and contrast
MAX_ITER = 500
CURVATURE_WORK, SPREAD_WORK = 1e10, 1e9  # multiplications, beyond which a sample of bags serves
FEW_READINGS = 200  # with more, leaving a fold out hardly changes the curvature
LEADING = 800  # coefficients whose joint curvature is kept, where that of all is too much work
MOST_DESIGN_EFFECT = 3.0  # the variance of a bag's sum, beside that in random bags of single people
SPREAD_ROUNDS = 3
SPREAD_PRIOR = np.array([1.0, 4.0])  # the deviations of half-normal priors on the root of each part


@dataclass(frozen=True)
class Ridge:
    """Coefficients have the shape (contrasts, features). `prior` has each feature's variance."""

    design: Design
    counts: Counts
    # What `linearised` last gave, since a fit's neighbours all start from it.
    _latest: dict[Any, tuple[Readings, np.ndarray, int]] = field(default_factory=dict, init=False)

    @cached_property
    def origin(self) -> np.ndarray:
        """The model that gives everyone the overall shares."""
        totals = self.counts.middles.sum(axis=0)
        logs = np.log(totals.clip(min(0.1, totals.sum() / 1000)))
        coefs = np.zeros((len(logs) - 1, self.design.n_dense + self.design.codes.shape[1]))
        coefs[:, self.design.n_dense - 1] = 2 * self.counts.contrasts @ logs
        return coefs

    def prior(self, features: np.ndarray, codes: float) -> np.ndarray:
        """`codes` is the variance of the sum of a row's codes."""
        matrix, weights = self.design.codes, self.counts.weights
        each = (
            codes * weights.sum() / ((weights @ matrix.power(2)).sum() or 1.0)
            if matrix.shape[1]
            else 0.0
        )
        return np.concatenate([features, [INTERCEPT_VARIANCE], np.full(matrix.shape[1], each)])

    def fit(
        self,
        starts: np.ndarray,
        used: np.ndarray,
        prior: np.ndarray,
        spread: VarianceComponents,
        looseness: float = 1.0,
    ) -> np.ndarray:
        """From each start, the posterior mode given the bags in its row of the mask `used`."""
        index = self.counts.bags.index

        def evaluate(models: list[int], coefs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            slopes, pulls = self.design.scores(coefs), (coefs - self.origin) / prior
            values = ((coefs - self.origin) * pulls).sum(axis=(1, 2)) / 2

            def add_loss(place: int) -> None:
                own = used[models[place]]
                found = self.counts(slopes[place].T, spread, own)
                values[place] += found.losses @ own
                slopes[place] = found.gradient.T * own[index]

            shared(add_loss, range(len(models)), len(index))
            return values, self.design.gradients(slopes) + pulls

        tolerance = TOLERANCE * looseness * used.shape[1] * len(self.origin)
        guides = self._preconditioners(starts.mean(axis=0), used, prior, spread)
        minima, converged = minimise(evaluate, starts, guides, tolerance, MAX_ITER)
        if not converged.all():
            message = f"The count fit has not converged in {MAX_ITER} steps. Raise the penalty."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return minima

    def fit_all(
        self,
        start: np.ndarray,
        prior: np.ndarray,
        spread: VarianceComponents,
        looseness: float = 1.0,
    ) -> np.ndarray:
        everything = np.ones((1, len(self.counts.bags)), dtype=bool)
        return self.fit(start[None], everything, prior, spread, looseness)[0]

    def learn_spread(
        self, prior: np.ndarray, between: float | None
    ) -> tuple[VarianceComponents, np.ndarray]:
        """The spread with most evidence, and a fit with it. Each is improved in turn. τ² may be
        given.

        The coefficients are integrated out, as in restricted maximum likelihood.
        """
        free = np.array([between is None, self.counts.sampling.any()])
        spread, coefs = VarianceComponents(between or 0.0, float(free[1])), self.origin
        for _ in range(SPREAD_ROUNDS if free.any() else 0):
            spread = self._likeliest_spread(coefs, prior, spread, free)
            coefs = self.fit_all(coefs, prior, spread, looseness=1000)
        return (self._likeliest_spread(coefs, prior, spread, free) if free.any() else spread), coefs

    def linearised(
        self, coefs: np.ndarray, spread: VarianceComponents, work: float = CURVATURE_WORK
    ) -> tuple[Readings, np.ndarray, int]:
        """Readings of every so many bags, their dense features, and that stride."""
        stride = self._stride(self.design.n_dense, work)
        if (key := (coefs.tobytes(), spread, stride)) not in self._latest:
            self._latest.clear()
            found = self._readings(coefs, spread, stride)
            self._latest[key] = found, found.of(self.design.dense), stride
        return self._latest[key]

    def readings_at(self, scores: np.ndarray, spread: VarianceComponents) -> tuple[Readings, int]:
        """As in `linearised`, for scores that may include a part outside the design."""
        stride = self._stride(self.design.n_dense, CURVATURE_WORK)
        used = np.arange(len(self.counts.bags)) % stride == 0
        return readings(self.counts, scores, spread, used), stride

    def dense_part(self, values: np.ndarray) -> np.ndarray:
        """Of coefficients or variances, in the order of the readings' features."""
        return np.broadcast_to(values, self.origin.shape)[:, : self.design.n_dense].ravel()

    def code_variances(
        self, coefs: np.ndarray, prior: np.ndarray, spread: VarianceComponents
    ) -> np.ndarray:
        """Each code's posterior variance, were the others known."""
        if not self.design.codes.shape[1]:
            return np.empty((len(coefs), 0))
        found = self._readings(coefs, spread, 1)
        information = (1 / found.variances(spread)) @ found.of(self.design.codes).power(2)
        return 1 / (information.reshape(len(coefs), -1) + 1 / prior[self.design.n_dense :])

    def _stride(self, n_features: int, work: float) -> int:
        """One bag in so many keeps a regression on this many features within the work."""
        n_contrasts = len(self.origin)
        width = n_contrasts * n_features
        most = max(work / width**2, np.sqrt(work / width))
        return int(np.ceil(len(self.counts.bags) * n_contrasts / most))

    def _readings(self, coefs: np.ndarray, spread: VarianceComponents, stride: int) -> Readings:
        used = np.arange(len(self.counts.bags)) % stride == 0
        return readings(self.counts, self.design.scores(coefs).T, spread, used)

    def _likeliest_spread(
        self, coefs: np.ndarray, prior: np.ndarray, spread: VarianceComponents, free: np.ndarray
    ) -> VarianceComponents:
        coefs = self._levelled(coefs, spread)
        found, features, _ = self.linearised(coefs, spread, SPREAD_WORK)
        seen = features @ self.dense_part(coefs - self.origin) + found.misses
        # Each part is sought as log(1 + part / unit), since it matters from about its unit up.
        units = np.median(found.noise).clip(1e-6, 1) / found.exposure.mean(axis=1).clip(1e-9)

        def cost(logs: np.ndarray) -> tuple[float, np.ndarray]:
            parts = units * np.expm1(logs)
            model = Regression(
                features, self.dense_part(prior), found.variances(VarianceComponents(*parts))
            )
            value, slopes = model.evidence(seen)
            pulls = 0.5 / SPREAD_PRIOR**2
            return parts @ pulls - value, (pulls - found.exposure @ slopes) * (parts + units)

        start, options = np.log1p(spread / units), {"ftol": 0, "gtol": 0.02, "maxfun": 15}
        bounds = np.where(free, [0 * units, np.log1p(100 / units)], start).T
        best = minimize(cost, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
        return VarianceComponents(*(units * np.expm1(best.x)).tolist())

    def _levelled(self, coefs: np.ndarray, spread: VarianceComponents) -> np.ndarray:
        """With the intercepts at which the readings miss by nothing overall.

        A rough fit, or one with effects, leaves a rare outcome's likeliest counts below those seen.
        Their variances are then too small, and the spread would grow in each round to make up.
        """
        found, features, _ = self.linearised(coefs, spread, SPREAD_WORK)
        last = self.design.n_dense - 1
        prior = np.full(len(coefs), INTERCEPT_VARIANCE)
        model = Regression(features[:, last :: last + 1], prior, found.variances(spread))
        moved = coefs.copy()
        moved[:, last] += model.mean(found.misses)
        return moved

    def _preconditioners(
        self, coefs: np.ndarray, used: np.ndarray, prior: np.ndarray, spread: VarianceComponents
    ) -> list[Product]:
        """The inverse of the Fisher information plus the prior's, with a diagonal for the codes."""
        by_code = self.code_variances(coefs, prior, spread)

        def with_codes(times_dense: Product) -> Product:
            def times(vector: np.ndarray) -> np.ndarray:
                dense = times_dense(self.dense_part(vector)).reshape(len(vector), -1)
                return np.hstack([dense, by_code * vector[:, self.design.n_dense :]])

            return times

        if self._leading_suffice:
            return [with_codes(self._leading_inverse(coefs, prior, spread))] * len(used)
        found, features, stride = self.linearised(coefs, spread)
        noise = found.variances(spread) / stride

        def inverse(kept: np.ndarray | slice) -> Product:
            model = Regression(features[kept], self.dense_part(prior), noise[kept])
            return with_codes(model.covariance_times)

        if len(noise) > FEW_READINGS:
            return [inverse(slice(None))] * len(used)
        return [inverse(own[found.bags]) for own in used]

    @cached_property
    def _leading_suffice(self) -> bool:
        """With many outcomes, a product with the whole inverse costs as much as the likelihood.

        A diagonal can serve the minor components if the bags' means of them differ about as they
        would by chance. Otherwise the descent would take longer than is saved.
        """
        n_contrasts, bags, weights = len(self.origin), self.counts.bags, self.counts.weights
        is_wide = n_contrasts * min(self.design.n_dense - 2, len(bags)) > LEADING
        if self.design.kernel is None or not 1 < n_contrasts < LEADING or not is_wide:
            return False
        first_minor = self.design.dense[:, LEADING // n_contrasts : -1][:, :10]
        weighted = weights[:, None] * first_minor
        design_effect = np.sum(bags.sums(weighted) ** 2) / np.sum(weighted * first_minor)
        return bool(design_effect < MOST_DESIGN_EFFECT)

    def _leading_inverse(
        self, coefs: np.ndarray, prior: np.ndarray, spread: VarianceComponents
    ) -> Product:
        """Joint for the kernel's leading components and the intercepts, and diagonal for the rest.

        A minor component's information is taken as its variance times that of the last leading
        ones for a unit of theirs.
        """
        n_contrasts, n_dense = len(coefs), self.design.n_dense
        n_leading = LEADING // n_contrasts
        leading = np.append(np.arange(n_leading), n_dense - 1)
        if (key := (coefs.tobytes(), spread, "leading")) not in self._latest:
            self._latest.clear()
            stride = self._stride(len(leading), SPREAD_WORK)
            found = self._readings(coefs, spread, stride)
            self._latest[key] = found, found.of(self.design.dense.take(leading, axis=1)), stride
        found, features, stride = self._latest[key]
        noise = found.variances(spread) / stride
        joint = Regression(features, np.tile(prior[leading], n_contrasts), noise)

        information = ((1 / noise) @ features**2).reshape(n_contrasts, -1)
        last = slice(n_leading // 2, n_leading)
        per_variance = (information[:, last] / self.design.variances[last]).mean(axis=1)
        minor = np.outer(per_variance, np.append(self.design.variances, 0))
        diagonal = 1 / (minor + 1 / prior[:n_dense])

        def times(vector: np.ndarray) -> np.ndarray:
            by_contrast = vector.reshape(n_contrasts, n_dense)
            product = diagonal * by_contrast
            own = joint.covariance_times(by_contrast[:, leading].ravel())
            product[:, leading] = own.reshape(n_contrasts, -1)
            return product.ravel()

        return times
