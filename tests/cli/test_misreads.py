"""Files that could be read in a wrong way without a word."""

from pathlib import Path

import pandas as pd
import pytest
from test_commands import DATA, run

FIT = "fit rows.csv --bag group --share share --out model"


@pytest.fixture
def rows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = pd.DataFrame(DATA.X.round(2), columns=["a", "b"]).assign(group=DATA.bags, share=DATA.y)
    frame.to_csv("rows.csv", index=False)
    return frame


def test_percentages_below_one_are_not_taken_for_fractions_at_prediction(rows):
    run(f"{FIT} --scale 100")
    predict = "predict model rows.csv --shares rows.csv --out out.csv"
    assert "--scale 100 or --scale 1" in run(predict, 2)
    run(f"{predict} --scale 100")
    given = pd.read_csv("out.csv")["probability_given_share"]
    assert given.mean() == pytest.approx(rows["share"].mean() / 100)


@pytest.mark.usefixtures("rows")
def test_a_row_of_missing_values_is_scored_or_named():
    run(FIT)
    Path("new.csv").write_text("a,b\n1,2\n-,-\n,\n3,4\n,\n")
    assert "line 4 has no values, and is skipped (1 line" in run(
        "predict model new.csv --out out.csv"
    )
    assert len(pd.read_csv("out.csv")) == 3


def test_a_decimal_point_between_semicolons_is_not_taken_for_granted(rows):
    frame = rows.assign(pay=[f"{18 + n % 20}.{300 + n}" for n in range(len(rows))])
    frame.to_csv("rows.csv", index=False, sep=";")
    assert "read as in a file with a decimal point" in run(FIT)


def test_a_copy_of_the_share_is_seen_despite_a_gap(rows):
    rows.assign(copy=rows["share"].where(rows.index > 0)).to_csv("rows.csv", index=False)
    assert "'copy' repeats the bag's share" in run(FIT)
