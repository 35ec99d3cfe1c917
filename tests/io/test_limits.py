"""What is too large is refused by name, before it is parsed."""

import gzip
import sys
import zipfile

import numpy as np
import pandas as pd
import psutil
import pytest

from bagwise._support import memory
from bagwise.io.errors import InputError
from bagwise.io.formats import encodings, open_table
from bagwise.persistence.model_file import read_model

FREE = 20_000_000


@pytest.fixture
def little_memory(monkeypatch):
    for module in (memory, encodings):
        monkeypatch.setattr(module, "available_bytes", lambda: FREE)


@pytest.mark.usefixtures("little_memory")
@pytest.mark.parametrize("row", [b"1,2\n", b"1," + b"a" * 5_000 + b"\n"], ids=["short", "long"])
def test_a_gzip_that_expands_too_far(tmp_path, row):
    megabyte, path = gzip.compress(row * (10**6 // len(row))), tmp_path / "rows.gz"
    path.write_bytes(gzip.compress(b"group,x\n") + gzip.compress(row * 1_000))
    assert open_table(path, ["group"], whole=True).names == ["group", "x"]
    path.write_bytes(gzip.compress(b"group,x\n") + megabyte * 1_000)
    with pytest.raises(MemoryError, match=r"rows\.gz needs .* GB.*sample"):
        open_table(path, ["group"], whole=True)


@pytest.mark.usefixtures("little_memory")
def test_a_parquet_file_that_is_too_long_can_still_be_read_in_chunks(tmp_path):
    pd.DataFrame({"x": np.ones(FREE // 6, np.int8)}).to_parquet(path := tmp_path / "rows.parquet")
    assert next(open_table(path, ["x"]).chunks()).columns[0][0].as_py() == "1"
    with pytest.raises(MemoryError, match=r"rows\.parquet needs"):
        open_table(path, ["x"], whole=True)


@pytest.mark.usefixtures("little_memory")
@pytest.mark.parametrize(("name", "size"), [("arrays/0.npy", FREE), ("model.json", FREE // 10)])
def test_a_model_that_expands_too_far(tmp_path, name, size):
    with zipfile.ZipFile(tmp_path / "model", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, bytes(size))
    with pytest.raises(MemoryError, match=r"Loading .*model needs"):
        read_model(tmp_path / "model")


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces it.")
def test_ulimit_counts():
    process = psutil.Process()
    before = process.rlimit(psutil.RLIMIT_AS)
    process.rlimit(psutil.RLIMIT_AS, (process.memory_info().vms + 10 * FREE, before[1]))
    try:
        assert memory.available_bytes() == pytest.approx(10 * FREE, rel=0.2)
    finally:
        process.rlimit(psutil.RLIMIT_AS, before)


def test_an_endless_line_is_refused_long_before_its_end(tmp_path):
    (path := tmp_path / "rows.gz").write_bytes(gzip.compress(b"a" * 10**6) * 100 + b"damaged")
    with pytest.raises(InputError, match="a line of over"):
        open_table(path, ["group"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x," * 50_000 + "group\n" + "1," * 50_000, "50,001 columns; the limit is 5,000"),
        ("group,x\n1," + "a" * 1_000_001, "line 2 .* a cell of over 1,000,000"),
        ("group,x\n1," + "a" * 10_000_000, "a line of over 10,000,000"),
    ],
    ids=["columns", "cell", "line"],
)
def test_the_stated_limits(tmp_path, text, message):
    (path := tmp_path / "rows.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        open_table(path, ["group"]).whole()
