"""What a release offered keeps working. Add to tests/released/, and never change what is there."""

import inspect
import json
from pkgutil import resolve_name

import interface
import numpy as np
import pytest
import yaml
from released.kernel_method_0_1 import Copied
from released.plain_method_0_1 import MeanRegression
from sklearn.linear_model import Ridge
from sklearn.preprocessing import scale
from workspace import ROOT

import bagwise
from studies.config import checked_config
from studies.registry import studies_in

RELEASED = ROOT / "tests/released"
ARGUMENTS = json.loads((RELEASED / "arguments.json").read_text())
INTERFACES = [json.loads(path.read_text()) for path in sorted(RELEASED.glob("interface-*.json"))]
NAMES = [pair for pinned in INTERFACES for pair in pinned["names"].items()]
# A default that chooses the model may improve.
IMPROVED = ["learner", "KEYWORD_ONLY", "'kernel'"]
IMPROVED_DEFAULTS = {("learner", "KEYWORD_ONLY", "'auto'"): IMPROVED}


def assert_takes_every_old_call(new, old):
    """Old arguments keep their order, kind and default. New ones are optional, and come later."""
    new = (
        [IMPROVED_DEFAULTS.get(tuple(argument), argument) for argument in new]
        if IMPROVED in old
        else new
    )
    names = [name for name, *_ in old]
    assert [argument for argument in new if argument[0] in names] == old
    by_position = [argument for argument in old if argument[1] != "KEYWORD_ONLY"]
    assert new[: len(by_position)] == by_position
    assert all(
        name in names or default is not None or kind == "VAR_KEYWORD" for name, kind, default in new
    )


def test_every_public_name_is_on_record():
    assert set(interface.documented_names()) == {name for name, _ in NAMES}


@pytest.mark.parametrize("name", ARGUMENTS)
def test_released_arguments_remain_in_their_order(name):
    current = inspect.signature(getattr(bagwise, name)).parameters
    assert [argument for argument in current if argument in ARGUMENTS[name]] == ARGUMENTS[name]


@pytest.mark.parametrize(("name", "old"), NAMES, ids=[name for name, _ in NAMES])
def test_a_released_name_keeps_its_path_and_its_calls(name, old):
    new = interface.describe(name)
    assert resolve_name(f"{old['module']}:{name.rpartition('.')[2]}") is resolve_name(name)
    assert_takes_every_old_call(new["arguments"], old["arguments"])
    for method, arguments in old["methods"].items():
        assert_takes_every_old_call(new["methods"][method], arguments)


@pytest.mark.parametrize("pinned", INTERFACES)
def test_released_flags_remain(pinned):
    commands = interface.commands()
    for command, flags in pinned["commands"].items():
        for flag, new in commands[command].items():
            old = flags.get(flag, {**new, "required": False})
            assert new["required"] <= old["required"], flag
            assert new["default"] == old["default"], flag
            assert set(new["choices"]) >= set(old["choices"]), flag
        assert set(flags) <= set(commands[command])


def test_a_users_method_fits_alone_and_in_a_search(bagged):
    X, y, bags = bagged.data
    means = np.array([scale(X)[bags == bag].mean(axis=0) for bag in range(11)])
    shares = np.bincount(bags, y) / np.bincount(bags)
    expected = Ridge(0.01, fit_intercept=False).fit(means, shares - 0.5).predict(scale(X)) - 1 / 11
    search = bagwise.BagSearchCV(MeanRegression())
    for model in (MeanRegression(ridge=0.01), search):
        np.testing.assert_allclose(model.fit(X, y, bags).decision_function(X), expected)
        assert model.score(X, y, bags=bags) == -bagwise.share_error(y, expected, bags=bags)
    assert search.best_params_ == {"ridge": 0.01}


@pytest.mark.parametrize("rank", [None, 20])
def test_a_users_kernel_method_gives_what_its_original_gives(bagged, rank):
    theirs, ours = (
        bagwise.BagSearchCV(method(rank=rank, random_state=0)).fit(*bagged.data)
        for method in (Copied, bagwise.InvCal)
    )
    np.testing.assert_array_equal(theirs.held_out_scores_, ours.held_out_scores_)
    np.testing.assert_array_equal(*(model.decision_function(bagged.X) for model in (theirs, ours)))


@pytest.mark.parametrize("path", sorted(RELEASED.glob("config-*.yaml")), ids=lambda path: path.stem)
def test_a_stored_configuration_opens_whole(path):
    stored = yaml.safe_load(path.read_text(encoding="utf-8"))
    config = checked_config(stored)
    blocks = set(stored) - {"sources", "data_dir", "methods", "designs", "studies"}
    assert set(studies_in(config)) == blocks | set(stored.get("studies", ()))
    assert config["methods"] == stored["methods"]
