"""Made-up totals that were once misread: the message, and the clean result once it is followed."""

import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.core import TyperGroup
from voters import messages, run

from bagwise._support.files import written_whole

pytestmark = pytest.mark.usefixtures("elsewhere")
CASES = Path(__file__).parent / "cases"
FIGURES = ["count", "rate", "least", "most"]


def commands(case, name="command.txt"):
    """Lay the case's files out here."""
    shutil.copytree(CASES / case, ".", dirs_exist_ok=True)
    return [line.removeprefix("bagwise ") for line in Path(name).read_text().splitlines()]


def flat(printed):
    return " ".join(printed.split())


def cure(printed, pattern):
    return re.search(pattern, messages(printed)[-1])[1]


def assert_clean(case):
    (command,) = commands(case, "clean_command.txt")
    run(command)
    found, expected = pd.read_csv("out.csv"), pd.read_csv("clean_out.csv")
    np.testing.assert_allclose(found[FIGURES], expected[FIGURES], rtol=1e-6, atol=1e-9)


@pytest.mark.parametrize(
    ("case", "status", "pattern"),
    [
        (
            "postal_districts",
            2,
            r"adds 13,097 people in 16 units.*with (--unit \w+ --sum-over \w+)",
        ),
        ("line_per_candidate", 2, r"as with (--where party=A);"),
        ("merged_places", 0, r"with (--unit counted_at --sum-over place)"),
        ("r_row_names", 2, r"row name.*add (--columns \S+)\."),
        ("tabs_then_spaces", 2, r"separator.*add (--columns \S+)\."),
    ],
)
def test_the_cure_of_a_message_gives_the_clean_table(case, status, pattern):
    (command,) = commands(case)
    printed = run(f"{command} {cure(run(command, status), pattern)}")
    assert "Warning" not in printed
    assert_clean(case)


@pytest.mark.parametrize(
    ("case", "cause", "options"),
    [
        (
            "name_spans_columns",
            "'Oak' stands above columns 2 to 4",
            "--columns P,,,Oak,,,Pine,,,Yes,,,No --group Oak --group Pine --outcome Yes "
            "--outcome No",
        ),
        (
            "header_three_rows",
            "stands above columns 5 to 8",
            "--columns ,Kreis,n,,,,B2,B1,,,G2,G1 --group B1 --group G1 --outcome B2 --outcome G2 "
            "--total n",
        ),
        (
            "candidate_blocks",
            "only the first of several blocks",
            "--columns B,n,Jeunes,,AUBE,,,BRUME --group Jeunes --outcome AUBE --outcome BRUME "
            "--total n",
        ),
    ],
)
def test_columns_reach_what_no_name_does(case, cause, options):
    (command,) = commands(case)
    assert re.search(f"{cause}.*--columns", run(command, 2))
    assert "Warning" not in run(f"table units.csv {options} --out out.csv")
    assert_clean(case)


@pytest.mark.parametrize(
    ("case", "units", "people", "left_out"),
    [
        ("levels_in_one_file", 37, 23_449, "11 lines of units.csv with 70,347"),
        ("subtotals_counted", 24, 17_964, "5 lines of units.csv with 15,171"),
        ("subtotals_at_end", 12, 8_721, "3 lines of units.csv with 8,721"),
        ("statewide_off_by_3", 40, 29_733, "1 line of units.csv with 29,736"),
        ("real_unit_named_total", 40, 29_733, None),
        ("real_unit_as_sum", 4, 600, None),
    ],
)
def test_arithmetic_tells_a_total_from_a_unit(case, units, people, left_out):
    (command,) = commands(case)
    printed = run(f"{command} --report page.html")
    assert f"Read {units} units with {people:,} people" in printed
    assert pd.read_csv(re.search(r"--out (\S+)", command)[1])["count"].sum() == pytest.approx(
        people
    )
    if left_out:
        assert f"Left out {left_out} people" in flat(printed)
        assert f"Left out {left_out} people" in Path("page.html").read_text("utf-8")
    else:
        assert not messages(printed)


def test_levels_in_any_order_are_refused_until_one_is_chosen():
    (command,) = commands("levels_in_one_file")
    units = pd.read_csv("units.csv")
    units.sample(frac=1, random_state=0).drop(columns="code").to_csv("units.csv", index=False)
    choice = cure(run(command, 2), r"with (--where level=STATION)\.")
    assert "Read 37 units with 23,449 people" in run(f"{command} {choice}")


def test_a_subtotal_that_does_not_add_up_is_refused():
    (command,) = commands("subtotals_counted")
    Path("units.csv").write_text(
        Path("units.csv").read_text().replace("1937,1086,1675", "1737,1086,1475")
    )
    choice = cure(run(command, 2), r"line 6.*add (--where 'precinct!=All precincts')\.")
    assert "Read 24 units with 17,964 people" in run(f"{command} {choice}")


def test_a_year_after_the_figures_tells_elections_apart():
    (command,) = commands("year_last")
    choice = cure(run(command, 2), r"as with (--where year=2016);")
    assert "Read 40 units with 29,733 people" in run(f"{command} {choice}")


def test_rest_invents_nobody_in_silence():
    (command,) = commands("several_votes_each")
    assert "adds 47,058 people in 36 units" in run(command, 2)
    refusal = run(command.replace("--rest", ""), 2)
    assert ("Several votes" in refusal, "--rest" in refusal) == (True, False)
    (command,) = commands("postal_districts")
    refusal = run(command.replace("--rest", ""), 2)
    assert ("--sum-over Bezirk" in refusal, "--rest" in refusal) == (True, False)
    (warning,) = messages(run(command.replace("--total Berechtigte", "")))
    assert re.search(r"--rest adds [\d,]+ people in \d+ units.*--sum-over Bezirk", warning)


@pytest.mark.parametrize(
    ("case", "column", "people"),
    [
        ("prop_counts_as_percent", "prop_crime", lambda units: units["prop_crime"].sum()),
        ("whole_percent_as_counts", "turnout", lambda u: u["turnout"] @ u["voters"] / 100),
    ],
)
def test_two_readings_of_a_scale_get_a_warning(case, column, people):
    (command,) = commands(case)
    assert not messages(run(f"{command} {cure(run(command), r'add (--outcomes-in [a-z]+)')}"))
    found = pd.read_csv("o.csv").groupby("outcome")["count"].sum()
    assert found[column] == pytest.approx(people(pd.read_csv("units.csv")))


@pytest.mark.parametrize("options", ["", "--unit circuito --count votos"])
def test_two_long_files(options):
    (command,) = commands("two_elections_long")
    first, second = (pd.read_csv(f"{name}.csv") for name in ("first", "second"))
    assert not messages(run(f"{command} {options}"))
    with Path("second.csv").open("a") as file:
        file.write(f"Total,,{second['electores'].sum()},{second['votos'].sum()}\n")
    run(f"{command} {options}")
    found = pd.read_csv("out.csv", keep_default_na=False)
    for side, votes in (("group", first), ("outcome", second)):
        expected = votes.groupby("lista")["votos"].sum()
        np.testing.assert_allclose(found.groupby(side)["count"].sum(), expected)


def test_a_covariate_is_read_for_each_unit():
    (command,) = commands("covariates")
    run(f"{command} --covariate region")
    assert pd.read_csv("out.csv")["rate"][0] == pytest.approx(0.03, abs=0.1)
    Path("units.csv").write_text(Path("units.csv").read_text().replace("U2,A", "U2,"))
    assert "line 4: column 'region' has '', which is no value" in run(
        f"{command} --covariate region", 2
    )


def overall(outcome=1):
    rates = pd.read_csv("o.csv", keep_default_na=False)
    return rates[rates["outcome"] == outcome]


def test_equal_parts_get_a_warning():
    fit, rates = commands("sum_over_equal_parts")
    assert not messages(run(f"{fit} {cure(run(fit), '(--total-is part)')}"))
    shares = pd.read_csv("shares.csv")
    assert f"'yes' {shares['yes'].sum()}." in run(rates)
    assert overall()["rate"].item() == pytest.approx(shares["yes"].sum() / 2_400, abs=0.005)


def test_one_cell_does_not_rescale_every_bag():
    fit, _ = commands("sum_over_total_one_cell")
    assert "line 102: bag 'D20' has 0 in column 'size', but 161" in run(fit, 2)
    shares = pd.read_csv("shares.csv")
    shares.assign(size=shares["size"].replace(0, 161)).to_csv("shares.csv", index=False)
    assert "mean share is 50.6%" in run(f"{fit} --total-is whole")


def test_an_outcome_may_be_called_all():
    fit, rates = commands("outcome_named_All")
    printed = run(f"{fit} --report page.html")
    votes = pd.read_csv("shares.csv", keep_default_na=False).groupby("answer")["votes"].sum()
    sums = "'All' {}; 'None' {}; 'Some' {}.".format(*votes)
    assert (sums in printed, messages(printed)) == (True, [])
    assert sums.replace("'", "&#39;") in Path("page.html").read_text("utf-8")
    assert sums in run(rates)
    assert sums in run("predict m.bw people.csv --shares shares.csv --out out.csv")


def test_yes_and_no_are_never_both_positive():
    fit, rates = commands("known_no_column")
    run(fit), run(rates)
    found = overall()["rate"]
    people = pd.read_csv("people.csv")
    people.assign(k=people["k"].map({"no": 1, "yes": 0})).to_csv("people.csv", index=False)
    run(fit), run(rates)
    np.testing.assert_allclose(found, overall()["rate"])
    people.assign(k=people["k"].str[0]).to_csv("people.csv", index=False)
    Path("shares.csv").write_text(Path("shares.csv").read_text().replace(",no", ",n"))
    fit = fit.replace("--count no", "--count n")
    assert "--positive" in run(fit, 2)
    run(f"{fit} --positive n"), run(rates)
    np.testing.assert_allclose(found, overall()["rate"])


def test_na_may_be_a_category():
    fit, rates = commands("category_NA")
    expected = pd.read_csv("people.csv", keep_default_na=False)["region"].value_counts().to_dict()
    option = re.search(r"add (--category region)\.", run(fit))[1]
    for again in ([f"{rates} {option}"], [f"{fit} {option}", rates]):
        assert "'NA'" not in "".join(map(run, again))
        assert overall().set_index("region")["people"].to_dict() == expected


def test_hidden_counts_of_several_outcomes_keep_their_bounds():
    fit, rates = commands("hidden_several_bounds")
    run(fit), run(rates)
    assert overall("a")["least"].item() < 0.325 < overall("a")["most"].item()


def test_positive_names_the_labels():
    (command,) = commands("label_names")
    assert "--positive VALUE" in run(command, 2)
    assert "has no 'tumour'" in run(f"{command} --positive tumour", 2)
    run(f"{command} --positive tumor_tissue")
    run(*commands("label_names", "clean_command.txt"))
    for name in ("model", "clean"):
        run(f"predict {name}.bagwise clean_rows.csv --out {name}.csv")
    assert Path("model.csv").read_text() == Path("clean.csv").read_text()


@pytest.mark.parametrize("as_text", [False, True])
def test_lists_in_cells_are_refused(as_text):
    (command,) = commands("lists_in_cells")
    if as_text:
        pd.read_parquet("bags.parquet").to_csv("bags.csv", index=False)
        command = command.replace("bags.parquet", "bags.csv")
    assert "Give each member of a bag a row" in run(command, 2)


def test_a_star_is_not_expanded_as_on_windows(monkeypatch):
    """Typer expands the process's own arguments there, unless it is told not to."""
    main, seen = TyperGroup.main, []
    monkeypatch.setattr(
        TyperGroup, "main", lambda *given, **more: seen.append(more) or main(*given, **more)
    )
    run("--version")
    assert seen[0]["windows_expand_args"] is False


def test_a_draft_lies_in_a_folder_with_the_usual_permissions():
    """On Windows, a file keeps those of the folder that it was made in."""
    (usual := Path("usual")).mkdir()
    with written_whole(Path("out.csv")) as draft:
        draft.touch()
        assert draft.parent.stat().st_mode == usual.stat().st_mode


def test_whole_doubles_are_kept_as_their_digits():
    fit, _ = commands("outcome_named_All")
    run(fit)
    pd.read_csv("people.csv").assign(tract=36061000100.0).to_parquet("people.parquet")
    run("predict m.bw people.parquet --keep tract --out out.csv")
    assert Path("out.csv").read_text().splitlines()[1].startswith("36061000100,")


def test_own_names_go_to_the_file_that_they_fit():
    fit, _ = commands("outcome_named_All")
    expected = run(fit)
    for name, columns in (("shares", "district,answer,votes"), ("people", "own,age,district")):
        Path(f"{name}.csv").write_text(Path(f"{name}.csv").read_text().partition("\n")[2])
        assert "--columns" in run(fit, 2)
        assert run(f"{fit} --columns {shlex.quote(columns)}") == expected
        commands("outcome_named_All")
