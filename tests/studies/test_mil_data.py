"""The sources of the multiple-instance data. Loopback stands in for UCI and GitHub."""

import gzip
import io
import json
import zipfile

import pytest
from scipy.io import savemat
from test_sources import on_loopback, pages, written  # noqa: F401

from studies.datasets.canonical import fingerprint, read_table
from studies.datasets.fetch import fetch
from studies.errors import StudyError

TABLE = b"split,label,bag,x0,x1\nall,0,0000,0,4\nall,1,0001,0.5,2\nall,1,0001,3,1\n"


def small(name):
    return on_loopback(name, fingerprint=fingerprint(TABLE))


def mat_file(last=4):
    record = {
        "data": [[3, 1], [0.5, 2], [0, last]],
        "nlab": [2, 2, 1],
        "ident": {"milbag": [1, 1, 2]},
    }
    savemat(file := io.BytesIO(), {"x": record})
    return file.getvalue()


def test_the_wheel_gives_musk1(tmp_path, monkeypatch):
    table = read_table(written("musk1", tmp_path, monkeypatch, "package"))
    bags = table.columns["bag"]
    assert table.one_hot().shape == (476, 166)
    assert (bags.nunique(), bags[table.labels == 1].nunique()) == (92, 47)


def test_ucis_layout_gives_the_same_table(pages, tmp_path):  # noqa: F811
    lines = b"MUSK-1,1_1,3,1,1.\nMUSK-1,1_2,0.5,2,1.\nNON-MUSK-2,2_1,0,4,0.\n"
    pages["/musk/clean1.data.Z"] = gzip.compress(lines)
    assert fetch(small("musk1"), ["folder", "openml", "uci"], tmp_path)[0] == TABLE


def test_the_archive_is_checked_and_unpacked(pages, tmp_path):  # noqa: F811
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("fte/fox.mat", mat_file())
    pages["/FoxElephantTiger/fte.zip"], fox = file.getvalue(), small("fox")
    with pytest.raises(StudyError, match=r"github: fte\.zip has the wrong hash"):
        fetch(fox, ["github"], tmp_path)
    fox["copies"]["github"]["files"]["fte.zip"] = fingerprint(file.getvalue())
    assert fetch(fox, ["github"], tmp_path)[0] == TABLE


def test_a_changed_file_in_the_folder_is_refused(tmp_path):
    (tmp_path / "fox.mat").write_bytes(mat_file())
    assert fetch(small("fox"), ["folder"], tmp_path)[0] == TABLE
    (tmp_path / "fox.mat").write_bytes(mat_file(last=5))
    with pytest.raises(StudyError, match=r"(?s)do not match the pinned fingerprint.*Put fox.mat"):
        fetch(small("fox"), ["folder"], tmp_path)


def test_only_an_optional_data_set_may_be_missing(tmp_path, monkeypatch):
    with pytest.raises(StudyError, match="No source gave Musk1"):
        written("musk1", tmp_path, monkeypatch)
    record = written("tiger", tmp_path, monkeypatch).with_suffix(".json")
    assert json.loads(record.read_text())["source"] is None
