"""The summary of `table_s1_long`, against SciPy's tests and against enumeration."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from studies.table_s1.many_seeds import cell_intervals, overall_leads, published_winners

CELL = {"dataset": "adult", "range": "low"}
NOISE = np.random.default_rng(0).normal(0, 0.01, (3, 2, 8))  # methods × sizes × seeds
NOISE -= NOISE.mean(axis=2, keepdims=True)
# Beside `bold`, `second` is behind in the small bags and level in the large, and `third` is ahead.
AUC = np.array([[0.8, 0.7], [0.7, 0.7], [0.9, 0.8]])[:, :, None] + NOISE
METHODS, SIZES = ["bold", "second", "third"], [8, 32]
TRIALS = pd.DataFrame(
    {**CELL, "bag_size": SIZES[size], "method": METHODS[method], "seed": seed, "auc": auc}
    for (method, size, seed), auc in np.ndenumerate(AUC)
)
PUBLISHED = pd.DataFrame(
    {**CELL, "bag_size": size, "method": method, "mean": 0.802 if method == "bold" else 0.6}
    for method, size in product(METHODS, SIZES)
)


def test_a_cell_has_students_interval_and_the_published_means_percentile():
    cell, auc = cell_intervals(TRIALS, PUBLISHED).iloc[0], AUC[0, 0]
    interval = stats.ttest_1samp(auc, 0).confidence_interval()
    assert (cell["low"], cell["high"]) == pytest.approx(interval)
    every_five = np.mean(list(product(auc, repeat=5)), axis=1)
    assert cell["percentile"] == pytest.approx(100 * np.mean(every_five < 0.802), abs=1)
    middle = np.quantile(every_five, [0.025, 0.975])
    assert [cell["five_seed_low"], cell["five_seed_high"]] == pytest.approx(middle, abs=3e-4)


def test_the_overall_lead_is_paired_by_seed():
    lead = overall_leads(TRIALS).iloc[0]
    assert (lead["method"], lead["other"]) == ("third", "bold")
    paired = stats.ttest_rel(AUC[2].mean(axis=0), AUC[0].mean(axis=0))
    assert lead["p"] == pytest.approx(paired.pvalue, rel=1e-6, abs=0)


def test_the_papers_winner_is_confirmed_reversed_or_left_undecided():
    tests = published_winners(TRIALS, PUBLISHED)
    assert tests["verdict"].tolist() == ["confirmed", "reversed", "undecided", "reversed"]
    assert tests["holm_p"].min() == pytest.approx(4 * tests["p"].min(), rel=1e-6, abs=0)
