"""The real workflow, on generated data."""

import json
import os
import re
import shutil
import signal
import subprocess
import time
from base64 import b64encode
from contextlib import contextmanager, suppress

import pandas as pd
import psutil
import pytest
from matplotlib.image import imread
from workspace import Workspace

BLOCK = {"datasets": ["synthetic"], "ranges": ["low"], "bag_sizes": [32], "seeds": [0, 1]}
AS_MAKE = ("--logger", "bagwise")
ON_A_TERMINAL = {"TTY_COMPATIBLE": "1", "TERM": "xterm"}
SUMMARIES = {"tables", "roc_plot", "comparison", "provenance", "page", "table_s1"}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    workspace = Workspace(
        tmp_path_factory.mktemp("a folder"), {"table_s1": BLOCK}, own_library=True
    )
    workspace.output = workspace.run(
        *AS_MAKE, "--cores", "2", "--jobs", "8", variables=ON_A_TERMINAL
    )
    return workspace


@pytest.fixture
def workspace(finished):
    yield finished
    finished.configure({"table_s1": BLOCK})


@contextmanager
def edited(path):
    content, status = path.read_bytes(), path.stat()
    path.write_bytes(content + b"# edited\n")
    try:
        yield
    finally:
        path.write_bytes(content)
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def test_a_run_writes_every_output(workspace):
    results, trials = workspace.folder / "results/table_s1", workspace.trials()
    assert ",".join(trials) == "dataset,range,bag_size,method,seed,auc,settings,cpu_seconds"
    assert trials["method"].tolist() == ["invcal"] * 2 + ["alter_svm"] * 2 + ["lmmcm"] * 2
    lmmcm = trials[trials["method"] == "lmmcm"]
    assert lmmcm["auc"].between(0.75, 0.93).all()  # the best possible is Φ(√2) = 0.921
    assert list(json.loads(lmmcm["settings"].iloc[0])) == ["penalty"]
    assert f"{lmmcm['auc'].mean():.4f} ±" in (results / "table.md").read_text(encoding="utf-8")
    assert imread(results / "roc_synthetic_low.png").std() > 0.01
    provenance = json.loads((results / "provenance.json").read_text(encoding="utf-8"))
    assert provenance["data"]["synthetic"]["source"] == "generated"
    assert {"bagwise", "snakemake", "numpy", "python"} <= set(provenance["versions"])
    assert {path.name for path in results.iterdir()} == {*provenance["files"], "provenance.json"}


def test_make_shows_progress_and_ends_with_the_table(workspace):
    results = workspace.folder.resolve() / "results/table_s1"
    table = (results / "table.md").read_text(encoding="utf-8")
    progress, _, end = workspace.output.partition(table)
    assert re.search(r"\d+ of 12 jobs done, .* left", progress)
    assert "rule trials" not in progress
    assert "No cell of this run is in the published table." in end
    assert end.rstrip().endswith(f"{results}: comparison.png, roc_synthetic_low.png")
    assert "rule trials" in min(workspace.folder.glob(".snakemake/log/*")).read_text()


def test_make_shows_the_log_of_a_failure(workspace):
    workspace.configure({"table_s1": BLOCK, "sources": ["folder"]})
    variables = {**ON_A_TERMINAL, "BAGWISE_SOURCES": "", "BAGWISE_DATA_DIR": ""}
    output = workspace.run(
        "results/data/magic.csv", "-c1", *AS_MAKE, variables=variables, succeeds=False
    )
    assert "No source gave MAGIC" in output
    assert "Complete log" in output


def test_a_snakemake_without_bagwise_is_told_what_to_install(workspace, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['bagwise'] = None")
    output = workspace.run("--dry-run", variables={"PYTHONPATH": str(tmp_path)}, succeeds=False)
    assert "-m pip install '.[workflow]'" in output


def test_a_local_run_is_limited_to_the_free_memory(workspace):
    """Even with `--jobs`, which a cluster run has too."""
    (limit,) = re.findall(r"Provided resources: mem_mb=\D*(\d+)", workspace.output)
    assert 0 < int(limit) < psutil.virtual_memory().total / 1e6


def test_another_data_source_reruns_nothing(workspace):
    workspace.configure({"table_s1": BLOCK, "sources": ["uci"], "data_dir": "elsewhere"})
    assert workspace.planned() == (set(), set())


@pytest.mark.parametrize(
    ("file", "methods"),
    [
        ("methods/invcal.py", {"invcal"}),
        ("solvers/smo.py", {"alter_svm"}),
        ("functions/kernels.py", {"invcal", "alter_svm", "lmmcm"}),
    ],
)
def test_an_edit_reruns_the_methods_that_it_touches(workspace, file, methods):
    with edited(workspace.folder / "src/bagwise" / file):
        assert workspace.planned() == (methods, SUMMARIES)


def test_a_plot_has_lost_scores_made_again(workspace, tmp_path):
    (scores,) = workspace.folder.glob("results/trials/**/lmmcm/*.npz")
    scores.rename(tmp_path / "kept")
    try:
        assert workspace.planned("--forcerun", "roc_plot")[0] == {"lmmcm"}
    finally:
        (tmp_path / "kept").rename(scores)


def test_a_new_grid_reruns_only_its_method(workspace):
    workspace.configure({"table_s1": BLOCK, "methods": {"lmmcm": {"grid": {"penalty": [1]}}}})
    assert workspace.planned() == ({"lmmcm"}, SUMMARIES)


def test_a_bad_configuration_stops_before_any_job(workspace):
    workspace.configure({"table_s1": {**BLOCK, "folds": 9}})
    output = workspace.run("--cores", "1", succeeds=False)
    assert "12 bags are too few for 9 folds" in output
    assert "Traceback" not in output
    assert "Building DAG" not in output


def test_the_report_embeds_the_tables_and_figures(workspace):
    workspace.run("finished", "--report", "report.html")
    report = (workspace.folder / "report.html").read_text(encoding="utf-8")
    for name in ["pages/table_s1/table.md.html", "table_s1/roc_synthetic_low.png"]:
        assert b64encode((workspace.folder / "results" / name).read_bytes()).decode() in report
    assert (
        "<td>LMMCM</td>" in (workspace.folder / "results/pages/table_s1/table.md.html").read_text()
    )


def test_reference_copies_only_a_finished_study(workspace):
    results = workspace.folder / "results"
    with edited(workspace.folder / "src/bagwise/methods/lmmcm.py"):
        assert "work left" in workspace.run(module="studies.reference", succeeds=False)
    assert not (results / "reference").exists()
    workspace.run(module="studies.reference")
    for path in (results / "table_s1").iterdir():
        assert (results / "reference/table_s1" / path.name).read_bytes() == path.read_bytes()


def test_a_killed_run_resumes_and_repeats_in_another_order(workspace):
    expected = workspace.trials().drop(columns="cpu_seconds")
    shutil.rmtree(workspace.folder / "results/trials")
    reordered = {**BLOCK, "seeds": [1, 0], "methods": ["lmmcm", "alter_svm", "invcal"]}
    workspace.configure({"table_s1": reordered})

    def found(pattern):
        return sorted(workspace.folder.glob(f"results/trials/synthetic/*/*/*/*/{pattern}"))

    run = workspace.start("--cores", "1", stdout=subprocess.DEVNULL)
    while not (
        found("*.json") and {p.parent for p in found(".partial-*")} - {found("*.json")[0].parent}
    ):
        assert run.poll() is None, "the run ended before it could be killed"
        time.sleep(0.02)
    processes = [psutil.Process(run.pid), *psutil.Process(run.pid).children(recursive=True)]
    try:
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.send_signal(signal.SIGSTOP)
        assert "cannot be locked" in workspace.run("--cores", "1", succeeds=False)
    finally:
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        run.wait()

    (done,) = found("*.json")
    written = done.stat().st_mtime_ns
    assert "rule trials" in workspace.run("--cores", "1")  # Snakemake's own output
    assert done.stat().st_mtime_ns == written
    resumed = workspace.trials().drop(columns="cpu_seconds")[::-1].reset_index(drop=True)
    pd.testing.assert_frame_equal(resumed, expected, check_exact=True)
