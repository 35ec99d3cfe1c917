"""What must hold of the rates of any population, under every mix of what `fit` takes."""

from itertools import compress, product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from populations import FORMS, draw_population

from bagwise import CountLikelihood, estimate_rates

MIXES = [tuple(compress(FORMS, chosen)) for chosen in product((0, 1), repeat=len(FORMS))]
SLACK = 1e-9


def assert_bounds_hold(rates, truth, by, among):
    """`truth` has the people of the whole population, so it may have subgroups with no row."""
    counts = truth.assign(everyone=0).groupby(by or "everyone")[among].sum()
    true_rates = counts.div(counts.sum(axis=1), axis=0).rename_axis(columns="outcome").stack()
    keys = [*(by or ["everyone"]), "outcome"]
    found = rates.assign(everyone=0).join(true_rates.rename("truth"), on=keys)
    found = found[found["truth"].notna()]
    assert len(found) >= len(among)
    for order in (["least", "truth", "most"], ["least", "low", "rate", "high", "most"]):
        assert (np.diff(found[order]) >= -SLACK).all(), found.to_string()


def check(seed, n_outcomes, forms):
    population = draw_population(seed, n_outcomes, forms)
    truth, given, outcomes = population.truth, population.given, list(range(n_outcomes))
    model = CountLikelihood(learner="linear", penalty=1.0, scaling="standard").fit(**given)
    keys = given["X"].assign(bag=given["bags"])

    by_bag_and_kind = estimate_rates(model, **given, by=keys[["bag", "kind"]])
    assert_bounds_hold(by_bag_and_kind, truth, ["bag", "kind"], outcomes)
    assert_allclose(by_bag_and_kind.groupby(["bag", "kind"])["rate"].sum(), 1, atol=1e-6)
    counts = by_bag_and_kind.assign(count=by_bag_and_kind.eval("rate * people"))
    counts = counts.pivot_table("count", "bag", "outcome", "sum")
    true_counts = truth.groupby("bag")[outcomes].sum()
    assert_allclose(counts.sum(axis=1), true_counts.sum(axis=1))
    assert_allclose(counts.loc[population.exact], true_counts.loc[population.exact], atol=1e-6)

    overall = estimate_rates(model, **given)
    assert_bounds_hold(overall, truth, [], outcomes)
    if len(population.exact) == len(true_counts):
        assert_allclose(overall["least"], overall["most"], atol=SLACK)
    among = sorted(true_counts.sum().nlargest(2).index)
    by_kind = estimate_rates(model, **given, by="kind", among=among)
    if "sample" in forms:  # a kind is empty if its sampled people can have neither outcome
        by_kind = by_kind.dropna(how="all", subset=["rate", "least", "most"])
    assert_bounds_hold(by_kind, truth, ["kind"], among)


@pytest.mark.parametrize("several", [False, True], ids=["two", "several"])
@pytest.mark.parametrize("forms", MIXES, ids=lambda forms: "+".join(forms) or "plain")
def test_the_bounds_hold_the_truth_and_the_rates_add_up(forms, several):
    seed = MIXES.index(forms)
    check(seed, 3 + seed % 3 if several else 2, forms)
