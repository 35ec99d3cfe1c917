"""The example of docs/guides/own-study.md, run by `bagwise reproduce`; and what reruns."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from itertools import product
from pathlib import Path

import pandas as pd
import pytest
import yaml
from clinic import example, write_example
from matplotlib.image import imread

DESIGNS, METHODS = ["drawn", "by_ward"], ["count", "plain"]


def run(folder, command, succeeds=True):
    program, *arguments = shlex.split(command)
    done = subprocess.run(
        [Path(sys.executable).with_name(program), *arguments],
        cwd=folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert (done.returncode == 0) == succeeds, done.stdout
    return done.stdout


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    write_example(folder := tmp_path_factory.mktemp("my study"))
    run(folder, example("sh"))
    return folder


@pytest.fixture
def workspace(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "copy")


def planned(folder, datasets):
    """The trials that a run would fit. They are named, as a dry run sees none behind a check."""
    records = [
        f"results/trials/{dataset}/{design}/5-fold-drawn-0.2/{method}/seeds-0-1-2.json"
        for dataset, design, method in product(datasets, DESIGNS, METHODS)
    ]
    output = run(folder, f"snakemake mine {' '.join(records)} --dry-run --configfile mine.yaml")
    assert (folder / "results/mine/provenance.json").exists()  # a dry run deletes nothing
    return set(re.findall(r"dataset=(\w+), design=(\w+)/\S+ method=(\w+)", output)), output


def test_the_example_writes_every_output(workspace):
    results = workspace / "results/mine"
    trials = pd.read_csv(results / "trials.csv")
    assert (
        f"| `{','.join(trials)}`"
        in (Path(__file__).parents[2] / "docs/guides/own-study.md").read_text()
    )
    keys = trials[["design", "method", "seed"]].itertuples(index=False, name=None)
    assert list(keys) == list(product(DESIGNS, METHODS, range(3)))
    assert (trials.groupby(["design", "method"])["auc"].mean() > 0.65).all()
    assert (trials["log_loss"].isna() == (trials["method"] == "plain")).all()
    assert ",".join(pd.read_csv(results / "ranks.csv")) == "method,mean_rank"
    (row,) = pd.read_csv(results / "differences.csv").itertuples()
    means = trials.groupby("method")["auc"].mean()
    assert row.difference == pytest.approx(means["count"] - means["plain"], abs=1e-5)
    for plot in ("ranks.png", "roc_clinic.png"):
        assert imread(results / plot).std() > 0.01
    assert {"table.md", "table.tex", "table.csv"} < {path.name for path in results.iterdir()}


def test_only_an_edited_method_and_a_new_data_set_are_fitted(workspace):
    """Neither a new metric, nor other pairs, nor a data file's new date refits `count`."""
    config = yaml.safe_load(example("yaml"))
    config["datasets"]["other"] = config["datasets"]["clinic"]
    config["studies"]["mine"] |= {
        "datasets": ["clinic", "other"],
        "metric": "f1",
        "differences": [],
    }
    (workspace / "mine.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
    (workspace / "my_method.py").write_text(example("python").replace("0.5", "0.4"))
    (workspace / "clinic.csv").touch()
    trials, output = planned(workspace, ["clinic", "other"])
    assert trials == {
        *product(["clinic"], DESIGNS, ["plain"]),
        *product(["other"], DESIGNS, METHODS),
    }
    assert "'plain' is in no pair" in output


def test_swapped_labels_refit_every_method_though_the_file_is_no_newer(workspace):
    path = workspace / "clinic.csv"
    path.write_text(
        re.sub("sick|well", lambda m: "well" if m[0] == "sick" else "sick", path.read_text())
    )
    os.utime(path, (0, 0))
    trials, output = planned(workspace, ["clinic"])
    assert trials == set(product(["clinic"], DESIGNS, METHODS))
    # A new `ignore` changes this record, and not the table.
    assert re.search(r"rule trials:\n +input: .*results/data/clinic\.json", output)


def test_a_study_cannot_have_the_name_of_a_rule(workspace):
    (workspace / "mine.yaml").write_text(example("yaml").replace("  mine:", "  everything:"))
    output = run(workspace, "snakemake --dry-run --configfile mine.yaml", succeeds=False)
    assert "studies.everything: the name is taken by a rule" in output
