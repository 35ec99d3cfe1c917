"""What the study `images` does with no PyTorch: its data, its checks and its summaries.

tests/torch/ tests the training.
"""

import gzip
import hashlib
import json
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import grimp
import numpy as np
import pandas as pd
import pytest
import yaml
from workspace import ROOT, Workspace

from studies.config import checked_config
from studies.errors import StudyError
from studies.images import data, summaries

CONFIG = yaml.safe_load((ROOT / "config.yaml").read_text(encoding="utf-8"))
HIDE_TORCH = """
import importlib.util
find = importlib.util.find_spec
importlib.util.find_spec = lambda name, *more: None if name == "torch" else find(name, *more)
"""
IDX_IMAGES = bytes([0, 0, 8, 3, 0, 0, 0, 2, 0, 0, 0, 1, 0, 0, 0, 3, 1, 2, 3, 4, 5, 255])
IDX_LABELS = bytes([0, 0, 8, 1, 0, 0, 0, 2, 9, 0])


def test_without_pytorch_the_import_says_what_to_install():
    command = [sys.executable, "-c", f"{HIDE_TORCH}import bagwise.torch"]
    error = subprocess.run(command, capture_output=True, text=True).stderr.splitlines()[-1]
    assert error.startswith("ModuleNotFoundError: bagwise.torch needs PyTorch.")
    assert "pip install 'bagwise[torch]'" in error


def test_nothing_else_imports_pytorch():
    graph = grimp.build_graph("studies", "bagwise", include_external_packages=True, cache_dir=None)
    users = {name for name in graph.find_downstream_modules("torch") if ".torch" not in name}
    assert users == {"studies.images.network", "studies.images.trials"}


@pytest.fixture
def workspace(tmp_path):
    (tmp_path / "project").mkdir()
    (tmp_path / "sitecustomize.py").write_text(HIDE_TORCH)
    workspace = Workspace(tmp_path / "project", {})
    workspace.environment["PYTHONPATH"] += f":{tmp_path}"
    return workspace


def test_without_pytorch_the_study_is_refused_and_everything_else_goes_on(workspace):
    assert "`images` needs PyTorch" in workspace.run("images", "--dry-run", succeeds=False)
    output = workspace.run("everything", "--dry-run", "--quiet", "rules")
    assert "The other studies go on without it" in output
    assert "mil_classic" in output
    assert "images_trials" not in output


def test_a_users_own_study_keeps_the_name(workspace):
    own = {"datasets": ["synthetic"], "designs": ["random_32"], "methods": ["count", "lmmcm"]}
    workspace.configure({"studies": {"images": own}})
    output = workspace.run("images", "--dry-run")
    assert "results/checks/images.json" in output
    assert "PyTorch" not in output


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"losses": ["dlp"]}, "Did you mean 'dllp'"),
        ({"losses": ["supervised"]}, "add a loss that learns from bags"),
        ({"bag_sizes": [32]}, "no entry for bags of 32"),
        ({"bag_sizes": [1024]}, "batch_rows: at least 2048"),
        ({"held_out_rows": 300}, r"two bags \(512 rows\) must be held out"),
        ({"held_out_rows": 60_000}, "two left to train on"),
    ],
)
def test_a_mistake_in_the_block_is_named(change, message):
    with pytest.raises(StudyError, match=message):
        checked_config({**CONFIG, "images": {**CONFIG["images"], **change}})


@pytest.fixture
def files(tmp_path, monkeypatch):
    """Four tiny files, in the data folder and on a loopback server in GitHub's place."""
    contents = [IDX_IMAGES, IDX_LABELS] * 2
    for folder in (data.FOLDER, "served"):
        (tmp_path / folder).mkdir()
        for name, content in zip(data.FILES.values(), contents, strict=True):
            (tmp_path / folder / name).write_bytes(gzip.compress(content))
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.setattr(data, "URL", f"http://127.0.0.1:{server.server_port}/served")
        monkeypatch.setattr(data, "FINGERPRINT", hashlib.sha256(b"".join(contents)).hexdigest())
        monkeypatch.setenv("BAGWISE_DATA_DIR", str(tmp_path))
        monkeypatch.setenv("BAGWISE_SOURCES", "folder,package,github")
        yield tmp_path
        server.shutdown()


def fetched(folder):
    data.write_images(images=folder / "images.npz", record=folder / "images.json")
    with np.load(folder / "images.npz") as arrays:
        assert arrays["train_images"].tolist() == [[[1, 2, 3]], [[4, 5, 255]]]
        assert arrays["test_labels"].tolist() == [9, 0]
    return json.loads((folder / "images.json").read_text())["source"]


def test_the_folder_comes_first(files):
    assert fetched(files) == "folder"


@pytest.mark.parametrize(
    "content",
    [IDX_LABELS, gzip.compress(IDX_LABELS)[:-9], gzip.compress(IDX_LABELS[:-1] + b"\1")],
    ids=["unpacked", "cut short", "other labels"],
)
def test_a_damaged_file_is_passed_over_for_github(files, content):
    (files / data.FOLDER / data.FILES["test_labels"]).write_bytes(content)
    assert fetched(files) == "github"


def test_with_no_source_the_message_has_each_reason_and_the_cure(files):
    for folder in (data.FOLDER, "served"):
        (files / folder / data.FILES["test_labels"]).unlink()
    with pytest.raises(StudyError, match=r"(?s)folder: .*No such file.*github: 404.*Debian"):
        fetched(files)


def run(method, seed, rate, seconds, scores):
    """Each epoch's held-out score and test accuracy."""
    cell = {"method": method, "bag_size": 1 if method == "supervised" else 8, "seed": seed}
    return [
        {**cell, "learning_rate": rate, "epoch": epoch, "cpu_seconds": epoch * seconds}
        | {"held_out_brier": brier, "accuracy": accuracy, "log_loss": 1 - accuracy}
        for epoch, (brier, accuracy) in enumerate(scores, start=1)
    ]


def summarised(folder, epochs):
    (folder / "record.json").write_text(json.dumps({"trials": epochs}))
    outputs = {f"{name}_csv": folder / f"{name}.csv" for name in ("epochs", "trials", "equal_time")}
    summaries.write_tables(records=[folder / "record.json"], table_md=folder / "t.md", **outputs)
    summaries.write_accuracy_plot(trials_csv=outputs["trials_csv"], plot=folder / "accuracy.png")
    summaries.write_time_plot(epochs_csv=outputs["epochs_csv"], plot=folder / "time.png")
    return " ".join((folder / "t.md").read_text(encoding="utf-8").split())


def test_held_out_scores_choose_the_rate_and_the_epoch_and_the_quickest_run_sets_the_time(tmp_path):
    epochs = [
        *run("count", 0, 0.1, 1, [(0.5, 0.99), (0.4, 0.99), (0.4, 0.99)]),  # the best test scores
        *run("count", 0, 0.2, 2, [(0.5, 0.60), (0.4, 0.70), (0.3, 0.80)]),
        *run("count", 1, 0.2, 2, [(0.5, 0.62), (0.3, 0.84), (0.4, 0.90)]),
        *run("dllp", 0, 0.1, 1, [(0.5, 0.50), (0.4, 0.60), (0.3, 0.70)]),
        *run("dllp", 1, 0.1, 1, [(0.5, 0.50), (0.4, 0.60), (0.3, 0.72)]),
        *run("supervised", 0, 0.1, 0.1, [(0.1, 0.95)]),
    ]
    table = summarised(tmp_path, epochs)
    chosen, in_time = (pd.read_csv(tmp_path / f"{name}.csv") for name in ("trials", "equal_time"))
    assert chosen["accuracy"].tolist() == [0.80, 0.84, 0.70, 0.72, 0.95]
    assert in_time["accuracy"].tolist() == [0.60, 0.62, 0.70, 0.72, 0.95]
    assert "| Count likelihood | 82.0 ± 2.8 | | DLLP | 71.0 ± 1.4 | | Supervised | 95.0 |" in table
    assert "| DLLP | +11.00 (-1.7 to +23.7) |" in table  # Student's t for two seeds is 12.7
    assert "| DLLP | -10.00 " in table
    assert "| Count likelihood | 0.2; 3, 2 |" in table


@pytest.mark.parametrize("methods", [["count"], ["dllp", "llpfc"], ["count", "dllp"]])
def test_one_epoch_of_any_losses_can_be_summarised(methods, tmp_path):
    """At equal time the slower loss then has no epoch."""
    epochs = [run(method, 0, 0.1, 2 - at, [(0.5, 0.6)])[0] for at, method in enumerate(methods)]
    table = summarised(tmp_path, epochs)
    assert "| 60.0 |" in table
    assert "nan" not in table
