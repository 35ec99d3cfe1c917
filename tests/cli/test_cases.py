"""Files as their publishers ship them: the message, and the right result once it is followed."""

import datetime
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from openpyxl import load_workbook
from openpyxl.styles import Font
from voters import (
    BAGS,
    COUNT,
    N_WARDS,
    PEOPLE,
    ROWS,
    SHARES,
    SIZE,
    VOTED,
    WARDS,
    WAYS,
    assert_right,
    fit,
    messages,
    predicted,
    run,
    write,
)

import bagwise

pytestmark = pytest.mark.usefixtures("elsewhere")
VOTES = WARDS["votes"].to_numpy()
SMALL = VOTES < 5
COUNTIES = WARDS.assign(county=["Alder"] * 10 + ["Birch"] * 10, ward=[*WARDS["ward"][:10]] * 2)
IN_COUNTIES = ROWS.assign(**{name: COUNTIES[name].to_numpy()[BAGS] for name in ("county", "ward")})
PERCENT = (100 * SHARES).round(1)
SHARE = "--bag ward --share rate"


def told(printed, pattern):
    """The only message matches. Return the pattern's last group, which is the cure."""
    (message,) = messages(printed)
    found = re.search(pattern, message)
    assert found, message
    return found[found.lastindex or 0]


@pytest.mark.parametrize("county", ["Alder", "ALDER", "Alder County"])
def test_the_totals_of_one_county_are_not_merged_with_another(county):
    write(IN_COUNTIES, COUNTIES[:10].assign(county=county))
    key = told(fit(status=2), r"'Birch' in column 'county'.*two columns: (--bag county --bag ward)")
    fit(f"{key} --count votes")
    assert_right(kept=BAGS < 10)


def test_the_county_may_have_another_name_in_the_totals():
    write(IN_COUNTIES, COUNTIES[:10].rename(columns={"county": "COUNTY_NAME"}))
    fit(told(fit(status=2), r"two columns: (.* --shares-bag ward)\.") + " --count votes")
    assert_right(kept=BAGS < 10)


def test_counties_of_a_ward_or_two_are_not_merged():
    names = np.array([f"County {number}" for number in range(N_WARDS)])
    wards = WARDS.assign(county=names).replace("Ward 20", "Ward 1")
    write(ROWS.replace("Ward 20", "Ward 1").assign(county=names[BAGS]), wards[:-1])
    assert "--bag county --bag ward" in fit()


def test_a_key_of_two_columns():
    write(IN_COUNTIES, COUNTIES[::-1])
    key = told(fit(status=2), r"differ in 'county'.*use (--bag county --bag ward)\.")
    assert not messages(fit(f"{key} --count votes"))
    assert_right()


def test_a_count_given_twice_is_two_outcomes_and_the_rest():
    write(totals=WARDS.join(WAYS).drop(columns="other"))
    assert not messages(fit("--bag ward --count early --count late"))
    assert_right(shares=WAYS / SIZE)
    assert list(predicted()) == ["probability_early", "probability_late", "probability_other"]


def test_cells_of_a_table_are_not_read_as_single_people():
    people = pd.DataFrame({"old": np.where(PEOPLE["age"] > 50, "yes", "no")})
    cells = pd.crosstab(ROWS["ward"], people["old"]).loc[WARDS["ward"]].stack().rename("n")
    write(cells.reset_index(), WARDS.assign(size=SIZE))
    assert "with --weight" in fit(status=2)
    fit(COUNT + " " + told(fit(f"{COUNT} --total size", 2), r"add (--weight n)\."))
    people.to_csv("people.csv", index=False)
    assert_right(people, rows="people.csv")


def test_one_row_a_precinct_is_pointed_to_the_table():
    write(WARDS.assign(rate=PERCENT, old=PEOPLE["age"].groupby(BAGS).mean()).drop(columns="votes"))
    told(fit(SHARE, files="rows.csv"), "one row in rows.csv.*`bagwise table`")


def test_a_line_for_each_office_and_candidate():
    races = [("Mayor", "A. Quill", VOTES), ("Mayor", "B. Tarn", SIZE - VOTES), ("Clerk", "Moss", 9)]
    write(totals=pd.concat(WARDS.assign(office=o, name=n, votes=v) for o, n, v in races))
    fit(COUNT + " " + told(fit(status=2), r"differ in 'office'.*'name'.*with (--where .*?')\."))
    assert_right()
    choice = told(fit(f"{COUNT} --outcome name", 2), r"as with (--where office=Mayor)\.")
    fit(f"{COUNT} --outcome name {choice}")
    assert_right(shares=pd.DataFrame({"A. Quill": SHARES, "B. Tarn": 1 - SHARES}))


@pytest.mark.parametrize("total", [None, "TOTAL", "Certified"])
def test_a_line_for_each_way_of_voting(total):
    parts = {"early": WAYS["early"], "late": WAYS["late"], **({total: VOTES} if total else {})}
    write(totals=pd.concat(WARDS.assign(mode=way, votes=votes) for way, votes in parts.items()))
    fit(COUNT + " " + told(fit(status=2), r"differ in 'mode'.*use (--sum-over mode)\."))
    assert_right()


@pytest.mark.parametrize("mark", ["*", "Suppressed", "(D)"])
def test_hidden_counts_are_counted_in_one_message_and_become_bounds(mark):
    write(totals=WARDS.assign(votes=np.where(SMALL, mark, VOTES.astype(str))))
    told(fit(status=2), f"{SMALL.sum()} values are hidden.*--suppressed LOW-HIGH")
    assert not messages(fit(f"{COUNT} --suppressed 0-4"))
    assert_right(shares=SHARES * ~SMALL, y_upper=np.where(SMALL, 4 / SIZE, SHARES)[BAGS])


def test_shares_in_bands():
    low, high = PERCENT // 5 * 5, PERCENT // 5 * 5 + 4
    bands = np.array([f"{a:.0f}-{b:.0f}" for a, b in zip(low, high, strict=True)], dtype=object)
    for chosen, text, ends in [(PERCENT < 10, "<10%", (0, 10)), (PERCENT > 80, ">80%", (80, 100))]:
        assert chosen.any()
        bands[chosen], low[chosen], high[chosen] = text, *ends
    write(totals=WARDS.assign(rate=bands))
    assert not messages(fit(SHARE))
    assert_right(shares=low / 100, y_upper=high[BAGS] / 100)


def test_a_mark_of_which_nothing_is_known_leaves_its_bag_out():
    write(totals=WARDS.assign(rate=["(X)", "(X)", *PERCENT[2:]]))
    cure = told(fit(SHARE, 2), r"'\(X\)' in 2 cells.*(--missing '\(X\)')")
    told(fit(f"{SHARE} {cure}"), "'Ward 1', 'Ward 2'.*biases")
    assert_right(shares=PERCENT / 100, kept=BAGS >= 2)


def test_emptied_counts_get_a_warning_of_bias():
    write(totals=WARDS.assign(votes=np.where(SMALL, "", VOTES.astype(str))))
    assert re.search("biases the fit if they are the small counts.*--suppressed", fit())
    assert_right(kept=~SMALL[BAGS])
    fit(f"{COUNT} --suppressed 0-4")
    assert_right(shares=SHARES * ~SMALL, y_upper=np.where(SMALL, 4 / SIZE, SHARES)[BAGS])


def test_a_first_line_of_marks_is_a_bag_and_one_that_is_not_listed_is_not_hidden():
    cells = ["Not available", *VOTES[1:]]
    write(totals=WARDS.assign(votes=cells, last_year=cells)[:-1])
    told(fit(f"{COUNT} --suppressed 0-3"), "bag 'Ward 20': .*not listed, give it a line")
    upper = np.array([3 / SIZE, *SHARES[1:]])
    assert_right(shares=[0, *SHARES[1:]], y_upper=upper[BAGS], kept=BAGS < N_WARDS - 1)


def test_zip_codes_are_categories():
    codes = np.array(["02136", "94110", "10001"])[PEOPLE["age"] % 3]
    write(ROWS.assign(zip=codes))
    cure = told(fit(), "leading zero.*(--number zip)")
    assert_right(PEOPLE.assign(zip=codes))
    fit(f"{COUNT} {cure}")
    assert_right(PEOPLE.assign(zip=codes.astype(int)))
    write(ROWS.assign(zip=codes.astype(int)))  # as a spreadsheet saves them
    fit(COUNT + " " + told(fit(), "read as amounts.*(--category zip)"))
    assert_right(PEOPLE.assign(zip=codes))


def test_dates_of_eight_digits():
    born = pd.Timestamp("2024-01-01") - pd.to_timedelta(PEOPLE["age"] * 353, "D")
    write(ROWS.assign(age=born.dt.strftime("%m%d%Y")))
    told(fit(), "read as dates")
    assert_right(PEOPLE.assign(age=born))


@pytest.mark.parametrize(("name", "code"), [("income", -666666666), ("age", 999)])
def test_a_code_for_no_value(name, code):
    gaps = PEOPLE[name].where(PEOPLE.index % 10 > 0)
    write(ROWS.assign(**{name: gaps.fillna(code).astype(int)}))
    cure = re.search(r"far from its other values.*use (--missing .*)\.", fit())[1]
    assert f"column '{name}s', but there is no such" in fit(f"{COUNT} --missing {name}s={code}")
    assert not messages(fit(f"{COUNT} {cure}"))
    assert_right(PEOPLE.assign(**{name: gaps}))


def test_a_top_code_is_its_number():
    income = PEOPLE["income"].clip(upper=250_000)
    write(ROWS.assign(income=income.astype(str).replace("250000", "250,000+")))
    told(fit(), r"'250,000\+', a limit")
    assert_right(PEOPLE.assign(income=income))


@pytest.mark.parametrize(
    ("head", "key"), [("ward", ""), (r"freq,unit,ward\TIME_PERIOD", "A,PC,"), (r"ward\time", "")]
)
def test_eurostat(head, key):
    flags = np.resize(["bu", "", "p"], N_WARDS)
    lines = map((key + "{}\t: c\t{} {}\n").format, WARDS["ward"], PERCENT, flags)
    write(totals=f"{head}\t2021 \t2022 \n" + "".join(lines))
    told(fit("--bag ward --share 2022"), "a number with a flag")
    assert_right(shares=PERCENT / 100)


def test_a_census_table():
    tracts = 1001020100 + 100 * np.arange(N_WARDS)
    lines = map('"1400000US{:011}","Tract; Alder","{}","4.1",\n'.format, tracts, PERCENT)
    head = '\ufeff"GEO_ID","NAME","S01","M01",\n"Geography","Name","Estimate","Margin",\n'
    write(PEOPLE.assign(tract=tracts[BAGS]), head + "".join(lines))
    assert "add --shares-bag GEO_ID." in fit("--bag tract --share S01", 2)
    told(fit("--bag tract --share S01 --shares-bag GEO_ID"), "line 2 is skipped")
    assert_right(shares=PERCENT / 100)


def test_totals_that_cover_more_get_a_note():
    write(ROWS[BAGS < 8])
    told(fit(), "^Note: .*Every row has its bag's value")
    assert_right(PEOPLE[BAGS < 8], bags=BAGS[BAGS < 8])


def test_a_footer_of_many_lines_gets_one_warning():
    table = WARDS.assign(Notes="")[["Notes", "ward", "votes"]].to_csv(sep="\t", index=False)
    write(totals=table + '"---"\n' + '"Query: deaths, by county"\n"---"\n' * 20)
    told(fit(), "left out as a note")
    assert_right()


def test_no_header():
    write()
    ROWS.to_csv("rows.csv", index=False, header=False)
    told(fit(status=2), "rows.csv seems to have no header")


def test_labels_of_rows_make_the_label_of_their_bag():
    own, models = (VOTED & (PEOPLE["age"] > 55))[::5], []
    for labels in (own, own.groupby(BAGS[::5]).transform("any")):
        write(ROWS[::5].assign(label=labels.astype(int)))
        printed = run("fit rows.csv --bag ward --label label --out model")
        assert ("holds each row's own label" in printed) == (labels is own)
        models.append(predicted())
    pd.testing.assert_frame_equal(*models)


def test_stata():
    write()
    ROWS.astype({"home": "category"}).to_stata("rows.dta", write_index=False)
    assert not messages(fit(files="rows.dta --shares totals.csv"))
    assert_right(rows="rows.dta")


def test_a_rare_outcome_in_samples_of_large_groups():
    deaths = np.random.default_rng(0).binomial(1_000, 0.03, N_WARDS)
    write(totals=WARDS.assign(votes=deaths, size=1_000))
    run(f"fit rows.csv --shares totals.csv {COUNT} --total size --out model")
    assert predicted()["probability"].mean() == pytest.approx(deaths.mean() / 1_000, rel=0.1)


@pytest.mark.parametrize(
    ("cell", "status", "message"),
    [('"', 2, "line 4 has a quote.*ditto"), ("1,250", 0, "line 4 has more cells")],
)
def test_ditto_marks_and_shifted_cells_name_the_line(cell, status, message):
    write()
    lines = ROWS.assign(town="York", note="").to_csv(index=False).splitlines(keepends=True)
    for at in (3, 23):
        lines[at] = lines[at].replace("York", cell)
    Path("rows.csv").write_text("".join(lines))
    told(fit(status=status), message)


def test_a_model_from_python_reads_durations_and_knows_a_changed_unit():
    waits = pd.DataFrame({"wait": [datetime.timedelta(days=age) for age in PEOPLE["age"]]})
    model = bagwise.CountLikelihood(learner="linear").fit(waits, SHARES[BAGS], BAGS)
    bagwise.save(model, "model")
    waits.to_parquet("rows.parquet")
    found = predicted(rows="rows.parquet")["probability"]
    np.testing.assert_allclose(found, model.predict_proba(waits)[:, 1], atol=1e-6)
    write(pd.DataFrame({"wait": 24 * PEOPLE["age"]}))
    told(run("predict model rows.csv --out out.csv"), "Check the unit")


@pytest.mark.parametrize(("values", "status"), [(SHARES, 0), (PERCENT, 2)])
def test_shares_that_are_named_as_counts(values, status):
    write(totals=WARDS.assign(votes=values))
    cure = re.search(r"looks like shares.*?use (--share votes)\.", fit(status=status))[1]
    fit(f"--bag ward {cure}")
    assert_right(shares=values / (100 if status else 1))


def test_counts_that_are_named_as_shares():
    write()
    assert "looks like counts of people. If so, use --count votes." in fit(
        "--bag ward --share votes"
    )


def test_a_sheet_with_a_format_in_its_last_cell():
    write()
    WARDS.to_excel("totals.xlsx", index=False)
    book = load_workbook("totals.xlsx")
    book.active["XFD1048576"].font = Font(bold=True)
    book.save("totals.xlsx")
    assert not messages(fit(files="rows.csv --shares totals.xlsx"))
    assert_right()
