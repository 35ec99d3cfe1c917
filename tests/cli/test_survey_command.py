"""A census, results and a poll; a survey as the rows; and bags with no total."""

import json
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from voters import messages, run

import bagwise
from bagwise.cli import demo_poll

TRUTH = demo_poll.cells()
CENSUS, RESULTS, POLL = demo_poll.tables().values()
ANSWERED = POLL[POLL["vote"] != ""].replace("other", "no").reset_index(drop=True)
FEATURES = ["age", "sex", "degree"]
SIZES = CENSUS.groupby("region")["people"].sum()
TOTALS = "--bag region --shares results.csv --count yes --learner linear --out model"
PLAIN = f"fit census.csv --weight people {TOTALS}"
ANSWERS = "--known vote --survey-weight wt"
FIT = f"{PLAIN} --survey poll.csv {ANSWERS}"
RATES = "rates model census.csv --shares results.csv --out out.csv"
FIGURES = ["people", "rate", "low", "high", "least", "most"]


@pytest.fixture(autouse=True)
def files(elsewhere):
    write()


def write(**tables):
    for name, table in ({"census": CENSUS, "results": RESULTS, "poll": ANSWERED} | tables).items():
        table.to_csv(f"{name}.csv", index=False)


def flat(command, status=0):
    return " ".join(run(command, status).split())


def rates(options, command=RATES, outcome=1):
    run(f"{command} {options}")
    table = pd.read_csv("out.csv")
    return table[table["outcome"] == outcome].reset_index(drop=True)


def true_rates(*by):
    sums = TRUTH.groupby(list(by))[["yes", "people"]].sum()
    return (sums["yes"] / sums["people"]).to_numpy()


def in_python(poll=ANSWERED, by=("region", "degree"), census=CENSUS, **asked):
    rows = pd.concat([census, poll], ignore_index=True)
    X = rows.drop(columns=["region", "people", "vote", "wt"])
    y = rows["region"].map(RESULTS.set_index("region")["yes"] / SIZES).to_numpy()
    known = {
        "bags": rows["region"],
        "sample_weight": rows["people"],
        "labels": rows["vote"].map({"yes": 1, "no": 0}),
        "survey_weight": rows["wt"],
    }
    model = bagwise.CountLikelihood(learner="linear", scaling="standard").fit(X, y, **known)
    table = bagwise.estimate_rates(model, X, y, by=rows[list(by)], **known, **asked)
    return table[table["outcome"] == 1].reset_index(drop=True)


def assert_same(found, expected, columns=FIGURES):
    np.testing.assert_allclose(found[columns], expected[columns], atol=1e-5)


BY = "--survey poll.csv --by region --by degree"


def test_three_files_give_what_python_gives_and_a_summary():
    printed = flat(f"{FIT} --report page.html")
    found = rates(BY)
    assert_same(found, in_python())
    assert np.abs(found["rate"] - true_rates("region", "degree"))[8:].mean() < 0.02
    assert (found[["least", "most"]][:8] == [0, 1]).all(axis=None)

    weights = ANSWERED["wt"]
    summary = [
        f"Kept 4 bags with no total and {SIZES[:4].sum():,} people",
        f"poll.csv gives {len(ANSWERED):,} respondents in 40 bags.",
        f"effective sample size is {weights.sum() ** 2 / (weights**2).sum():,.0f}.",
        f"{np.average(ANSWERED['vote'] == 'yes', weights=weights):.1%}; the rest are",
    ]
    for text in (printed, Path("page.html").read_text("utf-8"), flat(f"{RATES} {BY}")):
        assert [line for line in summary if line not in text] == []
    assert f"The mean share is {RESULTS['yes'].sum() / SIZES[4:].sum():.1%} where" in printed
    assert not re.search(r"Warning|bounds|\bnan\b", printed)
    for text in (printed, flat("show model"), Path("page.html").read_text("utf-8")):
        assert re.search(r"respondents\S* answers", text)
        assert "known labels" not in text
    response = re.search(r"without the outcome (0\.\d+); with it 1.00", printed)
    assert float(response[1]) == pytest.approx(demo_poll.RESPONSE_RATES[1], abs=0.06)
    assert response[0] in Path("page.html").read_text("utf-8")


def test_respondents_may_be_further_rows_and_the_weights_on_any_scale():
    write(census=pd.concat([CENSUS, ANSWERED.assign(wt=ANSWERED["wt"] * 2_900)]))
    assert not messages(run(f"{PLAIN} {ANSWERS} --all-bags"))
    assert_same(rates("--by region --by degree"), in_python())
    predict = "predict model census.csv --shares results.csv --out out.csv"
    assert "has respondents" in run(predict, 2)
    write()
    run(predict)


def test_without_weights_the_respondents_count_alike():
    assert f"size is {len(ANSWERED):,}." in run(FIT.replace("--survey-weight wt", ""))
    assert_same(rates(BY), in_python(ANSWERED.assign(wt=1)))


def test_bags_with_no_total_are_kept_only_on_request():
    assert "add --all-bags" in run(PLAIN)
    assert len(rates("--by region")) == 36
    found = rates("--by region --all-bags")
    np.testing.assert_allclose(found["rate"][4:], true_rates("region")[4:])
    assert (found["high"] - found["low"])[:4].min() > 0.05
    write(results=RESULTS[::3])
    assert "add --all-bags" in run(PLAIN, 2)
    assert not messages(run(f"{PLAIN} --all-bags --report page.html"))
    assert len(rates("--by region")) == 40
    assert "Only --method count" in run(f"{PLAIN} --all-bags --method invcal", 2)


def test_rates_asks_for_the_survey_again():
    run(FIT)
    assert "Give --survey FILE again" in run(RATES)


@pytest.mark.parametrize(
    ("column", "value", "status", "message"),
    [
        ("wt", "-1.5", 2, "line 7: column 'wt' has '-1.5', which is a negative weight"),
        ("wt", "", 2, "line 7: column 'wt' has '', which is no weight"),
        ("wt", "high", 2, "line 7: column 'wt' has 'high', which is not a number"),
        ("age", "16-17", 0, "line 7: column 'age' has '16-17', a category that census.csv lacks"),
        ("age", "", 0, "line 7: column 'age' has '', which is no value"),
    ],
)
def test_a_fault_of_a_respondent_names_the_line(column, value, status, message):
    run(FIT)
    poll = ANSWERED.astype(str)
    poll.loc[5, column] = value
    write(poll=poll)
    for command in (FIT, f"{RATES} --survey poll.csv --by age"):
        (told,) = messages(run(command, status))
        assert f"poll.csv, {message}" in told
    if not status:
        assert pd.read_csv("out.csv")["age"].unique().tolist() == list(demo_poll.AGES)


@pytest.mark.parametrize(
    ("column", "value", "why"),
    [
        ("region", "Abroad", "in no bag of the population"),
        ("region", "", "in no bag of the population"),
        ("vote", "", "with no answer in 'vote'"),
        ("wt", "0", "with a weight of 0"),
    ],
)
def test_a_respondent_who_cannot_count_is_left_out(column, value, why):
    poll = ANSWERED.astype(str)
    poll.loc[5, column] = value
    write(poll=poll)
    printed = run(FIT)
    (told,) = messages(printed)
    assert re.search(f"poll.csv, line 7 .* a respondent {why}: 1 of 1,466", told)
    assert f"Left out of the respondents: 1 {why}." in printed
    assert_same(rates(BY), in_python(ANSWERED.drop(index=5)))


def test_other_spellings_of_the_survey_are_matched_or_named():
    poll = ANSWERED.assign(
        **{name: ANSWERED[name].str.upper() for name in ("vote", "sex")},
        region=ANSWERED["region"].str.lower(),
    )
    refusals = ANSWERED[:9].assign(vote="Don't know", wt=np.nan)
    write(poll=pd.concat([poll, refusals]).rename(columns=str.title))
    cure = re.search(r"line 1468: .*which is not an outcome.* add (--missing .*)\.", run(FIT, 2))[1]
    assert shlex.split(cure) == ["--missing", "Vote=Don't know"]
    run(f"{FIT} {cure}")
    assert_same(rates(BY), in_python())


def test_answers_may_be_the_names_of_candidates():
    poll = POLL.replace({"yes": "Ash", "no": "Elm", "other": "did not vote"})
    write(poll=poll, results=RESULTS.rename(columns={"yes": "Ash"}))
    fit = FIT.replace("--count yes", "--count Ash")
    cure = re.search(r"If it means no, add (.*?)\.", run(fit, 2))[1]
    assert re.search("the rest are .*'did not vote'", flat(f"{fit} {cure}"))
    assert_same(rates(BY), in_python())


@pytest.mark.parametrize(
    ("poll", "message"),
    [
        (ANSWERED.drop(columns="sex"), "poll.csv has no column 'sex', which census.csv has"),
        (ANSWERED.drop(columns="region"), "poll.csv has no column 'region'"),
        (ANSWERED.drop(columns="wt"), "poll.csv has no column 'wt', which --survey-weight"),
        (ANSWERED.assign(sex=ANSWERED["sex"].str[0]), "line 2: column 'sex' has 'm'.*same way"),
        (ANSWERED.assign(region=ANSWERED["region"].str[1:]), "line 2 .*in no bag.*'R01'"),
        (ANSWERED.assign(sex=""), "line 2: column 'sex' .* every respondent.*--ignore sex"),
        (ANSWERED.assign(vote=""), "no answer in 'vote'.*Too few"),
    ],
)
def test_a_survey_that_does_not_fit_the_census_is_refused(poll, message):
    run(FIT)
    write(poll=poll)
    for command in (FIT, f"{RATES} --survey poll.csv"):
        assert re.search(message, messages(run(command, 2))[-1])


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (f"{PLAIN} --survey poll.csv", "add --known COL"),
        (f"{PLAIN} --survey-weight wt", "add --known COL"),
        (f"{PLAIN} {ANSWERS}", "add --survey FILE"),
        (f"fit poll.csv {TOTALS} {ANSWERS}", "Every row .* --total COL; .* --survey poll.csv"),
        (
            "fit poll.csv --bag region --shares shares.csv --share yes --known vote --weight wt "
            "--out model",
            "give --survey-weight in place of --weight",
        ),
        (f"{FIT} --report poll.csv", "would replace"),
        (f"{FIT} --method lmmcm", "Only --method count"),
    ],
)
def test_options_that_do_not_go_together(command, message):
    write(shares=RESULTS.assign(yes=RESULTS["yes"] / RESULTS["region"].map(SIZES)))
    assert re.search(message, run(command, 2))


def test_the_survey_needs_no_column_of_a_bag_and_none_that_the_model_leaves_out():
    coast = {name: "yes" if at % 3 else "no" for at, name in enumerate(SIZES.index)}
    census, poll = (table.assign(coast=table["region"].map(coast)) for table in (CENSUS, ANSWERED))
    write(census=census.assign(cell=[f"c{at}" for at in census.index]))
    (told,) = messages(run(FIT))
    assert "no column 'coast'" in told
    found = rates("--survey poll.csv --by coast --by age")
    assert_same(found, in_python(poll, ["coast", "age"], census))


def test_context_and_versus_are_those_of_python():
    run(FIT)
    options = "--survey poll.csv --by sex --by age --versus male --versus 65+ --context 2"
    expected = in_python(by=["sex", "age"], versus=("male", "65+"), context=2)
    assert_same(rates(options), expected, [*FIGURES, "difference", "difference_low"])
    assert "minus that of 'male, 65+'" in run(f"{RATES} {options}")
    assert "--versus names 'old'" in run(f"{RATES} --by age --versus old", 2)
    assert "one for each" in run(f"{RATES} --versus old", 2)
    assert "the model has one" in run(f"{RATES} --among yes", 2)


def test_several_outcomes_and_rates_among_voters():
    assert "No respondent of poll.csv has the outcome 'other'" in run(f"{FIT} --count no")
    write(poll=POLL.replace("other", "stayed home"))
    assert "'other' (which is any answer that the totals do not" in run(f"{FIT} --count no", 2)
    write(poll=POLL)
    run(f"{FIT} --count no")
    options = "--survey poll.csv --by region --among yes --among no --report page.html"
    found = rates(options, outcome="yes")
    np.testing.assert_allclose(found["rate"][4:], RESULTS.eval("yes / (yes + no)"), atol=1e-6)
    assert set(pd.read_csv("out.csv")["outcome"]) == {"yes", "no"}
    assert "of everyone" not in Path("page.html").read_text("utf-8")
    assert "--among names 'Yes'" in run(f"{RATES} --among Yes", 2)


@pytest.mark.parametrize("option", ["--weight", "--survey-weight"])
@pytest.mark.parametrize("expansion", [False, True])
def test_a_weighted_survey_as_the_rows_gives_the_rates_of_the_population(option, expansion):
    poll = ANSWERED.copy()
    if expansion:
        sampled = poll.groupby("region")["wt"].transform("sum")
        poll["wt"] = (poll["wt"] * poll["region"].map(SIZES) / sampled).round()
    poll.loc[:20, "vote"] = ""
    write(poll=poll, results=TRUTH.groupby("region")[["yes", "people"]].sum().reset_index())
    printed = run(f"fit poll.csv {TOTALS} --total people --known vote {option} wt")
    assert ("To confirm that, give --survey-weight wt" in printed) == (option == "--weight")
    command = RATES.replace("census", "poll")
    found, truth = rates("--by age", command), true_rates("age")
    assert found["people"].sum() == pytest.approx(SIZES.sum())
    assert found["rate"] @ found["people"] == pytest.approx(TRUTH["yes"].sum())
    assert (found[["least", "most"]] == [0, 1]).all(axis=None)
    assert (found["high"] - found["low"]).between(0.03, 0.15).all()
    own_means = poll.assign(yes=poll["vote"] == "yes").groupby("age")["yes"].mean()
    assert np.abs(found["rate"] - truth).mean() < np.abs(own_means - truth).mean() / 2


def test_a_category_is_set_against_its_first_level():
    """The demo's log-odds of yes against the rest, from the true cells."""
    printed = flat(f"{FIT} --report page.html")
    pattern = r"degree = no degree, against degree (\S+) \((\S+)\)"
    contrast, error = map(float, re.search(pattern, printed).groups())
    odds = true_rates("age", "degree") / (1 - true_rates("age", "degree"))
    assert contrast == pytest.approx(np.log(odds[1::2] / odds[::2]).mean(), abs=0.2)
    assert 0.05 < error < 0.15
    assert "degree = degree" not in printed
    assert "degree = no degree, against degree" in Path("page.html").read_text("utf-8")
    shown = json.loads(run("show model --json"))
    assert (len(shown["coefficients"]), len(shown["contrasts"])) == (7, 4)
