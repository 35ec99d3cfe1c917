"""Judging the test scores that trial jobs kept."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from studies.summaries.records import read_trials


def judged(records: Iterable[Path]) -> pd.DataFrame:
    """One row a trial, with its test rows' `scores` and `labels`, and its AUC."""
    rows = []
    for path in records:
        with np.load(path.with_suffix(".npz")) as arrays:
            for trial in read_trials([path]).to_dict("records"):
                test = {name: arrays[f"{trial['seed']}/{name}"] for name in ("labels", "scores")}
                rows.append({**trial, **test, "auc": roc_auc_score(*test.values())})
    return pd.DataFrame(rows)
