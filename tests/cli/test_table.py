"""`bagwise table`, on precinct files as they are published."""

import csv
import re
import shlex
import subprocess
import sys
from html.parser import HTMLParser
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from bagwise import estimate_table
from bagwise.cli import demo, rate_table
from bagwise.cli.app import app

GROUPS, OUTCOMES = ["young", "middle", "old"], ["yes", "no", "home"]
CELLS = demo.ballots()[:12]
UNITS = pd.DataFrame(
    np.column_stack([CELLS.sum(axis=(1, 2)), CELLS.sum(axis=2), CELLS.sum(axis=1)]),
    pd.Index([f"Ward {number}" for number in range(12)], name="ward"),
    ["voters", *GROUPS, *OUTCOMES],
)
FIGURES = ["count", "rate", "low", "high", "least", "most"]
TOTAL = "--total voters"
MONTE_CARLO = 0.015  # the error of a rate, unless the counts are the very same


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(units, options="", groups=GROUPS, outcomes=OUTCOMES, status=0):
    units.to_csv("units.csv")
    named = [f"--group={name}" for name in groups] + [f"--outcome={name}" for name in outcomes]
    command = ["table", "units.csv", "--out", "out.csv", *named, *shlex.split(options)]
    result = CliRunner().invoke(app, command, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return " ".join(result.output.split())


def assert_gives(units, tolerance=1e-9, **options):
    expected = estimate_table(units[GROUPS], units[OUTCOMES], **options)
    found = pd.read_csv("units_out.csv" if options.get("by_unit") else "out.csv")
    assert list(found) == list(expected)
    assert_near(found, expected, tolerance)
    return found


def assert_near(found, expected, tolerance):
    np.testing.assert_allclose(found[FIGURES[4:]], expected[FIGURES[4:]], atol=tolerance)
    tolerance += MONTE_CARLO if tolerance > 1e-9 else 0
    np.testing.assert_allclose(found[FIGURES[1:4]], expected[FIGURES[1:4]], atol=tolerance)
    np.testing.assert_allclose(found["count"], expected["count"], rtol=10 * tolerance)


def as_shares(names, form):
    return UNITS.assign(**{name: (UNITS[name] / UNITS["voters"]).map(form) for name in names})


def with_cells(**cells):
    units = UNITS.astype(object)
    for name, texts in cells.items():
        for at, text in texts.items():
            units.loc[units.index[at], name] = text
    return units


def test_counts_give_what_python_gives():
    printed = run(UNITS, "--level 0.8 --by-unit units_out.csv")
    assert "Warning" not in printed
    first = assert_gives(UNITS, level=0.8).iloc[0]
    assert "80% interval" in printed
    assert f"young yes {first['count']:,.0f} {first['rate']:.1%} {first['low']:.1%} to" in printed
    assert assert_gives(UNITS, level=0.8, by_unit=True)["unit"].unique().tolist() == [*UNITS.index]


@pytest.mark.parametrize(("groups", "options"), [(GROUPS[:2], TOTAL), (GROUPS, "--rest")])
def test_those_left_over_are_other(groups, options):
    run(UNITS, options, groups, OUTCOMES[:2])
    found = assert_gives(UNITS)
    assert found["outcome"].unique().tolist() == ["yes", "no", "other"]
    assert found["group"].unique().tolist() == [*groups, "other"][:3]


@pytest.mark.parametrize("order", [GROUPS + OUTCOMES, OUTCOMES + GROUPS])
def test_a_name_may_head_a_column_on_each_side(order):
    units = UNITS[order].rename(columns={"old": "spoilt", "home": "spoilt"})
    printed = run(units, "", [*GROUPS[:2], "spoilt"], [*OUTCOMES[:2], "spoilt"])
    assert f"The first is taken as the {'group' if order[0] in GROUPS else 'outcome'}" in printed
    assert_gives(UNITS)


def test_counts_that_add_up_are_counts_whatever_one_is_called():
    units = UNITS.assign(yes=UNITS["yes"] + UNITS["no"] - 3, no=3)
    run(
        units.rename(columns={"no": "99 Percent Party"}),
        "",
        outcomes=["yes", "99 Percent Party", "home"],
    )
    assert_gives(units)


def test_a_column_called_other_stays_apart_from_the_rest():
    run(UNITS.rename(columns={"no": "Other"}), TOTAL, outcomes=["yes", "Other"])
    assert assert_gives(UNITS)["outcome"].unique().tolist() == ["yes", "Other", "all other"]


@pytest.mark.parametrize(
    ("form", "tolerance"),
    [
        (float, 1e-6),
        ("{:.3f}".format, 2e-3),
        ("{:.1%}".format, 2e-3),
        (lambda share: round(100 * share, 1), 2e-3),
        (lambda share: round(100 * share), 2e-2),
    ],
)
@pytest.mark.parametrize(("names", "options"), [(GROUPS + OUTCOMES, TOTAL), (OUTCOMES, "")])
def test_rounded_shares_leave_nobody_over(form, tolerance, names, options):
    assert "Warning" not in run(as_shares(names, form), options)
    assert_gives(UNITS, tolerance)


def test_the_command_that_fit_points_to_takes_one_share_on_each_side():
    units = as_shares(["young", "yes"], "{:.4f}".format).add_prefix("pct_")
    units = units.rename(columns={"pct_voters": "voters"})
    run(units, TOTAL, ["pct_young"], ["pct_yes"])
    sides = (UNITS[[name]].assign(rest=UNITS["voters"] - UNITS[name]) for name in ("young", "yes"))
    assert_near(pd.read_csv("out.csv"), estimate_table(*sides), 1e-3)


def test_percentages_that_may_be_counts_are_told_by_name_or_option():
    units = as_shares(OUTCOMES, lambda share: round(100 * share, 3))
    assert "--outcomes-in percent" in run(units, TOTAL, outcomes=OUTCOMES[:2], status=2)
    run(units, f"{TOTAL} --outcomes-in percent", outcomes=OUTCOMES[:2])
    assert_gives(UNITS, 1e-4)
    names = {"yes": "pct_yes", "no": "No (%)"}
    run(units.rename(columns=names), TOTAL, outcomes=names.values())
    assert_gives(UNITS, 1e-4)
    assert "--outcomes-in percent" in run(units.round(), TOTAL, outcomes=["yes"])


def line(name, part):
    return part.sum().to_frame(name).T


@pytest.mark.parametrize(
    "parts",
    [
        [UNITS, line("Total", UNITS)],
        [UNITS, line("", UNITS)],
        [line("Statewide", UNITS), UNITS],
        [UNITS, UNITS.mean().to_frame("Average").T],
        [UNITS, line("Total", UNITS), line("Percent", UNITS) / UNITS["voters"].sum()],
        [UNITS[:5], line("North total", UNITS[:5]), UNITS[5:], line("TOTALS:", UNITS[5:])],
        [line("North", UNITS[:5]), UNITS[:5], line("South", UNITS[5:]), UNITS[5:]],
        [UNITS[:5], line("A", UNITS[:5]), UNITS[5:], line("B", UNITS[5:]), line("All", UNITS)],
    ],
)
def test_lines_of_totals_are_no_units(parts):
    assert "left out" in run(pd.concat(parts).rename_axis("ward")).lower()
    assert_gives(UNITS)


def test_a_unit_with_several_lines_is_refused_until_one_is_chosen():
    by_mail = UNITS.assign(**UNITS[OUTCOMES] // 3)
    units = pd.concat({"Mail": by_mail, "Total": UNITS}, names=["mode"]).swaplevel()
    assert "--where mode=Total;" in run(units, TOTAL, status=2)
    run(units, f"{TOTAL} --where mode=Total")
    assert_gives(UNITS)


def test_units_of_their_own_sizes_may_repeat_their_countys_shares():
    units = UNITS.assign(young=np.repeat([0.2, 0.4, 0.5, 0.7], 3))
    units.index = pd.MultiIndex.from_product([[*"ABCD"], [1, 2, 3]], names=["county", "ward"])
    run(units, TOTAL, ["young"])
    young = pd.read_csv("out.csv").query("group == 'young'")["count"].sum()
    assert young == pytest.approx(units["young"] @ units["voters"])


def test_more_votes_than_the_total_are_people_of_no_known_group():
    units = with_cells(yes={2: UNITS["yes"].iloc[2] + 40}).astype(int)
    assert "add --rest" in run(units, TOTAL, status=2)
    run(units, f"{TOTAL} --rest")
    groups = units[GROUPS].assign(other=units["yes"] - UNITS["yes"])
    expected = estimate_table(groups, units[OUTCOMES])
    np.testing.assert_allclose(pd.read_csv("out.csv")[FIGURES], expected[FIGURES], atol=1e-9)


def test_apportioned_counts_may_miss_a_rounded_total():
    run(UNITS.assign(young=UNITS["young"] + np.resize([0.413, -0.387], 12)), TOTAL)
    assert_gives(UNITS, 2e-3)


def test_a_percent_sign_may_stand_in_one_column_of_percentages():
    units = as_shares(GROUPS, lambda share: round(100 * share, 3))
    units["old"] = units["old"].map("{}%".format)
    names = {name: f"pct_{name}" for name in GROUPS}
    run(units.rename(columns=names), TOTAL, names.values())
    assert_gives(UNITS, 1e-4)


@pytest.mark.parametrize("nothing", [0, "", "-"])
@pytest.mark.parametrize("options", ["", TOTAL])
def test_an_empty_precinct_changes_nothing(nothing, options):
    empty = pd.DataFrame(nothing, pd.Index(["Lake"], name="ward"), UNITS.columns)
    assert "There are no people in 1 unit" in run(pd.concat([empty, UNITS]), options)
    assert_gives(UNITS)


@pytest.mark.parametrize("options", ["", TOTAL])
def test_a_hidden_cell_that_the_others_settle_is_exact(options):
    run(with_cells(yes={1: "*", 2: ""}, old={3: "<2000"}), f"{options} --suppressed 1-999")
    assert_gives(UNITS)


def test_bounds_hold_whatever_the_hidden_cells_are():
    units = with_cells(yes={0: "*", 5: "*"}, young={0: "*"})
    columns = (GROUPS[:2], OUTCOMES[:1])
    assert "--suppressed" in run(units, TOTAL, *columns, status=2)
    run(units, f"{TOTAL} --suppressed 1-40 --by-unit units_out.csv", *columns)
    found = pd.read_csv("out.csv").query("outcome == 'yes'")
    ends = []
    for first, second, young in product([1, 40], repeat=3):
        full = with_cells(yes={0: first, 5: second}, young={0: young}).astype(float)
        members = full[GROUPS[:2]].assign(other=full["voters"] - full["young"] - full["middle"])
        least = members.add(full["yes"] - full["voters"], axis=0).clip(lower=0).sum()
        ends += [
            least / members.sum(),
            members.clip(upper=full["yes"], axis=0).sum() / members.sum(),
        ]
    for name, exact, side in (
        ("least", np.min(ends, axis=0), -1),
        ("most", np.max(ends, axis=0), 1),
    ):
        slack = side * (found[name] - exact)
        assert slack.between(-1e-12, 0.02).all()


def test_a_unit_with_a_gap_is_left_out_aloud():
    printed = run(with_cells(yes={0: "NA"}), TOTAL, outcomes=OUTCOMES[:2])
    assert "Left out units.csv, line 2 ('Ward 0')" in printed
    assert_gives(UNITS[1:])


def test_units_are_named_by_the_columns_that_tell_them_apart():
    keys = pd.MultiIndex.from_product(
        [["Ash", "Elm"], [f"0{n}" for n in range(6)]], names=["county", "number"]
    )
    for units, options, first in (
        (UNITS.set_axis(keys), "", "Ash / 00"),
        (UNITS.assign(code=range(7, 19)), "--unit code", "7"),
        (UNITS.set_index("young"), "", "line 2"),
    ):
        run(units.drop(columns="voters"), f"{options} --by-unit units_out.csv")
        assert pd.read_csv("units_out.csv", dtype=str)["unit"][0] == first


@pytest.mark.parametrize(
    ("units", "options", "outcomes", "message"),
    [
        (UNITS, "", ["yes"], "differ. Name the column of each unit's people with --total"),
        (UNITS, "", ["yes", "old"], "'old' is named in two"),
        (UNITS, "--level 90", OUTCOMES, "such as 0.9"),
        (UNITS, "--by-unit out.csv", OUTCOMES, "would replace"),
        (UNITS, "", ["yse"], "Did you mean 'yes'"),
        (UNITS, "--rest", [*OUTCOMES, "voters"], "'voters' is the sum of the other outcomes"),
        (UNITS.assign(won=["Ash", "Elm"] * 6), TOTAL, ["won"], "holds text: 'Ash', 'Elm'"),
        (UNITS, "--where ward=Lake", OUTCOMES, "no line has 'Lake'"),
        (UNITS * 0, "", OUTCOMES, "every unit is empty"),
        (with_cells(yes={2: 9999}), TOTAL, OUTCOMES, "line 4 ('Ward 2'): the outcomes add up to"),
        (with_cells(yes={2: -3}), "", OUTCOMES, "line 4: column 'yes' has '-3'"),
        (as_shares(GROUPS + OUTCOMES, float), "", OUTCOMES, "sizes are unknown"),
        (as_shares(["yes"], float), TOTAL, OUTCOMES, "'yes' seems to hold shares"),
        (as_shares(["yes"], "{:.0%}".format), TOTAL, OUTCOMES, "'yes' seems to hold shares"),
        (as_shares(["no"], float), "--total no", ["yes"], "holds shares"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(units, options, outcomes, message):
    assert message in run(units, options, outcomes=outcomes, status=2)
    assert [path.name for path in Path().iterdir()] == ["units.csv"]


def test_users_text_stays_text():
    names = [
        "<script>",
        "=1+1",
        "[bold]{{ 7 * 7 }} $x^$",
        "投票 \x1b[2J",
        '"><img src=x>',
        "כן" * 99,
    ]
    units = UNITS.drop(columns="voters").set_axis(names, axis=1).rename(index={"Ward 0": "@cmd"})
    printed = run(units, "--report page.html --by-unit units_out.csv", names[:3], names[3:])
    assert names[2] in printed
    assert "\x1b" not in printed
    tags, texts, parser = [], [], HTMLParser()
    parser.handle_starttag = lambda tag, given: tags.append((tag, dict(given).get("src", "data:")))
    parser.handle_data = texts.append
    parser.feed(Path("page.html").read_text("utf-8"))
    assert set(names) <= set(texts)
    assert all(tag != "script" and source.startswith("data:") for tag, source in tags)
    rows = list(csv.reader(Path("units_out.csv").read_text("utf-8").splitlines()))
    assert rows[4][:3] == ["'@cmd", "'=1+1", names[3]]


def test_the_page_draws_each_rate_where_it_is():
    table = pd.DataFrame(
        [["a", "ill", 4.0, 0.004, 0.003, 0.0045, 0.001, 0.5], ["a", "well", 996.0, *[0.996] * 5]],
        columns=["group", "outcome", *FIGURES],
    )
    page = rate_table.RateTable(table, pd.Series([1000, 1000]), 0.9, "").page([])
    assert 'class="interval" style="left: 30.0%; right: 55.0%"' in page  # out of 1%
    assert 'class="bounds" style="left: 10.0%; right: 0%"' in page
    assert 'class="rate" style="left: 99.6%"' in page


def test_of_many_groups_and_outcomes_the_largest_are_drawn_first():
    sizes = [2, 6, 1, 4, 3, 5]
    groups, outcomes = ([f"{side}{size}" for size in sizes] for side in "go")
    units = pd.DataFrame(np.outer([10, 20, 50], sizes * 2), columns=groups + outcomes)
    run(units, "--report page.html", groups, outcomes)
    drawn = re.findall(r"<bdi>(\w+)</bdi> <small>", Path("page.html").read_text("utf-8"))
    assert drawn[::7] == sorted(outcomes, reverse=True)
    assert drawn[1:7] == sorted(groups, reverse=True)
    assert pd.read_csv("out.csv")["group"].unique().tolist() == groups


@pytest.mark.parametrize(
    ("low", "high", "text"),
    [
        (0.0000123, 0.246, "0.0% to 24.6%"),
        (0.0000123, 0.000246, "0.001% to 0.025%"),
        (0.9987, 1, "99.87% to 100.00%"),
        (0, 1, "0.0% to 100.0%"),
        (0, 0, "0.0% to 0.0%"),
    ],
)
def test_only_a_range_that_is_near_an_end_gets_more_digits(low, high, text):
    assert rate_table.span(low, high) == text


def test_standard_output_gets_only_the_table_and_no_learner_is_imported():
    UNITS.to_csv("units.csv")
    code = (
        "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr)); "
        "from bagwise.cli.app import app; app()"
    )
    command = f"table units.csv --group old --outcome no {TOTAL} --out - --report page.html"
    done = subprocess.run(
        [sys.executable, "-c", code, *command.split()], capture_output=True, text=True, check=True
    )
    assert [len(row) for row in csv.reader(done.stdout.splitlines())] == [8] * 5
    assert "sklearn" not in done.stderr.split()
