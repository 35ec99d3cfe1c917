"""The steps of the study `mil`, and the plan that joins them."""

import json
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import yaml
from matplotlib.image import imread
from scipy import stats
from workspace import ROOT, Workspace

from bagwise import BagSearchCV
from studies.config import checked_config
from studies.errors import StudyError
from studies.mil import classic, summaries, synthetic, theorems

RECIPE = {"estimator": "bagwise.SVRSVM", "grid": {"cost": [1, 10]}}
JOB = {"inner_folds": 2, "method": "svr_svm", "recipe": RECIPE}
LABELS = {"svr_svm": "SVR-SVM", "other": "Other"}


def config_with(**changes):
    config = yaml.safe_load((ROOT / "config.yaml").read_text(encoding="utf-8"))
    config["mil"].update(changes)
    return checked_config(config)


def test_each_bag_is_tested_once_by_a_model_that_never_met_it(monkeypatch):
    seen, fit = [], BagSearchCV.fit
    monkeypatch.setattr(
        BagSearchCV, "fit", lambda *given: seen.append(set(given[3])) or fit(*given)
    )
    drawn = synthetic.draw(12, 5, 3, np.random.default_rng(0))
    result = classic.cross_validate(RECIPE, drawn.X, drawn.y, drawn.bags, 3, 2, seed=0)
    assert sorted(bag for train in seen for bag in set(range(24)) - train) == list(range(24))
    assert result["accuracy"] > 0.9
    assert result["auc"] > 0.95


def test_the_table_marks_the_winner_and_says_what_is_missing(tmp_path):
    empty, fox, musk = (tmp_path / name for name in ("fox.csv", "fox.json", "musk.json"))
    empty.touch()
    classic.write_trials(table=empty, record=fox, dataset="fox", repeats=1, folds=2, **JOB)
    trials = [
        {"dataset": "musk1", "method": method, "seed": seed, "accuracy": accuracy, "auc": 1}
        for method, accuracies in {"svr_svm": [0.5, 0.7], "other": [0.8, 0.8]}.items()
        for seed, accuracy in enumerate(accuracies)
    ]
    musk.write_text(json.dumps({"trials": trials}))
    outputs = {name: tmp_path / name for name in ("trials_csv", "table_csv", "table_md")}
    summaries.write_tables(records=[musk, fox], **outputs, labels=LABELS, datasets=["musk1", "fox"])
    assert (
        outputs["trials_csv"]
        .read_text()
        .startswith("dataset,method,seed,accuracy,auc,cpu_seconds\n")
    )
    text = outputs["table_md"].read_text(encoding="utf-8")
    assert re.search(r"Musk1 +\| 2 +\| 0.600 ± 0.141 +\| \*\*0.800 ± 0.000\*\*", text)
    assert "Fox is left out" in text
    assert "Musk1 is left out" not in text
    summaries.write_tables(records=[fox], **outputs, labels=LABELS, datasets=["fox"])
    assert "Fox is left out" in outputs["table_md"].read_text(encoding="utf-8")


def test_a_missing_data_set_is_fetched_again_once_its_file_is_there(tmp_path):
    workspace = Workspace(tmp_path, {"sources": ["folder"]})
    workspace.environment |= {"BAGWISE_SOURCES": "folder", "BAGWISE_DATA_DIR": "."}
    table = "results/data/mil/fox.csv"
    workspace.run(table, "--cores", "1")
    finished = tmp_path / "results/mil/provenance.json"
    finished.parent.mkdir()
    finished.touch()
    (tmp_path / "fox.mat").touch()
    assert "rule mil_fetch" in workspace.run(table, "--dry-run")
    assert finished.exists()  # a dry run changes nothing
    assert (tmp_path / table).exists()


def test_the_sweep_finds_the_witness_rate(tmp_path):
    records = [tmp_path / "3.json", tmp_path / "8.json"]
    for path in records:
        design = {"witnesses": int(path.stem), "runs": 3, "bags": 20, "bag_size": 10}
        synthetic.write_trials(record=path, **design, **JOB)
    outputs = {name: tmp_path / f"{name}.png" for name in ("trials_csv", "table_md", "plot")}
    summaries.write_witness(records=records, **outputs, labels=LABELS)
    trials = pd.read_csv(outputs["trials_csv"])
    assert trials["rate"].tolist() == [0.3] * 3 + [0.8] * 3
    assert (trials["witness_rate"] - trials["rate"]).abs().max() < 0.15
    assert (trials["best_row_error"] <= trials["row_error"]).all()
    assert imread(outputs["plot"]).std() > 0.01


def test_the_best_threshold_is_that_of_brute_force():
    random = np.random.default_rng(0)
    labels = random.random(60) < 0.3
    scores = (random.normal(size=60) + labels).round(1)
    threshold, error = synthetic.best_threshold(labels, scores)
    errors = {t: np.mean((scores >= t) != labels) for t in [*scores, np.inf]}
    assert error == pytest.approx(min(errors.values())) == errors[threshold]


@pytest.mark.parametrize("beta", theorems.BETAS)
def test_theorem_1_holds_in_its_worst_case(beta):
    sums = theorems.simulate_sums(beta, 0.05)
    mean = stats.beta(1, beta, scale=0.5).expect(lambda eta: eta / (1 - eta))
    np.testing.assert_allclose(sums["mean"], mean * sums["size"], rtol=0.03)
    assert (sums["quantile"] < sums["bound"]).all()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"datasets": ["musk"]}, "unknown data set 'musk'. Did you mean"),
        ({"repeats": {"musk1": 1}}, "no entry for 'musk2'"),
        ({"methods": ["lmmcm"]}, "'lmmcm' does not learn from the bags' labels"),
        ({"folds": 40}, "mil.folds: at most 39"),
        ({"inner_folds": 21}, "too few for 21 inner folds"),
    ],
)
def test_a_bad_block_names_its_cause(changes, message):
    with pytest.raises(StudyError, match=message):
        config_with(**changes)


def test_the_workflow_plans_every_job(tmp_path):
    command = [sys.executable, "-m", "snakemake", "mil", "--dry-run", "--directory", tmp_path]
    options = ["--snakefile", ROOT / "Snakefile", "--configfile", ROOT / "config.yaml"]
    output = subprocess.check_output([*command, *options], text=True, stderr=subprocess.STDOUT)
    jobs = dict(re.findall(r"^(mil_\w+) +(\d+)$", output, re.M))
    assert (jobs["mil_fetch"], jobs["mil_classic"], jobs["mil_synthetic"]) == ("5", "15", "20")
