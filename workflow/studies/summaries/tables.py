"""A study's main table, as CSV, Markdown and LaTeX."""

import json
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from studies.summaries.records import markdown_table, spread, write_csv

BOLD = "\0"  # starts a cell that is to be bold, until the table's language is known
TO_LATEX = str.maketrans(
    {
        **{character: "\\" + character for character in "&%$#_{}"},
        "\\": r"\textbackslash{}",
        "^": r"\^{}",
        "~": r"\~{}",
        "∝": r"$\propto$",
        "½": r"$\frac{1}{2}$",
        "±": r"$\pm$",
    }
)


def write_trials(trials: pd.DataFrame, columns: Sequence[str], path: Path) -> None:
    listed = trials[list(columns)].assign(settings=trials["settings"].map(json.dumps))
    write_csv(listed.round({"cpu_seconds": 3}), path)


def cell_texts(
    summary: pd.DataFrame, cell: Sequence[str], ceilings: Sequence[str], best: str = "max"
) -> list[str]:
    """Mean ± deviation, with the best of each cell marked. A ceiling is never the best."""
    means = summary["mean"].mask(summary["method"].isin(ceilings))
    is_best = means == means.groupby([summary[key] for key in cell]).transform(best)
    texts = map(spread, summary["mean"], summary["std"])
    return [BOLD * marked + text for marked, text in zip(is_best, texts, strict=True)]


def as_markdown(rows: Sequence[Sequence[str]]) -> str:
    header, *body = (
        [f"**{text[1:]}**" if text.startswith(BOLD) else text for text in row] for row in rows
    )
    return markdown_table(header, body)


def as_latex(rows: Sequence[Sequence[str]]) -> str:
    """Two columns name a row. A line is ruled wherever the first is filled."""

    def cell(text: str) -> str:
        return (
            rf"\textbf{{{cell(text[1:])}}}" if text.startswith(BOLD) else text.translate(TO_LATEX)
        )

    lines = [("\\hline\n" if row[0] else "") + " & ".join(map(cell, row)) + r" \\" for row in rows]
    columns = "ll" + "c" * (len(rows[0]) - 2)
    return "\n".join([rf"\begin{{tabular}}{{{columns}}}", *lines, r"\hline", "\\end{tabular}\n"])
