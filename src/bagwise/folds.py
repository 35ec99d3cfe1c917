"""Cross-validation folds that keep the rows of each bag together."""

from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.model_selection import BaseCrossValidator, check_cv
from sklearn.utils import check_random_state

from bagwise._support.settings import SEED, check_settings, whole_from
from bagwise.bags import BagLabels, Observations, number_bags, require_ids

Splits = list[tuple[np.ndarray, np.ndarray]]  # each fold's training rows and held-out rows


class BagKFold(BaseCrossValidator):
    """K-fold cross-validation in which all rows of a bag are in the same fold.

    The bags are shuffled and then assigned to the folds in turn, two at a time, because the
    corrected risk of a fold is computed from pairs of bags. For example, 16 bags give five folds of
    4, 4, 4, 2 and 2 bags. If the number of bags is odd, one fold has an unpaired bag. With
    scikit-learn's metadata routing enabled, `bags` is passed to the splitter automatically.

    Parameters
    ----------
    n_splits : int, default=5
        The number of folds. Each fold needs at least two bags.
    random_state : int, RandomState or None, default=0
        Random seed for shuffling the bags.
    """

    __metadata_request__split: ClassVar = {"bags": True, "groups": False}

    def __init__(self, n_splits: int = 5, *, random_state: Any = 0) -> None:
        self.n_splits = n_splits
        self.random_state = random_state

    def get_n_splits(
        self, X: Any = None, y: Any = None, groups: Any = None, *, bags: Any = None
    ) -> int:
        return self.n_splits

    def split(
        self,
        X: Any,
        y: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        *,
        bags: ArrayLike | None = None,
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield each fold's training and validation rows. `groups` is another name for `bags`."""
        check_settings(self, {"n_splits": whole_from(2), "random_state": SEED})
        ids = require_ids(groups if bags is None else bags)
        index, names = number_bags(ids, X.shape[0] if hasattr(X, "shape") else len(X))
        if len(names) < 2 * self.n_splits:
            raise ValueError(
                f"{self.n_splits} folds need at least {2 * self.n_splits} bags, two for each, but "
                f"there are {len(names)}. Use fewer folds."
            )
        positions = check_random_state(self.random_state).permutation(len(names))
        yield from round_robin_splits(index, positions // 2, self.n_splits)


def round_robin_splits(index: np.ndarray, positions: np.ndarray, n_folds: int) -> Splits:
    """Assign bag b to fold `positions[b] % n_folds`. `index` holds each row's bag number."""
    folds = (positions % n_folds)[index]
    return [(np.flatnonzero(folds != f), np.flatnonzero(folds == f)) for f in range(n_folds)]


def split_by(splitter: Any, X: Any, observed: Observations | BagLabels) -> Splits:
    """The folds of a scikit-learn splitter, which is given the bags as its `groups`."""
    splits = list(check_cv(splitter).split(X, observed.y, observed.index))
    if any(np.isin(observed.index[test], observed.index[train]).any() for train, test in splits):
        raise ValueError("cv puts rows of one bag on both sides of a split. Use BagKFold.")
    return splits


def fold_numbers(splits: Splits, n_rows: int) -> np.ndarray:
    """For each row, the number of the fold in which it is held out, or −1 if there is none."""
    folds = np.full(n_rows, -1)
    for fold, (_, held_out) in enumerate(splits):
        folds[held_out] = fold
    return folds
