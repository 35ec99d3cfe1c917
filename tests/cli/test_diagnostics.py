"""The diagnostics in the report of `bagwise table`."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from typer.testing import CliRunner

from bagwise import estimate_table
from bagwise.cli import diagnostic_charts
from bagwise.cli.app import app
from bagwise.cli.rate_table import NO_CONTEXT

pytestmark = pytest.mark.usefixtures("elsewhere")

# Exactly 80% of the owners and 30% of the renters vote, and half of those owners vote yes.
OWNERS, RENTERS = np.array([950, 900, 700, 500, 400, 200]), np.array([50, 100, 300, 500, 600, 800])
UNITS = pd.DataFrame({"owners": OWNERS, "renters": RENTERS}).eval("""
    yes = (4 * owners + renters) // 10
    no = (4 * owners + 2 * renters) // 10
    voted = yes + no
    home = 1000 - voted
""")
GROUPS, TURNOUT = ["owners", "renters"], ["voted", "home"]


@pytest.fixture
def drawn(monkeypatch):
    """The axes of the charts, by their labels."""
    axes = {}

    def keep(figure):
        (axis,) = figure.axes
        axes.setdefault(axis.get_ylabel(), []).append(axis)
        return "data:,"

    monkeypatch.setattr(diagnostic_charts, "data_uri", keep)
    return axes


def run(options="--report page.html", units=UNITS, groups=GROUPS, outcomes=TURNOUT, status=0):
    units[groups + outcomes].rename("Ward {}".format).to_csv("units.csv", index_label="ward")
    named = [f"--group={name}" for name in groups] + [f"--outcome={name}" for name in outcomes]
    command = ["table", "units.csv", "--out", "out.csv", *named, *options.split()]
    result = CliRunner().invoke(app, command, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return " ".join(result.output.split())


def page():
    return " ".join(re.sub("<[^>]*>", " ", Path("page.html").read_text("utf-8")).split())


def test_two_groups_get_every_part_of_the_diagnostics(drawn):
    run("--report page.html --versus renters --context 1.5")
    found = pd.read_csv("out.csv").iloc[::2]

    for axis, members, rate in zip(
        drawn["The outcome's share"], (OWNERS, RENTERS), found["rate"], strict=True
    ):
        dots = sorted(axis.collections[0].get_offsets().tolist())
        assert_allclose(dots, sorted(zip(members / 1000, UNITS["voted"] / 1000, strict=True)))
        assert_allclose(axis.lines[1].get_ydata(), rate)

    (tomography,) = drawn["The second group's rate"]
    lines = np.array(tomography.collections[0].get_segments())
    (x, y), (across, rise) = lines[:, 0].T, (lines[:, 1] - lines[:, 0]).T
    assert_allclose(y + (0.8 - x) * rise / across, [0.3] * 6)  # all meet at the true rates
    assert_allclose(sorted(-rise / across), sorted(OWNERS / RENTERS))

    # Goodman's is exact. By hand, the neighbourhood model has 2,421 of 3,650 owners voting; and
    # 1,525 of the 2,000 people in the two wards of 90% owners voted.
    assert re.search(r"owners voted [^a-z]*(to [\d.]+% )?80.0% 66.3% 76.2% owners", page())

    contexts = [0, 0.5, 1, 1.5, 2, 3]
    asked = {"groups": UNITS[GROUPS], "outcomes": UNITS[TURNOUT], "versus": "renters"}
    ends = pd.DataFrame([estimate_table(**asked, context=context).iloc[0] for context in (0, 3)])
    (difference,), (owners, renters) = drawn["Difference (percentage points)"], drawn["Rate"]
    for axis, name in ((owners, "rate"), (difference, "difference")):
        assert_allclose(axis.lines[0].get_xdata(), contexts)
        expected = [ends[name].iloc[0], found[name].iloc[0], ends[name].iloc[1]]
        assert_allclose(axis.lines[0].get_ydata()[[0, 3, 5]], expected)
    assert owners.get_ylim() == renters.get_ylim()
    assert "owners minus renters" in page()


def test_the_units_and_the_other_methods_are_among_the_same_people_as_the_rates(drawn):
    run("--report page.html --among yes --among no", outcomes=["yes", "no", "home"])
    shares = drawn["The outcome's share"][0].collections[0].get_offsets()[:, 1]
    assert_allclose(sorted(shares), sorted(UNITS["yes"] / UNITS["voted"]))
    assert re.search(r"renters yes [\d.]+% ([\d.]+% to [\d.]+% )?33.3% ", page())  # Goodman's
    assert "The second group's rate" not in drawn


def test_a_rare_outcome_gets_axes_of_its_own_size(drawn):
    units = (UNITS * 1000).assign(voted=UNITS["voted"], home=10**6 - UNITS["voted"])
    run(units=units)
    for label in ("The outcome's share", "The second group's rate", "Rate"):
        assert 0.0008 < drawn[label][0].get_ylim()[1] < 0.003


@pytest.mark.parametrize(
    ("units", "options"),
    [
        pytest.param(UNITS[:1], "", id="one_unit"),
        pytest.param(UNITS.assign(owners=1000, renters=0), "--versus renters", id="empty_group"),
        pytest.param(UNITS.assign(voted=0, home=1000), "--among voted", id="among_nobody"),
    ],
)
def test_the_extremes_get_a_report(units, options):
    run(f"--report page.html {options}", units)
    assert "Other methods" in page()
    assert not re.search(r"\bnan\b", page())


def test_a_group_that_dominates_no_unit_is_named_on_the_terminal_and_the_page(drawn):
    statement = "The totals say little about 'renters' (at most 30% of a unit)."
    assert statement in run(units=UNITS[:3])
    assert statement in page().replace("&#39;", "'")
    assert "say little" not in run("")


def test_a_wide_interval_is_named():
    assert "'owners', whose intervals are over 30 percentage points wide" in run(
        "", UNITS[4:5].assign(owners=600, renters=400, voted=500, home=500)
    )


def test_only_no_context_gets_its_caution():
    assert NO_CONTEXT in run("--context 0")
    assert NO_CONTEXT not in run("--context 0.1")


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--among owners", "--among names 'owners', but the outcomes are 'voted', 'home'."),
        ("--versus voted", "--versus names 'voted', but the groups are 'owners', 'renters'."),
    ],
)
def test_an_unknown_name_is_refused_and_nothing_is_written(option, message):
    assert message in run(f"--report page.html {option}", status=2)
    assert [path.name for path in Path().iterdir()] == ["units.csv"]
