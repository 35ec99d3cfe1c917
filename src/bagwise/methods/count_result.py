"""The result of fitting `CountLikelihood`, and its form as the estimator's fitted attributes."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bagwise.features.sparse import SparseEncoder
from bagwise.functions.design import Function
from bagwise.functions.fitted import FittedFunction, KernelTerm, LinearTerm, Term, TreeTerm
from bagwise.functions.posterior import Posterior, StandardErrors
from bagwise.objectives.counts import VarianceComponents, as_logits


@dataclass(frozen=True)
class CrossValidation:
    parameter: str  # "penalty" or "n_trees"
    log_likelihoods: dict[Any, float]  # for each value of it, the mean over held-out bags
    scores: np.ndarray  # rows × contrasts: each row's scores when its bag was held out
    folds: np.ndarray  # the fold that held out each row
    fold_functions: Function | None = None  # without any trees

    def attributes(self) -> dict[str, Any]:
        results = {
            "params": [{self.parameter: value} for value in self.log_likelihoods],
            "mean_test_score": np.array(list(self.log_likelihoods.values())),
        }
        attributes = {
            "cv_results_": results,
            "held_out_scores_": as_logits(self.scores),
            "folds_": self.folds,
        }
        if self.fold_functions is None:
            return attributes
        return attributes | {"fold_functions_": self.fold_functions}


@dataclass(frozen=True)
class CountResult:
    function: FittedFunction
    components: VarianceComponents
    best_params: dict[str, Any]
    cross_validation: CrossValidation | None  # None if nothing was tuned
    posterior: Posterior | None = None  # None for the learner "boost"
    standard_errors: StandardErrors | None = None  # only for a linear function

    def attributes(self) -> dict[str, Any]:
        """The estimator's fitted attributes. Their names are part of the model file's format."""
        attributes = {
            **self.function.attributes(),
            "bag_effect_": self.components.between**0.5,
            "sampling_variance_": self.components.within,
            "best_params_": self.best_params,
        }
        if self.cross_validation:
            attributes |= self.cross_validation.attributes()
        if self.posterior:
            attributes["draws_"] = self.posterior.draws
            attributes["context_"] = self.posterior.context
            attributes["code_deviations_"] = self.posterior.code_deviations
        if self.standard_errors:
            errors, covariance = self.standard_errors
            attributes["coef_errors_"] = errors.reshape(attributes["coef_"].shape)
            attributes["coef_covariance_"] = covariance
        return attributes


def stored_function(stored: dict[str, Any]) -> FittedFunction:
    """The function that these fitted attributes define, in any format of the model file."""
    terms: list[Term] = []
    if "kernel_" in stored:
        code_coef = stored.get("code_coef_", np.empty(0))  # format 1 has no codes
        terms.append(KernelTerm(stored["kernel_"], stored["dual_coef_"], code_coef))
    elif "coef_" in stored:
        coef, encoder = stored["coef_"], stored["encoder_"]
        if isinstance(encoder, SparseEncoder):  # `coef_` is in the order of the matrix's columns
            terms.append(LinearTerm(coef[..., encoder.dense], coef[..., encoder.rest]))
        else:
            n_dense = len(stored["scaler_"].mean)
            terms.append(LinearTerm(coef[..., :n_dense], coef[..., n_dense:]))
    if "trees_" in stored:
        terms.append(TreeTerm(stored["trees_"]))
    if not terms:
        raise ValueError("the model has no coefficients and no trees")
    return FittedFunction(stored["intercept_"], tuple(terms))
