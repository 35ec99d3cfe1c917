"""docs/tutorials/table-s1.md: its configurations and commands give the tables that it shows.

Only the extension is run, since it contains the slice. To renew the picture, run this file with
`--basetemp FOLDER` and copy results/table_s1/roc_magic_low.png from there.
"""

import re
import shlex
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread
from workspace import ROOT, Workspace

PAGE = ROOT / "docs/tutorials/table-s1.md"
TEXT = PAGE.read_text(encoding="utf-8")
CONFIGS = dict(re.findall(r"Save this as\s+`(\S+)`.*?```yaml\n(.*?)```", TEXT, re.S))
WHOLE, SLICE, EXTENSION = re.findall(r"```sh\n(.*?)```", TEXT, re.S)
SLICE_TABLE, EXTENDED_TABLE = re.findall(r"^\| Data set, shares.*\n(?:\|.*\n)+", TEXT, re.M)
DECIMAL = r"\d\.\d{4}"
TOLERANCE = 1e-3  # another processor or BLAS may move an AUC in its last places


def output_of(workspace, command):
    done = subprocess.run(
        command,
        cwd=workspace.folder,
        env=workspace.environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert done.returncode == 0, done.stdout
    return done.stdout


def make(workspace, command, *snakemake_options):
    """Ask make which Snakemake call it would run, and run that. So nothing is installed."""
    installed = ["--old-file=.venv/.has-table", "--old-file=.venv/.has-workflow"]
    options = ["--just-print", "--no-print-directory", *installed, "CORES=1"]
    printed = output_of(workspace, [*shlex.split(command), *options])
    (arguments,) = re.findall(r"^\.venv/bin/snakemake (.*)", printed, re.M)
    snakemake = [sys.executable, "-m", "snakemake", *shlex.split(arguments)]
    return output_of(workspace, [*snakemake, *snakemake_options])


def numbers(table):
    return [float(number) for number in re.findall(DECIMAL, table)]


def planned_trials(workspace, command):
    output = make(workspace, f"{command} BAGWISE_PROGRESS=0", "--dry-run")
    assert "rule tables:" in output
    return re.findall(r"dataset=(\w+), design=(\S+), method=(\w+), seeds=([\d-]+)", output)


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("tutorial"), {})
    shutil.copy(ROOT / "Makefile", workspace.folder)
    for name, config in CONFIGS.items():
        (workspace.folder / name).write_text(config, encoding="utf-8")
    workspace.output = make(workspace, EXTENSION)
    return workspace


def test_the_extension_prints_the_table_of_the_page(workspace):
    table = (workspace.folder / "results/table_s1/table.md").read_text(encoding="utf-8")
    assert table in workspace.output
    assert re.sub(DECIMAL, "#", table) == re.sub(DECIMAL, "#", EXTENDED_TABLE)
    assert numbers(table) == pytest.approx(numbers(EXTENDED_TABLE), abs=TOLERANCE)


def test_the_extension_draws_the_picture_of_the_page(workspace):
    drawn = imread(workspace.folder / "results/table_s1/roc_magic_low.png")
    shown = imread(PAGE.parent / "pictures/table-s1-extended.png")
    assert drawn.shape == shown.shape
    assert np.abs(drawn - shown).mean() < 0.01


def test_the_page_lists_the_files_that_a_run_writes(workspace):
    first_cells = " ".join(re.findall(r"^\| (`.*?`) \|", TEXT, re.M))
    listed = re.findall(r"`(.*?)`", first_cells.replace("DATASET_RANGE", "magic_low"))
    assert set(listed) == {path.name for path in (workspace.folder / "results/table_s1").iterdir()}


def test_the_slice_shares_its_trials_with_the_extension_and_the_whole_table(workspace):
    assert planned_trials(workspace, SLICE) == []

    ours = workspace.trials().query("bag_size == 32 and method in ['invcal', 'lmmcm']")
    summary = ours.groupby("method")["auc"].agg(["mean", "std"])
    assert summary.to_numpy().ravel() == pytest.approx(numbers(SLICE_TABLE), abs=TOLERANCE)

    reference = pd.read_csv(ROOT / "results/reference/table_s1/trials.csv")
    both = ours.merge(reference, on=["dataset", "range", "bag_size", "method", "seed"])
    assert len(both) == 10
    assert both["auc_x"].to_numpy() == pytest.approx(both["auc_y"].to_numpy(), abs=TOLERANCE)


def test_plain_make_plans_the_rest_of_the_trials_that_the_page_counts(workspace):
    planned = sum(len(seeds.split("-")) for *_, seeds in planned_trials(workspace, WHOLE))
    (stated,) = re.findall(r"(\d+) trials:", TEXT)
    assert planned + 10 == int(stated)  # the ten of the slice are done
