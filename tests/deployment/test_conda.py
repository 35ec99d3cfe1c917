import json
import shutil

import pytest
from workspace import ONE_CELL, Workspace, assert_matches_reference


@pytest.mark.conda
def test_one_cell_runs_in_a_conda_environment(tmp_path):
    assert shutil.which("conda"), "This test needs conda on PATH; micromamba alone will not do."
    workspace = Workspace(tmp_path, {"table_s1": ONE_CELL})
    workspace.run("--cores", "2", "--sdm", "conda")
    assert_matches_reference(workspace.trials())
    installed = {
        path.name.rpartition("-")[0] for path in tmp_path.glob(".snakemake/conda/*/conda-meta/*")
    }
    provenance = json.loads((tmp_path / "results/table_s1/provenance.json").read_text())
    for package in ("python", "numba"):
        assert f"{package}-{provenance['versions'][package]}" in installed
