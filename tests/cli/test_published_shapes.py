"""Results in the shapes that election offices publish, read by `fit` and `table`."""

import re

import numpy as np
import pandas as pd
import pytest
from voters import messages, run

pytestmark = pytest.mark.usefixtures("elsewhere")
RANDOM = np.random.default_rng(0)
WARDS = pd.DataFrame(
    {
        "town": np.repeat(["Ash", "Bay", "Cole"], 4),
        "ward": [f"W{number}" for number in range(12)],
        "young": RANDOM.integers(900, 3000, 12),
        "old": RANDOM.integers(900, 3000, 12),
    }
).assign(voters=lambda wards: wards.young + wards.old)
YES, NO, SPOILT = RANDOM.integers(60, 280, (3, 12))
ROWS = pd.DataFrame({"ward": WARDS.ward.repeat(5), "age": RANDOM.integers(18, 90, 60)})
GROUPS = "--group young --group old --total voters --out out.csv"
FIT = "fit rows.csv --shares totals.csv --bag ward --out model"
COUNTS = "--count votes --total voters --learner linear"


def write_long(column, votes, **others):
    """`votes` has pairs of a kind of line and its counts."""
    lines = (WARDS.assign(**{column: kind}, **others, votes=counts) for kind, counts in votes)
    pd.concat(lines).to_csv("totals.csv", index=False)
    ROWS.to_csv("rows.csv", index=False)


def as_read(printed):
    sums = re.search(r"People by outcome, as read: (.*?)\.", " ".join(printed.split()))[1]
    return {name: int(n.replace(",", "")) for name, n in re.findall(r"'(.*?)' ([\d,]+)", sums)}


@pytest.mark.parametrize(
    "command", [f"{FIT} {COUNTS} --outcome answer", f"table totals.csv {GROUPS} --outcome answer"]
)
@pytest.mark.parametrize("order", [list, sorted])
def test_valid_votes_are_no_outcome_beside_invalid_ones(command, order):
    parts = {"Yes": YES, "No": NO, "Invalid": SPOILT}
    kinds = {**parts, "Valid": YES + NO, "Cast": YES + NO + SPOILT}
    write_long("answer", [(kind, kinds[kind]) for kind in order(kinds)])
    assert as_read(run(command)) == {kind: counts.sum() for kind, counts in parts.items()}


@pytest.mark.parametrize("on_the_day", [SPOILT, np.append(2, SPOILT[1:])])
def test_a_sum_of_two_ways_of_voting_is_not_added_to_them(on_the_day):
    ways = {"absentee": YES + NO, "election day": on_the_day, "early": YES, "mail": NO}
    write_long("way", ways.items())
    printed = run(f"{FIT} {COUNTS} --sum-over way --total-is whole")
    assert as_read(printed) == {"votes": (YES + NO + on_the_day).sum()}
    assert "'absentee'" in messages(printed)[0]


def test_a_named_column_that_sums_two_others_is_refused():
    WARDS.assign(yes=YES, no=NO, valid=YES + NO, spoilt=SPOILT).to_csv("totals.csv", index=False)
    outcomes = "--outcome yes --outcome no --outcome valid --outcome spoilt"
    assert "'valid' is the sum of other" in run(f"table totals.csv {GROUPS} {outcomes}", 2)


def test_a_word_for_no_value_is_not_negative_in_silence():
    ROWS.to_csv("rows.csv", index=False)
    WARDS.assign(won=["-", "unknown", *"DR" * 5]).to_csv("totals.csv", index=False)
    command = f"{FIT} --label won --positive D"
    cure = re.search(r"read as negative.* add (--missing .*)\.", messages(run(command))[0])[1]
    assert "Positive bags: 5. Negative bags: 5." in run(f"{command} {cure}")
    WARDS.assign(won=[*"+-" * 6]).to_csv("totals.csv", index=False)
    assert not messages(run(f"{FIT} --label won --positive +"))


def test_table_says_that_two_equal_lines_of_one_outcome_count_once():
    kinds = [("Ann", "A", YES), ("Bob", "B", NO), ("Cy", "Write-in", 3), ("Di", "Write-in", 3)]
    lines = (WARDS.assign(name=name, party=party, votes=votes) for name, party, votes in kinds)
    pd.concat(lines).to_csv("totals.csv", index=False)
    command = f"table totals.csv {GROUPS} --outcome party --unit ward"
    cure = re.search(r"listed again.*(--sum-over name)", messages(run(command))[0])[1]
    assert as_read(run(f"{command} {cure}"))["Write-in"] == 6 * len(WARDS)


def test_the_cure_for_two_units_of_one_name_keeps_the_rest_of_the_key():
    wards = WARDS.assign(ward=[f"W{number % 4}" for number in range(12)])
    lines = [wards.assign(party=party, votes=votes) for party, votes in (("A", YES), ("B", NO))]
    pd.concat(lines).to_csv("totals.csv", index=False)
    command = f"table totals.csv {GROUPS} --outcome party --count votes"
    error = messages(run(f"{command} --unit ward", 2))[-1]
    cure = re.search(r"name them with (.*?)\.", error)[1]
    assert as_read(run(f"{command} {cure}")) == {"A": YES.sum(), "B": NO.sum()}


def test_a_key_that_the_second_file_lacks_is_not_blamed_on_an_option():
    WARDS.to_csv("groups.csv", index=False)
    WARDS[["ward"]].assign(yes=YES, no=NO).to_csv("totals.csv", index=False)
    command = f"table groups.csv totals.csv {GROUPS} --outcome yes --outcome no"
    assert re.search("'town', by which groups.csv names its units.* with --unit", run(command, 2))
    assert as_read(run(f"{command} --unit ward")) == {"yes": YES.sum(), "no": NO.sum()}
