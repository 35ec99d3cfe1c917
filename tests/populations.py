"""Small populations whose every person is known, and what a user would be told of them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

FORMS = ("weights", "sample", "labels", "hidden", "no_total", "survey")


@dataclass
class Population:
    truth: pd.DataFrame  # a line for each row of the whole: bag, kind, and each outcome's people
    given: dict[str, Any]  # the arguments of `fit`
    exact: list[int]  # the bags whose counts are all published


def draw_population(seed, n_outcomes, forms):
    random = np.random.default_rng(seed)
    n_bags, outcomes = random.integers(4, 9), list(range(n_outcomes))
    bag = random.permutation(np.arange(n_bags).repeat(random.integers(1, 10, n_bags)))
    rows = pd.DataFrame({"bag": bag, "kind": random.integers(3, size=len(bag))})
    rows["x"] = random.normal(size=len(bag))
    rows["people"] = random.integers(1, 7, len(bag)) if "weights" in forms else 1
    logits = random.normal(size=(3, n_outcomes))[rows["kind"]]
    logits += random.normal(size=(n_bags, n_outcomes))[bag]
    counts = random.multinomial(rows["people"], softmax(logits, axis=1))
    is_unanimous = counts.max(axis=1) == rows["people"]
    if "weights" in forms and random.random() < 0.3:  # as in a census that was itself weighted
        factors = random.uniform(0.6, 30, len(bag))
        rows["people"], counts = rows["people"] * factors, counts * factors[:, None]
    truth = rows[["bag", "kind"]].join(pd.DataFrame(counts))

    low = high = truth.groupby("bag")[outcomes].sum().to_numpy(float)
    sizes = low.sum(axis=1, keepdims=True)
    if "hidden" in forms:
        below, above = random.integers(4, size=(2, *low.shape)) * (random.random(low.shape) < 0.4)
        low, high = (low - below).clip(0), np.minimum(high + above, sizes)
    if "no_total" in forms:
        is_withheld = np.isin(np.arange(n_bags), random.choice(n_bags, 2))[:, None]
        low, high = (np.where(is_withheld, np.nan, ends) for ends in (low, high))
    if n_outcomes == 2:
        low, high = low[:, 1:], high[:, 1:]

    is_labelled = is_unanimous & (random.random(len(bag)) < 0.4)
    rows["answer"] = np.where(is_labelled & ("labels" in forms), counts.argmax(axis=1), np.nan)
    if "sample" in forms:
        rows = rows[~rows["bag"].duplicated() | (random.random(len(bag)) < 0.5)]
    if "survey" in forms:
        asked = random.choice(len(bag), 12)
        answers = random.multinomial(1, softmax(logits[asked], axis=1)).argmax(axis=1)
        poll = truth.loc[asked, ["bag", "kind"]].assign(x=0.0, answer=answers)
        rows = pd.concat([rows, poll.assign(design=random.uniform(1, 900, 12))], ignore_index=True)

    own = rows["bag"].to_numpy()
    given = {"X": rows[["kind", "x"]], "y": (low / sizes)[own].squeeze(), "bags": own}
    optional = {
        "y_upper": ({"hidden"}, (high / sizes)[own].squeeze()),
        "sample_weight": ({"weights"}, rows["people"]),
        "totals": ({"sample"}, sizes[own, 0]),
        "labels": ({"labels", "survey"}, rows["answer"]),
        "survey_weight": ({"survey"}, rows.get("design")),
    }
    given |= {name: value for name, (needs, value) in optional.items() if needs & set(forms)}
    return Population(truth, given, np.flatnonzero((low == high).all(axis=1)).tolist())
