"""Maximum likelihood on the bags' counts."""

import warnings
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from bagwise._support.settings import NOT_NEGATIVE, POSITIVE, SPLITTER, Allowed, one_of, whole_from
from bagwise.bags import Observations
from bagwise.features.preparation import Rows, digest
from bagwise.features.sparse import SparseEncoder
from bagwise.functions.design import Function
from bagwise.functions.nonresponse import response_rates
from bagwise.methods import coefficients
from bagwise.methods.base import BagClassifier, Fitted, outcomes_of
from bagwise.methods.count_fit import CountFit
from bagwise.objectives.counts import (
    Counts,
    VarianceComponents,
    as_contrasts,
    as_logits,
    probabilities,
)

KNOWN = dict.fromkeys(
    ("bags", "totals", "sample_weight", "labels", "y_upper", "survey_weight"), True
)
SPLITS = Allowed("a list of splits", lambda value: isinstance(value, list))
SWITCH = Allowed("False or True", lambda value: isinstance(value, bool | np.bool_))


class CountLikelihood(BagClassifier):
    """Maximise  Σ_bags log P(counts) − (α/2)‖f‖²,  with P(row is positive) = σ(f(x) + u_bag).

    It gives probabilities, takes bags of any sizes and any number of outcomes, and does not assume
    that a class looks the same in every bag. It does assume that whatever else moves a bag's share,
    its effect u, is unrelated to the features. It tunes itself on held-out bags, and its time and
    memory grow in proportion to the rows. X may be sparse, or have columns of very many categories.

    Parameters
    ----------
    learner : "auto", "kernel", "linear" or "boost", default="auto"
        The form of f. "kernel" is a Gaussian plus an additive kernel. "linear" has readable
        coefficients. "boost" is boosted trees, which need many bags. "auto" averages smoother and
        rougher forms of the kernel, and adds trees where bags are many and held-out ones gain.
    penalty : float or "auto", default="auto"
        α, for all but "boost". "auto" averages the fits for a range of values, each weighted by the
        likelihood of held-out bags. With a number, no bags are held out, and "auto" is "kernel".
    gamma : float or "auto", default="auto"
        γ in exp(−γ‖x − x′‖²). "auto" is 0.5 / the scaled features' total variance.
    rank : int, default=500
        The number of rows that carry the kernel.
    n_trees : int or "auto", default="auto"
        For "boost". "auto" takes the number under which held-out bags are likeliest.
    bag_effects : "auto", False or float, default="auto"
        Whether each bag has its own normal shift u in log-odds. "auto" learns its standard
        deviation τ, and a number fixes it.
    scaling : "standard", "rank" or None, default="rank"
        Standardise each column on the training rows, or map it to normal scores by rank.
    cv : int or splitter, default=5
        The number of folds of whole bags, lowered with a warning if there are fewer bags; or a
        splitter that takes the bags as its groups. Bags are dealt to folds in order of their share.
    random_state : int, RandomState or None, default=0
        Seeds the kernel's rows and the trees.

    Attributes
    ----------
    best_params_ : dict
        The `penalty` with most weight, or for "boost" `n_trees`.
    cv_results_ : dict
        If it tuned: `params`, and `mean_test_score`, the mean log-likelihood of a held-out bag.
    held_out_scores_, folds_ : arrays with an entry a row
        If it tuned: each row's score when its bag was held out, and that fold.
    bag_effect_ : float
        τ.
    coef_, intercept_
        For "linear": the log-odds per unit of each scaled feature, and where those are 0. With over
        two outcomes they have a row for each, and are of its logit less the mean of all.
    coefficients_ : DataFrame
        For "linear": `feature`, `outcome`, `coefficient` and `standard_error`. Unless the scaling
        is "rank", they are per unit of the column itself.
    contrasts_ : DataFrame
        The same, but each level of a category is set against the first, which is its `reference`
        and has no row. Only such differences are identified, so report these.
    response_rates_ : array of shape (n_classes,)
        With a survey: each outcome's chance of a response relative to the highest, as the totals
        show it. The respondents' weights are divided by it.
    """

    __metadata_request__fit: ClassVar = KNOWN
    __metadata_request__score: ClassVar = KNOWN

    default_grid: ClassVar = {"learner": ("kernel", "linear", "boost")}
    _large = True
    _allowed: ClassVar = {
        **BagClassifier._allowed,
        "learner": one_of("kernel", "linear", "boost", "auto"),
        "penalty": POSITIVE | one_of("auto"),
        "gamma": POSITIVE | one_of("auto"),
        "rank": whole_from(1),
        "n_trees": whole_from(1) | one_of("auto"),
        "bag_effects": one_of("auto") | SWITCH | NOT_NEGATIVE,
        "cv": whole_from(2) | SPLITTER | SPLITS,
    }

    best_params_: dict[str, Any]
    intercept_: Any
    bag_effect_: float
    sampling_variance_: float

    def __init__(
        self,
        *,
        learner: str = "auto",
        penalty: float | str = "auto",
        gamma: float | str = "auto",
        rank: int = 500,
        n_trees: int | str = "auto",
        bag_effects: bool | float | str = "auto",
        scaling: str | None = "rank",
        cv: Any = 5,
        random_state: Any = 0,
    ) -> None:
        self.learner = learner
        self.penalty = penalty
        self.gamma = gamma
        self.rank = rank
        self.n_trees = n_trees
        self.bag_effects = bag_effects
        self.scaling = scaling
        self.cv = cv
        self.random_state = random_state

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        bags: ArrayLike | None = None,
        totals: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        labels: ArrayLike | None = None,
        y_upper: ArrayLike | None = None,
        survey_weight: ArrayLike | None = None,
    ) -> Self:
        """Learn from the features of each row, and what is known of its bag.

        Parameters
        ----------
        X, bags
            As for every estimator. X may also be a sparse matrix.
        y : array of shape (n_rows,) or (n_rows, n_outcomes), or DataFrame
            The share of positives in the row's bag; or its share of each outcome, where a frame's
            columns name `classes_`. It is NaN throughout a bag that has no total. Without `bags`,
            it may instead hold class labels.
        totals : array of shape (n_rows,), optional
            If a bag's rows are only a random sample of the group that has the share: the size of
            that group.
        sample_weight : array of shape (n_rows,), optional
            How many alike people the row stands for. It equals repeating the row, except for trees:
            LightGBM counts rows, not people, when it bins a feature and limits a leaf.
        labels : array of shape (n_rows,), optional
            The row's own outcome, as in `classes_`, and NaN or None where it is unknown. Such a row
            still counts in its bag's share. The labelled rows are taken to be a random sample.
        y_upper : array of shape (n_rows,), optional
            The share is known only to lie between `y` and this, as when a count is suppressed. It
            has the shape of `y`.
        survey_weight : array of shape (n_rows,), optional
            A survey respondent's design weight, on any scale, and NaN for the population's rows. A
            respondent's answer, in `labels`, informs the model and their bag's effect, but they are
            no part of the bag's total. The survey counts for Kish's effective sample size. Where a
            bag has `totals` and only respondents, they are also its sample of the population.
        """
        known = {
            "totals": totals,
            "sample_weight": sample_weight,
            "labels": labels,
            "y_upper": y_upper,
            "survey_weight": survey_weight,
        }
        observed = self._fit(X, y, bags, **known)
        if isinstance(self.encoder_, SparseEncoder):  # back to the order of the matrix's columns
            order = np.argsort(np.append(self.encoder_.dense, self.encoder_.rest))
            for name in {"coef_", "coef_errors_"} & set(vars(self)):
                setattr(self, name, getattr(self, name)[..., order])
        if (covariance := self.__dict__.pop("coef_covariance_", None)) is not None:
            self.contrast_errors_ = coefficients.contrast_errors(self, covariance)
        if hasattr(self, "held_out_scores_"):
            self.data_digest_ = digest(X, observed)
        return self

    def score(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        bags: ArrayLike | None = None,
        totals: ArrayLike | None = None,
        labels: ArrayLike | None = None,
        y_upper: ArrayLike | None = None,
        survey_weight: ArrayLike | None = None,
    ) -> float:
        """The mean log-likelihood of these bags; without `bags`, the accuracy on labels."""
        known = {"totals": totals, "labels": labels, "y_upper": y_upper}
        return self._score(X, y, sample_weight, bags, survey_weight=survey_weight, **known)

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Each row's probability of each class, from its features alone."""
        return probabilities(self.decision_function(X))

    def predict_proba_given_share(
        self,
        X: ArrayLike,
        y: ArrayLike,
        bags: ArrayLike,
        totals: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        labels: ArrayLike | None = None,
        y_upper: ArrayLike | None = None,
        survey_weight: ArrayLike | None = None,
    ) -> np.ndarray:
        """As `predict_proba`, given also what `fit` is given. `X` must hold whole bags.

        Within a bag, the probabilities average to the shares.
        """
        known = {
            "totals": totals,
            "sample_weight": sample_weight,
            "labels": labels,
            "y_upper": y_upper,
            "survey_weight": survey_weight,
        }
        scores = self.decision_function(X)
        observed = observations_for(self, len(scores), y, bags, **known)
        return Counts(observed).posteriors(as_contrasts(scores), variance_components_of(self))

    @property
    def coefficients_(self) -> pd.DataFrame:
        return coefficients.table(self)

    @property
    def contrasts_(self) -> pd.DataFrame:
        return coefficients.contrasts(self)

    def _observe(
        self, y: ArrayLike, bags: ArrayLike | None, n_rows: int, **known: Any
    ) -> tuple[np.ndarray, Observations]:
        classes, y = outcomes_of(y, bags, n_rows)
        if np.ndim(y) == 2:
            known["y_upper"] = _by_class("y_upper", known.get("y_upper"), classes)
        observed = _observed(n_rows, y, bags, classes, known)
        observed.require_informative()
        return classes, observed

    def _held_out(self, y: ArrayLike, bags: ArrayLike, **known: Any) -> Observations:
        return observations_for(self, len(np.asarray(y)), y, bags, **known)

    def _fit_path(self, rows: Rows, bags: Observations, path: Sequence[Self]) -> list[Fitted]:
        survey = {}
        if bags.answers is not None:
            survey["response_rates_"] = response_rates(*rows, bags)
            bags = bags.with_response_rates(survey["response_rates_"])
        fits = (CountFit(m, rows, Counts(bags), check_random_state(m.random_state)) for m in path)
        return [fit.run() | survey for fit in fits]

    def _decide(self, models: Sequence[Self], rows: Rows) -> np.ndarray:
        kernel, coef = getattr(self, "kernel_", None), getattr(self, "coef_", None)
        if kernel:
            function = Function(
                self.dual_coef_, self.intercept_, getattr(self, "code_coef_", np.empty(0))
            )
        elif coef is not None and isinstance(self.encoder_, SparseEncoder):
            function = Function(
                coef[..., self.encoder_.dense], self.intercept_, coef[..., self.encoder_.rest]
            )
        elif coef is not None:
            width = rows.dense.shape[1]
            function = Function(coef[..., :width], self.intercept_, coef[..., width:])
        scores = (
            self.intercept_ if kernel is None and coef is None else function.scores(kernel, *rows)
        )
        if trees := getattr(self, "trees_", None):
            scores = scores + as_logits(trees.scores(*rows))
        return scores[None]

    def _criterion(self, bags: Observations, scores: np.ndarray) -> float:
        return -float(
            Counts(bags).log_likelihoods(as_contrasts(scores), variance_components_of(self)).mean()
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = True
        return tags


def observations_for(model: Any, n_rows: int, y: Any, bags: Any, **known: Any) -> Observations:
    """Of bags that a fitted model is to judge. A frame's columns are matched to its classes."""
    check_is_fitted(model, "classes_")
    classes, upper = model.classes_, known.pop("y_upper", None)
    if np.ndim(y) == 1 or np.shape(y)[1:] == (1,):
        y, upper = _of_second_class(y, upper, classes)
    else:
        y, upper = _by_class("y", y, classes), _by_class("y_upper", upper, classes)
    if (given := max(2, np.shape(y)[1] if np.ndim(y) == 2 else 2)) != len(classes):
        raise ValueError(f"y has {given} outcomes, but the model has {len(classes)}.")
    observed = _observed(n_rows, y, bags, classes, {**known, "y_upper": upper})
    return observed.with_response_rates(getattr(model, "response_rates_", np.ones(len(classes))))


def _by_class(name: str, shares: Any, classes: np.ndarray) -> Any:
    names = list(getattr(shares, "columns", []))
    if len(names) > 1 and set(names) == set(classes.tolist()):
        return shares[classes.tolist()]
    if len(names) > 1 and classes.tolist() != list(range(len(classes))):
        raise ValueError(
            f"{name} has the columns {names}, but the model's outcomes are {classes.tolist()}."
        )
    return shares


def _of_second_class(y: Any, upper: Any, classes: np.ndarray) -> tuple[Any, Any]:
    """One share a row is that of the second class, unless it bears the name of the first."""
    (name,) = getattr(y, "columns", [getattr(y, "name", None)])
    if len(classes) != 2 or not isinstance(classes.tolist()[0], str) or name == classes[1]:
        return y, upper
    if name != classes[0]:
        first, second = classes.tolist()
        message = f"y is read as the share of {second!r}. If it is of {first!r}, give it that name."
        warnings.warn(message, stacklevel=4)
        return y, upper
    low = np.asarray(y, dtype=float).ravel()
    if upper is None:
        return 1 - low, None
    return 1 - np.fmax(low, np.asarray(upper, dtype=float).ravel()), 1 - low


def variance_components_of(model: CountLikelihood) -> VarianceComponents:
    return VarianceComponents(model.bag_effect_**2, model.sampling_variance_)


def _observed(n_rows: int, y: Any, bags: Any, classes: np.ndarray, known: Any) -> Observations:
    if len(y) != n_rows:
        raise ValueError(
            f"y has length {len(y)}, but X has {n_rows} rows. Give every row its bag's shares."
        )
    return Observations.from_rows(y, bags, classes=classes.tolist(), may_lack_total=True, **known)


def prepared(model: CountLikelihood, X: ArrayLike) -> Rows:
    """The rows as its functions take them."""
    return model._prepare(X, warn=False)
