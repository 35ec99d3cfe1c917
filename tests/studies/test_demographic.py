"""The study `demographic`, on tables small enough to work out another way."""

import json
from dataclasses import astuple

import numpy as np
import pandas as pd
import pytest
import yaml
from canonical_tables import written
from scipy.special import expit
from workspace import ROOT

from bagwise.ecological.priors import PRIORS
from studies.ecological.demographic import prior, summary, trials
from studies.ecological.demographic.methods import Estimate
from studies.ecological.demographic.tables import tables_in
from studies.ecological.study import Demographic

PEERS = ROOT / "workflow/published/demographic_peers.csv"


def as_source(folder, cells, name="made_up", regions=None):
    levels = [range(len(cells)), ["white", "black"], ["voted", "not"]]
    index = pd.MultiIndex.from_product(levels, names=["unit", "group", "outcome"])
    rows = index.to_frame(index=False).assign(table=name, people=np.ravel(cells))
    rows["region"] = np.repeat(regions, 4) if regions else ""
    return written(folder, rows, np.zeros(len(rows)))


def measured(folder, **changes):
    """A prior.csv of two sources, with one table each."""
    values = {"context_ratio": [0.3, 0.6], "association": [0.4, 1.0]}
    values |= {"cell_ratio": 1.0, "unit_deviation": 0.2, **changes}
    pd.DataFrame({"source": ["a", "b"], "table": ["a1", "b1"], **values}).to_csv(
        folder / "prior.csv"
    )
    return folder / "prior.csv"


def results(folder, records, labels):
    files = {n.replace(".", "_"): folder / n for n in ("trials.csv", "table.md", "estimates.png")}
    inputs = {"records": records, "prior_csv": measured(folder), "published": PEERS}
    summary.write_results(labels=labels, **inputs, **files)
    return pd.read_csv(files["trials_csv"]), files["table_md"].read_text(encoding="utf-8")


def test_a_method_sees_the_margins_and_any_regions(tmp_path):
    cells = [[[1, 2], [3, 4]], [[5, 6], [0, 0]]]
    ((margins, found),) = tables_in(as_source(tmp_path, cells, regions=["01", "1"]), "mine")
    assert found.tolist() == cells
    assert margins.groups.to_dict("list") == {"white": [3, 11], "black": [7, 0]}
    assert margins.outcomes.to_dict("list") == {"voted": [4, 5], "not": [6, 6]}
    assert margins.covariates["region"].tolist() == ["01", "1"]
    assert next(tables_in(as_source(tmp_path, cells), "mine"))[0].covariates is None


def test_the_measures_of_a_table_and_of_its_groups_of_twenty_or_more(tmp_path):
    """White turnout is 50 of 100, and Black turnout 9 of 30. Each estimate is 50% (40–60%)."""
    cells = [[[40, 40], [4, 6]], [[10, 10], [5, 15]], [[0, 0], [0, 0]]]

    def guess(rows):
        return pd.DataFrame({"rate": 0.5, "low": 0.4, "high": 0.6}, range(rows))

    (table,) = tables_in(as_source(tmp_path, cells), "mine")
    found = trials.judge(lambda _: Estimate(guess(4), lambda: guess(12)), *table)
    expected = {"error_index": 100 * 6 / 130, "coverage": 0.5, "width": 0.2}
    expected |= {"interval_score": 20 + 20 * 10 / 2, "unit_coverage": 2 / 3}
    assert {name: found[name] for name in expected} == pytest.approx(expected)


def test_each_source_counts_once_however_many_tables_it_has(tmp_path):
    shared = {**dict.fromkeys(summary.MEASURES, 0), "rates": {"rate": [0.5], "truth": [0.5]}}
    rows = [
        {**shared, "source": source, "table": table, "method": "bagwise", "error_index": error}
        for source, table, error in [("a", "a1", 1), ("a", "a2", 3), ("b", "b1", 10)]
    ]
    (tmp_path / "record.json").write_text(json.dumps({"trials": rows}))
    _, text = results(tmp_path, [tmp_path / "record.json"], {"bagwise": "Mine"})
    errors = [line.split("|")[2].strip() for line in text.splitlines() if "Mine" in line]
    assert errors == ["6.00", "6.00", "2.00", "10.00"]  # the comparison, the ablation, each source


def test_from_a_source_to_its_results(tmp_path):
    random, labels = np.random.default_rng(0), Demographic.known_labels
    groups = random.multinomial(500, random.dirichlet([1, 1], 60))
    table = as_source(tmp_path, random.multinomial(groups, [[0.8, 0.2], [0.3, 0.7]]), "reg_south")
    record, methods = tmp_path / "record.json", ["bagwise", "goodman", "neighbourhood"]
    inputs = {"table": table, "prior_csv": measured(tmp_path)}
    trials.write_trials(source="eco", methods=methods, record=record, **inputs)
    found, text = results(tmp_path, [record], {method: labels[method] for method in methods})
    header = "source,table,method,error_index,coverage,width,interval_score,cpu_seconds"
    assert ",".join(found) == f"{header},unit_coverage"
    ours, goodman, neighbourhood = found["error_index"]
    assert max(ours, goodman) < 3 < 10 < neighbourhood
    assert found["unit_coverage"][0] > 0.7
    peer = pd.read_csv(PEERS).query("table == 'reg_south' and method == 'eiPack'").iloc[0]
    line = next(line for line in text.splitlines() if "eiPack" in line)
    assert f" {peer['interval_score']:.1f} " in line


def test_a_sources_prior_is_measured_without_it(tmp_path, monkeypatch):
    seen = []

    def method(margins, priors):
        seen.append(priors.context_ratio.median)
        return Estimate(pd.DataFrame({"rate": [0.5] * 4}))

    monkeypatch.setitem(trials.METHODS, "mine", method)
    inputs = {"table": as_source(tmp_path, [[[1, 2], [3, 4]]]), "prior_csv": measured(tmp_path)}
    for source in ("a", "b"):
        trials.write_trials(source=source, methods=["mine"], record=tmp_path / "r.json", **inputs)
    assert seen == pytest.approx([0.6, 0.3])


def test_the_prior_weighs_each_source_alike():
    """The logarithms of κ are 0 in one source's three tables, and 2 in the other's one."""
    ratios = np.exp([0, 0, 0, 2])
    columns = dict.fromkeys(
        ["context_ratio", "association", "cell_ratio", "unit_deviation"], ratios
    )
    found = prior.priors_from(pd.DataFrame({"source": [*"aaab"], "table": [*"1234"], **columns}))
    assert astuple(found.context_ratio) == pytest.approx((np.e, 1))


@pytest.mark.parametrize("slope", [0, 0.2])
def test_the_contextual_deviation_is_its_slope_times_that_of_the_composition(slope):
    """Both groups' rates rise by `slope` × the first one's share, and each outcome moves as far."""
    share = np.linspace(0.1, 0.9, 9)[:, None]
    rates = np.array([0.6, 0.2]) + slope * share
    cells = 100 * np.hstack([share, 1 - share])[:, :, None] * np.dstack([rates, 1 - rates])
    assert prior.contextual_deviation(cells) == pytest.approx(
        slope * share.std() * 2**0.5, abs=1e-9
    )


def test_the_scales_are_measured_where_they_are_known():
    """A log-odds is the difference of two logits, so its deviation is √2 times theirs."""
    random, association, unit, cell = np.random.default_rng(0), 0.5, 0.2, 0.15
    groups = random.multinomial(2000, random.dirichlet([2, 2], 1000))
    effects = random.normal(0, unit, (1000, 1)) + random.normal(0, cell, (1000, 2))
    yes = random.binomial(groups, expit(np.array([1, -1]) * association + 2**0.5 * effects))
    found = prior.measure(np.dstack([yes, groups - yes]).astype(float))
    assert found["association"] == pytest.approx(association, rel=0.05)
    assert found["cell_ratio"] * found["unit_deviation"] == pytest.approx(cell, rel=0.1)
    assert found["context_ratio"] < 0.1


def test_the_shipped_prior_is_the_measured_one():
    tables = pd.read_csv(ROOT / "results/reference/demographic/prior.csv")
    found = prior.priors_from(tables[tables["source"] != "surveys"])
    assert np.hstack(astuple(found)) == pytest.approx(np.hstack(astuple(PRIORS)), abs=0.005)


def test_a_misspelt_source_is_named():
    config = yaml.safe_load((ROOT / "config.yaml").read_bytes())
    assert not list(Demographic("demographic", config).problems())
    config["demographic"]["sources"] = ["eco", "gorgia"]
    (problem,) = Demographic("demographic", config).problems()
    assert problem == "demographic.sources: unknown source 'gorgia'. Did you mean 'georgia'?"
