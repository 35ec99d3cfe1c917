"""The options of `fit` and `predict`, against the library on the true values."""

import io
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from sklearn.metrics import roc_auc_score
from typer.testing import CliRunner
from voters import (
    BAGS,
    COUNT,
    FILES,
    N_WARDS,
    PEOPLE,
    ROWS,
    SHARES,
    SIZE,
    VOTED,
    WARDS,
    WAY,
    WAYS,
    assert_right,
    fit,
    messages,
    predicted,
    run,
    write,
)

import bagwise
from bagwise.cli.app import app

pytestmark = pytest.mark.usefixtures("elsewhere")
GIVEN = "--shares totals.csv"
WIDE = WARDS[["ward"]].join(WAYS[["early", "late"]])
LONG = WIDE.melt("ward", var_name="way", value_name="votes").query("votes > 0 or way == 'early'")
IS_KNOWN = PEOPLE.index % 3 == 0


def given_share(options=GIVEN):
    return predicted(options).filter(like="given_share")


def shown():
    return json.loads(run("show model --json"))


@pytest.mark.parametrize(
    ("totals", "options"),
    [
        (WIDE, "--count early --count late"),
        (WARDS.join(WAYS / SIZE), "--share early --share late"),
        (WARDS.join(100 * WAYS / SIZE), "--share early --share late --share other"),
        (LONG, "--count votes --outcome way"),
        (pd.concat([LONG, WARDS.assign(way="Total")]), "--count votes --outcome way"),
        (
            pd.concat([LONG.assign(year=2020), LONG.assign(year=2024, votes=1)]),
            "--count votes --outcome way --where year=2020",
        ),
        (
            pd.concat([LONG.assign(box=n, votes=(LONG["votes"] + n) // 2) for n in (0, 1)]),
            "--count votes --outcome way --sum-over box",
        ),
    ],
)
def test_several_outcomes(totals, options):
    write(totals=totals)
    fit(f"--bag ward {options}")
    assert_right(shares=WAYS / SIZE)
    given = given_share()
    assert list(given) == [f"probability_given_share_{way}" for way in WAYS]
    np.testing.assert_allclose(given.groupby(BAGS).sum(), WAYS, atol=1e-3)


def test_predict_takes_the_options_again_for_another_file():
    write(totals=WIDE)
    fit("--bag ward --count early --count late")
    write(totals=LONG[::-1].rename(columns={"ward": "place"}))
    assert "no column 'early'" in run(f"predict model rows.csv {GIVEN} --out out.csv", 2)
    given = given_share(f"{GIVEN} --count votes --outcome way --shares-bag place")
    np.testing.assert_allclose(given.groupby(BAGS).sum(), WAYS, atol=1e-3)


def test_predict_remembers_the_options_until_one_is_emptied():
    ours = WARDS.assign(office="Mayor", size=2 * SIZE, votes=["*", *WARDS["votes"][1:]])
    write(totals=pd.concat([ours, ours.assign(office="Clerk", votes=0)]).add_prefix("x"))
    fit(
        "--bag ward --shares-bag xward --count xvotes --total xsize --where xoffice=Mayor "
        "--suppressed 7"
    )
    assert given_share().isna().all(axis=None)  # the rows are a sample
    counts = given_share(f"{GIVEN} --total ''").groupby(BAGS).sum().iloc[:, 0]
    np.testing.assert_allclose(counts, [7, *WARDS["votes"][1:]], atol=1e-4)


def test_the_parts_of_a_key_stay_apart():
    parts = {"a": np.repeat([1, 11], 10), "b": np.tile([1, 11, *range(2, 10)], 2)}
    rows = PEOPLE.assign(**{name: part[BAGS] for name, part in parts.items()})
    write(rows, WARDS.assign(A=parts["a"], B=[f"{b:03}" for b in parts["b"]]).add_prefix("their "))
    fit("--bag a --bag b --shares-bag 'their A' --shares-bag 'their B' --count 'their votes'")
    assert_right()
    np.testing.assert_allclose(given_share().groupby(BAGS).mean().iloc[:, 0], SHARES, atol=1e-6)


def test_a_weight_is_the_row_repeated():
    weights = 1 + PEOPLE.index % 3
    votes = (VOTED * weights).groupby(BAGS).sum()
    write(ROWS.assign(n=weights), WARDS.assign(votes=votes))
    assert f"stand for {2 * len(ROWS)} people" in fit(f"{COUNT} --weight n")
    np.testing.assert_allclose(
        (given_share().iloc[:, 0] * weights).groupby(BAGS).sum(), votes, atol=1e-4
    )
    again = PEOPLE.index.repeat(weights)
    PEOPLE.loc[again].to_csv("people.csv", index=False)
    assert_right(PEOPLE.loc[again], votes / (2 * SIZE), BAGS[again], rows="people.csv")


def test_known_labels_are_used_and_judge_the_model():
    write(ROWS.assign(said=VOTED.map({True: "Yes", False: "no"}).where(IS_KNOWN)))
    assert re.search(r"known labels have an AUC of.*\s.*predicts", fit(f"{COUNT} --known said"))
    model = assert_right(labels=VOTED.astype(float).where(IS_KNOWN))
    auc = roc_auc_score(VOTED[IS_KNOWN], model.held_out_scores_[IS_KNOWN])
    assert shown()["quality"]["label_auc"] == pytest.approx(auc, abs=0.005)
    np.testing.assert_allclose(given_share()[IS_KNOWN].iloc[:, 0], VOTED[IS_KNOWN], atol=1e-9)
    write()
    assert given_share().groupby(BAGS).mean().iloc[:, 0].tolist() == pytest.approx(SHARES, abs=1e-6)


def test_known_labels_of_several_outcomes():
    write(ROWS.assign(said=WAY.str.upper().where(IS_KNOWN)), WIDE)
    fit("--bag ward --count early --count late --known said")
    assert_right(shares=WAYS / SIZE, labels=WAY.where(IS_KNOWN))


@pytest.mark.parametrize("sampled", [False, True])
def test_suppressing_the_lowest_quarter_keeps_the_overall_rate(sampled):
    random, size = np.random.default_rng(0), 60
    x = random.normal(0, 0.5, (80, 1)) + random.normal(size=(80, size))
    counts = (random.random(x.shape) < expit(x - 2 + random.normal(0, 0.4, (80, 1)))).sum(axis=1)
    x, limit = x[:, : 10 if sampled else size], int(np.quantile(counts, 0.25))
    rows = pd.DataFrame({"ward": np.arange(80).repeat(x.shape[1]), "x": x.ravel().round(4)})
    rates = []
    for hidden in ("{}", "*", ""):
        cells = [hidden.format(count) if count <= limit else count for count in counts]
        write(rows, pd.DataFrame({"ward": range(80), "votes": cells, "size": size}))
        fit(f"{COUNT} --total size" + f" --suppressed 0-{limit}" * (hidden == "*"))
        rates.append(predicted()["probability"].mean())
    whole, bounded, dropped = rates
    assert bounded == pytest.approx(whole, rel=0.05)
    assert dropped > 1.05 * whole


def test_probabilities_given_bounds_stay_within_them():
    write(totals=WARDS.assign(votes=["*", "10-12", *WARDS["votes"][2:]]))
    assert "2 bags the share is known only within bounds" in " ".join(
        fit(f"{COUNT} --suppressed 8-9").split()
    )
    first, second, *rest = given_share().groupby(BAGS).sum().iloc[:, 0].round(4)
    assert (8 <= first <= 9, 10 <= second <= 12, rest) == (True, True, [*WARDS["votes"][2:]])


def test_codes_and_their_types_stay_with_the_model():
    kinds = PEOPLE["age"] // 20
    write(ROWS.assign(kind=kinds, home=ROWS["home"].where(PEOPLE.index % 7 > 0, "Refused")))
    fit(f"{COUNT} --category kind --missing refused")
    assert_right(
        PEOPLE.assign(kind=kinds.astype(str), home=PEOPLE["home"][PEOPLE.index % 7 > 0]),
    )
    printed = run("predict model rows.csv --number kind --out out.csv", 2)
    assert "Fit again with --number kind" in printed


def test_thousands_of_categories_are_all_told_apart():
    random = np.random.default_rng(0)
    codes = np.arange(2_000).repeat(3)
    effects = random.choice([-3, 3], 2_000)[codes]
    bags = random.permutation(len(codes)) // 3
    votes = np.bincount(bags, random.logistic(size=len(codes)) < effects)
    write(
        pd.DataFrame({"ward": bags, "site": [f"s{code}" for code in codes]}),
        pd.DataFrame({"ward": range(len(votes)), "votes": votes}),
    )
    printed = fit()
    assert ("category, 2,000 values" in printed, messages(printed)) == (True, [])
    assert roc_auc_score(effects > 0, predicted()["probability"]) > 0.8


def test_the_linear_learner_prints_log_odds_per_unit():
    write()
    slope = float(re.search(r"\n  age +([-+][\d.]+) +\(", fit())[1])
    before = predicted()
    write(ROWS.assign(age=ROWS["age"] + 1))
    np.testing.assert_allclose(logit(predicted()) - logit(before), slope, rtol=2e-3)


@pytest.mark.parametrize("learner", ["kernel", "boost"])
def test_the_other_learners(learner):
    write()
    run(f"fit {FILES} {COUNT} --learner {learner} --out model")
    assert bagwise.load("model").learner == learner
    assert roc_auc_score(VOTED, predicted()["probability"]) > 0.75


def test_a_model_that_is_worse_than_a_constant_gets_no_auc():
    write(ROWS[["ward", "home"]], WARDS.assign(votes=np.resize([3, 5], N_WARDS)))
    printed = run(f"fit {FILES} {COUNT} --method invcal --out model")
    quality = shown()["quality"]
    assert quality["share_error"] > quality["constant_share_error"]
    assert ("more than that of a constant prediction" in printed, quality["auc"]) == (True, None)


def test_an_option_given_twice_keeps_the_last_with_a_warning():
    write(totals=WARDS.assign(wrong=99, size=SIZE))
    (warning,) = messages(fit(f"{COUNT} --total wrong --total size"))
    assert "--total takes one value" in warning
    assert_right()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--weight home", "line 2.*--weight needs the number of people"),
        ("--known home", "line 2.*which is not an outcome"),
        ("--known all", "bag 'Ward 1' has 15 people labelled 1"),
        ("--where ward", "--where COL=VALUE"),
        ("--where ward=North", "no line has 'North'"),
        ("--suppressed 9-1", "must be a range of counts"),
        ("--count again", "in all for 'votes', 'again', above its 15 rows"),
        ("--share again", "one of --share COL, --count COL"),
        ("--shares-bag ward --shares-bag again", "once for each --bag"),
        ("--weight age --method invcal", "Only --method count takes --weight"),
    ],
)
def test_options_that_cannot_be_followed(options, message):
    write(ROWS.assign(all=1), WARDS.assign(again=WARDS["votes"]))
    assert re.fullmatch(f"Error: .*{message}.*\n", run(f"fit {FILES} {COUNT} {options} --out m", 2))
    assert not Path("m").exists()


def test_standard_output_holds_only_the_table():
    write()
    fit()
    result = CliRunner().invoke(app, ["predict", "model", "rows.csv", "--out", "-"])
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(result.stdout)), predicted())
    assert result.stderr.startswith("Wrote 300 rows")


def test_the_model_outlives_a_report_that_is_stopped(monkeypatch):
    def stopped(*_):
        raise KeyboardInterrupt

    write()
    monkeypatch.setattr("bagwise.cli.report.page", stopped)
    fit(f"{COUNT} --report report.html", 130)
    assert_right()


@pytest.mark.parametrize(
    "command", ["table --group a --outcome b rows.csv", "rates model rows.csv"]
)
def test_a_second_value_without_its_option_is_explained(command):
    write()
    printed = run(f"{command} --out out.csv --among dem 'no vote'", status=2)
    assert messages(printed)[0].endswith("write --among dem --among 'no vote'.")
    assert printed.count("is read as a file") == 1
