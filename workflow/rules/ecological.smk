"""Ecological inference where the truth is known: `real_groups` and `elections`."""

from studies.ecological.study import DISTRICTS, GROUPING, VOTES


rule real_groups:
    """Rates for kinds of people from the totals of real groups, beside the true ones."""
    input:
        target("real_groups"),


rule elections:
    """Party votes by candidate votes from polling places' margins, beside the true tables."""
    input:
        target("elections"),


use rule step as real_groups_trials with:
    """Every method and seed on one grouping."""
    input:
        table=lambda w: STUDIES["real_groups"].table(w.grouping),
    output:
        record=GROUPING,
    log:
        "logs/real_groups/trials/{grouping}.log",
    params:
        **call("ecological.real_groups.write_trials", lambda w: STUDIES["real_groups"].job(w.grouping)),
    resources:
        **request(megabytes=1500, minutes=20),


use rule step as real_groups_results with:
    """The errors of the rates, and how often their intervals cover."""
    localrule: True
    input:
        records=lambda _: STUDIES["real_groups"].trials(),
    output:
        trials_csv="results/real_groups/trials.csv",
        table_md="results/real_groups/table.md",
        estimates_png=shown("results/real_groups/estimates.png", "real_groups", "estimates.png", "real_groups"),
    log:
        "logs/real_groups/results.log",
    params:
        **call("ecological.summaries.write_real_groups", lambda _: labels_of("real_groups")),


use rule step as elections_trials with:
    """Every method on every district."""
    input:
        table=f"results/data/{VOTES}.csv",
    output:
        record=DISTRICTS,
    log:
        "logs/elections/trials.log",
    params:
        **call("ecological.elections.write_trials", lambda _: config["elections"]),
    resources:
        **request(megabytes=700, minutes=10),


use rule step as elections_results with:
    """The error index, beside that of other packages."""
    localrule: True
    input:
        record=DISTRICTS,
        published=WORKFLOW / "published/election_peers.csv",
    output:
        trials_csv="results/elections/trials.csv",
        table_md="results/elections/table.md",
        estimates_png=shown("results/elections/estimates.png", "elections_estimates", "estimates.png", "elections"),
        errors_png=shown("results/elections/errors.png", "elections_errors", "errors.png", "elections"),
    log:
        "logs/elections/results.log",
    params:
        **call("ecological.summaries.write_elections", lambda _: labels_of("elections")),


RESULTS["real_groups"] = [rules.real_groups_results]
RESULTS["elections"] = [rules.elections_results]
