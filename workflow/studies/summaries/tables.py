"""A study's main table, as CSV, Markdown and LaTeX."""

import json
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from studies.summaries.labels import as_plain, as_tex
from studies.summaries.records import markdown_table, spread, write_csv

BOLD = "\0"  # starts a cell that is to be bold, until the table's language is known
TIED = "\1"  # the same, for one that a test cannot tell from the best


def write_trials(trials: pd.DataFrame, columns: Sequence[str], path: Path) -> None:
    listed = trials[list(columns)].assign(settings=trials["settings"].map(json.dumps))
    write_csv(listed.round({"cpu_seconds": 3}), path)


def cell_texts(
    summary: pd.DataFrame,
    cell: Sequence[str],
    ceilings: Sequence[str],
    best: str = "max",
    digits: int = 4,
) -> list[str]:
    """Mean ± deviation, with the best of each cell marked. A ceiling is never the best."""
    means = summary["mean"].mask(summary["method"].isin(ceilings))
    is_best = means == means.groupby([summary[key] for key in cell]).transform(best)
    texts = [spread(*own, digits) for own in zip(summary["mean"], summary["std"], strict=True)]
    return [BOLD + text if marked else text for marked, text in zip(is_best, texts, strict=True)]


def as_markdown(rows: Sequence[Sequence[str]]) -> str:
    def cell(text: str) -> str:
        if text.startswith(BOLD):
            return f"**{text[1:]}**"
        return f"{text[1:]} †" if text.startswith(TIED) else as_plain(text)

    header, *body = ([cell(text) for text in row] for row in rows)
    return markdown_table(header, body)


def as_latex(rows: Sequence[Sequence[str]], *, booktabs: bool = False, align: str = "c") -> str:
    """Two columns name a row. A line is ruled wherever the first is filled."""

    def cell(text: str) -> str:
        if text.startswith(BOLD):
            return rf"\textbf{{{as_tex(text[1:])}}}"
        return rf"\underline{{{as_tex(text[1:])}}}" if text.startswith(TIED) else as_tex(text)

    def line(row: Sequence[str]) -> str:
        text = " & ".join(map(cell, row)) + r" \\"
        return "{}" + text if text.startswith(("[", "*")) else text  # or a rule would read it

    rules = (r"\toprule", r"\midrule", r"\bottomrule")
    top, middle, bottom = rules if booktabs else [r"\hline"] * 3
    header, *body = rows
    lines = [rf"\begin{{tabular}}{{ll{align * (len(header) - 2)}}}", top, line(header)]
    for row in body:
        lines += [middle, line(row)] if row[0] else [line(row)]
    return "\n".join([*lines, bottom, "\\end{tabular}\n"])
