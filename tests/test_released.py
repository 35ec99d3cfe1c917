"""What a release offered keeps working. Add to tests/released/, and never change what is there."""

import inspect
import json

import pytest
import yaml
from workspace import ROOT

import bagwise
from bagwise.studies.config import checked_config
from bagwise.studies.registry import studies_in

RELEASED = ROOT / "tests/released"
ARGUMENTS = json.loads((RELEASED / "arguments.json").read_text())


def test_every_public_name_is_on_record():
    assert set(bagwise.__all__) == set(ARGUMENTS)


@pytest.mark.parametrize("name", ARGUMENTS)
def test_released_arguments_remain_in_their_order(name):
    current = inspect.signature(getattr(bagwise, name)).parameters
    assert [argument for argument in current if argument in ARGUMENTS[name]] == ARGUMENTS[name]


@pytest.mark.parametrize("path", sorted(RELEASED.glob("config-*.yaml")), ids=lambda path: path.stem)
def test_a_stored_configuration_opens_whole(path):
    stored = yaml.safe_load(path.read_text(encoding="utf-8"))
    config = checked_config(stored, ROOT / "workflow/schemas/config.schema.yaml")
    assert set(studies_in(config)) == set(stored) - {"sources", "data_dir", "methods"}
    assert config["methods"] == stored["methods"]
