"""An installed bagwise, in a new environment outside the checkout."""

import json
import os
import subprocess
import sys

import pandas as pd
import pytest
from workspace import ONE_CELL, ROOT, assert_matches_reference

LIBRARY_ALONE = """
import importlib.util, bagwise
assert not importlib.util.find_spec("snakemake") and not importlib.util.find_spec("openml")
assert "site-packages" in bagwise.__file__
[getattr(bagwise, name) for name in bagwise.__all__]
model = bagwise.LMMCM().fit([[0], [1], [2], [3]], [0, 0, 1, 1], bags=list("aabb"))
print(model.predict([[0], [3]]))
"""


@pytest.mark.install
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_reproduce_gives_a_cell_of_the_table(source, tmp_path):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}

    def run(*command, status=0):
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr

    if source == "wheel":
        run(sys.executable, "-m", "pip", "wheel", "--no-deps", ROOT)
        url = next(tmp_path.glob("bagwise-*.whl")).as_uri()
    else:
        url = f"git+file://localhost{ROOT}"  # the last commit
    run(sys.executable, "-m", "venv", "venv")
    install = ["venv/bin/pip", "install", "--constraint", ROOT / "envs/constraints.txt"]

    run(*install, f"bagwise @ {url}")
    assert "[0 1]" in run("venv/bin/python", "-c", LIBRARY_ALONE)
    assert "[workflow]" in run("venv/bin/bagwise", "reproduce", "out", status=2)

    run(*install, f"bagwise[workflow] @ {url}")
    (tmp_path / "cell.yaml").write_text(json.dumps({"table_s1": ONE_CELL}))
    run("venv/bin/bagwise", "reproduce", "out", "--configfile", "cell.yaml")
    assert_matches_reference(pd.read_csv(tmp_path / "out/results/table_s1/trials.csv"))
