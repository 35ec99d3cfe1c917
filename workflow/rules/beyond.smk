rule fixed_total:
    """The main paper's design: a fixed number of rows, in more or fewer bags."""
    input:
        study_files("fixed_total"),


rule beyond:
    """Our estimator and fairer baselines, in the trials of Table S1."""
    input:
        study_files("beyond"),


rule beyond_differences:
    """Paired differences between methods."""
    input:
        trials_csv="results/beyond/trials.csv",
    output:
        differences_csv="results/beyond/differences.csv",
        differences_md="results/beyond/differences.md",
        plot=report(
            "results/beyond/differences.png",
            caption="../report/differences.rst",
            category="beyond",
            labels={"Result": "differences.png"},
        ),
    log:
        "logs/beyond/differences.log",
    benchmark:
        "logs/beyond/differences.benchmark.tsv"
    localrule: True
    conda:
        "../../envs/environment.yaml"
    threads: 1
    resources:
        mem_mb=500,
        runtime=5,
    params:
        labels=lambda _: STUDIES["beyond"].labels,
        pairs=lambda _: STUDIES["beyond"].pairs,
        code=code_digest("beyond-differences.py"),
    script:
        "../scripts/beyond-differences.py"


rule beyond_approximation:
    """The error of the large-bag approximation of the count likelihood."""
    output:
        table_csv="results/beyond/approximation.csv",
        table_md="results/beyond/approximation.md",
    log:
        "logs/beyond/approximation.log",
    benchmark:
        "logs/beyond/approximation.benchmark.tsv"
    localrule: True
    conda:
        "../../envs/environment.yaml"
    threads: 1
    resources:
        mem_mb=500,
        runtime=5,
    params:
        code=code_digest("beyond-approximation.py"),
    script:
        "../scripts/beyond-approximation.py"


RESULTS["fixed_total"] = [rules.tables, rules.roc_plot]
RESULTS["beyond"] = [
    rules.tables,
    rules.roc_plot,
    rules.beyond_differences,
    rules.beyond_approximation,
]
