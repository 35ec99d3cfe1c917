"""`bagwise rates`, which reads the files as `fit` did."""

import csv
import re
import shlex
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import bagwise
from bagwise.cli import demo
from bagwise.cli.app import app

EVERYONE = demo.residents().groupby("district").head(20).head(400).reset_index(drop=True)
PEOPLE = EVERYONE[["district", "age", "housing"]]
YES = EVERYONE.groupby("district")["signed_up"].sum().rename("yes")
SHARES = PEOPLE["district"].map(YES / 20)
FIT = "fit people.csv --shares counts.csv --learner linear --out model"
RATES = "rates model people.csv --shares counts.csv --out out.csv"
FIGURES = ["people", "rate", "low", "high", "least", "most"]


def run(command, status=0):
    result = CliRunner().invoke(app, shlex.split(command), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return " ".join(result.output.split())


def output(outcome=1):
    table = pd.read_csv("out.csv")
    return table[table["outcome"] == outcome]


@pytest.fixture(scope="module")
def model():
    estimator = bagwise.CountLikelihood(learner="linear", random_state=0)
    return estimator.fit(PEOPLE[["age", "housing"]], SHARES, bags=PEOPLE["district"])


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    PEOPLE.to_csv("people.csv", index=False)
    YES.to_csv("counts.csv")


@pytest.fixture
def rates(model):
    bagwise.save(model, "model")
    return f"{RATES} --bag district --count yes"


def assert_certain(found, low, high):
    """The bounds of Duncan and Davis by housing, where each district's count is in a range."""
    members = pd.crosstab(PEOPLE["district"], PEOPLE["housing"])
    least = members.add(low - 20, axis=0).clip(lower=0).sum() / members.sum()
    most = members.clip(upper=high, axis=0).sum() / members.sum()
    np.testing.assert_allclose(found[["people", "least", "most"]].T, [members.sum(), least, most])
    assert (np.diff(found[["least", "low", "rate", "high", "most"]]) >= 0).all()
    assert low.sum() - 1e-3 < found["rate"] @ found["people"] < high.sum() + 1e-3


def test_the_command_gives_what_python_gives(model, rates):
    printed = run(f"{rates} --by housing --level 0.8")
    expected = bagwise.estimate_rates(
        model, PEOPLE[["age", "housing"]], SHARES, PEOPLE["district"], by="housing", level=0.8
    )
    pd.testing.assert_frame_equal(pd.read_csv("out.csv"), expected, check_dtype=False)
    assert_certain(output(), YES, YES)
    owns = output().iloc[0]
    assert "80% interval" in printed
    assert "Warning" not in printed
    assert f"owns yes {owns['people']:.0f} {owns['rate']:.1%} {owns['low']:.1%} to" in printed


def test_a_point_of_a_cut_starts_its_range(rates):
    run(f"{rates} --by age:30,65")
    age = PEOPLE["age"]
    assert {30, 65} <= set(age)
    assert output().set_index("age")["people"].to_dict() == {
        "under 30": (age < 30).sum(),
        "30 to under 65": age.between(30, 64).sum(),
        "65 and over": (age >= 65).sum(),
    }


def test_any_column_makes_groups_and_numbers_keep_their_order(rates):
    PEOPLE.assign(floor=["10", "2", "", "-1"] * 100).to_csv("people.csv", index=False)
    printed = run(f"{rates} --by floor")
    assert "(missing) yes 100" in printed
    assert "does not use 'floor'" in printed
    np.testing.assert_array_equal(output()["floor"], [-1, 2, 10, np.nan])
    assert "as in --by age:30,65" in run(f"{rates} --by age")


def test_days_make_groups_even_under_the_name_of_a_result(rates):
    days = ["2024-01-31", "2024-02-01"]
    PEOPLE.assign(outcome=pd.to_datetime(days * 200)).to_parquet("people.parquet")
    run(f"{rates} --by outcome".replace("people.csv", "people.parquet"))
    assert output().set_index("by outcome")["people"].to_dict() == dict.fromkeys(days, 200)


@pytest.mark.parametrize(("by", "expected"), [("", [YES.sum() / 400]), ("--by district", YES / 20)])
def test_whole_bags_get_their_known_share(rates, by, expected):
    assert "Warning" not in run(f"{rates} {by}")
    np.testing.assert_allclose(output()[FIGURES[1:]].T, [expected] * 5, atol=1e-9)


def test_a_cell_of_a_table_counts_as_its_people():
    PEOPLE[["district", "housing"]].to_csv("people.csv", index=False)
    run(f"{FIT} --bag district --count yes")
    run(f"{RATES} --by housing")
    expected = output()
    PEOPLE.groupby(["district", "housing"]).size().rename("n").to_csv("people.csv")
    run(f"{FIT} --bag district --count yes --weight n")
    run(f"{RATES} --by housing")
    assert_certain(output(), YES, YES)
    np.testing.assert_allclose(output()["rate"], expected["rate"], atol=0.01)


def test_a_long_file_with_a_key_of_two_columns_is_read_as_for_the_fit():
    def keyed(frame):
        ids = frame.pop("district")
        return frame.assign(county=ids.str[:2], ward="ward " + ids.str[2])

    votes = pd.DataFrame({"Ash": YES, "Elm": (20 - YES) // 2, "Oak": (21 - YES) // 2})
    long = keyed(votes.reset_index().melt("district", var_name="name", value_name="votes"))
    pd.concat([long.assign(office="Mayor"), long.assign(office="Judge", votes=1)]).to_csv(
        "counts.csv", index=False
    )
    keyed(PEOPLE.copy()).to_csv("people.csv", index=False)
    run(f"{FIT} --bag county --bag ward --count votes --outcome name --where office=Mayor")
    run(f"{RATES} --by housing")
    for name, counts in votes.items():
        assert_certain(output(name), counts, counts)


def test_suppressed_counts_widen_the_bounds(rates):
    small = YES <= 7
    assert 3 < small.sum() < 10
    YES.astype(str).mask(small, "*").to_csv("counts.csv")
    assert "--suppressed" in run(f"{rates} --by housing", 2)
    run(f"{rates} --by housing --suppressed 0-7")
    assert_certain(output(), YES.mask(small, 0), YES.mask(small, 7))


def test_a_group_whose_labels_are_all_known_gets_their_mean(rates):
    rents = PEOPLE["housing"] == "rents"
    PEOPLE.assign(said=EVERYONE["signed_up"].where(rents)).to_csv("people.csv", index=False)
    run(f"{rates} --by housing --known said")
    found = output().set_index("housing").loc["rents", FIGURES[1:]]
    np.testing.assert_allclose(found.astype(float), EVERYONE["signed_up"][rents].mean())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--by housng", "Did you mean 'housing'"),
        ("--by age:65,30", "rising order"),
        ("--by age:20,000", "commas only between them"),
        ("--by age:30 --by age:65", "all its points at once"),
        ("--by age:30-65", "as in age:30,65"),
        ("--by housing:1", "'rents', which is not a number"),
        ("--level 90", "such as 0.9"),
        ("--report people.csv", "would replace"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(rates, options, message):
    assert message in run(f"{rates} {options}", 2)
    assert not Path("out.csv").exists()


def test_users_text_stays_text(rates):
    names = ["<script>", "=1+1", '"><img src=x>', "{{ 7 * 7 }} $x^$"]
    PEOPLE.assign(**{"@<b>": names * 100}).to_csv("people.csv", index=False)
    YES.rename("<link>").to_csv("counts.csv")
    run(f"{RATES} --bag district --count <link> --by @<b> --report page.html")
    page = Path("page.html").read_text("utf-8")
    tags, texts, parser = [], [], HTMLParser()
    parser.handle_starttag = lambda tag, _: tags.append(tag)
    parser.handle_data = texts.append
    parser.feed(page)
    assert {*names, "@<b>", "<link>"} <= set(texts)
    assert not {"script", "img", "link"} & set(tags)
    dots = [float(left) for left in re.findall(r'class="rate" style="left: (.*?)%', page)]
    np.testing.assert_allclose(dots, 100 * output()["rate"], atol=0.006)
    written = {row[0] for row in csv.reader(Path("out.csv").read_text("utf-8").splitlines())}
    assert written == {"'@<b>", "'=1+1", names[0], *names[2:]}


def test_samples_of_unequal_groups_add_up_to_the_totals():
    sizes = np.where(YES.gt(YES.median()), 20_000, 200)
    counts = YES * sizes // 20
    pd.DataFrame({"yes": counts, "size": sizes}).to_csv("counts.csv")
    overall = counts.sum() / sizes.sum()
    assert overall > YES.mean() / 20 + 0.1
    run(f"{FIT} --bag district --count yes --total size")
    run(f"{RATES} --by housing")
    assert output()["people"].sum() == pytest.approx(sizes.sum())
    assert output()["rate"] @ output()["people"] == pytest.approx(counts.sum())


def test_hiding_the_lowest_third_of_the_counts_hardly_raises_the_overall_rate():
    """Putting them at their upper bound would raise it by about 5 points."""
    bags, misses = np.arange(40).repeat(25), []
    for seed in range(8):
        random = np.random.default_rng(seed)
        has_it = random.random(1_000) < random.uniform(0.05, 0.9, 40)[bags]
        people = pd.DataFrame({"district": bags, "x": random.normal(size=1_000) + has_it})
        people.to_csv("people.csv", index=False)
        counts = pd.Series(has_it, name="yes").groupby(people["district"]).sum()
        counts.astype(str).mask(counts <= 8, "≤8").to_csv("counts.csv")
        run(f"{FIT} --bag district --count yes")
        run(RATES)
        misses.append(output()["rate"].item() - has_it.mean())
    assert abs(np.mean(misses)) < 0.012


@pytest.mark.parametrize(
    ("totals", "options"),
    [
        (YES * 9, ""),
        (YES * 812.55, ""),
        ("$" + YES.astype(str), ""),
        (pd.DataFrame({"yes": YES * 9, "adults": 20}), ""),
        (pd.DataFrame({"yes": YES * 9, "adults": 20}), "--total adults"),
    ],
)
def test_totals_of_events_or_amounts_are_not_supported(totals, options):
    totals.to_csv("counts.csv")
    printed = run(f"{FIT} --bag district --count yes {options}", 2)
    assert "totals of events or amounts, are not supported" in printed
    assert "--total" not in printed


def test_a_sample_is_pointed_to_the_column_of_sizes():
    pd.DataFrame({"yes": YES * 9, "adults": 180}).to_csv("counts.csv")
    assert "with --total adults." in run(f"{FIT} --bag district --count yes", 2)
