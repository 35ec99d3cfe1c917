"""The commands, as a user runs them."""

import csv
import json
import os
import re
import shlex
import signal
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import make_bags
from sklearn.metrics import roc_auc_score
from typer.testing import CliRunner

import bagwise
from bagwise.cli import methods
from bagwise.cli.app import app
from bagwise.io import features, table

FIT = "fit rows.csv --bag group --shares counts.csv --count yes --out model"
PREDICT = "predict model rows.csv --out out.csv"
DATA = make_bags([20] * 11 + [1], columns=2)


def run(command, status=0):
    result = CliRunner().invoke(app, shlex.split(command), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def output():
    return pd.read_csv("out.csv")


@pytest.fixture(autouse=True)
def rows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = pd.DataFrame(
        {
            "id": [f"{number:04}" for number in range(len(DATA.y))],
            "group": DATA.bags + 1,
            "pay": (DATA.X[:, 0] * 1000).round(2),
            "kind": np.where(DATA.X[:, 1] > 0.7, "höher", "lower"),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(len(DATA.y)) % 40, "D"),
            "constant": "same",
        }
    )
    frame.loc[::9, "pay"] = np.nan
    frame.to_csv("rows.csv", index=False)
    counts = pd.Series(DATA.labels, name="yes").groupby(frame["group"]).sum()
    counts.to_csv("counts.csv")
    return frame


def test_the_demo_replaces_no_file_of_the_users():
    Path("people.csv").write_text("mine")
    assert "people.csv already exists" in run("demo .", 2)
    assert Path("people.csv").read_text() == "mine"


@pytest.mark.parametrize("method", ["count", "lmmcm", "network", "invcal", "alter_svm"])
def test_every_method_fits_reports_and_predicts(method):
    printed = run(f"{FIT} --method {method} --report report.html")
    assert "221 rows in 12 bags" in printed
    assert re.search(r"pay +number.*25 missing\n +kind +category, 2 values\n +day +date", printed)
    assert re.search(r"id +it is a running number.*\n +constant +it has the same value", printed)
    assert "Warning: Column 'id' is left out" in printed
    assert run("show model").strip() in printed
    assert json.loads(run("show model --json"))["method"] == method
    assert Path("report.html").read_text("utf-8").count("<img") >= 2
    run(PREDICT)
    assert list(output()) == ["probability" if method == "count" else "score"]
    assert roc_auc_score(DATA.labels, output().iloc[:, 0]) > 0.7


def test_the_command_gives_what_python_gives(rows):
    run(f"{FIT} --seed 3")
    run(PREDICT)
    frame = rows.drop(columns=["id", "group"])
    model = bagwise.CountLikelihood(random_state=3).fit(frame, DATA.y, bags=DATA.bags)
    np.testing.assert_allclose(output()["probability"], model.predict_proba(frame)[:, 1], atol=1e-9)
    bagwise.save(model, "model")
    expected = output()
    run(PREDICT)
    np.testing.assert_allclose(output(), expected, atol=1e-9)
    assert "saved from Python" in run("show model")


def test_files_as_people_save_them_give_the_clean_result(rows):
    run(FIT)
    run(PREDICT)
    expected = output()
    text = rows.rename(columns=str.upper).to_csv(
        sep=";", decimal=",", na_rep="?", date_format="%d.%m.%Y", index=False, lineterminator="\r\n"
    )
    Path("rows.csv").write_bytes(f"Export\r\n\r\n{text}".encode("cp1252"))
    shares = (
        pd.Series(DATA.y * 100, name="Share").groupby(rows["group"].map("{:03}".format)).first()
    )
    shares[::-1].to_excel("shares.xlsx", startrow=2, startcol=1)
    printed = run("fit rows.csv --bag group --shares shares.xlsx --share share --out model")
    assert "scale of 0 to 100" in printed
    run(PREDICT)
    np.testing.assert_allclose(output(), expected, atol=1e-6)


@pytest.mark.parametrize("method", ["count", "invcal"])
@pytest.mark.parametrize(("n_bags", "message"), [(3, "default settings"), (4, "allow only")])
def test_few_bags_get_fewer_folds_or_defaults(rows, method, n_bags, message):
    rows.assign(share=DATA.y)[rows["group"] <= n_bags].to_csv("rows.csv", index=False)
    options = f"--method {method} --report report.html"
    assert message in run(f"fit rows.csv --bag group --share share --out model {options}")


def test_many_rows_get_the_low_rank_form_or_a_refusal(monkeypatch):
    for name, value in {"MOST_DENSE_ROWS": 100, "MOST_ROWS": 100, "RANK": 30}.items():
        monkeypatch.setattr(methods, name, value)
    assert "low-rank form" in run(f"{FIT} --method lmmcm")
    assert len(bagwise.load("model").best_estimator_.centres_) == 30
    assert "at most 100 rows, not 221" in run(f"{FIT} --method alter_svm", 2)


def test_a_sampled_bag_gets_no_probability_given_its_share(rows):
    counts = pd.read_csv("counts.csv").assign(size=np.bincount(DATA.bags))
    counts.loc[0, ["yes", "size"]] *= 10
    counts.to_csv("counts.csv", index=False)
    assert "a sample of their groups" in " ".join(run(f"{FIT} --total size").split())
    run(f"{PREDICT} --shares counts.csv")
    given = output()["probability_given_share"]
    assert given.isna().tolist() == (DATA.bags == 0).tolist()
    means = given.groupby(DATA.bags).transform("mean")
    np.testing.assert_allclose(means.dropna(), DATA.y[DATA.bags > 0], atol=1e-6)


def test_chunks_change_nothing(monkeypatch):
    run(FIT)
    run(f"{PREDICT} --keep id --shares counts.csv")
    expected = output()
    monkeypatch.setattr(table, "ROWS_IN_A_CHUNK", 17)
    run(f"{PREDICT} --keep id --shares counts.csv")
    np.testing.assert_allclose(output(), expected, atol=1e-6)


def test_new_rows(rows):
    run(FIT)
    Path("rows.csv").write_text(
        "extra,DAY,kind,pay\n"
        "007,2024-01-05,lower,5\n=1+1,2024-01-05,LOWER,5\n-1.5,2024-01-05,new,5\n"
        '" @x",2024-01-05,newer,5\n'
    )
    assert "'new', a category that was not in the training data (2 rows" in run(
        f"{PREDICT} --keep extra"
    )
    kept, values = zip(*csv.reader(Path("out.csv").read_text().splitlines()), strict=True)
    assert kept == ("extra", "007", "'=1+1", "-1.5", "' @x")
    assert values[1] == values[2] != values[3] == values[4]
    rows.assign(pay=rows["pay"] * 1000).to_csv("rows.csv", index=False)
    assert "Check the unit" in run(PREDICT)


def test_prediction_remembers_how_the_training_file_wrote_numbers():
    text = Path("rows.csv").read_text("utf-8").replace(",", ";").replace(".", ",")
    Path("rows.csv").write_text(text, "utf-8")
    run(FIT)
    results = []
    for pay in ("1,234", "1,2340"):
        Path("rows.csv").write_text(f"pay;kind;day\n{pay};lower;2024-01-05\n")
        run(PREDICT)
        results.append(output())
    assert results[0].equals(results[1])


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (FIT.replace("group", "gruop"), "no column 'gruop'.*Did you mean 'group'"),
        (FIT.replace("--shares counts.csv", ""), "no column 'yes'.*--shares FILE"),
        (FIT.replace("--count yes", ""), "one of --share COL"),
        (FIT.replace("rows.csv", "none.csv"), "none.csv does not exist"),
        (FIT.replace("yes", "group"), "different columns"),
        (f"{FIT} --ignore nothing", "no column 'nothing'"),
        (f"{FIT} --ignore pay --ignore kind --ignore day --ignore id", "no column to learn from"),
        (f"{FIT} --report no/report.html", "folder does not exist"),
        (f"{FIT} --report model", "would replace"),
        (FIT.replace("model", "rows.csv"), "would replace"),
        (FIT.replace("model", "."), "is a folder"),
        (PREDICT.replace("rows.csv", "counts.csv"), "no column 'pay', which the model uses"),
        (PREDICT.replace("model", "counts.csv"), "not a bagwise model"),
        (PREDICT.replace("out.csv", "out.xlsx"), r"written as \.csv"),
        (f"{PREDICT} --keep name", "no column 'name'"),
        (f"{PREDICT} --shares counts.csv", "--method count"),
        ("show none", "none cannot be used"),
    ],
)
def test_bad_input_gets_one_message_and_changes_nothing(rows, command, message):
    bagwise.save(bagwise.InvCal().fit(rows[["pay"]], DATA.y, DATA.bags), "model")
    Path("out.csv").write_text("earlier")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert re.fullmatch(f"Error: .*{message}.*\n", run(command, 2))
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize("status", [2, 128 + signal.SIGINT, 128 + signal.SIGTERM])
def test_a_stop_halfway_leaves_the_earlier_output(monkeypatch, status):
    run(f"{FIT} --method invcal")
    Path("out.csv").write_text("earlier")
    with Path("rows.csv").open("a") as file:
        file.write("9999,1,much,lower,2024-01-01,same\n")
    before, frame = sorted(Path().iterdir()), features.ModelInput.frame

    def stopping(self, chunk):
        if status > 128 and chunk.lines[0] > 100:
            os.kill(os.getpid(), status - 128)
        return frame(self, chunk)

    monkeypatch.setattr(table, "ROWS_IN_A_CHUNK", 50)
    monkeypatch.setattr(features.ModelInput, "frame", stopping)
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)  # a runner may ignore it
    try:
        run(PREDICT, status)
    finally:
        signal.signal(signal.SIGINT, handler)
    assert (Path("out.csv").read_text(), sorted(Path().iterdir())) == ("earlier", before)


def test_a_column_named_script_stays_text(rows):
    names = {"pay": "<script>", "id": '"><img src=x>', "kind": "{{ 7 * 7 }} $x^$"}
    rows.rename(columns=names).to_csv("rows.csv", index=False)
    run(f"{FIT} --report report.html")
    tags, texts, parser = [], [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.handle_data = texts.append
    parser.feed(Path("report.html").read_text("utf-8"))
    assert set(names.values()) <= set(texts)
    assert not {"script", "link"} & {tag for tag, _ in tags}
    assert all(given.get("src", "data:").startswith("data:") for _, given in tags)
    assert texts.index("<script>") < texts.index("day")  # the column that matters comes first


@pytest.mark.parametrize("command", ["--help", "fit --help"])
def test_help_imports_no_numerical_library(command):
    code = (
        "import atexit, sys; atexit.register(lambda: print(*sys.modules)); "
        "from bagwise.cli.app import app; app()"
    )
    printed = subprocess.check_output([sys.executable, "-c", code, *command.split()], text=True)
    assert "bagwise fit people.csv" in printed
    assert not {"numpy", "pandas", "scipy", "sklearn", "numba", "pyarrow"} & set(printed.split())
