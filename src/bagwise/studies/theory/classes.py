"""S2.2: the kernel and the network on Table S1's bags, and the constants of their classes."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from bagwise.bounds import kernel_constants
from bagwise.kernels import GAUSSIAN
from bagwise.methods.lmmcm import LMMCM
from bagwise.methods.network import LMMCMNetwork
from bagwise.solvers import relu
from bagwise.studies.canonical import one_hot, read_table
from bagwise.studies.catalogue import DATASETS
from bagwise.studies.records import read_trials
from bagwise.studies.sampling import Trial
from bagwise.studies.seeds import random_of
from bagwise.studies.theory.claims import Claim, write_record

SIGN_DRAWS = 10


def write_classes(
    inputs: Sequence[Path], outputs: Sequence[Path], *, methods: Mapping[str, Mapping[str, Any]]
) -> None:
    """`inputs` are the first cell's data set, and the trials. The first trial gives A and B."""
    trials = read_trials(inputs[1:])
    first = trials.iloc[0]
    trial = Trial(first["dataset"], first["range"], *first[["n_bags", "bag_size", "seed"]])
    dataset = DATASETS[trial.dataset]
    frame = read_table(dataset, inputs[0])
    sample = trial.sample(frame["split"].to_numpy(), frame["label"].to_numpy())
    X = one_hot(dataset, frame)[sample.rows]
    signs = random_of("classes").choice([-1.0, 1.0], (SIGN_DRAWS, len(X))) / np.sqrt(len(X))
    kinds = {"kernel": (LMMCM, _kernel), "network": (LMMCMNetwork, _network)}
    rows, claims = [], []
    for (name, (estimator, constants)), method in zip(kinds.items(), methods, strict=True):
        own = trials[trials["method"] == method]
        settings = {**methods[method].get("settings", {}), **own["settings"].iloc[0]}
        model = estimator(**{"random_state": trial.seed_for("method"), **settings})
        with threadpool_limits(1):
            model.fit(X, sample.shares, sample.bags)
            a, b, average = constants(model, model.scaler_.apply(X.copy()), signs)
            top = np.abs(model.decision_function(X)).max()
        row = {"class": name, "auc": own["auc"].mean(), "auc_error": own["auc"].sem()}
        rows.append({**row, "A": a, "largest_score": top, "B": b, "rademacher_average": average})
        claims += [
            Claim(f"{name}_scores_within_a", "the largest absolute score", top, "≤", a),
            Claim(f"{name}_complexity_within_b", "the Rademacher average", average, "≤", b),
        ]
    lead = rows[1]["auc"] - rows[0]["auc"]
    claims.append(Claim("network_matches_kernel", "its lead in mean test AUC", lead, "≥", -0.03))
    write_record((pd.DataFrame(rows), claims), outputs[0])


def _kernel(model: Any, rows: np.ndarray, signs: np.ndarray) -> tuple[float, float, float]:
    """For the ball through the fitted function. The supremum is its radius × √(εᵀKε)."""

    def norms(centres: np.ndarray, coefs: np.ndarray) -> np.ndarray:
        (values,) = GAUSSIAN.products(centres, centres, [model.gamma_], [coefs])
        return np.sqrt((coefs * values).sum(axis=0))

    radius = float(norms(model.centres_, model.dual_coef_))
    return *kernel_constants(radius), radius * norms(rows, signs.T).mean()


def _network(model: Any, rows: np.ndarray, signs: np.ndarray) -> tuple[float, float, float]:
    """The supremum is sought by the network's own solver, and so is a lower estimate."""
    extended = np.column_stack([rows, np.ones(len(rows))]).astype(np.float32)
    start = relu.random_start(extended.shape[1], model.width, np.random.RandomState(0))

    def supremum(draw: np.ndarray) -> float:
        factor = model.norm / model.width
        return -relu.minimise(extended, factor, lambda t: (draw @ t, draw), start, model.n_steps)[1]

    return model.max_score_, model.complexity_, float(np.mean([supremum(draw) for draw in signs]))
