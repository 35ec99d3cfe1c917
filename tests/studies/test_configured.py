"""A configured study's steps, called as its rules call them: data, designs, methods, mistakes."""

import hashlib
import json
import sys
from dataclasses import asdict
from functools import cache
from importlib import invalidate_caches
from pathlib import Path
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
import yaml
from clinic import example, write_example
from conftest import make_bags
from sklearn.linear_model import Ridge
from sklearn.model_selection import ShuffleSplit
from snakemake.utils import update_config
from workspace import ROOT

from bagwise import BagKFold
from studies.config import checked_config
from studies.configured.check import write_check
from studies.datasets.canonical import read_table
from studies.datasets.catalogue import datasets_in
from studies.datasets.fetch import write_table
from studies.datasets.users import write_bag_ids
from studies.errors import StudyError
from studies.jobs import code
from studies.registry import studies_in
from studies.trials import recipes
from studies.trials.designs import draw
from studies.trials.metrics import judged
from studies.trials.run import write_trials


@pytest.fixture(autouse=True)
def frame(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("BAGWISE_DATA_DIR", "data")
    return write_example(tmp_path)


@cache
def base():
    """The example, with no more of config.yaml than the schema asks for, to be quick."""
    ours = yaml.safe_load((ROOT / "config.yaml").read_bytes())
    config = {
        "table_s1": {**ours["table_s1"], "methods": ["plain"]},
        **yaml.safe_load(example("yaml")),
    }
    config["studies"]["mine"] |= {"designs": ["drawn"], "methods": ["plain"], "seeds": [0]}
    return json.dumps(config)


def checked(override="{}"):
    """The study, after all that comes before its first fit."""
    update_config(config := json.loads(base()), yaml.safe_load(override))
    study = studies_in(config := checked_config(config))["mine"]
    dataset, table = datasets_in(config)["clinic"], Path("results/clinic.csv")
    table.parent.mkdir(exist_ok=True)
    write_table(
        dataset=dataset, file=Path(dataset["file"]), table=table, record=table.with_suffix(".json")
    )
    if ids := [Path("given.json")] * ("given" in study.designs):
        write_bag_ids(file=Path("bags.csv"), ids=ids[0])
    write_check(tables=[table], bag_ids=ids, record=Path("check.json"), **study.check_settings())
    return next(study.jobs()), table, *(ids or [None])


def drawn(override):
    job, table, ids = checked(override)
    return draw(job.cell, 0, read_table(table), ids)


def in_design(name):
    return f"studies: {{mine: {{designs: [{name}]}}}}"


def assert_bags_are(trial, ids):
    pairs = set(zip(trial.bags, np.asarray(ids)[trial.rows], strict=True))
    assert len(pairs) == trial.n_bags == len(set(ids))


@pytest.mark.parametrize("design", ["drawn", "random_16", "by_ward", "alike", "given"])
def test_each_design_makes_the_bags_that_it_says(design, frame):
    given = pd.Series(["7", "07", "a, b", *"cdefghijk"] * 125, name="bag")
    given.to_csv("bags.csv", index=False)
    trial = drawn(in_design(design))
    sizes, rows = np.bincount(trial.bags), frame.iloc[trial.rows]
    assert len(trial.test_rows) == 300
    assert len({*trial.rows, *trial.test_rows}) == len(trial.rows) + 300
    shares = (rows["outcome"] == "sick").groupby(trial.bags).transform("mean")
    np.testing.assert_allclose(trial.shares, shares)
    if design == "drawn":
        assert len(sizes) == 20
        assert 8 <= sizes.min() < sizes.max() <= 40
        return
    assert len(rows) == 1200
    if design == "random_16":
        assert set(sizes) == {16}
    elif design == "alike":
        assert len(sizes) == 40
        assert rows["age"].groupby(trial.bags).var().mean() < rows["age"].var() / 3
    else:
        assert_bags_are(trial, given if design == "given" else frame["ward"])


@pytest.mark.parametrize(("start", "ignore"), [(36 * 10**13, "id"), (36 * 10**17, "id, ward")])
def test_long_ids_make_distinct_bags(start, ignore, frame):
    frame["ward"] = start + pd.factorize(frame["ward"])[0]
    frame.to_csv("clinic.csv", index=False)
    trial = drawn(f"datasets: {{clinic: {{ignore: [{ignore}]}}}}\n{in_design('by_ward')}")
    assert_bags_are(trial, frame["ward"])


@pytest.mark.parametrize(("header", "n_ids"), [(True, 1499), (True, 1501), (False, 1500)])
@pytest.mark.filterwarnings("ignore:.*repeats the column names")
def test_bag_ids_that_could_be_out_of_step_are_refused(header, n_ids):
    pd.Series(np.arange(n_ids) % 20, name="bag").to_csv("bags.csv", index=False, header=header)
    with pytest.raises(StudyError, match=r"1,500 rows, and its bag_file .* needs the header `bag`"):
        checked(in_design("given"))


def test_someone_elses_split_is_repeated(frame):
    trial = drawn("studies: {mine: {split: shuffle_split, test_fraction: 0.25}}")
    ((_, expected),) = ShuffleSplit(1, test_size=0.25, random_state=0).split(frame)
    assert set(trial.test_rows) == set(expected)


def test_categories_come_back_as_they_were_and_gaps_get_the_training_median(frame):
    frame["smoker"] = ["yes, daily", 'no, "quit"', "two\nlines", "a\rb", "é"] * 300
    frame.rename(columns={"age": "label"}).to_parquet("clinic.parquet")
    table = read_table(checked("datasets: {clinic: {file: clinic.parquet}}")[1])
    assert table.columns["smoker"].tolist() == frame["smoker"].tolist()
    assert table.labels.tolist() == (frame["outcome"] == "sick").tolist()
    X, marker = table.one_hot(np.arange(100)), frame["marker"]
    assert X.shape[1] == 2 + 24 + 5 + 1
    expected = np.c_[frame["age"], marker.fillna(marker[:100].median()), marker.isna()]
    np.testing.assert_allclose(X[:, [0, 1, -1]], expected)


def test_several_classes_can_be_positive(frame):
    table = checked(
        "datasets: {clinic: {label: ward, positive: [north 1, north 20]}}\n"
        + in_design("random_16")
    )[1]
    assert read_table(table).labels.tolist() == frame["ward"].isin(["north 1", "north 20"]).tolist()


class Scores:
    def __init__(self, alpha=1.0):
        self.alpha = alpha

    def fit(self, X, y, bags):  # which returns nothing, and spoils its input
        self.model = Ridge(self.alpha).fit(X, y)
        X[:] = 0

    def decision_function(self, X):
        return self.model.predict(X)[:, None] - 0.5


class Probabilities:
    def fit(self, X, y, groups):
        self.model = Ridge().fit(X, y)

    def predict_proba(self, X):
        return self.model.predict(X).clip(0, 1).tolist()


class TwoColumns(Probabilities):
    def fit(self, X, y, *, bags):
        super().fit(X, y, bags)

    def predict_proba(self, X):
        return np.c_[1 - (p := np.array(super().predict_proba(X))), p]


class Undefined(Scores):
    def decision_function(self, X):
        return np.full(len(X), np.nan)


class OnlyFits:
    def fit(self, X, y, bags): ...


def as_method(name):
    return f"{{methods: {{own: {{estimator: {name}}}}}, studies: {{mine: {{methods: [own]}}}}}}"


def fitted(override):
    job, table, _ = checked(override)
    files = {"table": table, "record": Path("trial.json"), "scores": Path("trial.npz")}
    write_trials(cell=asdict(job.cell), seeds=[0], method=job.method, recipe=job.recipe, **files)
    return draw(job.cell, 0, table := read_table(table)), table, judged([files["record"]]).iloc[0]


@pytest.mark.parametrize("kind", [Scores, Probabilities, TwoColumns])
def test_a_plain_class_predicts_what_it_does_alone(kind):
    trial, table, found = fitted(as_method(f"{__name__}.{kind.__name__}"))
    X = table.one_hot(trial.rows)
    expected = Ridge().fit(X[trial.rows], trial.shares).predict(X[trial.test_rows])
    np.testing.assert_array_equal(found["scores"] > 0, expected > 0.5)
    if kind is not Scores:
        np.testing.assert_allclose(found["probabilities"], expected.clip(0, 1))


def test_scores_that_are_no_numbers_are_refused():
    with pytest.raises(StudyError, match="own gave scores that are NaN"):
        fitted(as_method(f"{__name__}.Undefined"))


class Cut:
    seen: ClassVar = []

    def __init__(self, at):
        self.at = at

    def fit(self, X, y, bags):
        self.seen.append(len(set(bags)))

    def decision_function(self, X):
        return X[:, 0] - self.at


def test_a_plain_class_is_tuned_by_the_share_error_of_whole_bags():
    """The classes lie at 0 and 8, so only a cut between them gives each bag's share."""
    recipe = {"estimator": f"{__name__}.Cut", "grid": {"at": [-1, 9, 4, 7]}}
    search = recipes.build(recipe, BagKFold(3), 0).fit(*make_bags([20] * 12, shift=8).data)
    assert search.best_params_ == {"at": 4}
    assert Cut.seen == [8] * 3 * 4 + [12]


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("studies: {mine: {datasets: [clinc]}}", "unknown data set 'clinc'. Did you mean 'clinic'"),
        ("studies: {mine: {designs: [drwn]}}", "unknown design 'drwn'. Did you mean 'drawn'"),
        ("studies: {mine: {methods: [plian]}}", "unknown method 'plian'. Did you mean 'plain'"),
        ("studies: {mine: {metric: AUC}}", "'AUC' is not one of"),
        ("studies: {mine: {designs: [given]}}", "there is no file bags.csv"),
        ("studies: {mine: {test_fraction: 0.0005}}", "the test rows lack a class"),
        ("datasets: {clinic: {file: clinc.csv}}", "there is no file clinc.csv"),
        ("datasets: {clinic: {label: outcom}}", "no column 'outcom'"),
        ("datasets: {clinic: {ignore: [idd]}}", "no column 'idd', which `ignore` names"),
        ("datasets: {clinic: {positive: ill}}", "'sick', 'well'. None is 'ill'"),
        ("datasets: {clinic: {openml: 3}}", "give either `file` and `label`, or `openml`"),
        ("designs: {drawn: {size: 400}}", "clinic cannot fill the design drawn: .* too few"),
        ("designs: {drawn: {shares: [0, 0], size: 8}}", "all bags have one share"),
        (
            "{designs: {by_ward: {group_by: [wards]}}, studies: {mine: {designs: [by_ward]}}}",
            "unknown column 'wards'",
        ),
        (
            "{designs: {by_ward: {group_by: [smoker]}}, studies: {mine: {designs: [by_ward]}}}",
            "2 bags are too few for 5 folds",
        ),
        ("methods: {plain: {grid: {D: [1]}}}", "methods.plain: .*'D'"),
        (
            "{methods: {b: {estimator: my_method.Plain, label: plain}},"
            " studies: {mine: {methods: [plain, b]}}}",
            "two methods have the label 'plain'",
        ),
        (as_method("sklearn.svm.SVC"), r"SVC needs a method fit\(X, y, bags\)"),
        (as_method(f"{__name__}.OnlyFits"), "needs a method decision_function or predict_proba"),
        ("datasets: {adult: {openml: 1590}}", "taken by a built-in data set"),
        *[
            (
                f"studies: {{{name}: {{datasets: [clinic], designs: [drawn], methods: [plain]}}}}",
                owner,
            )
            for name, owner in [
                ("reference", "taken by a folder"),
                ("Trials", "taken by a folder"),
                ("mil", "taken by a built-in study"),
            ]
        ],
    ],
)
def test_a_mistake_is_named_before_any_fit(override, message):
    with pytest.raises(StudyError, match=message):
        checked(override)


def test_a_label_column_with_one_class_is_refused(frame):
    frame.assign(outcome="sick").to_csv("clinic.csv", index=False)
    with pytest.raises(StudyError, match="'outcome' has only one class, 'sick'"):
        checked()


def test_a_method_in_no_listed_pair_is_set_beside_the_first():
    config = json.loads(base())
    config["studies"]["mine"] |= {"methods": list("abc"), "differences": [["a", "b"], ["c", "z"]]}
    study = studies_in(config)["mine"]
    assert (study.unpaired, study.pairs) == (["c"], [["a", "b"], ["c", "a"]])


MODULES = {
    "own_method.py": "import own_helper\nclass Outer:\n    class Inner: ...\n",
    "own_helper.py": "def late():\n    from own_tools.scale import factor\n",
    "own_tools/__init__.py": "",
    "own_tools/scale.py": "factor = 1\n",
    "own_tools/unused.py": "",
}


def test_an_edit_to_any_module_that_a_method_imports_changes_its_digest(monkeypatch):
    def digest():
        code.digest.cache_clear()
        return code.digest("run-trials.py", "own_method.Outer.Inner")

    Path("own_tools").mkdir()
    for name, text in MODULES.items():
        Path(name).write_text(text)
    invalidate_caches()
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    for name, text in MODULES.items():
        before = digest()
        Path(name).write_text(text + "edited = True\n")
        assert (digest() != before) == ("unused" not in name), name
    read = {
        name.removesuffix(".py").removesuffix("/__init__").replace("/", "."): name
        for name in MODULES
    }
    del read["own_tools.unused"]
    assert code.users_digests("own_method.Outer.Inner") == {
        module: hashlib.sha256(Path(name).read_bytes()).hexdigest() for module, name in read.items()
    }
