"""The methods' mean measures, as Markdown tables."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from studies.summaries.records import markdown_table

# Each measure's heading and format.
INTERVALS = {
    "coverage": ("90% interval covers", ".1%"),
    "width": ("Its width", ".3f"),
    "interval_score": ("Interval score", ".1f"),
}


def mean_tables(
    parts: Mapping[str, pd.DataFrame],
    labels: Mapping[str, str],
    measures: Mapping[str, tuple[str, str]],
) -> str:
    """For each part of the trials that has any, each method's means."""
    (headings, formats), texts = zip(*measures.values(), strict=True), []
    for title, trials in parts.items():
        means = trials.groupby("method", sort=False)[list(measures)].mean()
        rows = [
            [
                labels[method],
                *("" if np.isnan(x) else format(x, f) for x, f in zip(own, formats, strict=True)),
            ]
            for method, own in means.iterrows()
        ]
        if rows:
            texts.append(f"**{title}**\n\n{markdown_table(['Method', *headings], rows)}")
    return "\n".join(texts)
