import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy.stats import norm, rankdata

from bagwise import LMMCM, CountLikelihood
from bagwise.features import preparation, scaling
from bagwise.features.columns import MAX_CATEGORIES, Encoder
from bagwise.features.scaling import Scaler


def test_each_kind_of_column():
    frame = pd.DataFrame(
        {
            "n": pd.array([1, None, 5, 2], dtype="Int64"),
            "flag": [True, False, True, True],
            "day": [datetime.date(1970, 1, day) for day in (2, 3, 3, 11)],
            "text": ["b", "a", None, "b"],
            "same": 7,
        }
    )
    encoder = Encoder.fit(frame)
    assert dict(zip(encoder.features, encoder.transform(frame).T.tolist(), strict=True)) == {
        "n": [1, 2, 5, 2],
        "n is missing": [0, 1, 0, 0],
        "flag": [1, 0, 1, 1],
        "day": [1, 2, 2, 10],
        "text = a": [0, 1, 0, 0],
        "text = b": [1, 0, 0, 1],
        "text is missing": [0, 0, 1, 0],
    }
    assert list(encoder.left_out) == ["same"]


def test_new_rare_and_missing_values_at_prediction():
    common = [f"v{number}" for number in range(MAX_CATEGORIES)]
    with pytest.warns(UserWarning, match="100 commonest of its 101"):
        encoder = Encoder.fit(pd.DataFrame({"c": [*common, *common, "rare"], "x": [1, 2, 6] * 67}))
    rows = encoder.transform(pd.DataFrame({"x": np.nan, "c": ["v7", "rare", "new", None], "y": 0}))
    assert rows[:, :-1].sum(axis=1).tolist() == [1, 0, 0, 0]
    assert rows[:, -1].tolist() == [2] * 4


def test_a_category_is_the_same_as_an_integer_or_a_float():
    encoder = Encoder.fit(pd.DataFrame({"c": pd.Categorical([1, 2, 2])}))
    assert encoder.transform(pd.DataFrame({"c": [2.0, np.nan]})).tolist() == [[0, 1], [0, 0]]


@pytest.mark.parametrize("ids", [np.arange(220)[::-1] + 5000, [f"p{n}" for n in range(220)]])
def test_an_identifier_is_left_out_with_a_warning(bagged, ids):
    frame = pd.DataFrame(bagged.X, columns=["a", "b", "c"])
    with pytest.warns(UserWarning, match="'id' is left out"):
        model = LMMCM().fit(frame.assign(id=ids), bagged.y, bagged.bags)
    expected = LMMCM().fit(*bagged.data).decision_function(bagged.X)
    np.testing.assert_allclose(model.decision_function(frame[["c", "b", "a"]]), expected)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda frame: frame.drop(columns="b"), "lacks columns that the model uses: 'b'"),
        (lambda frame: frame.assign(b="high"), "'b' must hold numbers"),
        (lambda frame: frame.assign(b=pd.Timestamp("2020-01-01")), "'b' must hold numbers"),
        (lambda frame: frame.assign(b=np.inf), "'b' contains infinity"),
        (lambda frame: frame.set_axis(["a", "b", "b"], axis=1), "two columns named 'b'"),
    ],
)
def test_a_frame_that_does_not_fit_the_model(bagged, change, cause):
    frame = pd.DataFrame(bagged.X, columns=["a", "b", "c"])
    model = CountLikelihood(learner="linear", penalty=1).fit(frame, bagged.y, bagged.bags)
    with pytest.raises(ValueError, match=cause):
        model.predict(change(frame))


def test_rank_scaling_gives_normal_scores_and_only_centres_a_flag():
    random = np.random.default_rng(0)
    rows = np.column_stack([random.lognormal(0, 3, 3000), 7 * (random.random(3000) < 0.01)])
    scaled = Scaler.fit(rows, "rank").apply(rows.copy())
    np.testing.assert_allclose(
        scaled[:, 0], norm.ppf((rankdata(rows[:, 0]) - 0.5) / 3000), atol=0.03
    )
    np.testing.assert_allclose(scaled[:, 1], (rows[:, 1] - rows[:, 1].mean()) / 7)


@pytest.mark.parametrize("most_rows", [100, 1000], ids=["in pieces", "whole"])
def test_a_large_offset_costs_no_precision(bagged, monkeypatch, most_rows):
    for module in (preparation, scaling):
        monkeypatch.setattr(module, "MAX_SAMPLE", most_rows)
    near, far = (
        CountLikelihood(penalty=1).fit(frame, bagged.y, bagged.bags).decision_function(frame)
        for frame in (pd.DataFrame(bagged.X), pd.DataFrame(bagged.X + 1.7e9))
    )
    np.testing.assert_allclose(far, near, atol=0.02)


def test_durations_and_periods_are_days():
    frame = pd.DataFrame(
        {
            "wait": pd.to_timedelta([12, 48], "h"),
            "month": pd.period_range("1970-01", periods=2, freq="M"),
        }
    )
    assert Encoder.fit(frame).transform(frame).tolist() == [[0.5, 0], [2, 31]]


def test_numbers_with_a_word_among_them_get_a_warning(bagged):
    with pytest.warns(UserWarning, match="If it holds numbers, convert it first"):
        Encoder.fit(pd.DataFrame({"x": ["?", *bagged.X[:150, 0], *bagged.X[:50, 0]]}))


def test_an_identifier_is_known_despite_a_repeat_and_a_gap():
    frame = pd.DataFrame({"x": [1, 2] * 26, "n": [*range(50), 7, None]})
    assert list(Encoder.fit(frame.assign(t=frame["n"].map(str)), warn=False).left_out) == ["n", "t"]


def test_an_array_stands_for_a_frame_whose_names_are_numbers(bagged):
    frame = pd.DataFrame(bagged.X, columns=[5, 6, 7])
    model = LMMCM().fit(frame, bagged.y, bagged.bags)
    np.testing.assert_array_equal(model.decision_function(bagged.X), model.decision_function(frame))


def test_values_that_cannot_be_used_name_their_cause(bagged):
    with pytest.raises(TypeError, match="Column 'x'"):
        Encoder.fit(pd.DataFrame({"x": [[1], [2]]}))
    with pytest.raises(ValueError, match="Rescale it"):
        LMMCM().fit(1e200 * bagged.X, bagged.y, bagged.bags)


def test_a_frame_of_another_library_keeps_its_text_and_a_new_category_is_named(bagged):
    columns = {"x": bagged.X[:, 0], "home": np.where(bagged.labels, "own", "rent")}
    ours, theirs = pd.DataFrame(columns), pa.table(columns)
    expected = LMMCM().fit(ours, bagged.y, bags=bagged.bags).decision_function(ours)
    model = LMMCM().fit(theirs, bagged.y, bags=bagged.bags)
    np.testing.assert_allclose(model.decision_function(theirs), expected)
    with pytest.warns(UserWarning, match="'home' has 'boat', a category that the model has not"):
        model.predict(ours.assign(home="boat"))
