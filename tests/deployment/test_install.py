"""bagwise as a newcomer gets it, in new environments. What comes from git is the last commit."""

import json
import os
import shutil
import subprocess
import sys

import pandas as pd
import pytest
import yaml
from workspace import ONE_CELL, ROOT, assert_matches_reference

pytestmark = pytest.mark.install

RELEASES = {"0.1": "dcacdbf", "0.2": "105f6e9"}
ENVIRONMENT = {
    name: value
    for name, value in os.environ.items()
    if name not in ("PYTHONPATH", "MAKEFLAGS", "BAGWISE_PROGRESS")
}
LIBRARY_ALONE = """
import importlib.util, bagwise
assert not importlib.util.find_spec("snakemake") and not importlib.util.find_spec("openml")
assert "site-packages" in bagwise.__file__
[getattr(bagwise, name) for name in bagwise.__all__]
model = bagwise.LMMCM().fit([[0], [1], [2], [3]], [0, 0, 1, 1], bags=list("aabb"))
print(model.predict([[0], [3]]))
"""


def run(folder, *command, status=0, **variables):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    done = subprocess.run(command, cwd=folder, env=ENVIRONMENT | variables, **options)
    assert done.returncode == status, done.stdout
    return done.stdout


def install(home, *arguments):
    pinned = ["--no-compile", "--constraint", ROOT / "envs/constraints.txt"]
    run(home, "venv/bin/pip", "install", *pinned, *arguments)


def assert_gave_the_cell(folder, output):
    assert_matches_reference(pd.read_csv(folder / "results/table_s1/trials.csv"))
    assert (folder / "results/table_s1/table.md").read_text(encoding="utf-8") in output
    assert "1 of 1 cells are within" in output


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A user's folder with an environment, in which the library alone has been seen to work."""
    home = tmp_path_factory.mktemp("home")
    run(home, sys.executable, "-m", "pip", "wheel", "--no-deps", ROOT)
    run(home, sys.executable, "-m", "venv", "venv")
    (wheel,) = home.glob("bagwise-*.whl")
    install(home, wheel)
    assert "[0 1]" in run(home, "venv/bin/python", "-c", LIBRARY_ALONE)
    assert "[workflow]" in run(home, "venv/bin/bagwise", "reproduce", "out", status=2)
    install(home, f"{wheel}[workflow]")
    (home / "cell.yaml").write_text(json.dumps({"table_s1": ONE_CELL}))
    return home


def reproduce(home, folder):
    output = run(home, "venv/bin/bagwise", "reproduce", folder, "--configfile", "cell.yaml")
    assert_gave_the_cell(home / folder, output)


@pytest.mark.parametrize("commit", RELEASES.values(), ids=RELEASES)
def test_reproduce_from_a_wheel_in_a_folder_where_a_release_ran(home, commit):
    release, folder = home / commit, home / f"after-{commit}"
    run(ROOT, "git", "archive", "-o", home / "release.tar", commit)
    shutil.unpack_archive(home / "release.tar", release)
    command = ["venv/bin/bagwise", "reproduce", folder, "--configfile", "cell.yaml"]
    run(home, *command, PYTHONPATH=str(release / "src"))
    assert (folder / "Snakefile").read_bytes() == (release / "Snakefile").read_bytes()
    reproduce(home, folder)
    assert (folder / "Snakefile").read_bytes() == (ROOT / "Snakefile").read_bytes()
    assert (folder / "config.yaml").read_bytes() == (release / "config.yaml").read_bytes()


def test_reproduce_from_a_git_url_in_a_new_folder(home):
    run(home, "venv/bin/pip", "uninstall", "--yes", "bagwise")
    install(home, f"bagwise[workflow] @ git+file://localhost{ROOT}")
    reproduce(home, "new")


def test_make_in_a_fresh_clone_installs_only_what_the_table_needs(tmp_path):
    run(tmp_path, "git", "clone", ROOT, ".")
    config = yaml.safe_load((tmp_path / "config.yaml").read_text(encoding="utf-8"))
    config["table_s1"] |= ONE_CELL
    (tmp_path / "config.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
    assert_gave_the_cell(tmp_path, run(tmp_path, "make", f"PYTHON={sys.executable}"))
    installed = {path.name for path in tmp_path.glob(".venv/lib/*/site-packages/*")}
    assert "snakemake" in installed
    assert not installed & {"cvxpy", "mypy", "pytest", "statsmodels"}
