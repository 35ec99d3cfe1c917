"""`fit --label`: a bag is positive if any of its rows is."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from test_commands import output, run

import bagwise
from bagwise.io import table

FIT = "fit rows.csv --bag batch --label failed --out model"
PREDICT = "predict model rows.csv --out out.csv"


@pytest.fixture(autouse=True)
def parts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    place = random.permutation(160)
    batch = place // 8
    faulty = (batch % 2 == 1) & (place % 8 < 3)
    frame = pd.DataFrame(random.normal(size=(160, 2)) + 3 * faulty[:, None], columns=["a", "b"])
    frame = frame.assign(batch=batch, failed=np.where(batch % 2, "yes", "no"))
    frame.to_csv("rows.csv", index=False)
    return frame.assign(faulty=faulty)


def test_rows_and_bags_are_scored(parts, monkeypatch):
    assert "Method: svr_svm, tuned" in run(f"{FIT} --report report.html")
    assert json.loads(run("show model --json"))["quality"]["bag_auc"] > 0.9
    assert "ROC curve of held-out bags" in Path("report.html").read_text("utf-8")
    monkeypatch.setattr(table, "ROWS_IN_A_CHUNK", 30)
    run(PREDICT)
    assert roc_auc_score(parts["faulty"], output()["score"]) > 0.95
    by_bag = bagwise.load("model").bag_decision_function(parts, parts["batch"])
    expected = by_bag[pd.factorize(parts["batch"])[0]]
    np.testing.assert_allclose(output()["bag_score"], expected, atol=1e-6)

    parts.assign(batch=parts["batch"].mask(parts["batch"] == 0)).to_csv("rows.csv", index=False)
    assert "no bag_score" in run(PREDICT)
    assert output()["bag_score"].isna().tolist() == (parts["batch"] == 0).tolist()
    parts[["a", "b"]].to_csv("rows.csv", index=False)
    run(PREDICT)
    assert list(output()) == ["score"]


def test_too_few_bags_get_defaults_and_no_quality(parts):
    parts[parts["batch"] < 3].drop(columns="faulty").to_csv("rows.csv", index=False)
    printed = run(f"{FIT} --report report.html")
    assert "default settings" in printed
    assert "cannot be evaluated" in printed


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (f"{FIT} --method count", "needs --share or --count"),
        (FIT.replace("--label", "--method svr_svm --share"), "needs --label"),
        (f"{FIT} --share a", "one of --share"),
        (f"{FIT} --total a", "cannot be combined with --label"),
    ],
)
def test_options_that_do_not_go_together(command, message):
    assert message in run(command, 2)


def test_a_rare_label_is_spread_over_the_folds(parts):
    rare = parts[(parts["batch"] % 2 == 0) | (parts["batch"] < 4)]  # two positive bags of twelve
    rare.drop(columns="faulty").to_csv("rows.csv", index=False)
    printed = run(FIT)
    assert "only 2 folds" in printed
    assert "svr_svm, tuned" in printed
