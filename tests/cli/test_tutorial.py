"""The commands of the two command-line tutorials run, and give what the pages say."""

import re
import runpy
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

FOLDER = Path(__file__).parents[2] / "docs/tutorials"
PEOPLE = (FOLDER / "people-and-groups.md").read_text("utf-8")
PRECINCTS = (FOLDER / "precincts.md").read_text("utf-8")
PAGES = PEOPLE + PRECINCTS
FIGURE = r"(?<![R\d])\d[\d,]*(?:\.\d+)?"  # but not in the name of a region


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGES, re.DOTALL)


def figures(text):
    return [float(figure.replace(",", "")) for figure in re.findall(FIGURE, text)]


LINES = "".join(blocks("sh")).replace("\\\n", "").splitlines()
COMMANDS = [shlex.split(line) for line in dict.fromkeys(LINES)]  # both pages start with `demo`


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
    main = [words for words in COMMANDS[1:] if not re.search(r"surveyed|old\.csv", " ".join(words))]
    assert sorted(suggested) == sorted(main)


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
        assert "{:.1%}, {:.1%} and {:.1%}".format(*truth) in PAGES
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
    assert f"The true difference is {100 * difference:.1f} points" in PEOPLE
    assert ages["difference_low"].iloc[0] < difference < ages["difference_high"].iloc[0]


def rows_below(header):
    """The cells of the table in precincts.md whose header starts so."""
    table = PRECINCTS[PRECINCTS.index(header) :].partition("\n\n")[0]
    return [line.strip("| ").split(" | ") for line in table.splitlines()[2:]]


def report_row(section, label):
    """The figures of the first row with this label in a section of the precincts' report."""
    html = Path("demo/votes.html").read_text("utf-8").partition(f"<h2>{section}")[2]
    rows = re.findall("<tr>.*?</tr>", html, re.DOTALL)
    texts = (" ".join(re.sub("<[^>]*>", " ", row).split()) for row in rows)
    return signed_figures(next(text for text in texts if text.startswith(label)))


def signed_figures(text):
    return [float(figure) for figure in re.findall(r"-?\d+(?:\.\d+)?", text)]


def test_the_tables_of_the_precincts_page_are_those_of_the_report():
    quoted = np.array([signed_figures(" ".join(row)) for row in rows_below("| `--context` |")])
    assert quoted[:, 0].tolist() == report_row("Sensitivity", "context")
    for columns, label in ((quoted[:, 1:4], "young"), (quoted[:, 4:], "young minus old")):
        np.testing.assert_allclose(columns.ravel(), report_row("Sensitivity", label), atol=0.5)
    for group, *estimates in rows_below("| Group | bagwise |"):
        reported = report_row("Other methods", f"{group} yes")
        np.testing.assert_allclose(signed_figures(" ".join(estimates)), reported, atol=0.5)


def test_each_precincts_table_has_its_published_margins():
    published = pd.read_csv("demo/precincts.csv", index_col="precinct")
    cells = pd.read_csv("demo/wards.csv")
    for margin, names in (("group", ["young", "middle", "old"]), ("outcome", ["yes", "no"])):
        sums = cells.pivot_table("count", "unit", margin, "sum").loc[published.index, names]
        np.testing.assert_allclose(sums, published[names], atol=0.01)


def test_each_picture_is_a_part_of_a_report_that_the_pages_write():
    script = runpy.run_path(FOLDER / "pictures/precincts.py")
    shown = re.findall(r"\(pictures/(.*?)\.png\)", PAGES)
    assert sorted(shown) == sorted(picture.name for picture in script["PICTURES"])
    for picture in script["PICTURES"]:
        report = Path("demo", picture.report).read_text("utf-8")
        assert re.search("<img|<section", script["excerpt"](report, picture.pattern))


def test_what_it_quotes_is_printed(printed):
    rest = " ".join(" ".join(printed[1]).split())
    for quoted in blocks("text"):
        words = re.split(FIGURE, " ".join(quoted.split()))
        found = re.search(FIGURE.join(map(re.escape, words)), rest)
        assert found, quoted
        np.testing.assert_allclose(figures(quoted), figures(found[0]), rtol=0.03, err_msg=quoted)
        rest = rest[found.end() :]
