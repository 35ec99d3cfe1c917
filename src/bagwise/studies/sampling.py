"""A trial's split and bags."""

from dataclasses import dataclass

import numpy as np

from bagwise.studies.catalogue import RANGES
from bagwise.studies.errors import StudyError
from bagwise.studies.seeds import random_of, seed_of

TEST_FRACTION = 0.2
MAX_DRAWS = 1000


@dataclass(frozen=True)
class Sample:
    rows: np.ndarray  # the rows in bags
    shares: np.ndarray  # the share of each such row's bag
    bags: np.ndarray  # its number
    test_rows: np.ndarray


@dataclass(frozen=True)
class Trial:
    """All that a trial's split, bags and folds depend on. Every method meets the same ones."""

    dataset: str
    range: str
    n_bags: int
    bag_size: int
    seed: int

    def seed_for(self, purpose: str) -> int:
        return seed_of(self.dataset, self.range, self.bag_size, self.seed, purpose)

    def sample(self, splits: np.ndarray, labels: np.ndarray) -> Sample:
        """Split the rows, and fill the bags from the training rows without replacement."""
        random = random_of(self.seed_for("sample"))
        if (splits == "all").all():
            is_test = random.permutation(len(labels)) < round(TEST_FRACTION * len(labels))
        else:
            is_test = splits == "test"
        negatives, positives = (
            random.permutation(np.flatnonzero(~is_test & (labels == label))) for label in (0, 1)
        )
        counts = self._counts(random, len(negatives), len(positives))
        is_positive = random.permuted(np.arange(self.bag_size) < counts[:, None], axis=1).ravel()
        rows = np.empty(len(is_positive), dtype=np.intp)
        rows[is_positive] = positives[: is_positive.sum()]
        rows[~is_positive] = negatives[: (~is_positive).sum()]
        bags = np.repeat(np.arange(self.n_bags), self.bag_size)
        return Sample(rows, counts[bags] / self.bag_size, bags, np.flatnonzero(is_test))

    def _counts(self, random: np.random.Generator, negatives: int, positives: int) -> np.ndarray:
        for _ in range(MAX_DRAWS):
            counts = random.binomial(
                self.bag_size, random.uniform(*RANGES[self.range], self.n_bags)
            )
            if self.n_bags * self.bag_size - negatives <= counts.sum() <= positives:
                return counts
        raise StudyError(
            f"{self.dataset} has {positives:,} positive and {negatives:,} negative training rows: "
            f"too few for {self.n_bags} bags of {self.bag_size} in the range `{self.range}`. "
            "Use fewer or smaller bags."
        )
