# Ecological inference where the truth is known: `real_groups` and `elections`.


rule real_groups:
    """Rates for kinds of people from the totals of real groups, beside the true ones."""
    input:
        study_files("real_groups"),


rule elections:
    """Party votes by candidate votes from polling places' margins, beside the true tables."""
    input:
        study_files("elections"),


rule real_groups_trials:
    """Every method and seed on one grouping."""
    input:
        table=lambda w: STUDIES["real_groups"].table(w.grouping),
    output:
        record="results/jobs/real_groups/{grouping}.json",
    log:
        "logs/real_groups/trials/{grouping}.log",
    benchmark:
        "logs/real_groups/trials/{grouping}.benchmark.tsv"
    conda:
        "../../envs/environment.yaml"
    threads: 1
    resources:
        mem_mb=megabytes(1500),
        runtime=minutes(20),
    params:
        settings=lambda w: STUDIES["real_groups"].job(w.grouping),
        code=code_digest("real-groups-trials.py"),
    script:
        "../scripts/real-groups-trials.py"


rule real_groups_results:
    """The errors of the rates, and how often their intervals cover."""
    input:
        records=lambda _: STUDIES["real_groups"].trials(),
    output:
        trials_csv="results/real_groups/trials.csv",
        table_md="results/real_groups/table.md",
        estimates_png=report(
            "results/real_groups/estimates.png",
            caption="../report/real_groups.rst",
            category="real_groups",
            labels={"Result": "estimates.png"},
        ),
    log:
        "logs/real_groups/results.log",
    benchmark:
        "logs/real_groups/results.benchmark.tsv"
    localrule: True
    conda:
        "../../envs/environment.yaml"
    threads: 1
    resources:
        mem_mb=500,
        runtime=5,
    params:
        labels=lambda _: STUDIES["real_groups"].labels,
        code=code_digest("real-groups-results.py"),
    script:
        "../scripts/real-groups-results.py"


rule elections_trials:
    """Every method on every district."""
    input:
        table="results/data/ei_datasets.csv",
    output:
        record="results/jobs/elections/districts.json",
    log:
        "logs/elections/trials.log",
    benchmark:
        "logs/elections/trials.benchmark.tsv"
    conda:
        "../../envs/environment.yaml"
    threads: 1
    resources:
        mem_mb=megabytes(700),
        runtime=minutes(10),
    params:
        settings=lambda _: config["elections"],
        code=code_digest("elections-trials.py"),
    script:
        "../scripts/elections-trials.py"


rule elections_results:
    """The error index, beside that of other packages."""
    input:
        record="results/jobs/elections/districts.json",
        published=WORKFLOW / "published/election_peers.csv",
    output:
        trials_csv="results/elections/trials.csv",
        table_md="results/elections/table.md",
        estimates_png=report(
            "results/elections/estimates.png",
            caption="../report/elections_estimates.rst",
            category="elections",
            labels={"Result": "estimates.png"},
        ),
        errors_png=report(
            "results/elections/errors.png",
            caption="../report/elections_errors.rst",
            category="elections",
            labels={"Result": "errors.png"},
        ),
    log:
        "logs/elections/results.log",
    benchmark:
        "logs/elections/results.benchmark.tsv"
    localrule: True
    conda:
        "../../envs/environment.yaml"
    threads: 1
    resources:
        mem_mb=500,
        runtime=5,
    params:
        labels=lambda _: STUDIES["elections"].labels,
        code=code_digest("elections-results.py"),
    script:
        "../scripts/elections-results.py"


RESULTS["real_groups"] = [rules.real_groups_results]
RESULTS["elections"] = [rules.elections_results]
