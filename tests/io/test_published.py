"""Columns and files as their publishers ship them."""

import datetime
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook
from openpyxl.styles import Font

import bagwise
from bagwise.features.columns import Column
from bagwise.io.errors import InputError, naming_keys
from bagwise.io.features import ModelInput, training_frame
from bagwise.io.formats import delimited, encodings, open_table
from bagwise.io.values.reader import Conventions, Reader
from bagwise.persistence.model_file import read_model

AGES = list(range(18, 91, 2))
INCOMES = list(range(3_100, 240_000, 7_919))
DAYS = pd.date_range("1939-07-18", periods=30, freq="401D")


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


def predicted(path, column, ranges=None):
    """A column's values for a model that was fitted before, and the warnings."""
    with warnings.catch_warnings(record=True, action="always") as warned:
        table = open_table(path, [column.name])
        reading = ModelInput(Reader(table), [column], ranges or {})
        values = plain(reading.frame(table.whole())[column.name])
        reading.warn_of_unexpected_values()
    return values, [str(warning.message) for warning in warned]


@pytest.mark.parametrize("texts", [["02136", "10001"], ["0042", "7"], ["02136-1234", "02136"]])
def test_leading_zeros_make_codes(column, texts):
    values, (warning,) = read(column([*texts, ""], "zip code"))
    assert values == [*texts, None]
    assert "leading zero" in warning
    assert "--number 'zip code'" in warning


@pytest.mark.parametrize(
    "texts", [["007", "012"], ["0012.5", "0100"], ["0012", "-015"], ["0001", "0002", "0003"]]
)
def test_short_signed_fractional_or_running_numbers_are_no_codes(column, texts):
    assert read(column(texts)) == ([float(text) for text in texts], [])


def test_a_model_keeps_its_types(column):
    assert predicted(column(["02136"]), Column("x", "number")) == ([2136], [])
    for sparse in (False, True):
        codes = Column("x", "category", categories=("02136", "10001"), sparse=sparse)
        assert predicted(column([2136, 10001]), codes) == (["02136", "10001"], [])


@pytest.mark.parametrize("form", ["%m%d%Y", "%d%m%Y", "%Y%m%d"])
@pytest.mark.parametrize("saved_as", [str, int, float])
def test_dates_of_digits_alone(column, form, saved_as):
    path = column(map(saved_as, DAYS.strftime(form)))
    values, (warning,) = read(path)
    assert values == list(DAYS)
    assert "--number x" in warning
    assert predicted(path, Column("x", "date")) == (list(DAYS), [])
    assert read(path, numbers=["x"])[0] == [int(text) for text in DAYS.strftime(form)]


def test_digits_that_may_be_dates_get_a_warning(column):
    path = column([*DAYS.strftime("%m%d%Y"), "00000000"])
    assert "line 32: column 'x' has '00000000', and without" in read(path)[1][0]
    assert read(path, missing=["00000000"])[0] == [*DAYS, None]
    for form in ("%d%m%y", "%y%m%d"):
        assert "If these are dates" in read(column(DAYS.strftime(form)))[1][0]
    with pytest.raises(InputError, match="--date-order"):
        read(column(["01021990", "03041991", "05061992"]))
    amounts = [1_012_000, 2_500_000, 20_000_000, 10_101_999, 3_141_592]
    assert read(column(amounts)) == (amounts, [])


@pytest.mark.parametrize(
    ("ordinary", "far"),
    [
        (INCOMES, [-666666666]),
        (INCOMES, [-666666666, -222222222, -999999999]),
        (INCOMES, [-1]),
        (INCOMES, [999999]),
        (AGES, [999]),
        (AGES, [99]),
        (AGES, [998, 999, -9]),
        ([1, 2, 3, 4, 5], [9]),
        ([1, 2], [8, 9]),
        ([17.5, 21.25, 30.5], [999.9]),
        (list(range(1990, 2020)), [0]),
    ],
)
def test_a_code_far_from_the_rest_is_named_with_its_cure(column, ordinary, far):
    path = column(ordinary + far * 2)
    values, (warning,) = read(path)
    assert values == ordinary + far * 2
    codes = warning.removesuffix(".").split(" --missing ")[1:]
    assert codes == [f"x={code}" for code in far]
    assert read(path, missing=codes) == (ordinary + [None] * 2 * len(far), [])


@pytest.mark.parametrize(
    "values",
    [
        [*AGES, 999],
        list(range(100)) * 2,
        [*range(18, 86), 90, 92, 92],
        [-1, 0, 1] * 2,
        list(range(-9, 30)) * 2,
        [-2, -2, *range(80)] + [40] * 3_000,
        [0] * 50 + INCOMES,
        np.random.default_rng(0).lognormal(3, 2, 2_000).round().tolist(),
    ],
)
def test_ordinary_extremes_are_no_codes(column, values):
    assert read(column(values)) == (values, [])


@pytest.mark.parametrize(
    ("text", "value"),
    [
        *(
            (text, 250_000)
            for text in (
                "250,000+",
                "$250,000+",
                ">250000",
                "250000 years and over",
                "250000 or more",
            )
        ),
        *((text, 2_500) for text in ("2,500-", "<2500", "≤ 2500", "Under 2500")),
    ],
)
def test_a_limit_among_many_amounts_is_its_number(column, text, value):
    values, (warning,) = read(column([*INCOMES, *[text] * 9]))
    assert values == [*INCOMES, *[value] * 9]
    assert f"line {len(INCOMES) + 2}" in warning
    path = column([text, "3,000.5"])
    assert predicted(path, Column("x", "number"), {"x": [2_500, 250_000]})[0] == [value, 3000.5]


def test_a_top_code_and_a_bottom_code_get_one_warning(column):
    values, (_,) = read(column([*INCOMES, "250,000+", "2,500-"]))
    assert values == [*INCOMES, 250_000, 2_500]


def test_what_only_looks_like_a_limit_or_a_flag(column):
    assert read(column([*INCOMES, "5000-", "5000-"])) == ([*INCOMES, -5000, -5000], [])
    for texts in (["1", "2", "3+"], ["1 br", "2 br"], ["<18", "18-64", "65+"]):
        assert read(column(texts * 2))[0] == texts * 2
    assert read(column(["1", "2", "3+"]), numbers=["x"])[0] == [1, 2, 3]
    with pytest.raises(InputError, match="'2 bn', which is not a number"):
        read(column([*INCOMES, "2 bn"]))


@pytest.mark.parametrize("flag", [" bu", " p", " bep", "*", " (e)", "[r]", "†"])
def test_flags_are_dropped_with_one_warning(saved, flag):
    rows = [f"78.9{flag}", "42.1 ", ": ", ": c", f"5.0{flag}"]
    values, (warning,) = read(saved("group\t2022 \n" + "".join(f"Z\t{row}\n" for row in rows)))
    assert values == [78.9, 42.1, None, None, 5]
    assert "line 2" in warning


def test_a_first_row_of_flagged_numbers_is_no_line_of_units(saved):
    assert read(saved("group,a,b\nZ,1.5 p,2.5 p\n" + "Z,1,2\n" * 5))[0] == [2.5] + [2] * 5


@pytest.mark.parametrize("padding", ["", "\t\t"])
@pytest.mark.parametrize("total", ["", "Total\t\t3\n"])
def test_a_long_footer_gets_one_warning(saved, padding, total):
    notes = ["---", "Dataset: deaths, by county", "Caveats:", *["A long note"] * 150, "---", "End"]
    footer = total + "".join(f'"{note}"{padding}\n' for note in notes)
    values, (warning,) = read(saved("Notes\tgroup\tDeaths\n\tA\t1\n\tB\t2\n" + footer))
    assert values == [1, 2]
    assert f"with the {152 + bool(total)} lines below it" in warning


def test_a_note_may_hold_the_separator_and_a_last_row_may_be_nearly_empty(saved):
    text = "group,a,x\nWard 1,1,2\nWard 2,,\n"
    assert read(saved(text)) == ([2, None], [])
    assert read(saved(text + "Source: Census Bureau, 2020\n"))[0] == [2, None]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Ward 1,81,own\nWard 1,39,rent\n", "no header: it starts with the values 'Ward 1', '81'"),
        ("North;own\nSouth;own\n", "no header"),
        ("geo,2021,2022\nAT,5,6\n", "has no column 'group'"),
        ("groups,1,2\nAT,5,6\n", "Did you mean 'groups'"),
    ],
)
def test_a_file_with_no_header_is_told_from_a_wrong_name(saved, text, message):
    with pytest.raises(InputError, match=message):
        open_table(saved(text), ["group"]).require("group", "which --bag names")


@pytest.mark.parametrize("version", [114, 117, 118])
def test_stata(tmp_path, version):
    frame = pd.DataFrame({"group": ["Köln", "", "b"], "pay": np.float32([1.234, np.nan, 0.1])})
    frame = frame.assign(home=pd.Categorical(["own", None, "rent"]), day=DAYS[:3])
    frame.to_stata(path := tmp_path / "rows.dta", version=version, write_index=False)
    table = open_table(path, ["group"])
    found = training_frame(Reader(table, Conventions(",")), table.whole(), range(4))
    assert [plain(values) for _, values in found.items()] == [
        ["Köln", None, "b"],
        [1.234, None, 0.1],
        ["own", None, "rent"],
        list(DAYS[:3]),
    ]
    content = path.read_bytes()
    for length in (30, len(content) // 2, len(content) - 120):
        path.write_bytes(content[:length])
        with pytest.raises(InputError, match=r"rows\.dta cannot be read as a Stata file"):
            open_table(path, ["group"])


def test_a_format_that_is_not_read_is_named(saved):
    with pytest.raises(InputError, match="is an SPSS file"):
        read(saved("$FL2@(#) IBM SPSS STATISTICS"))


@pytest.mark.parametrize("row", ['1,2,"\n', '1,",2\n'])
@pytest.mark.parametrize("between", [0, 20])
def test_ditto_marks_are_refused(saved, row, between):
    with pytest.raises(InputError, match=r"line 3 has a quote.*ditto"):
        read(saved("group,a,b\n1,2,3\n" + row + "1,2,3\n" * between + row))


def test_quotes_around_what_look_like_rows_get_a_warning(saved):
    (warning,) = read(saved('group,a,b\n1,2,"big\n1,2,c\n1,2,5"\n'))[1]
    assert "line 2 has a quote that makes one cell of what look like rows (2 lines" in warning
    assert read(saved('group,a,b\n1,2,"Rue 1\nParis, F"\n')) == (["Rue 1\nParis, F"], [])


@pytest.mark.parametrize("end", ["", ","])
def test_cells_pushed_into_an_empty_column_get_a_warning(saved, end):
    rows = ["1,100,5", "1,1,250,", "1,1,300,"]
    (warning,) = read(saved("group,x,bonus\n" + "".join(f"{row}{end}\n" for row in rows)))[1]
    assert "line 3 has more cells than other lines (2 lines in all)" in warning


@pytest.mark.parametrize("unit", ["s", "ns"])
def test_durations_are_days_in_every_format(tmp_path, unit):
    waits, number = (
        [datetime.timedelta(hours=216), datetime.timedelta(hours=6)],
        Column("x", "number"),
    )
    frame = pd.DataFrame({"x": pd.to_timedelta(waits).as_unit(unit)})
    frame.to_parquet(tmp_path / "t.parquet")
    frame.to_csv(tmp_path / "t.csv", index=False)
    book = Workbook()
    for value in ["x", *waits]:
        book.active.append([value])
    book.save(tmp_path / "t.xlsx")
    (tmp_path / "sheet.csv").write_text("x\n216:00:00\n6:00:00\n")
    for name in ("t.parquet", "t.xlsx", "t.csv", "sheet.csv"):
        assert predicted(tmp_path / name, number)[0] == [9, 0.25]
    ticks = frame["x"].astype("int64").tolist()
    assert predicted(tmp_path / "t.parquet", number, {"x": [0, ticks[0]]}) == (ticks, [])


@pytest.mark.parametrize("scaling", ["rank", "standard"])
def test_a_model_from_python_knows_a_changed_unit(tmp_path, column, bagged, scaling):
    days = bagged.X[:, 0] + 9
    frame = pd.DataFrame({"kind": np.resize(["a", "b", "c"], len(days)), "x": days})
    model = bagwise.InvCal(scaling=scaling).fit(frame, bagged.y, bags=bagged.bags)
    bagwise.save(model, tmp_path / "model")
    ranges = read_model(tmp_path / "model")[1]["ranges"]
    assert predicted(column(days), Column("x", "number"), ranges)[1] == []
    assert "Check the unit" in predicted(column(24 * days), Column("x", "number"), ranges)[1][0]


def test_a_new_category_is_named_among_any_number_of_known_ones(column):
    known = Column("x", "category", categories=tuple(f"c{n}" for n in range(150)), sparse=True)
    assert read(column(known.categories * 2)) == (list(known.categories * 2), [])
    (warning,) = predicted(column(["c1", "new"]), known)[1]
    assert "line 3: column 'x' has 'new', a category that was not in the training data" in warning


def test_amounts_with_a_unit_are_no_silent_categories(column):
    (warning,) = read(column([f"{n} kg" for n in range(150)] * 2))[1]
    assert "'0 kg', so it is read as 150 categories" in warning


def test_a_far_cell_of_a_sheet_counts_only_if_it_has_a_value(tmp_path, monkeypatch):
    monkeypatch.setattr("bagwise._support.memory.available_bytes", lambda: 10**9)
    book = Workbook()
    for row in [["group", "x"], ["a", 1.5]]:
        book.active.append(row)
    book.active["AMJ1048576"].font = Font(bold=True)
    book.save(path := tmp_path / "t.xlsx")
    assert read(path) == ([1.5], [])
    book.active["AMJ1048576"] = 1
    book.save(path)
    with pytest.raises(MemoryError, match="values reach to AMJ1048576"):
        read(path)


ODD_LINES = [
    *("", ",,", "-,-,-", "---,---,---", " Group,A,b", ",,1", "é,,", "1,2", "1,2,3,", "Total,1,2"),
    *('"a,b",""" ",5" x', '1,2,"a\nb"', '"a\r\nb",2,3', '1,2,"', '"a"b,2,3', "1, 2,\x00", "note"),
]


@given(
    lines=st.lists(st.sampled_from(ODD_LINES + ["p1,2.5,c"] * 40), min_size=8, max_size=40),
    end=st.sampled_from(["\n", "\r\n", "\r"]),
    block=st.integers(5, 40),
)
def test_blocks_split_by_arrow_give_what_single_records_give(tmp_path_factory, lines, end, block):
    path = tmp_path_factory.getbasetemp() / "blocks.csv"
    path.write_bytes(end.join(["group,a,b", *lines, *["p1,2.5,c"] * 2, ""]).encode())

    def outcome(size):
        with pytest.MonkeyPatch.context() as patch, warnings.catch_warnings(record=True) as warned:
            warnings.simplefilter("always")
            table = open_table(path, ["group"], "utf-8")
            patch.setattr(encodings, "BLOCK", size)
            patch.setattr(delimited, "BLOCK", size)
            try:
                chunk = table.whole()
            except InputError as error:
                return str(error)
        return chunk.columns, chunk.lines.tolist(), [str(warning.message) for warning in warned]

    assert outcome(block) == outcome(10_000)


@pytest.mark.parametrize("write", ["to_parquet", "to_stata"])
def test_whole_doubles_keep_their_digits(tmp_path, write):
    frame = pd.DataFrame({"group": [36061000100.0, 0.5, np.nan, 1e30]})
    getattr(frame, write)(path := tmp_path / "rows")
    table = open_table(path, ["group"])
    texts = table.whole().columns[table.find("group")].to_pylist()
    assert texts == ["36061000100", "0.5", "", "1e+30"]


def test_stata_codes_that_share_a_label_stay_apart(tmp_path):
    labels = {"group": {1: "Other", 2: "Other", 3: "Own"}}
    frame = pd.DataFrame({"group": [1, 2, 3]})
    frame.to_stata(path := tmp_path / "rows.dta", write_index=False, value_labels=labels)
    assert read(path) == (["Other (1)", "Other (2)", "Own"], [])


def test_a_message_in_a_study_names_a_key(column):
    with naming_keys():
        assert '`number: "x"`' in read(column(["02136", "10001"]))[1][0]
        with pytest.raises(InputError, match='`date_order: "dmy"` or `date_order: "mdy"`'):
            read(column(["01/02/2024"]))
