"""The records that trial jobs leave, gathered into tables."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from tabulate import tabulate


def read_trials(paths: Iterable[Path]) -> pd.DataFrame:
    """One row a trial, in the order of the files, which is that of config.yaml."""
    return pd.DataFrame(
        [trial for path in paths for trial in json.loads(path.read_text())["trials"]]
    )


def against_rest(labels: np.ndarray, scores: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """Each class's rows, with its scores. Of two classes, only the positive one's."""
    if scores.ndim == 1:
        return [(labels, scores)]
    return [(labels == label, own) for label, own in enumerate(scores.T)]


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    frame.round(6).to_csv(path, index=False, lineterminator="\n")


def summarise(trials: pd.DataFrame, by: Sequence[str], measure: str = "auc") -> pd.DataFrame:
    """The mean, the sample standard deviation and the number of seeds, for each method."""
    groups = trials.groupby([*by, "method"], sort=False)[measure]
    return groups.agg(mean="mean", std="std", seeds="size").reset_index()


def markdown_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    top, *body = ([str(cell).replace("|", r"\|") for cell in row] for row in (header, *rows))
    return tabulate(body, top, tablefmt="github", disable_numparse=True) + "\n"


def spread(mean: float, std: float, digits: int = 4) -> str:
    """mean ± std, or the mean alone where there is no deviation."""
    if pd.isna(mean):
        return ""
    return f"{mean:.{digits}f}" + ("" if pd.isna(std) else f" ± {std:.{digits}f}")
