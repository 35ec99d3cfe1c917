"""The tables and plots, from the scores that the trials kept after every epoch."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from studies.images.study import CEILING, LABELS
from studies.summaries import figures
from studies.summaries.differences import differences
from studies.summaries.records import markdown_table, read_trials, spread, write_csv

CELL = ["method", "bag_size"]
OURS = "count"
COLOURS = figures.colours(LABELS)


def at_chosen_rates(epochs: pd.DataFrame) -> pd.DataFrame:
    """The runs at each cell's learning rate: the one with the first seed's best held-out score."""
    first_seed = epochs[epochs["seed"] == epochs["seed"].iloc[0]]
    return epochs.merge(best_epochs(first_seed)[[*CELL, "learning_rate"]])


def best_epochs(epochs: pd.DataFrame) -> pd.DataFrame:
    """For each cell and seed, the epoch with the best held-out score."""
    return epochs.loc[epochs.groupby([*CELL, "seed"], sort=False)["held_out_brier"].idxmin()]


def within_equal_time(runs: pd.DataFrame) -> pd.DataFrame:
    """For each bag size and seed, the epochs that ended by the time the quickest run had ended."""
    totals = runs.groupby([*CELL, "seed"])["cpu_seconds"].transform("max")
    allowed = totals.groupby([runs["bag_size"], runs["seed"]]).transform("min")
    return runs[runs["cpu_seconds"] <= allowed]


def write_tables(
    *,
    records: Sequence[Path],
    epochs_csv: Path,
    trials_csv: Path,
    equal_time_csv: Path,
    table_md: Path,
) -> None:
    epochs = read_trials(records)
    runs = at_chosen_rates(epochs)
    trials, equal_time = best_epochs(runs), best_epochs(within_equal_time(runs))
    for frame, path in [(epochs, epochs_csv), (trials, trials_csv), (equal_time, equal_time_csv)]:
        write_csv(frame.round({"cpu_seconds": 2}), path)
    seconds = runs.assign(seconds=runs["cpu_seconds"] / runs["epoch"])
    seconds = seconds.groupby([*CELL, "seed"], sort=False).last().reset_index()
    sections = {
        "Test accuracy, %: mean ± deviation over the seeds": _means(trials, "accuracy", 100, 1),
        "Test log loss": _means(trials, "log_loss", 1, 3),
        "The count likelihood's lead in points of accuracy, with a 95% interval over the seeds": (
            _leads(trials)
        ),
        "Test accuracy at equal processor time, %": _means(equal_time, "accuracy", 100, 1),
        "The lead at equal processor time": _leads(equal_time),
        "Processor seconds an epoch": _means(seconds, "seconds", 1, 1),
        "What the held-out bags chose: the learning rate, and each seed's epoch": _choices(trials),
    }
    text = "\n".join(f"## {title}\n\n{table}" for title, table in sections.items() if table)
    table_md.write_text(text, encoding="utf-8")


def _means(trials: pd.DataFrame, measure: str, unit: float, digits: int) -> str:
    values = (unit * trials[measure]).groupby([trials[key] for key in CELL], sort=False)
    return _by_size(values.agg(lambda seeds: spread(seeds.mean(), seeds.std(), digits)).to_dict())


def _choices(trials: pd.DataFrame) -> str:
    return _by_size(
        {
            cell: f"{own['learning_rate'].iloc[0]:g}; {', '.join(map(str, own['epoch']))}"
            for cell, own in trials.groupby(CELL, sort=False)
        }
    )


def _leads(trials: pd.DataFrame) -> str:
    """Paired by seed, since the losses of a seed share its bags, initial weights and batches."""
    texts = {}
    for size, own in trials.assign(points=100 * trials["accuracy"]).groupby("bag_size"):
        methods = list(own["method"].unique())
        pairs = [[OURS, other] for other in methods if other != OURS and OURS in methods]
        for lead in differences(own, pairs, ["bag_size"], "points").itertuples():
            interval = "" if pd.isna(lead.low) else f" ({lead.low:+.1f} to {lead.high:+.1f})"
            texts[lead.other, size] = f"{lead.difference:+.2f}{interval}"
    return _by_size(texts, "Over") if texts else ""


def _by_size(texts: dict[tuple[str, int], str], corner: str = "Loss") -> str:
    """A row for each loss, and a column for each bag size. The ceiling fills its row."""
    sizes = sorted({size for method, size in texts if method != CEILING})
    rows = [
        [LABELS[method], *(texts.get((method, 1 if method == CEILING else n), "") for n in sizes)]
        for method in dict.fromkeys(method for method, _ in texts)
    ]
    return markdown_table([corner, *(f"Bags of {size}" for size in sizes)], rows)


def write_accuracy_plot(*, trials_csv: Path, plot: Path) -> None:
    trials = pd.read_csv(trials_csv).eval("accuracy = 100 * accuracy")
    figure, (axis,) = figures.panels(1, "Bag size", "Test accuracy, %")
    for method, own in trials.groupby("method", sort=False):
        style = {"color": COLOURS[method], "label": LABELS[method]}
        if method == CEILING:
            axis.axhline(own["accuracy"].mean(), linestyle="--", **style)
            continue
        axis.plot(own.groupby("bag_size")["accuracy"].mean(), **style)
        axis.scatter(own["bag_size"], own["accuracy"], s=12, color=COLOURS[method])
    sizes = trials["bag_size"][trials["method"] != CEILING].unique()
    axis.set_xscale("log")
    axis.set_xticks(sizes, sizes)
    axis.minorticks_off()
    figures.save(figure, plot, "Fashion-MNIST in random bags: each seed, and their mean")


def write_time_plot(*, epochs_csv: Path, plot: Path) -> None:
    runs = at_chosen_rates(pd.read_csv(epochs_csv)).query("method != @CEILING")
    curves = runs.groupby([*CELL, "epoch"], sort=False).mean().reset_index()
    by_size = curves.groupby("bag_size")
    figure, axes = figures.panels(
        len(by_size), "Processor seconds", "Test accuracy, %", share_y=False
    )
    for axis, (size, panel) in zip(axes, by_size, strict=True):
        axis.set_title(f"Bags of {size}")
        for method, own in panel.groupby("method", sort=False):
            style = {"color": COLOURS[method], "label": LABELS[method], "marker": "."}
            axis.plot(own["cpu_seconds"], 100 * own["accuracy"], **style)
    figures.save(figure, plot, "Accuracy after each epoch: the mean over the seeds")
