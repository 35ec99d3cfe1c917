from pathlib import Path
from pkgutil import resolve_name

import pytest
import yaml
from snakemake.utils import update_config

from studies.config import checked_config
from studies.errors import StudyError

ROOT = Path(__file__).parents[2]


def check(override="{}"):
    config = yaml.safe_load((ROOT / "config.yaml").read_text(encoding="utf-8"))
    update_config(config, yaml.safe_load(override))
    return checked_config(config)


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("sorces: [uci]", "top level: unknown key 'sorces'. Did you mean 'sources'"),
        ("table_s1: {bag_size: [8]}", "table_s1: unknown key 'bag_size'. Did you mean 'bag_sizes'"),
        ("table_s1: {methods: [lmcm]}", "unknown method 'lmcm'. Did you mean 'lmmcm'"),
        ("table_s1: {datasets: [iris]}", "unknown data set 'iris'. Choose from adult, magic"),
        ("table_s1: {bags: {adlut: 20}}", "unknown data set 'adlut'"),
        ("table_s1: {bags: {magic: 9}}", "bags.magic: 9 bags are too few for 5 folds"),
        ("table_s1: {folds: 7}", "12 bags are too few for 7 folds"),
        ("table_s1: {bag_sizes: [4096]}", "16 bags of 4096 need more than the 32,561"),
        ("table_s1: {bag_sizes: [8.0]}", "bag_sizes.0: 8.0 is not of type 'integer'"),
        ("table_s1: {seeds: [1, 1]}", "table_s1.seeds: .*non-unique"),
        ("table_s1: {seeds: []}", "table_s1.seeds: .*non-empty"),
        ("table_s1: {ranges: [middle]}", "'middle' is not one of"),
        ("methods: {lmmcm: {grid: {lambda: [1]}}}", "methods.lmmcm: .*'lambda'"),
        ("methods: {lmmcm: {grid: {penalty: [0]}}}", "penalty must be a number above 0"),
        ("methods: {lmmcm: {settings: {tolerance: 1}}}", "methods.lmmcm: .*'tolerance'"),
        ("methods: {lmmcm: {settings: {penalty: 1}}}", "'penalty' is in the grid too"),
        ("methods: {count: {settings: {learner: forest}}}", "learner must be 'kernel'"),
        ("fixed_total: {rows: {magic: 4096}}", "rows.magic: 8 bags are too few"),
        ("beyond: {differences: [[count, lmcm]]}", "differences: unknown method 'lmcm'"),
        ("natural: {groupings: [ages]}", "unknown grouping 'ages'. Did you mean 'age'"),
        ("natural: {group_by: {age: [years]}}", "group_by.age: unknown column 'years'"),
        ("methods: {count: {criterion: share_error}}", "'criterion' has no effect"),
        ("table_s1: {methods: [svr_svm]}", "'svr_svm' does not learn from the bags' shares"),
        ("methods: {mine: {estimator: bagwise.Mine}}", "methods.mine: .*Mine"),
        ("methods: {mine: {estimater: bagwise.LMMCM}}", "Did you mean 'estimator'"),
    ],
)
def test_a_mistake_is_named(override, message):
    with pytest.raises(StudyError, match=message):
        check(override)


def test_the_environment_narrows_the_sources(monkeypatch):
    monkeypatch.setenv("BAGWISE_SOURCES", "package, folder")
    assert check()["sources"] == ["package", "folder"]
    monkeypatch.setenv("BAGWISE_SOURCES", "pakage")
    with pytest.raises(StudyError, match="BAGWISE_SOURCES: unknown source 'pakage'"):
        check()


def test_an_exponent_with_no_dot_is_a_number():
    config = check("methods: {lmmcm: {grid: {penalty: [1e-5]}}}")
    assert config["methods"]["lmmcm"]["grid"]["penalty"] == [0.00001]


@pytest.mark.parametrize("method", ["invcal", "alter_svm", "lmmcm"])
def test_the_table_uses_the_grids_that_the_library_offers(method):
    recipe = check()["methods"][method]
    default = resolve_name(recipe["estimator"]).default_grid
    assert list(recipe["grid"].items()) == [(key, list(values)) for key, values in default.items()]
