"""The pages' figures are those of results/reference/, and so are their claims in words.

`make figures` renews the figures. If a claim fails here after a new run, rewrite the sentence that
makes it, in README.md or docs/results/, and then this test.
"""

import re

import pandas as pd
import pytest
from workspace import ROOT

from docs.figures import (
    beyond,
    classes,
    demographic,
    elections,
    fixed_total,
    franco,
    images,
    mil,
    natural,
    real_groups,
    suite,
    survey,
    table_s1,
    table_s1_long,
    theory,
)
from docs.figures._markers import PAGES, MarkerError, refreshed
from docs.figures._reference import REFERENCE, STUDIES, provenance, read

STORED = """\
## Accuracy

| Data | Method | Small | Large |
|---|---|---|---|
| one | ours | 0.10 | 0.20 |
| | theirs | 0.30 | 0.40 |
| two | ours | 0.50 | 0.60 |

**Loss**

| Data | Method | Small | Large |
|---|---|---|---|
| one | ours | 7 | 8 |
"""


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_a_page_has_the_current_figures(page):
    text = page.read_text(encoding="utf-8")
    assert text == refreshed(text), "Run `make figures`."


@pytest.mark.parametrize("study", STUDIES)
def test_a_reference_comes_from_a_clean_commit(study):
    assert provenance(study)["uncommitted_changes"] is False


def test_a_stale_number_is_rewritten():
    page = 'Table S1 has <data value="table_s1.n_cells:.1f">{}</data> cells.'
    assert refreshed(page.format("7")) == page.format("48.0")


@pytest.mark.parametrize("field", ["no_study.auc", "suite.nothing", "suite.auc[nobody]:.3f"])
def test_an_unknown_number_is_refused(field):
    with pytest.raises(MarkerError, match="has no value"):
        refreshed(f'<data value="{field}">1</data>')


@pytest.fixture
def quote(tmp_path):
    """The cells, row by row, that a quotation from STORED is given."""
    (tmp_path / "results/reference").mkdir(parents=True)
    (tmp_path / "results/reference/a.md").write_text(STORED)

    def cells(caption, table):
        page = refreshed(f"<!-- results/reference/a.md{caption} -->\n{table}", tmp_path)
        return [line.replace("|", " ").split() for line in page.splitlines()[3:]]

    return cells


def test_a_quoted_table_keeps_its_rows_and_columns(quote):
    found = quote(": Accuracy", "| Data | Large |\n|---|---|\n| one | 9 |\n")
    assert found == [["one", "0.20"], ["0.40"]]


def test_a_bare_marker_gets_the_whole_table(quote):
    assert quote(": Loss", "") == [["one", "ours", "7", "8"]]


@pytest.mark.parametrize(("row", "n_fitting"), [("one", 2), ("three", 0)])
def test_a_quotation_must_fit_exactly_one_table(quote, row, n_fitting):
    with pytest.raises(MarkerError, match=f"{n_fitting} tables fit"):
        quote("", f"| Data | Large |\n|---|---|\n| {row} | 9 |\n")


def best_two(scores):
    return list(scores.drop("supervised", errors="ignore").nlargest(2).index)


def where(condition):
    return list(condition.index[condition])


def test_table_s1_agrees_with_the_paper():
    assert table_s1.largest_mean_gap < 0.01
    assert provenance("table_s1")["peak_megabytes"] < 1000
    outlying = table_s1.cells.query("abs(z) > 3")[["method", "dataset", "range", "bag_size"]]
    assert outlying.to_numpy().tolist() == [["lmmcm", "magic", "high", 128]]


def test_the_claims_about_thirty_seeds():
    assert where(~table_s1_long.is_inside) == [("adult", "high", 32, "alter_svm")]
    assert set(table_s1_long.cells["mean"].unstack().idxmax(axis=1)) == {"lmmcm"}
    keys = ["dataset", "range", "bag_size", "winner", "other"]
    verdicts = table_s1_long.conclusions.set_index(keys)["verdict"]
    assert where(verdicts == "reversed") == [("adult", "high", 32, "alter_svm", "lmmcm")]
    assert where(verdicts == "undecided") == [
        ("adult", "high", 32, "alter_svm", "invcal"),
        ("magic", "low", 8, "invcal", "lmmcm"),
        ("magic", "high", 8, "lmmcm", "invcal"),
        ("magic", "high", 32, "lmmcm", "invcal"),
    ]


def test_the_claims_about_beyond():
    assert best_two(beyond.auc) == ["count", "soft_label"]
    assert beyond.over_lmmcm["lmmcm_scaled"] > beyond.over_lmmcm["count"] / 3
    assert where(beyond.cells.eval("soft_label > count")) == [
        ("magic", "high", 8),
        ("magic", "low", 8),
    ]
    assert where(beyond.cells.eval("lmmcm > count")) == [("magic", "low", 8)]
    assert beyond.auc["proportion_matching"] == pytest.approx(beyond.auc["soft_label"], abs=0.002)
    assert where(beyond.cells.eval("proportion_matching > count")) == [
        ("adult", "low", 128),
        ("magic", "high", 8),
    ]


def test_the_claims_about_fixed_total():
    assert best_two(fixed_total.auc) == ["count", "lmmcm"]
    by_size = fixed_total.cells.drop(columns="count").groupby("bag_size").mean()
    assert by_size.loc[8].idxmax() == "invcal"
    assert (by_size.loc[8] - by_size.loc[512]).idxmin() == "lmmcm"


def test_the_claims_about_natural():
    assert best_two(natural.auc) == ["count", "proportion_matching"]
    assert best_two(natural.auc.drop("count"))[1] == "invcal_tuned"
    means = natural.trials.query("method != 'supervised'").pivot_table(
        ["auc", "log_loss"], "grouping", "method"
    )
    assert means["auc", "count"].idxmin() == "country"
    assert set(means["log_loss"].idxmin(axis=1)) == {"count"}
    rejected = read("natural/quality").set_index("grouping")["rejected"]
    assert where(~rejected) == ["random_32", "random_256"]
    assert natural.coverage < 0.9


def test_the_claims_about_suite():
    assert best_two(suite.auc) == ["count", "proportion_matching"]
    assert where(suite.dataset_gap > 0) == ["ionosphere", "penbased", "ring", "twonorm"]
    assert suite.dataset_gap.drop("ionosphere").max() < 0.001
    assert where(suite.cell_gap > 0.01) == [("heart", "clusters_40"), ("ionosphere", "random_32")]
    assert suite.design_gap.idxmax() == "clusters_40"
    ranks = (REFERENCE / "suite/ranks.md").read_text(encoding="utf-8")
    p_values = re.findall(r"^\| (\w.*?) +\| [\d.]+ +\| ([\d.e-]+)", ranks, re.M)
    assert [name for name, p in p_values if float(p) > 0.05] == ["Proportion matching"]


def test_the_claims_about_classes():
    assert classes.lead_in_points > 0
    assert where(classes.log_loss_gap > 0) == [("letter_26", "random/256")]


def test_the_claims_about_franco():
    means = franco.comparison.mean()
    assert means["accuracy"].idxmax() == "count"
    assert means["accuracy", "mean_map"] > means["accuracy", "published mm"]
    assert means["f1", "count"] < means["f1", "best published"]
    assert franco.auc["count", "intermediate"] <= franco.auc["mean_map", "intermediate"]


@pytest.mark.parametrize("bag_size", [16, 64, 256])
def test_the_claims_about_images(bag_size):
    trials = images.trials.query("bag_size == @bag_size")
    means = trials.groupby("method")[["accuracy", "log_loss"]].mean()
    assert best_two(means["accuracy"]) == ["count", "dllp"]
    assert means["log_loss"]["count"] < means["log_loss"]["dllp"]


def test_the_claims_about_demographic():
    peers = pd.read_csv(ROOT / "workflow/published/demographic_peers.csv")
    errors = demographic.source_error[["bagwise", "goodman", "neighbourhood"]].join(
        peers.pivot_table("error_index", "source", "method")
    )
    assert best_two(-errors.mean()) == ["bagwise", "neighbourhood"]
    assert where(errors.idxmin(axis=1) != "bagwise") == ["chile", "georgia", "pennsylvania"]
    assert where(errors.eval("neighbourhood < bagwise")) == ["chile", "georgia"]
    assert demographic.coverage["idxmin"] == "census2010"


def test_the_claims_about_elections():
    assert best_two(-elections.error_with_lphom) == ["count", "fastei_mvn_pdf"]
    assert best_two(-elections.error.drop("nslphom_dual")) == ["count", "fastei_mvn_pdf"]


def test_the_claims_about_real_groups():
    error, by_grouping = real_groups.error, real_groups.grouping_error
    assert error["count_200"] < error["count"] < error["labels_200"]
    assert error["labels_200"] < error["bag_share"] < error["goodman"]
    assert where(by_grouping.eval("labels_200 < count")) == [
        "chem97_lea",
        "contraception_district",
        "tv16_state",
    ]
    assert where(by_grouping.eval("bag_share < count")) == ["immun_community"]
    coverage = real_groups.grouping_coverage.mean()
    assert coverage["count"] > coverage["count_no_effects"]


def test_the_claims_about_survey():
    assert best_two(-survey.error["all"]) == ["bagwise", "mrp_shifted"]
    assert survey.coverage["all"]["mrp_shifted"] < 0.9 < survey.coverage["all"]["bagwise"]

    def behind(rival, areas, by):
        trials = survey.trials.query(f"areas == '{areas}' and cells == 'all'")
        return where(trials.pivot_table("rate_error", by, "method").eval(f"{rival} < bagwise"))

    assert behind("mrp_shifted", "with_total", "population") == ["gss_occupation"]
    assert behind("mrp_shifted", "with_total", "response") == [1]
    assert behind("mrp", "without_total", "population") == ["mpls_neighborhood", "tv16_state"]


def test_the_claims_about_mil():
    winners = read("mil/trials").pivot_table("accuracy", "dataset", "method").idxmax(axis=1)
    assert winners.value_counts().to_dict() == {"set_kernel": 3, "svr_svm": 1, "mi_svm": 1}
    means = mil.witness_trials.pivot_table(["bag_error", "row_error", "bias"], "percent", "method")
    assert means["bag_error"].eval("svr_svm < mi_svm").all()
    assert means["row_error"].eval("svr_svm > mi_svm")[[10, 100]].all()
    assert (means["bias", "svr_svm"].loc[30:] < 0).all()


def test_the_claims_about_theory():
    assert where(~theory.claims["holds"]) == [
        "huberised_hinge_bends_alike",
        "bm_dominates_bp_for_unequal_sizes",
    ]
    assert read("theory/merging").set_index("merging")["auc"].idxmax() == "none"
