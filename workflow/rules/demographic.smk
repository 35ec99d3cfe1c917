"""Census, turnout and party tables from their margins, where the true cells are known."""

from studies.ecological.study import CELLS, SOURCE


rule demographic:
    """Tables of groups by outcomes from nine sources, beside the true ones."""
    input:
        target("demographic"),


use rule step as demographic_prior with:
    """The contextual effect and the model's other scales, measured on each table's true cells."""
    input:
        tables=lambda _: STUDIES["demographic"].tables(),
    output:
        prior_csv="results/demographic/prior.csv",
    log:
        "logs/demographic/prior.log",
    params:
        **call("ecological.demographic.prior.write_measurements", lambda _: {"sources": config["demographic"]["sources"]}),
    resources:
        **request(megabytes=700, minutes=5),


use rule step as demographic_trials with:
    """Every method on every table of one source."""
    input:
        table=CELLS,
        prior_csv="results/demographic/prior.csv",
    output:
        record=SOURCE,
    log:
        "logs/demographic/trials/{source}.log",
    params:
        **call("ecological.demographic.trials.write_trials", lambda w: STUDIES["demographic"].job(w.source)),
    resources:
        **request(megabytes=1000, minutes=15),


use rule step as demographic_results with:
    """The errors and the intervals' measures, beside those of other packages."""
    localrule: True
    input:
        records=lambda _: STUDIES["demographic"].trials(),
        prior_csv="results/demographic/prior.csv",
        published=WORKFLOW / "published/demographic_peers.csv",
    output:
        trials_csv="results/demographic/trials.csv",
        table_md="results/demographic/table.md",
        estimates_png=shown("results/demographic/estimates.png", "demographic", "estimates.png", "demographic"),
    log:
        "logs/demographic/results.log",
    params:
        **call("ecological.demographic.summary.write_results", lambda _: labels_of("demographic")),


RESULTS["demographic"] = [rules.demographic_prior, rules.demographic_results]
