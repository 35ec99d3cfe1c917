"""The rules, as Snakemake parses them, agree with their scripts, environments and diagram."""

import builtins
import json
import re
import subprocess
import sys
import tomllib
from contextlib import nullcontext
from importlib import import_module
from inspect import signature
from pathlib import Path
from types import SimpleNamespace

import grimp
import pytest
import yaml
from workspace import ROOT

from studies.jobs import code, platforms

SCRIPTS = sorted(path.name for path in code.SCRIPTS.glob("*.py"))
NEED_PYTORCH = {"images-trials.py"}
# Files that are found beside another input, and settings that only decide about reruns.
NOT_PASSED_ON = {"description", "test_scores", "code", "content"}
ON_CONDA_FORGE = {
    "llvmlite": "numba",
    "markdown_it": "markdown-it-py",
    "matplotlib": "matplotlib-base",
    "python_calamine": "python-calamine",
    "scikit_posthocs": "scikit-posthocs",
    "sklearn": "scikit-learn",
    "torch": "pytorch-cpu",
    "yaml": "pyyaml",
}


@pytest.fixture(scope="module")
def rules():
    command = [sys.executable, "-m", "snakemake", "--snakefile", "tests/studies/list_rules.smk"]
    return json.loads(subprocess.check_output([*command, "--list-rules"], cwd=ROOT))


class Named:
    """A rule's inputs, outputs or params. It notes which of them a script reads."""

    def __init__(self, names):
        self.declared, self.read = set(names), set()

    def __getattr__(self, name):
        assert name in self.declared, f"The rule has no `{name}`."
        self.read.add(name)
        return {"any": None} if name == "settings" else []


def run_without_its_work(script, inputs, outputs, params):
    """Run a script, with a check of the arguments in place of each function that it imports."""
    called = []

    def stand_in(module, name):
        if name == "job":
            return lambda snakemake: nullcontext((inputs, outputs))

        def check(**arguments):
            called.append(name)
            if script not in NEED_PYTORCH:
                expected = signature(getattr(import_module(module), name))
                has_settings = arguments.pop("any", True) is None  # those are known only in a run
                (expected.bind_partial if has_settings else expected.bind)(**arguments)

        return check

    def importer(module, _globals, _locals, names, _level):
        return SimpleNamespace(**{name: stand_in(module, name) for name in names})

    wildcards = Named(["dataset", "method", "part", "study"])
    snakemake = SimpleNamespace(params=params, wildcards=wildcards)
    variables = {"snakemake": snakemake, "__builtins__": vars(builtins) | {"__import__": importer}}
    exec((code.SCRIPTS / script).read_bytes(), variables)
    return called


def test_each_rule_has_a_log_a_benchmark_and_resources(rules):
    for name, rule in rules.items():
        assert rule["log"], name
        assert rule["benchmark"], name
        assert {"mem_mb", "runtime"} <= set(rule["resources"]), name


@pytest.mark.parametrize("script", SCRIPTS)
def test_a_script_passes_on_what_its_rules_name(rules, script):
    own = [rule for rule in rules.values() if rule["script"] == script]
    assert own, "No rule runs it."
    for rule in own:
        inputs, outputs, params = (Named(rule[key]) for key in ("input", "output", "params"))
        assert run_without_its_work(script, inputs, outputs, params)
        assert outputs.read == outputs.declared
        assert inputs.read == inputs.declared - NOT_PASSED_ON
        assert params.read == params.declared - NOT_PASSED_ON


def test_a_rule_reruns_after_an_edit_to_its_own_script(rules):
    """Data are pinned by their content instead, and test_workflow.py has the edits of `trials`."""
    for name in rules.keys() - {"fetch", "mil_fetch", "bag_ids", "trials"}:
        assert rules[name]["code"] == code.digest(rules[name]["script"]), name


def test_the_pythons_that_make_accepts_are_those_of_the_package():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    oldest, newest = (".".join(map(str, end)) for end in (platforms.OLDEST, platforms.NEWEST))
    declared = re.findall(r"Python :: ([\d.]+)", " ".join(project["classifiers"]))
    assert [declared[0], declared[-1]] == [oldest, newest]
    assert project["requires-python"] == f">={oldest}"


def test_the_diagram_has_each_rule_with_its_script_and_its_files(rules):
    manual = (ROOT / "docs/guides/pipeline.md").read_text(encoding="utf-8")
    boxes = dict(re.findall(r'^    (\w+)\["(.*)"\]$', manual, re.M))
    assert boxes.keys() == {name for name, rule in rules.items() if rule["in_snakefile"]} != set()
    for name, box in boxes.items():
        assert rules[name]["script"] in box
        for file in rules[name]["output"].values():
            assert re.sub(r"\{(\w+),[^}]*}", r"{\1}", Path(file).name) in box


@pytest.mark.parametrize("environment", ["fetch", "environment", "images"])
def test_a_conda_environment_has_what_its_jobs_import(rules, environment):
    graph = grimp.build_graph("studies", "bagwise", include_external_packages=True, cache_dir=None)
    scripts = {rule["script"] for rule in rules.values() if rule["environment"] == environment}
    assert scripts
    modules = set().union(*map(code.imported_by, scripts))
    imported = {name.partition(".")[0] for m in modules for name in graph.find_upstream_modules(m)}
    needed = imported - {"studies", "bagwise", *sys.stdlib_module_names}
    listed = yaml.safe_load((ROOT / f"envs/{environment}.yaml").read_text())["dependencies"]
    missing = {ON_CONDA_FORGE.get(name, name) for name in needed} - {
        package.partition("=")[0] for package in listed
    }
    assert not missing


def test_a_digest_needs_no_optional_package():
    program = (
        "import sys; sys.modules['torch'] = None; from studies.jobs.code import _file_of; "
        "print(_file_of('bagwise.torch.count'))"
    )
    found = subprocess.check_output([sys.executable, "-c", program], cwd=ROOT / "workflow")
    assert found.decode().strip().endswith("bagwise/torch/count.py")
