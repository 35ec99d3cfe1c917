"""The tutorial's commands run, and give what it says."""

import re
import shlex
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from typer.testing import CliRunner

from bagwise.cli import demo, demo_poll
from bagwise.cli.app import app

PAGE = (Path(__file__).parents[2] / "docs/tutorials/people-and-groups.md").read_text("utf-8")
FIGURE = r"(?<![R\d])\d[\d,]*(?:\.\d+)?"  # but not in the name of a region


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


COMMANDS = [shlex.split(line) for line in "".join(blocks("sh")).replace("\\\n", "").splitlines()]


@pytest.fixture(scope="module")
def printed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tutorial")
    with chdir(folder):
        results = [CliRunner().invoke(app, words[1:], catch_exceptions=False) for words in COMMANDS]
    assert not [result.output for result in results if result.exit_code]
    return folder, [result.stdout for result in results]


@pytest.fixture(autouse=True)
def in_its_folder(printed, monkeypatch):
    monkeypatch.chdir(printed[0])


def test_the_demo_suggests_the_tutorials_commands(printed):
    lines = printed[1][0].splitlines()
    suggested = [shlex.split(line) for line in lines if line.startswith("bagwise ")]
    assert sorted(suggested) == sorted(
        words for words in COMMANDS[1:] if "surveyed" not in words[2]
    )


def test_it_learns_who():
    people, result = demo.residents(), pd.read_csv("demo/out.csv")
    assert result["id"].tolist() == people["id"].tolist()
    assert roc_auc_score(people["signed_up"], result["probability"]) > 0.75
    misses = result["probability_given_share"] - people["signed_up"]
    np.testing.assert_allclose(misses.groupby(people["district"]).mean(), 0, atol=1e-6)
    scope = {}
    exec(blocks("python")[0], scope)
    np.testing.assert_allclose(scope["probabilities"], result["probability"], atol=1e-6)


def test_the_intervals_are_within_half_a_point_of_the_stated_truth_and_labels_narrow_them():
    signed_up = demo.residents().groupby("housing")["signed_up"].mean().to_numpy()
    cells = demo.ballots().sum(axis=0)
    plain, surveyed, votes = (
        pd.read_csv(f"demo/{name}.csv").query("outcome in [1, 'yes']")
        for name in ("rates", "surveyed_rates", "votes")
    )
    for found, truth in ((plain, signed_up), (votes, cells[:, 0] / cells.sum(axis=1))):
        assert "{:.1%}, {:.1%} and {:.1%}".format(*truth) in PAGE
        assert ((found["low"] - 0.005 < truth) & (truth < found["high"] + 0.005)).all()
    assert (surveyed["high"] - surveyed["low"] < plain["high"] - plain["low"]).all()
    assert (surveyed["rate"] - signed_up).abs().mean() < (plain["rate"] - signed_up).abs().mean()


def test_the_poll_and_the_results_give_each_regions_groups():
    def support(*by):
        votes = demo_poll.cells().groupby(list(by))[["yes", "no"]].sum()
        return (votes["yes"] / votes.sum(axis=1)).to_numpy()

    regions, ages = (
        pd.read_csv(f"demo/{name}.csv").query("outcome == 'yes'") for name in ("regions", "ages")
    )
    truth = support("region", "degree")
    assert ((regions["low"] < truth) & (truth < regions["high"])).mean() > 0.85
    assert (regions["rate"] - truth)[8:].abs().mean() < 0.025
    widths = regions["high"] - regions["low"]
    assert widths[6:8].min() > widths[8:10].max()
    difference = support("age")[0] - support("age")[2]
    assert f"The true difference is {100 * difference:.1f} points" in PAGE
    assert ages["difference_low"].iloc[0] < difference < ages["difference_high"].iloc[0]


def test_what_it_quotes_is_printed(printed):
    def figures(text):
        return [float(figure.replace(",", "")) for figure in re.findall(FIGURE, text)]

    rest = " ".join(" ".join(printed[1]).split())
    for quoted in blocks("text"):
        words = re.split(FIGURE, " ".join(quoted.split()))
        found = re.search(FIGURE.join(map(re.escape, words)), rest)
        assert found, quoted
        np.testing.assert_allclose(figures(quoted), figures(found[0]), rtol=0.03, err_msg=quoted)
        rest = rest[found.end() :]
