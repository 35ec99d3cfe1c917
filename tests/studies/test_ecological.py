"""The studies `real_groups` and `elections`, on tables small enough to work out another way."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from canonical_tables import written
from groups import make_groups
from numpy.testing import assert_allclose
from workspace import ROOT

from studies.datasets.canonical import read_table
from studies.ecological import elections, real_groups, summaries
from studies.ecological.common import goodman, interval_measures
from studies.ecological.study import Elections, RealGroups

SAMPLE = {"above": 1000, "rows": 900}


@pytest.fixture
def survey(tmp_path):
    groups = make_groups(40, 30)
    return written(tmp_path, groups.X.assign(town=groups.bags), groups.labels, ["town"])


def as_votes(name, cells):
    """A district of shape (places, parties, candidates), as its data set holds it."""
    tables = {"parties": cells.sum(axis=2), "candidates": cells.sum(axis=1), "truth": cells.sum(0)}
    rows = [
        (name, kind, row, column, table[row, column])
        for kind, table in tables.items()
        for row, column in np.argwhere(table)
    ]
    return pd.DataFrame(rows, columns=["election", "table", "row", "column", "votes"])


def test_goodmans_regression_is_weighted_least_squares():
    random = np.random.default_rng(0)
    groups = random.integers(10, 500, (300, 2))
    yes, people = random.binomial(groups, [0.3, 0.6]).sum(axis=1), groups.sum(axis=1)
    found = goodman(groups, np.column_stack([yes, people - yes]))[::2]
    theirs = sm.WLS(yes / people, groups / people[:, None], people).fit(use_t=False)
    assert_allclose(found, np.column_stack([theirs.params, theirs.conf_int(0.1)]))


def test_an_interval_covers_its_ends_and_pays_twenty_times_its_misses():
    rates = pd.DataFrame({"low": 0.2, "high": [0.3, 0.4, 0.5, 0.6], "truth": [0.2, 0.4, 0.1, 0.7]})
    expected = {"coverage": 0.5, "width": 0.25, "interval_score": 25 + 20 * (10 + 10) / 4}
    assert interval_measures(rates) == pytest.approx(expected)


def test_a_missing_interval_cannot_improve_the_measures():
    rates = pd.DataFrame({"low": [0.2, np.nan], "high": [0.4, np.nan], "truth": 0.3})
    expected = {"coverage": 0.5, "width": np.nan, "interval_score": np.nan}
    assert interval_measures(rates) == pytest.approx(expected, nan_ok=True)


def test_the_error_index_is_the_percentage_of_voters_misplaced():
    """Independence puts 25 in each cell, so 15 of each party's 50 are in the wrong one."""
    margins, truth = np.array([[50, 50]]), np.array([[40, 10], [10, 40]])
    found = elections.judge(elections.METHODS["independence"], margins, margins, truth)
    assert found["error_index"] == pytest.approx(30)


def test_small_options_are_pooled_and_empty_places_dropped():
    place = np.array([[50, 10, 0], [0, 1, 0], [6, 30, 1], [2, 0, 0]])
    cells = np.array([place, 0 * place, 2 * place])
    votes = pd.concat([as_votes("NZ_2002_01", cells), as_votes("NZ_2005_01", cells)])
    ((name, (parties, candidates, truth)),) = elections.districts(votes, ["NZ_2002"])
    assert name == "NZ_2002_01"
    assert parties.tolist() == [[60, 37, 3], [120, 74, 6]]
    assert candidates.tolist() == [[58, 41, 1], [116, 82, 2]]
    assert (truth / 3).tolist() == [[50, 10, 0], [6, 30, 1], [2, 1, 0]]


def test_a_trial_shows_the_samples_shares_and_200_labels(survey):
    known, truth = real_groups.draw(read_table(survey), "town", SAMPLE, "towns", 0)
    seen = ~np.isnan(known.labels)
    assert (list(known.X), len(truth), seen.sum()) == (["age", "owner"], 900, 200)
    assert (known.labels[seen] == truth[seen]).all()
    assert_allclose(known.shares, pd.Series(truth).groupby(known.bags).transform("mean"))


def test_only_large_subgroups_and_unseen_rows_are_judged():
    rows = np.arange(1000)
    kinds = pd.DataFrame({"half": rows // 500, "nearly_all": (rows < 40) * 1})
    truth, labels = (rows % 5 < 1 + rows // 500) * 1, np.where(rows < 200, 0, np.nan)
    known = real_groups.Known(kinds, kinds, rows, truth, labels, seed=0)
    index = pd.MultiIndex.from_product([list(kinds), [0, 1]])
    rates = pd.DataFrame({"rate": [0.25, 0.25, 9, 9]}, index)  # the halves have 0.2 and 0.4
    probabilities = np.where(rows < 200, 1 - truth, 0.1 + 0.8 * truth)
    found = real_groups.judge((probabilities, rates), known, truth)
    assert_allclose([found[k] for k in ("rate_error", "auc", "log_loss")], [0.1, 1, -np.log(0.9)])


def test_real_groups_from_a_table_to_its_results(survey, tmp_path):
    record, labels = tmp_path / "record.json", RealGroups.known_labels
    job = {"grouping": "towns", "column": "town", "seeds": [0], "sample": SAMPLE}
    real_groups.write_trials(table=survey, methods=list(labels), record=record, **job)
    files = {n.replace(".", "_"): tmp_path / n for n in ("trials.csv", "table.md", "estimates.png")}
    summaries.write_real_groups(records=[record], labels=labels, **files)
    trials = pd.read_csv(files["trials_csv"])
    assert (
        ",".join(trials)
        == "grouping,method,seed,auc,log_loss,rate_error,coverage,width,interval_score"
    )
    trials = trials.set_index("method")
    assert (trials["rate_error"].drop("bag_share") < trials.loc["bag_share", "rate_error"]).all()
    assert trials.loc["count_200", "width"] < trials.loc["count", "width"]
    assert f"{trials.loc['count', 'auc']:.3f}" in files["table_md"].read_text(encoding="utf-8")


def test_elections_from_a_table_to_its_results(tmp_path):
    random, record = np.random.default_rng(0), tmp_path / "record.json"
    parties = random.multinomial(300, random.dirichlet([3, 3], 40))
    cells = random.multinomial(parties, [[0.7, 0.2, 0.1], [0.1, 0.3, 0.6]])
    votes = pd.concat([as_votes(name, cells) for name in ("NZ_2002_01", "SCO_2007_02")])
    table, labels = written(tmp_path, votes, votes["table"] == "truth"), Elections.known_labels
    years = ["NZ_2002", "SCO_2007"]
    elections.write_trials(table=table, years=years, methods=list(labels), record=record)
    names = "trials.csv", "table.md", "estimates.png", "errors.png"
    files = {name.replace(".", "_"): tmp_path / name for name in names}
    published = ROOT / "workflow/published/election_peers.csv"
    summaries.write_elections(record=record, published=published, labels=labels, **files)
    trials = pd.read_csv(files["trials_csv"])
    assert (
        ",".join(trials) == "election,method,error_index,coverage,width,interval_score,cpu_seconds"
    )
    errors = trials.groupby("method")["error_index"].mean()
    assert errors["count"] < 3 < 20 < errors["independence"]
    text = files["table_md"].read_text(encoding="utf-8")
    assert "developed on: 1 districts" in text
    assert "fastei, mvn_pdf" in text
