"""A study's trials as a table in the paper's layout."""

import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import pandas as pd

from studies.datasets.catalogue import title_of
from studies.summaries.records import markdown_table, spread, summarise, write_csv
from studies.trials.metrics import judged

CELL = ["dataset", "range", "bag_size"]
RANGE_TEXT = {"low": "[0, ½]", "high": "[½, 1]"}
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


def write_tables(
    *,
    trials: Sequence[Path],
    labels: Mapping[str, str],
    ceilings: Sequence[str],
    trials_csv: Path,
    table_csv: Path,
    table_md: Path,
    table_tex: Path,
) -> None:
    """`ceilings` are the methods that see labels. They are never marked as the best."""
    found = judged(trials)
    listed = found[[*CELL, "method", "seed", "auc", "settings", "cpu_seconds"]]
    listed = listed.assign(settings=listed["settings"].map(json.dumps))
    write_csv(listed.round({"cpu_seconds": 3}), trials_csv)
    summary = summarise(found, CELL)
    write_csv(summary, table_csv)
    summary = summary.assign(ranked=~summary["method"].isin(ceilings))
    table_md.write_text(as_markdown(summary, labels), encoding="utf-8")
    table_tex.write_text(as_latex(summary, labels), encoding="utf-8")


def as_markdown(summary: pd.DataFrame, labels: Mapping[str, str]) -> str:
    header, *rows = _layout(summary, labels, str, lambda text: f"**{text}**")
    return markdown_table(header, rows)


def as_latex(summary: pd.DataFrame, labels: Mapping[str, str]) -> str:
    rows = _layout(
        summary, labels, lambda text: text.translate(TO_LATEX), lambda text: rf"\textbf{{{text}}}"
    )
    lines = [("\\hline\n" if row[0] else "") + " & ".join(row) + r" \\" for row in rows]
    columns = "ll" + "c" * (len(rows[0]) - 2)
    return "\n".join([rf"\begin{{tabular}}{{{columns}}}", *lines, r"\hline", "\\end{tabular}\n"])


def block_title(dataset: object, range_name: object) -> str:
    return f"{title_of(dataset)}, {RANGE_TEXT[str(range_name)]}"


def _layout(
    summary: pd.DataFrame,
    labels: Mapping[str, str],
    escape: Callable[[str], str],
    bold: Callable[[str], str],
) -> list[list[str]]:
    """A block for each data set and range, a row a method, a column a bag size."""
    means = summary["mean"].where(summary["ranked"])
    is_best = means == means.groupby([summary[key] for key in CELL]).transform("max")
    texts = map(escape, map(spread, summary["mean"], summary["std"]))
    summary = summary.assign(
        text=[bold(text) if best else text for text, best in zip(texts, is_best, strict=True)]
    )
    rows = [["Data set, shares", "Method", *map(str, summary["bag_size"].unique())]]
    for names, block in summary.groupby(["dataset", "range"], sort=False):
        title = block_title(*names)
        for method, cells in block.groupby("method", sort=False):
            rows.append([escape(title), escape(labels[str(method)]), *cells["text"]])
            title = ""
    return rows
