"""What the rules must agree with: the manual, pyproject.toml and the conda environments."""

import re
import sys
import tomllib

import grimp
import pytest
import yaml
from workspace import ROOT

from studies.jobs import code, platforms

SNAKEFILE = (ROOT / "Snakefile").read_text(encoding="utf-8")
RULES = SNAKEFILE + "".join(path.read_text("utf-8") for path in ROOT.glob("workflow/rules/*.smk"))
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
RULE = r"^(?:rule|checkpoint) (\w+):\n((?:    .*\n)+)"
SCRIPT = r'scripts/([\w.-]+)"'
WORKING = {name: body for name, body in re.findall(RULE, RULES, re.M) if "    output:" in body}
# Files that are found beside another input, and settings that only decide about reruns.
NOT_PASSED_ON = {
    "input": {"description", "test_scores"},
    "output": set(),
    "params": {"code", "content"},
}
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


@pytest.mark.parametrize("name", WORKING)
def test_a_rule_says_all_that_it_needs(name):
    body = WORKING[name]
    directives = set(re.findall(r"^    (\w+):", body, re.M))
    assert directives >= {"log", "benchmark", "conda", "threads", "resources", "script"}
    if "localrule" not in directives:  # a retry asks for more, as the test under Slurm shows
        assert "mem_mb=megabytes(" in body
        assert "runtime=minutes(" in body


@pytest.mark.parametrize("name", WORKING)
def test_a_script_uses_what_its_rule_names_and_its_edits_rerun_it(name):
    body = WORKING[name]
    script = re.search(SCRIPT, body)[1]
    text = (code.SCRIPTS / script).read_text(encoding="utf-8")
    for directive, holder in {"input": "inputs", "output": "outputs", "params": "params"}.items():
        block = "".join(re.findall(rf"^    {directive}:\n((?:        .*\n)+)", body, re.M))
        named = set(re.findall(r"^        (\w+)=", block, re.M))
        used = set(re.findall(rf"\b{holder}\.(\w+)", text))
        assert used == named - NOT_PASSED_ON[directive]
    if name not in ("fetch", "mil_fetch", "bag_ids", "trials"):
        assert f'code=code_digest("{script}")' in body


def test_every_script_has_a_rule():
    assert set(re.findall(SCRIPT, RULES)) == {path.name for path in code.SCRIPTS.glob("*.py")}


def test_the_snakefile_needs_the_snakemake_of_pyproject():
    (needed,) = re.findall(r'min_version\("(.*)"\)', SNAKEFILE)
    assert f"snakemake[reports]>={needed}," in " ".join(PROJECT["optional-dependencies"]["table"])


def test_the_pythons_that_make_accepts_are_those_declared_and_tested():
    oldest, newest = (".".join(map(str, end)) for end in (platforms.OLDEST, platforms.NEWEST))
    declared = re.findall(r"Python :: ([\d.]+)", " ".join(PROJECT["classifiers"]))
    tested = re.findall(r" python=([\d.]+)", (ROOT / "Makefile").read_text(encoding="utf-8"))
    assert tested == [declared[0], declared[-1]] == [oldest, newest]
    assert PROJECT["requires-python"] == f">={oldest}"


def test_the_diagram_has_each_rule_with_its_script_and_its_files():
    manual = (ROOT / "docs/guides/pipeline.md").read_text(encoding="utf-8")
    boxes = dict(re.findall(r'^    (\w+)\["(.*)"\]$', manual, re.M))
    rules = {name: body for name, body in re.findall(RULE, SNAKEFILE, re.M) if name in WORKING}
    assert boxes.keys() == rules.keys() != set()
    for name, body in rules.items():
        assert re.search(SCRIPT, body)[1] in boxes[name]
        outputs = body.partition("    output:")[2].partition("    log:")[0]
        for file in re.findall(r'"results/(?:[^"]*/)?([^"/]*)"', outputs):
            assert file in boxes[name]


@pytest.mark.parametrize("environment", ["fetch", "environment", "images"])
def test_a_conda_environment_has_what_its_jobs_import(environment):
    graph = grimp.build_graph("studies", "bagwise", include_external_packages=True, cache_dir=None)
    own = [body for body in WORKING.values() if f"envs/{environment}.yaml" in body]
    modules = set().union(*(code.imported_by(re.search(SCRIPT, body)[1]) for body in own))
    imported = {name.partition(".")[0] for m in modules for name in graph.find_upstream_modules(m)}
    needed = imported - {"studies", "bagwise", *sys.stdlib_module_names}
    listed = yaml.safe_load((ROOT / f"envs/{environment}.yaml").read_text())["dependencies"]
    missing = {ON_CONDA_FORGE.get(name, name) for name in needed} - {
        package.partition("=")[0] for package in listed
    }
    assert not missing
