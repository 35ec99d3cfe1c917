rule table_s1_long:
    """The trials of Table S1 with 30 seeds, to tell its findings from its noise."""
    input:
        study_files("table_s1_long"),


rule table_s1_long_summary:
    """Each cell's interval beside the published mean, and paired tests of the paper's conclusions."""
    input:
        trials_csv="results/table_s1_long/trials.csv",
        published=WORKFLOW / "published/table_s1.csv",
    output:
        cells_csv="results/table_s1_long/cells.csv",
        cells_md="results/table_s1_long/cells.md",
        conclusions_csv="results/table_s1_long/conclusions.csv",
        conclusions_md="results/table_s1_long/conclusions.md",
        plot=report(
            "results/table_s1_long/cells.png",
            caption="../report/table_s1_long.rst",
            category="table_s1_long",
            labels={"Result": "cells.png"},
        ),
    log:
        "logs/table_s1_long/summary.log",
    benchmark:
        "logs/table_s1_long/summary.benchmark.tsv"
    localrule: True
    conda:
        "../../envs/environment.yaml"
    threads: 1
    resources:
        mem_mb=500,
        runtime=5,
    params:
        labels=lambda _: STUDIES["table_s1_long"].labels,
        code=code_digest("table-s1-long-summary.py"),
    script:
        "../scripts/table-s1-long-summary.py"


RESULTS["table_s1_long"] = [rules.tables, rules.table_s1_long_summary]
