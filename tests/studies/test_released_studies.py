"""A stored configuration keeps its trials and its names."""

import json
from functools import cache

import pytest
import yaml
from drawn import digests
from snakemake.utils import update_config
from workspace import ROOT, Workspace

from studies import names
from studies.config import checked_config
from studies.configured.study import ConfiguredStudy
from studies.datasets.catalogue import CATALOGUE, datasets_in
from studies.registry import STUDY_TYPES, studies_in

RELEASED = ROOT / "tests/released"
LATER_STUDIES = [name for name in STUDY_TYPES if name not in names.STUDIES.split()]
LATER_DATASETS = [name for name in CATALOGUE if name not in names.DATASETS.split()]
OWN = {"datasets": ["synthetic"], "designs": ["random_32"], "methods": ["mean_map"]}
CONFIGS = [ROOT / "config.yaml", RELEASED / "config-0.2.yaml"]


@cache
def text_of(path):
    return json.dumps(yaml.safe_load(path.read_bytes()))


def laid_over(path, override):
    update_config(config := json.loads(text_of(path)), override)
    return checked_config(config)


def test_splits_bags_and_folds_are_those_that_the_release_drew():
    assert digests() == json.loads((RELEASED / "trials-0.2.json").read_text())


@pytest.mark.parametrize("block", ["methods", "designs", "studies", "datasets"])
def test_config_yaml_has_no_later_entry_that_a_users_own_would_be_merged_into(block):
    """Snakemake lays a user's file over it key by key, so a later study has a block of its own."""
    now, released = (json.loads(text_of(path)).get(block, {}) for path in CONFIGS)
    assert list(now) == list(released)


@pytest.mark.parametrize("path", CONFIGS, ids=lambda path: path.stem)
@pytest.mark.parametrize("name", LATER_STUDIES)
def test_a_users_study_wins_over_a_later_one(name, path):
    for own in (name, name.title()):
        studies = studies_in(laid_over(path, {"studies": {own: OWN}}))
        assert [key for key in studies if key.lower() == name] == [own]
        assert type(studies[own]) is ConfiguredStudy
        assert {job.method for job in studies[own].jobs()} == {"mean_map"}
        assert (studies[own].block["split"], studies[own].block["folds"]) == ("drawn", 5)


@pytest.mark.parametrize("name", LATER_DATASETS)
def test_a_users_data_set_wins_and_no_built_in_study_runs_on_it(name):
    own = {"datasets": {name: {"openml": 3}}, "studies": {"mine": {**OWN, "datasets": [name]}}}
    config = laid_over(CONFIGS[0], own)
    assert datasets_in(config)[name]["copies"] == {"openml": {"form": "as_is", "id": 3}}
    studies, record = studies_in(config), f"results/data/{name}.json"
    assert [key for key, study in studies.items() if record in study.records()] == ["mine"]
    assert studies["mine"].names["dataset"] == {name: name}


@pytest.mark.parametrize("path", CONFIGS, ids=lambda path: path.stem)
def test_the_workflow_plans_a_users_studies_that_have_the_later_names(path, tmp_path):
    workspace = Workspace(tmp_path, {"studies": dict.fromkeys(LATER_STUDIES, OWN)})
    (tmp_path / "config.yaml").write_bytes(path.read_bytes())
    output = workspace.run(*LATER_STUDIES, "--dry-run")
    assert all(f"results/checks/{name}.json" in output for name in LATER_STUDIES)
    assert "results/data/synthetic.csv" in output
    assert "letter_26" not in output
