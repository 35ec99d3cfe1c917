"""One true table, published in many forms, is read alike for `fit` and for `table`."""

import re
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from bagwise.io.errors import InputError, InputNote, InputWarning
from bagwise.io.roles import Roles
from bagwise.io.training import read_training
from bagwise.io.units import Request, read_units
from bagwise.io.values.reader import Conventions

pytestmark = pytest.mark.usefixtures("elsewhere")
GROUPS, OUTCOMES = ["young", "old"], ["red", "green", "blue"]
FIGURES = ["n", *GROUPS, *OUTCOMES]
NAMES = ["Total", "Subtotal", "Totale", "Yhteensä", "All precincts", "{} in all", "{}", ""]


def true_table(random, sizes):
    young = random.binomial(sizes, random.uniform(0.1, 0.9, len(sizes)))
    votes = np.array([random.multinomial(n, random.dirichlet([3, 3, 3])) for n in sizes])
    table = pd.DataFrame(np.column_stack([sizes, young, sizes - young, votes]), columns=FIGURES)
    return table.assign(ward=[f"W{at}" for at in table.index])[["ward", *FIGURES]]


def with_subtotals(table, random):
    """Above, below or after their parts, under any name, and perhaps with a total of all."""
    place, name = random.choice(["none", "above", "below", "after"]), random.choice(NAMES)
    lines, after = [], []
    for county, own in table.groupby("county"):
        total = pd.DataFrame(
            [{**own[FIGURES].sum(), "county": county, "ward": name.format(county)}]
        )
        lines += {"above": [total, own], "below": [own, total]}.get(place, [own])
        after += [total] if place == "after" else []
    whole = pd.DataFrame([{**table[FIGURES].sum(), "county": "", "ward": "State"}])
    lines = [[*lines, *after], [whole, *lines, *after], [*lines, *after, whole]][random.integers(3)]
    return pd.concat(lines)[table.columns]


def in_parts(table, random, *, repeats):
    """Two ways of voting, with their own people or the unit's, and perhaps their sum."""
    early = table.assign(mode="early", **table[[*GROUPS, *OUTCOMES[:2]]] // 2)
    early["n"] = early[GROUPS].sum(axis=1)
    early["blue"] = (early["n"] - early["red"] - early["green"]).clip(0, table["blue"])
    early["n"] = early[OUTCOMES].sum(axis=1)
    early["old"] = early["n"] - early["young"]
    late = table.assign(mode="late", **(table[FIGURES] - early[FIGURES]))
    sums = [table.assign(mode=random.choice(NAMES[:5]))][: random.integers(2)]
    if repeats:
        early, late = (part.assign(**table[["n", *GROUPS]]) for part in (early, late))
    return pd.concat([early, late, *sums]).sort_index(kind="stable")


def read(files, groups=GROUPS, outcomes=OUTCOMES, roles=None, **options):
    """The groups, the outcomes, and the warnings."""
    request = Request(groups, outcomes, roles or Roles(), **options)
    with warnings.catch_warnings(record=True, action="always") as warned:
        found = read_units(list(map(Path, files)), request, Conventions()).arguments
    told = [str(one.message) for one in warned if one.category is not InputNote]
    return found["groups"], found["outcomes"], told


def saved(table, name="units.csv"):
    table.to_csv(name, index=False)
    return [name]


@pytest.mark.parametrize("seed", range(150))
def test_every_form_gives_the_true_totals(seed):
    random = np.random.default_rng(seed)
    counties = np.repeat([*"ABCDE"], random.integers(3, 7, 5))
    truth = true_table(random, random.integers(200, 2_000, len(counties)))
    truth.insert(0, "county", counties)
    is_long, is_percent, is_apart, has_parts, has_key = random.random(5) < 0.5
    table = with_subtotals(truth, random).reset_index(drop=True)
    if has_parts:
        table = in_parts(table, random, repeats=seed % 2)
    if is_percent:
        table[OUTCOMES] = (100 * table[OUTCOMES].div(table["n"], axis=0)).round(1)
    if not has_key:
        table = table.drop(columns="county")
    key = tuple(name for name in ("county", "ward") if name in table)
    votes = table.drop(columns=GROUPS) if is_apart else table
    if is_long:
        others = [name for name in votes if name not in OUTCOMES]
        votes = votes.melt(others, var_name="party", value_name="votes")
    files = saved(table.drop(columns=OUTCOMES), "groups.csv") if is_apart else []
    files += saved(votes)
    shared = {"total": "n", "sum_over": ("mode",) if has_parts else ()}
    tolerance = 2e-3 if is_percent else 1e-9
    expected = truth[OUTCOMES].div(truth["n"], axis=0)

    saved(truth.loc[truth.index.repeat(2), list(key)].assign(x=range(2 * len(truth))), "rows.csv")
    values = {"share" if is_percent else "count": ("votes",) if is_long else tuple(OUTCOMES)}
    roles = Roles(key, outcome="party" if is_long else None, **values, **shared)
    with warnings.catch_warnings(action="ignore"):
        data = read_training(Path("rows.csv"), Path("units.csv"), roles)
    np.testing.assert_allclose(data.shares[::2], expected, atol=tolerance)
    np.testing.assert_allclose(data.totals[::2], truth["n"])

    roles = Roles(key if random.integers(2) else (), **shared)
    options = {"outcomes": ["party"] if is_long else OUTCOMES, "roles": roles}
    if is_percent and has_parts and seed % 2:  # a part's shares of its unit are no whole
        with pytest.raises(InputError, match=r"--outcomes-in percent|two different values"):
            read(files, **options)
        options["outcomes_in"] = "percent"
    if not has_key and table["ward"].nunique() < table.index.nunique() and (is_long or has_parts):
        with pytest.raises(InputError, match="two different values"):  # subtotals of one name
            read(files, **options)
        return
    groups, outcomes, _ = read(files, **options)
    np.testing.assert_allclose(groups, truth[GROUPS])
    np.testing.assert_allclose(
        outcomes.div(truth["n"].to_numpy(), axis=0), expected, atol=tolerance
    )


def has_true_sum(table):
    rows = table[FIGURES].to_numpy()
    edges = np.vstack([0 * rows[0], rows.cumsum(axis=0)])
    runs = [edges[j] - edges[i] for i in range(len(rows)) for j in range(i + 3, len(edges))]
    return any((row == sums).all() for row in rows for sums in [*runs, edges[-1] - row])


@pytest.mark.parametrize("seed", range(200))
def test_a_clean_table_loses_no_line_and_gets_no_warning(seed):
    random = np.random.default_rng(seed)
    n_units = random.choice([3, 4, 5, 8, 12, 40])
    sizes = [
        random.choice([50, 100, 100, 200, 300, 400], n_units),
        random.integers(5, 200, n_units),
        random.lognormal(7, 1.5, n_units).astype(int) + 10,
    ][seed % 3]
    truth = true_table(random, sizes)
    table, outcomes = truth.copy(), OUTCOMES
    if seed % 2:
        outcomes = [f"pct_{name}" for name in OUTCOMES]
        table[outcomes] = (100 * truth[OUTCOMES].div(sizes, axis=0)).round(seed % 4 // 2)
    groups, _, told = read(saved(table), outcomes=outcomes, roles=Roles(total="n"))
    assert has_true_sum(truth) or (len(groups), told) == (n_units, [])


def test_chance_sums_among_many_tiny_units_stay():
    random = np.random.default_rng(0)
    truth = true_table(random, random.geometric(0.15, 3_000))
    assert has_true_sum(truth[:150]) or has_true_sum(truth[150:400])
    groups, _, told = read(saved(truth))
    assert (len(groups), told) == (3_000, [])


def test_a_near_sum_among_many_lines_is_chance():
    random = np.random.default_rng(0)
    truth = true_table(random, random.integers(2_000, 9_000, 2_000))
    truth.loc[700, FIGURES] = truth[FIGURES][:3].sum() + np.array([9, 9, 0, 0, 9, 0])
    groups, _, told = read(saved(truth))
    assert (len(groups), told) == (2_000, [])


TRUTH = true_table(np.random.default_rng(1), np.random.default_rng(2).integers(300, 900, 12))


def test_a_count_is_no_part_of_a_name():
    table = TRUTH.assign(ward=np.repeat(["North", "South"], 6))
    assert set(read(saved(table))[0].index) == {"North", "South"}


@pytest.mark.parametrize("name", ["Total", "Average"])
def test_a_last_unit_may_have_any_name(name):
    groups, _, (warning,) = read(saved(TRUTH.replace("W11", name)))
    np.testing.assert_array_equal(groups, TRUTH[GROUPS])
    assert f"--where 'ward!={name}'" in warning


def test_rescale_keeps_the_groups_shares():
    files = saved(TRUTH.assign(young=3 * TRUTH["young"], old=3 * TRUTH["old"]))
    with pytest.raises(InputError, match="add --rescale"):
        read(files, roles=Roles(total="n"))
    for roles in (Roles(total="n"), Roles()):
        np.testing.assert_allclose(read(files, roles=roles, rescale=True)[0], TRUTH[GROUPS])
    with pytest.raises(InputError, match="name all of its groups"):
        read(files, ["young"], rescale=True)


def test_two_files_with_their_own_totals():
    before = TRUTH.assign(n=2 * TRUTH["n"], young=2 * TRUTH["young"])[["ward", "n", "young"]]
    files = [*saved(before[::-1], "before.csv"), *saved(TRUTH[1:].drop(columns=GROUPS))]
    with pytest.raises(InputError, match="--rescale"):
        read(files, ["young"], roles=Roles(total="n"))
    groups, _, (warning,) = read(files, ["young"], roles=Roles(total="n"), rescale=True)
    np.testing.assert_allclose(groups, TRUTH[GROUPS][:0:-1])
    assert "('W0'): it is not in units.csv" in warning


def test_groups_that_each_part_repeats_are_taken_once():
    early = TRUTH.assign(mode="early", **TRUTH[OUTCOMES] // 3)
    late = TRUTH.assign(mode="late", **(TRUTH[OUTCOMES] - early[OUTCOMES]))
    groups, outcomes, told = read(saved(pd.concat([early, late])), roles=Roles(sum_over="mode"))
    np.testing.assert_array_equal(np.hstack([groups, outcomes]), TRUTH[FIGURES[1:]])
    assert not told


def test_a_line_of_totals_below_its_parts_is_refused():
    table = pd.concat([TRUTH.assign(mode="mail"), TRUTH.assign(mode="Total")], ignore_index=True)
    table.loc[2, FIGURES] *= 2
    with pytest.raises(InputError, match=r"'W2'.*below the sum.*--where mode=Total"):
        read(saved(table), roles=Roles(sum_over="mode", total="n", total_is="part"))


def by_mode(table):
    """Each line repeats its unit's size and groups."""
    early = table.assign(mode="early", **table[OUTCOMES] // 3)
    return pd.concat([early, table.assign(mode="late", **(table[OUTCOMES] - early[OUTCOMES]))])


@pytest.mark.parametrize("outcomes", [OUTCOMES, OUTCOMES[:2]])
@pytest.mark.parametrize("sums", [[], [TRUTH.assign(mode="Summa")]])
def test_groups_that_fill_a_repeated_total_are_taken_once(sums, outcomes):
    files = saved(pd.concat([by_mode(TRUTH), *sums]))
    groups, found, told = read(files, outcomes=outcomes, roles=Roles(total="n", sum_over="mode"))
    np.testing.assert_array_equal(np.hstack([groups, found]), TRUTH[FIGURES[1:]])
    assert not told


@pytest.mark.parametrize("nobody", [0, ""])
def test_postal_lines_may_have_empty_people(nobody):
    towns = TRUTH.assign(town=np.repeat([*"ABCD"], 3))
    postal = towns[::3].assign(ward="Post", red=40, green=0, n=nobody, young=nobody, old=nobody)
    files, outcomes = saved(pd.concat([towns, postal])), OUTCOMES[:2]
    with (
        pytest.raises((InputError, InputWarning), match="with --unit town --sum-over ward"),
        warnings.catch_warnings(action="error"),
    ):
        read_units([Path(*files)], Request(GROUPS, outcomes, Roles(total="n")), Conventions())
    roles = Roles("town", total="n", sum_over="ward")
    groups, found, told = read(files, outcomes=outcomes, roles=roles)
    expected = towns.groupby("town")[FIGURES].sum()
    np.testing.assert_array_equal(groups, expected[GROUPS])
    assert (found["red"].tolist(), told) == ((expected["red"] + 40).tolist(), [])


def test_a_total_with_votes_that_no_line_has_gets_a_warning():
    total = TRUTH[FIGURES].sum()
    total["red"] += 400
    files = saved(pd.concat([TRUTH, pd.DataFrame([{**total, "ward": "Land"}])]))
    _, _, (warning,) = read(files, outcomes=OUTCOMES[:2], roles=Roles(total="n"))
    assert "--where 'ward!=Land'" in warning


def test_a_kind_of_line_that_is_nearly_the_sum_gets_a_warning():
    truth = TRUTH.assign(n=4 * TRUTH["n"])
    near = truth.assign(mode="Certified", **truth[OUTCOMES] + truth[OUTCOMES] // 40)
    parts = saved(pd.concat([by_mode(truth), near]), "parts.csv")
    cast = truth.assign(cast=truth[OUTCOMES].sum(axis=1) + 9)
    long = saved(cast.melt(["ward", "n", *GROUPS], var_name="party"))
    for files, outcomes, roles, cure in (
        (parts, OUTCOMES, Roles(total="n", sum_over="mode"), "mode!=Certified"),
        (long, ["party"], Roles(total="n"), "party!=cast"),
    ):
        (warning,) = read(files, outcomes=outcomes, roles=roles)[2]
        assert f"--where '{cure}'" in warning
        _, found, told = read(files, outcomes=outcomes, roles=replace(roles, where=cure))
        assert (found[OUTCOMES].to_numpy().tolist(), told) == (TRUTH[OUTCOMES].values.tolist(), [])


def test_a_table_that_is_pasted_twice_is_refused():
    with pytest.raises(InputError, match=r"line 14 .*count twice"):
        read(saved(pd.concat([TRUTH, TRUTH])))


def two_elections(column, names, sizes):
    """The same wards twice, with these sizes the second time."""
    second = true_table(np.random.default_rng(3), sizes)
    return pd.concat([TRUTH.assign(**{column: names[0]}), second.assign(**{column: names[1]})])


GROWN = (TRUTH["n"] * np.random.default_rng(4).uniform(1.2, 1.3, 12)).to_numpy(int)
UNRELATED = np.random.default_rng(5).integers(300, 900, 12)


@pytest.mark.parametrize(
    ("column", "names", "sizes"),
    [
        ("Wahl", ["Land", "Bund"], GROWN),
        ("Contest name", ["Mayor", "Clerk"], UNRELATED),
        ("poll", ["May2019", "June2024"], UNRELATED),
        ("held", [2019, 2024], UNRELATED),
    ],
)
@pytest.mark.parametrize("form", ["wide", "long", "numbered", "two files"])
def test_two_elections_are_not_pooled_in_silence(column, names, sizes, form):
    table, outcomes = two_elections(column, names, sizes), OUTCOMES
    if form == "long":
        table = table.melt(["ward", column, "n", *GROUPS], var_name="party")
        outcomes = ["party"]
    elif form == "numbered":
        table.insert(0, "id", range(len(table)))
    files = saved(table.drop(columns=OUTCOMES), "groups.csv") if form == "two files" else []
    files += saved(table.drop(columns=GROUPS) if files else table)
    (warning,) = read(files, outcomes=outcomes, roles=Roles(total="n"))[2]
    assert re.search(f"all are pooled.*--where '?{column}={names[0]}", warning)
    roles = Roles(total="n", where=f"{column}={names[0]}")
    groups, found, told = read(files, outcomes=outcomes, roles=roles)
    np.testing.assert_array_equal(np.hstack([groups, found]), TRUTH[FIGURES[1:]])
    assert not told


@pytest.mark.parametrize("seed", range(30))
def test_wards_of_one_name_in_several_towns_are_no_two_elections(seed):
    random = np.random.default_rng(seed)
    n_towns, n_wards = random.integers(2, 9, 2)
    table = true_table(random, random.integers(200, 2_000, n_towns * n_wards))
    table["ward"] = [f"Ward {at % n_wards}" for at in table.index]
    table.insert(0, "town", [f"Town {at // n_wards}" for at in table.index])
    assert not read(saved(table))[2]


@pytest.mark.parametrize("role", ["outcome", "sum_over"])
def test_two_contests_are_not_pooled_in_silence_for_fit(role):
    races = [("Mayor", "Ash", "red"), ("Mayor", "Elm", "green"), ("Clerk", "Oak", "blue")]
    lines = [TRUTH.assign(office=o, name=name, votes=TRUTH[own]) for o, name, own in races]
    lines += [TRUTH.assign(office=o, name="Write-in", votes=0) for o in ("Mayor", "Clerk")]
    saved(pd.concat(lines)[["ward", "office", "name", "votes"]].assign(n=1_000))
    saved(TRUTH.loc[TRUTH.index.repeat(2), ["ward"]].assign(x=range(24)), "rows.csv")
    roles, files = Roles("ward", count="votes", total="n"), (Path("rows.csv"), Path("units.csv"))
    roles = replace(roles, total_is="whole" if role == "sum_over" else None, **{role: "name"})
    with pytest.warns(InputWarning, match="--where office=Mayor"):
        read_training(*files, roles)
    with warnings.catch_warnings(action="error"):
        data = read_training(*files, replace(roles, where="office=Mayor"))
    shares = data.shares[::2] if role == "sum_over" else data.shares[::2, :2].sum(axis=1)
    np.testing.assert_allclose(shares, TRUTH.eval("(red + green) / 1000"))


def test_a_total_may_be_a_kind_of_line():
    table = TRUTH.drop(columns="blue").melt(["ward", *GROUPS], var_name="party")
    groups, found, told = read(saved(table), outcomes=["party"], roles=Roles(total="n"))
    np.testing.assert_array_equal(np.hstack([groups, found]), TRUTH[FIGURES[1:]])
    assert not told
