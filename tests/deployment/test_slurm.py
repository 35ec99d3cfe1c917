"""One run under the Slurm profile: a part of Table S1, and a configured study."""

import re
import sys
from collections import Counter
from contextlib import suppress

import pandas as pd
import psutil
import pytest
from slurm import NODES, megabytes_by_job, output, two_node_slurm, wait_for
from workspace import ROOT, Workspace

pytestmark = pytest.mark.slurm

GRID = {"datasets": ["adult"], "ranges": ["low"], "bag_sizes": [128], "seeds": [0, 1]}
OWN = {"datasets": ["synthetic"], "designs": ["drawn_20"], "methods": ["mean_map", "easy_llp"]}
CONFIG = {"table_s1": GRID, "studies": {"own": {**OWN, "seeds": [0], "folds": 2}}}
STUDIES = ["table_s1", "own"]
# What the manual advises where there is no accounting database, as here.
NO_ACCOUNTING = re.search(r"`(--slurm-status.*?)`", (ROOT / "docs/guides/cluster.md").read_text())[
    1
]
QUICK = ["--slurm-init-seconds-before-status-checks", "2", "--seconds-between-status-checks", "2"]


@pytest.fixture(scope="module")
def slurm():
    with two_node_slurm():
        yield


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    return Workspace(tmp_path_factory.mktemp("cluster"), CONFIG)


@pytest.fixture(scope="module")
def jobs(slurm, cluster):
    """What Slurm says of each job, and its peak memory. One is cancelled as it begins to write."""
    log, peaks, cancelled = cluster.folder / "snakemake.log", Counter(), []

    def has_ended():
        peaks.update(megabytes_by_job() - peaks)
        if not cancelled and any(cluster.folder.glob("results/trials/**/alter_svm/.partial-*")):
            running = output("squeue", "--noheader", "--states=RUNNING", "--format=%i %k")
            cancelled.extend(re.findall(r"^(\d+) .*alter_svm", running, re.M))
            output("scancel", *cancelled)
        return run.poll() is not None

    with log.open("w") as file:
        options = ["--profile", "workflow/profiles/slurm", *NO_ACCOUNTING.split(), *QUICK]
        run = cluster.start(*STUDIES, *options, "--logger", "bagwise", stdout=file)
        try:
            wait_for(has_ended, "the run", seconds=1200)
        finally:
            run.kill()
            # With no cgroups, Slurm can lose track of a process of the job that was cancelled.
            for process in psutil.process_iter(["cwd"]):
                if process.info["cwd"] == str(cluster.folder):
                    with suppress(psutil.NoSuchProcess):
                        process.kill()
    assert run.returncode == 0, log.read_text()
    listing = output("squeue", "--noheader", "--states=all", "--format=%i|%T|%N|%m|%l|%k")
    rows = [line.split("|") for line in listing.splitlines() if "|rule_" in line]
    jobs = pd.DataFrame(rows, columns=["id", "state", "node", "memory", "time", "name"])
    for column in ("memory", "time"):
        jobs[column] = jobs[column].str.extract(r"(\d+)")[0].astype(int)
    jobs["peak"] = jobs["id"].map(peaks)
    print(jobs.to_string())
    return jobs


def test_only_the_fits_are_submitted_and_both_nodes_work(jobs):
    assert jobs["name"].str.startswith("rule_trials").all()
    assert jobs["state"].value_counts().to_dict() == {"COMPLETED": 5, "CANCELLED": 1}
    assert set(jobs["node"]) == set(NODES)


def test_a_retry_asks_for_twice_as_much(jobs):
    first, retry = jobs[jobs["name"].str.contains("alter_svm")].sort_values("state").itertuples()
    assert (retry.memory, retry.time) == (2 * first.memory, 2 * first.time)


def test_every_request_has_a_quarter_to_spare(jobs):
    done = jobs[jobs["state"] == "COMPLETED"]
    assert (done["peak"] > 400).all()  # more than the fit's own process was seen
    assert (
        done.groupby(jobs["name"])["peak"].max() * 1.25 <= jobs.groupby("name")["memory"].min()
    ).all()


def test_the_results_are_those_of_a_local_run(jobs, cluster):
    def results():
        return [cluster.trials(study).drop(columns="cpu_seconds") for study in STUDIES]

    on_slurm = results()
    assert list(map(len, on_slurm)) == [6, 2]
    again = cluster.run(
        *(f"results/{s}/trials.csv" for s in STUDIES), "-c2", "--forcerun", "trials"
    )
    assert again.count("localrule trials:") == 5
    for found, expected in zip(on_slurm, results(), strict=True):
        pd.testing.assert_frame_equal(found, expected, check_exact=True)


def test_this_slurm_kills_a_job_that_takes_more_than_it_asked_for(slurm, tmp_path):
    greedy = f"{sys.executable} -c 'import time; taken = b\"x\" * 300_000_000; time.sleep(90)'"
    output("sbatch", "--wait", "--mem=100", f"--output={tmp_path}/log", "--wrap", greedy)
    assert "exceeded memory limit" in (tmp_path / "log").read_text().lower()
