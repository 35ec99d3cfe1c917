"""The docs' figures are those of results/reference/."""

import json
import re

import pandas as pd
import pytest
from workspace import ROOT

REFERENCE = ROOT / "results/reference"
PAGES = {page.stem: page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]}
STUDIES = sorted(path.name for path in REFERENCE.iterdir())
QUOTED = r"<!-- (results/reference/\S+) -->\n((?:\|.*\n)+)"


def read(name):
    return pd.read_csv(REFERENCE / f"{name}.csv")


def provenance(study):
    return json.loads((REFERENCE / study / "provenance.json").read_text(encoding="utf-8"))


def means(study, column, by="method"):
    return read(f"{study}/trials").groupby(by)[column].mean()


def rows(table):
    """The cells of each row of a Markdown table, less its rule."""
    lines = (line for line in table.splitlines() if re.search(r"^\|.*\w", line))
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines]


def by_source(column):
    return means("demographic", column, ["method", "source"])


def survey_means(column, cells):
    trials = read("survey/trials")
    trials = trials[(trials["areas"] == "with_total") & (trials["cells"] == cells)]
    return trials.groupby("method")[column].mean()


def demographic():
    trials = read("demographic/trials")
    yield f"has {trials['table'].nunique()} tables"
    coverage = by_source("coverage")["bagwise"]
    yield f"from {coverage.min():.0%} on `{coverage.idxmin()}` to {coverage.max():.0%}"
    errors = trials.pivot(index="table", columns="method")["error_index"].dropna(subset="regions")
    yield f"fell in {errors.eval('regions < bagwise').sum()} of {len(errors)} tables"
    yield "went from {bagwise:.1f} to {regions:.1f}".format(**errors.mean())
    yield "fell from {bagwise:.1f} to {regions:.1f}".format(**errors.loc["senc_party"])
    yield "rose from {bagwise:.1f} to {regions:.1f}".format(**errors.loc["ga18_precincts"])


def survey():
    error = 100 * survey_means("rate_error", "sampled")
    yield "is {bagwise:.1f} points, where the direct estimate's is {direct:.1f}".format(**error)


def images():
    accuracy = read("images/trials").pivot_table("accuracy", ["bag_size", "seed"], "method")
    lead = accuracy.eval("count - dllp").dropna()
    yield f"in {(lead > 0).sum()} of the {len(lead)} paired runs"


def elections():
    trials = read("elections/trials").query("method == 'count'").set_index("election")
    year, number = (trials.index.str.extract(r"_(\d+)_(\d+)")[at].astype(int) for at in (0, 1))
    developed = (year.isin([2002, 2008]) | (year == 2007) & (number % 2 == 1)).to_numpy()
    known, rest = trials[developed], trials[~developed]
    peers = pd.read_csv(ROOT / "workflow/published/election_peers.csv", index_col="election")
    lphom = peers["error_index"][peers["method"].str.contains("lphom")]
    ours = trials["error_index"][lphom.index].mean()
    yield f"On the {len(lphom)} districts where lphom"
    yield f"has {lphom.mean():.2f} and bagwise {ours:.2f}"
    yield f"on the {len(known)} districts of 2002"
    yield f"its error index is {known['error_index'].mean():.2f}"
    yield f"other {len(rest)} it is {rest['error_index'].mean():.2f}"
    yield f"the intervals cover {rest['coverage'].mean():.1%}"


def real_groups():
    error = 100 * means("real_groups", "rate_error")
    yield "is {count_200:.1f} points with both, {count:.1f} with the totals".format(**error)
    yield f"{error['labels_200']:.1f} with 200 labels"
    own = 100 * means("real_groups", "rate_error", ["method", "grouping"])["count"]
    yield "{chem97_school:.1f} points, and with its education authorities {chem97_lea:.1f}".format(
        **own
    )


def suite():
    auc = means("suite", "auc")
    rest = auc.drop(["count", "proportion_matching", "supervised"])
    yield f"best mean rank, {read('suite/ranks').set_index('method')['mean_rank']['count']:.2f}"
    yield "AUC: {count:.3f}, where full labels give {supervised:.3f}".format(**auc)
    yield f"close behind, at {auc['proportion_matching']:.3f}"
    yield f"between {rest.min():.3f} and {rest.max():.3f}"
    sets, cells = (
        table.drop(columns=["count", "supervised"]).max(axis=1) - table["count"]
        for keys in (["dataset"], ["dataset", "design"])
        for table in [read("suite/trials").pivot_table("auc", keys, "method")]
    )
    assert list(sets.index[sets > 0]) == ["ionosphere", "ring", "twonorm"]
    assert (cells > 0.01).sum() == 2
    yield f"on Ionosphere, by {sets['ionosphere']:.3f}"
    yield f"ahead in {(cells > 0).sum()} of the {len(cells)}"
    yield f"{cells['ionosphere', 'random_32']:.3f} on Ionosphere in `random_32`"
    yield f"{cells['heart', 'clusters_40']:.3f} on Heart in `clusters_40`"


def classes():
    trials, cell = read("classes/trials"), ["dataset", "design"]

    def lead(metric, keys):
        return trials.pivot_table(metric, keys, "method").eval("count - proportion_matching")

    each = lead("accuracy", [*cell, "seed"])
    yield f"in all {(lead('accuracy', cell) > 0).sum()} cells"
    yield f"ahead in {(each > 0).sum()} of the {len(each)} trials, by {100 * each.mean():.1f}"
    yield f"log loss is lower in {(lead('log_loss', cell) < 0).sum()} cells"
    marks = (REFERENCE / "classes/table.tex").read_text().count("\\underline")
    yield f"in only {len(each) // 3 - marks} cells"
    smallest = trials["settings"].value_counts()
    yield "smallest penalty in {} trials, and `count` in {}".format(
        *smallest[['{"penalty": 1e-07}', '{"penalty": 0.001}']]
    )
    seconds = trials.pivot_table("cpu_seconds", cell, "method")
    yield f"takes {seconds['count'].sum() / seconds['proportion_matching'].sum():.1f} times"
    yield f"up to {seconds.eval('count / proportion_matching').max():.1f} times"


def franco():
    accuracy = read("franco/comparison").pivot(index="design", columns="method")["accuracy"]
    yield f"method on {(accuracy['count'] > accuracy['best published']).sum()} of the"
    trials = read("franco/trials")
    auc = trials.groupby(["method", trials["design"].str.split("-").str[1]])["auc"].mean()
    yield "is {simple:.3f} on the `simple` groupings and {hard:.3f} on the".format(**auc["count"])
    yield "is {count:.3f}, no better than Mean Map's {mean_map:.3f}".format(
        **auc[:, "intermediate"]
    )
    yield f"by chance, it is {auc['count', 'naive']:.3f}"


def table_s1():
    cells = read("table_s1/comparison")
    assert cells.groupby("method")["difference"].mean().abs().max() < 0.01
    assert provenance("table_s1")["peak_megabytes"] < 1000
    yield f"{(cells['z'].abs() <= 3).sum()} of the 48 cells"
    yield " ".join((REFERENCE / "table_s1/table.md").read_text(encoding="utf-8").split())


def headlines():
    for study in ("beyond", "natural", "suite"):
        auc = means(study, "auc")
        rival = auc.drop(["count", "supervised"]).max()
        yield f"**{auc['count']:.3f}** | {rival:.3f},"
        yield "| {lmmcm:.3f} | {supervised:.3f} |".format(**auc)
    accuracy = means("images", "accuracy", ["bag_size", "method"])[64]
    yield "accuracy of {count:.1%}. The strongest rival, DLLP, reaches {dllp:.1%}".format(
        **accuracy
    )


def headline_rates():
    error = by_source("error_index").groupby("method").mean()
    coverage = by_source("coverage")["bagwise"]
    yield "**{bagwise:.2f}** | {neighbourhood:.2f}, the neighbourhood model |".format(**error)
    yield f"model | {coverage.mean():.0%} |"
    yield f"worst source of tables it is {coverage.min():.0%}"

    yield f"**{means('elections', 'error_index')['count']:.2f}**"
    yield f"fastei | {means('elections', 'coverage')['count']:.0%} |"

    error = 100 * means("real_groups", "rate_error")
    coverage = means("real_groups", "coverage", ["method", "grouping"])["count"]
    yield "**{count:.2f}** | {bag_share:.2f}, the bag's share |".format(**error)
    yield f"share | {coverage.mean():.0%} |"
    yield f"worst grouping of a survey {coverage.min():.0%}"

    error = 100 * survey_means("rate_error", "all")
    yield f"**{error['bagwise']:.2f}** | {error.drop('bagwise').min():.2f}, MRP shifted"
    yield f"totals | {survey_means('coverage', 'all')['bagwise']:.0%} |"


def beyond():
    auc = means("beyond", "auc")
    lead = auc - auc["lmmcm"]
    yield "{count:.3f}, where LMMCM has {lmmcm:.3f} and full labels give {supervised:.3f}".format(
        **auc
    )
    yield "gives LMMCM {lmmcm_scaled:.3f} of the {count:.3f}".format(**lead)
    yield f"it gains {auc['invcal_tuned'] - auc['invcal']:.3f}"
    yield "falls from {invcal:.3f} to {invcal_tuned:.3f}".format(**-lead)


def fixed_total():
    cells = read("fixed_total/trials").pivot_table(
        "auc", ["dataset", "range", "bag_size"], "method"
    )
    yield f"leads in [all {(cells.idxmax(axis=1) == 'count').sum()} cells]"
    words = "{count:.3f}. LMMCM has {lmmcm:.3f}, InvCal {invcal:.3f} and alter-∝SVM {alter_svm:.3f}"
    yield words.format(**cells.mean())


def natural():
    auc = means("natural", "auc")
    yield "{count:.3f}, tuned InvCal {invcal_tuned:.3f}, LMMCM {lmmcm:.3f}".format(**auc)
    yield "soft labels {soft_label:.3f}. Full labels give {supervised:.3f}".format(**auc)
    runs = read("natural/simulation")
    yield f"On {len(runs)} simulated data sets"
    yield f"it rejects {runs['rejected'].mean():.1%}"
    yield f"AUC covers {runs.dropna().eval('low <= true_auc <= high').mean():.0%}"


def theory():
    claims = read("theory/claims").set_index("claim")
    assert (~claims["holds"]).sum() == 2
    measured = claims["measured"]
    yield f"picks the median, {measured['proportion_risk_threshold']:.3f}"
    yield f"0.9 picks {measured['corrected_risk_threshold']:.3f}"
    yield f"at least {1 // measured[['theorem_5_rows', 'theorem_5_bags']].max():.0f} times"
    yield f"over {0.01 // measured[['theorem_10_rows', 'theorem_10_bags']].max():.0f}00 times"
    for row in read("theory/table").itertuples():
        yield f"{row.mean:.3f} ± {row.std:.3f}"
    excess = read("theory/consistency").groupby("pairs")["excess_error"].max()
    yield f"from {excess[8]:.2f} at 8 pairs to under {excess[4096] + 5e-5:.4f} at 4,096"


def witnesses():
    trials = read("mil/witness_trials").query("method == 'svr_svm'")
    miss = trials.eval("abs(witness_rate - rate)").groupby(trials["rate"]).mean()
    yield f"off by {miss[0.3]:.3f} on average at a rate of 0.3, rising to {miss[1.0]:.3f}"
    yield f"under {max(0.001, read('mil/theorem1')['share_above'].max()):.1%} of simulated bags"


def costs():
    for study in STUDIES:
        row = "{jobs} | {core_minutes:.0f} | {peak_megabytes:,} |".format(**provenance(study))
        yield f"| `{study}` | {row}"


FIGURES = {
    "README": [table_s1, headlines, headline_rates],
    "beyond-table-s1": [beyond, fixed_total, natural],
    "theory": [theory],
    "multiple-instance": [witnesses],
    "performance": [costs],
    "ecological-inference": [demographic, elections, real_groups, survey],
    "images": [images],
    "benchmarks": [suite, classes, franco],
}


@pytest.mark.parametrize("page", FIGURES)
def test_a_page_states_the_reference_figures(page):
    text = " ".join(PAGES[page].read_text(encoding="utf-8").split())
    assert [words for find in FIGURES[page] for words in find() if words not in text] == []


def test_a_quoted_table_has_rows_of_the_file_that_it_names():
    """It may leave out rows, and the last columns."""
    quotes = re.findall(QUOTED, "".join(page.read_text("utf-8") for page in PAGES.values()))
    assert len(quotes) >= 3
    for name, table in quotes:
        stored = rows((ROOT / name).read_text(encoding="utf-8"))
        for row in rows(table):
            assert row in [own[: len(row)] for own in stored], name


@pytest.mark.parametrize("study", STUDIES)
def test_a_reference_comes_from_a_clean_commit(study):
    assert provenance(study)["uncommitted_changes"] is False
