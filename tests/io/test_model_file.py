"""Saving and loading models."""

import hashlib
import io
import json
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import make_bags
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GroupKFold
from sklearn.pipeline import make_pipeline

import bagwise
from bagwise import LMMCM, AlterSVM, BagKFold, BagSearchCV, CountLikelihood, InvCal, LMMCMNetwork
from bagwise.persistence.model_state import MODULES

KEPT = Path(__file__).parent / "models"
ESTIMATORS = [
    CountLikelihood(rank=20, cv=2),
    CountLikelihood(learner="linear", cv=GroupKFold(2)),
    CountLikelihood(learner="boost", n_trees=5),
    LMMCM(rank=20, random_state=np.random.RandomState(0)),
    LMMCMNetwork(width=4, n_steps=5),
    AlterSVM(random_state=0),
    bagwise.ProportionMatching(rank=20),
    bagwise.EasyLLP(learner="linear"),
    bagwise.MeanMap(rank=20),
    InvCal(solver="cvxpy"),
    BagSearchCV(InvCal(), {"gamma": np.array([0.1, 1.0])}, cv=BagKFold(2)),
]


def mixed():
    data = make_bags([20] * 8)
    frame = pd.DataFrame(data.X, columns=["a", "b", "día"])
    frame["a"] = frame["a"].mask(frame["a"] > 2)
    frame["b"] = np.where(frame["b"] > 0.7, "high", "low")
    return frame, data.y, data.bags


def three_outcomes(y):
    return pd.DataFrame({"x": y, "y": 0.3 * (1 - y), "z": 0.7 * (1 - y)})


def with_a_survey():
    """The first bag has no total, and a copy of every third row is a respondent."""
    frame, y, bags = mixed()
    rows = np.append(np.arange(160), np.arange(0, 160, 3))
    design = np.where(np.arange(len(rows)) < 160, np.nan, 1 + rows % 2)
    return {
        "X": frame.iloc[rows],
        "y": np.where(bags == bags[0], np.nan, y)[rows],
        "bags": bags[rows],
        "labels": np.where(np.isnan(design), np.nan, make_bags([20] * 8).labels[rows]),
        "survey_weight": design,
    }


@pytest.fixture
def path(tmp_path):
    bagwise.save(InvCal(rank=3).fit(*mixed()), tmp_path / "model")
    return tmp_path / "model"


def rewrite(path, name, change, *, checksums=False):
    with zipfile.ZipFile(path) as archive:
        members = {member: archive.read(member) for member in archive.namelist()}
    members[name] = change(members[name])
    if checksums:
        manifest = json.loads(members["manifest.json"])
        manifest["sha256"][name] = hashlib.sha256(members[name]).hexdigest()
        members["manifest.json"] = json.dumps(manifest)
    with zipfile.ZipFile(path, "w") as archive:
        for member, content in members.items():
            archive.writestr(member, content)


def test_a_saved_model_predicts_the_same_in_a_new_process(tmp_path):
    frame, y, bags = mixed()
    frame.to_parquet(tmp_path / "rows")
    expected = []
    for place, estimator in enumerate(ESTIMATORS):
        model = clone(estimator).fit(frame, y, bags)
        expected.append(model.decision_function(frame).tolist())
        bagwise.save(model, tmp_path / f"{place:02}.bagwise")
        loaded = bagwise.load(str(tmp_path / f"{place:02}.bagwise"))
        assert type(loaded) is type(model)
        assert loaded.feature_names_in_.tolist() == list(frame)
        assert not {"held_out_scores_", "folds_", "labels_"} & set(vars(loaded))
    code = (
        "import bagwise, pandas, pathlib, sys; folder = pathlib.Path(sys.argv[1]); "
        "rows = pandas.read_parquet(folder / 'rows'); models = sorted(folder.glob('*.bagwise')); "
        "print([bagwise.load(model).decision_function(rows).tolist() for model in models])"
    )
    assert json.loads(subprocess.check_output([sys.executable, "-c", code, tmp_path])) == expected


def test_a_multiple_instance_model_keeps_its_rule_for_bags(tmp_path):
    frame, y, bags = mixed()
    model = bagwise.SVRSVM().fit(frame, y > 0.5, bags)
    bagwise.save(model, tmp_path / "model")
    loaded = bagwise.load(tmp_path / "model")
    expected = model.bag_decision_function(frame, bags)
    np.testing.assert_array_equal(loaded.bag_decision_function(frame, bags), expected)
    assert not hasattr(loaded, "targets_")


def test_every_public_estimator_can_be_saved():
    """`TableModel` predicts nothing: it holds the draws of one table."""
    public = [name for name in bagwise.__all__ if hasattr(getattr(bagwise, name), "predict")]
    assert "LMMCM" in public
    assert set(public) <= set(MODULES)


def test_class_labels_and_arrays_survive(tmp_path):
    data = make_bags([20, 20])
    model = LMMCM().fit(data.X, np.where(data.labels, "yes", "no"))
    bagwise.save(model, tmp_path / "model")
    assert (bagwise.load(tmp_path / "model").predict(data.X) == model.predict(data.X)).all()


@pytest.mark.parametrize("kept", sorted(KEPT.glob("*.bagwise")), ids=lambda path: path.stem)
def test_models_of_every_format_version_still_predict(kept):
    tables = (pd.read_csv(path) for path in KEPT.glob("predictions*.csv"))
    (rows,) = (table for table in tables if kept.stem in table)
    scores = bagwise.load(kept).decision_function(rows).reshape(len(rows), -1)[:, -1]
    np.testing.assert_allclose(scores, rows[kept.stem], atol=1e-4)


def test_a_kept_model_of_version_2_gives_intervals():
    frame, y, bags = mixed()
    rates = bagwise.estimate_rates(bagwise.load(KEPT / "v2_count.bagwise"), frame, y, bags, by="b")
    assert ((rates["low"] < rates["rate"]) & (rates["rate"] < rates["high"])).all()


def kept_rates(name):
    """Of the last subgroup and outcome, once all the rates are seen to add up."""
    frame, y, bags = mixed()
    shares = three_outcomes(y) if "outcomes" in name else np.column_stack([1 - y, y])
    model = bagwise.load(KEPT / f"{name}.bagwise")
    found = bagwise.estimate_rates(model, frame, shares, bags, by="b")
    counts = found.eval("rate * people").groupby(found["outcome"]).sum()
    np.testing.assert_allclose(counts, shares.sum(axis=0))
    return found.iloc[-1]


@pytest.mark.parametrize(
    ("name", "released"),
    [("v1_count", 0.0592), ("v1_linear", 0.0695), ("v1_boost", 0.3007), ("v2_boost", 0.2871)],
)
def test_a_kept_model_with_no_draws_gives_the_rate_that_release_0_2_gave(name, released):
    with pytest.warns(UserWarning, match="no intervals"):
        found = kept_rates(name)
    assert found[["rate", "least", "most"]].tolist() == pytest.approx(
        [released, 0.0125, 0.55], abs=1e-4
    )
    assert found[["low", "high"]].isna().all()


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize(
    ("form", "released"),
    [
        ("count", (0.0125, 0.062, 0.2455)),
        ("linear", (0.0125, 0.0374, 0.2358)),
        ("outcomes", (0.5799, 0.695, 0.7787)),
    ],
)
def test_a_kept_model_with_draws_agrees_with_release_0_2_within_the_intervals(
    version, form, released
):
    """That release took the rate at the mean of the draws, where this takes their mean rate."""
    found, (low, rate, high) = kept_rates(f"v{version}_{form}"), released
    assert low < found["rate"] < high
    assert found["low"] < rate < found["high"]


@pytest.mark.parametrize("name", ["v1_linear", "v2_count", "v2_linear"])
def test_context_asks_for_a_model_of_an_earlier_format_to_be_fitted_again(name):
    with pytest.raises(ValueError, match="Fit it again"):
        bagwise.estimate_rates(bagwise.load(KEPT / f"{name}.bagwise"), *mixed(), context=0)


def test_a_kept_model_of_version_3_takes_its_survey_and_a_context():
    model, given = bagwise.load(KEPT / "v3_survey.bagwise"), with_a_survey()
    overall = bagwise.estimate_rates(model, **given).iloc[1]
    reported = np.nansum(given["y"][:160])
    np.testing.assert_allclose(
        160 * overall[["least", "most"]].astype(float) - reported, [0, 20], atol=1e-9
    )
    narrow, wide = (
        bagwise.estimate_rates(model, **given, by="b", context=context).eval("high - low").mean()
        for context in (0, 3)
    )
    assert 0 < narrow < wide


def test_a_model_fitted_with_a_survey_gives_the_same_once_saved(tmp_path):
    given = with_a_survey()
    model = CountLikelihood(learner="linear", penalty=1.0).fit(**given)
    bagwise.save(model, tmp_path / "model")
    loaded = bagwise.load(tmp_path / "model")
    found, expected = (
        bagwise.estimate_rates(own, **given, by="b", context=2) for own in (loaded, model)
    )
    pd.testing.assert_frame_equal(found, expected, check_exact=True)
    pd.testing.assert_frame_equal(loaded.contrasts_, model.contrasts_)


def test_a_cut_off_file_is_refused(path):
    content = path.read_bytes()
    for length in range(0, len(content), 29):
        path.write_bytes(content[:length])
        with pytest.raises(ValueError, match=r"cut off|not a bagwise model"):
            bagwise.load(path)


def test_a_changed_byte_is_refused_or_changes_nothing(path):
    frame, content = mixed()[0].head(), path.read_bytes()
    expected, outcomes = bagwise.load(path).decision_function(frame).tolist(), []
    for place in range(0, len(content), 11):
        path.write_bytes(content[:place] + bytes([content[place] ^ 5]) + content[place + 1 :])
        try:
            outcomes.append(bagwise.load(path).decision_function(frame).tolist())
        except ValueError as error:
            outcomes.append(str(error).startswith(str(path)))
    assert all(outcome is True or outcome == expected for outcome in outcomes)
    assert outcomes.count(True) > len(outcomes) / 2


def with_objects(_):
    np.save(buffer := io.BytesIO(), np.array([{}]), allow_pickle=True)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("name", "change", "checksums", "message"),
    [
        ("model.json", lambda text: text.replace(b"high", b"huge"), False, "altered"),
        ("manifest.json", lambda t: t.replace(b'"version": 3', b'"version": 4'), False, "newer"),
        ("manifest.json", lambda _: b"{}", False, "not a bagwise model"),
        ("manifest.json", lambda _: b"[", False, "damaged"),
        ("model.json", lambda text: text.replace(b"InvCal", b"Path"), True, "'Path'.*newer"),
        ("model.json", lambda text: text.replace(b"gamma_", b"predict"), True, "damaged"),
        ("model.json", lambda _: b"3", True, "damaged"),
        ("arrays/0.npy", with_objects, True, "damaged.*allow_pickle"),
    ],
)
def test_an_altered_file_is_refused(path, name, change, checksums, message):
    rewrite(path, name, change, checksums=checksums)
    with pytest.raises(ValueError, match=message):
        bagwise.load(path)


def test_what_cannot_be_saved_leaves_the_old_file(path):
    before = path.read_bytes()
    with pytest.raises(NotFittedError):
        bagwise.save(LMMCM(), path)
    with pytest.raises(TypeError, match="not a Pipeline"):
        bagwise.save(make_pipeline(LMMCM()), path)
    assert path.read_bytes() == before
