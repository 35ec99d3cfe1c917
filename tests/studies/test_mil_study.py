"""The steps of the study `mil`, and the plan that joins them."""

import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from matplotlib.image import imread
from scipy import stats
from workspace import ROOT

from bagwise import BagSearchCV
from bagwise.studies.config import checked_config
from bagwise.studies.errors import StudyError
from bagwise.studies.mil import classic, summaries, synthetic, theorems
from bagwise.studies.mil.plan import MultipleInstanceStudy

RECIPE = {"estimator": "bagwise.SVRSVM", "grid": {"cost": [1, 10]}}
JOB = {"inner_folds": 2, "method": "svr_svm", "recipe": RECIPE}
LABELS = {"svr_svm": "SVR-SVM", "other": "Other"}


def config_with(**changes):
    config = yaml.safe_load((ROOT / "config.yaml").read_text(encoding="utf-8"))
    config["mil"].update(changes)
    return checked_config(config, ROOT / "workflow/schemas/config.schema.yaml")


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
    classic.write_trials([empty], [fox], dataset="fox", repeats=1, folds=2, **JOB)
    trials = [
        {"dataset": "musk1", "method": method, "seed": seed, "accuracy": accuracy, "auc": 1}
        for method, accuracies in {"svr_svm": [0.5, 0.7], "other": [0.8, 0.8]}.items()
        for seed, accuracy in enumerate(accuracies)
    ]
    musk.write_text(json.dumps({"trials": trials}))
    outputs = [tmp_path / name for name in ("trials.csv", "table.csv", "table.md")]
    summaries.write_tables([musk, fox], outputs, labels=LABELS, datasets=["musk1", "fox"])
    assert outputs[0].read_text().startswith("dataset,method,seed,accuracy,auc,cpu_seconds\n")
    text = outputs[2].read_text(encoding="utf-8")
    assert re.search(r"Musk1 +\| 2 +\| 0.600 ± 0.141 +\| \*\*0.800 ± 0.000\*\*", text)
    assert "Fox is left out" in text
    assert "Musk1 is left out" not in text
    summaries.write_tables([fox], outputs, labels=LABELS, datasets=["fox"])
    assert "Fox is left out" in outputs[2].read_text(encoding="utf-8")


def test_a_missing_data_set_is_fetched_again_once_its_file_is_there(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tables = Path("results/data/mil")
    tables.mkdir(parents=True)
    for name, content in {"fox": "", "tiger": "", "elephant": "0,0,1"}.items():
        (tables / f"{name}.csv").write_text(content)
    Path("results/mil").mkdir()
    Path("results/mil/provenance.json").touch()
    Path("fox.mat").touch()
    Path("elephant.mat").touch()
    MultipleInstanceStudy("mil", {**config_with(), "data_dir": "."}).forget_missing()
    assert {path.stem for path in tables.iterdir()} == {"tiger", "elephant"}
    assert not Path("results/mil/provenance.json").exists()


def test_the_sweep_finds_the_witness_rate(tmp_path):
    records = [tmp_path / "3.json", tmp_path / "8.json"]
    for path in records:
        design = {"witnesses": int(path.stem), "runs": 3, "bags": 20, "bag_size": 10}
        synthetic.write_trials([], [path], **design, **JOB)
    outputs = [tmp_path / name for name in ("trials.csv", "witness.md", "witness.png")]
    summaries.write_witness(records, outputs, labels=LABELS)
    trials = pd.read_csv(outputs[0])
    assert trials["rate"].tolist() == [0.3] * 3 + [0.8] * 3
    assert (trials["witness_rate"] - trials["rate"]).abs().max() < 0.15
    assert (trials["best_row_error"] <= trials["row_error"]).all()
    assert imread(outputs[2]).std() > 0.01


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
