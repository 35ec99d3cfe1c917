"""Judging the test scores that trial jobs kept."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn import metrics

from studies.summaries.records import against_rest, read_trials


def _auc(trial: dict[str, Any]) -> float:
    pairs = against_rest(trial["labels"], trial["scores"])
    return float(np.mean([metrics.roc_auc_score(*pair) for pair in pairs]))


def _predicted(trial: dict[str, Any]) -> np.ndarray:
    scores = trial["scores"]
    return scores > 0 if scores.ndim == 1 else scores.argmax(axis=1)


def _f1(trial: dict[str, Any]) -> float:
    average = "binary" if trial["scores"].ndim == 1 else "macro"
    return metrics.f1_score(trial["labels"], _predicted(trial), average=average, zero_division=0)


def _log_loss(trial: dict[str, Any]) -> float:
    if "probabilities" not in trial:
        return np.nan
    return metrics.log_loss(trial["labels"], trial["probabilities"])


def _f1_at_share(trial: dict[str, Any]) -> float:
    """Predict the training bags' overall share of the test rows. Ties at the cut share its rest."""
    scores, labels = trial["scores"], trial["labels"]
    chosen = max(1, round(trial["share"] * len(scores)))
    cut = np.sort(scores)[-chosen]
    above = labels[scores > cut]
    hits = above.sum() + (chosen - len(above)) * labels[scores == cut].mean()
    return 2 * hits / (chosen + labels.sum())


METRICS: dict[str, Callable[[dict[str, Any]], float]] = {
    "auc": _auc,
    "accuracy": lambda t: metrics.accuracy_score(t["labels"], _predicted(t)),
    "balanced_accuracy": lambda t: metrics.balanced_accuracy_score(t["labels"], _predicted(t)),
    "f1": _f1,
    "log_loss": _log_loss,
    "f1_at_share": _f1_at_share,
}
TITLES = {
    "auc": "AUC",
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced accuracy",
    "f1": "F1",
    "log_loss": "log loss",
    "f1_at_share": "F1 at the share",
}


def judged(records: Iterable[Path], names: Sequence[str] = ("auc",)) -> pd.DataFrame:
    """One row a trial, with its test rows' `scores` and `labels`, and these metrics."""
    rows = []
    for path in records:
        with np.load(path.with_suffix(".npz")) as arrays:
            for trial in read_trials([path]).to_dict("records"):
                own = [key for key in arrays if key.startswith(f"{trial['seed']}/")]
                trial |= {key.partition("/")[2]: arrays[key] for key in own}
                rows.append({**trial, **{name: METRICS[name](trial) for name in names}})
    return pd.DataFrame(rows)
