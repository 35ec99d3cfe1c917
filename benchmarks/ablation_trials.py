"""The trials of the ablation.

The studies report the seeds from 0, and the defaults were developed on those from 100. The seeds
here start at 200, so they draw bags and splits that were used for neither.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np
import yaml
from scipy.special import expit
from sklearn.metrics import log_loss, roc_auc_score

from bagwise import CountLikelihood, estimate_rates
from benchmarks.codes import advertising
from benchmarks.common import fetched
from benchmarks.ecological import _people
from studies.configured.study import ConfiguredStudy
from studies.datasets.canonical import Table, read_table
from studies.ecological import real_groups
from studies.table_s1.study import GridStudy
from studies.trials import designs, recipes
from studies.trials.plan import Cell

FIRST_SEED = 200
BEYOND_BAG_SIZES, BEYOND_SEEDS = (8, 32, 128), 2
SUITE_DATASETS = ("heart", "pima", "ionosphere", "splice", "satimage", "magic")
SUITE_SEEDS = 1
REAL_SAMPLE, REAL_SEEDS = {"above": 5000, "rows": 5000}, 1
SIMULATED_SEEDS = 5
MOST_TEST_ROWS = 5000


class Outcome(NamedTuple):
    model: CountLikelihood
    group_sizes: np.ndarray
    measures: dict[str, float]


@dataclass(frozen=True)
class Trial:
    slice: str
    case: str
    seed: int
    cluster: str  # trials of one cluster share people, so they are not independent
    run: Callable[[], Outcome]  # fits a `CountLikelihood`, and measures it against the truth


class Simulation(NamedTuple):
    sizes: np.ndarray
    tau: float
    log_odds: Callable[[np.ndarray], np.ndarray]  # of four features
    learner: str = "auto"


def _interaction(X: np.ndarray) -> np.ndarray:
    return X[:, 0] + X[:, 1] * X[:, 2]


def _steps(X: np.ndarray) -> np.ndarray:
    return np.where((X[:, 0] > 0) == (X[:, 1] > 0.5), 2.5, -2.5)


SIMULATIONS = {
    "unequal bags": Simulation(np.geomspace(10, 2000, 30).astype(int), 0.0, _interaction),
    "one large bag": Simulation(
        np.append(np.geomspace(10, 600, 30).astype(int), 15_000), 0.0, _interaction
    ),
    "many bags": Simulation(np.full(600, 8), 0.0, _steps),
    "rare outcome": Simulation(np.full(60, 100), 1.0, lambda X: X[:, 0] - 0.6 * X[:, 1] - 4.5),
    "boost": Simulation(np.full(150, 64), 0.0, _steps, "boost"),
}


def trials() -> Iterator[Trial]:
    config = yaml.safe_load(Path("config.yaml").read_bytes())
    for (cell, *_), seed in product(GridStudy("beyond", config).cells(), _seeds(BEYOND_SEEDS)):
        if cell.design["size"] in BEYOND_BAG_SIZES:
            yield _of_a_cell("beyond", cell, seed, config["methods"]["count"])
    for (cell, *_), seed in product(ConfiguredStudy("suite", config).cells(), _seeds(SUITE_SEEDS)):
        if cell.dataset in SUITE_DATASETS:
            yield _of_a_cell("suite", cell, seed, config["methods"]["count"])

    groupings = config["real_groups"]["group_by"].items()
    for (grouping, (dataset, column)), seed in product(groupings, _seeds(REAL_SEEDS)):
        known, truth = real_groups.draw(_table(dataset), column, REAL_SAMPLE, grouping, seed)
        for name, labelled in {"real_groups": False, "200 labels": True}.items():
            run = partial(_real_groups, known, truth, labelled)
            yield Trial(name, grouping, seed, dataset, run)

    for seed in _seeds(SIMULATED_SEEDS):
        for rate, size in product((0.03, 0.3), (5, 20)):
            run = partial(_samples, rate, size, seed)
            yield Trial("samples", f"{rate}/{size}", seed, str(seed), run)
        yield Trial("codes", "advertising", seed, str(seed), partial(_codes, seed))
    for (name, simulation), seed in product(SIMULATIONS.items(), _seeds(SIMULATED_SEEDS)):
        yield Trial(name, name, seed, str(seed), partial(_simulated, simulation, seed))


def _seeds(count: int) -> range:
    return range(FIRST_SEED, FIRST_SEED + count)


@cache
def _table(dataset: str) -> Table:
    return read_table(fetched(f"{dataset}.csv"))


def _of_a_cell(study: str, cell: Cell, seed: int, recipe: recipes.Recipe) -> Trial:
    table = _table(cell.dataset)
    drawn = designs.draw(cell, seed, table)
    X, test = table.one_hot(drawn.rows), drawn.test_rows
    test = np.random.default_rng(seed).permutation(test)[:MOST_TEST_ROWS]

    def run() -> Outcome:
        model = recipes.fit(recipe, X, table.labels, drawn, cell.rank)
        return Outcome(
            model, np.bincount(drawn.bags), _measures(model, X[test], table.labels[test])
        )

    case = f"{cell.dataset}/{cell.name}"
    return Trial(study, case, seed, f"{case}/{seed}", run)


def _real_groups(known: real_groups.Known, truth: np.ndarray, labelled: bool) -> Outcome:
    with patch.object(real_groups, "estimate_rates", wraps=estimate_rates) as spy:
        estimate = real_groups.METHODS["count_200" if labelled else "count"](known)
    (model,) = spy.call_args.args
    judged = real_groups.judge(estimate, known, truth)
    names = ("auc", "log_loss", "rate_error", "interval_score")
    return Outcome(model, np.bincount(known.bags), {name: judged[name] for name in names})


def _samples(rate: float, size: int, seed: int) -> Outcome:
    """100 groups of 500 people, of whom `size` are seen, as in the benchmark `totals`."""
    n_groups, group_size = 100, 500
    X, bags, _, labels = _people(n_groups, group_size, rate, seed=seed)
    seen, unseen = slice(n_groups * size), slice(-2 * MOST_TEST_ROWS, None)
    shares, totals = np.bincount(bags, labels) / group_size, np.full(n_groups, group_size)
    model = CountLikelihood(rank=200).fit(
        X[seen], shares[bags[seen]], bags[seen], totals[bags[seen]]
    )
    return Outcome(model, totals, _measures(model, X[unseen], labels[unseen]))


def _codes(seed: int) -> Outcome:
    """The data of the benchmark `codes`: 2,400 codes, bags of 10, and 1% positives."""
    X, shares, bags, X_new, labels = advertising(30_000, (2000, 400), seed)
    model = CountLikelihood(rank=100).fit(X, shares, bags)
    return Outcome(model, np.bincount(bags), _measures(model, X_new, labels))


def _simulated(simulation: Simulation, seed: int) -> Outcome:
    """Bags that differ in their mean features. Each test row is from a new bag of its own."""
    random, n_bags = np.random.default_rng(seed), len(simulation.sizes)

    def people_in(bags: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        X = random.normal(size=(len(bags), 4)) + random.normal(0, 0.5, (bags.max() + 1, 4))[bags]
        intercepts = random.normal(0, simulation.tau, bags.max() + 1)[bags]
        return X, random.random(len(bags)) < expit(simulation.log_odds(X) + intercepts)

    bags = np.arange(n_bags).repeat(simulation.sizes)
    X, labels = people_in(bags)
    shares = np.bincount(bags, labels) / simulation.sizes
    model = CountLikelihood(learner=simulation.learner, rank=100).fit(X, shares[bags], bags)
    return Outcome(model, simulation.sizes, _measures(model, *people_in(np.arange(20_000))))


def _measures(model: CountLikelihood, X: Any, labels: np.ndarray) -> dict[str, float]:
    p = model.predict_proba(X)[:, 1]
    return {"auc": roc_auc_score(labels, p), "log_loss": log_loss(labels, p)}
