"""The estimator `CountLikelihood`. Its fit is in count_fit.py."""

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
from bagwise.functions.nonresponse import response_rates
from bagwise.functions.priors import PRIORS, Priors
from bagwise.methods import coefficients
from bagwise.methods.base import BagClassifier, Fitted, outcomes_of
from bagwise.methods.count_fit import CountFit
from bagwise.methods.count_result import stored_function
from bagwise.objectives.counts import (
    Counts,
    VarianceComponents,
    as_contrasts,
    probabilities,
)

ROUTED = dict.fromkeys(
    ("bags", "totals", "sample_weight", "labels", "y_upper", "survey_weight"), True
)
SPLITS = Allowed("a list of splits", lambda value: isinstance(value, list))
SWITCH = Allowed("False or True", lambda value: isinstance(value, bool | np.bool_))


class CountLikelihood(BagClassifier):
    """A logistic mixed model for individuals, fitted to the counts of their bags.

    A row is positive with probability σ(f(x) + u), where u ~ N(0, τ²) is a random intercept of its
    bag. The fit maximises the penalised likelihood of the bags' counts:

        Σ_bags log P(counts) − (α/2)‖f‖²

    The bags may have any sizes, and there may be any number of outcomes. The model does not assume
    that a class has the same distribution of features in every bag. It does assume that the random
    intercepts are independent of the features. Its hyperparameters are tuned by cross-validation
    over bags, and its time and memory are proportional to the number of rows. X may be sparse, or
    have categorical columns with very many levels.

    Parameters
    ----------
    learner : {"auto", "kernel", "linear", "boost"}, default="auto"
        The form of f. "kernel" is the sum of a Gaussian kernel and an additive kernel. "linear"
        gives coefficients with standard errors. "boost" is gradient-boosted trees, which need many
        bags. "auto" averages smoother and rougher versions of the kernel, and adds trees if there
        are many bags and cross-validation supports them.
    penalty : float or "auto", default="auto"
        The ridge penalty α, for every learner except "boost". "auto" averages the fits for several
        values, weighted by the likelihood of held-out bags. With a number there is no
        cross-validation, and the learner "auto" is the same as "kernel".
    gamma : float or "auto", default="auto"
        γ in the Gaussian kernel exp(−γ‖x − x′‖²). "auto" is 0.5 divided by the total variance of
        the scaled features.
    rank : int, default=500
        The number of landmark rows in the Nyström approximation of the kernel.
    n_trees : int or "auto", default="auto"
        The number of boosting rounds of the learner "boost". "auto" chooses the number that
        maximises the likelihood of held-out bags.
    bag_effects : "auto", False or float, default="auto"
        Whether each bag has a random intercept. "auto" estimates their standard deviation τ, on the
        log-odds scale. A number fixes τ, and False leaves them out.
    scaling : {"standard", "rank"} or None, default="rank"
        "standard" standardises each column on the training rows, and "rank" maps it to normal
        scores. None leaves the columns as they are.
    cv : int or splitter, default=5
        The number of folds, or a splitter that takes the bags as its groups. Given a number, the
        folds consist of whole bags and are stratified by share. If there are fewer bags than folds,
        the number is lowered with a warning.
    random_state : int, RandomState or None, default=0
        The random seed for the landmarks and the trees.

    Attributes
    ----------
    best_params_ : dict
        The `penalty` of the fit with the largest weight, or `n_trees` for the learner "boost".
    cv_results_ : dict
        Only after cross-validation. `params` lists the values that were tried, and
        `mean_test_score` gives the mean log-likelihood of a held-out bag for each.
    held_out_scores_, folds_ : arrays with one entry for each row
        Only after cross-validation. Each row's score from the fold in which its bag was held out,
        and the number of that fold.
    bag_effect_ : float
        τ, the standard deviation of the random intercepts.
    coef_, intercept_ : array or float
        Only for the learner "linear". The change in log-odds for one unit of each scaled feature,
        and the log-odds where all scaled features are 0. With more than two outcomes, each outcome
        has a row, which refers to its logit less the mean of all logits.
    coefficients_ : DataFrame
        Only for the learner "linear". It has the columns `feature`, `outcome`, `coefficient` and
        `standard_error`. Unless the scaling is "rank", they are in the column's original units.
    contrasts_ : DataFrame
        The same table with treatment contrasts. Each level of a category is compared with the first
        level, which is named in `reference` and has no row. Only such differences are identified,
        so this is the table to report.
    response_rates_ : array of shape (n_classes,)
        Only with a survey. Each outcome's estimated probability of a response, relative to the
        highest. The respondents' weights are divided by it.
    """

    __metadata_request__fit: ClassVar = ROUTED
    __metadata_request__score: ClassVar = ROUTED

    default_grid: ClassVar = {"learner": ("kernel", "linear", "boost")}
    _large = True
    _priors: ClassVar[Priors] = PRIORS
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
    sampling_variance_: float  # s², the variance of the scores within a bag; 0 without samples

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
        """Fit the model to the rows' features and to what is known about their bags.

        Parameters
        ----------
        X : array, sparse matrix or DataFrame of shape (n_rows, n_features)
            The features. A DataFrame may hold categories, text, dates and missing values.
        y : array of shape (n_rows,) or (n_rows, n_outcomes), or DataFrame
            The share of positives in the row's bag, or the bag's share of each outcome. The columns
            of a DataFrame name `classes_`. For a bag whose total is unknown, give NaN in every row.
            Without `bags`, `y` may hold class labels instead.
        bags : array of shape (n_rows,), optional
            The id of each row's bag. Without ids, each row is its own bag.
        totals : array of shape (n_rows,), optional
            The size of the group to which the share refers, if the bag's rows are only a random
            sample of that group.
        sample_weight : array of shape (n_rows,), optional
            Frequency weights: the number of identical people that each row represents. A weight is
            equivalent to repeating the row, except for trees, because LightGBM counts rows when it
            bins a feature and when it limits the size of a leaf.
        labels : array of shape (n_rows,), optional
            The row's own outcome as named in `classes_`, or NaN or None where it is unknown. A
            labelled row still counts in its bag's share. The labelled rows are assumed to be a
            random sample.
        y_upper : array with the shape of `y`, optional
            An upper bound, where the share is known only to lie between `y` and this value, as it
            is when a small count is suppressed.
        survey_weight : array of shape (n_rows,), optional
            The design weight of each survey respondent, on any scale, and NaN for the rows of the
            population. A respondent's answer is given in `labels`. It informs f and the bag's
            random intercept, but is not part of the bag's total. The weights are scaled to sum to
            Kish's effective sample size. If a bag has `totals` and no rows except respondents, they
            also serve as its sample of the population.

        Returns
        -------
        self : CountLikelihood
            The fitted estimator.
        """
        known = {
            "totals": totals,
            "sample_weight": sample_weight,
            "labels": labels,
            "y_upper": y_upper,
            "survey_weight": survey_weight,
        }
        observed = self._fit(X, y, bags, **known)
        if hasattr(self, "coef_"):
            covariance = self.__dict__.pop("coef_covariance_")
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
        """Return the mean log-likelihood of these bags. The arguments are those of `fit`.

        Without `bags`, `y` holds the rows' labels, and the accuracy is returned.
        """
        known = {"totals": totals, "labels": labels, "y_upper": y_upper}
        return self._score(X, y, sample_weight, bags, survey_weight=survey_weight, **known)

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Return each row's probability of each class, given only its features.

        The prediction leaves out the random intercept of the row's bag.
        """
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
        """Return each row's posterior probability of each class, given its bag's shares too.

        The arguments are those of `fit`, and `X` must hold whole bags. Within each bag, the
        probabilities average to the shares.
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
            survey["response_rates_"] = response_rates(*rows, bags, self._priors)
            bags = bags.with_response_rates(survey["response_rates_"])
        fits = (
            CountFit(
                model, rows, Counts(bags), self._priors, check_random_state(model.random_state)
            )
            for model in path
        )
        return [fit.run().attributes() | survey for fit in fits]

    def _set_fitted(self, attributes: dict[str, Any]) -> None:
        """Put `coef_` in the column order of a sparse X. The fit has the dense columns first."""
        encoder = attributes["encoder_"]
        if isinstance(encoder, SparseEncoder):
            order = np.argsort(np.append(encoder.dense, encoder.rest))
            for name in attributes.keys() & {"coef_", "coef_errors_"}:
                attributes[name] = attributes[name][..., order]
        super()._set_fitted(attributes)

    def _decide(self, models: Sequence[Self], rows: Rows) -> np.ndarray:
        return np.array([stored_function(model.__dict__).scores(*rows) for model in models])

    def _criterion(self, bags: Observations, scores: np.ndarray) -> float:
        return -float(
            Counts(bags).log_likelihoods(as_contrasts(scores), variance_components_of(self)).mean()
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = True
        return tags


def observations_for(model: Any, n_rows: int, y: Any, bags: Any, **known: Any) -> Observations:
    """Check the observations for a fitted model. A frame's columns are matched to its classes."""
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
    """Put a frame's columns in the order of `classes`. Other input is matched by position."""
    names = list(getattr(shares, "columns", []))
    if len(names) > 1 and set(names) == set(classes.tolist()):
        return shares[classes.tolist()]
    if len(names) > 1 and classes.tolist() != list(range(len(classes))):
        raise ValueError(
            f"{name} has the columns {names}, but the model's outcomes are {classes.tolist()}."
        )
    return shares


def _of_second_class(y: Any, upper: Any, classes: np.ndarray) -> tuple[Any, Any]:
    """A single column of shares refers to the second class, unless it is named for the first."""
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
    """Encode and scale X as the model's fitted function expects it."""
    return model._prepare(X, warn=False)
