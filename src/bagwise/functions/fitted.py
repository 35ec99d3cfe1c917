"""The score function that `CountLikelihood` fits: an intercept plus a sum of terms."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from bagwise.functions.blended_kernel import BlendedKernel
from bagwise.functions.boosting import Trees
from bagwise.functions.design import Function
from bagwise.objectives.counts import as_logits


class Term(Protocol):
    """One additive part of a score function."""

    def scores(self, rows: np.ndarray, codes: Any) -> np.ndarray:
        """Log-odds of shape (rows,), or with more than two outcomes logits of shape (rows, K)."""

    def attributes(self) -> dict[str, Any]:
        """Its parameters, by their names as fitted attributes and in a model file."""


@dataclass(frozen=True)
class FittedFunction:
    intercept: float | np.ndarray
    terms: tuple[Term, ...]

    def scores(self, rows: np.ndarray, codes: Any) -> np.ndarray:
        scores = np.asarray(self.intercept)
        for term in self.terms:
            scores = scores + term.scores(rows, codes)
        return scores

    def attributes(self) -> dict[str, Any]:
        attributes = {"intercept_": self.intercept}
        for term in self.terms:
            attributes |= term.attributes()
        return attributes


@dataclass(frozen=True)
class LinearTerm:
    """A linear function of the scaled dense features and of the codes."""

    coef: np.ndarray
    code_coef: np.ndarray

    def scores(self, rows: np.ndarray, codes: Any) -> np.ndarray:
        return _without_intercept(self.coef, self.code_coef).scores(None, rows, codes)

    def attributes(self) -> dict[str, Any]:
        return {"coef_": np.concatenate([self.coef, self.code_coef], axis=-1)}


@dataclass(frozen=True)
class KernelTerm:
    """A kernel expansion on the landmarks, plus a linear function of the codes."""

    kernel: BlendedKernel
    dual_coef: np.ndarray
    code_coef: np.ndarray

    def scores(self, rows: np.ndarray, codes: Any) -> np.ndarray:
        return _without_intercept(self.dual_coef, self.code_coef).scores(self.kernel, rows, codes)

    def attributes(self) -> dict[str, Any]:
        return {"kernel_": self.kernel, "dual_coef_": self.dual_coef, "code_coef_": self.code_coef}


@dataclass(frozen=True)
class TreeTerm:
    """A sum of boosted trees."""

    trees: Trees

    def scores(self, rows: np.ndarray, codes: Any) -> np.ndarray:
        return as_logits(self.trees.scores(rows, codes))

    def attributes(self) -> dict[str, Any]:
        return {"trees_": self.trees}


def _without_intercept(coef: np.ndarray, code_coef: np.ndarray) -> Function:
    return Function(coef, np.zeros(coef.shape[:-1]), code_coef)
