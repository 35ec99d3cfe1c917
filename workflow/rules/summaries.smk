rule tables:
    """Every trial's AUC, and the table in the paper's layout."""
    localrule: True
    input:
        data=lambda wildcards: STUDIES[wildcards.study].trials(),
        code=code_of("tables"),
    output:
        "results/{study}/trials.csv",
        "results/{study}/table.csv",
        "results/{study}/table.md",
        "results/{study}/table.tex",
    log:
        "logs/{study}/tables.log",
    wildcard_constraints:
        study=GRID_STUDIES,
    params:
        settings=lambda w: labels_of(w.study, ceilings=STUDIES[w.study].ceilings),
    conda:
        "../../envs/environment.yaml"
    threads: 1
    resources:
        mem_mb=500,
        runtime=5,
    shell:
        step("tables.write_tables")


rule roc_plot:
    """Each method's mean ROC curve, for one data set and range."""
    localrule: True
    input:
        data=lambda w: STUDIES[w.study].trials(dataset=w.dataset, range=w.range),
        code=code_of("roc"),
    output:
        shown("results/{study}/roc_{dataset}_{range}.png", "roc", "ROC: {dataset}, {range}"),
    log:
        "logs/{study}/roc_{dataset}_{range}.log",
    params:
        settings=lambda wildcards: labels_of(wildcards.study),
    conda:
        "../../envs/environment.yaml"
    threads: 1
    resources:
        mem_mb=500,
        runtime=5,
    shell:
        step("roc.write_plot")


rule comparison:
    """Our Table S1 beside the published one."""
    localrule: True
    input:
        data=["results/table_s1/table.csv", WORKFLOW / "published/table_s1.csv"],
        code=code_of("comparison"),
    output:
        "results/table_s1/comparison.csv",
        "results/table_s1/comparison.md",
        shown("results/table_s1/comparison.png", "comparison", "comparison.png", "table_s1"),
    log:
        "logs/table_s1/comparison.log",
    params:
        settings=labels_of("table_s1"),
    conda:
        "../../envs/environment.yaml"
    threads: 1
    resources:
        mem_mb=500,
        runtime=5,
    shell:
        step("comparison.write_comparison")


rule provenance:
    """Commit, versions, data and machine. It comes last, and so marks a study as finished."""
    localrule: True
    input:
        data=lambda wildcards: STUDIES[wildcards.study].records(),
        results=lambda wildcards: study_files(wildcards.study),
        code=code_of("provenance"),
    output:
        "results/{study}/provenance.json",
    log:
        "logs/{study}/provenance.log",
    params:
        settings=provenance_of,
    conda:
        "../../envs/environment.yaml"
    threads: 1
    resources:
        mem_mb=500,
        runtime=5,
    shell:
        step("provenance.write_provenance")


rule page:
    """A table, or the provenance, in a form that the report can show."""
    localrule: True
    input:
        data="results/{study}/{name}",
        code=code_of("pages"),
    output:
        shown("results/pages/{study}/{name}.html", "page", "{name}"),
    log:
        "logs/{study}/{name}.page.log",
    params:
        settings=lambda _: "{}",
    conda:
        "../../envs/environment.yaml"
    threads: 1
    resources:
        mem_mb=200,
        runtime=5,
    shell:
        step("pages.write_page")
