"""Preconditioners for L-BFGS: the inverse of the Fisher information plus the prior precision.

They change how fast a fit converges, and not what it converges to.
"""

import numpy as np

from bagwise.functions.mixed_model import SMALL_BUDGET, MixedModel
from bagwise.objectives.counts import VarianceComponents
from bagwise.solvers.descent import Product
from bagwise.solvers.gaussian import Regression

# With more working responses than this, leaving out a fold hardly changes the information, so all
# folds share one preconditioner.
MOST_RESPONSES_BY_FOLD = 200
# With many outcomes, only this many coefficients get a full matrix, and the others a diagonal.
MOST_JOINT_COEFFICIENTS = 800
# All get a full matrix if the others' design effect is this large. That is the variance of a bag's
# sum over that in random bags, and is measured on the first few of the others.
MOST_DESIGN_EFFECT, MEASURED_COMPONENTS = 3.0, 10


def preconditioners(
    model: MixedModel,
    coefs: np.ndarray,
    used: np.ndarray,
    prior: np.ndarray,
    components: VarianceComponents,
) -> list[Product]:
    """One preconditioner for each mask of bags in `used`. The block of the codes is diagonal."""
    code_variances = model.code_variances(coefs, prior, components)

    def with_codes(dense_inverse: Product) -> Product:
        def times(vector: np.ndarray) -> np.ndarray:
            dense = dense_inverse(model.dense_part(vector)).reshape(len(vector), -1)
            return np.hstack([dense, code_variances * vector[:, model.design.n_dense :]])

        return times

    if _partly_diagonal_suffices(model):
        return [with_codes(_partly_diagonal_inverse(model, coefs, prior, components))] * len(used)
    linearised = model.linearised(coefs, components)
    regressors, variances = linearised.regressors, linearised.variances_for_all_bags(components)

    def full_inverse(responses: np.ndarray | slice) -> Product:
        regression = Regression(
            regressors[responses], model.dense_part(prior), variances[responses]
        )
        return with_codes(regression.covariance_times)

    if len(variances) > MOST_RESPONSES_BY_FOLD:
        return [full_inverse(slice(None))] * len(used)
    return [full_inverse(training[linearised.working.bags]) for training in used]


def _partly_diagonal_suffices(model: MixedModel) -> bool:
    """Whether to use a diagonal for the kernel's minor principal components.

    With many outcomes, a product with the full inverse costs as much as the likelihood does. A
    diagonal is a good approximation if the bags' means of the minor components vary about as much
    as in random bags. Otherwise the additional iterations would cost more than the diagonal saves.
    """
    design, bags, n_contrasts = model.design, model.counts.bags, model.n_contrasts
    if design.kernel is None or not 1 < n_contrasts < MOST_JOINT_COEFFICIENTS:
        return False
    n_components, n_leading = design.n_dense - 1, MOST_JOINT_COEFFICIENTS // n_contrasts
    if min(n_components - 1, len(bags)) <= n_leading:  # the full inverse is hardly larger
        return False
    first_minor = design.dense[:, n_leading:n_components][:, :MEASURED_COMPONENTS]
    weighted = model.counts.weights[:, None] * first_minor
    design_effect = np.sum(bags.sums(weighted) ** 2) / np.sum(weighted * first_minor)
    return bool(design_effect < MOST_DESIGN_EFFECT)


def _partly_diagonal_inverse(
    model: MixedModel, coefs: np.ndarray, prior: np.ndarray, components: VarianceComponents
) -> Product:
    """A full matrix for the leading components and the intercepts, and a diagonal for the rest."""
    design, n_contrasts = model.design, model.n_contrasts
    n_leading = MOST_JOINT_COEFFICIENTS // n_contrasts
    leading = np.append(np.arange(n_leading), design.intercept_column)
    linearised = model.linearised(coefs, components, SMALL_BUDGET, leading)
    variances = linearised.variances_for_all_bags(components)
    joint = Regression(linearised.regressors, np.tile(prior[leading], n_contrasts), variances)

    # A minor component's information is taken to be proportional to its eigenvalue. The ratio is
    # estimated from the second half of the leading components.
    information = ((1 / variances) @ linearised.regressors**2).reshape(n_contrasts, -1)
    second_half = slice(n_leading // 2, n_leading)
    ratios = (information[:, second_half] / design.variances[second_half]).mean(axis=1)
    minor_information = np.outer(ratios, np.append(design.variances, 0))
    diagonal = 1 / (minor_information + 1 / prior[: design.n_dense])

    def times(vector: np.ndarray) -> np.ndarray:
        by_contrast = vector.reshape(n_contrasts, design.n_dense)
        product = diagonal * by_contrast
        leading_product = joint.covariance_times(by_contrast[:, leading].ravel())
        product[:, leading] = leading_product.reshape(n_contrasts, -1)
        return product.ravel()

    return times
