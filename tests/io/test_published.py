"""Columns and files as their publishers ship them."""

import warnings

import pandas as pd
import pytest

from bagwise.features.columns import Column
from bagwise.io.errors import InputError
from bagwise.io.features import ModelInput, training_frame
from bagwise.io.formats import open_table
from bagwise.io.reader import Conventions, Reader


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (path := tmp_path / "table.csv").write_text(text, "utf-8")
        return path

    return save


@pytest.fixture
def column(saved):
    return lambda texts, name="x": saved(f"group,{name}\n" + "".join(f'1,"{t}"\n' for t in texts))


def read(path, categories=(), numbers=(), **given):
    """The last column's values, and the warnings."""
    with warnings.catch_warnings(record=True, action="always") as warned:
        table = open_table(path, ["group"])
        reader, columns = Reader(table, Conventions(**given)), range(len(table.names))
        frame = training_frame(
            reader, table.whole(), columns, categories=categories, numbers=numbers
        )
    return plain(frame.iloc[:, -1]), [str(warning.message) for warning in warned]


def plain(values):
    return [None if pd.isna(value) else value for value in values]


def test_a_column_is_of_the_type_that_the_user_names(column):
    assert read(column([1, 2, 2]), categories=["X"]) == (["1", "2", "2"], [])
    assert read(column(["02136", "10001"]), numbers=["x"]) == ([2136, 10001], [])
    with pytest.raises(InputError, match=r"line 3.*'few', which is not a number"):
        read(column([1, "few", "many"]), numbers=["x"])
    with pytest.raises(InputError, match="no column 'y', which --category names"):
        read(column([1]), categories=["y"])
    with pytest.raises(InputError, match="both name 'x'"):
        read(column([1]), categories=["x"], numbers=["x"])


@pytest.mark.parametrize(
    ("missing", "texts", "expected"),
    [
        (["999"], [999, "999.0", 9990, 99], [None, None, 9990, 99]),
        (["-9", "(X)"], [-9, 9, "(x)"], [None, 9, None]),
        (["Don't know", "né"], ["don't know", "NÉ", "yes"], [None, None, "yes"]),
        (["X=9", "group=8"], [9, 8], [None, 8]),
    ],
)
def test_codes_for_missing(column, missing, texts, expected):
    assert read(column(texts), missing=missing) == (expected, [])


def test_the_codes_of_training_hold_at_prediction(column):
    table = open_table(column([999, 5, -1]), ["x"])
    usual = Reader(table, Conventions(missing=("999",))).conventions()
    reader = Reader(table, Conventions(missing=("-1",)), usual)
    frame = ModelInput(reader, [Column("x", "number")], {}).frame(table.whole())
    assert plain(frame["x"]) == [None, 5, None]
