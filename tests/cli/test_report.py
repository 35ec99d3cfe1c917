"""The page of `fit --report`, and its partial dependence."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import bagwise
from bagwise.cli import demo, effects, report
from bagwise.cli.app import app

EVERYONE = demo.residents().groupby("district").head(10)
FIT = "fit rows.csv --bag district --share share --out model --report page.html"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def fit(shares, learner="--learner linear"):
    EVERYONE[["district", "age", "housing"]].assign(share=shares).to_csv("rows.csv", index=False)
    return CliRunner().invoke(app, f"{FIT} {learner}".split())


def test_effects_are_those_of_an_additive_score():
    frame = pd.DataFrame({"idle": [0, 1] * 2, "kind": [*"aaab"], "size": [1.0, 2, 2, 3]})

    def score(rows):
        return (8 * (rows["kind"] == "b") - rows["size"]).to_numpy()[:, None]

    kind, size, idle = effects.column_effects(score, frame, list(frame))
    assert kind.changes == [("a", [pytest.approx(-2)]), ("b", [pytest.approx(6)])]
    assert [change for _, (change,) in size.changes] == pytest.approx([1, 0, -1])
    assert (kind.effect, size.effect, idle.effect) == pytest.approx((8 * 6 / 16, 12 / 16, 0))


def test_more_columns_need_no_more_rows_to_be_scored():
    def n_scored(n_columns):
        frame = pd.DataFrame(np.random.default_rng(0).choice([*"abcde"], (50, n_columns)))
        sizes = []
        effects.column_effects(
            lambda rows: sizes.append(len(rows)) or np.zeros((len(rows), 1)), frame, list(frame)
        )
        return sum(sizes)

    assert n_scored(30) <= n_scored(3)


def test_the_page_leads_with_the_columns_and_ends_with_the_checks():
    fit(EVERYONE.groupby("district")["signed_up"].transform("mean"))
    page = Path("page.html").read_text("utf-8")
    first, *_, tuning, last = re.findall("<h2.*?>(.*?)</h2>", page)
    assert (first, tuning) == ("The effect of each column", "Tuning")
    assert page.index("No AUC") > page.index(last)
    changes = dict(re.findall(r'<td><bdi>([^<]*)</bdi></td><td class="number">([^<]*)', page))
    ages = [float(change) for value, change in changes.items() if value.isdigit()]
    assert ages[0] > 0 > ages[-1]  # as the demo is made
    assert float(changes["owns"]) > 0 > float(changes["rents"])
    assert "worse than a constant" not in page


def test_a_model_that_has_learnt_nothing_says_so_first():
    shares = np.resize([0.3, 0.5], demo.N_DISTRICTS).repeat(10)
    fit(shares, "--method invcal")
    page = Path("page.html").read_text("utf-8")
    assert page.index("worse than a constant") < page.index("<h2")
    assert "estimated AUC" not in page


def test_the_model_outlives_a_report_that_is_stopped(monkeypatch):
    def stop(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(report, "column_effects", stop)
    assert fit(EVERYONE.groupby("district")["signed_up"].transform("mean")).exit_code
    assert bagwise.load("model").learner == "linear"
    assert not Path("page.html").exists()
