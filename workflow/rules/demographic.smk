# Census, turnout and party tables from their margins, where the true cells are known.


rule demographic:
    """Tables of groups by outcomes from nine sources, beside the true ones."""
    input:
        study_files("demographic"),


rule demographic_prior:
    """The contextual effect and the model's other scales, measured on each table's true cells."""
    input:
        tables=lambda _: STUDIES["demographic"].tables(),
    output:
        prior_csv="results/demographic/prior.csv",
    log:
        "logs/demographic/prior.log",
    benchmark:
        "logs/demographic/prior.benchmark.tsv"
    conda:
        "../../envs/environment.yaml"
    threads: 1
    resources:
        mem_mb=megabytes(700),
        runtime=minutes(5),
    params:
        sources=lambda _: config["demographic"]["sources"],
        code=code_digest("demographic-prior.py"),
    script:
        "../scripts/demographic-prior.py"


rule demographic_trials:
    """Every method on every table of one source."""
    input:
        table="results/data/demographic_{source}.csv",
        prior_csv="results/demographic/prior.csv",
    output:
        record="results/jobs/demographic/{source}.json",
    log:
        "logs/demographic/trials/{source}.log",
    benchmark:
        "logs/demographic/trials/{source}.benchmark.tsv"
    conda:
        "../../envs/environment.yaml"
    threads: 1
    resources:
        mem_mb=megabytes(1000),
        runtime=minutes(15),
    params:
        settings=lambda w: STUDIES["demographic"].job(w.source),
        code=code_digest("demographic-trials.py"),
    script:
        "../scripts/demographic-trials.py"


rule demographic_results:
    """The errors and the intervals' measures, beside those of other packages."""
    input:
        records=lambda _: STUDIES["demographic"].trials(),
        prior_csv="results/demographic/prior.csv",
        published=WORKFLOW / "published/demographic_peers.csv",
    output:
        trials_csv="results/demographic/trials.csv",
        table_md="results/demographic/table.md",
        estimates_png=report(
            "results/demographic/estimates.png",
            caption="../report/demographic.rst",
            category="demographic",
            labels={"Result": "estimates.png"},
        ),
    log:
        "logs/demographic/results.log",
    benchmark:
        "logs/demographic/results.benchmark.tsv"
    localrule: True
    conda:
        "../../envs/environment.yaml"
    threads: 1
    resources:
        mem_mb=500,
        runtime=5,
    params:
        labels=lambda _: STUDIES["demographic"].labels,
        code=code_digest("demographic-results.py"),
    script:
        "../scripts/demographic-results.py"


RESULTS["demographic"] = [rules.demographic_prior, rules.demographic_results]
