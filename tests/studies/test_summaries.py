import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy.stats import ttest_rel

from studies.summaries.differences import differences
from studies.summaries.records import summarise
from studies.summaries.roc import draw_curves
from studies.summaries.tables import as_latex, as_markdown
from studies.table_s1 import comparison
from studies.table_s1.tables import CELL, layout

LABELS = {"a": "A_1", "b": "B-∝"}


@pytest.fixture
def summary():
    aucs = {
        (8, "a"): [0.6, 0.8],
        (8, "b"): [0.5, 0.5],
        (32, "a"): [0.7, 0.7],
        (32, "b"): [0.9, 0.8],
    }
    rows = [("adult", "low", *key, auc) for key, values in aucs.items() for auc in values]
    return summarise(pd.DataFrame(rows, columns=[*CELL, "method", "auc"]), CELL)


def test_markdown_has_the_best_mean_in_bold(summary):
    lines = as_markdown(layout(summary, LABELS, ceilings=[])).splitlines()
    header, _, first, second = ([cell.strip() for cell in line.split("|")[1:-1]] for line in lines)
    assert header[2:] == ["8", "32"]
    assert first == ["Adult, [0, ½]", "A_1", "**0.7000 ± 0.1414**", "0.7000 ± 0.0000"]
    assert second == ["", "B-∝", "0.5000 ± 0.0000", "**0.8500 ± 0.0707**"]


def test_a_ceiling_is_never_the_best(summary):
    text = as_markdown(layout(summary, LABELS, ceilings=["b"]))
    assert [line.count("**") for line in text.splitlines()[2:]] == [4, 0]


def test_paired_differences_equal_the_paired_t_test():
    aucs = np.random.default_rng(0).random((2, 6))
    keys = {"dataset": "adult", "range": "low", "bag_size": [8] * 3 + [32] * 3, "seed": range(6)}
    trials = pd.concat(
        pd.DataFrame({**keys, "method": name, "auc": auc})
        for name, auc in zip("ab", aucs, strict=True)
    )
    (row,) = differences(trials, [["b", "a"]], CELL).itertuples()
    assert (row.low, row.high) == pytest.approx(ttest_rel(aucs[1], aucs[0]).confidence_interval())
    assert row.cells_ahead == ((aucs[1] - aucs[0]).reshape(2, 3).sum(axis=1) > 0).sum()


@pytest.mark.parametrize("n_panels", [1, 3, 4, 6])
def test_a_roc_plots_title_and_legend_lie_clear_of_its_panels(n_panels, tmp_path, monkeypatch):
    drawn, save = [], Figure.savefig
    monkeypatch.setattr(Figure, "savefig", lambda *a, **k: (drawn.append(a[0]), save(*a, **k)))
    labels, truth = {name: f"Method {name}" for name in "abcdefgh"}, np.arange(10) % 2
    trials = pd.DataFrame(
        {"panel": panel, "method": method, "labels": truth, "scores": np.arange(10.0)}
        for panel in range(n_panels)
        for method in labels
    )
    draw_curves(trials, [f"{n} bags" for n in trials["panel"]], labels, "Adult", tmp_path / "a.png")
    (figure,) = drawn
    for part in [*figure.texts, *figure.legends]:
        assert not any(part.get_tightbbox().overlaps(axis.get_tightbbox()) for axis in figure.axes)


def test_latex_is_escaped(summary):
    text = as_latex(layout(summary, LABELS, ceilings=[]))
    assert text.isascii()
    assert r"A\_1 & \textbf{0.7000 $\pm$ 0.1414} & 0.7000 $\pm$ 0.0000 \\" in text


def test_z_uses_both_deviations_or_ours_twice():
    keys = {"dataset": "adult", "range": "low", "bag_size": [8, 32, 64], "method": "a"}
    ours = pd.DataFrame({**keys, "mean": 0.8, "std": 0.03, "seeds": 5})
    published = pd.DataFrame({**keys, "mean": 0.7, "std": [0.04, np.nan, 0]})[:2]
    cells = comparison.compare(ours, published)
    expected = [0.1 / (0.05 / 5**0.5), 0.1 / (0.0018 / 5) ** 0.5, np.nan]
    np.testing.assert_allclose(cells["z"], expected)
    assert "0 of 2 cells are within 3" in comparison.as_markdown(cells, LABELS)
