# The studies under `studies:` in the configuration, and `classes`. Each is a target of its name.


rule bag_ids:
    """A design's `bag_file`, read."""
    input:
        file=lambda w: ancient(config["designs"][w.design]["bag_file"]),
    output:
        ids="results/data/bags/{design}.json",
    log:
        "logs/data/bags/{design}.log",
    benchmark:
        "logs/data/bags/{design}.benchmark.tsv"
    localrule: True
    conda:
        "../../envs/environment.yaml"
    threads: 1
    resources:
        mem_mb=500,
        runtime=5,
    params:
        content=lambda w: file_digest(config["designs"][w.design]["bag_file"]),
    script:
        "../scripts/read-bag-ids.py"


checkpoint check:
    """Draw every trial of a study. Snakemake plans the fits only once this has passed."""
    input:
        tables=lambda w: STUDIES[w.study].tables(),
        bag_ids=lambda w: STUDIES[w.study].bag_ids(),
    output:
        record="results/checks/{study}.json",
    log:
        "logs/{study}/check.log",
    benchmark:
        "logs/{study}/check.benchmark.tsv"
    localrule: True
    conda:
        "../../envs/environment.yaml"
    threads: 1
    resources:
        mem_mb=500,
        runtime=5,
    params:
        settings=lambda w: STUDIES[w.study].check_settings(),
        code=code_digest("study-check.py"),
    script:
        "../scripts/study-check.py"


rule study_tables:
    """Every trial's metrics, the table of the chosen one, and that of the time."""
    input:
        trials=lambda w: study_after_check(w.study).trials(),
        test_scores=lambda w: scores_of(study_after_check(w.study).trials()),
    output:
        trials_csv="results/{study}/trials.csv",
        table_csv="results/{study}/table.csv",
        table_md="results/{study}/table.md",
        table_tex="results/{study}/table.tex",
        time_md="results/{study}/time.md",
        time_tex="results/{study}/time.tex",
    log:
        "logs/{study}/tables.log",
    benchmark:
        "logs/{study}/tables.benchmark.tsv"
    wildcard_constraints:
        study=CONFIGURED_STUDIES,
    localrule: True
    conda:
        "../../envs/environment.yaml"
    threads: 1
    resources:
        mem_mb=500,
        runtime=5,
    params:
        settings=lambda w: STUDIES[w.study].table_settings(),
        code=code_digest("study-tables.py"),
    script:
        "../scripts/study-tables.py"


rule study_roc:
    """Each method's mean ROC curve, for one data set."""
    input:
        trials=lambda w: study_after_check(w.study).trials(dataset=w.dataset),
        test_scores=lambda w: scores_of(study_after_check(w.study).trials(dataset=w.dataset)),
    output:
        plot=report(
            "results/{study}/roc_{dataset}.png",
            caption="../report/roc.rst",
            category="{study}",
            labels={"Result": "ROC: {dataset}"},
        ),
    log:
        "logs/{study}/roc_{dataset}.log",
    benchmark:
        "logs/{study}/roc_{dataset}.benchmark.tsv"
    wildcard_constraints:
        study=CONFIGURED_STUDIES,
    localrule: True
    conda:
        "../../envs/environment.yaml"
    threads: 1
    resources:
        mem_mb=500,
        runtime=5,
    params:
        names=lambda w: STUDIES[w.study].names,
        code=code_digest("study-roc.py"),
    script:
        "../scripts/study-roc.py"


rule study_ranks:
    """Mean ranks, their tests and the critical-difference plot."""
    input:
        trials_csv="results/{study}/trials.csv",
    output:
        ranks_csv="results/{study}/ranks.csv",
        ranks_md="results/{study}/ranks.md",
        plot=report(
            "results/{study}/ranks.png",
            caption="../report/ranks.rst",
            category="{study}",
            labels={"Result": "ranks.png"},
        ),
    log:
        "logs/{study}/ranks.log",
    benchmark:
        "logs/{study}/ranks.benchmark.tsv"
    localrule: True
    conda:
        "../../envs/environment.yaml"
    threads: 1
    resources:
        mem_mb=500,
        runtime=5,
    params:
        labels=lambda w: STUDIES[w.study].labels,
        ceilings=lambda w: STUDIES[w.study].ceilings,
        metric=lambda w: STUDIES[w.study].block["metric"],
        code=code_digest("study-ranks.py"),
    script:
        "../scripts/study-ranks.py"


rule study_bag_size_plot:
    """The metric by bag size, if some designs differ only in that."""
    input:
        trials_csv="results/{study}/trials.csv",
    output:
        plot=report(
            "results/{study}/bag_size.png",
            caption="../report/bag_size.rst",
            category="{study}",
            labels={"Result": "bag_size.png"},
        ),
    log:
        "logs/{study}/bag_size.log",
    benchmark:
        "logs/{study}/bag_size.benchmark.tsv"
    wildcard_constraints:
        study=CONFIGURED_STUDIES,
    localrule: True
    conda:
        "../../envs/environment.yaml"
    threads: 1
    resources:
        mem_mb=500,
        runtime=5,
    params:
        settings=lambda w: STUDIES[w.study].bag_size_settings(),
        code=code_digest("study-bag-size-plot.py"),
    script:
        "../scripts/study-bag-size-plot.py"


rule study_differences:
    """Paired differences between methods, for each data set."""
    input:
        trials_csv="results/{study}/trials.csv",
    output:
        differences_csv="results/{study}/differences.csv",
    log:
        "logs/{study}/differences.log",
    benchmark:
        "logs/{study}/differences.benchmark.tsv"
    wildcard_constraints:
        study=CONFIGURED_STUDIES,
    localrule: True
    conda:
        "../../envs/environment.yaml"
    threads: 1
    resources:
        mem_mb=500,
        runtime=5,
    params:
        pairs=lambda w: STUDIES[w.study].pairs,
        metric=lambda w: STUDIES[w.study].block["metric"],
        code=code_digest("study-differences.py"),
    script:
        "../scripts/study-differences.py"


rule study_comparison:
    """The study beside the figures in its `published` file."""
    input:
        trials_csv="results/{study}/trials.csv",
        published=lambda w: STUDIES[w.study].block["published"],
    output:
        comparison_csv="results/{study}/comparison.csv",
        comparison_md="results/{study}/comparison.md",
    log:
        "logs/{study}/comparison.log",
    benchmark:
        "logs/{study}/comparison.benchmark.tsv"
    wildcard_constraints:
        study=CONFIGURED_STUDIES,
    localrule: True
    conda:
        "../../envs/environment.yaml"
    threads: 1
    resources:
        mem_mb=500,
        runtime=5,
    params:
        labels=lambda w: STUDIES[w.study].labels,
        content=lambda w: file_digest(STUDIES[w.study].block["published"]),
        code=code_digest("study-comparison.py"),
    script:
        "../scripts/study-comparison.py"


for study_name in CONFIGURED:
    RESULTS[study_name] = [
        rules.study_tables,
        rules.study_roc,
        rules.study_ranks,
        rules.study_differences,
    ]
    if STUDIES[study_name].series:
        RESULTS[study_name].append(rules.study_bag_size_plot)
    if "published" in STUDIES[study_name].block:
        RESULTS[study_name].append(rules.study_comparison)


if "classes" in BUILT_IN:

    rule classes:
        """Accuracy by bag size on data sets with many classes."""
        input:
            study_files("classes"),


for study_name in config.get("studies", {}):
    if workflow.is_rule(study_name):
        raise WorkflowError(f"studies.{study_name}: the name is taken by a rule. Choose another.")

    rule:
        name:
            study_name
        input:
            study_files(study_name),
