"""People in real groups, drawn from the count model itself, so that the truth is known."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import softmax

OUTCOMES = ["red", "blue", "green"]  # not sorted, so that their order is tested
LOGITS = np.array([[0.0, 1.2, -0.8], [0.0, -0.6, 1.0]])  # of `age` and `owner`, for each outcome


@dataclass
class Groups:
    X: pd.DataFrame
    y: np.ndarray | pd.DataFrame  # a frame for three outcomes
    bags: np.ndarray
    labels: np.ndarray  # from 0
    chances: np.ndarray  # of each outcome, without the bag's effect

    @property
    def data(self):
        return self.X, self.y, self.bags

    def some_labels(self, step):
        """Every `step`th row's, as `fit` takes them."""
        named = self.labels if self.y.ndim == 1 else np.array(OUTCOMES, dtype=object)[self.labels]
        return np.where(np.arange(len(named)) % step, None, named)


def make_groups(n_bags=40, size=25, outcomes=2, effect=0.0, intercept=0.0, seed=0):
    random = np.random.default_rng(seed)
    bags = random.permutation(np.arange(n_bags).repeat(size))
    age = (random.normal(size=n_bags)[bags] + random.normal(size=len(bags))).round()
    owner = (random.random(len(bags)) < random.random(n_bags)[bags]).astype(float)
    logits = np.column_stack([age, owner]) @ LOGITS[:, :outcomes]
    logits[:, -1] += intercept
    effects = random.normal(0, effect / 2**0.5, (n_bags, outcomes))  # a log-odds is a difference
    labels = (logits + effects[bags] + random.gumbel(size=logits.shape)).argmax(axis=1)
    y = pd.DataFrame(np.eye(outcomes)[labels], columns=OUTCOMES[:outcomes])
    y = y.groupby(bags).transform("mean")
    X = pd.DataFrame({"age": age, "owner": owner})
    return Groups(X, y if outcomes > 2 else y["blue"].to_numpy(), bags, labels, softmax(logits, 1))
