"""The working linear mixed model: the count likelihood, linearised at some scores.

This is the step of iteratively reweighted least squares, or of penalised quasi-likelihood. Each bag
gives one working response for each contrast. Its expectation is a weighted mean of the rows'
scores, and its variance is 1/V + τ², where V is the variance of the bag's count. If a holds the
same weighted mean of the rows' features, the Fisher information is Σ a aᵀ / (1/V + τ²).

Each labelled row gives further working responses. They are centred on its bag's weighted mean,
which removes the random intercept and makes them uncorrelated with the bag's own.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array, eye_array, hstack, issparse, vstack

from bagwise._support.threads import pieces, shared
from bagwise.objectives.counts import Counts, VarianceComponents

LEAST_INFORMATION = 1e-9  # added to each eigenvalue of V, so that it can be inverted
LEAST_OBSERVED_FRACTION = 1e-3  # of a censored count's information
CHUNK = 1024  # working responses whose regressors one thread computes at a time


@dataclass(frozen=True)
class WorkingModel:
    """Each vector has one entry for each working response. Those of the bags come first."""

    averaging: list[csr_array]  # for each contrast, the map from the rows' scores to the responses
    centring: csr_array | None  # centres the responses of labelled rows, if there are any
    residuals: np.ndarray  # the working response less the linear predictor
    working_variances: np.ndarray  # the inverse working weights, without the random intercept
    component_weights: np.ndarray  # (2, responses): the multiplier of each variance component
    bags: np.ndarray  # the bag to which each response belongs

    @property
    def is_of_bag(self) -> np.ndarray:
        """Whether each response is a bag's, and not a labelled row's. Only a bag's includes τ²."""
        return self.component_weights[0] > 0

    def regressors(self, features: Any) -> Any:
        """The design matrix for these features of the rows, with a block for each contrast."""
        maps = [averaging.astype(features.dtype) for averaging in self.averaging]

        def write(chunk: slice) -> None:
            np.concatenate([each[chunk] @ features for each in maps], axis=1, out=matrix[chunk])

        if issparse(features):
            matrix = hstack([each @ features for each in maps], "csr")
        else:
            matrix = np.empty((maps[0].shape[0], len(maps) * features.shape[1]))
            shared(write, pieces(len(matrix), CHUNK), len(features))
        return matrix if self.centring is None else self.centring @ matrix

    def bag_regressors(self, features: np.ndarray, index: np.ndarray) -> np.ndarray:
        """The same for features of the bags. `index` gives each row's bag."""
        entries = (np.ones(len(index)), index, np.arange(len(index) + 1))
        membership = csr_array(entries, shape=(len(index), len(features)))
        by_bag = replace(self, averaging=[averaging @ membership for averaging in self.averaging])
        return by_bag.regressors(features)

    def variances(self, components: VarianceComponents) -> np.ndarray:
        """The marginal variance of each working response."""
        return self.working_variances + np.array(components) @ self.component_weights


class _Rows(NamedTuple):
    """The rows of the bags that are used."""

    numbers: np.ndarray  # among all rows
    bags: np.ndarray  # numbered among the bags that are used
    p: np.ndarray  # the probabilities, with the random intercept at its conditional mode
    covariances: np.ndarray  # of one person's outcome, in contrasts; p(1 − p) for two outcomes


class _Eigen(NamedTuple):
    """The eigendecompositions of a stack of symmetric matrices. Eigenvectors are rows."""

    values: np.ndarray
    vectors: np.ndarray

    @classmethod
    def of(cls, matrices: np.ndarray) -> "_Eigen":
        if matrices.shape[1] == 1:
            return cls(matrices[:, 0] + LEAST_INFORMATION, np.ones(matrices.shape))
        values, vectors = np.linalg.eigh(matrices)
        return cls(values.clip(0) + LEAST_INFORMATION, vectors.swapaxes(1, 2))

    def rotate(self, vectors: np.ndarray) -> np.ndarray:
        """Express one vector for each matrix in the eigenvectors of that matrix."""
        return np.einsum("ijk,ik->ij", self.vectors, vectors)


def working_model(
    counts: Counts, scores: np.ndarray, components: VarianceComponents, used: np.ndarray
) -> WorkingModel:
    """Linearise the bags in the mask `used`, at scores of shape (rows, contrasts)."""
    loss = counts(scores, components, used)
    intercepts, p = counts.conditional_modes(scores, components, loss.counts)
    used = used & (loss.counts.sum(axis=1) > 0)
    bags, rows = np.flatnonzero(used), _rows_of(counts, p, used)
    expected_counts, V = _moments_of_counts(counts, rows)

    # A bag's working residual is its random intercept plus V⁻¹ (counts − expected counts). Its
    # responses are taken along the eigenvectors of V, so that they are uncorrelated.
    count_residuals = (loss.counts[bags] - expected_counts) @ counts.contrasts.T
    residuals = V.rotate(intercepts[bags]) + V.rotate(count_residuals) / V.values

    # Censoring scales a response's residual and its marginal variance by the same factor.
    component_weights = np.array([np.ones(len(bags)), counts.sampling_factors[bags]])
    intercept_variances = (np.array(components) @ component_weights)[:, None]
    observed_fraction = _observed_fraction(loss.count_variances[bags], V, intercept_variances)
    variances = (1 / V.values + intercept_variances) / observed_fraction - intercept_variances

    n_contrasts = len(counts.contrasts)
    of_bags = WorkingModel(
        averaging=_averaging_matrices(counts, rows, V),
        centring=None,
        residuals=(residuals / observed_fraction).ravel(),
        working_variances=variances.ravel(),
        component_weights=component_weights.repeat(n_contrasts, axis=1),
        bags=bags.repeat(n_contrasts),
    )
    return _with_labelled_rows(of_bags, counts, rows, V)


def _rows_of(counts: Counts, p: np.ndarray, used: np.ndarray) -> _Rows:
    index = counts.bags.index
    numbers = np.flatnonzero(used[index])
    p = p[numbers]
    if len(counts.contrasts) == 1:
        covariances = p.prod(axis=1)[:, None, None]
    else:
        centred = counts.contrasts[None] - (p @ counts.contrasts.T)[:, :, None]
        covariances = (centred * p[:, None]) @ centred.swapaxes(1, 2)
    return _Rows(numbers, (used.cumsum() - 1)[index[numbers]], p, covariances)


def _moments_of_counts(counts: Counts, rows: _Rows) -> tuple[np.ndarray, _Eigen]:
    """Each bag's expected counts, and their covariance matrix V in contrasts."""
    n_rows, n_contrasts = len(rows.numbers), len(counts.contrasts)
    sum_by_bag = csr_array((counts.weights[rows.numbers], (rows.bags, np.arange(n_rows))))
    covariances = sum_by_bag @ rows.covariances.reshape(n_rows, -1)
    return sum_by_bag @ rows.p, _Eigen.of(covariances.reshape(-1, n_contrasts, n_contrasts))


def _observed_fraction(
    censored_variances: np.ndarray, V: _Eigen, intercept_variances: np.ndarray
) -> np.ndarray:
    """The fraction of each count's information that censoring leaves. It is 1 for an exact count.

    The missing information is the count's variance within its bounds, over that without them.
    """
    marginal_variances = V.values * (1 + intercept_variances * V.values)
    missing_fraction = censored_variances[:, None] / marginal_variances
    return (1 - missing_fraction).clip(LEAST_OBSERVED_FRACTION)


def _averaging_matrices(counts: Counts, rows: _Rows, V: _Eigen) -> list[csr_array]:
    """The maps from scores to the bags' responses. A row is weighted by its share of V."""
    rotated_inverse = V.vectors / V.values[:, :, None]
    weights = counts.weights[rows.numbers]
    row_weights = weights[:, None, None] * (rotated_inverse[rows.bags] @ rows.covariances)
    shape = (len(V.values), len(counts.weights))
    return _block_matrices(row_weights, rows.bags, rows.numbers, shape)


def _with_labelled_rows(
    of_bags: WorkingModel, counts: Counts, rows: _Rows, bag_V: _Eigen
) -> WorkingModel:
    """Append the working responses of the labelled rows to those of the bags."""
    is_labelled = counts.known[rows.numbers].any(axis=1)
    if not is_labelled.any():
        return of_bags
    labelled = _Rows(*(values[is_labelled] for values in rows))
    index, known = counts.bags.index, counts.known[labelled.numbers]
    people = known.sum(axis=1, keepdims=True)
    V = _Eigen.of(people[:, :, None] * labelled.covariances)
    residuals = V.rotate((known - people * labelled.p) @ counts.contrasts.T) / V.values
    shape = (len(known), len(index))
    selection = _block_matrices(V.vectors, np.arange(len(known)), labelled.numbers, shape)
    return WorkingModel(
        averaging=[vstack(pair, "csr") for pair in zip(of_bags.averaging, selection, strict=True)],
        centring=_centring(V, bag_V, labelled.bags),
        residuals=np.append(of_bags.residuals, residuals),
        working_variances=np.append(of_bags.working_variances, 1 / V.values),
        component_weights=np.hstack([of_bags.component_weights, np.zeros((2, V.values.size))]),
        bags=np.append(of_bags.bags, index[labelled.numbers].repeat(len(counts.contrasts))),
    )


def _centring(row_V: _Eigen, bag_V: _Eigen, bag_of_row: np.ndarray) -> csr_array:
    """The matrix that keeps the bags' responses, and subtracts them from their labelled rows'."""
    (n_rows, width), n_bags = row_V.values.shape, len(bag_V.values)
    rotations = row_V.vectors @ bag_V.vectors[bag_of_row].swapaxes(1, 2)
    blocks = _block_matrices(rotations, np.arange(n_rows), bag_of_row, (n_rows, n_bags))
    identity = eye_array(n_bags * width, format="csr")
    bag_means = sum(block @ identity[at::width] for at, block in enumerate(blocks))
    kept = eye_array(n_bags * width, (n_bags + n_rows) * width)
    return vstack([kept, hstack([-bag_means, eye_array(n_rows * width)])], "csr")


def _block_matrices(
    blocks: np.ndarray, places: np.ndarray, columns: np.ndarray, shape: tuple[int, int]
) -> list[csr_array]:
    """One sparse matrix for each contrast c, with `width` rows (responses) for each place.

    Matrix c has blocks[i, j, c] in the row places[i] × width + j and the column columns[i]. `shape`
    gives the numbers of places and of columns.
    """
    width = blocks.shape[1]
    at = ((places[:, None] * width + np.arange(width)).ravel(), columns.repeat(width))
    # The matrices share their pattern, so its entries are sorted only once.
    order = csr_array((np.arange(len(at[0])), at), (shape[0] * width, shape[1]))
    values = blocks.reshape(-1, blocks.shape[2])[order.data]
    return [csr_array((each, order.indices, order.indptr), order.shape) for each in values.T.copy()]
