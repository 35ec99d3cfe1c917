"""The study `theory`, and the library code that only it and its readers call."""

import json

import numpy as np
import pandas as pd
import pytest
from workspace import ROOT

from bagwise.bags import Observations
from bagwise.metrics import corrected_risk
from bagwise.objectives.losses import LOGISTIC
from studies.theory import bounds, consistency, drawings, models
from studies.theory.claims import Claim, read_record, write_record
from studies.theory.correlated import draw_labels
from studies.theory.parts import write_part
from studies.theory.study import PARTS, Theory
from studies.theory.summary import write_claims
from studies.theory.thresholds import best_threshold, corrected_errors, proportion_risks

REFERENCE = ROOT / "results/reference/theory"
FALSE = {"huberised_hinge_bends_alike", "bm_dominates_bp_for_unequal_sizes"}
NEED_MANY_REPEATS = ("beat", "excess_error", "deviation_falls")


@pytest.mark.parametrize("part", [part for part in PARTS if part != "classes"])
def test_each_part_runs_and_finds_what_theory_says(part, tmp_path):
    record, table, figure = (tmp_path / name for name in ("part.json", "part.csv", "part.png"))
    write_part(part=part, repeats=3, record=record)
    for claim in read_record(record)[1]:
        assert np.isfinite(claim.measured)
        if not any(word in claim.name for word in NEED_MANY_REPEATS):
            assert claim.holds == (claim.name not in FALSE), claim
    drawings.write_drawing(record=record, table_csv=table, plot=figure, part=part)
    assert list(pd.read_csv(table)) == list(pd.read_csv(REFERENCE / f"{part}.csv"))
    assert figure.read_bytes().startswith(b"\x89PNG")


def test_claims_are_judged_and_a_failure_gets_its_reason(tmp_path):
    claims = [
        Claim("near", "", 1.05, "=", 1, 0.1, "unused"),
        Claim("far", "", 0.8, "=", 1, 0.1, "Too low."),
        Claim("below", "", 1, "≤", 1),
        Claim("strictly", "", 1, "<", 1),
        Claim("above", "", 0.5, "≥", 1),
        Claim("missing", "", np.nan, ">", 1),
    ]
    write_record((pd.DataFrame(), claims), tmp_path / "part.json")
    write_claims(
        records=[tmp_path / "part.json"],
        as_csv=tmp_path / "claims.csv",
        as_markdown=tmp_path / "claims.md",
    )
    lines = (tmp_path / "claims.csv").read_text().splitlines()
    assert lines[:3] == ["claim,expected,measured,holds", "near,1,1.05,true", "far,1,0.8,false"]
    assert [line.split(",")[-1] for line in lines[3:]] == ["true", "false", "false", "false"]
    page = (tmp_path / "claims.md").read_text(encoding="utf-8")
    assert "Too low." in page
    assert "unused" not in page


def test_the_study_needs_a_kernel_and_then_a_network():
    config = json.loads((REFERENCE / "provenance.json").read_text(encoding="utf-8"))["config"]
    assert not list(Theory("theory", config).problems())
    config["theory"]["methods"].reverse()
    assert "one LMMCM and then" in next(Theory("theory", config).problems())


@pytest.mark.parametrize("correlation", [0, 0.3, 1])
def test_correlated_labels_have_beta_binomial_moments(correlation):
    shares, random = np.tile([0.2, 0, 1], 20_000), np.random.default_rng(0)
    labels = draw_labels(shares, np.full(len(shares), 5), correlation, random).reshape(-1, 3, 5)
    np.testing.assert_allclose(labels.mean(axis=0).T, [[0.2, 0, 1]] * 5, atol=0.01)
    variance = 5 * 0.2 * 0.8 * (1 + 4 * correlation)
    assert labels[:, 0].sum(axis=1).var() == pytest.approx(variance, rel=0.04)


def test_a_correlation_outside_its_range_is_refused():
    with pytest.raises(ValueError, match="from 0 to 1"):
        draw_labels(np.array([0.5]), np.array([2]), -0.1, np.random.default_rng(0))


@pytest.mark.parametrize("power", [1, 2])
def test_risks_at_every_threshold_equal_brute_force(bagged, power):
    bags, scores = Observations.from_rows(bagged.y, bagged.bags), bagged.X[:, 0]
    order = np.argsort(scores)
    above = [scores > threshold for threshold in [-np.inf, *scores[order]]]
    misses = [np.mean(np.abs(bags.means(rows) - bags.shares) ** power) for rows in above]
    np.testing.assert_allclose(proportion_risks(bags, order, power), misses)
    errors = [corrected_risk(bagged.y, r - 0.5, bags=bagged.bags, loss="zero_one") for r in above]
    np.testing.assert_allclose(corrected_errors(bags, order), errors)


def test_no_threshold_parts_equal_scores():
    assert best_threshold(np.array([1.0, 2, 2, 3]), np.array([9, 5, 0, 6, 7])) == 1


def test_largest_deviation_beats_a_random_search_narrowly():
    random = np.random.default_rng(0)
    excess, functions = random.normal(size=(2, 8)), random.normal(size=(100_000, 8))
    scores = functions / np.linalg.norm(functions, axis=1, keepdims=True) @ bounds.FEATURES.T
    found = np.abs(LOGISTIC(scores, 1) @ excess[0] + LOGISTIC(scores, -1) @ excess[1]).max()
    assert found <= bounds.largest_deviation(excess) <= 1.05 * found


def test_excess_error_has_its_closed_form_and_falls_with_more_bags():
    assert consistency._excess(models.GRID - 0.7)["excess_error"] == pytest.approx(0.2**2 / 2)
    table = consistency.simulate(4)[0].groupby("pairs")[["excess_error", "excess_risk"]].mean()
    assert (table.iloc[-1] < table.iloc[0] / 5).all()
