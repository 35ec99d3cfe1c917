"""What the rules must agree with: the manual, pyproject.toml and the conda environments."""

import re
import sys
import tomllib

import grimp
import pytest
import yaml
from workspace import ROOT

from studies.jobs import platforms

SNAKEFILE = (ROOT / "Snakefile").read_text(encoding="utf-8")
RULES = SNAKEFILE + "".join(path.read_text("utf-8") for path in ROOT.glob("workflow/rules/*.smk"))
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
CALL = r'call\(\s*"([\w.]+)"'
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


def test_every_rule_asks_for_more_on_a_retry():
    """`request` does that, as the test under Slurm shows."""
    blocks = re.findall(r"^    resources:\n((?:        .*\n)+)", RULES, re.M)
    assert len(blocks) == RULES.count(" resources:") > 5
    for block in blocks:
        assert block.lstrip().startswith("**request(")
        assert not re.search(r"\b(mem|mem_mb|runtime)=", block)


def test_the_snakefile_needs_the_snakemake_of_pyproject():
    (needed,) = re.findall(r'min_version\("(.*)"\)', SNAKEFILE)
    assert f"snakemake[reports]>={needed}," in " ".join(PROJECT["optional-dependencies"]["table"])


def test_the_pythons_that_make_accepts_are_those_declared_and_tested():
    oldest, newest = (".".join(map(str, end)) for end in (platforms.OLDEST, platforms.NEWEST))
    declared = re.findall(r"Python :: ([\d.]+)", " ".join(PROJECT["classifiers"]))
    tested = re.findall(r" python=([\d.]+)", (ROOT / "Makefile").read_text(encoding="utf-8"))
    assert tested == [declared[0], declared[-1]] == [oldest, newest]
    assert PROJECT["requires-python"] == f">={oldest}"


def test_the_diagram_has_each_rule_with_its_function_and_its_files():
    manual = (ROOT / "docs/workflow.md").read_text(encoding="utf-8")
    boxes = dict(re.findall(r'^    (\w+)\["(.*)"\]$', manual, re.M))
    rules = dict(re.findall(r"^use rule step as (\w+) with:\n((?:    .*\n)+)", SNAKEFILE, re.M))
    assert boxes.keys() == rules.keys() != set()
    for name, body in rules.items():
        assert re.search(CALL, body)[1] in boxes[name]
        outputs = body.partition("    output:")[2].partition("    log:")[0]
        for file in re.findall(r'"results/(?:[^"]*/)?([^"/]*)"', outputs):
            assert file.replace("{TRIALS}", "seeds-{seeds}") in boxes[name]


@pytest.mark.parametrize("environment", ["fetch", "environment", "images"])
def test_a_conda_environment_has_what_its_jobs_import(environment):
    graph = grimp.build_graph("studies", "bagwise", include_external_packages=True, cache_dir=None)
    modules = {f"studies.{name.rpartition('.')[0]}" for name in re.findall(CALL, RULES)}
    apart = {
        "fetch": {"studies.datasets.fetch", "studies.images.data"},
        "images": {"studies.images.trials"},
    }
    modules = {"studies.__main__", *apart.get(environment, modules.difference(*apart.values()))}
    imported = {name.partition(".")[0] for m in modules for name in graph.find_upstream_modules(m)}
    needed = imported - {"studies", "bagwise", *sys.stdlib_module_names}
    listed = yaml.safe_load((ROOT / f"envs/{environment}.yaml").read_text())["dependencies"]
    missing = {ON_CONDA_FORGE.get(name, name) for name in needed} - {
        package.partition("=")[0] for package in listed
    }
    assert not missing
