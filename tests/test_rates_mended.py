"""Inputs for which `estimate_rates` or `CountLikelihood` once gave a wrong result in silence."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from groups import make_groups
from numpy.testing import assert_allclose
from scipy.optimize import linprog
from scipy.special import expit

from bagwise import CountLikelihood, estimate_rates


def linear(**settings):
    return CountLikelihood(
        **{"learner": "linear", "penalty": 0.3, "scaling": "standard"} | settings
    )


def sampled_groups(seed):
    """Thirty people from each of 40 groups, where the larger groups have the higher rates."""
    random, sizes = np.random.default_rng(seed), np.geomspace(100, 5000, 40).round().astype(int)
    people = pd.DataFrame({"bag": np.arange(40).repeat(sizes)})
    people["owner"] = random.random(len(people)) < random.uniform(0.2, 0.8, 40)[people["bag"]]
    logits = (people["bag"] - 28) / 12 + people["owner"] - 0.5
    people["label"] = (random.random(len(people)) < expit(logits)).astype(int)
    people["y"] = people.groupby("bag")["label"].transform("mean")
    people["size"] = sizes[people["bag"]]
    rows = people.groupby("bag").sample(30, random_state=seed)
    given = {"X": rows[["owner"]], "y": rows["y"], "bags": rows["bag"], "totals": rows["size"]}
    return people, rows, given


def test_the_rates_of_a_sample_are_those_of_the_whole_groups():
    people, rows, given = sampled_groups(0)
    model, truth = linear().fit(**given), people["label"].mean()
    assert truth - rows["y"].mean() > 0.15
    overall = estimate_rates(model, **given).iloc[1]
    assert_allclose(overall[["least", "low", "rate", "high", "most"]].tolist(), truth)
    found = estimate_rates(model, **given, by="owner").query("outcome == 1")
    assert found["people"].sum() == pytest.approx(len(people))
    assert found["rate"] @ found["people"] == pytest.approx(people["label"].sum())
    assert (found[["least", "most"]] == [0, 1]).all(axis=None)


@pytest.mark.parametrize("weight", [None, "survey_weight"])
def test_a_sample_that_is_all_labelled_keeps_its_sampling_error(weight):
    tables = []
    for seed in range(12):
        people, rows, given = sampled_groups(seed)
        given |= {"labels": rows["label"]} | ({weight: rows["size"] / 30} if weight else {})
        found = estimate_rates(linear().fit(**given), **given, by="owner").query("outcome == 1")
        tables.append(found.assign(truth=people.groupby("owner")["label"].mean().to_numpy()))
    found = pd.concat(tables)
    assert found.eval("low <= truth <= high").mean() > 0.8
    assert found.eval("high - low").max() < 0.12


@pytest.mark.parametrize("scale", [1, 1e-3], ids=["expansion", "fractions"])
def test_design_weights_in_sample_weight_are_taken_as_such_with_a_warning(scale):
    _, rows, given = sampled_groups(0)
    given["labels"], weights = rows["label"], scale * rows["size"] / 20 * (1 + rows["owner"])
    model = linear().fit(**given, survey_weight=weights)
    with pytest.warns(UserWarning, match="Say so with survey_weight"):
        found = estimate_rates(model, **given, sample_weight=weights, by="owner")
    expected = estimate_rates(model, **given, survey_weight=weights, by="owner")
    pd.testing.assert_frame_equal(found, expected)


def test_with_hidden_counts_of_three_outcomes_the_bounds_are_those_of_a_linear_program():
    groups = make_groups(8, 9, outcomes=3)
    counts = np.eye(8)[groups.bags].T @ np.eye(3)[groups.labels]
    low, high = np.where(counts < 4, 0, counts), np.maximum(counts, 3)
    y, upper = (pd.DataFrame(end[groups.bags] / 9, columns=groups.y.columns) for end in (low, high))
    given = {"X": groups.X, "y": y, "bags": groups.bags, "y_upper": upper}
    rates = estimate_rates(linear().fit(**given), **given, by="owner")

    by_bag = np.kron(
        np.eye(8)[groups.bags].T, np.eye(3)
    )  # a variable is a row's part of an outcome
    program = (np.vstack([by_bag, -by_bag]), np.append(high, -low))
    program += (np.kron(np.eye(72), np.ones(3)), np.ones(72))
    for place, row in rates.iterrows():
        members = groups.X["owner"] == row["owner"]
        rate = np.kron(members / members.sum(), np.eye(3)[place % 3])
        expected = [sign * linprog(sign * rate, *program).fun for sign in (1, -1)]
        assert_allclose([row["least"], row["most"]], expected, atol=1e-8)


def test_with_the_lowest_third_hidden_the_overall_rate_is_unbiased_and_its_interval_covers():
    """Independent draws of the hidden counts would give errors of 1.5 times their stated size."""
    rows = []
    for seed in range(120):
        groups = make_groups(40, 25, effect=0.7, seed=seed)
        limit = np.sort(groups.y)[len(groups.y) // 3]
        given = {"X": groups.X, "y": groups.y * (groups.y > limit), "bags": groups.bags}
        given["y_upper"] = groups.y.clip(limit)
        found = estimate_rates(linear().fit(**given), **given).iloc[1]
        rows.append([*found[["rate", "low", "high"]], groups.labels.mean()])
    rate, low, high, truth = np.transpose(rows)
    assert abs(np.mean(rate - truth)) < 0.005
    assert np.mean((low <= truth) & (truth <= high)) >= 0.8
    assert np.std((rate - truth) / ((high - low) / 2 / 1.645)) == pytest.approx(1, abs=0.25)


@pytest.fixture(scope="module")
def named():
    groups = make_groups(20, 20, intercept=-1)
    shares = pd.DataFrame({"yes": groups.y, "no": 1 - groups.y})
    return linear().fit(groups.X, shares, groups.bags), groups, shares


@pytest.mark.parametrize("chosen", ["yes", "no", ["yes"], ["no", "yes"]], ids=str)
def test_shares_are_matched_to_the_outcomes_by_name(named, chosen):
    model, groups, shares = named
    found = estimate_rates(model, groups.X, shares[chosen], groups.bags)
    assert found.set_index("outcome").loc["yes", "rate"] == pytest.approx(groups.labels.mean())
    given_share = model.predict_proba_given_share(groups.X, shares[chosen], groups.bags)
    assert given_share[:, 0].mean() == pytest.approx(groups.labels.mean())


def test_the_bounds_of_the_first_outcome_are_turned_with_it(named):
    model, groups, shares = named
    low, high = (shares["yes"] - 0.1).clip(0), shares["yes"].clip(0.3)
    found = estimate_rates(model, groups.X, low, groups.bags, y_upper=high).set_index("outcome")
    assert_allclose(found.loc["yes", ["least", "most"]], [low.mean(), high.mean()])


def test_shares_of_another_name_are_questioned_or_refused(named):
    model, groups, shares = named
    with pytest.warns(UserWarning, match="read as the share of 'no'"):
        estimate_rates(model, *groups.data)
    with pytest.raises(ValueError, match=r"outcomes are \['yes', 'no'\]"):
        estimate_rates(model, groups.X, shares.rename(columns=str.title), groups.bags)


def test_a_by_series_in_another_order_is_refused(named):
    model, groups, shares = named
    with pytest.raises(ValueError, match="index of X in another order"):
        estimate_rates(model, groups.X, shares, groups.bags, by=groups.X["owner"].sort_values())


@pytest.mark.parametrize("n_outcomes", [2, 3])
def test_with_every_label_the_contrasts_are_statsmodels_treatment_effects(n_outcomes):
    groups = make_groups(outcomes=n_outcomes)
    band = np.select([groups.X["age"] < 0, groups.X["age"] > 0], ["low", "upper"], "middle")
    X = pd.DataFrame({"band": band, "owner": groups.X["owner"]})
    model = linear(penalty=1e-5, bag_effects=False)
    found = model.fit(X, groups.y, groups.bags, labels=groups.some_labels(1)).contrasts_
    theirs = smf.mnlogit("label ~ band + owner", X.assign(label=groups.labels)).fit(disp=0)

    centring = np.eye(3)[:, 1:] - 1 / 3 if n_outcomes == 3 else np.eye(1)
    slopes = np.kron(centring, np.eye(4)[1:])
    assert found["feature"][:3].tolist() == ["band = middle", "band = upper", "owner"]
    assert found["reference"][:3].fillna("").tolist() == ["band = low", "band = low", ""]
    assert_allclose(found["coefficient"], slopes @ theirs.params.to_numpy().T.ravel(), atol=5e-3)
    errors = np.sqrt(np.diag(slopes @ theirs.cov_params().to_numpy() @ slopes.T))
    assert_allclose(found["standard_error"], errors, rtol=0.02)
