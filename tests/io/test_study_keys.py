"""In a study, the reader's messages name keys of the YAML, and each key is the cure."""

import re
import warnings

import pandas as pd
import pytest

from studies.datasets.users import read_file

NUMBERS = "".join(f"{at % 2},{at}\n" for at in range(40))


@pytest.mark.parametrize(
    ("text", "key", "value", "expected"),
    [
        ("y,x\n0,03/02/2024\n1,01/02/2024\n", "date_order", "dmy", pd.Timestamp("2024-02-01")),
        ("y;x\n0;2,345\n1;1,234\n", "decimal", ",", 1.234),
        (f"y,x\n1,oops\n{NUMBERS}", "missing", "oops", 39),
        ("1,2\n0,3\n", "columns", "y,x", 3),
        ("y,x\n0,Bonn\n1,Łódź\n", "encoding", "cp1250", "Łódź"),
        ("y,x\n0,EU\n1,NA\n", "category", "x", "NA"),
    ],
    ids=["date_order", "decimal", "missing", "columns", "encoding", "category"],
)
def test_a_message_names_the_key_that_cures_it(tmp_path, text, key, value, expected):
    (path := tmp_path / "rows.csv").write_text(text, "cp1250")
    with warnings.catch_warnings(action="error", category=UserWarning):
        with pytest.raises((ValueError, UserWarning), match=f"`{key}") as told:
            read_file({"label": "y"}, path)
        frame = read_file({"label": "y", "reading": {key: value}}, path)
    assert not re.search(r"--\w", str(told.value))
    assert frame["x"].iloc[-1] == expected
