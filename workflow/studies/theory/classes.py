"""S2.2: the kernel and the network on Table S1's bags, and the constants of their classes."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from bagwise.bounds import kernel_constants
from bagwise.functions.kernels import GAUSSIAN
from bagwise.methods.lmmcm import LMMCM
from bagwise.methods.network import LMMCMNetwork
from bagwise.solvers import relu
from studies.datasets.canonical import read_table
from studies.seeds import random_of
from studies.theory.claims import Claim, write_record
from studies.trials.designs import draw
from studies.trials.metrics import judged
from studies.trials.plan import Cell

SIGN_DRAWS = 10


def write_classes(
    *,
    table: Path,
    records: Sequence[Path],
    cell: Mapping[str, Any],
    methods: Mapping[str, Mapping[str, Any]],
    record: Path,
) -> None:
    """The first trial, whose `table` and `cell` are given, is fitted again for A and B."""
    trials, data = judged(records), read_table(table)
    sample = draw(Cell(**cell), trials["seed"].iloc[0], data)
    X = data.one_hot()[sample.rows]
    signs = random_of("classes").choice([-1.0, 1.0], (SIGN_DRAWS, len(X))) / np.sqrt(len(X))
    kinds = {"kernel": (LMMCM, _kernel), "network": (LMMCMNetwork, _network)}
    rows, claims = [], []
    for (name, (estimator, constants)), method in zip(kinds.items(), methods, strict=True):
        own = trials[trials["method"] == method]
        settings = {**methods[method].get("settings", {}), **own["settings"].iloc[0]}
        model = estimator(**{"random_state": sample.method_seed, **settings})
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
    write_record((pd.DataFrame(rows), claims), record)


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

    def supremum(signs: np.ndarray) -> float:
        factor = model.norm / model.width
        return -relu.minimise(extended, factor, lambda t: (signs @ t, signs), start, model.n_steps)[
            1
        ]

    return model.max_score_, model.complexity_, float(np.mean(list(map(supremum, signs))))
