"""The study `survey`: its samples, its rivals against other solvers, and its measures."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import yaml
from canonical_tables import written
from numpy.testing import assert_allclose
from scipy import optimize, stats
from scipy.sparse import csr_array
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from statsmodels.stats.proportion import proportion_confint
from workspace import ROOT, Workspace

from studies.datasets.canonical import read_table
from studies.ecological.study import Survey
from studies.ecological.survey import methods, multilevel, samples, summary, trials
from studies.errors import StudyError

COLUMNS = {"area": "town", "group": "race", "chance": "college"}


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    """30,000 people in 100 towns, whose outcomes follow the multilevel model."""
    random, n = np.random.default_rng(0), 30_000
    town, race, college = (random.integers(0, count, n) for count in (100, 3, 2))
    frame = pd.DataFrame({"town": town, "race": np.array([*"abc"])[race], "college": college})
    labels = random.random(n) < expit(random.normal(0, 0.5, 100)[town] + 0.7 * race - college)
    frame["age"] = random.integers(18, 90, n)
    return written(tmp_path_factory.mktemp("survey"), frame, labels, ["town"])


@pytest.fixture(scope="module")
def population(table):
    return samples.population_of(read_table(table), **COLUMNS)


@pytest.fixture(scope="module")
def known(population):
    return samples.draw(population, 1500, 1, "towns", 0)


def test_the_cells_hold_everyone_and_a_fifth_of_the_totals_are_withheld(population, known):
    people = population.rows.X.assign(area=population.rows.areas).value_counts()
    cells = pd.MultiIndex.from_frame(known.cells.X.assign(area=known.cells.areas))
    assert dict(zip(cells, known.people, strict=True)) == people[people > 0].to_dict()
    assert known.cells.X["age"].nunique() == 5
    shown = ~np.isnan(known.shares)
    assert shown.sum() == 80
    true = pd.Series(population.labels).groupby(population.rows.areas).mean()
    assert_allclose(known.shares[shown], true[shown])


@pytest.mark.parametrize("response", [1, 0.7])
def test_the_weights_undo_the_design_but_not_the_nonresponse(population, response):
    drawn = [samples.draw(population, 1500, response, seed) for seed in range(30)]
    rate = population.labels.mean()
    means = [np.average(known.answers, weights=known.weights) for known in drawn]
    assert np.mean(means) == pytest.approx(response * rate / (response * rate + 1 - rate), abs=0.01)
    weights = pd.Series(drawn[0].weights).groupby(drawn[0].respondents.X["college"].cat.codes)
    assert weights.size().sum() == 1500
    assert weights.mean()[0] / weights.mean()[1] == pytest.approx(3)


def test_a_sample_too_large_for_its_chances_is_refused(population):
    with pytest.raises(StudyError, match="25,000 is too many to draw from 30,000"):
        samples.draw(population, 25_000, 1)


def test_the_direct_estimate_has_wilsons_interval_for_the_effective_size(known):
    first = (known.respondents.areas == 0) & (known.respondents.groups == 1)
    weights, answers = known.weights[first], known.answers[first]
    rate = np.average(answers, weights=weights)
    size = len(weights) / (1 + stats.variation(weights) ** 2)
    assert size < len(weights)
    expected = [rate, *proportion_confint(rate * size, size, 0.1, "wilson")]
    assert_allclose(methods.direct(known).loc[0, 1], expected)


def test_the_posterior_mode_is_that_of_a_penalised_logistic_regression():
    random = np.random.default_rng(0)
    X, deviations = random.integers(0, 2, (400, 5)) * 1.0, np.array([5, 1, 1, 0.3, 0.1])
    answers = (random.random(400) < expit(X @ [2, -1, -2, 1, 0])) * 1
    found = multilevel.laplace(csr_array(X), answers, deviations, np.zeros(5))
    theirs = LogisticRegression(fit_intercept=False, solver="newton-cg", tol=1e-10)
    assert_allclose(
        found.mode, theirs.fit(X * deviations, answers).coef_[0] * deviations, atol=1e-5
    )


@pytest.mark.parametrize("deviation", [0, 1.2])
def test_the_areas_posteriors_are_those_of_quadrature(deviation):
    """The intercept, the areas' deviation and each area's effect are integrated on grids."""
    random, n_areas, size = np.random.default_rng(0), 20, 30
    yes = random.binomial(size, expit(random.normal(-0.3, deviation, n_areas)))
    intercepts, deviations = np.linspace(-2, 2, 61), np.linspace(0.025, 2.975, 60)
    effects = np.linspace(-5, 5, 61)
    p = expit(intercepts[:, None, None] + deviations[:, None] * effects)
    joint = stats.binom.pmf(yes, size, p[..., None]) * stats.norm.pdf(effects)[:, None]
    evidence = joint.sum(axis=2)
    posterior = evidence.prod(axis=2) * np.outer(
        stats.norm.pdf(intercepts, 0, 5), stats.norm.pdf(deviations)
    )
    mean, square = (
        np.einsum("id,idea,ide->a", posterior, joint / evidence[:, :, None], p**k) / posterior.sum()
        for k in (1, 2)
    )

    areas = np.column_stack([np.ones(n_areas), np.eye(n_areas)])
    answers = (np.arange(size) < yes[:, None]).ravel() * 1
    design = csr_array(areas.repeat(size, axis=0))
    draws = expit(areas @ multilevel.coefficient_draws(design, answers, n_areas, 20_000, random))
    assert_allclose(draws.mean(axis=1), mean, atol=0.015)
    assert_allclose(draws.std(axis=1), np.sqrt(square - mean**2), rtol=0.1)


def test_the_shift_is_the_root_that_gives_the_total():
    scores, people = np.tile([[-3.0], [0.5], [2]], (4, 1)), np.tile([10, 1, 5], 4)
    found = multilevel.shifted(
        scores, np.arange(4).repeat(3), people, np.array([0.7, np.nan, 0, 1])
    )
    own = scores[:3, 0]
    shift = optimize.brentq(lambda d: np.average(expit(own + d), weights=people[:3]) - 0.7, -9, 9)
    expected = [expit(own + shift), expit(own), np.zeros(3), np.ones(3)]
    assert_allclose(found.reshape(4, 3), expected, atol=2e-5)


@pytest.mark.parametrize("method", ["mrp", "mrp_shifted"])
def test_the_models_intervals_cover_where_the_model_is_true(population, known, method):
    truth = trials.true_rates(population, known)
    found = pd.DataFrame(trials.judge(methods.METHODS[method](known), truth, sampled_only=False))
    assert found["coverage"].between(0.8, 0.98).all()


def test_a_group_that_is_all_of_its_area_gets_the_total_for_certain(known):
    one_group = replace(known.cells, groups=0 * known.cells.groups)
    rates, shown = methods.mrp(replace(known, cells=one_group), shift=True), ~np.isnan(known.shares)
    assert_allclose(rates[shown], np.tile(known.shares[shown], (3, 1)).T, atol=1e-5)
    assert (rates["high"] - rates["low"])[~shown].min() > 0.1


def test_our_fit_is_given_the_cells_and_then_the_respondents(known):
    given, by = methods.stacked(known)
    rows = pd.DataFrame({name: values for name, values in given.items() if name != "X"})
    cells, respondents = rows[: len(known.people)], rows[len(known.people) :]
    assert len(given["X"]) == len(by) == len(rows)
    assert (given["X"].dtypes == "category").all()
    assert cells[["labels", "survey_weight"]].isna().all(axis=None)
    assert (cells["sample_weight"].sum(), respondents["sample_weight"].sum()) == (30_000, 1500)
    assert_allclose(respondents[["labels", "survey_weight"]].T, [known.answers, known.weights])
    assert rows.loc[rows["y"].isna(), "bags"].nunique() == 20


def test_small_cells_and_those_that_fill_their_area_are_not_judged(known):
    """Area 0 has groups of 20, 19 and 61 people. Area 1 has one group, and area 2 has no total."""
    sizes = [20, 19, 61, 100, 50, 50]
    areas, groups = np.repeat([0, 0, 0, 1, 2, 2], sizes), np.repeat([0, 1, 2, 0, 0, 1], sizes)
    rows = samples.Rows(pd.DataFrame(index=range(300)), areas, groups)
    seen = replace(known, shares=np.array([0.2, 1, np.nan]), respondents=rows.take([0, 20]))
    truth = trials.true_rates(samples.Population(rows, groups == 0, np.ones(300)), seen)
    rates = pd.DataFrame({"rate": [0.9, 0.3, 0.5, 0.5]}, truth.index)
    found = pd.DataFrame(trials.judge(rates, truth, sampled_only=False))
    assert found[["areas", "cells", "n_cells"]].to_numpy().tolist() == [
        ["without_total", "all", 2],
        ["with_total", "all", 2],
        ["with_total", "sampled", 1],
    ]
    assert_allclose(found["rate_error"], [0.5, 0.2, 0.1])


def test_from_a_population_to_its_results(table, tmp_path):
    record, names = tmp_path / "record.json", ["mrp_shifted", "mrp", "direct"]
    job = {"population": "towns", "seeds": [0], "responses": [0.7], "sample_size": 1500}
    trials.write_trials(table=table, methods=names, record=record, **COLUMNS, **job)
    files = {n.replace(".", "_"): tmp_path / n for n in ("trials.csv", "table.md", "errors.png")}
    summary.write_results(
        records=[record], labels={n: Survey.known_labels[n] for n in names}, **files
    )
    found = pd.read_csv(files["trials_csv"]).set_index(["areas", "cells", "method"])["rate_error"]
    shifted, plain, direct = found.sort_index()["with_total", "sampled"][names]
    assert shifted < plain < direct
    assert "direct" not in found.xs("all", level="cells").index.unique("method")
    assert f"{direct:.4f}" in files["table_md"].read_text(encoding="utf-8")


def test_a_design_must_name_its_surveys_columns():
    config = yaml.safe_load((ROOT / "config.yaml").read_bytes())
    assert not list(Survey("survey", config).problems())
    config["survey"]["designs"]["tv16_state"]["group"] = "race"
    (problem,) = Survey("survey", config).problems()
    assert problem == "survey.designs.tv16_state: unknown feature 'race'. Did you mean 'racef'?"


def test_a_users_own_study_keeps_a_name_that_came_later(tmp_path):
    own = {"datasets": ["synthetic"], "designs": ["random_32"], "methods": ["count"]}
    workspace = Workspace(tmp_path, {"studies": {"survey": own, "demographic": own}})
    _, rules = workspace.planned("survey", "demographic")
    assert {"survey", "demographic", "fetch"} <= rules
    assert not {"survey_trials", "demographic_trials"} & rules
