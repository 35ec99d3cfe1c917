"""A configured study's tables: their layout, their marks and their labels."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_rel

from studies.configured.layout import Layout, ties
from studies.summaries.labels import as_plain, as_tex

NAMES = {
    "dataset": {"d": "D", "e": "[E]"},
    "design": {"x": "X", "y": "Y"},
    "method": {"a": "A", "b": "B", "c": "C", "top": "Top"},
}
# `b` is behind `a` by a gap that varies, and `c` by a smaller one that does not.
VALUES = {"a": [0.8, 0.9], "b": [0.8, 0.7], "c": [0.79, 0.89], "top": [1.0, 1.0]}
TRIALS = pd.DataFrame(
    [(*key, VALUES[key[2]][key[3]]) for key in product(*NAMES.values(), (0, 1))],
    columns=[*NAMES, "seed", "accuracy"],
)


def written(folder, trials=TRIALS, metric="accuracy", **options):
    md, tex = folder / "table.md", folder / "table.tex"
    Layout(NAMES, ["top"], **options).write_metric(trials, metric, md, tex)
    lines = [line for line in md.read_text(encoding="utf-8").splitlines() if line.startswith("| ")]
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines], tex.read_text()


@pytest.mark.parametrize(
    ("columns", "header", "n_rows"),
    [
        ("method", ["Data set", "Design", "A", "B", "C", "Top"], 5),
        ("design", ["Data set", "Method", "X", "Y"], 8),
        ("dataset", ["Design", "Method", "D", "[E]"], 8),
    ],
)
def test_any_of_the_three_runs_along_the_columns(columns, header, n_rows, tmp_path):
    (found, *body), _ = written(tmp_path, columns=columns)
    assert (found, len(body)) == (header, n_rows)


def test_the_best_is_bold_a_tie_is_marked_and_a_ceiling_is_neither(tmp_path):
    rows, tex = written(tmp_path, percent=True)
    assert rows[1] == ["D", "X", "**85.0 ± 7.1**", "75.0 ± 7.1 †", "84.0 ± 7.1", "100.0 ± 0.0"]
    assert rows[-1] == ["Mean accuracy", "", "**85.0**", "75.0 †", "84.0", "100.0"]
    assert (
        "\\midrule\n{}[E] & X & " + r"\textbf{85.0 $\pm$ 7.1} & \underline{75.0 $\pm$ 7.1}" in tex
    )


def test_a_plain_table_needs_no_package(tmp_path):
    rows, tex = written(tmp_path, booktabs=False, marks=False, digits=2)
    assert rows[1][2:4] == ["**0.85 ± 0.07**", "0.75 ± 0.07"]
    assert (tex.count(r"\hline"), tex.count("rule")) == (5, 0)


def test_a_log_loss_is_no_percentage_and_may_be_missing(tmp_path):
    trials = TRIALS.assign(log_loss=TRIALS["accuracy"].mask(TRIALS["method"] == "a"))
    rows, _ = written(tmp_path, trials, "log_loss", percent=True)
    assert rows[1][2:5] == ["", "**0.7500 ± 0.0707**", "0.8400 ± 0.0707 †"]


def test_one_seed_allows_no_test(tmp_path):
    rows, tex = written(tmp_path, TRIALS.query("seed == 1"), percent=True, digits=0)
    assert rows[1][2:] == ["**90**", "70", "89", "100"]
    assert "allows no test" in tex


def test_ties_are_those_of_scipys_paired_test():
    values = np.random.default_rng(0).normal(size=(30, 5)) + np.linspace(3, 0, 30)[:, None]
    trials = pd.DataFrame(values).melt(var_name="seed", value_name="auc", ignore_index=False)
    trials = trials.reset_index(names="method").assign(dataset="d", design="x")
    best = values.mean(axis=1).argmax()
    others = [method for method in range(30) if method != best]
    expected = {m for m in others if ttest_rel(values[best], values[m]).pvalue > 0.05}
    assert {method for *_, method in ties(trials, "auc")} == expected
    assert 3 < len(expected) < 26


@pytest.mark.parametrize(
    ("label", "tex", "plain"),
    [
        ("top_5 & 10%", r"top\_5 \& 10\%", None),
        ("$5 to $10", r"\$5 to \$10", None),
        ("α < 1", r"$\alpha$ $<$ 1", None),
        (r"$\lambda = 1$", None, "λ = 1"),
        ("$k$-means", None, "k-means"),
        (r"\textsc{Dllp}~\citep[p.~2]{a_b}", None, "Dllp"),
        (r"$\bm{x}$, 5\%", None, "x, 5%"),
        (r"\emph{∝SVM} 5%", r"\emph{\ensuremath{\propto}SVM} 5\%", "∝SVM 5%"),
    ],
)
def test_a_label_is_latex_only_if_it_has_a_command_or_a_formula(label, tex, plain):
    assert (as_tex(label), as_plain(label)) == (tex or label, plain or label)
