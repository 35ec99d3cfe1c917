"""Made-up voters, the commands on their files, and what the library gives on the true values."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
from typer.testing import CliRunner

import bagwise
from bagwise.cli.app import app

N_WARDS, SIZE = 20, 15
_random = np.random.default_rng(0)
BAGS = np.arange(N_WARDS).repeat(SIZE)
PEOPLE = pd.DataFrame(
    {
        "age": 18 + 2 * BAGS + _random.integers(0, 30, len(BAGS)),
        "income": _random.integers(5_000, 300_000, len(BAGS)),
        "home": _random.choice(["own", "rent"], len(BAGS)),
    }
)
VOTED = pd.Series(_random.logistic(size=len(BAGS)) < (PEOPLE["age"] - 52) / 8)
WAY = pd.Series(np.where(VOTED, _random.choice(["early", "late"], len(BAGS)), "other"))
WARDS = pd.DataFrame(
    {
        "ward": [f"Ward {number + 1}" for number in range(N_WARDS)],
        "votes": VOTED.groupby(BAGS).sum(),
    }
)
WAYS = pd.crosstab(BAGS, WAY).rename_axis(index=None, columns=None)
ROWS = PEOPLE.assign(ward=WARDS["ward"].to_numpy()[BAGS])
SHARES = WARDS["votes"].to_numpy() / SIZE
FILES = "rows.csv --shares totals.csv"
COUNT = "--bag ward --count votes"


def run(command, status=0):
    result = CliRunner().invoke(app, shlex.split(command), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def write(rows=ROWS, totals=WARDS):
    rows.to_csv("rows.csv", index=False)
    if isinstance(totals, str):
        Path("totals.csv").write_text(totals, "utf-8")
    else:
        totals.to_csv("totals.csv", index=False)


def fit(options=COUNT, status=0, files=FILES):
    return run(f"fit {files} {options} --learner linear --out model", status)


def messages(printed):
    return re.findall("^(?:Error|Warning|Note): .*", printed, re.MULTILINE)


def predicted(options="", rows="rows.csv"):
    run(f"predict model {rows} {options} --out out.csv")
    return pd.read_csv("out.csv")


def assert_right(people=PEOPLE, shares=SHARES, bags=BAGS, kept=..., rows="rows.csv", **known):
    """The command's model is that of these true values. `shares` has an entry a bag."""
    y = shares.iloc[bags] if isinstance(shares, pd.DataFrame) else np.asarray(shares)[bags]
    given = {"X": people, "y": y, "bags": bags, **known}
    given = {name: values if kept is ... else values[kept] for name, values in given.items()}
    model = bagwise.CountLikelihood(learner="linear", scaling="standard").fit(**given)
    found = predicted(rows=rows)
    expected = model.predict_proba(people)[:, -found.shape[1] :]
    assert np.ptp(expected, axis=0).max() > 0.01
    np.testing.assert_allclose(found, expected, atol=1e-5)
    return model
