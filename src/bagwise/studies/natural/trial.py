"""One method on one grouping of a data set's training rows."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.calibration import calibration_curve
from sklearn.metrics import roc_auc_score

from bagwise.folds import BagKFold
from bagwise.studies.canonical import one_hot, read_table
from bagwise.studies.catalogue import DATASETS
from bagwise.studies.errors import StudyError
from bagwise.studies.machine import describe_job
from bagwise.studies.recipes import fit_and_score, warm_up
from bagwise.studies.sampling import TEST_FRACTION, Sample
from bagwise.studies.seeds import random_of, seed_of


@dataclass(frozen=True)
class Grouping:
    dataset: str
    name: str
    by: list[str] | int  # the columns whose values make a bag, or the size of random bags
    seed: int

    def seed_for(self, purpose: str) -> int:
        return seed_of(self.dataset, self.name, self.seed, purpose)

    def load(self, path: Path) -> tuple[np.ndarray, np.ndarray, Sample]:
        """The features and labels of all rows, and the bags."""
        dataset, random = DATASETS[self.dataset], random_of(self.seed_for("sample"))
        table = read_table(dataset, path)
        labels, splits = table["label"].to_numpy(), table["split"].to_numpy()
        is_test = splits == "test"
        if (splits == "all").all():
            is_test = random.permutation(len(table)) < round(TEST_FRACTION * len(table))
        rows = random.permutation(np.flatnonzero(~is_test))  # the table is sorted by label
        if isinstance(self.by, int):
            bags = np.arange(len(rows)) // self.by
        else:
            bags = table.iloc[rows].groupby(self.by).ngroup().to_numpy()
        shares = (np.bincount(bags, labels[rows]) / np.bincount(bags))[bags]
        return one_hot(dataset, table), labels, Sample(rows, shares, bags, np.flatnonzero(is_test))


def write_trial(
    inputs: Sequence[Path],
    outputs: Sequence[Path],
    *,
    grouping: Mapping[str, Any],
    folds: int,
    method: str,
    recipe: Mapping[str, Any],
) -> None:
    trial = Grouping(**grouping)
    X, labels, sample = trial.load(inputs[0])
    if (n_bags := int(sample.bags.max()) + 1) < 2 * folds:
        raise StudyError(f"The grouping {trial.name} has {n_bags} bags, too few for {folds} folds.")
    warm_up(recipe)
    cv = BagKFold(folds, random_state=trial.seed_for("folds"))
    scores, outcome = fit_and_score(recipe, X, labels, sample, cv, trial.seed_for("method"))
    truth = labels[sample.test_rows]
    observed, predicted = calibration_curve(truth, expit(scores), n_bins=10, strategy="quantile")
    record = {
        "grouping": trial.name,
        "bags": n_bags,
        "method": method,
        "seed": trial.seed,
        "auc": roc_auc_score(truth, scores),
        "log_loss": np.logaddexp(0, np.where(truth, -scores, scores)).mean(),
        "predicted": predicted.tolist(),
        "observed": observed.tolist(),
        **outcome,
    }
    outputs[0].write_text(json.dumps({"trials": [record], "job": describe_job()}))
