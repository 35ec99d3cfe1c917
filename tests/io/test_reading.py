"""One table, saved in many ways, is read as the same values."""

import csv
import datetime
import gzip
import io
import unicodedata
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook

from bagwise.features.columns import Column
from bagwise.io import table as tables
from bagwise.io.errors import InputError, InputWarning
from bagwise.io.features import ModelInput, training_frame
from bagwise.io.formats import open_table
from bagwise.io.values.reader import Conventions, Reader

pytestmark = pytest.mark.filterwarnings("ignore::bagwise.io.errors.InputWarning")

NAMES = ["group", "income", "town", "joined"]
ROWS = [
    [1, 1234.5, "Köln", datetime.date(2024, 1, 31)],
    [1, -20.25, "St. Paul, MN", datetime.date(2023, 2, 1)],
    [2, None, None, None],
    [3, 1500000, "Köln", datetime.date(1999, 12, 5)],
]


def values_of(path, expected=("group",), **given):
    table = open_table(path, expected)
    named = [place for place, name in enumerate(table.names) if name]
    frame = training_frame(Reader(table, Conventions(**given)), table.whole(), named)
    return [[plain(value) for value in row] for row in frame.itertuples(index=False)]


def plain(value):
    if pd.isna(value):
        return None
    return value.date() if isinstance(value, pd.Timestamp) else value


def text_of(rows=ROWS, names=NAMES, number=str, date=str, missing="", **dialect):
    def cell(value):
        if value is None:
            return missing
        return {str: str, datetime.date: date}.get(type(value), number)(value)

    writer = csv.writer(text := io.StringIO(), **{"lineterminator": "\n", **dialect})
    writer.writerows([names, *([cell(value) for value in row] for row in rows)])
    return text.getvalue()


def marked(group, point):
    return lambda value: f"{value:,}".translate(str.maketrans({",": group, ".": point}))


def dated(form):
    return text_of(date=lambda day: day.strftime(form))


CLEAN = text_of()
HEADER, *LINES = CLEAN.splitlines(keepends=True)
FORMS = {
    "clean": CLEAN,
    "semicolons and decimal commas": text_of(number=marked("", ","), delimiter=";"),
    "quoted decimal commas": text_of(number=marked("", ",")),
    "thousands commas": text_of(number=marked(",", ".")),
    "thousands points": text_of(number=marked(".", ","), delimiter=";"),
    "thousands spaces": text_of(number=marked("\u202f", ","), delimiter="\t"),
    "thousands apostrophes": text_of(number=marked("'", ".")),
    "lakhs": CLEAN.replace("1500000", '"15,00,000"'),
    "currency": text_of(number=lambda v: f"${v:,.2f}" if v > 0 else f"(${-v:,.2f})"),
    "currency after": text_of(number=lambda v: marked(".", ",")(v) + "\xa0€", delimiter=";"),
    "exponents": text_of(number="{:+.6E}".format),
    "true minus": CLEAN.replace("-20", "−20"),
    "full-width digits": CLEAN.replace("1234", "１２３４"),
    "numbers kept as text": text_of(number='="{}"'.format),
    "pipes": text_of(delimiter="|"),
    "markdown": text_of([["---"] * 4, *ROWS], delimiter="|").replace("\n", "|\n"),
    "all quoted": text_of(quoting=csv.QUOTE_ALL),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": text_of(delimiter="\t").encode("utf-16"),
    "UTF-16 with no mark": CLEAN.encode("utf-16-be"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "separate accents": unicodedata.normalize("NFD", CLEAN),
    "gzip": gzip.compress(CLEAN.encode()),
    "CRLF": text_of(lineterminator="\r\n"),
    "CR": text_of(lineterminator="\r"),
    "no last line end": CLEAN.strip(),
    "DOS end of file": CLEAN + "\x1a",
    "title rows": "Incomes; by group, 2024\nGroup:,all\n\n" + CLEAN,
    "wide title": "a,b,c,d,e,f\n" + CLEAN,
    "separator line": "sep=;\n" + text_of(delimiter=";"),
    "empty rows": "\n,,,\n" + HEADER + "\n  \n,,,\n".join(LINES) + ",,,\n\n",
    "empty columns": text_of(
        [["", *r[:2], "", *r[2:], ""] for r in ROWS], ["", *NAMES[:2], "", *NAMES[2:], ""]
    ),
    "separator after each row": HEADER + "".join(line[:-1] + ",\n" for line in LINES),
    "row names": text_of([[at, *row] for at, row in enumerate(ROWS)], ["", *NAMES]),
    "spaces": text_of(quoting=csv.QUOTE_ALL).replace('","', '" , "').replace("Köln", " Köln\xa0"),
    "another spelling": CLEAN.replace("Köln,1999", "KÖLN.,1999"),
    "letter case": HEADER.upper() + "".join(LINES),
    "units": HEADER + ",EUR,,\n" + "".join(LINES),
    "no units": HEADER + ",-,-,\n" + "".join(LINES),
    "header again": HEADER + HEADER.join(LINES),
    "totals and notes": CLEAN + "Total,1501214.25,,\n\nSource: a survey,,,\n",
    **{f"missing as {word}": text_of(missing=word) for word in ("NA", "?", "n/a", "#N/A", "NULL")},
    "spreadsheet error": CLEAN.replace("2,,,", "2,#DIV/0!,,-"),
    **{
        f"dates as {form}": dated(form)
        for form in ("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%Y/%m/%d", "%d %b %Y", "%B %d, %Y")
    },
    "short years": dated("%d-%b-%y"),
    "dates with times": dated("%m/%d/%y 1:30 PM"),
    "dates with zones": dated("%Y-%m-%dT12:00:00+01:00"),
}


@pytest.fixture
def saved(tmp_path):
    def save(content):
        path = tmp_path / "table.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_clean_values(saved, form):
    assert values_of(saved(FORMS[form])) == ROWS


def test_parquet_and_workbooks_give_the_clean_values(tmp_path):
    frame = pd.DataFrame(ROWS, columns=NAMES, index=[5, 3, 9, 1]).astype({"town": "category"})
    frame.to_parquet(tmp_path / "table.parquet")
    book = Workbook()
    book.active.append(["About these data"])
    sheet = book.create_sheet("data")
    for row in [[], [], ["Incomes"], [], NAMES, *ROWS[:2], [], *ROWS[2:]]:
        sheet.append([None, *row])
    book.save(tmp_path / "table.xlsx")
    assert values_of(tmp_path / "table.parquet") == values_of(tmp_path / "table.xlsx") == ROWS
    assert open_table(tmp_path / "table.xlsx", NAMES).whole().lines.tolist() == [6, 7, 9, 10]


@pytest.mark.parametrize("write", ["to_parquet", "to_excel"])
def test_a_stored_number_is_never_taken_for_thousands(tmp_path, write):
    path = tmp_path / "table.xlsx"
    getattr(pd.DataFrame({"group": [1.234, 5.678], "text": ["1,5", "2,5"]}), write)(path)
    assert values_of(path, decimal=",") == [[1.234, 1.5], [5.678, 2.5]]


@pytest.mark.parametrize(
    ("content", "given", "expected"),
    [
        ("group;x\n1;1,234\n", {"decimal": ","}, 1.234),
        ("group;x\n1;1,234\n", {"decimal": "."}, 1234),
        ("group;x\n1,5;1,234\n", {}, 1.234),
        ("group;x\n1,5;1.234\n", {}, 1234),
        ("group,x\n1,1.234\n", {}, 1.234),
        ('group,x\n1,"1,234"\n2,987\n', {}, 1234),
        ("group;x\n1;1.230\n2;987\n", {}, 1230),
        ('group,x\n"1,020","1,234"\n987,"2,345"\n', {}, 1234),
        (",group,x\n0,1,Group\n", {}, "Group"),
        ("group,x\n1,37%\n", {}, 0.37),
        ("group,x\n1,TRUE\n2,false\n", {}, 1),
        ("group,x\n1,01/02/2024\n", {"date_order": "mdy"}, datetime.date(2024, 1, 2)),
        ("group,x\n1,01.02.2024\n", {}, datetime.date(2024, 2, 1)),
        ("group,x\n1,None\n2,-\n3,Some\n", {}, "None"),
        ('group,x\n1,"two\nlines"\n', {}, "two\nlines"),
        ('group,x\n1,5" disk\n2,a\n', {}, '5" disk'),
    ],
)
def test_what_settles_a_value(saved, content, given, expected):
    assert values_of(saved(content), **given)[0][1] == expected


MANY = "group,x\n" + "".join(f"1,{number}\n" for number in range(30))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('group,x\n1,"1,234"\n2,"5,678"\n', r"line 2: column 'x' has '1,234'.*--decimal"),
        ("group;x\n1;1.234\n2;5.678\n", r"line 2: column 'x' has '1.234'.*--decimal"),
        ("group,x\n1,01/02/2024\n", r"'01/02/2024'.*--date-order"),
        ("group;x\n1;1.5\n1;2.5\n2;2,5\n", r"line 4.*'2,5', with a decimal comma, but"),
        ("group,x\n1,13/02/2024\n2,02/13/2024\n", r"line 3.*the month first, but"),
        ("group,x\n1,2024-02-30\n", "line 2.*not a date"),
        ("group,x\n1,2024-13-01 1:00 PM\n", "line 2.*not a date"),
        ("group,x\n1,5%\n2,7\n", "line 3.*'7', but other rows have a % sign"),
        (MANY + "2,about 5\n", "line 32: column 'x' has 'about 5', which is not a number"),
        (MANY + "2,-Inf\n", "line 32.*infinite"),
        (MANY + "2,1,5\n", "line 32 has 3 cells, but there are 2"),
        ('group,x\n1,"a\n2,b\n', "line 2 has a quote that is not closed"),
        ('group,x\n1,"a\n2,"b"\n3,c\n', "line 2 has a quote that is not closed"),
        ("group,x,x\n1,2,3\n", "two columns named 'x'"),
        ("group,x\n", "no rows"),
        ("\n \n", "is empty"),
        ("group" + ",x" * 5_000, "5,001 columns; the limit is 5,000"),
        (("group,x\n" + "1,é\n" * 50_000).encode() + b"3,\xe9\n", "another encoding.*--encoding"),
        (CLEAN.encode("utf-16")[:-1], "damaged"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "cut off"),
        (b"PAR1 and no more", "cut off"),
        (b"PK\x03\x04 and no more", "cannot be read as a workbook"),
        (bytes(range(256)), "not a table"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_what_cannot_be_read_is_refused(saved, content, message):
    with pytest.raises(InputError, match=rf"table\.csv.*{message}"):
        values_of(saved(content))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (FORMS["title rows"], "line 4 is taken for the column names"),
        (FORMS["Windows-1252"], "read as Windows-1252"),
        ("group,x\n1,é\n2,é\n".encode() + b"3,\xe9t\n", "not all UTF-8, so it is read as Windows"),
        (CLEAN + "Total,5,,\n", "line 6 is left out as a line of totals"),
        (CLEAN + "4,12", "line 6 has fewer cells"),
        (FORMS["short years"], "1930 to 2029"),
        ("group;x\n1,5;1.234\n", "read as in a file with a decimal comma"),
        ("group,x\n1,1\n1,2\n1,3+\n", "'3\\+', which is not a number, so .* categories"),
        ("group,x\n1,Rome\n1,ROME\n", "'Rome', 'ROME', read as one category"),
        ("group,x\n1,a\n1,A\n", "'a', 'A', read as different"),
        ("group,x\n1,$5\n1,€5\n", "mixes"),
        ("group,x\n1,1.234\n", "read as in a file with a decimal point"),
        (FORMS["units"], "line 2 is skipped as a line of units"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_guess_is_never_silent(saved, content, message):
    with pytest.warns(InputWarning, match=message):
        values_of(saved(content))


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16-le", "utf-16-be", "utf-32"])
def test_a_lone_accent_after_a_megabyte_of_digits(saved, encoding):
    text = "group,x,y\n" + "1,123456789012345678901234567890123456789,a\n" * 25_000 + "2,0,é\n"
    assert values_of(saved(text.encode(encoding)))[-1] == [2, 0, "é"]


def test_a_given_encoding_is_taken(saved):
    table = open_table(saved("group,x\n1,Łódź\n".encode("cp1250")), ["group"], "cp1250")
    assert table.whole().columns[1].to_pylist() == ["Łódź"]


def test_a_clean_file_gets_no_warning(saved):
    with warnings.catch_warnings(action="error"):
        assert values_of(saved(CLEAN)) == ROWS


def test_a_category_named_total_is_no_footer(saved):
    assert len(values_of(saved("cover,group\nTotal,1\nPart,1\nTotal,2\n"))) == 3


def test_a_late_chunk_settles_an_early_one(saved, monkeypatch):
    monkeypatch.setattr(tables, "ROWS_IN_A_CHUNK", 10)
    table = open_table(saved("x;y\n" + "1.234;a\n" * 200 + "0,5;b\n"), ["x"])
    reading = ModelInput(Reader(table), [Column("x", "number")], {})
    chunks = [reading.frame(chunk)["x"] for chunk in table.chunks()]
    assert len(chunks) > 10
    assert np.concatenate(chunks).tolist() == [1234] * 200 + [0.5]


WORDS = st.text('abé€ ,;|\t"\n', max_size=6).map(lambda inner: f"x{inner}z")
NUMBERS = st.one_of(
    st.integers(-(10**7), 10**7),
    st.builds(lambda n, places: n / 10**places, st.integers(-(10**6), 10**6), st.integers(1, 3)),
)
DAYS = st.dates(datetime.date(1900, 1, 1), datetime.date(2100, 1, 1))


@settings(max_examples=100)
@given(
    data=st.data(),
    kinds=st.lists(st.sampled_from([WORDS, NUMBERS, DAYS]), min_size=1, max_size=4),
    marks=st.sampled_from([("", "."), ("", ","), (",", "."), (".", ","), ("\xa0", ",")]),
    date_form=st.sampled_from(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %B %Y"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    title=st.sampled_from(["", "A title, with; marks\n\n"]),
    dialect=st.fixed_dictionaries(
        {
            "delimiter": st.sampled_from(",;\t|"),
            "lineterminator": st.sampled_from(["\n", "\r\n"]),
            "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
            "missing": st.sampled_from(["", "NA", "?"]),
        }
    ),
)
def test_random_tables_in_random_dialects(
    tmp_path_factory, data, kinds, marks, date_form, encoding, title, dialect
):
    row = st.tuples(st.integers(0, 99), *(st.none() | kind for kind in kinds)).map(list)
    rows = data.draw(st.lists(row, min_size=1, max_size=6))
    names = ["group", *(f"column {place}" for place in range(len(kinds)))]
    text = text_of(rows, names, marked(*marks), lambda day: day.strftime(date_form), **dialect)
    path = tmp_path_factory.getbasetemp() / "random.csv"
    path.write_bytes((title + text).encode(encoding))
    told = {"decimal": marks[1], "date_order": "mdy" if date_form.startswith("%m") else "dmy"}
    assert values_of(path, **told) == rows
    with warnings.catch_warnings(record=True, action="always") as warned:
        try:
            found = values_of(path)
        except InputError as error:
            found = str(error)
    if dialect["delimiter"] == "," and marks == (".", ",") and found != rows:
        found = f"{found} {[warning.message for warning in warned]}"  # 1.000 is read as one
    assert found == rows or "--decimal" in found or "--date-order" in found
