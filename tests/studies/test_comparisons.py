"""A configured study's metrics, ranks and tests, against counts made by hand."""

import re
from itertools import product

import numpy as np
import pandas as pd
import pytest

from studies.configured import ranks
from studies.configured.published import write_comparison
from studies.configured.results import write_differences
from studies.trials.metrics import METRICS

# Eight data sets and three methods, with no two gaps alike.
MEANS = pd.DataFrame(
    np.random.default_rng(0).normal([0.9, 0.7, 0.68], 0.03, (8, 3)), columns=list("abc")
).round(5)


def test_each_metric_on_five_rows():
    p = np.array([0.9, 0.6, 0.4, 0.4, 0.2])
    labels = np.array([True, False, True, False, False])
    trial = {"labels": labels, "scores": p - 0.5, "probabilities": p, "share": 0.6}
    assert {name: metric(trial) for name, metric in METRICS.items()} == pytest.approx(
        {
            "auc": 4.5 / 6,
            "accuracy": 3 / 5,
            "balanced_accuracy": (1 / 2 + 2 / 3) / 2,
            "f1": 2 * 1 / (2 + 2),
            "log_loss": -np.log(0.9 * 0.4 * 0.4 * 0.6 * 0.8) / 5,
            "f1_at_share": 2 * 1.5 / (3 + 2),  # the third place goes to either of two rows
        }
    )


def test_the_tests_equal_their_definitions():
    def signed_rank(gaps):
        """Exactly, over all signs."""
        places = gaps.abs().rank().to_numpy()
        sums = np.array(list(product([-1, 1], repeat=8))) @ places
        return np.mean(np.abs(sums) >= abs(np.sign(gaps) @ places))

    overall, by_pair = ranks.significance(MEANS)
    statistic = 12 * 8 / (3 * 4) * ((MEANS.rank(axis=1).mean() - 2) ** 2).sum()
    assert overall == pytest.approx(np.exp(-statistic / 2))  # χ² with two degrees of freedom
    raw = sorted((signed_rank(MEANS[a] - MEANS[b]), a, b) for a, b in ["ab", "ac", "bc"])
    holm = np.maximum.accumulate([p * (3 - place) for place, (p, *_) in enumerate(raw)]).clip(max=1)
    assert [by_pair.loc[b, a] for _, a, b in raw] == pytest.approx(holm)


@pytest.fixture
def trials_csv(tmp_path):
    """Two seeds around each mean, and a ceiling that has no log loss."""
    means = MEANS.assign(top=1.0).melt(var_name="method", value_name="auc", ignore_index=False)
    means = means.reset_index(names="dataset").assign(design="NA")
    trials = pd.concat(means.assign(seed=s, auc=means["auc"] + s / 50 - 0.01) for s in (0, 1))
    trials["log_loss"] = (1 - trials["auc"]).mask(trials["method"] == "top")
    trials.to_csv(tmp_path / "trials.csv", index=False)
    return tmp_path / "trials.csv"


@pytest.mark.parametrize("metric", ["auc", "log_loss"])
def test_the_best_ranks_first_and_a_bar_joins_what_does_not_differ(metric, trials_csv, monkeypatch):
    figures = []
    monkeypatch.setattr(ranks, "save", lambda figure, *_: figures.append(figure))
    files = {name: trials_csv.with_name(name) for name in ("ranks_csv", "ranks_md", "plot")}
    labels = {name: name.upper() for name in [*MEANS, "top"]}
    ranks.write_ranks(
        trials_csv=trials_csv, labels=labels, ceilings=["top"], metric=metric, **files
    )
    wins = (MEANS["b"] > MEANS["c"]).mean()
    found = pd.read_csv(files["ranks_csv"], index_col="method")["mean_rank"]
    assert found.to_dict() == {"a": 1, "b": 3 - wins, "c": 2 + wins}
    assert re.search(r"\| B .*\| 0.023 ", files["ranks_md"].read_text())  # 3 × 2 / 2⁸
    level = [line for line in figures[0].axes[0].lines if len(set(line.get_ydata())) == 1]
    assert [set(line.get_xdata()) for line in level] == [{found["b"], found["c"]}]


def test_differences_are_for_each_data_set(trials_csv):
    path = trials_csv.with_name("differences.csv")
    write_differences(
        trials_csv=trials_csv, pairs=[["b", "c"]], metric="log_loss", differences_csv=path
    )
    found = pd.read_csv(path)
    np.testing.assert_allclose(found["difference"], MEANS["c"] - MEANS["b"], atol=1e-6)
    assert found["cells_ahead"].tolist() == (MEANS["b"] > MEANS["c"]).tolist()


def test_the_published_figures_are_means_over_tunings_and_the_best_in_hindsight(tmp_path):
    files = {
        n: tmp_path / n for n in ("trials_csv", "published", "comparison_csv", "comparison_md")
    }
    files["trials_csv"].write_text("dataset,design,method,seed,f1\nd,x,own,0,0.5\nd,x,own,1,0.7\n")
    files["published"].write_text("bags,method,f1\nx,mm,0.1\nx,mm,0.5\nx,lmm,0.4\nnot run,mm,0.9\n")
    write_comparison(labels={"own": "Own"}, **files)
    found = pd.read_csv(files["comparison_csv"], index_col="method")["f1"].to_dict()
    assert found == {"own": 0.6, "published mm": 0.3, "published lmm": 0.4, "best published": 0.5}
