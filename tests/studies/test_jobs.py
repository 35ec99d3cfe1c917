"""Locks, progress, requests and platforms, with no run of the workflow."""

import fcntl
import socket
from pathlib import Path
from types import SimpleNamespace

import pytest

from snakemake_logger_plugin_bagwise.closing import closing_text
from snakemake_logger_plugin_bagwise.progress import Work, seconds_left
from studies.jobs import locks, platforms, scheduling
from studies.trials.plan import Cell, TrialJob


@pytest.fixture
def lock(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in (locks.LOCKS, locks.MARKS):
        folder.mkdir(parents=True)
    (path := locks.LOCKS / "0.output.lock").touch()
    return path


def test_a_dead_runs_lock_is_removed_and_a_live_ones_stays(lock):
    with (locks.MARKS / f"run@{socket.gethostname()}").open("w") as mark:
        fcntl.flock(mark, fcntl.LOCK_EX)
        assert locks.clear_stale_lock() == []
        assert lock.exists()
    locks.clear_stale_lock()
    assert not lock.exists()


def test_a_second_login_node_leaves_the_lock_although_it_sees_no_flock(lock):
    (mark := locks.MARKS / "run@login1.invalid").touch()
    (locks.MARKS / f"dead@{socket.gethostname()}").touch()
    assert locks.clear_stale_lock() == ["login1.invalid"]
    assert lock.exists()
    lock.unlink()  # as --unlock does
    assert locks.clear_stale_lock() == []
    assert not mark.exists()


def test_a_lock_stays_if_its_run_has_left_no_mark_yet(lock):
    locks.clear_stale_lock()
    assert lock.exists()


def test_a_snakemake_without_the_undocumented_names_costs_only_the_savings():
    for workflow in (SimpleNamespace(), SimpleNamespace(non_local_exec=False)):
        before = dict(vars(workflow))
        scheduling.limit_memory(workflow)
        scheduling.drop_rate_limit(workflow)
        assert vars(workflow) == before
    assert scheduling.is_on_cluster(SimpleNamespace())  # so a job asks for enough memory


def test_the_time_left_follows_the_pace_of_each_kind():
    assert seconds_left([Work("a", 1, start=1)], now=5, at_once=1) is None
    done = [Work("fast", 2, 1, 5), Work("slow", 2, 1, 21)]  # 2 and 10 s a unit; 6 on average
    waiting = [Work("fast", 3), Work("slow", 1, start=21), Work("new", 1)]
    assert seconds_left(done + waiting, now=25, at_once=2) == (6 + 6 + 6) / 2
    assert seconds_left([*done, Work("slow", 5)], now=25, at_once=8) == 50  # one job, one core


def test_the_closing_text_has_the_table_and_its_agreement(tmp_path, monkeypatch):
    reference = Path(__file__).parents[2] / "results/reference"
    (tmp_path / "results").symlink_to(reference)
    monkeypatch.chdir(tmp_path)
    text = closing_text(["table_s1"])
    assert (reference / "table_s1/table.md").read_text(encoding="utf-8") in text
    assert "of 48 cells are within 3 standard errors" in text
    assert "roc_adult_low.png" in text
    assert len(text.splitlines()) < 35


@pytest.mark.parametrize(
    ("recipe", "rank", "dense"),
    [
        ({"estimator": "bagwise.LMMCM"}, None, True),
        ({"estimator": "bagwise.LMMCM"}, 500, False),
        ({"estimator": "bagwise.LMMCM", "settings": {"rank": 100}}, None, False),
        ({"estimator": "bagwise.AlterSVM"}, 500, True),  # it has no low-rank form
        ({"estimator": "bagwise.CountLikelihood"}, None, False),
    ],
)
def test_only_a_dense_method_asks_for_a_kernels_memory(recipe, rank, dense):
    cell = Cell("none", "big", {"shares": [0, 1], "bags": 100, "size": 300}, 5, rank)
    kernel_megabytes = 4 * 30_000**2 / 1e6
    assert (TrialJob(cell, "", None, [0], "", recipe).megabytes > kernel_megabytes) == dense


@pytest.mark.parametrize(
    ("here", "cure"),
    [
        (((3, 11), "Linux", "aarch64", False), None),
        (((3, 14), "Darwin", "arm64", True), None),
        (((3, 9), "Darwin", "arm64", True), "not 3.9. Name another Python"),
        (((3, 15), "Linux", "x86_64", True), "3.11 to 3.14"),
        (((3, 14), "Linux", "x86_64", False), "C compiler"),
        (((3, 12), "Darwin", "x86_64", True), "not on Darwin x86_64"),
        (((3, 12), "Windows", "AMD64", False), "WSL"),
    ],
)
def test_an_unsupported_platform_is_named(here, cure):
    problem = platforms.problem(*here, ("macOS", "14.2") if "Darwin" in here else ("glibc", "2.28"))
    assert cure in problem if cure else not problem


@pytest.mark.parametrize(
    ("system", "machine", "release", "named"),
    [
        ("Linux", "x86_64", ("glibc", "2.17"), "Here is glibc 2.17"),
        ("Linux", "x86_64", ("glibc", "2.5"), "Here is glibc 2.5"),
        ("Linux", "x86_64", ("", ""), "musl"),
        ("Darwin", "arm64", ("macOS", "11.7.10"), "Here is macOS 11.7.10"),
    ],
)
def test_a_system_with_no_wheels_is_named(system, machine, release, named):
    assert named in platforms.problem((3, 12), system, machine, True, release)
