"""A configured study of ten classes: the example of docs/guides/own-study.md, step by step."""

import json
import re
import shutil
import subprocess
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from clinic import PAGE
from scipy.stats import beta, kstest
from sklearn import metrics
from sklearn.datasets import load_digits
from sklearn.linear_model import Ridge
from sklearn.svm import SVC
from snakemake.utils import update_config
from workspace import ROOT, Workspace

from studies.config import checked_config
from studies.configured.check import write_check
from studies.datasets.canonical import Table, read_table
from studies.datasets.catalogue import datasets_in
from studies.datasets.fetch import write_table
from studies.errors import StudyError
from studies.registry import studies_in
from studies.trials.designs import draw
from studies.trials.metrics import METRICS, judged
from studies.trials.plan import Cell
from studies.trials.run import write_trials

EXAMPLE = re.findall(r"```yaml\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.S)[1]
TABLE_S1 = yaml.safe_load((ROOT / "config.yaml").read_bytes())["table_s1"]
DIGITS = load_digits(as_frame=True).frame
TABLE = Path("results/digits.csv")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("BAGWISE_DATA_DIR", "data")
    monkeypatch.setenv("BAGWISE_SOURCES", "folder")
    DIGITS.to_csv("digits.csv", index=False)
    TABLE.parent.mkdir()


def checked(override="{}"):
    config = {"table_s1": {**TABLE_S1, "methods": ["ours"]}, **yaml.safe_load(EXAMPLE)}
    update_config(config, yaml.safe_load(override))
    study = studies_in(config := checked_config(config))["paper"]
    files = {"file": Path("digits.csv"), "table": TABLE, "record": TABLE.with_suffix(".json")}
    write_table(dataset=datasets_in(config)["digits"], **files)
    write_check(tables=[TABLE], record=Path("check.json"), **study.check_settings())
    return study


def drawn(design, labels, columns=None, name="a design", **options):
    classes = [str(label) for label in range(labels.max() + 1)]
    table = Table(np.full(len(labels), "all"), labels, pd.DataFrame(columns), [], classes)
    return draw(Cell("data", name, design, 2, **options), 0, table)


@pytest.mark.parametrize(("n_classes", "parameter"), [(2, 1.0), (5, 0.5), (5, 20)])
def test_dirichlet_shares_have_its_marginals(n_classes, parameter):
    labels = np.arange(800_000) % n_classes
    trial = drawn({"dirichlet": parameter, "bags": 200, "size": 2000}, labels)
    assert len({*trial.rows} - {*trial.test_rows}) == 400_000
    last = trial.shares[::2000].reshape(200, -1)[:, -1]
    np.testing.assert_allclose(last, (labels[trial.rows] == n_classes - 1).reshape(200, -1).mean(1))
    assert kstest(last, beta(parameter, (n_classes - 1) * parameter).cdf).pvalue > 0.01
    halves = labels[trial.rows].reshape(200, 2, -1).mean(axis=(0, 2))
    assert halves[0] == pytest.approx(halves[1], abs=0.02)  # a row's place tells nothing


@pytest.mark.parametrize("kind", [float, str])
def test_sorted_rows_are_cut_into_bags_of_one_size(kind):
    labels, day = np.arange(500) // 100, np.arange(500) * 7 % 50
    columns = {"site": np.where(day % 2, "b", "a"), "day": day.astype(kind)}
    trial = drawn({"group_by": ["site", "day"], "size": 64}, labels, columns)
    assert np.bincount(trial.bags).tolist() == [64] * 6 + [16]
    keys = list(zip(columns["site"][trial.rows], day[trial.rows], strict=True))
    assert keys == sorted(keys)
    is_tie = np.diff(day[trial.rows]) == 0
    assert (np.diff(trial.rows)[is_tie] < 0).mean() > 0.3  # not in the file's order of labels


@pytest.mark.parametrize(("split", "is_same"), [("common", True), ("drawn", False)])
def test_only_a_common_split_gives_all_designs_the_same_test_rows(split, is_same):
    labels = np.arange(500) % 3
    first, second = (drawn({"random": n}, labels, name=str(n), split=split) for n in (8, 16))
    assert np.array_equal(first.test_rows, second.test_rows) == is_same


def test_labels_change_no_trial():
    renamed = "{datasets: {digits: {title: D}}, designs: {bags_8: {label: 8}}}"
    assert list(checked().jobs()) == list(checked(renamed).jobs())


def test_the_metrics_of_three_classes():
    p = np.array([[6, 3, 1], [2, 5, 3], [1, 7, 2], [3, 4, 3], [1, 1, 8]]) / 10
    labels = np.array([0, 0, 1, 2, 2])  # and the predictions are 0, 1, 1, 1, 2
    trial = {"labels": labels, "scores": p, "probabilities": p}
    expected = {
        "auc": metrics.roc_auc_score(labels, p, multi_class="ovr"),
        "accuracy": 3 / 5,
        "balanced_accuracy": (1 / 2 + 1 + 1 / 2) / 3,
        "f1": (2 / 3 + 1 / 2 + 2 / 3) / 3,
        "log_loss": -np.log(0.6 * 0.2 * 0.7 * 0.3 * 0.8) / 5,
    }
    assert {name: METRICS[name](trial) for name in expected} == pytest.approx(expected)


class Regression:
    def __init__(self, alpha=1.0):
        self.alpha = alpha

    def fit(self, X, y, bags):
        self.model = Ridge(self.alpha).fit(X, y)

    def decision_function(self, X):
        return self.model.predict(X)


class OneScore(Regression):
    def decision_function(self, X):
        return X[:, 0]


class NoProbabilities(Regression):
    def predict_proba(self, X):
        return np.full((len(X), 10), 0.5)


def fitted(recipe):
    job = next(checked().jobs())
    files = {"table": TABLE, "record": Path("trial.json"), "scores": Path("trial.npz")}
    write_trials(cell=asdict(job.cell), seeds=[0], method="own", recipe=recipe, **files)
    table = read_table(TABLE, multi_class=True)
    return draw(job.cell, 0, table), table.one_hot(), judged([files["record"]]).iloc[0]


def test_a_plain_class_gets_a_column_for_each_class_and_is_tuned():
    trial, X, found = fitted({"estimator": f"{__name__}.Regression", "grid": {"alpha": [1e12, 1]}})
    shares = pd.get_dummies(DIGITS["target"][trial.rows]).groupby(trial.bags).transform("mean")
    assert found["settings"] == {"alpha": 1}
    expected = Ridge().fit(X[trial.rows], shares).predict(X[trial.test_rows])
    np.testing.assert_allclose(found["scores"], expected, atol=1e-9)
    assert found["labels"].tolist() == DIGITS["target"][trial.test_rows].tolist()


def test_an_ordinary_classifier_gets_labels_as_a_ceiling():
    trial, X, found = fitted({"estimator": "sklearn.svm.SVC", "target": "row_labels"})
    alone = SVC().fit(X[trial.rows], DIGITS["target"][trial.rows])
    np.testing.assert_allclose(found["scores"], alone.decision_function(X[trial.test_rows]))


@pytest.mark.parametrize(
    ("kind", "message"),
    [(OneScore, "a column for each of the 10 classes"), (NoProbabilities, "do not add up to 1")],
)
def test_scores_that_are_not_of_each_class_are_refused(kind, message):
    with pytest.raises(StudyError, match=message):
        fitted({"estimator": f"{__name__}.{kind.__name__}"})


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("methods: {dllp: {estimator: bagwise.MeanMap}}", r"10 classes.*'dllp' \(bagwise.MeanMap"),
        ("methods: {dllp: {criterion: corrected_risk}}", "only two: .*criterion corrected_risk"),
        ("studies: {paper: {more_metrics: [f1_at_share]}}", "only two: the metric f1_at_share"),
        ("studies: {paper: {test_fraction: 0.003}}", r"the test rows lack a class, '\d'"),
        ("studies: {paper: {table: {colums: design}}}", "Did you mean 'columns'"),
        ("designs: {skewed: {size: 64}}", "need about 192 rows of each class"),
        ("designs: {skewed: {dirichlet: 0}}", "designs.skewed.dirichlet"),
        ("designs: {bags_8: {size: 8}}", "`size` needs `shares`, `dirichlet` or `group_by`"),
        ("designs: {bags_8: {label: $n = 32$}}", "two designs have the label"),
        (
            "{designs: {a: {shares: [0, 1], bags: 9}}, studies: {paper: {designs: [a]}}}",
            "`shares` takes two. Use `dirichlet`",
        ),
        (
            "{designs: {a: {group_by: [x], size: [2, 9]}}, studies: {paper: {designs: [a]}}}",
            "give one number",
        ),
    ],
)
def test_a_mistake_is_named_before_any_fit(override, message):
    with pytest.raises(StudyError, match=message):
        checked(override)


@pytest.mark.parametrize(
    ("classes", "message"),
    [
        (np.array(["cat", "Cat", "dog"])[DIGITS["target"] % 3], "'Cat', 'cat'. Spell them alike"),
        (np.arange(len(DIGITS)) / 8, "1,797 classes, and only one row of"),
    ],
)
def test_what_is_unlikely_to_be_classes_is_refused(classes, message):
    DIGITS.assign(target=classes).to_csv("digits.csv", index=False)
    with pytest.raises(StudyError, match=message):
        checked()


def test_a_study_of_two_classes_refuses_more():
    checked()
    with pytest.raises(StudyError, match="digits has 10 classes, and this study takes two"):
        read_table(TABLE)


def test_the_example_goes_from_one_file_to_its_tables(tmp_path):
    config = yaml.safe_load(EXAMPLE)
    config["studies"]["paper"] |= {"designs": ["bags_8", "bags_32"], "seeds": [0, 1]}
    config["studies"]["paper"]["methods"].remove("ours")  # which takes long to compile
    Workspace(tmp_path, config).run("paper", "--cores", "2")
    results = Path("results/paper")
    means = pd.read_csv(results / "trials.csv").groupby(["method", "design"])["accuracy"].mean()
    assert means.min() > 0.9
    table = (results / "table.tex").read_text()
    assert r"Data set & Method & $n = 8$ & $n = 32$ \\" in table
    assert rf"Digits & DLLP & \textbf{{{100 * means['dllp', 'bags_8']:.1f} $\pm$" in table
    provenance = json.loads((results / "provenance.json").read_text())
    assert list(provenance["own_methods"]) == ["ceiling"]
    assert {"time.tex", "bag_size.png"} < set(provenance["files"])
    if shutil.which("pdflatex"):
        body = r"\input{results/paper/table.tex}\input{results/paper/time.tex}"
        start = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
        Path("paper.tex").write_text(start + body + r"\end{document}")
        subprocess.run(["pdflatex", "-interaction=nonstopmode", "paper.tex"], check=True)
