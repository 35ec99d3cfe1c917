"""ROC plots: a figure for each data set and range, a panel a bag size."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from studies.summaries.roc import draw_curves
from studies.table_s1.tables import block_title
from studies.trials.metrics import judged


def write_plot(*, trials: Sequence[Path], labels: Mapping[str, str], plot: Path) -> None:
    found = judged(trials, [])
    titles = [f"{trial.bags:,} bags of {trial.bag_size}" for trial in found.itertuples()]
    draw_curves(found, titles, labels, block_title(*found.iloc[0][["dataset", "range"]]), plot)
