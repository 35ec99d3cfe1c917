"""A private copy of the project in which a test runs the real workflow."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import yaml

ROOT = Path(__file__).parents[1]
ONE_CELL = {"datasets": ["magic"], "ranges": ["low"], "bag_sizes": [32], "methods": ["lmmcm"]}


class Workspace:
    def __init__(self, folder, override, own_library=False):
        """A test that edits the library needs its own. The others share the compiled code."""
        self.folder = folder
        copied = ["workflow", "envs", "profiles"] + (["src"] if own_library else [])
        for name in copied:
            shutil.copytree(
                ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__")
            )
        for name in ("Snakefile", "config.yaml"):
            shutil.copy(ROOT / name, folder)
        self.configure(override)
        library = (folder if own_library else ROOT) / "src"
        self.environment = {**os.environ, "PYTHONPATH": f"{library}:{folder}/workflow"}

    def configure(self, override):
        (self.folder / "small.yaml").write_text(yaml.safe_dump(override, sort_keys=False))

    def start(self, *arguments, module="snakemake", variables=(), **options):
        command = [sys.executable, "-m", module, *arguments, "--configfile", "small.yaml"]
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, **options}
        environment = self.environment | dict(variables)
        return subprocess.Popen(command, cwd=self.folder, env=environment, text=True, **options)

    def run(self, *arguments, succeeds=True, **options):
        process = self.start(*arguments, **options)
        output = process.communicate()[0]
        assert (process.returncode == 0) == succeeds, output
        return output

    def planned(self, *arguments):
        """The methods whose trials a run would redo, and the other rules that it would run."""
        output = self.run(*arguments, "--dry-run")
        methods = set(re.findall(r"method=(\w+)", output))
        return methods, set(re.findall(r"^(?:local)?rule (\w+):", output, re.M)) - {"trials"}

    def trials(self, study="table_s1"):
        return pd.read_csv(self.folder / "results" / study / "trials.csv")


def assert_matches_reference(trials):
    """The trials of ONE_CELL. Another processor or BLAS may move an AUC in its last places."""
    reference = pd.read_csv(ROOT / "results/reference/table_s1/trials.csv")
    both = trials.merge(reference, on=["dataset", "range", "bag_size", "method", "seed"])
    assert len(both) == len(trials) == 5
    assert (both["auc_x"] - both["auc_y"]).abs().max() < 1e-3
