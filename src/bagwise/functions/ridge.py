"""A linear score on fixed features: minimise −log P(counts) + (α/2)‖w‖², with a free intercept."""

import warnings
from collections.abc import Sequence

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.special import logit, softmax
from sklearn.exceptions import ConvergenceWarning

from bagwise._support.progress import tracked
from bagwise.folds import Splits
from bagwise.objectives.counts import Counts

PENALTIES = (10.0, 3.0, 1.0, 0.3, 0.1, 0.03, 0.01, 0.003, 0.001)
# Few bags say little about α, so it has a log-normal prior: this median, and a factor of this.
PRIOR_MEDIAN, PRIOR_FACTOR = 0.3, 2.5
NEGLIGIBLE = 1e-3  # of a penalty's weight, beside the best one's
TOLERANCE = 1e-5
MAX_ITER = 500
BAGS_FOR_CURVATURE = 20_000


# The settings tried, the mean log-likelihood of a held-out bag for each, and the held-out scores.
Tuning = tuple[Sequence[float], np.ndarray, np.ndarray]


class Ridge:
    def __init__(self, features: np.ndarray, counts: Counts) -> None:
        self.features, self.counts = features, counts
        share = np.average(counts.bags.shares, weights=counts.bags.sizes)
        self.origin = np.append(np.zeros(features.shape[1]), logit(share))

    def fit(self, penalty: float) -> np.ndarray:
        """The loss is not convex, so follow its minimum down from the larger penalties."""
        coef, everything = self.origin, np.ones(len(self.counts.bags), dtype=bool)
        for step in tracked("Fitting", [*(p for p in PENALTIES if p > penalty), penalty]):
            coef = self._minimise(coef, step, everything, self._curvature(coef, step))
        return coef

    def tune(self, by_row: Splits) -> tuple[np.ndarray, float, Tuning, np.ndarray]:
        """Average the fits along the path, weighted by how well each penalty predicts bags that
        were held out. Return that, the penalty with most weight, the record and the folds' own.
        """
        index, n_bags = self.counts.bags.index, len(self.counts.bags)
        splits = [[np.bincount(index[r], minlength=n_bags) > 0 for r in split] for split in by_row]
        coef, fold_coefs = self.origin, [self.origin] * len(splits)
        path, fold_paths, held_out, log_likelihoods, deviance = [], [], [], [], np.inf
        tested = np.any([test for _, test in splits], axis=0)
        for penalty in tracked("Tuning", PENALTIES):
            factor = self._curvature(coef, penalty)
            coef = self._minimise(coef, penalty, np.ones(n_bags, dtype=bool), factor)
            scores = np.zeros(len(index))
            for fold, (train, test) in enumerate(splits):
                fold_coefs[fold] = self._minimise(fold_coefs[fold], penalty, train, factor)
                np.copyto(scores, self.scores(fold_coefs[fold]), where=test[index])
            path.append(coef)
            fold_paths.append(np.array(fold_coefs))
            held_out.append(scores)
            log_likelihoods.append(self.counts.log_likelihoods(scores)[tested].mean())
            # Where bags miss by more than the model expects, each is weaker evidence.
            deviance = min(deviance, 2 * self.counts.tilt(scores)[0][tested].mean())
            evidence = np.array(log_likelihoods) * tested.sum() / max(deviance, 1.0)
            weights = weigh(PENALTIES[: len(path)], evidence)
            if weights[-1] < NEGLIGIBLE * weights.max():  # smaller penalties will be worse still
                break
        scores = np.where(tested[index], weights @ held_out, np.nan)
        tuning = PENALTIES[: len(path)], np.array(log_likelihoods), scores
        return (
            weights @ path,
            PENALTIES[weights.argmax()],
            tuning,
            np.tensordot(weights, fold_paths, 1),
        )

    def scores(self, coef: np.ndarray) -> np.ndarray:
        return self.features @ coef[:-1].astype(self.features.dtype) + coef[-1]

    def _minimise(
        self, start: np.ndarray, penalty: float, used: np.ndarray, factor: np.ndarray
    ) -> np.ndarray:
        """L-BFGS on the bags in `used`, in coordinates where the curvature is near the identity."""
        used_rows = used[self.counts.bags.index]

        def objective(move: np.ndarray) -> tuple[float, np.ndarray]:
            coef = start + move @ factor
            scores, w = self.scores(coef), coef[:-1]
            losses, slopes = self.counts.smooth_losses(scores)
            slopes *= used_rows
            gradient = slopes.astype(self.features.dtype) @ self.features + penalty * w
            value = losses @ used + 0.5 * penalty * (w @ w)
            return value, factor @ np.append(gradient, slopes.sum())

        options = {"ftol": TOLERANCE, "gtol": TOLERANCE, "maxiter": MAX_ITER}
        best = minimize(objective, 0 * start, jac=True, method="L-BFGS-B", options=options)
        if best.nit >= MAX_ITER:
            message = f"The count fit has not converged at penalty={penalty:g}. Raise the penalty."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return start + best.x @ factor

    def _curvature(self, coef: np.ndarray, penalty: float) -> np.ndarray:
        """L⁻¹, where LLᵀ is the penalty plus the Fisher information Σ_bags g gᵀ / V.

        A bag's expected count has the gradient g and the variance V.
        """
        bags = self.counts.bags
        stride = -(-len(bags) // BAGS_FOR_CURVATURE)
        slopes, spreads = self.counts.curvature(self.scores(coef))
        rows = np.flatnonzero(bags.index % stride == 0)
        variances = slopes[rows].astype(self.features.dtype)
        summing = csr_array(
            (variances, (bags.index[rows] // stride, rows)), (-(-len(bags) // stride), len(slopes))
        )
        totals = summing.sum(axis=1).astype(np.float64)
        gradients = np.column_stack([summing @ self.features, totals])
        gradients /= np.sqrt(spreads[::stride])[:, None]
        information = stride * gradients.T @ gradients
        information[np.diag_indices(len(coef))] += penalty + 1e-12 * information.trace()
        lower = cholesky(information, lower=True)
        return solve_triangular(lower, np.eye(len(coef)), lower=True)


def weigh(penalties: tuple[float, ...], evidence: np.ndarray) -> np.ndarray:
    """Each penalty's posterior weight, from its prior and the log-likelihood of held-out bags."""
    prior = -0.5 * (np.log(np.divide(penalties, PRIOR_MEDIAN)) / np.log(PRIOR_FACTOR)) ** 2
    return softmax(prior + evidence)
