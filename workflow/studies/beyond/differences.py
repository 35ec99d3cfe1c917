"""Differences in AUC between methods that met the same bags."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from studies.summaries.differences import differences
from studies.summaries.figures import panels, save
from studies.summaries.records import markdown_table, write_csv
from studies.table_s1.tables import CELL


def write_differences(
    *,
    trials_csv: Path,
    labels: Mapping[str, str],
    pairs: Sequence[Sequence[str]],
    differences_csv: Path,
    differences_md: Path,
    plot: Path,
) -> None:
    trials = pd.read_csv(trials_csv)
    found = differences(trials, pairs, CELL)
    write_csv(found, differences_csv)
    names = [f"{labels[row.method]} − {labels[row.other]}" for row in found.itertuples()]
    means = trials.groupby("method", sort=False)["auc"].mean()
    by_method = [[labels[method], f"{mean:.4f}"] for method, mean in means.items()]
    by_pair = [
        [
            name,
            f"{row.difference:+.4f}",
            f"{row.low:+.4f} to {row.high:+.4f}",
            f"{row.cells_ahead} of {row.cells}",
        ]
        for name, row in zip(names, found.itertuples(), strict=True)
    ]
    tables = [
        markdown_table(["Method", "Mean AUC"], by_method),
        markdown_table(["On the same bags", "Difference", "95% interval", "Cells ahead"], by_pair),
    ]
    differences_md.write_text("\n".join(tables), encoding="utf-8")

    drawing, (axis,) = panels(1, "Difference in test AUC", "")
    axis.axvline(0, color="0.4", linewidth=1)
    margins = (found["high"] - found["difference"]).fillna(0)
    axis.errorbar(found["difference"], range(len(found)), xerr=margins, fmt="o")
    axis.set_yticks(range(len(found)), names)
    axis.invert_yaxis()
    axis.locator_params("x", nbins=5)  # long names leave the panel narrow
    save(drawing, plot, "Paired differences over all trials, with 95% intervals")
