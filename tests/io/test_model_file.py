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
